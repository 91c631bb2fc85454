"""Commands, timed as a user runs them."""

import asyncio
import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.figures import show

FEEDCTL = Path(sys.executable).with_name("feedctl")
STOPWATCH = Path(__file__).with_name("stopwatch.py")


@dataclass(frozen=True)
class Call:
    words: str  # after `feedctl`
    at_most_s: float | None = None
    at_most_mb: float | None = None
    typed: str = ""


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_bytes: float


async def cost_of(call: Call, folder: Path, **blanks: object) -> Cost:
    """Runs it in `folder`, on the config there. A command that fails has no time worth printing."""
    pipe, words = asyncio.subprocess.PIPE, []
    for word in shlex.split(call.words.format(**blanks)):
        words += sorted(file.name for file in folder.glob(word)) if "*" in word else [word]
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-IS", STOPWATCH, FEEDCTL, *words),
        cwd=folder,
        env=os.environ | {"FEEDCTL_CONFIG": "feedctl.toml"},
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
    )
    output, errors = await process.communicate(call.typed.encode())
    assert process.returncode == 0, f"feedctl {shlex.join(words)}: {errors.decode()}"
    return Cost(*map(float, output.split()))


def show_costs(call: Call, costs: Sequence[Cost]) -> None:
    """The median of the times, and the largest of the peaks."""
    name = call.words if len(call.words) <= 52 else f"{call.words[:51]}…"
    peak_mb = max(cost.peak_bytes for cost in costs) / 1e6
    note = f"{median(cost.cpu_s for cost in costs):5.2f} s of CPU, {peak_mb:4.0f} MB"
    show(name, median(cost.wall_s for cost in costs), "s", call.at_most_s, note=note)
    if call.at_most_mb:
        show("  its peak memory", peak_mb, "MB", call.at_most_mb)


async def time_calls(calls: Sequence[Call], folder: Path, runs: int = 1, **blanks: object) -> None:
    for call in calls:
        show_costs(call, [await cost_of(call, folder, **blanks) for _ in range(runs)])
