"""Everything that a batch has had: each lot of feed, each medicine, and how each harvest stood to a withdrawal."""

import asyncio
from collections import defaultdict
from datetime import date, timedelta
from typing import ClassVar

from feedctl.config import Config
from feedctl.config.fields import Json
from feedctl.control.ration.batches import Batch, batches_of
from feedctl.control.ration.stock import StockHistory
from feedctl.service.commands.base import Command
from feedctl.service.commands.stock import batch_named
from feedctl.service.farm import Farm
from feedctl.store.books.feed_store import read_feed_store
from feedctl.store.books.medicine import read_medicine_book, withdrawal_view
from feedctl.store.books.stock import batch_view, read_histories
from feedctl.store.books.treatments import course_view
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.ledger import read_ledger
from feedctl.store.views import stamp


class Trace(Command):
    changes: ClassVar[bool] = False
    batch: str

    async def run(self, farm: Farm) -> Json:
        await farm.context.writer.commit()
        known = {name: tank.state.stock_history for name, tank in farm.tanks.items()}
        return await asyncio.to_thread(_trace, farm.config, known, self.batch, farm.context.now().day)


def _trace(config: Config, known: dict[str, StockHistory], name: str, today: date) -> Json:
    histories = read_histories(config, known)
    batch, book = (
        batch_named(batches_of(histories, today), name),
        read_medicine_book(config.state_dir, histories),
    )
    confirmations = read_ledger(config.state_dir, Entry, "kind = ?", EntryKind.CONFIRMATION)
    confirmed = {one.figures["of"]: one for one in confirmations}
    harvests = []
    for record, fish in batch.harvests:
        entry = confirmed.get(record.id)
        harvests.append(
            {"date": str(record.day), "tank": record.tank, "count": round(fish.number)}
            | withdrawal_view(book.at_harvest(record))
            | {
                "confirmed": entry and stamp(entry.entered_s, config.timezone),
                "confirmed_on": entry and entry.origin,
            }
        )
    return batch_view(batch) | {
        "lots": _lots(config, batch),
        "medicines": [{"tank": one.tank} | course_view(one) for one in book.courses_had(batch.stays)],
        "harvests": harvests,
    }


def _lots(config: Config, batch: Batch) -> list[Json]:
    """A lot is listed if it was in the hopper of a tank on a day when any of the batch was there."""
    store = read_feed_store(config.state_dir, min((stay.first for stay in batch.stays), default=date.max))
    had: dict[tuple[str, str], list[tuple[date, str]]] = defaultdict(list)
    for tank, first, last in batch.stays:
        for day in (first + timedelta(index) for index in range((last - first).days + 1)):
            for feed_and_lot in store.eaten.get((tank, day), ()):
                had[feed_and_lot].append((day, tank))
    return [
        {
            "feed": feed,
            "lot": lot or None,
            "from": str(min(days)[0]),
            "to": str(max(days)[0]),
            "tanks": " ".join(dict.fromkeys(tank for _, tank in sorted(days))),
        }
        for (feed, lot), days in sorted(had.items(), key=lambda item: min(item[1]))
    ]


COMMANDS: dict[str, type[Command]] = {"trace": Trace}
