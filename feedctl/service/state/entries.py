"""Makes and reads a tank's entries. They stay in the ledger, since no meal depends on them."""

import sqlite3
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from feedctl.control.ration.stock import StockRecord
from feedctl.service.context import Context
from feedctl.service.ledger_writer import LedgerError
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.ledger import new_id

if TYPE_CHECKING:
    from feedctl.service.state.tank_state import TankState


def enter(
    state: "TankState", kind: EntryKind, origin: str, figures: dict[str, Any], note: str = "", **more: Any
) -> Entry:
    """It is committed together with whatever else is written before the next `await`."""
    now = state.context.now()
    entry = Entry(new_id(), state.tank, kind, now.day, now.wall_s, now.run_s, origin, figures, note)
    entry = replace(entry, **more)
    state.context.writer.put(entry)
    return entry


def enter_stock(state: "TankState", record: StockRecord, origin: str) -> None:
    figures = {"change": record.change, "count": record.count, "weight_g": record.weight_g}
    enter(state, EntryKind.STOCK, origin, figures, record.note, id=record.id, day=record.day)
    state.write_stock(record)


async def read_entries(context: Context, where: str, *values: object, last: int = -1) -> list[Entry]:
    try:
        return await context.writer.read(lambda ledger: ledger.select(Entry, where, *values, last=last))
    except (sqlite3.Error, OSError) as error:
        raise LedgerError(f"the ledger cannot be read ({error})") from error


async def standing_entries(state: "TankState", kind: EntryKind, last: int = -1) -> list[Entry]:
    return await read_entries(
        state.context, "tank = ? AND kind = ? AND NOT undone", state.tank, kind, last=last
    )
