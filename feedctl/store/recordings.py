"""What was sensed at each meal, within a quota. The oldest go first, and never the ledger."""

import csv
import shutil
from collections.abc import Sequence
from pathlib import Path

from feedctl.control.plan import TICK_S
from feedctl.control.records import MealRecord

TRACE_FILE = "trace.csv"
LEDGERS_ROOM_BYTES = 200_000_000  # recordings give way before the disk has less than this free

# Each tick's samples, and the screw's rate where feedctl ran it.
Trace = Sequence[tuple[Sequence[Sequence[float] | None], float | None]]


def folder_of(state_dir: Path, meal: MealRecord) -> Path:
    return state_dir / "recordings" / meal.tank / f"{meal.day}_{meal.id}"


def save_trace(state_dir: Path, meal: MealRecord, trace: Trace, quota_bytes: float) -> None:
    """As `feedctl replay` reads it, from the sensor that missed the fewest samples."""
    sensors = list(zip(*(samples for samples, _ in trace), strict=True))
    if not sensors or not make_room(state_dir, quota_bytes - 40 * len(trace)):
        return
    best = min(sensors, key=lambda samples: samples.count(None))
    folder = folder_of(state_dir, meal)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / TRACE_FILE).open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["time_s", "x_um", "y_um", "z_um", *["rate_g_s"] * (trace[0][1] is not None)])
        for tick, (sample, (_, rate_g_s)) in enumerate(zip(best, trace, strict=True)):
            rate = [] if rate_g_s is None else [f"{rate_g_s:.4g}"]
            writer.writerow([f"{tick * TICK_S:.1f}", *(sample or ("", "", "")), *rate])


def make_room(state_dir: Path, quota_bytes: float) -> bool:
    """Removes the oldest recordings until the rest fit, and says whether more may be written."""
    folders = sorted((state_dir / "recordings").glob("*/*/"), key=lambda folder: folder.name)
    sizes = [sum(file.stat().st_size for file in folder.iterdir()) for folder in folders]
    excess = max(sum(sizes) - quota_bytes, LEDGERS_ROOM_BYTES - shutil.disk_usage(state_dir).free)
    for folder, size in zip(folders, sizes, strict=True):
        if excess <= 0:
            break
        shutil.rmtree(folder, ignore_errors=True)
        excess -= size
    return excess <= 0
