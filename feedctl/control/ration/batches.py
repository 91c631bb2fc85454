"""Batches: fish that were stocked together, followed through every move until their harvest.

Batches that share a tank are taken to be well mixed. Each has its share of the fish that leave, and its share by
weight of the feed and the gain.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

from feedctl.control.ration.conversion import Balance, Conversion, Histories, Span
from feedctl.control.ration.stock import ARRIVAL, ARRIVALS, Change, Step, StockHistory, StockRecord


class Stay(NamedTuple):
    tank: str
    first: date
    last: date  # included


class Fish(NamedTuple):
    number: float = 0.0  # a fraction, where batches are mixed
    mass_g: float = 0.0

    def plus(self, other: "Fish") -> "Fish":
        return Fish(self.number + other.number, self.mass_g + other.mass_g)

    def part(self, share: "Fish") -> "Fish":
        return Fish(self.number * share.number, self.mass_g * share.mass_g)

    @property
    def weight_g(self) -> float | None:
        return self.mass_g / self.number if self.number else None


Shares = dict[str, Fish]  # each batch's share of a tank's fish, by number and by weight


@dataclass
class Batch:
    name: str
    stocked_on: date
    supplier: str = ""
    stocked: Fish = field(default_factory=Fish)
    died: Fish = field(default_factory=Fish)
    missing: float = 0.0  # fish that counts did not find; under 0 if they found more
    harvests: list[tuple[StockRecord, Fish]] = field(default_factory=list)
    tanks: dict[str, Fish] = field(default_factory=dict)  # where it is now
    stays: list[Stay] = field(default_factory=list)
    feed_g: float = 0.0  # all that it has had
    spans: dict[Span, float] = field(default_factory=dict)  # the known ones, and its share of each

    @property
    def harvested(self) -> Fish:
        return _total([fish for _, fish in self.harvests])

    @property
    def standing(self) -> Fish:
        return _total(list(self.tanks.values()))

    @property
    def conversion(self) -> Conversion | None:
        return Conversion.of(self.spans)

    @property
    def growth_pct_per_day(self) -> float | None:
        """The specific growth rate, in which each tank counts by its fish."""
        fish = {span: share * span.most_fish for span, share in self.spans.items()}
        days = sum(count * span.days for span, count in fish.items())
        return 100 * sum(count * span.log_growth for span, count in fish.items()) / days if days else None


def _total(parts: list[Fish]) -> Fish:
    return Fish(sum(part.number for part in parts), sum(part.mass_g for part in parts))


def default_name(tank: str, day: date) -> str:
    return f"{tank}-{day}"


def stays_of(histories: Histories, tank: str, day: date) -> list[Stay]:
    """Everywhere that any of the fish in `tank` on `day` have been."""
    stays, seen = [], set()
    pending = [(tank, day, histories[tank].steps_through(day))] if histories[tank].on(day).fish_count else []
    while pending:
        tank, last, steps = pending.pop()
        first = min(histories[tank].opening.day, steps[0].record.day if steps else last)
        for record, before, _ in reversed(steps):
            if record.change is Change.MOVED_IN and record.id not in seen:
                seen.add(record.id)
                pending += _source_of(histories, record)
            if not before.fish_count:
                first = record.day
                break
        stays.append(Stay(tank, first, last))
    return sorted(set(stays), key=lambda stay: (stay.first, stay.last, stay.tank))


def _source_of(histories: Histories, arrival: StockRecord) -> list[tuple[str, date, list[Step]]]:
    """The tank that they left, with its steps up to the move."""
    for tank, history in histories.items():
        steps = history.steps_through(arrival.day)
        while steps and steps[-1].record.day == arrival.day:
            if steps.pop().record.id + ARRIVAL == arrival.id:
                return [(tank, arrival.day, steps)]
    return []


def batches_of(histories: Histories, today: date, balance: Balance | None = None) -> dict[str, Batch]:
    """Oldest first."""
    balance = balance or Balance(histories)
    batches: dict[str, Batch] = {}
    tanks = {name: _Tank(name, history, batches) for name, history in histories.items()}
    steps = [(tank, span, step) for tank in tanks for span in balance.spans[tank] for step in span.steps]
    steps.sort(key=lambda one: (one[2].record.day, one[2].record.entered_s, one[2].record.id[-1] == ARRIVAL))
    moving: dict[str, Shares] = {}
    for name, span, step in steps:
        tank, (record, before, after) = tanks[name], step
        if record.day > today:
            break
        fish = Fish(abs(after.fish_count - before.fish_count), balance.mass_g.get(record.id, 0.0))
        if record.change is Change.DEATHS:
            tank.died = tank.died.plus(fish)
            if after.fish_count:  # most records are these, and they change no share
                continue
        tank.share_out(record.day)
        if record.change is Change.MOVED_OUT:
            moving[record.id + ARRIVAL] = tank.shares
        if record.change in ARRIVALS and fish.number:
            tank.take_in(step, fish, moving.get(record.id) or tank.start_batch(record, fish))
        elif after.fish_count and not before.fish_count:  # a count of a tank that was thought empty
            fish = Fish(after.fish_count, after.biomass_g)
            tank.take_in(step, fish, tank.start_batch(record, fish))
        else:
            tank.account_for(step, fish)
        if span.ended and step is span.steps[-1]:
            tank.close(span)
        if not after.fish_count:
            tank.vacate(record.day)
    for tank in tanks.values():
        tank.finish(today)
    return dict(sorted(batches.items(), key=lambda item: item[1].stocked_on))


class _Tank:
    """One tank's batches, as the records are read in order."""

    def __init__(self, name: str, history: StockHistory, batches: dict[str, Batch]) -> None:
        self.shares: Shares = {}
        self.died = Fish()  # since they were last shared out
        self._name, self._history, self._batches = name, history, batches
        self._fed_until = min([history.first.day, *(step.record.day for step in history.steps[:1])])
        self._since: dict[str, date] = {}
        self._span_feed_g: dict[str, float] = defaultdict(float)
        if (first := history.first).fish_count:
            opening = StockRecord("", name, first.day, Change.RESTOCK, 0)
            self.shares = self.start_batch(opening, Fish(first.fish_count, first.biomass_g))
            self._since = dict.fromkeys(self.shares, self._fed_until)

    def start_batch(self, record: StockRecord, fish: Fish) -> Shares:
        name = record.batch or default_name(self._name, record.day)
        batch = self._batches.setdefault(name, Batch(name, record.day))
        batch.stocked, batch.supplier = batch.stocked.plus(fish), batch.supplier or record.supplier
        return {name: Fish(1, 1)}

    def share_out(self, day: date) -> None:
        """The deaths so far, and the feed up to that morning."""
        feed_g = sum(self._history.feed_between(self._fed_until, day))
        died, self.died, self._fed_until = self.died, Fish(), day
        for name, share in self.shares.items():
            self._batches[name].died = self._batches[name].died.plus(died.part(share))
            self._batches[name].feed_g += feed_g * share.mass_g
            self._span_feed_g[name] += feed_g * share.mass_g

    def take_in(self, step: Step, fish: Fish, theirs: Shares) -> None:
        held = Fish(step.before.fish_count, step.before.biomass_g)
        parts = {name: held.part(share) for name, share in self.shares.items()}
        for name, share in theirs.items():
            parts[name] = parts.get(name, Fish()).plus(fish.part(share))
            self._since.setdefault(name, step.record.day)
        whole = held.plus(fish)
        self.shares = {
            name: part.part(Fish(1 / whole.number, 1 / whole.mass_g)) for name, part in parts.items()
        }

    def account_for(self, step: Step, fish: Fish) -> None:
        for name, share in self.shares.items():
            batch = self._batches[name]
            if step.record.change is Change.HARVEST:
                batch.harvests.append((step.record, fish.part(share)))
            elif step.record.change is Change.COUNT:
                batch.missing += (step.before.fish_count - step.after.fish_count) * share.number

    def close(self, span: Span) -> None:
        feed_g = sum(self._span_feed_g.values())
        for name, share in self.shares.items() if span.known else ():
            self._batches[name].spans[span] = self._span_feed_g[name] / feed_g if feed_g else share.mass_g
        self._span_feed_g.clear()

    def vacate(self, day: date) -> None:
        for name, first in self._since.items():
            self._batches[name].stays.append(Stay(self._name, first, day))
        self.shares, self._since = {}, {}

    def finish(self, today: date) -> None:
        self.share_out(today + timedelta(1))
        stock = self._history.on(today)
        for name, share in self.shares.items():
            self._batches[name].tanks[self._name] = Fish(stock.fish_count, stock.biomass_g).part(share)
        self.vacate(today)
