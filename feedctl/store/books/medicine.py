"""Courses of medicine and their withdrawals, read from the ledger and shown to people."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from feedctl.control.books.withdrawal import MedicineBook, Withdrawal, words_of
from feedctl.control.ration.stock import StockHistory
from feedctl.store.books.stock import growth_figures
from feedctl.store.books.treatments import STANDING, Treatments
from feedctl.store.entries import Entry
from feedctl.store.ledger import read_ledger


def read_medicine_book(state_dir: Path, histories: Mapping[str, StockHistory]) -> MedicineBook:
    entries = [entry for entry in read_ledger(state_dir, Entry, STANDING) if entry.tank in histories]
    courses = Treatments(entries).courses
    readings = {tank: growth_figures(state_dir, tank) for tank in histories}
    return MedicineBook(histories, courses, readings)


def withdrawal_view(withdrawals: Sequence[Withdrawal]) -> dict[str, Any]:
    clear_on = max((one.clear_on or date.max for one in withdrawals), default=date.max)
    return {
        "in_withdrawal": bool(withdrawals),
        "withdrawal": words_of(withdrawals) or None,
        "withdrawal_clear_on": None if clear_on == date.max else clear_on.isoformat(),
    }
