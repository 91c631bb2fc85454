"""A column's values in feedctl's units, with the faults taken out."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from feedctl.analysis.logs.columns import Source, distinct_units, find_sources
from feedctl.analysis.logs.names import MASS, UNITS, bracketed
from feedctl.analysis.options import Doubt, LogOptions
from feedctl.analysis.table import Column, Floats, Table, Unit
from feedctl.control.quantities import HEAD_COUNTS, Quantity

# Probes write an exact 0 when they fail. A pond that is truly out of oxygen reads 0.01 and the like.
ZERO_IS_A_FAULT = {Quantity.OXYGEN, Quantity.SATURATION}
ICY_C = 4.0  # water truly reads 0 °C only between readings that are this cold
LIGHTEST_SURE_GRAMS = 10  # a column of weights that never reaches this may be fry in g or big fish in kg


def sources_with_units(table: Table, options: LogOptions) -> dict[Quantity, list[Source]]:
    """Asks where a column names no unit and feedctl's own might be the wrong guess."""
    sources = find_sources(table, options)
    units = {}
    for source in (source for columns in sources.values() for source in columns if not source.meaning.unit):
        name, quantity = source.column.name, source.meaning.quantity
        values = source.column.readings(Unit(), UNITS[quantity])
        if other := (_other_mass if UNITS[quantity] is MASS else _other_unit_that_fits)(source, values):
            own = next(iter(UNITS[quantity]))
            cause = f"{table.source}: {name} gives no unit, and its values could be in two."
            advice = f"Give --unit '{name}={other}' or --unit '{name}={own}'."
            choices = list(dict.fromkeys([other, *distinct_units(quantity)]))
            units[name] = options.asker.settle(Doubt(cause, advice, f"What is the unit of {name}?", choices))
    # A unit can change a column's quantity: oxygen in % is saturation.
    return find_sources(table, replace(options, units={**options.units, **units})) if units else sources


def read_values(source: Source, rows: NDArray[np.intp]) -> Floats:
    """A value for each row: NaN where there is none, infinity where it is a fault.

    `rows` are the tank's rows, in the order of time.
    """
    column, quantity = source.column, source.meaning.quantity
    units = UNITS[quantity]
    unit = units.get(source.meaning.unit, Unit())
    values = column.readings(unit, units)
    good = _in_range(quantity, values) & ~_flagged(column)
    if quantity in ZERO_IS_A_FAULT:
        good &= values != 0
    if quantity is Quantity.WATER_TEMP and not unit.offset and (values == 0).any():
        rows = rows[good[rows]]
        good[rows] = ~_false_zeros(values[rows])
    if quantity in HEAD_COUNTS:
        good &= values == values.round()
    values[~good & ~np.isnan(values)] = math.inf
    return values


def _false_zeros(values: Floats) -> NDArray[np.bool_]:
    """The zeros that the readings on each side of them do not bear out."""
    others = np.flatnonzero(values)
    if not len(others):
        return np.ones(len(values), bool)
    after = np.searchsorted(others, np.arange(len(values)))
    sides = values[others[np.clip([after - 1, after], 0, len(others) - 1)]]
    return np.asarray((values == 0) & (np.abs(sides) > ICY_C).any(axis=0))


def _in_range(quantity: Quantity, values: Floats) -> NDArray[np.bool_]:
    return (values >= quantity.low) & (values <= quantity.high)


def flags_of(column: Column) -> Column | None:
    return column.table.find(f"f {column.name}")


def _flagged(column: Column) -> NDArray[np.bool_]:
    flags = flags_of(column)
    if flags is None:
        return np.zeros(len(column.table), bool)
    return np.concatenate([["<-" in cell for cell in cells] for cells in flags.cells()])


def _other_mass(source: Source, values: Floats) -> str | None:
    filled = np.isfinite(values) & (values != 0)
    # Only the cells with no unit of their own change when the column's unit does.
    bare = filled & (values != source.column.readings(Unit(2), MASS))
    if not bare.any():
        return None
    # A short word in brackets is likely a unit that feedctl does not know.
    is_weight = source.meaning.quantity is Quantity.WEIGHT and all(
        len(word) > 3 or word == "avg" for word in bracketed(source.column.name)
    )
    return (
        None if is_weight and (bare == filled).all() and values[bare].max() >= LIGHTEST_SURE_GRAMS else "kg"
    )


def _other_unit_that_fits(source: Source, values: Floats) -> str | None:
    quantity = source.meaning.quantity
    numbers = values[np.isfinite(values) & (values != 0)]
    if _in_range(quantity, numbers).sum() >= len(numbers) / 2:
        return None
    if quantity is Quantity.OXYGEN:
        quantity = Quantity.SATURATION
    for name, unit in distinct_units(quantity).items():
        if _in_range(quantity, numbers * unit.scale + unit.offset).sum() > len(numbers) / 2:
            return name
    return None
