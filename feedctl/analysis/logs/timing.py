"""The moment that each row of a log stands for."""

import calendar
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from feedctl.analysis.logs.columns import with_role
from feedctl.analysis.options import LogOptions, Role
from feedctl.analysis.table import Column, Floats, Table, Unit, key
from feedctl.analysis.table.times import EPOCH, Stamps, holds_numbers, read_stamps
from feedctl.control.records import DAY_S
from feedctl.errors import BadValueError

# 1990 to 2100. A logger with a flat clock battery starts again from 1970.
EARLIEST_S, LATEST_S = 631_152_000, 4_102_444_800
SPREADSHEET_EPOCH_DAYS = 25569  # 1970-01-01 as a spreadsheet counts
DAYS_IN = {"week": 7.0, "month": 365.25 / 12, "月": 365.25 / 12}
ELAPSED = re.compile("time(m?s|sec|unix)$")  # counts seconds, not days
DAY_OF_YEAR = re.compile("doy|dayofyear")
MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
STEP_S = 1800  # clocks change on the hour or the half hour


@dataclass(frozen=True)
class Timing:
    time_s: Floats  # Unix time; NaN where it cannot be read
    column: Column
    names: tuple[str, ...]
    dates_only: bool
    day_numbers: bool = False
    foreign_zones: frozenset[str] = frozenset()


def read_timing(table: Table, options: LogOptions) -> Timing:
    columns = [c for role in (Role.DATE, Role.TIME, Role.DAY) for c in with_role(table, role, options)]
    clocks = [c for c in with_role(table, Role.TIME, options) if not holds_numbers(c) or _is_clock(c)]
    clocks += with_role(table, Role.HOUR, options)
    chosen = [c for c in columns if key(c.name) in map(key, options.columns)]
    for column in chosen + columns:
        if holds_dates(column):
            return _dated(column, next((c for c in clocks if c is not column), None), options)
        if column in chosen and column not in clocks and holds_numbers(column):
            return _numbered(column, next(iter(clocks), None), options)
    numbered = [
        [c for c in with_role(table, role, options) if holds_numbers(c) and not ELAPSED.search(key(c.name))]
        for role in (Role.DAY, Role.MONTH, Role.TIME)
    ]
    if len(days := next(filter(None, numbered), [])) == 1:
        return _numbered(days[0], next((c for c in clocks if c is not days[0]), None), options)
    if columns and not days:
        raise BadValueError(
            f"{table.source}: {columns[0].name} holds {columns[0].sample(1)[0][:40]!r}, which is not a whole "
            "date. Write dates like 2024-05-31."
        )
    raise BadValueError(
        f"{table.source} needs one column of dates or of day numbers. {table.column_names} "
        "Name it with --column 'NAME=date' or --column 'NAME=day'."
    )


def _typical(values: Floats) -> float:
    finite = values[np.isfinite(values)]
    return float(np.median(finite)) if len(finite) else math.nan


def _is_clock(column: Column) -> bool:
    return all(re.fullmatch(r"[0-2]?\d\.?[0-5]\d", cell) for cell in column.sample())


def holds_dates(column: Column) -> bool:
    if holds_numbers(column):
        return _typical(column.readings()) > SPREADSHEET_EPOCH_DAYS
    # A year, a month and a day are three numbers, or two and a word; a time of day alone is not.
    dates = [re.sub(r"\d\d?:\d\d.*", "", cell) for cell in column.sample()]
    return any(len(re.findall(r"\d+|[^\W\d]{3,}", text)) >= 3 or re.match(r"\d{8}", text) for text in dates)


