"""Makes and reads a tank's entries. They stay in the ledger, since no meal depends on them."""

import sqlite3
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from feedctl.control.ration.stock import StockRecord
from feedctl.service.context import Station
from feedctl.service.ledger_writer import LedgerError
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.ledger import new_id

if TYPE_CHECKING:
    from feedctl.service.state.tank_state import Book


def enter(
    book: "Book", kind: EntryKind, origin: str, figures: dict[str, Any], note: str = "", **more: Any
) -> Entry:
    """It is committed together with whatever else is written before the next `await`."""
    now = book.station.now()
    entry = Entry(new_id(), book.tank, kind, now.day, now.wall_s, now.run_s, origin, figures, note)
    entry = replace(entry, **more)
    book.station.journal.put(entry)
    return entry


def enter_stock(book: "Book", record: StockRecord, origin: str) -> None:
    figures = {"change": record.change, "count": record.count, "weight_g": record.weight_g}
    enter(book, EntryKind.STOCK, origin, figures, record.note, id=record.id, day=record.day)
    book.write_stock(record)


async def read_entries(station: Station, where: str, *values: object, last: int = -1) -> list[Entry]:
    try:
        return await station.journal.read(lambda ledger: ledger.select(Entry, where, *values, last=last))
    except (sqlite3.Error, OSError) as error:
        raise LedgerError(f"the ledger cannot be read ({error})") from error


async def standing_entries(book: "Book", kind: EntryKind, last: int = -1) -> list[Entry]:
    return await read_entries(
        book.station, "tank = ? AND kind = ? AND NOT undone", book.tank, kind, last=last
    )
