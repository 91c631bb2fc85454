"""Which rows of a log count: those of the tank, each once, and no totals."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from feedctl.analysis.logs.columns import with_role
from feedctl.analysis.logs.timing import Timing
from feedctl.analysis.options import LogOptions, Repeats, Role
from feedctl.analysis.table import Table, key, listing
from feedctl.errors import BadValueError

Mask = NDArray[np.bool_]


def _tank_key(name: str) -> str:
    """`Tank 05`, `tank-5` and `5` are one tank."""
    return re.sub(r"^(?:tank|pond|cage|pen)?0*(?=.)", "", key(re.sub(r"(?<=\d)\W+(?=\d)", "x", name)))


def rows_of_tank(table: Table, options: LogOptions) -> tuple[Mask, list[str]]:
    columns = with_role(table, Role.TANK, options)
    if not columns:
        if options.source_tank:
            raise BadValueError(f"{table.source} has no column of tanks. Name it with --column 'NAME=tank'.")
        return np.ones(len(table), bool), []
    spellings: dict[str, int] = {"": 0}
    codes = np.concatenate(
        [[spellings.setdefault(c.strip(), len(spellings)) for c in cells] for cells in columns[0].cells()]
    )
    # A merged cell names the tank on its first row only.
    codes = codes[np.maximum.accumulate(np.where(codes, np.arange(len(codes)), (codes > 0).argmax()))]
    keys = [_tank_key(name) for name in spellings]
    tanks = {
        k: name for k, name in zip(keys, spellings, strict=True) if k not in ("", "total", "totals", "sum")
    }
    wanted = _tank_key(options.source_tank or options.tank or "")
    notes = []
    if wanted not in tanks:
        if options.source_tank or len(tanks) != 1:
            raise BadValueError(
                f"{table.source} holds the tanks {listing(list(tanks.values()))}. "
                "Choose one of them with --source-tank."
            )
        (wanted,) = tanks
        notes = [f"The file calls this tank {listing([tanks[wanted]])}."] if options.tank else []
    return np.array([k == wanted for k in keys])[codes], notes


def dates_from_above(timing: Timing, adds_up: bool) -> tuple[Timing, list[str]]:
    """Where most dates have undated rows under them, the sheet gives each date once, as merged cells do."""
    dated = np.flatnonzero(np.isfinite(timing.time_s))
    under = np.diff(dated, append=len(timing.time_s)) - 1
    if not timing.dates_only or len(dated) < 2 or np.median(under[:-1]) < 1:
        return timing, []
    blank = np.array([not cell for cell in timing.column.text()])
    above = np.maximum.accumulate(np.where(blank, 0, np.arange(len(blank))))
    time_s = timing.time_s[above]
    if adds_up:  # more rows than any other date has may end in the sheet's total
        time_s[dated[-1] + under[:-1].max() + 1 :] = np.nan
    count = np.isfinite(time_s).sum() - len(dated)
    notes = [f"{timing.column.name}: {count} blanks were read as the date above."] if count else []
    return replace(timing, time_s=time_s), notes


def total_rows(table: Table, timing: Timing, ours: Mask) -> Mask:
    """Those that sum other rows of their date. A total that stands alone is that date's reading."""
    totals = np.zeros(len(table), bool)
    if table.totals:
        totals[table.totals] = True
        totals &= np.isin(timing.time_s, timing.time_s[ours & ~totals])
    return totals


def repeated_rows(table: Table, timing: Timing, timed: Mask, adds_up: bool, options: LogOptions) -> Mask:
    """The rows that say again what an earlier row said."""
    hashes = np.frombuffer(table.row_hashes, np.int64) ^ np.nan_to_num(timing.time_s).astype(np.int64)
    rows = np.flatnonzero(timed)
    repeated = timed.copy()
    repeated[rows[np.unique(hashes[rows], return_index=True)[1]]] = False
    if options.repeats is Repeats.ADD:
        return np.zeros_like(timed)
    if options.repeats is Repeats.MERGE or not timing.dates_only or not repeated.any():
        return repeated
    # With no time of day, two like rows may be two fish, or two meals, in a log that has several rows a day.
    dates = len(np.unique(timing.time_s[rows]))
    one_a_day = dates == (timed & ~repeated).sum()
    if not adds_up:
        return repeated if one_a_day else np.zeros_like(timed)
    if one_a_day and 2 * len(np.unique(timing.time_s[repeated])) <= dates:
        return repeated
    raise BadValueError(
        f"{table.where(int(repeated.argmax()))} is the same as an earlier line, and has no time of day. "
        "Give --repeats add if such lines are separate meals, or --repeats merge if they are copies."
    )