def _dated(column: Column, clock: Column | None, options: LogOptions) -> Timing:
    numbers = column.readings() if holds_numbers(column) else None
    typical = math.nan if numbers is None else _typical(numbers)
    if numbers is not None and typical > 1e8:  # Unix time, in s, ms, µs or ns
        per_s = 1000.0 ** (math.log10(typical / 1e8) // 3)
        return Timing(_believable(numbers / per_s), column, (column.name,), False)
    if numbers is not None and typical < 1e6:
        return _from_wall((numbers - SPREADSHEET_EPOCH_DAYS) * DAY_S, column, clock, options)
    stamps = read_stamps(column, options.dates)
    wall_s = stamps.day * DAY_S + np.nan_to_num(stamps.clock_s)
    return _from_wall(wall_s, column, clock, options, stamps.utc_offset_s, stamps.zones)


def _numbered(column: Column, clock: Column | None, options: LogOptions) -> Timing:
    year, month = (
        next(iter(with_role(column.table, role, options)), None) for role in (Role.YEAR, Role.MONTH)
    )
    numbers = column.readings()
    within_a_month = not (numbers[np.isfinite(numbers)] > 31).any() and not (numbers == 0).any()
    if year and (
        DAY_OF_YEAR.fullmatch(key(column.name)) or (month and month is not column and within_a_month)
    ):
        return _from_parts(
            year, None if DAY_OF_YEAR.fullmatch(key(column.name)) else month, column, clock, options
        )
    if within_a_month and any(c and c is not column and len(set(c.text()) - {""}) > 1 for c in (year, month)):
        raise BadValueError(
            f"{column.table.source} gives only part of each date. It needs columns for the year, the month "
            "and the day, or one column of dates like 2024-05-31."
        )
    if options.start is None:
        raise BadValueError(
            f"{column.table.source} has day numbers ({column.name}) and no dates. "
            "Give the date of day 0 with --start YYYY-MM-DD."
        )
    days_each = next((days for word, days in DAYS_IN.items() if word in key(column.name + column.unit)), 1.0)
    days = column.readings(Unit(days_each), dict.fromkeys(["d", "day", "days"], Unit()))
    timing = _from_wall(((options.start - EPOCH).days + days) * DAY_S, column, clock, options)
    return replace(timing, day_numbers=True)


def _from_parts(
    year: Column, month: Column | None, day: Column, clock: Column | None, options: LogOptions
) -> Timing:
    """Dates from a column for each part. With no month, the day is the day of the year."""
    years, days = _from_above(year.readings()), day.readings()
    months = np.ones(len(days)) if month is None else _from_above(_months(month))
    years = np.where(years < 70, years + 2000, years)
    good = np.isin(years, range(1970, 2100)) & np.isin(months, range(1, 13)) & np.isin(days, range(1, 367))
    first = np.zeros(len(days), "datetime64[M]")
    first[good] += ((years[good] - 1970) * 12 + months[good] - 1).astype(np.int64)
    since_1970 = first.astype("datetime64[D]").astype(np.int64) + days - 1
    if month:  # 31 November is no date
        good &= since_1970 < (first + 1).astype("datetime64[D]").astype(np.int64)
    timing = _from_wall(np.where(good, since_1970 * DAY_S, math.nan), day, clock, options)
    return replace(timing, names=(*timing.names, *(part.name for part in (year, month) if part)))


def _months(column: Column) -> Floats:
    numbers = column.readings()
    if np.isinf(numbers).any():
        numbers = np.array(
            [MONTHS.get(cell[:3].lower(), n) for cell, n in zip(column.text(), numbers, strict=True)]
        )
    return numbers


def nearest_above(blank: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each row, itself or else the nearest row above that is not blank. With none, it is the first row."""
    return np.maximum.accumulate(np.where(blank, 0, np.arange(len(blank))))


def _from_above(values: Floats) -> Floats:
    """A sheet may give the year or the month once, on its first row. If it repeats them, a blank is a slip."""
    if (values[1:] == values[:-1]).any():
        return values
    return values[nearest_above(np.isnan(values))]


def _clock(column: Column, options: LogOptions) -> tuple[Stamps, list[str]]:
    """The times of day, and the names of the columns that gave them."""
    stamps = read_stamps(column, options.dates)
    if (
        column not in with_role(column.table, Role.HOUR, options)
        or not holds_numbers(column)
        or _is_clock(column)
    ):
        return stamps, [column.name]
    minutes = with_role(column.table, Role.MINUTE, options)[:1]
    clock_s = 3600 * column.readings() + sum(60 * np.nan_to_num(c.readings(), posinf=0) for c in minutes)
    clock_s[(clock_s < 0) | (clock_s > DAY_S)] = math.nan
    return replace(stamps, clock_s=clock_s), [c.name for c in (column, *minutes)]


def _from_wall(
    wall_s: Floats,
    column: Column,
    clock: Column | None,
    options: LogOptions,
    offset_s: NDArray[np.float32] | None = None,
    zones: frozenset[str] = frozenset(),
) -> Timing:
    wall_s, names = _believable(wall_s), [column.name]
    if clock and not np.nansum(wall_s % DAY_S):
        stamps, clock_names = _clock(clock, options)
        timed = np.isfinite(stamps.clock_s)
        # A day sheet gives the date once, beside the first of that day's times.
        blank = np.array([not cell for cell in column.text()]) & timed
        wall_s = wall_s[nearest_above(blank)]
        wall_s += np.nan_to_num(stamps.clock_s)
        offset_s, zones, names = stamps.utc_offset_s, stamps.zones, names + clock_names

    label = " ".join(names).upper()
    in_header = re.search(r"(?<![A-Z])(?:UTC|GMT)(?![A-Z])\s*(?:([+-])(\d\d?):?(\d\d)?)?", label)
    dates_only = not np.nansum(wall_s % DAY_S)
    zone = options.timezone if dates_only else options.file_timezone or options.timezone
    if in_header and not dates_only and not options.file_timezone:
        sign, hours, minutes = in_header.groups("0")
        time_s = wall_s - (-1 if sign == "-" else 1) * (int(hours) * 3600 + int(minutes) * 60)
    else:
        time_s = _unix_time(wall_s, zone)
    if offset_s is not None and not dates_only:
        time_s = np.where(np.isnan(offset_s), time_s, wall_s - offset_s)
    zones |= set(re.findall(r"[(/]([A-Z]{1,3}T)(?=[)/])", label)) - {"GMT"}
    ours = {datetime(2024, month, 1, tzinfo=zone).tzname() for month in (1, 7)}
    foreign = frozenset() if options.file_timezone else zones - ours
    return Timing(time_s, column, tuple(names), dates_only, foreign_zones=foreign)


def _believable(seconds: Floats) -> Floats:
    return np.where((seconds >= EARLIEST_S) & (seconds < LATEST_S), seconds.round(), math.nan)


def _by_half_hour(seconds: Floats, offset: Callable[[float], timedelta | None]) -> Floats:
    """`offset` at each time. It is asked once for each half hour, and so is quick on a long log."""
    steps, which = np.unique(np.nan_to_num(seconds // STEP_S), return_inverse=True)
    offsets = [(offset(step * STEP_S) or timedelta()).total_seconds() for step in steps.tolist()]
    return np.array(offsets)[which]


def _unix_time(wall_s: Floats, zone: ZoneInfo) -> Floats:
    epoch = datetime(1970, 1, 1)
    offset_s = _by_half_hour(wall_s, lambda s: zone.utcoffset(epoch + timedelta(seconds=s)))
    later_s = _by_half_hour(wall_s, lambda s: zone.utcoffset((epoch + timedelta(seconds=s)).replace(fold=1)))
    # The autumn hour comes twice. The second pass starts where the log's times turn back.
    twice = np.flatnonzero(later_s < offset_s)
    if len(twice) and _typical(np.diff(wall_s)) < 0:  # newest first
        twice = twice[::-1]
    for day in np.unique(wall_s[twice] // DAY_S):
        rows = twice[wall_s[twice] // DAY_S == day]
        second_pass = rows[1:][np.logical_or.accumulate(np.diff(wall_s[rows]) < 0)]
        offset_s[second_pass] = later_s[second_pass]
    return wall_s - offset_s


def farm_dates(time_s: NDArray[np.int64], zone: ZoneInfo) -> NDArray[np.datetime64]:
    offset_s = _by_half_hour(time_s.astype(np.float64), lambda s: datetime.fromtimestamp(s, zone).utcoffset())
    return ((time_s + offset_s) // DAY_S).astype(np.int64).astype("datetime64[D]")
