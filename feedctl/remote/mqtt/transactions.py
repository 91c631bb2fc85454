"""The requests that have been answered, so that a repeat gets the same answer and does nothing."""

import asyncio
import json

from feedctl.config.fields import Json
from feedctl.remote.outbox import read_when_able
from feedctl.service.ledger_writer import LedgerWriter
from feedctl.store.ledger import Transaction

MAX_KEPT = 2000  # of those that fed, and as many of the rest: a flood of refusals cannot push a meal out


class Transactions:
    def __init__(self, writer: LedgerWriter) -> None:
        self.loaded = asyncio.Event()
        self._writer = writer
        self._fed: dict[str, Transaction] = {}
        self._others: dict[str, Transaction] = {}

    async def load(self) -> None:
        for stored in await read_when_able(self._writer, lambda db: db.select(Transaction)):
            if self.answer_to(stored.id) is None:
                self._keep(stored, json.loads(stored.response))
        self.loaded.set()

    def answer_to(self, key: str) -> Json | None:
        found = self._fed.get(key) or self._others.get(key)
        return json.loads(found.response) if found else None

    def record(self, key: str, response: Json) -> None:
        """Stores a response. It is committed with, or before, whatever the ledger writer is given next."""
        transaction = Transaction(key, json.dumps(response))
        self._writer.put(transaction)
        self._keep(transaction, response)

    def _keep(self, transaction: Transaction, response: Json) -> None:
        self._others.pop(transaction.id, None)
        kept = self._fed if "id" in response else self._others  # only a meal has an id
        kept[transaction.id] = transaction
        if len(kept) > MAX_KEPT:
            self._writer.remove(kept.pop(next(iter(kept))))
