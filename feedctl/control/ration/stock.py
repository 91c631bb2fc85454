"""How many fish a tank holds and what they weigh, from its opening figures, its records and its feed."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple

from feedctl.control.ration.growth import Efficiency, grow, learn
from feedctl.control.ration.species import Species

ARRIVAL = "+"  # ends the id of the half of a move that the receiving tank has
MAX_LOG_GAP_DAYS = 120
LEAST_DAYS_RECORDED = 0.8  # of a span between weighings; with fewer, its feed is unknown
# If a larger share of the fish came or went unweighed, the next weighing may only show a grading.
MOST_UNWEIGHED = 0.05
# How far the fish that stay can be from the tank's mean, when others are graded out.
LEFT_OVER_MEAN = 0.4, 2.0

_DAY = timedelta(1)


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
TAKEN_ALIVE = (Change.HARVEST, Change.MOVED_OUT)
DEPARTURES = (Change.DEATHS, *TAKEN_ALIVE)


@dataclass(frozen=True)
class StockRecord:
    id: str
    tank: str
    day: date
    change: Change
    entered_s: float
    count: int | None = None  # for a weighing, the fish in the sample
    weight_g: float | None = None  # of one fish
    note: str = ""
    imported: bool = False
    undone: bool = False
    import_id: str = ""  # the entry of the import that made it
    sd_g: float | None = None  # among fish that were weighed singly
    estimated: bool = False  # nobody weighed these fish: the weight is the mean of the tank that they left
    batch: str = ""  # that a restock starts, or adds to
    supplier: str = ""

    @property
    def cv_pct(self) -> float | None:
        return None if self.sd_g is None or not self.weight_g else round(100 * self.sd_g / self.weight_g, 1)


@dataclass(frozen=True)
class Opening:
    """The config's figures, and when they were first seen."""

    day: date
    fish_count: int
    fish_weight_g: float


class FedDay(NamedTuple):
    feed_g: float | None = None  # of the whole tank; None where nothing was recorded, and 0 for a fast
    temp_c: float | None = None


class Stock(NamedTuple):
    """A tank's fish on the morning of `day`, before that day's feed."""

    day: date
    fish_count: int
    weight_g: float  # of one fish: the last known weight, and what they have grown since
    weighed_g: float
    weighed_on: date
    handled_on: date | None = None
    cv_pct: float | None = None  # the spread of single fish, as last measured; unknown after grading
    efficiency: Efficiency = Efficiency()
    # Since the last weighing:
    fed_gain_g: float = 0.0
    unrecorded_days: int = 0
    unweighed_share: float = 0.0

    @property
    def biomass_g(self) -> float:
        return self.fish_count * self.weight_g


class Step(NamedTuple):
    record: StockRecord
    before: Stock
    after: Stock


def standing(records: Iterable[StockRecord]) -> list[StockRecord]:
    """Of `records`, oldest first: those that are not undone, nor replaced by a later import of the same day."""
    live = (record for record in records if not record.undone)
    return list({(one.day, one.change) if one.imported else one.id: one for one in live}.values())


