"""The ledger as tidy tables, a row for each observation. They are streamed, so years of them need little memory."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from functools import lru_cache
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from feedctl.config import Config
from feedctl.control.quantities import WATER, Quantity
from feedctl.control.ration.stock import Change
from feedctl.control.records import Kind
from feedctl.errors import BadValueError
from feedctl.store.books.stock import read_histories
from feedctl.store.history.meal_rows import MISSED_SLOTS, as_text, select_meals
from feedctl.store.queries import query
from feedctl.store.readings import daily_figures, read_series
from feedctl.store.views import rounded

WATER_COLUMNS = [quantity for quantity in Quantity if quantity in WATER]
ROWS_AT_ONCE = 10_000

Rows = Iterable[Sequence[object]]


class Table(StrEnum):
    MEALS = "meals"
    WATER = "water"
    STOCK = "stock"
    DAYS = "days"


def write_csv(file: TextIO, rows: Rows) -> None:
    """Text is quoted. Pass what a person typed through `as_text` first."""
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)


@dataclass(frozen=True)
class Selection:
    config: Config
    tank: str | None = None
    first: date = date.min
    last: date = date.max

    @property
    def where(self) -> tuple[str, str, str, str | None]:
        clause = "day BETWEEN ?1 AND ?2 AND tank = coalesce(?3, tank)"
        return clause, self.first.isoformat(), self.last.isoformat(), self.tank

    def tanks(self) -> list[str]:
        """With those that have left the config."""
        fed = (name for (name,) in query(self.config.state_dir, "SELECT DISTINCT tank FROM meals"))
        return [name for name in dict.fromkeys([*self.config.tanks, *fed]) if self.tank in (None, name)]


def rows_of(table: Table, chosen: Selection) -> Rows:
    """The header, and then the rows."""
    if chosen.first > chosen.last:
        raise BadValueError(f"the first day, {chosen.first}, is after the last, {chosen.last}")
    if chosen.tank and not chosen.tanks():
        chosen.config.require_tank(chosen.tank)
    return _TABLES[table](chosen)


_MEAL_COLUMNS = {
    "id": "id",
    "tank": "as_text(tank)",
    "trial_group": "as_text(trial_group)",
    "date": "day",
    "started": "stamp(started_s)",
    "lasted_s": "round(lasted_s, 1)",
    "due": "substr(slot, 1, 5)",
    "kind": "kind",
    "policy": "policy",
    "served": "served",
    "reason": "reason",
    "feed_g": "round(grams, 2)",
    "ration_g": "round(ration_g, 1)",
    "cap_g": "round(cap_g, 1)",
    "response": "response",
    "likely_waste_g": "round(likely_waste_g, 1)",
    "saw": "saw",
    "feed": "as_text(feed)",
    "medicine": "as_text(medicine)",
    "note": "as_text(note)",
}


def _meals(chosen: Selection) -> Rows:
    where, *values = chosen.where
    yield [*_MEAL_COLUMNS]
    columns = ", ".join(_MEAL_COLUMNS.values())
    yield from select_meals(chosen.config, columns, f"{where} AND kind != '{Kind.CALIBRATION}'", *values)


def _water(chosen: Selection) -> Rows:
    config = chosen.config
    stamp = lru_cache(100_000)(lambda wall_s: datetime.fromtimestamp(wall_s, config.timezone).isoformat())
    yield ["tank", "date", "time", *WATER_COLUMNS]
    for tank in chosen.tanks():
        series = [
            read_series(config.state_dir, tank, one, chosen.first, chosen.last) for one in WATER_COLUMNS
        ]
        times = np.unique(np.concatenate([times for times, _ in series]))
        for start in range(0, len(times), ROWS_AT_ONCE):
            some = times[start : start + ROWS_AT_ONCE]
            stamps = list(map(stamp, some.tolist()))
            columns = [_at(some, *one) for one in series]
            yield from zip(
                [as_text(tank)] * len(some), [one[:10] for one in stamps], stamps, *columns, strict=True
            )


def _at(wanted: NDArray[np.int64], times: NDArray[np.int64], values: NDArray[np.float64]) -> list[Any]:
    part = slice(*times.searchsorted([wanted[0], wanted[-1] + 1]))
    column = np.full(len(wanted), None)
    column[wanted.searchsorted(times[part])] = values[part].round(3)
    return list(column.tolist())


def _stock(chosen: Selection) -> Rows:
    yield ["id", "tank", "date", "change", "count", "weight_g", "fish_after", "batch", "note"]
    for tank, history in read_histories(chosen.config).items():
        for one, _, after in history.steps if chosen.tank in (None, tank) else ():
            if chosen.first <= one.day <= chosen.last:
                figures = one.change.value, one.count, rounded(one.weight_g, 2), after.fish_count
                yield (
                    one.id,
                    as_text(tank),
                    one.day.isoformat(),
                    *figures,
                    as_text(one.batch),
                    as_text(one.note),
                )


_DAY_COLUMNS = {
    "trial_group": "as_text(max(trial_group))",
    "feed_g": "round(sum(grams), 1)",
    "by_hand_g": f"round(sum(grams * (kind = '{Kind.HAND}')), 1)",
    "medicated_g": "round(sum(grams * (medicine != '')), 1)",
    "ration_g": "round(sum(ration_g), 1)",
    "meals": "sum(served)",
    "missed": MISSED_SLOTS,
}


def _days(chosen: Selection) -> Rows:
    """Every day from a tank's first record to its last, so that a day without feed is there too."""
    config, (where, *values) = chosen.config, chosen.where
    yield [
        "tank",
        "date",
        *_DAY_COLUMNS,
        "fish_count",
        "fish_weight_g",
        "deaths",
        "harvested",
        *WATER_COLUMNS,
    ]
    histories, where = read_histories(config), f"{where} AND tank = ?3 AND kind != '{Kind.CALIBRATION}'"
    for tank in chosen.tanks():
        columns = ", ".join(["day", *_DAY_COLUMNS.values()])
        sums = select_meals(config, columns, where, *values[:2], tank, then="GROUP BY day")
        fed = {date.fromisoformat(day): rest for day, *rest in sums}
        history, logged = histories.get(tank), daily_figures(config.state_dir, tank, chosen.first)
        left: Counter[tuple[date, Change]] = Counter()
        for record, _, _ in history.steps if history else ():
            left[record.day, record.change] += record.count or 0
        known = [
            day for day in (*fed, *logged, *(day for day, _ in left)) if chosen.first <= day <= chosen.last
        ]
        for ordinal in range(min(known).toordinal(), max(known).toordinal() + 1) if known else ():
            figures = logged.get(day := date.fromordinal(ordinal), {})
            feeding = fed.get(day) or ["", None, None, None, None, 0, 0]
            if not feeding[1] and Quantity.FEED in figures:
                feeding[1] = rounded(figures[Quantity.FEED])
            stock = history.on(day) if history else None
            yield [
                as_text(tank),
                day.isoformat(),
                *feeding,
                stock.fish_count if stock else None,
                rounded(stock.weight_g, 2) if stock and stock.fish_count else None,
                left[day, Change.DEATHS],
                left[day, Change.HARVEST],
                *(rounded(figures.get(one), 2) for one in WATER_COLUMNS),
            ]


_TABLES: dict[Table, Callable[[Selection], Rows]] = {
    Table.MEALS: _meals,
    Table.WATER: _water,
    Table.STOCK: _stock,
    Table.DAYS: _days,
}
