"""Times feedctl through each interface that users call, and prints each figure beside its target.

The devices and the fish are simulated. Run it on an idle machine with two cores or more.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

from benchmarks import ROOT
from benchmarks.figures import MISSED, Effort

SCRATCH = os.environ.get("TMPDIR", "/var/tmp")  # /tmp is often in memory, where a commit costs nothing
PARTS = {
    "models": "the four models, beside the yardstick and the paper-size networks",
    "meal": "`start_meal` from Python",
    "tank": "one tank with everything on",
    "crowd": "16 tanks on one core, then more until the daemon stops coping",
    "board": "12 tanks on an emulated slow core",
    "disk": "what a day writes",
    "month": "memory, threads and descriptors over a month",
    "commands": "the commands that work on a farm",
    "page": "the page in a browser, and its API",
    "mqtt": "requests, a flood, and `fleet`",
    "files": "the commands that read files or simulate",
    "media": "sensing a camera's stream, and replaying a phone's video",
    "training": "the commands that need PyTorch",
}


def run_here(part: str, effort: Effort) -> None:
    print(f"\n{part}: {PARTS[part]}", flush=True)
    with tempfile.TemporaryDirectory(prefix="feedctl-bench-", dir=SCRATCH) as folder:
        import_module(f"benchmarks.{part}").run(Path(folder), effort)


def run_apart(parts: list[str], effort: Effort) -> bool:
    """Each in a process of its own, so that none meets another's imports or memory. False if one broke."""
    print(f"{platform.machine()}, {os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}", flush=True)
    started_s, missed, broken = time.monotonic(), [], []
    for part in parts:
        command = [sys.executable, "-u", "-m", "benchmarks", part, *["--quick"] * effort.quick]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout:
                print(line, end="", flush=True)
                missed += [f"  {part}: {' '.join(line.split())}"] * (MISSED in line)
        broken += [part] * bool(process.returncode)
    print(
        f"\n{(time.monotonic() - started_s) / 60:.1f} minutes. Targets missed: {len(missed)}",
        *missed,
        sep="\n",
    )
    if broken:
        print(f"Did not finish: {', '.join(broken)}")
    return not broken


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="\n".join(f"  {part:10}{words}" for part, words in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all of those below")
    parser.add_argument(
        "--quick", action="store_true", help="only show that it runs; the figures mean little"
    )
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed feedctl is compiled
    if len(given.parts) == 1:
        run_here(given.parts[0], Effort(given.quick))
    else:
        sys.exit(not run_apart(given.parts or list(PARTS), Effort(given.quick)))


if __name__ == "__main__":
    main()
