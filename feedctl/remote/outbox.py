"""Meals and alarms on their way to the broker or the webhook: in order, at least once, within a bound."""

import asyncio
import json
import sqlite3
from collections import deque
from collections.abc import Callable
from typing import TypeVar

import structlog

from feedctl.service.events import Event
from feedctl.service.ledger_writer import LedgerError, LedgerWriter
from feedctl.service.tasks import wait_for
from feedctl.store.ledger import Ledger, OutboxMessage

log = structlog.get_logger()
T = TypeVar("T")

MAX_MESSAGES = 10_000
DISK_PATIENCE_S = 3.0
DISK_RETRY_S = 10.0


async def read_when_able(writer: LedgerWriter, query: Callable[[Ledger], T]) -> T:
    """Reads the ledger, retrying until it can. A failed disk raises its own alarm."""
    while True:
        try:
            return await writer.read(query)
        except (LedgerError, sqlite3.Error, OSError):
            await asyncio.sleep(DISK_RETRY_S)


class Outbox:
    """Messages are sent from memory, so a failed disk stops none. The ledger's copy is for a restart."""

    def __init__(self, writer: LedgerWriter, channel: str) -> None:
        self.empty = asyncio.Event()
        self._writer, self._channel = writer, channel
        self._messages: deque[OutboxMessage] = deque()
        self._loaded, self._arrived = asyncio.Event(), asyncio.Event()
        self._posted_early: set[str] = set()
        self._overflowing = False

    def post(self, event: Event) -> None:
        """Called from the event's listener, so that the message shares a commit with its meal or alarm."""
        key, topic = f"{self._channel}/{event.data['id']}", f"{event.tank}/{event.topic}"
        message = OutboxMessage(key, self._channel, topic, json.dumps(event.data))
        if not self._loaded.is_set():
            self._posted_early.add(key)
        self._writer.put(message)
        self._messages.append(message)
        self._changed()

    async def load(self) -> None:
        """Puts what an earlier run left unsent at the front."""
        stored = await read_when_able(
            self._writer, lambda db: db.select(OutboxMessage, "channel = ?", self._channel)
        )
        self._messages.extendleft(one for one in reversed(stored) if one.id not in self._posted_early)
        self._loaded.set()
        self._changed()

    async def oldest(self) -> OutboxMessage:
        """Returns the oldest message, waiting for one if there is none."""
        await wait_for(self._loaded, DISK_PATIENCE_S)
        while not self._messages:
            self._arrived.clear()
            await self._arrived.wait()
        return self._messages[0]

    def delivered(self, message: OutboxMessage) -> None:
        if message in self._messages:
            self._messages.remove(message)
            self._writer.remove(message)
        self._changed()

    def _changed(self) -> None:
        while len(self._messages) > MAX_MESSAGES:
            self._writer.remove(self._messages.popleft())
            if not self._overflowing:
                log.warning("the outbox is full; the oldest are now only in the ledger", to=self._channel)
            self._overflowing = True
        if self._messages:
            self.empty.clear()
            self._arrived.set()
        else:
            self._overflowing = False
            self.empty.set()
