"""A logged vibration trace, as the ten samples a second that the controller would have polled."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from feedctl.analysis.options import DateOrder, Decimal
from feedctl.analysis.table import Column, Floats, Table, Unit, key, listing, read_head
from feedctl.analysis.table.times import holds_numbers, holds_written_times, read_stamps
from feedctl.control.meal_plan import TICK_S
from feedctl.control.records import DAY_S
from feedctl.errors import BadValueError

MAX_HOURS = 48
MAX_PERIOD_S = 2.0
MAX_RATE_G_S = 10_000
MAX_DISPLACEMENT_UM = 65535  # the sensor's register has 16 bits

LENGTHS = {"um": Unit(), "mm": Unit(1000)}
AXES = [
    re.compile(
        rf"(?:[sd]?{axis}|{axis}(?:axis)?(?:vibration)?disp(?:lacement)?|(?:vibration)?disp(?:lacement)?{axis}"
        rf"|{axis}轴?(?:振动)?位移|(?:振动)?位移{axis})(um|mm)?"
    )
    for axis in "xyz"
]
# Best first: a count of seconds is finer than a written time.
TIMES = [
    re.compile(r"(?:time|t|ts|timestamp|elapsed)(s|sec|seconds|ms)|(seconds|millis)"),
    re.compile(r"time|timestamp|datetime|ts|时间"),
    re.compile(r"(?:record(?:ed|ing)?|sample|log|system|chip|onchip)(?:date)?(?:time|at)|\w{2}时间"),
]
RATE = re.compile(r"(?:feed)?rategs")
DEVICE = re.compile(r"devicename|设备名称")
# What a column may hold, with its patterns, best first.
USES = {"time": TIMES, "x": AXES[:1], "y": AXES[1:2], "z": AXES[2:], "rate": [RATE], "device": [DEVICE]}


@dataclass(frozen=True)
class Trace:
    xyz_um: Floats  # (ticks, 3); a missing sample is a row of NaN
    rate_g_s: Floats | None  # the feed rate at each tick, where the log has it
    notes: tuple[str, ...]

    @property
    def duration_s(self) -> float:
        return len(self.xyz_um) * TICK_S

    def samples(self) -> Iterator[tuple[float, float, float] | tuple[None, None, None]]:
        for x, y, z in map(np.ndarray.tolist, self.xyz_um):  # a day as one list takes 150 MB
            yield (None, None, None) if math.isnan(x) else (x, y, z)


def read_trace(
    path: Path,
    *,
    sheet: str | None = None,
    decimal: Decimal | None = None,
    columns: Mapping[str, str] | None = None,
) -> Trace:
    """`columns` says what a column holds, by its name."""
    table, found = _read_columns(path, sheet, decimal, columns or {})
    if (device := found.get("device")) and len(
        names := sorted({key(n): n for n in set(device.text()) if n}.values())
    ) > 1:
        raise BadValueError(f"{path} mixes several sensors ({listing(names)}). Keep the rows of one.")
    xyz_um, faults = _displacement_um(table, [found[axis] for axis in "xyz" if axis in found])
    time_s, rows = _time_s(table, found.get("time"))

    period_s = float(np.median(np.diff(np.unique(time_s))))
    if period_s > MAX_PERIOD_S:
        raise BadValueError(
            f"{path} has a row every {period_s:g} s, and a trace needs one every {MAX_PERIOD_S:g} s or less. "
            "If its times are milliseconds, name the column time_ms."
        )
    if time_s[-1] > MAX_HOURS * 3600:
        raise BadValueError(f"{path} spans more than the limit of {MAX_HOURS} hours. Keep one meal a file.")

    # Each tick takes the nearest row, as a poll would, unless it falls in a break in the log.
    ticks_s = np.arange(round(time_s[-1] / TICK_S) + 1) * TICK_S
    after = np.searchsorted(time_s, ticks_s).clip(1, len(time_s) - 1)
    nearest = after - (ticks_s - time_s[after - 1] <= time_s[after] - ticks_s)
    in_break = time_s[after] - time_s[after - 1] > 1.8 * max(period_s, TICK_S)
    samples = xyz_um[rows[nearest]]
    samples[in_break & (np.abs(time_s[nearest] - ticks_s) > TICK_S / 2)] = np.nan

    rate = found.get("rate")
    rate_g_s = _rates_g_s(rate)[rows[nearest]] if rate and rate.sample(1) else None
    missing = int(np.isnan(samples[:, 0]).sum())
    notes = {
        f"Logged at {1 / period_s:.3g} Hz and resampled to 10 Hz.": abs(period_s / TICK_S - 1) > 0.1,
        f"{faults} rows hold a displacement that is not a reading.": faults,
        f"{len(table) - len(rows)} rows have no readable time.": len(table) - len(rows),
        f"{missing * TICK_S:.1f} s of {len(samples) * TICK_S:.1f} s are missing.": missing,
    }
    return Trace(samples, rate_g_s, tuple(note for note, applies in notes.items() if applies))


def _read_columns(
    path: Path, sheet: str | None, decimal: Decimal | None, given: Mapping[str, str]
) -> tuple[Table, dict[str, Column]]:
    """The table, and its column for each use that it has."""
    if wrong := set(given.values()) - {*USES, "ignore"}:
        raise BadValueError(
            f"--column does not know {wrong.pop()!r}. Give one of: {', '.join(USES)}, ignore."
        )
    chosen = {key(name) for name in given}

    def known(name: str) -> bool:
        return key(name) in chosen or any(p.fullmatch(key(name)) for ps in USES.values() for p in ps)

    head = read_head(path, known, sheet=sheet, decimal=decimal)
    preview = head.preview()
    free = [column for column in preview.columns if key(column.name) not in chosen]
    names = {
        use: matches[0]
        for use, patterns in USES.items()
        if (matches := [c.name for p in patterns for c in free if p.fullmatch(key(c.name))])
    }
    if clock := next(filter(holds_written_times, free), None):  # whatever its name
        names.setdefault("time", clock.name)
    names |= {use: preview.require(name).name for name, use in given.items()}
    table = head.table(lambda name: name in names.values())
    return table, {use: next(c for c in table.columns if c.name == name) for use, name in names.items()}


def _displacement_um(table: Table, columns: list[Column]) -> tuple[Floats, int]:
    """The three axes of each row, and the number of rows that held a fault."""
    if len(columns) < len(AXES):
        raise BadValueError(
            f"{table.source} needs a displacement column for each axis, such as x_um, y_um and z_um. "
            f"{table.column_names} Name them with --column 'NAME=x', and so for y and z."
        )
    if blank := [column.name for column in columns if not column.sample(1)]:
        raise BadValueError(
            f"{table.source}: displacement ({listing(blank)}) is blank in all {len(table)} rows, and nothing "
            "else can stand in for it. Log again with the sensor's registers 0x41-0x43 included."
        )
    units = [LENGTHS["mm" if key(c.name + c.unit).endswith("mm") else "um"] for c in columns]
    xyz_um = np.column_stack([c.readings(unit, LENGTHS) for c, unit in zip(columns, units, strict=True)])
    faulty = (np.abs(xyz_um) > MAX_DISPLACEMENT_UM).any(axis=1)
    xyz_um[faulty | np.isnan(xyz_um).any(axis=1)] = np.nan
    if np.isnan(xyz_um).all():
        raise BadValueError(f"{table.source}: no row has a number for all of the three axes of displacement.")
    return xyz_um, int(faulty.sum())


def _rates_g_s(column: Column) -> Floats:
    rates_g_s = np.nan_to_num(column.numbers(units={"gs": Unit()}))
    if (wild := (rates_g_s < 0) | (rates_g_s > MAX_RATE_G_S)).any():
        row = int(wild.argmax())
        raise BadValueError(
            f"{column.table.where(row)}: the feed rate {column.cell(row)!r} is outside 0 to {MAX_RATE_G_S} g/s."
        )
    return rates_g_s


def _time_s(table: Table, column: Column | None) -> tuple[Floats, np.ndarray]:
    """Seconds since the start, rising, and the row that each belongs to."""
    if column is None:
        raise BadValueError(
            f"{table.source} needs a time column, such as time_s. {table.column_names} "
            "Name it with --column 'NAME=time'."
        )
    time_s = _seconds(column)
    rows = np.flatnonzero(np.isfinite(time_s))
    if len(np.unique(time_s[rows])) < 2:
        raise BadValueError(f"{table.source}: {column.name} needs at least two different, readable times.")
    if (np.diff(time_s[rows]) <= 0).all():
        rows = rows[::-1]
    if (back := np.diff(time_s[rows]) < -MAX_PERIOD_S).any():
        row = int(rows[back.argmax() + 1])
        raise BadValueError(
            f"{table.where(row)}: the time goes back to {column.cell(row)!r}. Keep one recording a file."
        )
    rows = rows[np.argsort(time_s[rows], kind="stable")]
    time_s = time_s[rows] - time_s[rows[0]]
    seconds, first, which, count = np.unique(
        time_s, return_index=True, return_inverse=True, return_counts=True
    )
    if (seconds % 1 == 0).all():  # stamped to the second: spread each second's rows over it
        time_s += (np.arange(len(rows)) - first[which]) / count[which]
    return time_s, rows


def _seconds(column: Column) -> Floats:
    if holds_numbers(column):
        in_ms = key(column.name).endswith(("ms", "millis")) or key(column.unit) == "ms"
        values = column.readings(Unit(1e-3 if in_ms else 1), {"s": Unit(), "ms": Unit(1e-3)})
        return np.where(np.abs(values) > 1e11, values / 1000, values)  # Unix time in milliseconds
    # The vendor's program writes no date, so go by the clock alone and count the midnights.
    clock_s = read_stamps(column, DateOrder.DAY_FIRST).clock_s
    timed = np.isfinite(clock_s)
    clock_s[timed] = np.unwrap(clock_s[timed], period=DAY_S)
    return clock_s
