"""What every part of the daemon shares: the time, the ledger, the alarms and the events."""

import asyncio
import sqlite3
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from feedctl.config import Config
from feedctl.control.alarms import BOARD, Alarm, AlarmKind
from feedctl.control.ration.feed_table import FeedTable
from feedctl.control.records import DAY_S, HOUR_S, Moment
from feedctl.control.running_time import EARLIEST_S, Checkpoint, RunningTime
from feedctl.control.schedule import GRACE_S
from feedctl.places import SOCKET_FILE
from feedctl.service.alarms import Alarms
from feedctl.service.events import Events, Topic
from feedctl.service.host import Host
from feedctl.service.ledger_writer import LedgerWriter
from feedctl.service.withdrawals import Withdrawals
from feedctl.store.files import StateInUseError, lock_state, set_aside
from feedctl.store.ledger import LEDGER_FILE, RESTORED, DamagedLedgerError, Ledger, StateRow
from feedctl.store.recordings import BOARD_FILE, RECORDINGS
from feedctl.store.saved_state import Loss, SavedBoard
from feedctl.store.views import alarm_view

M = TypeVar("M", bound=BaseModel)

SYNC_WAIT_S = 600.0  # a time service gets this long before the clock counts as untrusted
JUMP_S = 120.0
CHANGE_IN_PLACE = ("tanks", "feeds", "loops")  # sections of the config
USED_FILE = "in-use"  # empty: it only shows that the folder has had a ledger
SIGNS_OF_A_LEDGER = (USED_FILE, f"{LEDGER_FILE}*", SOCKET_FILE, BOARD_FILE, RECORDINGS)
PUT_BACK = (
    "The ledger's file was deleted or replaced while feedctl ran. It has been written again with "
    "nothing lost, and meals go on."
)


