"""Growth and feed conversion, from one known weight to the next, for tanks between which fish move.

A span's gain is the change in the tank's biomass, plus the fish taken out alive, less those brought in. Both ends
of a move take one weight, so what one tank loses by it the other gains.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from itertools import accumulate

from feedctl.control.ration.growth import SPAN_SD
from feedctl.control.ration.stock import (
    ARRIVAL,
    ARRIVALS,
    DEPARTURES,
    LEAST_DAYS_RECORDED,
    TAKEN_ALIVE,
    Change,
    Step,
    Stock,
    StockHistory,
)

LEAST_DAILY_GAIN = 0.001  # of the biomass. It stands in for the expected gain where no feed is recorded
GRADED_SHARE = 0.1  # fish that seem to be further than this from their tank's mean were graded
SWEEPS = 30

Histories = Mapping[str, StockHistory]


@dataclass(eq=False)
class Span:
    """Of one tank. It starts when its fish are weighed or put in, and ends when they are next weighed or gone."""

    start: Stock
    steps: list[Step] = field(default_factory=list)
    ended: bool = False
    known: bool = False  # whether weighings, and not the growth model, give its gain
    feed_g: float | None = None  # None if too few of its days have a record
    gain_g: float = 0.0
    log_growth: float = 0.0  # of one fish, without the jumps in the mean that grading and mixing make

    @property
    def first(self) -> date:
        return self.start.day

    @property
    def last(self) -> date:
        return self.steps[-1].record.day if self.steps else self.first

    @property
    def days(self) -> int:
        return (self.last - self.first).days

    @property
    def most_fish(self) -> int:
        return max(step.before.fish_count for step in self.steps)

    def progress(self) -> list[float]:
        """At each step, the share of the span's projected growth that is over. Without any, that of its days."""
        stocks = zip((self.start, *(step.after for step in self.steps)), self.steps, strict=False)
        grown = list(accumulate(abs(step.before.weight_g - stock.weight_g) for stock, step in stocks))
        if grown[-1]:
            return [grams / grown[-1] for grams in grown]
        return [
            (step.record.day - self.first).days / self.days if self.days > 0 else 1 for step in self.steps
        ]


@dataclass(frozen=True)
class Conversion:
    first: date
    last: date
    feed_g: float
    gain_g: float

    @staticmethod
    def of(shares: Mapping[Span, float]) -> "Conversion | None":
        """Over a share of each of these known spans, without those whose feed is not known."""
        fed = {span: share for span, share in shares.items() if span.feed_g is not None}
        if not any(span.days for span in fed):
            return None
        return Conversion(
            min(span.first for span in fed),
            max(span.last for span in fed),
            sum(share * (span.feed_g or 0) for span, share in fed.items()),
            sum(share * span.gain_g for span, share in fed.items()),
        )

    @property
    def ratio(self) -> float | None:
        return self.feed_g / self.gain_g if self.gain_g > 0 else None


def growth_pct_per_day(spans: list[Span]) -> float | None:
    """The specific growth rate."""
    days = sum(span.days for span in spans)
    return 100 * sum(span.log_growth for span in spans) / days if days else None


def spans_between(spans: Iterable[Span], first: date, last: date) -> list[Span]:
    """The known ones within these dates or, if those last no time, the one that ends there too."""
    ending = [span for span in spans if span.known and first <= span.last <= last]
    within = [span for span in ending if first <= span.first and first < span.last]
    return within if any(span.days for span in within) else ending


