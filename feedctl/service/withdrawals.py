"""The withdrawals of the whole farm, which follow the fish from tank to tank."""

import asyncio
import operator
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Protocol

from feedctl.config import Config
from feedctl.control.books.withdrawal import MedicineBook, Withdrawal, words_of
from feedctl.control.ration.stock import Change, StockHistory, StockRecord
from feedctl.service.ledger_writer import LedgerWriter
from feedctl.store.books.medicine import read_medicine_book
from feedctl.store.books.stock import read_histories
from feedctl.store.books.treatments import Treatments
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.readings import DailyFigures
from feedctl.store.saved_state import SavedTank

Breaches = list[tuple[StockRecord, list[Withdrawal]]]


class TankBooks(Protocol):
    treatments: Treatments

    @property
    def logged(self) -> DailyFigures: ...
    @property
    def stock_history(self) -> StockHistory: ...
    @property
    def saved(self) -> SavedTank: ...
    def enter(self, kind: EntryKind, origin: str, figures: dict[str, object]) -> Entry: ...


class Withdrawals:
    def __init__(self) -> None:
        self.tanks: Mapping[str, TankBooks] = {}
        self._departed = MedicineBook({}, [], {})  # tanks that have left the config
        self._made_from: list[object] = []
        self._found: dict[tuple[str, date], list[Withdrawal]] = {}

    async def load(self, config: Config, writer: LedgerWriter, tanks: Mapping[str, TankBooks]) -> None:
        """Fish may have been treated in a tank that is gone."""

        def read() -> MedicineBook:
            histories = {
                name: one for name, one in read_histories(config).items() if name not in config.tanks
            }
            return read_medicine_book(config.state_dir, histories)

        left = "SELECT DISTINCT tank FROM stock WHERE change = ?"
        rows = await writer.read(lambda ledger: ledger.query(left, Change.MOVED_OUT))
        any_gone = any(name not in config.tanks for (name,) in rows)
        self.tanks, self._made_from = tanks, []
        self._departed = await asyncio.to_thread(read) if any_gone else MedicineBook({}, [], {})

    @property
    def book(self) -> MedicineBook:
        gone, tanks = self._departed, {name: one for name, one in self.tanks.items() if one.saved.opening}
        return MedicineBook(
            {**gone.histories, **{name: one.stock_history for name, one in tanks.items()}},
            [*gone.courses, *(course for one in tanks.values() for course in one.treatments.courses)],
            {**gone.readings, **{name: one.logged for name, one in tanks.items()}},
        )

    def of(self, tank: str, day: date) -> list[Withdrawal]:
        """Asked every second, so it is worked out again only after a change."""
        if not (self._departed.courses or any(one.treatments.courses for one in self.tanks.values())):
            return []
        tanks = (one for one in self.tanks.values() if one.saved.opening)
        parts = [part for one in tanks for part in (one.stock_history, one.treatments, one.logged)]
        if len(parts) != len(self._made_from) or any(map(operator.is_not, parts, self._made_from)):
            self._made_from, self._found = [*parts], {}
        if (tank, day) not in self._found:
            self._found[tank, day] = self.book.withdrawals(tank, day)
        return self._found[tank, day]

    def breaches(self, tank: str, records: Sequence[StockRecord]) -> Breaches:
        """Those of a tank's new records that take fish out inside a withdrawal."""
        if not (records and (book := self.book).courses and tank in book.histories):
            return []
        history = book.histories[tank].with_records(records)
        return [(one, found) for one in records if (found := book.at_harvest(one, history))]

    def confirm(self, breaches: Breaches, origin: str) -> None:
        """Records that a person was asked, and what they were told."""
        for record, withdrawals in breaches:
            what = f"the {record.change} of {record.day} inside a withdrawal. {words_of(withdrawals)}"
            self.tanks[record.tank].enter(EntryKind.CONFIRMATION, origin, {"of": record.id, "what": what})


def harvest_question(breaches: Breaches) -> str | None:
    if not breaches:
        return None
    record, withdrawals = breaches[0]
    what = "This harvest is" if record.change is Change.HARVEST else "This count leaves out fish that are"
    more = f" So are {len(breaches) - 1} more." * (len(breaches) > 1)
    return (
        f"{what} inside a withdrawal on {record.day}. {words_of(withdrawals)}{more} "
        "Your confirmation will be recorded."
    )
