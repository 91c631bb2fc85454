"""The daemon's side of the ledger. Nothing waits for the disk unless it asks to."""

import asyncio
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from feedctl.control.running_time import Checkpoint
from feedctl.errors import FeedctlError
from feedctl.service.host import Host
from feedctl.service.tasks import wait_for
from feedctl.store.files import is_damage
from feedctl.store.ledger import DamagedLedgerError, Ledger, R, Row

T = TypeVar("T")

RETRY_S = 2.0
CHECKPOINT_S = 300.0
SYNCHRONISED_CHECKPOINT_S = 1800.0  # saves SD card writes; a good clock later makes up the rest
SLOW_S = 10.0


class LedgerError(FeedctlError):
    pass


class LedgerWriter:
    """Queues each change until it is committed. Changes that are queued together are committed together."""

    def __init__(
        self,
        host: Host,
        checkpoint: Callable[[], Checkpoint],
        on_health: Callable[[str | None], None],
        on_put_back: Callable[[], None],
    ) -> None:
        self.ledger: Ledger | None = None
        self._host, self._checkpoint, self._on_health = host, checkpoint, on_health
        self._on_put_back = on_put_back
        self._pending: dict[tuple[type, object], tuple[Row, bool]] = {}  # each row, and whether it is to stay
        self._waiting: list[asyncio.Future[str | None]] = []
        self._wake, self._rest_s = asyncio.Event(), CHECKPOINT_S

    def put(self, row: Row, stays: bool = True) -> None:
        self._pending[type(row), row.id] = row, stays
        self._wake.set()

    def remove(self, row: Row) -> None:
        self.put(row, stays=False)

    @property
    def is_written(self) -> bool:
        return not self._pending

    def look_for_loss(self) -> None:
        """Checks now for a deleted ledger, since its data is lost if this process ends before the next write."""
        with suppress(OSError):
            if self.ledger and self.ledger.has_gone:
                self._wake.set()

    async def commit(self, timeout_s: float = SLOW_S) -> None:
        """Returns once all that was put before is safe from a power cut. Raises LedgerError."""
        outcome = asyncio.get_running_loop().create_future()
        self._waiting.append(outcome)
        self._wake.set()
        await asyncio.wait([outcome], timeout=timeout_s)
        if problem := outcome.result() if outcome.done() else "the disk is too slow":
            raise LedgerError(f"the ledger cannot be written ({problem})")

    async def read(self, query: Callable[[Ledger], T]) -> T:
        if self.ledger is None:
            raise LedgerError("the ledger cannot be opened; see the alarm")
        return await self._host.on_disk(lambda: query(self._open_ledger))

    @property
    def _open_ledger(self) -> Ledger:
        """Looked up on the disk's thread, where it may have been put back since the work was queued."""
        assert self.ledger
        return self.ledger

    async def select(self, kind: type[R], where: str, *values: object, last: int = -1) -> list[R]:
        """`Ledger.select` for a command. Raises LedgerError."""
        try:
            return await self.read(lambda ledger: ledger.select(kind, where, *values, last=last))
        except (sqlite3.Error, OSError) as error:
            raise LedgerError(f"the ledger cannot be read ({error})") from error

    async def run(self) -> None:
        """Raises DamagedLedgerError, since only a fresh start can set the file aside."""
        while True:
            await wait_for(self._wake, self._rest_s)
            self._wake.clear()
            batch, waiting, self._waiting = dict(self._pending), self._waiting, []
            problem = await self._write(list(batch.values())) if self.ledger else "it is not open"
            for key, change in () if problem else batch.items():
                if self._pending[key] is change:
                    del self._pending[key]
            for outcome in waiting:
                outcome.set_result(problem)
            if problem:
                await asyncio.sleep(RETRY_S)
                self._wake.set()

    async def _write(self, batch: list[tuple[Row, bool]]) -> str | None:
        checkpoint = self._checkpoint()
        self._rest_s = SYNCHRONISED_CHECKPOINT_S if checkpoint.synchronised else CHECKPOINT_S
        rows = [*(row for row, stays in batch if stays), checkpoint]
        gone = [row for row, stays in batch if not stays]
        too_slow = asyncio.get_running_loop().call_later(SLOW_S, self._on_health, "the disk is too slow")
        problem = None
        try:
            if await self.read(lambda ledger: self._write_to(ledger, rows, gone)):
                self._on_put_back()
        except (sqlite3.Error, OSError) as error:
            if isinstance(error, sqlite3.Error) and is_damage(error):
                raise DamagedLedgerError("the ledger is damaged; start again to set it aside") from error
            problem = str(error)
        finally:
            too_slow.cancel()
        self._on_health(problem)
        return problem

    def _write_to(self, ledger: Ledger, rows: list[Row], gone: list[Row]) -> bool:
        """Writes the changes, and returns whether the ledger had been deleted and was written again."""
        ledger.write(rows, gone)
        if ledger.has_gone:
            self.ledger = ledger.put_back()
        return self.ledger is not ledger
