"""What 288 portions a day cost on 16 tanks that have 60 days of them in the ledger.

PYTHONPATH=tests python benchmarks/studies/portions.py

The real daemon runs timed portions of about 5 s on virtual screws, whose own work is counted with it. The day's
writes are scaled up from the portions that are served.
"""

import asyncio
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import structlog

from feedctl.config import load_config
from feedctl.control.records import DAY_S, Kind, MealRecord, Reason
from feedctl.control.running_time import Checkpoint
from feedctl.store.ledger import LEDGER_FILE, Ledger, new_id
from harness import Harness, hurried

TANKS, DAYS, A_DAY, SERVED = [f"t{number}" for number in range(16)], 60, 288, 3
MEALS = {"meals": "every 5 min"}
FIRST = datetime(2027, 1, 1, tzinfo=UTC)


def past_meals(timetable: str) -> Iterator[MealRecord]:
    for number in range(DAYS * A_DAY + 1):
        run_s = number * DAY_S / A_DAY
        when = FIRST + timedelta(seconds=run_s)
        slot = {"slot_day": when.date(), "slot": when.time(), "timetable": timetable, "share": 1 / A_DAY}
        ended = {"ended_s": when.timestamp() + 5, "reason": Reason.FULL, "ration_g": 10, "ordinary": True}
        for tank in TANKS:
            yield MealRecord(
                new_id(), tank, Kind.SCHEDULED, when.date(), when.timestamp(), run_s, 9, **slot | ended
            )


@hurried
async def measure(folder: Path) -> None:
    start, process = FIRST + timedelta(DAYS, minutes=3), psutil.Process()
    harness = Harness(folder, start.isoformat(), timezone="UTC")
    for tank in TANKS:
        harness.add_tank(tank, policy="timer", vibration=[], fish_count=900, daily_ration_g=2880, **MEALS)
    timetable = load_config(harness.write_config()).tanks["t0"].timetable.text
    harness.state_dir.mkdir()
    Ledger.create(harness.state_dir / LEDGER_FILE, past_meals(timetable))
    ledger = Ledger(harness.state_dir / LEDGER_FILE)
    ledger.write([Checkpoint(DAYS * DAY_S + 180, start.timestamp(), True)])
    ledger.close()
    print(f"ledger: {(harness.state_dir / LEDGER_FILE).stat().st_size / DAYS / 1e6:.1f} MB a day")

    before_mb, from_s = process.memory_info().rss / 1e6, time.process_time()
    await harness.start()
    await asyncio.sleep(5)
    print(
        f"start: {time.process_time() - from_s:.1f} s, {process.memory_info().rss / 1e6 - before_mb:.0f} MB"
    )
    farm = harness.daemon.farm
    print(f"days that the ration reads: {len(farm.tanks['t0'].ration._days(farm.context.now())) - 1}")

    from_s = time.process_time()
    await asyncio.sleep(60)
    idle_s = (time.process_time() - from_s) / 60
    print(f"between portions: {1000 * idle_s:.0f} ms of CPU a second")

    busy_s, written = 0.0, process.io_counters().write_chars
    for _ in range(SERVED):
        asyncio.get_running_loop().skip(298 - harness.host.wall_s() % 300)
        from_s = time.process_time()
        await asyncio.sleep(15)
        busy_s += time.process_time() - from_s - 15 * idle_s
    written = process.io_counters().write_chars - written
    assert all(tank.state.meals[-SERVED].reason is Reason.RATION for tank in farm.tanks.values())
    print(f"a portion: {1000 * busy_s / SERVED / len(TANKS):.0f} ms of CPU")
    print(f"written, with recordings that have no trace: {written * A_DAY / SERVED / 1e6:.0f} MB a day")


if __name__ == "__main__":
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    with tempfile.TemporaryDirectory() as temporary:
        measure(Path(temporary))
