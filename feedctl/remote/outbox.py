"""Meals and alarms on their way to the broker or the webhook: in order, at least once, within a bound."""

import asyncio
import json
import sqlite3
from collections import deque
from collections.abc import Callable
from typing import TypeVar

import structlog

from feedctl.service.events import Event
from feedctl.service.ledger_writer import Journal, LedgerError
from feedctl.service.tasks import wait_for
from feedctl.store.ledger import Ledger, Letter

log = structlog.get_logger()
T = TypeVar("T")

MAX_LETTERS = 10_000
DISK_PATIENCE_S = 3.0
DISK_RETRY_S = 10.0


async def read_when_able(journal: Journal, query: Callable[[Ledger], T]) -> T:
    """A disk that fails has its own alarm, so this only tries again."""
    while True:
        try:
            return await journal.read(query)
        except (LedgerError, sqlite3.Error, OSError):
            await asyncio.sleep(DISK_RETRY_S)


class Outbox:
    """Letters are sent from memory. The ledger's copy is for a restart, so a failed disk stops none."""

    def __init__(self, journal: Journal, channel: str) -> None:
        self.empty = asyncio.Event()
        self._journal, self._channel = journal, channel
        self._letters: deque[Letter] = deque()
        self._loaded, self._arrived = asyncio.Event(), asyncio.Event()
        self._posted_early: set[str] = set()
        self._overflowing = False

    def post(self, event: Event) -> None:
        """Called from the event's listener, so that the letter shares a commit with its meal or alarm."""
        key, topic = f"{self._channel}/{event.data['id']}", f"{event.tank}/{event.topic}"
        letter = Letter(key, self._channel, topic, json.dumps(event.data))
        if not self._loaded.is_set():
            self._posted_early.add(key)
        self._journal.put(letter)
        self._letters.append(letter)
        self._changed()

    async def load(self) -> None:
        """Puts what an earlier run left unsent at the front."""
        stored = await read_when_able(
            self._journal, lambda db: db.select(Letter, "channel = ?", self._channel)
        )
        self._letters.extendleft(one for one in reversed(stored) if one.id not in self._posted_early)
        self._loaded.set()
        self._changed()

    async def oldest(self) -> Letter:
        """Waits for one."""
        await wait_for(self._loaded, DISK_PATIENCE_S)
        while not self._letters:
            self._arrived.clear()
            await self._arrived.wait()
        return self._letters[0]

    def delivered(self, letter: Letter) -> None:
        if letter in self._letters:
            self._letters.remove(letter)
            self._journal.remove(letter)
        self._changed()

    def _changed(self) -> None:
        while len(self._letters) > MAX_LETTERS:
            self._journal.remove(self._letters.popleft())
            if not self._overflowing:
                log.warning("the outbox is full; the oldest are now only in the ledger", to=self._channel)
            self._overflowing = True
        if self._letters:
            self.empty.clear()
            self._arrived.set()
        else:
            self._overflowing = False
            self.empty.set()
