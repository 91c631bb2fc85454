"""Time and memory for `feedctl import` of a long water log, beside a bare pass of the csv module over it.

python benchmarks/tables.py [ROWS]
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

# Name -> separator, decimal mark, date format, decimal places, unused columns.
STYLES = {
    "plain": (",", ".", "%Y-%m-%d %H:%M:%S", 2, 0),
    "semicolons, decimal commas": (";", ",", "%d.%m.%Y %H:%M", 2, 0),
    "decimal commas, no value repeats": (";", ",", "%d.%m.%Y %H:%M", 8, 0),
    "month first, 20 more columns": (",", ".", "%m/%d/%Y %I:%M %p", 2, 20),
}


def write(path: Path, rows: int, separator: str, mark: str, stamp: str, places: int, unused: int) -> None:
    rng, start = random.Random(0), datetime(2022, 1, 1)
    with path.open("w") as file:
        names = ["time", "DO (mg/L)", "pH", "Temp (C)", "salinity", *(f"other{i}" for i in range(unused))]
        print(*names, sep=separator, file=file)
        for row in range(rows):
            values = [
                rng.gauss(7, 1),
                rng.gauss(8, 0.3),
                rng.gauss(24, 3) if row % 997 else -127,
                rng.gauss(20, 2),
            ]
            cells = [f"{value:.{places}f}".replace(".", mark) for value in values]
            moment = (start + timedelta(minutes=row)).strftime(stamp)
            file.write(separator.join([moment, *cells, *["12"] * unused]) + "\n")


def measure(path: Path, separator: str, config: Path) -> str:
    started_s = time.perf_counter()
    with path.open() as file:
        for _ in csv.reader(file, delimiter=separator):
            pass
    bare_s, started_s = time.perf_counter() - started_s, time.perf_counter()
    command = [sys.executable, "-m", "feedctl", "import", "t1", path, "--config", config]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    seconds = time.perf_counter() - started_s
    return f"{seconds:.1f} s ({seconds / bare_s:.0f} × bare csv), {usage.ru_maxrss / 1024:.0f} MB"


example = (Path(__file__).parents[1] / "deploy" / "feedctl.example.toml").read_text()
for name, style in STYLES.items():
    with tempfile.TemporaryDirectory() as folder:
        log, config = Path(folder, "log.csv"), Path(folder, "feedctl.toml")
        config.write_text(f'state_dir = "state"\n{example}')
        write(log, int(sys.argv[1]) if sys.argv[1:] else 1_000_000, *style)
        print(f"{name}, {log.stat().st_size / 1e6:.0f} MB: {measure(log, style[0], config)}", flush=True)