class Balance:
    """Every tank's spans, and the weight of the fish in each record that brought some in or took some out."""

    def __init__(self, histories: Histories) -> None:
        self.spans = {tank: _spans_of(history) for tank, history in histories.items()}
        self.mass_g: dict[str, float] = {}  # by the record's id
        spans = [span for of_tank in self.spans.values() for span in of_tank]
        for span in spans:
            self._weigh(span)
        self._settle_moves(spans)
        for tank, history in histories.items():
            # A weighing on the first day takes the place of the config's figure.
            opening = self.spans[tank][0]
            opening.known &= opening.days > 0 or not opening.start.fish_count
            for span in self.spans[tank]:
                if span.known:
                    self._total(span, history)

    def _weigh(self, span: Span) -> None:
        """Fish that left unweighed are taken at the projected mean, and their part of its error at the end."""
        if not span.steps:
            return
        last = span.steps[-1]
        error_g = last.record.weight_g - last.before.weight_g if span.known and last.record.weight_g else 0.0
        for (record, before, after), progress in zip(span.steps, span.progress(), strict=True):
            if record.change in ARRIVALS + DEPARTURES:
                mean_g = max(before.weight_g + error_g * progress, before.weight_g / 2)
                weight_g = record.weight_g or mean_g
                self.mass_g[record.id] = abs(after.fish_count - before.fish_count) * weight_g

    def _settle_moves(self, spans: list[Span]) -> None:
        """An unweighed move may be a grading. It takes the weight at which both tanks convert their feed alike.

        This is least squares on the spans' errors, solved by Gauss-Seidel. Fish that went into an empty tank and
        were weighed there at once get just that weight, since no growth can explain any of it.
        """
        span_of = {step.record.id: span for span in spans for step in span.steps}
        moves = [
            (record.id, source, span_of.get(record.id + ARRIVAL))
            for source in spans
            for record, _, _ in source.steps
            if record.change is Change.MOVED_OUT and not record.weight_g and self.mass_g[record.id]
        ]
        pairs = [(key, source, target) for key, source, target in moves if target]
        for key, source, target in sorted(pairs, key=lambda pair: pair[1].last, reverse=True):
            self.mass_g[key + ARRIVAL] = self.mass_g[key]
            if source.steps[-1].record.id == key and source.ended:
                source.known = target.known and source.days >= 0
        involved = {span for _, *ends in pairs for span in ends if span.known}
        errors = {span: self._gain_g(span) - _projected_gain_g(span) for span in involved}
        scales = {span: _scale_g(span) for span in involved}
        mean_g = dict(self.mass_g)
        settled = [(key, source, target) for key, source, target in pairs if source.known and target.known]
        for key, source, target in settled * SWEEPS:
            both = SPAN_SD**2 * (scales[source] + scales[target])
            out, into, prior = 1 / (both * scales[source]), 1 / (both * scales[target]), mean_g[key] ** -2
            pull = into * errors[target] - out * errors[source] + prior * (mean_g[key] - self.mass_g[key])
            more_g = max(pull / (out + into + prior), mean_g[key] / 5 - self.mass_g[key])
            self.mass_g[key] = self.mass_g[key + ARRIVAL] = self.mass_g[key] + more_g
            errors[source] += more_g
            errors[target] -= more_g
        unsettled = [(key, ends) for key, *ends in pairs if not all(span.known for span in ends)]
        for key, ends in unsettled:
            for span in ends:  # until the other tank is weighed, a grading cannot be told from growth
                if span.known and abs(errors[span]) > GRADED_SHARE * mean_g[key] + 3 * SPAN_SD * scales[span]:
                    span.known = False

    def _gain_g(self, span: Span) -> float:
        gain_g = span.steps[-1].after.biomass_g - span.start.biomass_g
        for record, _, _ in span.steps:
            if sign := (record.change in TAKEN_ALIVE) - (record.change in ARRIVALS):
                gain_g += sign * self.mass_g[record.id]
        return gain_g

    def _total(self, span: Span, history: StockHistory) -> None:
        span.gain_g = self._gain_g(span)
        recorded = history.feed_between(span.first, span.last)
        span.feed_g = sum(recorded) if len(recorded) >= LEAST_DAYS_RECORDED * span.days else None
        # The projection's error is shared by the fish at the end, and in part by those that left earlier.
        stock, last = span.start, span.steps[-1]
        biomass_g = last.before.biomass_g if last.after.fish_count else 0.0
        for (record, before, after), progress in zip(span.steps, span.progress(), strict=True):
            span.log_growth += math.log(before.weight_g / stock.weight_g)
            if record.change in TAKEN_ALIVE:
                biomass_g += (before.biomass_g - after.biomass_g) * progress
            stock = after
        if biomass_g > 0:
            span.log_growth += math.log(max(0.01, 1 + (span.gain_g - _projected_gain_g(span)) / biomass_g))


def _spans_of(history: StockHistory) -> list[Span]:
    spans = [Span(history.first)]
    for step in history.steps:
        (record, before, after), span = step, spans[-1]
        if not span.steps and not before.fish_count:
            span.start = before._replace(day=record.day)
        span.steps.append(step)
        if record.change is Change.WEIGHING or not after.fish_count:
            from_a_weight = bool(span.start.fish_count) or span.steps[0].record.change in ARRIVALS
            to_a_weight = bool(record.weight_g) or record.change is Change.DEATHS
            span.ended, span.known = True, from_a_weight and to_a_weight and span.days >= 0
            spans.append(Span(after))
    return spans


def _projected_gain_g(span: Span) -> float:
    """What the growth model added, less the fish that died or went missing."""
    stock, gain_g = span.start, 0.0
    for record, before, after in span.steps:
        gain_g += before.biomass_g - stock.biomass_g
        if record.change in (Change.DEATHS, Change.COUNT):
            gain_g += after.biomass_g - before.biomass_g
        stock = after
    return gain_g


def _scale_g(span: Span) -> float:
    """About how much the tank should have gained."""
    stocks = zip((span.start, *(step.after for step in span.steps)), span.steps, strict=False)
    return 1e-3 + sum(
        max(
            step.before.weight_g / stock.weight_g - 1,
            LEAST_DAILY_GAIN * (step.record.day - stock.day).days,
            0,
        )
        * stock.biomass_g
        for stock, step in stocks
    )
