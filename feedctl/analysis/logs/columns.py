"""Which column of a log holds what."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

from feedctl.analysis.logs.names import (
    PLACE,
    UNITS,
    Meaning,
    meaning_of,
    meaning_of_unit,
    role_of,
    unit_in,
)
from feedctl.analysis.logs.tanks import choose_tank, tank_key
from feedctl.analysis.options import Doubt, LogOptions, Role
from feedctl.analysis.table import Column, Table, Unit, key, listing
from feedctl.analysis.table.cells import Numeral
from feedctl.control.quantities import WATER, WEATHER, Quantity
from feedctl.errors import BadValueError

FLAG = re.compile("f(.+)")  # F_Temp beside Temp, as monitoring networks export; <-3> is "rejected"


@dataclass(frozen=True)
class Source:
    column: Column
    meaning: Meaning


def chosen_use(name: str, options: LogOptions) -> Quantity | Role | None:
    """An option that comes later stands."""
    uses = [use for given, use in options.columns.items() if key(given) == key(name)]
    return uses[-1] if uses else None


def is_known(name: str, options: LogOptions) -> bool:
    if chosen_use(name, options) or role_of(name) not in (None, Role.IGNORE) or meaning_of(name):
        return True
    return bool((flag := FLAG.fullmatch(key(name))) and meaning_of(flag[1]))


def is_kept(name: str, header: list[str], options: LogOptions) -> bool:
    """Also the names that are too common in titles and rows of units to mark a header."""
    return bool(is_known(name, options) or meaning_of_unit(name, header) or PLACE.fullmatch(key(name)))


def meaning_in(column: Column) -> Meaning | None:
    return meaning_of(column.name, column.unit) or meaning_of_unit(column.name, column.table.header)


def with_role(table: Table, role: Role, options: LogOptions) -> list[Column]:
    chosen = [c for c in table.columns if chosen_use(c.name, options) is role]
    named = [c for c in table.columns if not chosen_use(c.name, options) and role_of(c.name) is role]
    return [column for column in chosen or named if column.sample(1) and (chosen or not meaning_in(column))]


def tank_columns(table: Table, options: LogOptions) -> list[Column]:
    places = [c for c in table.columns if PLACE.fullmatch(key(c.name)) and not chosen_use(c.name, options)]
    return with_role(table, Role.TANK, options) or [column for column in places if column.sample(1)]


def rival_sources(table: Table, options: LogOptions) -> dict[Quantity, list[Source]]:
    """The columns that may hold each quantity, less those that another clearly outranks."""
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
    return {quantity: _best(found[quantity], options) for quantity in sorted(found, key=_rank)}


def find_sources(table: Table, options: LogOptions) -> dict[Quantity, list[Source]]:
    """The column of each quantity, or its columns for the times of a day."""
    for name in [*options.columns, *options.units]:
        table.require(name)
    found = rival_sources(table, options)
    if tanks := [s.meaning.tank for sources in found.values() for s in sources if s.meaning.tank]:
        ours, _ = choose_tank(table, tanks, options)
        found = {q: [s for s in found[q] if tank_key(s.meaning.tank) in ("", ours)] for q in found}
    if not found:
        what = " or ".join(options.wanted) if len(options.wanted) == 1 else "feed, weight, water or weather"
        raise BadValueError(
            f"{table.source} has no column of numbers known as {what}. {table.column_names} "
            f"Name one with --column 'NAME={min(options.wanted, key=_rank)}'."
        )
    return {quantity: _settle(rivals, options) for quantity, rivals in found.items() if rivals}


def _rank(quantity: Quantity) -> int:
    return list(Quantity).index(quantity)


def _source(column: Column, options: LogOptions) -> Source | None:
    chosen = chosen_use(column.name, options)
    meaning = meaning_in(column)
    if isinstance(chosen, Quantity):
        unit = meaning.unit if meaning and meaning.unit in UNITS[chosen] else unit_in(column.name, chosen)
        meaning = Meaning(chosen, unit, part=True)
    elif chosen or not meaning or not any(map(Numeral.of, column.sample(1000))):
        return None  # "Feed" may well be the brand
    given = next((unit for name, unit in options.units.items() if key(name) == key(column.name)), None)
    unit = key(given or meaning.unit or column.unit)
    if meaning.quantity is Quantity.OXYGEN and unit in UNITS[Quantity.SATURATION]:
        meaning = replace(meaning, quantity=Quantity.SATURATION)
    if unit and unit not in UNITS[meaning.quantity]:
        if meaning.quantity in WEATHER and not (chosen or given):
            return None  # such as the pressure of the water, in psi
        raise BadValueError(
            f"{column.table.source}: {given or column.unit!r} is not a unit of {column.name}. Give --unit "
            f"'{column.name}=UNIT' with one of: {listing(list(distinct_units(meaning.quantity)))}."
        )
    return Source(column, replace(meaning, unit=unit))


def _best(rivals: list[Source], options: LogOptions) -> list[Source]:
    rivals = [source for source in rivals if chosen_use(source.column.name, options)] or rivals
    if any(source.meaning.tank for source in rivals):
        return rivals
    rivals = [source for source in rivals if not source.meaning.part] or rivals
    rivals = [source for source in rivals if source.meaning.corrected] or rivals
    quantity = rivals[0].meaning.quantity
    scales = [UNITS[quantity].get(source.meaning.unit) for source in rivals]
    one_a_unit = all(scales) and len(set(scales)) == len(rivals)
    if quantity in WATER | WEATHER and one_a_unit and not rivals[0].meaning.part:  # such as °C beside °F
        return [rivals[scales.index(Unit()) if Unit() in scales else 0]]
    return rivals


def _settle(rivals: list[Source], options: LogOptions) -> list[Source]:
    whole = [source for source in rivals if not source.meaning.part]
    if len(whole) < 2:
        return whole or rivals
    names, quantity = [source.column.name for source in whole], whole[0].meaning.quantity
    cause = f"{whole[0].column.table.source}: {listing(names)} could each be {quantity}."
    advice = f"Choose, say with --column '{names[0]}={quantity}'."
    return [whole[names.index(options.asker.settle(Doubt(cause, advice, f"Which is {quantity}?", names)))]]


def distinct_units(quantity: Quantity) -> dict[str, Unit]:
    first_names = {unit: name for name, unit in reversed(list(UNITS[quantity].items()))}
    return {name: unit for name, unit in UNITS[quantity].items() if first_names[unit] == name}
