"""Logged and live readings, in a file of their own so that a long import never holds up the ledger."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedctl.control.quantities import Quantity
from feedctl.errors import FeedctlError
from feedctl.store.files import make_state_dir

READINGS_FILE = "readings.sqlite3"
FORMAT = 1
# A row a day, with that day's readings packed as little-endian int64 seconds and float64 values.
SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS days (
    tank TEXT, day TEXT, quantity TEXT, figure REAL NOT NULL, times BLOB NOT NULL, readings BLOB NOT NULL,
    PRIMARY KEY (tank, day, quantity)
);
PRAGMA user_version = {FORMAT};
"""

Series = tuple[NDArray[np.int64], NDArray[np.float64]]  # Unix seconds, rising, and their values
DailyFigures = dict[date, dict[Quantity, float]]


@contextmanager
def _opened(state_dir: Path) -> Iterator[sqlite3.Connection]:
    path = state_dir / READINGS_FILE
    try:
        with closing(sqlite3.connect(path, timeout=30)) as db, db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise FeedctlError(f"{path} was written by a newer feedctl; upgrade to that version")
            if version == 0:
                path.chmod(0o660)
                db.executescript(SCHEMA)
            yield db
    except sqlite3.Error as error:
        raise FeedctlError(f"{path} cannot be used ({error})") from error


def add_readings(state_dir: Path, tank: str, zone: tzinfo, series: Mapping[Quantity, Series]) -> None:
    """All or nothing. A reading takes the place of one at the same time, so adding twice changes nothing."""
    make_state_dir(state_dir)
    with _opened(state_dir) as db:
        db.execute("BEGIN IMMEDIATE")
        for quantity, whole in series.items():
            for day, (times, values) in _by_day(whole, zone):
                key = tank, day.isoformat(), quantity.value
                stored = db.execute(
                    "SELECT times, readings FROM days WHERE (tank, day, quantity) = (?, ?, ?)", key
                ).fetchone()
                if stored:
                    times, first = np.unique(
                        np.append(times, np.frombuffer(stored[0], "<i8")), return_index=True
                    )
                    values = np.append(values, np.frombuffer(stored[1], "<f8"))[first]
                packed = times.astype("<i8").tobytes(), values.astype("<f8").tobytes()
                if packed != stored:
                    figure = float(values.sum() if quantity.adds_up else values.mean())
                    db.execute("REPLACE INTO days VALUES (?, ?, ?, ?, ?, ?)", (*key, figure, *packed))


def _by_day(series: Series, zone: tzinfo) -> Iterator[tuple[date, Series]]:
    times, values = series
    start = 0
    while start < len(times):
        day = datetime.fromtimestamp(int(times[start]), zone).date()
        midnight_s = int(datetime.combine(day + timedelta(1), time(), zone).timestamp())
        end = max(start + 1, int(times.searchsorted(midnight_s)))
        yield day, (times[start:end], values[start:end])
        start = end


def daily_figures(state_dir: Path, tank: str, since: date = date.min) -> DailyFigures:
    """Each day's mean of each quantity, or its sum where it adds up."""
    figures: DailyFigures = defaultdict(dict)
    query = "SELECT day, quantity, figure FROM days WHERE tank = ? AND day >= ?"
    for day, quantity, figure in _select(state_dir, query, tank, since.isoformat()):
        figures[date.fromisoformat(day)][Quantity(quantity)] = figure
    return dict(figures)


def read_series(state_dir: Path, tank: str, quantity: Quantity) -> Series:
    query = "SELECT times, readings FROM days WHERE tank = ? AND quantity = ? ORDER BY day"
    days = _select(state_dir, query, tank, quantity.value)
    times, values = (b"".join(day[column] for day in days) for column in (0, 1))
    return np.frombuffer(times, "<i8"), np.frombuffer(values, "<f8")


def _select(state_dir: Path, query: str, *values: str) -> list[Any]:
    if not (state_dir / READINGS_FILE).exists():
        return []
    with _opened(state_dir) as db:
        return db.execute(query, values).fetchall()
