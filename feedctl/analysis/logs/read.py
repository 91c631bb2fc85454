"""Reads a log: one tank's rows, with faults dropped and repeats merged."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from feedctl.analysis.logs.columns import Source, is_kept, is_known, tank_columns, with_role
from feedctl.analysis.logs.layout import ENTERED, is_long_form, name_columns, widen
from feedctl.analysis.logs.rows import (
    Mask,
    dates_from_above,
    repeated_rows,
    restated_figures,
    rows_of_cycle,
    rows_of_tank,
    total_rows,
)
from feedctl.analysis.logs.timing import Timing, farm_dates, read_timing
from feedctl.analysis.logs.values import flags_of, read_values, sources_with_units
from feedctl.analysis.options import LogOptions, Role
from feedctl.analysis.table import Floats, Table, key, listing, read_head
from feedctl.control.quantities import Quantity
from feedctl.errors import BadValueError


@dataclass(frozen=True)
class Series:
    time_s: NDArray[np.int64]  # Unix time, rising; a row with only a date is at the farm's midnight
    values: Floats  # rows of one moment are summed if the quantity adds up, else averaged
    mean: float  # over the file's rows
    faults: int
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Log:
    series: Mapping[Quantity, Series]
    timezone: ZoneInfo
    dates_only: bool
    day_numbers: bool  # the file counted days, and `start` made dates of them
    rows: int  # that gave a reading
    skipped: int  # the tank's other rows: repeats, totals, and those with no time or no good value
    repeats: int
    warnings: tuple[str, ...]  # about what was read
    unread: list[str]  # the other columns

    @property
    def notes(self) -> tuple[str, ...]:
        return self.warnings + ((f"Columns not read: {listing(self.unread)}.",) if self.unread else ())

    def daily(self, quantity: Quantity) -> tuple[NDArray[np.datetime64], Floats]:
        series = self.series[quantity]
        dates, which = np.unique(farm_dates(series.time_s, self.timezone), return_inverse=True)
        return dates, _combine(quantity, which, series.values)

    def summary(self) -> dict[str, object]:
        """What `feedctl import --json` prints."""
        read = self.series
        return {
            "rows": self.rows,
            "skipped": self.skipped,
            "first": self._written(min(series.time_s[0] for series in read.values())),
            "last": self._written(max(series.time_s[-1] for series in read.values())),
            "means": {quantity.value: float(f"{series.mean:.9g}") for quantity, series in read.items()},
            "faults": {quantity.value: series.faults for quantity, series in read.items() if series.faults},
            "repeats": self.repeats,
            "columns": {name: q.value for q, series in read.items() for name in series.columns},
            "notes": list(self.notes),
        }

    def _written(self, time_s: int) -> str:
        moment = datetime.fromtimestamp(int(time_s), self.timezone)
        return (moment.date() if self.dates_only else moment).isoformat()


def _read_table(path: Path, options: LogOptions) -> tuple[Table, LogOptions]:
    """The table, and the options with each column that its first rows, or the user, could name."""
    head = read_head(
        path,
        lambda name: is_known(name, options) or is_long_form(name) or bool(ENTERED.match(key(name))),
        sheet=options.sheet,
        decimal=options.decimal,
        asker=options.asker,
    )
    preview = widen(head.preview())
    named = name_columns(preview, options)
    return widen(head.table(lambda name: is_kept(name, preview.header, named) or is_long_form(name))), named


def read_log(path: Path, options: LogOptions) -> Log:
    table, options = _read_table(path, options)
    sources = sources_with_units(table, options)
    ours, tank_notes = rows_of_tank(table, sources, options)
    adds_up = any(quantity.adds_up for quantity in sources)
    timing, date_notes = dates_from_above(read_timing(table, options), adds_up)
    ours = rows_of_cycle(table, timing, ours, sources, options)
    timed = ours & np.isfinite(timing.time_s)
    if not timed.any():
        row = int(ours.argmax())
        raise BadValueError(
            f"{table.where(row)}: {timing.column.cell(row)[:40]!r} is not a date from 1990 on, and no other "
            "row has one. Write dates like 2024-05-31, or give their order with --dates."
        )
    counted = timed & ~total_rows(table, timing, ours)
    repeated = repeated_rows(table, timing, counted, adds_up, options)
    rows = np.flatnonzero(counted & ~repeated)
    rows = rows[np.argsort(timing.time_s[rows], kind="stable")]
    time_s = timing.time_s[rows].astype(np.int64)

    series, notes = {}, tank_notes + date_notes
    used, undated = np.zeros(len(rows), bool), np.zeros(len(table), bool)
    for quantity, columns in sources.items():
        values, faulty = _values(columns, rows)
        undated |= ours & ~timed & np.isfinite(values)
        if faults := int(faulty[:, rows].sum()):
            notes.append(_fault_note(columns, faulty & timed, faults))
        values = values[rows]
        restated, doubts = restated_figures(quantity, sources, time_s, values, options)
        values[restated] = np.nan
        notes += doubts
        if (good := np.isfinite(values)).any():
            used |= good
            names = tuple(source.column.name for source in columns)
            series[quantity] = _series(quantity, time_s, values, good, faults, names)
    if not series:
        raise BadValueError(f"{path} has no good reading. {' '.join(notes[:2])}".strip())
    return Log(
        series,
        options.timezone,
        timing.dates_only,
        timing.day_numbers,
        rows=int(used.sum()),
        skipped=int(ours.sum() - used.sum()),
        repeats=int(repeated.sum()),
        warnings=(*notes, *_time_notes(timing, undated, options)),
        unread=_unread(table, sources, timing, options),
    )


def _values(columns: list[Source], rows: NDArray[np.intp]) -> tuple[Floats, Mask]:
    """The value of each row, and the faulty cells of each column."""
    cells = np.array([read_values(source, rows) for source in columns])
    faulty = np.isinf(cells)
    cells[faulty] = np.nan
    if len(columns) == 1:
        return cells[0], faulty
    filled = np.isfinite(cells)
    values = np.full(cells.shape[1], np.nan)
    values[filled.any(axis=0)] = _combine(
        columns[0].meaning.quantity,
        np.unique(filled.T.nonzero()[0], return_inverse=True)[1],
        cells.T[filled.T],
    )
    return values, faulty


def _combine(quantity: Quantity, group: NDArray[np.intp], values: Floats) -> Floats:
    if quantity is Quantity.COUNT:  # the last count stands
        return values[np.flatnonzero(np.diff(group, append=-1))]
    sums = np.bincount(group, values).astype(np.float64, copy=False)
    if quantity is Quantity.WIND_DIRECTION:  # the mean of 350° and 10° is north
        east, north = (np.bincount(group, part(np.radians(values))) for part in (np.sin, np.cos))
        return np.where(np.bincount(group) == 1, sums, np.degrees(np.arctan2(east, north)).round(6) % 360)
    return sums if quantity.adds_up else sums / np.bincount(group)


def _series(
    quantity: Quantity,
    time_s: NDArray[np.int64],
    values: Floats,
    good: Mask,
    faults: int,
    columns: tuple[str, ...],
) -> Series:
    if not good.all():  # else the quantities share one array of times
        time_s, values = time_s[good], values[good]
    mean = float(values.mean())
    if not (new := np.diff(time_s, prepend=0) > 0).all():
        time_s, values = time_s[new], _combine(quantity, new.cumsum() - 1, values)
    return Series(time_s, values, mean, faults, columns)


def _fault_note(columns: list[Source], faulty: Mask, count: int) -> str:
    index, row = np.argwhere(faulty)[0]
    column = columns[index].column
    flag = f" flagged {flags.cell(row)[:20]!r}" if (flags := flags_of(column)) else ""
    return (
        f"{column.name}: dropped {count} as faults, the first {column.cell(row)[:20]!r}{flag} on line "
        f"{column.table.lines[row]}."
    )


def _time_notes(timing: Timing, undated: Mask, options: LogOptions) -> list[str]:
    notes = []
    if undated.any():
        row, column = int(undated.argmax()), timing.column
        notes.append(
            f"{column.name}: skipped {undated.sum()} with no readable date, the first "
            f"{column.cell(row)[:40]!r} on line {column.table.lines[row]}."
        )
    if timing.foreign_zones:
        notes.append(
            f"Times marked {listing(sorted(timing.foreign_zones))} were read as the farm's clock "
            f"({options.timezone.key}). If they are not, give --timezone."
        )
    return notes


def _unread(
    table: Table, sources: Mapping[Quantity, list[Source]], timing: Timing, options: LogOptions
) -> list[str]:
    read = {source.column.name for columns in sources.values() for source in columns}
    keys = {key(prefix + name) for name in read for prefix in ("", "f")} | set(map(key, timing.names))
    labels = tank_columns(table, options)[:1] + with_role(table, Role.CYCLE, options)[:1]
    keys |= {key(column.name) for column in labels}
    return [name for name in table.header if name and key(name) not in keys]
