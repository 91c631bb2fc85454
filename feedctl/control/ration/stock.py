"""How many fish a tank holds and what they weigh, from its opening figures and its records."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum

from feedctl.control.ration.growth import GrowthCurve

MAX_CARRY_DAYS = 120  # a curve is not believed further than this from a weighing
MAX_WEIGHINGS = 100


class Change(StrEnum):
    COUNT = "count"
    WEIGHING = "weighing"
    DEATHS = "deaths"
    HARVEST = "harvest"
    RESTOCK = "restock"
    MOVED_OUT = "moved out"
    MOVED_IN = "moved in"
    HANDLED = "handled"


ARRIVALS = (Change.RESTOCK, Change.MOVED_IN)
DEPARTURES = (Change.DEATHS, Change.HARVEST, Change.MOVED_OUT)


@dataclass(frozen=True)
class StockRecord:
    id: str
    tank: str
    day: date
    change: Change
    entered_s: float
    count: int | None = None
    weight_g: float | None = None  # of one fish
    note: str = ""
    imported: bool = False
    undone: bool = False
    import_id: str = ""  # the entry of the import that made it


@dataclass(frozen=True)
class Opening:
    """The config's figures, and when they were first seen."""

    day: date
    fish_count: int
    fish_weight_g: float


@dataclass(frozen=True)
class Stock:
    fish_count: int
    weighed_g: float
    weighed_on: date
    weighings: tuple[tuple[date, float], ...] = ()  # of the present batch
    handled_on: date | None = None

    def weight_g(self, day: date, curve: GrowthCurve | None) -> float:
        days = min(max(0, (day - self.weighed_on).days), MAX_CARRY_DAYS)
        return curve.carry(self.weighed_g, days) if curve else self.weighed_g


def standing(records: Iterable[StockRecord]) -> list[StockRecord]:
    """Of `records`, oldest first: those that are not undone, nor replaced by a later import of the same day."""
    live = (record for record in records if not record.undone)
    return list({(one.day, one.change) if one.imported else one.id: one for one in live}.values())


class StockHistory:
    def __init__(self, opening: Opening, records: Iterable[StockRecord]) -> None:
        self.opening, self.records = opening, standing(records)
        self.steps: list[
            tuple[Stock, StockRecord]
        ] = []  # each record that counts, and the stock that it found
        self._days = [date.min]
        self._stocks = [Stock(opening.fish_count, opening.fish_weight_g, opening.day)]
        ordered = sorted(self.records, key=lambda record: (record.day, record.entered_s))
        batch_from = _start_of_batch(opening, ordered)
        counted = False
        for record in ordered:
            if record.imported and record.day < batch_from:
                continue
            # The opening count already allows for the deaths in an older log, unless that has its own count.
            older_log = record.imported and record.day < opening.day and not counted
            if not (older_log and record.change in DEPARTURES):
                self.steps.append((self.latest, record))
                self._days.append(record.day)
                self._stocks.append(_after(self.latest, record))
                counted |= record.change is Change.COUNT

    @property
    def latest(self) -> Stock:
        return self._stocks[-1]

    def on(self, day: date) -> Stock:
        return self._stocks[bisect_right(self._days, day) - 1]


def _start_of_batch(opening: Opening, ordered: list[StockRecord]) -> date:
    """A log that broke off long before the tank was set up is about other fish."""
    day = opening.day
    for record in reversed(ordered):
        if 0 < (day - record.day).days <= MAX_CARRY_DAYS:
            day = record.day
    return day


def _after(stock: Stock, record: StockRecord) -> Stock:
    count, weight_g = record.count or 0, record.weight_g or stock.weighed_g
    if record.change is Change.COUNT:
        return replace(stock, fish_count=count)
    if record.change is Change.WEIGHING:
        weighings = tuple({**dict(stock.weighings), record.day: weight_g}.items())[-MAX_WEIGHINGS:]
        return replace(stock, weighed_g=weight_g, weighed_on=record.day, weighings=weighings)
    if record.change is not Change.DEATHS:
        stock = replace(stock, handled_on=record.day)
    if record.change in DEPARTURES:
        return replace(stock, fish_count=max(0, stock.fish_count - count))
    if record.change in ARRIVALS and count:
        total = stock.fish_count + count
        mean_g = (stock.fish_count * stock.weighed_g + count * weight_g) / total
        return Stock(total, mean_g, record.day, ((record.day, mean_g),), record.day)
    return stock
