"""Which column of a log holds what, and its values in feedctl's units with the faults taken out."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from feedctl.analysis.logs.names import MASS, UNITS, Meaning, meaning_of, role_of, unit_in
from feedctl.analysis.options import LogOptions, Role
from feedctl.analysis.table import Column, Floats, Table, Unit, key, listing
from feedctl.analysis.table.cells import Numeral
from feedctl.control.quantities import HEAD_COUNTS, WEATHER, Quantity
from feedctl.errors import BadValueError

# Probes write an exact 0 when they fail. A pond that is truly out of oxygen reads 0.01 and the like.
ZERO_IS_A_FAULT = {Quantity.OXYGEN, Quantity.SATURATION, Quantity.WATER_TEMP}
LIGHTEST_SURE_GRAMS = 10  # a column of weights that never reaches this may be fry in g or big fish in kg
FLAG = re.compile("f(.+)")  # F_Temp beside Temp, as monitoring networks export; <-3> is "rejected"


@dataclass(frozen=True)
class Source:
    column: Column
    meaning: Meaning


def _chosen(name: str, options: LogOptions) -> Quantity | Role | None:
    return next((use for given, use in options.columns.items() if key(given) == key(name)), None)


def is_known(name: str, options: LogOptions) -> bool:
    if _chosen(name, options) or role_of(name) or meaning_of(name):
        return True
    return bool((flag := FLAG.fullmatch(key(name))) and meaning_of(flag[1]))


def with_role(table: Table, role: Role, options: LogOptions) -> list[Column]:
    chosen = [c for c in table.columns if _chosen(c.name, options) is role]
    named = [c for c in table.columns if not _chosen(c.name, options) and role_of(c.name) is role]
    return [column for column in chosen or named if column.sample(1)]


def find_sources(table: Table, options: LogOptions) -> dict[Quantity, list[Source]]:
    """The column of each quantity. Feed alone may have several, one for each meal."""
    for name in [*options.columns, *options.units]:
        table.require(name)
    sources = [source for column in table.columns if (source := _source(column, options))]
    sure = {source.meaning.quantity for source in sources if not source.meaning.bare_temp}
    is_air = Quantity.AIR_TEMP not in sure and (
        Quantity.WATER_TEMP in sure or (sure & WEATHER and sure <= WEATHER)
    )
    found = defaultdict(list)
    for source in sources:
        if source.meaning.bare_temp and is_air:
            source = Source(source.column, replace(source.meaning, quantity=Quantity.AIR_TEMP))
        if source.meaning.quantity in options.wanted:
            found[source.meaning.quantity].append(source)
    if not found:
        what = " or ".join(options.wanted) if len(options.wanted) == 1 else "feed, weight, water or weather"
        raise BadValueError(
            f"{table.source} has no column of numbers known as {what}. Its columns are: "
            f"{listing(table.header)}. Name one with --column 'NAME={min(options.wanted, key=_rank)}'."
        )
    return {quantity: _settle(found[quantity], options) for quantity in sorted(found, key=_rank)}


def _rank(quantity: Quantity) -> int:
    return list(Quantity).index(quantity)


def _source(column: Column, options: LogOptions) -> Source | None:
    chosen = _chosen(column.name, options)
    meaning = meaning_of(column.name + column.unit) or meaning_of(column.name)
    if isinstance(chosen, Quantity):
        unit = meaning.unit if meaning and meaning.unit in UNITS[chosen] else unit_in(column.name, chosen)
        meaning = Meaning(chosen, unit, one_meal=chosen is Quantity.FEED)
    elif chosen or not meaning or not any(map(Numeral.of, column.sample(1000))):
        return None  # "Feed" may well be the brand
    given = next((unit for name, unit in options.units.items() if key(name) == key(column.name)), None)
    unit = key(given or meaning.unit or column.unit)
    if meaning.quantity is Quantity.OXYGEN and unit in UNITS[Quantity.SATURATION]:
        meaning = replace(meaning, quantity=Quantity.SATURATION)
    if unit and unit not in UNITS[meaning.quantity]:
        raise BadValueError(
            f"{column.table.source}: {given or column.unit!r} is not a unit of {column.name}. Give --unit "
            f"'{column.name}=UNIT' with one of: {listing(list(_distinct_units(meaning.quantity)))}."
        )
    return Source(column, replace(meaning, unit=unit))


def _settle(rivals: list[Source], options: LogOptions) -> list[Source]:
    rivals = [source for source in rivals if _chosen(source.column.name, options)] or rivals
    whole = [source for source in rivals if not source.meaning.one_meal]
    if len(whole) > 1:
        raise BadValueError(
            f"{whole[0].column.table.source}: {listing([s.column.name for s in whole])} could each be "
            f"{whole[0].meaning.quantity}. Choose, say with --column "
            f"'{whole[0].column.name}={whole[0].meaning.quantity}'."
        )
    return whole or rivals


def _distinct_units(quantity: Quantity) -> dict[str, Unit]:
    first_names = {unit: name for name, unit in reversed(list(UNITS[quantity].items()))}
    return {name: unit for name, unit in UNITS[quantity].items() if first_names[unit] == name}


def read_values(source: Source) -> Floats:
    """A value for each row: NaN where there is none, infinity where it is a fault."""
    column, quantity = source.column, source.meaning.quantity
    units = UNITS[quantity]
    values = column.readings(units.get(source.meaning.unit, Unit()), units)
    if not source.meaning.unit:
        _check_unit_is_plain(source, values)
    good = _in_range(quantity, values) & ~_flagged(column)
    if quantity in ZERO_IS_A_FAULT:
        good &= values != units.get(source.meaning.unit, Unit()).offset
    if quantity in HEAD_COUNTS:
        good &= values == values.round()
    values[~good & ~np.isnan(values)] = math.inf
    return values


def _in_range(quantity: Quantity, values: Floats) -> NDArray[np.bool_]:
    return (values >= quantity.low) & (values <= quantity.high)


def flags_of(column: Column) -> Column | None:
    return column.table.find(f"f {column.name}")


def _flagged(column: Column) -> NDArray[np.bool_]:
    flags = flags_of(column)
    if flags is None:
        return np.zeros(len(column.table), bool)
    return np.concatenate([["<-" in cell for cell in cells] for cells in flags.cells()])


def _check_unit_is_plain(source: Source, values: Floats) -> None:
    """Stops where a column names no unit and feedctl's own might be the wrong guess."""
    column, quantity = source.column, source.meaning.quantity
    doubt = _other_mass if UNITS[quantity] is MASS else _other_unit_that_fits
    if other := doubt(source, values):
        raise BadValueError(
            f"{column.table.source}: {column.name} gives no unit, and its values could be in two. Give "
            f"--unit '{column.name}={other}' or --unit '{column.name}={next(iter(UNITS[quantity]))}'."
        )


def _other_mass(source: Source, values: Floats) -> str | None:
    filled = np.isfinite(values) & (values != 0)
    # Only the cells with no unit of their own change when the column's unit does.
    bare = filled & (values != source.column.readings(Unit(2), MASS))
    if not bare.any():
        return None
    is_weight = source.meaning.quantity is Quantity.WEIGHT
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
    for name, unit in _distinct_units(quantity).items():
        if _in_range(quantity, numbers * unit.scale + unit.offset).sum() > len(numbers) / 2:
            return name
    return None
