"""Logged and live readings, in a file of their own so that a long import never holds up the ledger."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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
FORMAT = 2
# A row a day, with that day's readings packed as little-endian int64 seconds and float64 values.
# `overwritten` has what each import found at the times that it changed, and NaN where it found nothing.
SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS days (
    tank TEXT, day TEXT, quantity TEXT, figure REAL NOT NULL, times BLOB NOT NULL, readings BLOB NOT NULL,
    PRIMARY KEY (tank, day, quantity)
);
CREATE TABLE IF NOT EXISTS overwritten (
    import_id TEXT, tank TEXT, day TEXT, quantity TEXT, times BLOB NOT NULL, readings BLOB NOT NULL,
    PRIMARY KEY (tank, day, quantity, import_id)
);
PRAGMA user_version = {FORMAT};
"""

Series = tuple[NDArray[np.int64], NDArray[np.float64]]  # Unix seconds, rising, and their values
DailyFigures = dict[date, dict[Quantity, float]]
Key = tuple[str, str, str]
_KEY = "(tank, day, quantity) = (?, ?, ?)"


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
            if version < FORMAT:
                db.executescript(SCHEMA)
            yield db
    except sqlite3.Error as error:
        raise FeedctlError(f"{path} cannot be used ({error})") from error


def add_readings(
    state_dir: Path, tank: str, zone: tzinfo, series: Mapping[Quantity, Series], import_id: str | None = None
) -> int:
    """All or nothing. A reading takes the place of one at the same time. Returns how many were new or changed."""
    make_state_dir(state_dir)
    changed = 0
    with _opened(state_dir) as db:
        db.execute("BEGIN IMMEDIATE")
        for quantity, whole in series.items():
            for day, (times, values) in _by_day(whole, zone):
                key = tank, day.isoformat(), quantity.value
                stored = _stored(db, key)
                found = _values_at(stored, times)
                if (new := found != values).any():
                    changed += int(new.sum())
                    _store(db, key, _merged((times, values), stored))
                    if import_id:
                        row = import_id, *key, *_packed((times[new], found[new]))
                        db.execute("INSERT INTO overwritten VALUES (?, ?, ?, ?, ?, ?)", row)
    return changed


def undo_readings(state_dir: Path, import_id: str) -> None:
    """Restores what an import overwrote. A later import's changes stay until that import is undone too."""
    with _opened(state_dir) as db:
        db.execute("BEGIN IMMEDIATE")
        rows = "SELECT rowid, times, readings, tank, day, quantity FROM overwritten WHERE "
        for row in db.execute(f"{rows} import_id = ?", (import_id,)).fetchall():
            (times, values), key = _unpacked(row[1:3]), row[3:]
            for later in db.execute(f"{rows} {_KEY} AND rowid > ? ORDER BY rowid", (*key, row[0])).fetchall():
                theirs = _unpacked(later[1:3])
                shared = np.isin(times, theirs[0])
                _, found = _packed(_merged((times[shared], values[shared]), theirs))
                db.execute("UPDATE overwritten SET readings = ? WHERE rowid = ?", (found, later[0]))
                times, values = times[~shared], values[~shared]
            times, values = _merged((times, values), _stored(db, key))
            _store(db, key, (times[~np.isnan(values)], values[~np.isnan(values)]))
        db.execute("DELETE FROM overwritten WHERE import_id = ?", (import_id,))


def _stored(db: sqlite3.Connection, key: Key) -> Series:
    return _unpacked(
        db.execute(f"SELECT times, readings FROM days WHERE {_KEY}", key).fetchone() or (b"", b"")
    )


def _store(db: sqlite3.Connection, key: Key, series: Series) -> None:
    if not len(values := series[1]):
        db.execute(f"DELETE FROM days WHERE {_KEY}", key)
        return
    figure = float(values.sum() if Quantity(key[2]).adds_up else values.mean())
    db.execute("REPLACE INTO days VALUES (?, ?, ?, ?, ?, ?)", (*key, figure, *_packed(series)))


def _merged(winning: Series, other: Series) -> Series:
    times, first = np.unique(np.append(winning[0], other[0]), return_index=True)
    return times, np.append(winning[1], other[1])[first]


def _values_at(series: Series, times: NDArray[np.int64]) -> NDArray[np.float64]:
    all_times, values = _merged(series, (times, np.full(len(times), np.nan)))
    return values[all_times.searchsorted(times)]


def _packed(series: Series) -> tuple[bytes, bytes]:
    return series[0].astype("<i8").tobytes(), series[1].astype("<f8").tobytes()


def _unpacked(packed: Sequence[bytes]) -> Series:
    return np.frombuffer(packed[0], "<i8"), np.frombuffer(packed[1], "<f8")


def _by_day(series: Series, zone: tzinfo) -> Iterator[tuple[date, Series]]:
    times, values = series
    start = 0
    while start < len(times):
        day = datetime.fromtimestamp(int(times[start]), zone).date()
        midnight_s = int(datetime.combine(day + timedelta(1), time(), zone).timestamp())
        end = max(start + 1, int(times.searchsorted(midnight_s)))
        yield day, (times[start:end], values[start:end])
        start = end


def daily_figures(
    state_dir: Path, tank: str, since: date = date.min, only: Sequence[Quantity] = tuple(Quantity)
) -> DailyFigures:
    """Each day's mean of each quantity, or its sum where it adds up."""
    figures: DailyFigures = defaultdict(dict)
    query = "SELECT day, quantity, figure FROM days WHERE tank = ? AND day >= ?"
    query += f" AND quantity IN ({', '.join('?' * len(only))})"
    for day, quantity, figure in _select(state_dir, query, tank, since.isoformat(), *only):
        figures[date.fromisoformat(day)][Quantity(quantity)] = figure
    return dict(figures)


def daily_lows(state_dir: Path, tank: str, since: date, of: Sequence[Quantity]) -> dict[date, float]:
    """Each day's lowest reading of any of those quantities."""
    lows: dict[date, float] = {}
    query = f"SELECT day, readings FROM days WHERE tank = ? AND day >= ? AND quantity IN ({', '.join('?' * len(of))})"
    for text, packed in _select(state_dir, query, tank, since.isoformat(), *of):
        day = date.fromisoformat(text)
        lows[day] = float(np.frombuffer(packed, "<f8").min(initial=lows.get(day, np.inf)))
    return lows


def read_series(
    state_dir: Path, tank: str, quantity: Quantity, first: date = date.min, last: date = date.max
) -> Series:
    query = "SELECT times, readings FROM days WHERE tank = ? AND quantity = ? AND day BETWEEN ? AND ? ORDER BY day"
    days = _select(state_dir, query, tank, quantity.value, first.isoformat(), last.isoformat())
    return _unpacked([b"".join(day[column] for day in days) for column in (0, 1)])


def _select(state_dir: Path, query: str, *values: str) -> list[Any]:
    if not (state_dir / READINGS_FILE).exists():
        return []
    with _opened(state_dir) as db:
        return db.execute(query, values).fetchall()
