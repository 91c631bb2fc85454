"""What one tank with everything on writes in a day, on a clock that skips idle time.

Everything is flushed as often as Linux would flush it, so that a page which is dirtied again is written again.
The disk's own count includes the file system's records, and whatever else the machine writes meanwhile.
"""

import asyncio
import os
from pathlib import Path

import numpy as np
import psutil

from benchmarks.farm import tank_in_virtual_time
from benchmarks.figures import Effort, heading, show
from feedctl.control.records import DAY_S
from harness import hurried

WRITEBACK_S = 30  # Linux's default
SKIP_S = 150  # shorter than any wait between two of the daemon's writes
DAYS = {
    "Two meals of 70 g": {"meals": ["08:00", "16:00"], "appetite_g": 70, "daily_ration_g": 140},
    "Three meals of 1 kg": {"meals": ["08:00", "12:00", "16:00"], "appetite_g": 1000, "daily_ration_g": 3000},
}


async def write_back() -> None:
    while True:
        await asyncio.sleep(WRITEBACK_S)
        os.sync()


def written_bytes() -> np.ndarray:
    """By the disk's count, and by the kernel's count of the pages that the daemon's processes dirtied."""
    os.sync()
    processes = psutil.Process(), *psutil.Process().children()
    return np.array(
        [psutil.disk_io_counters().write_bytes, sum(p.io_counters().write_bytes for p in processes)]
    )


@hurried
async def live_a_day(folder: Path, title: str, seconds: float) -> None:
    heading(title)
    at_first = written_bytes()
    harness, _ = await tank_in_virtual_time(folder, **DAYS[title])
    await harness.pass_time(SKIP_S, SKIP_S)
    flushing, before = asyncio.create_task(write_back()), written_bytes()
    assert (before > at_first).all(), f"{folder} is not on a disk; set TMPDIR to a folder that is"
    await harness.pass_time(seconds, SKIP_S)
    written = written_bytes() - before
    flushing.cancel()
    recorded = sum(512 * file.stat().st_blocks for file in (harness.state_dir / "recordings").rglob("*.*"))
    by_disk_mb, dirtied_mb = (written - recorded) / 1e6
    show(
        "written outside recordings",
        by_disk_mb,
        "MB",
        20,
        note=f"{dirtied_mb:.1f} MB of it by the daemon's count",
    )
    grams, minutes = (
        sum(meal.grams for meal in harness.meals()),
        sum(meal.lasted_s for meal in harness.meals()) / 60,
    )
    show("recordings", recorded / 1e6, "MB", note=f"of {grams:,.0f} g, fed in {minutes:.0f} minutes")


def run(folder: Path, effort: Effort) -> None:
    for number, title in enumerate(effort.pick(list(DAYS), list(DAYS)[:1])):
        live_a_day(folder / str(number), title, effort.pick(DAY_S, 3 * SKIP_S))