class Context:
    def __init__(self, config: Config, host: Host, on_duty: bool) -> None:
        """When not `on_duty`, only commands run: no meal is due or missed, and no alarm is stored."""
        self.host, self.on_duty = host, on_duty
        self.start_from(config)
        self.steady_s = asyncio.get_running_loop().time
        self.events = Events()
        self.writer = LedgerWriter(host, self._checkpoint, self._on_ledger_health, self._on_put_back)
        self.folder_was_lost = False
        self._had_ledger = any(any(config.state_dir.glob(sign)) for sign in SIGNS_OF_A_LEDGER)
        self._locks = ExitStack()
        self.alarms = Alarms(host.wall_s, self.writer.put, self._announce)
        self.saved = SavedBoard()
        self.withdrawals = Withdrawals()
        self.feed_tables: dict[str, FeedTable] = {}  # by feed
        self.running_time = RunningTime(None, self.steady_s())
        self._trusted_s = self.steady_s()
        self._latest_wall_s = float(EARLIEST_S)

    def start_from(self, written: Config) -> None:
        """`written` stays as the file has it. `config` is what is in force, and the farm keeps it up to date."""
        self.written = written
        self.config = written.model_copy(
            update={name: dict(getattr(written, name)) for name in CHANGE_IN_PLACE}
        )

    def now(self) -> Moment:
        wall_s = self.host.wall_s()
        day = datetime.fromtimestamp(wall_s, self.config.timezone).date()
        return Moment(wall_s, self.running_time.run_s(self.steady_s()), day)

    async def open(self) -> bool:
        """Whether the ledger could be opened. If not, the alarm says why, and it is worth trying again."""
        try:
            ledger = await self.host.on_disk(
                partial(_open_ledger, self.config.state_dir / LEDGER_FILE, self._had_ledger)
            )
        except (sqlite3.Error, OSError) as error:
            self._on_ledger_health(str(error))
            return False
        self.writer.ledger = ledger
        stored = next(iter(await self.writer.read(lambda ledger: ledger.select(Checkpoint))), None)
        self.running_time = RunningTime(stored, self.steady_s())
        if stored:
            self._latest_wall_s = max(self._latest_wall_s, stored.wall_s)
        self.alarms.restore(await self.writer.read(lambda ledger: ledger.select(Alarm, "cleared_s IS NULL")))
        self.saved = await self.load(BOARD, SavedBoard)
        self.check_clock()
        for row in await self.writer.read(lambda ledger: ledger.select(StateRow, "id = ?", RESTORED)):
            self.saved.loss = Loss(self.now().wall_s, self.now().run_s, row.text, not self.clock_problem)
            self.save(BOARD, self.saved)
            self.writer.remove(row)
        self.housekeep()
        return True

    async def close(self) -> None:
        if self.writer.ledger:
            with suppress(sqlite3.Error, OSError):  # what was committed is safe without it
                await self.writer.read(Ledger.close)
            self.writer.ledger = None
        self._locks.close()

    async def load(self, key: str, kind: type[M]) -> M:
        rows = await self.writer.read(lambda ledger: ledger.select(StateRow, "id = ?", key))
        return kind.model_validate_json(rows[0].text if rows else "{}")

    def save(self, key: str, saved: BaseModel) -> None:
        self.writer.put(StateRow(key, saved.model_dump_json(exclude_defaults=True)))

    def today_counts_as_fed(self, now: Moment) -> bool:
        """On the day when the ledger was lost or restored, nobody knows what the fish have had."""
        if (loss := self.saved.loss) is None:
            return False
        since_s, lost_s = now.run_s - loss.run_s, [loss.wall_s]
        if since_s >= 25 * HOUR_S:
            return False
        if self.clock_problem or not loss.clock_trusted:
            lost_s.append(now.wall_s - since_s)
        days = [datetime.fromtimestamp(one_s, self.config.timezone).date() for one_s in lost_s]
        return now.day in days or since_s < GRACE_S  # a meal from just before midnight is due for so long

    @property
    def clock_problem(self) -> str | None:
        wall_s = self.host.wall_s()
        if wall_s >= EARLIEST_S and self.host.synchronised():
            return None
        if wall_s < self._latest_wall_s - JUMP_S:
            shown = datetime.fromtimestamp(wall_s, self.config.timezone)
            return f"The clock reads {shown:%Y-%m-%d %H:%M}, which is in the past."
        return None if self.config.clock == "battery" else "The clock has not been set by a time server."

    def housekeep(self) -> None:
        self.check_clock()
        self.writer.look_for_loss()
        now, loss, put_back_run_s = self.now(), self.saved.loss, self.saved.put_back_run_s
        detail = PUT_BACK if put_back_run_s is not None and now.run_s - put_back_run_s < DAY_S else None
        if loss and self.today_counts_as_fed(now):
            detail = f"{loss.words} Today counts as fed: feed by hand if it was not."
        self.alarms.set(BOARD, AlarmKind.LEDGER_LOST, detail, severity=int(detail != PUT_BACK))

    def _on_put_back(self) -> None:
        self.saved.put_back_run_s = self.now().run_s
        self.save(BOARD, self.saved)
        self.folder_was_lost |= not (self.config.state_dir / USED_FILE).exists()
        _mark_as_used(self.config.state_dir)
        with suppress(StateInUseError, OSError):  # unless the folder itself went, the lock is still ours
            self._locks.enter_context(lock_state(self.config.state_dir))

    @property
    def clock_surely_wrong(self) -> bool:
        return self.clock_problem is not None and self.host.wall_s() < self._latest_wall_s - JUMP_S

    def check_clock(self) -> None:
        """Raises an alarm for an untrusted clock. Meals still follow that clock, within the caps."""
        problem = self.clock_problem
        if problem is None:
            self._trusted_s, self._latest_wall_s = self.steady_s(), self.host.wall_s()
            self.running_time.add_downtime(self.steady_s(), self.host.wall_s())
        if problem is None or self.clock_surely_wrong or self.steady_s() - self._trusted_s > SYNC_WAIT_S:
            self.alarms.set(BOARD, AlarmKind.CLOCK, problem, severity=int(self.clock_surely_wrong))

    def _checkpoint(self) -> Checkpoint:
        self.check_clock()
        now = self.now()
        return Checkpoint(now.run_s, now.wall_s, self.clock_problem is None)

    def _announce(self, alarm: Alarm) -> None:
        if self.on_duty:  # otherwise the daemon raises it at its next start, when it can be sent
            self.writer.put(alarm)
            self.events.emit(Topic.ALARM, alarm.tank, alarm_view(alarm, self.config.timezone))

    def _on_ledger_health(self, problem: str | None) -> None:
        self.alarms.set(BOARD, AlarmKind.LEDGER, problem and f"The ledger cannot be written ({problem}).")


def _open_ledger(path: Path, had_one: bool) -> Ledger:
    if not path.exists():
        set_aside(path, "gone")  # its write-ahead log must not be played into the new one
        Ledger.create(path, [StateRow(RESTORED, "The ledger had gone, so a new one was started.")] * had_one)
    _mark_as_used(path.parent)
    try:
        return Ledger(path, verify=True)
    except DamagedLedgerError:
        kept = set_aside(path, "damaged")
        Ledger.create(
            path, [StateRow(RESTORED, f"The ledger was damaged, and has been kept as {kept.name}.")]
        )
        return Ledger(path)


def _mark_as_used(state_dir: Path) -> None:
    with suppress(OSError):  # it is there already, or is tried again at the next start
        (state_dir / USED_FILE).touch(exist_ok=False)
