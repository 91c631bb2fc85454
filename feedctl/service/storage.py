"""Warns of a filling disk before it stops the feeding, and replaces a damaged readings file."""

import asyncio
from itertools import count
from pathlib import Path

from feedctl.control.alarms import BOARD, AlarmKind
from feedctl.control.records import DAY_S
from feedctl.service.context import Context
from feedctl.store import space
from feedctl.store.files import is_damaged, remove_database, set_aside
from feedctl.store.readings import READINGS_FILE
from feedctl.store.recordings import delete_oldest

CHECK_S = 300.0
CHECKS_AN_HOUR = 12
CLEARS_ABOVE = 1.1  # times the threshold, so that the alarm does not come and go


async def keep_checking(context: Context) -> None:
    for checks in count():
        await _check_space(context)
        if checks % CHECKS_AN_HOUR == 0:
            await _check_readings(context)
        await asyncio.sleep(CHECK_S)


async def _check_space(context: Context) -> None:
    state_dir, alarms = context.config.state_dir, context.alarms
    free_mb = await asyncio.to_thread(space.free_mb, state_dir)
    if free_mb < space.LEDGER_ONLY_MB:
        await asyncio.to_thread(delete_oldest, state_dir, 1e6 * (space.LEDGER_ONLY_MB - free_mb))
    stages = [
        (space.LOW_MB, ""),
        (space.NO_RECORDING_MB, ", so meals are not being recorded"),
        (CLEARS_ABOVE * space.LEDGER_ONLY_MB, ", so the oldest recordings are being deleted"),
    ]
    if reached := [stage for stage in stages if free_mb < stage[0]]:
        limit_mb, result = reached[-1]
        detail = f"The disk has under {limit_mb:.0f} MB free{result}."
        alarms.set(BOARD, AlarmKind.DISK, detail, severity=len(reached) - 1)
    elif free_mb > CLEARS_ABOVE * space.LOW_MB:
        alarms.set(BOARD, AlarmKind.DISK, None)


async def _check_readings(context: Context) -> None:
    """Replaces a damaged readings file. Nothing is then left to fix, so the alarm clears after a day."""
    alarms = context.alarms
    if kept := await asyncio.to_thread(_set_aside_if_damaged, context.config.state_dir / READINGS_FILE):
        alarms.report(
            BOARD, AlarmKind.READINGS, f"The readings file was damaged, and is kept as {kept.name}."
        )
    for alarm in alarms.active(BOARD):
        if alarm.kind is AlarmKind.READINGS and abs(context.now().wall_s - (alarm.told_s or 0)) > DAY_S:
            alarms.set(BOARD, AlarmKind.READINGS, None)


def _set_aside_if_damaged(path: Path) -> Path | None:
    if not is_damaged(path):
        return None
    kept = set_aside(path, "damaged")
    remove_database(path)
    return kept