@dataclass(eq=False)
class StockHistory:
    """A day with no record of feed leaves the weight as it was."""

    opening: Opening
    records: list[StockRecord]
    species: Species
    days: Mapping[date, FedDay]
    steps: list[Step] = field(default_factory=list)  # each record that counts. Those given are reused

    def __post_init__(self) -> None:
        day, count, weight_g = self.opening.day, self.opening.fish_count, self.opening.fish_weight_g
        self.first = Stock(day, count, weight_g, weight_g, day)
        self.records = standing(self.records)
        known, self.steps = self.steps, []
        counting = _counting(self.opening, self.records)
        for step, record in zip(known, counting, strict=False):
            if step.record is not record:
                break
            self.steps.append(step)
        for record in counting[len(self.steps) :]:
            before = self._grown(self.latest, record.day)
            self.steps.append(Step(record, before, _after(before, record, self.species)))
        self._last_asked = len(self.steps), self.latest

    def with_records(self, records: Iterable[StockRecord]) -> "StockHistory":
        """A record takes the place of one with its id."""
        return replace(self, records=list({one.id: one for one in (*self.records, *records)}.values()))

    def with_days(self, days: Mapping[date, FedDay]) -> "StockHistory":
        """Only the steps after the first of these days are worked out again."""
        kept = bisect_right(self.steps, min(days, default=date.max), key=_day_of)
        return replace(self, days={**self.days, **days}, steps=self.steps[:kept])

    @property
    def latest(self) -> Stock:
        """As the last record left it. `on` has the weight for a later day."""
        return self.steps[-1].after if self.steps else self.first

    def on(self, day: date) -> Stock:
        """After that day's records."""
        taken = bisect_right(self.steps, day, key=_day_of)
        was_taken, stock = self._last_asked
        if was_taken != taken or stock.day > day:
            stock = self.steps[taken - 1].after if taken else self.first
        stock = self._grown(stock, day)
        self._last_asked = taken, stock
        return stock

    def steps_through(self, day: date) -> list[Step]:
        return self.steps[: bisect_right(self.steps, day, key=_day_of)]

    def feed_between(self, first: date, end: date) -> list[float]:
        """Of each day that has a record, up to the day before `end`."""
        days = (self.days.get(first + offset * _DAY) for offset in range((end - first).days))
        return [day.feed_g for day in days if day and day.feed_g is not None]

    def _grown(self, stock: Stock, until: date) -> Stock:
        day, weight_g, fed_gain_g = stock.day, stock.weight_g, stock.fed_gain_g
        if day >= until:
            return stock
        unrecorded, efficiency = stock.unrecorded_days, stock.efficiency.estimate(self.species)
        while day < until and stock.fish_count:
            feed_g, temp_c = self.days.get(day, (None, None))
            if feed_g is None:
                unrecorded += 1
            else:
                weight_g, gain_g = grow(self.species, efficiency, weight_g, feed_g / stock.fish_count, temp_c)
                fed_gain_g += gain_g
            day += _DAY
        return stock._replace(day=until, weight_g=weight_g, fed_gain_g=fed_gain_g, unrecorded_days=unrecorded)


def _day_of(step: Step) -> date:
    return step.record.day


def _counting(opening: Opening, records: list[StockRecord]) -> list[StockRecord]:
    """In order, and without those of an imported log that the opening figures have overtaken."""
    ordered = sorted(records, key=lambda record: (record.day, record.entered_s))
    # A log that broke off long before the tank was set up is about other fish.
    since = opening.day
    for record in reversed(ordered):
        if record.day < since and (since - record.day).days <= MAX_LOG_GAP_DAYS:
            since = record.day
    counting, counted = [], False
    for record in ordered:
        older_log = record.imported and record.day < opening.day
        # The opening count already allows for the deaths in an older log, unless that has its own count.
        if not (older_log and (record.day < since or (record.change in DEPARTURES and not counted))):
            counting.append(record)
            counted |= record.change is Change.COUNT
    return counting


def _after(stock: Stock, record: StockRecord, species: Species) -> Stock:
    held, count = stock.fish_count, record.count or 0
    if record.change is Change.DEATHS:
        return stock._replace(fish_count=max(0, held - count))
    if record.change is Change.COUNT:
        return stock._replace(fish_count=count)
    if record.change is Change.WEIGHING:
        return _weighed(stock, record, species)
    stock = stock._replace(handled_on=record.day)
    if record.change is Change.HANDLED or not count:
        return stock
    left = held + count if record.change in ARRIVALS else max(0, held - count)
    mean_g = stock.weight_g
    if record.change in ARRIVALS:
        mean_g = (stock.biomass_g + count * (record.weight_g or mean_g)) / left
        if not held:  # other fish, of which nothing has been learned
            stock = Stock(record.day, 0, mean_g, mean_g, record.day, record.day)
    elif left and record.weight_g:
        low, high = (mean_g * ratio for ratio in LEFT_OVER_MEAN)
        mean_g = min(max((stock.biomass_g - count * record.weight_g) / left, low), high)
    if record.estimated or not record.weight_g:
        stock = stock._replace(unweighed_share=stock.unweighed_share + count / max(1, left))
    # What was fed to the fish that were here is now an error in the mean of all that are.
    fed_gain_g = stock.fed_gain_g * (held / left if left and record.weight_g else 1)
    return stock._replace(fish_count=left, weight_g=mean_g, fed_gain_g=fed_gain_g, cv_pct=None)


def _weighed(stock: Stock, record: StockRecord, species: Species) -> Stock:
    weight_g, efficiency = record.weight_g or stock.weight_g, stock.efficiency
    recorded = stock.unrecorded_days <= (1 - LEAST_DAYS_RECORDED) * (record.day - stock.weighed_on).days
    if recorded and stock.unweighed_share <= MOST_UNWEIGHED:
        efficiency = learn(species, efficiency, stock.weight_g, weight_g, stock.fed_gain_g)
    cv = stock.cv_pct if record.sd_g is None else record.cv_pct
    return Stock(
        record.day, stock.fish_count, weight_g, weight_g, record.day, stock.handled_on, cv, efficiency
    )
