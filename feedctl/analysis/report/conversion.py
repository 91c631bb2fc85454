"""Growth and feed conversion, from one weighing to the next. No fitted or guessed weight goes into them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

from feedctl.control.ration.stock import ARRIVALS, Change, Opening, StockHistory, StockRecord

LEAST_DAYS_RECORDED = 0.8  # of a span; with fewer, its feed is unknown
TAKEN_ALIVE = (Change.HARVEST, Change.MOVED_OUT)


@dataclass(frozen=True)
class Span:
    """From the morning of one weighing to the morning of the next, of one batch of fish."""

    first: date
    last: date
    gain_g: float  # of the whole tank. Fish that were taken out count; those that died do not
    log_growth: float | None  # of one fish; None if others were added

    @property
    def days(self) -> int:
        return (self.last - self.first).days


@dataclass(frozen=True)
class Conversion:
    first: date
    last: date
    feed_g: float
    gain_g: float

    @property
    def ratio(self) -> float | None:
        return self.feed_g / self.gain_g if self.gain_g > 0 else None


class Weighings:
    def __init__(self, opening: Opening, records: Iterable[StockRecord]) -> None:
        self.history = history = StockHistory(opening, records)
        self._records: dict[date, list[StockRecord]] = defaultdict(list)
        for record in history.records:
            self._records[record.day].append(record)
        self._new_batches: set[date] = set()
        self.weights_g: dict[date, float] = {}
        if history.on(opening.day).weighed_on == opening.day:
            self.weights_g[opening.day] = history.on(opening.day).weighed_g
        for day, that_day in self._records.items():
            stock = history.on(day)
            harvests = [one.weight_g for one in that_day if one.change is Change.HARVEST and one.weight_g]
            if 0 < stock.fish_count <= sum(one.count or 0 for one in that_day if one.change in ARRIVALS):
                self._new_batches.add(day)
            if day in self._new_batches or any(one.change is Change.WEIGHING for one in that_day):
                self.weights_g[day] = stock.weighed_g
            elif harvests and not stock.fish_count:  # an earlier harvest may have picked the big ones
                self.weights_g[day] = harvests[-1]
        self.weights_g = dict(sorted(self.weights_g.items()))

    def spans(self, first: date, last: date) -> list[Span]:
        """Those within these dates or, if there are none, the one that ends there."""
        pairs = [pair for pair in pairwise(self.weights_g) if first <= pair[1] <= last]
        within = [pair for pair in pairs if pair[0] >= first]
        return [
            self._span(start, end)
            for start, end in within or pairs
            if end not in self._new_batches and self.history.on(start).fish_count
        ]

    def _span(self, start: date, end: date) -> Span:
        start_g, end_g = self.weights_g[start], self.weights_g[end]
        gain_g = self.history.on(end).fish_count * end_g - self.history.on(start).fish_count * start_g
        mixed = False
        for day in _days(start + timedelta(1), end):
            that_day_g = start_g + (end_g - start_g) * ((day - start) / (end - start))
            for record in self._records.get(day, ()):
                sign = (record.change in TAKEN_ALIVE) - (record.change in ARRIVALS)
                gain_g += sign * (record.count or 0) * (record.weight_g or that_day_g)
                mixed |= sign < 0
        return Span(start, end, gain_g, None if mixed else math.log(end_g / start_g))


def _days(first: date, last: date) -> list[date]:
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]


def conversion_of(spans: Iterable[Span], fed_g: Mapping[date, float]) -> Conversion | None:
    """`fed_g` has every day with a record, fasts too."""
    known = []
    for span in spans:
        recorded = [fed_g[day] for day in _days(span.first, span.last - timedelta(1)) if day in fed_g]
        if len(recorded) >= LEAST_DAYS_RECORDED * span.days:
            known.append((span, sum(recorded)))
    if not known:
        return None
    gain_g = sum(span.gain_g for span, _ in known)
    return Conversion(known[0][0].first, known[-1][0].last, sum(feed_g for _, feed_g in known), gain_g)


def growth_pct_per_day(spans: Iterable[Span]) -> float | None:
    """The specific growth rate."""
    unmixed = [(span.log_growth, span.days) for span in spans if span.log_growth is not None]
    return 100 * sum(log for log, _ in unmixed) / sum(days for _, days in unmixed) if unmixed else None
