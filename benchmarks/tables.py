"""Time and memory to read a long water log, beside a bare pass of Python's csv module over the same file.

python benchmarks/tables.py [ROWS]
"""

import csv
import random
import resource
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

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


def measure(path: Path, separator: str) -> None:
    with path.open() as file:
        for _ in csv.reader(file, delimiter=separator):
            pass
    bare_s = time.process_time()
    from feedctl.analysis.logs import LogOptions, read_log

    rows = read_log(path, LogOptions(ZoneInfo("Asia/Shanghai"))).rows
    read_s = time.process_time() - bare_s
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{rows:,} rows, {read_s:.1f} s of CPU ({read_s / bare_s:.0f} × bare csv), {peak_mb:.0f} MB")


def main(rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        for name, style in STYLES.items():
            write(path, rows, *style)
            print(f"{name} ({path.stat().st_size / 1e6:.0f} MB): ", end="", flush=True)
            subprocess.run([sys.executable, __file__, path, style[0]], check=True)  # for a peak of its own


if __name__ == "__main__":
    if len(sys.argv) == 3:
        measure(Path(sys.argv[1]), sys.argv[2])
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
