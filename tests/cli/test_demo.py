"""The demo, from the wheel that users install."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

from harness import FEEDCTL, free_port

ROOT = Path(__file__).parents[2]
WITHOUT_TORCH = (
    "import sys; sys.modules['torch'] = None; import feedctl.cli as cli; print(cli.__file__); cli.main()"
)


def test_the_wheel_runs_the_demo_from_another_folder_without_torch(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in "feedctl", "export", "models":
        shutil.copytree(
            ROOT / folder,
            source / folder,
            symlinks=True,
            ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"),
        )
    for file in "pyproject.toml", "README.md":
        shutil.copy(ROOT / file, source)
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, source]
    subprocess.run(build, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    assert {path.name for path in site.iterdir() if "dist-info" not in path.name} == {
        "feedctl",
        "feedctl_export",
    }
    assert (site / "feedctl/remote/page/static/index.html").exists()

    command = [sys.executable, "-c", WITHOUT_TORCH, "demo", "--speed", "1000"]
    done = subprocess.run(command, cwd=site, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(str(site))
    assert "hunger active, audiovisual active" in done.stdout
    fed_g, left_g = map(float, re.search(r"Fed ([\d.]+) g .* later: ([\d.]+) g", done.stdout).groups())
    assert 85 < fed_g < 120
    assert left_g < 3


def test_serve_keeps_tanks_running_behind_the_page_until_it_is_told_to_stop():
    port = free_port()
    command = [*FEEDCTL, "demo", "--serve", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as demo:
        try:
            assert f"http://127.0.0.1:{port}/" in demo.stdout.readline()
            config = demo.stdout.readline().split()[-1]
            assert urllib.request.urlopen(f"http://127.0.0.1:{port}/").status == 200
            status = json.loads(
                subprocess.check_output(
                    [*FEEDCTL, "status", "--json"], env=os.environ | {"FEEDCTL_CONFIG": config}
                )
            )
            assert status["tanks"]["t1"]["state"] == "feeding"
            assert all(tank["next_meal"] for tank in status["tanks"].values())
            assert [tank["alarm_kinds"] for tank in status["tanks"].values()] == ["", "", "poor_appetite"]
        finally:
            demo.terminate()
    assert demo.returncode == 0


def test_help_lists_every_command():
    text = subprocess.check_output([*FEEDCTL, "--help"], text=True)
    assert all(
        re.search(rf"^  {name} ", text, re.M) for name in ("demo", "import", "hand-feed", "stock", "train")
    )
