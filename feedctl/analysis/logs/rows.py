"""Which rows of a log count: those of the tank and its crop, each once, and no totals."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from feedctl.analysis.logs.columns import Source, tank_columns, with_role
from feedctl.analysis.logs.tanks import choose_tank, tank_key
from feedctl.analysis.logs.timing import Timing, farm_dates, nearest_above
from feedctl.analysis.options import Doubt, LogOptions, Repeats, Role
from feedctl.analysis.table import Column, Floats, Table, key, listing
from feedctl.analysis.table.cells import is_blank
from feedctl.control.quantities import WATER, Quantity
from feedctl.errors import BadValueError

Mask = NDArray[np.bool_]
Sources = Mapping[Quantity, list[Source]]
EVERY_CYCLE = "all"


def _labels(column: Column) -> tuple[list[str], NDArray[np.intp]]:
    """The spellings in a column, and which of them each row has."""
    spellings: dict[str, int] = {"": 0}
    codes = np.concatenate(
        [[spellings.setdefault(c.strip(), len(spellings)) for c in cells] for cells in column.cells()]
    )
    # A merged cell gives its label on its first row only.
    above = np.maximum.accumulate(np.where(codes, np.arange(len(codes)), (codes > 0).argmax()))
    return list(spellings), codes[above]


def rows_of_tank(table: Table, sources: Sources, options: LogOptions) -> tuple[Mask, list[str]]:
    by_column = any(source.meaning.tank for columns in sources.values() for source in columns)
    columns = [] if by_column else tank_columns(table, options)
    if not columns:
        if options.source_tank and not by_column:
            raise BadValueError(f"{table.source} has no column of tanks. Name it with --column 'NAME=tank'.")
        return np.ones(len(table), bool), []
    names, codes = _labels(columns[0])
    in_use = np.unique(np.delete(codes, table.totals)) if len(table.totals) < len(table) else np.unique(codes)
    ours, notes = choose_tank(table, [names[code] for code in in_use], options)
    return np.array([tank_key(name) == ours for name in names])[codes], notes


def rows_of_cycle(table: Table, timing: Timing, ours: Mask, sources: Sources, options: LogOptions) -> Mask:
    """Crops are read together only if they follow one another and the log says nothing of their stock."""
    columns = with_role(table, Role.CYCLE, options)
    if not columns and options.cycle:
        raise BadValueError(f"{table.source} has no column of cycles. Name it with --column 'NAME=cycle'.")
    if not columns or options.cycle == EVERY_CYCLE:
        return ours
    names, codes = _labels(columns[0])
    firsts: dict[str, int] = {}
    codes = np.array([firsts.setdefault(tank_key(name), code) for code, name in enumerate(names)])[codes]
    timed = np.flatnonzero(ours & np.isfinite(timing.time_s))
    in_turn = codes[timed[np.argsort(timing.time_s[timed], kind="stable")]]
    choices = [names[code] for code in np.unique(in_turn) if not is_blank(names[code])]
    gaps_s = np.diff(np.sort(timing.time_s[timed]))[np.diff(in_turn) != 0]  # at each change of cycle
    overlap = len(gaps_s) >= len(choices) or (gaps_s == 0).any()
    of_stock = not sources.keys().isdisjoint({Quantity.WEIGHT, Quantity.COUNT, Quantity.DEATHS})
    if not options.cycle and (len(choices) < 2 or not (overlap or of_stock)):
        return ours
    cause = f"{table.source}: {columns[0].name} holds the cycles {listing(choices)}."
    advice = f"Choose which with --cycle, or give --cycle {EVERY_CYCLE} if they are one stock."
    doubt = Doubt(cause, advice, "Which is in the tank?", [*choices, EVERY_CYCLE], lasting=False)
    if (cycle := options.cycle or options.asker.settle(doubt)) == EVERY_CYCLE:
        return ours
    if tank_key(cycle) not in map(tank_key, choices):
        raise BadValueError(f"{cause} {advice}")
    return np.asarray(ours & (codes == firsts[tank_key(cycle)]))


def dates_from_above(timing: Timing, adds_up: bool) -> tuple[Timing, list[str]]:
    """Where most dates have undated rows under them, the sheet gives each date once, as merged cells do."""
    dated = np.flatnonzero(np.isfinite(timing.time_s))
    under = np.diff(dated, append=len(timing.time_s)) - 1
    if not timing.dates_only or len(dated) < 2 or np.median(under[:-1]) < 1:
        return timing, []
    blank = np.array([not cell for cell in timing.column.text()])
    time_s = timing.time_s[nearest_above(blank)]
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
    cause = f"{table.where(int(repeated.argmax()))} is the same as an earlier line, and has no time of day."
    advice = "Give --repeats add if such lines are separate meals, or --repeats merge if they are copies."
    doubt = Doubt(cause, advice, "Add such lines as separate meals, or merge them as copies?", list(Repeats))
    return repeated if options.asker.settle(doubt) == Repeats.MERGE else np.zeros_like(timed)


def restated_figures(
    quantity: Quantity, sources: Sources, time_s: NDArray[np.int64], values: Floats, options: LogOptions
) -> tuple[Mask, list[str]]:
    """The values to leave out, where each visit of a day may give that day's whole figure again."""
    column = sources[quantity][0].column
    leave_out = np.zeros(len(values), bool)
    counted_on_visits = quantity in (Quantity.DEATHS, Quantity.HARVESTED) and not WATER.isdisjoint(sources)
    for_the_day = quantity.adds_up and re.search("daily|day", key(column.name + column.unit))
    if options.repeats is Repeats.ADD or not (counted_on_visits or for_the_day):
        return leave_out, []
    rows = np.flatnonzero(values > 0)
    days = farm_dates(time_s[rows], options.timezone)
    again = np.flatnonzero(days[1:] == days[:-1]) + 1
    # One day with two different figures shows that each row counts afresh.
    if not len(again) or (values[rows[again]] != values[rows[again - 1]]).any():
        return leave_out, []
    day, value = days[again[0]], values[rows[again[0]]]
    cause = (
        f"{column.name} repeats on {day}, so whether that day's {quantity} is {value:g} or "
        f"{value * (days == day).sum():g} is in doubt."
    )
    advice = "Give --repeats merge if each row repeats the day's figure, or --repeats add if each is new."
    question = f"Add the figures of one day in {column.name}, or merge them as one?"
    answer = options.repeats or options.asker.answer(Doubt(cause, advice, question, list(Repeats)))
    leave_out[rows[again]] = answer != Repeats.ADD
    if answer:
        return leave_out, []
    leave_out[rows[again - 1]] = True
    return leave_out, [f"{cause} It is left out on such days. {advice}"]
