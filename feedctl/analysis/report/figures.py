"""The report's figures, from the ledger and imported logs. It works with the daemon up or down."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from datetime import date
from typing import TypeVar

from feedctl.config import Config
from feedctl.config.fields import suggestion
from feedctl.config.remote import board_name
from feedctl.control.quantities import Quantity
from feedctl.control.ration.batches import Batch, batches_of
from feedctl.control.ration.conversion import Balance, Conversion, Span, growth_pct_per_day, spans_between
from feedctl.control.ration.intake import Served
from feedctl.control.ration.stock import Change, StockHistory
from feedctl.control.records import Kind, MealRecord, Reason
from feedctl.errors import BadValueError
from feedctl.store.ledger import read_ledger
from feedctl.store.readings import daily_figures
from feedctl.store.stock import read_histories

K = TypeVar("K")

IMPORTED = "imported log"  # stands for the feed's name
RECENT_DAYS = 7


@dataclass(frozen=True)
class Amounts:
    feed_g: float = 0.0
    by_hand_g: float = 0.0
    priced_g: float = 0.0
    priced_cost: float = 0.0
    meals: int = 0
    missed: int = 0
    sensed_g: float = 0.0  # in the meals that appetite ended
    sensed_ration_g: float = 0.0  # of those same meals

    @property
    def cost(self) -> float | None:
        """None unless all of the feed has a price: a part would pass for the whole."""
        return self.priced_cost if self.priced_g >= self.feed_g - 1e-6 else None

    @property
    def appetite_pct(self) -> float | None:
        return 100 * self.sensed_g / self.sensed_ration_g if self.sensed_ration_g else None


_SUMMED = [field.name for field in fields(Amounts)]


@dataclass(frozen=True)
class Line:
    day: date
    tank: str
    feed: str
    amounts: Amounts
    notes: tuple[str, ...] = ()


def total(lines: Iterable[Line]) -> Amounts:
    parts = [line.amounts for line in lines]
    return Amounts(*(sum(getattr(part, name) for part in parts) for name in _SUMMED))


def totals_by(key: Callable[[Line], K], lines: Iterable[Line]) -> dict[K, Amounts]:
    groups: dict[K, list[Line]] = defaultdict(list)
    for line in lines:
        groups[key(line)].append(line)
    return {name: total(group) for name, group in groups.items()}


@dataclass(frozen=True)
class TankFigures:
    name: str
    lines: list[Line]
    amounts: Amounts
    recent: Amounts  # of the last days
    fish_count: int | None  # at the end
    deaths: int
    weights_g: dict[date, float]
    growth_pct_per_day: float | None
    conversion: Conversion | None
    missed: list[MealRecord]
    notes: list[tuple[date, str]]

    @property
    def last_weighed_g(self) -> float | None:
        return next(reversed(self.weights_g.values()), None)


@dataclass(frozen=True)
class Report:
    unit: str
    first: date
    last: date
    tanks: list[TankFigures]
    batches: list[Batch]  # that had fish in those tanks on those days, each from its stocking through `last`

    @property
    def lines(self) -> list[Line]:
        return sorted((line for tank in self.tanks for line in tank.lines), key=lambda line: line.day)


def build_report(config: Config, first: date, last: date, only: str | None = None) -> Report:
    """A tank that has left the config is still reported for the days when it was fed."""
    if first > last:
        raise BadValueError(f"--from {first} is after --to {last}")
    meals: dict[str, list[MealRecord]] = {name: [] for name in config.tanks}
    for meal in _meals(config, first, last):
        meals.setdefault(meal.tank, []).append(meal)
    if only is not None and only not in meals:
        raise BadValueError(f"there is no tank {only!r}; {suggestion(only, meals)}")
    histories = read_histories(config)
    balance = Balance(histories)
    tanks = [
        _tank(config, name, meals[name], histories.get(name), balance.spans.get(name, []), first, last)
        for name in meals
        if only in (None, name)
    ]
    batches = [
        batch
        for batch in batches_of(histories, last, balance).values()
        if any(
            only in (None, stay.tank) and stay.first <= last and first <= stay.last for stay in batch.stays
        )
    ]
    return Report(board_name(config.mqtt), first, last, tanks, batches)


def _meals(config: Config, first: date, last: date) -> list[MealRecord]:
    where = "kind != ? AND day BETWEEN ? AND ?"
    values = [Kind.CALIBRATION, first.isoformat(), last.isoformat()]
    return read_ledger(config.state_dir, MealRecord, where, *values)


def _is_missed(meal: MealRecord) -> bool:
    return not meal.served and meal.reason is not Reason.FASTING


def _lines(config: Config, tank: str, meals: list[MealRecord], first: date, last: date) -> list[Line]:
    """An imported log fills the days on which feedctl fed nothing."""
    groups: dict[tuple[date, str], list[MealRecord]] = defaultdict(list)
    for meal in meals:
        groups[meal.day, meal.feed].append(meal)
    lines = [
        Line(day, tank, feed, _amounts(config, group), tuple(one.note for one in group if one.note))
        for (day, feed), group in groups.items()
    ]
    fed = {line.day for line in lines if line.amounts.feed_g}
    for day, figures in daily_figures(config.state_dir, tank, first).items():
        if day <= last and day not in fed and Quantity.FEED in figures:
            lines.append(Line(day, tank, IMPORTED, Amounts(figures[Quantity.FEED])))
    return sorted(lines, key=lambda line: line.day)


def _amounts(config: Config, meals: list[MealRecord]) -> Amounts:
    """Of one feed. A meal costs what its feed did at the time or, if it had no price then, what it does now."""
    feed = config.feeds.get(meals[0].feed)
    priced = [
        (one.grams, price) for one in meals if (price := one.price_per_kg or (feed and feed.price_per_kg))
    ]
    sensed = [one for one in meals if one.reason and Served.of(one).is_valid_intake]
    return Amounts(
        feed_g=sum(one.grams for one in meals),
        by_hand_g=sum(one.grams for one in meals if one.kind is Kind.HAND),
        priced_g=sum(grams for grams, _ in priced),
        priced_cost=sum(grams * price / 1000 for grams, price in priced),
        meals=sum(one.served for one in meals),
        missed=sum(map(_is_missed, meals)),
        sensed_g=sum(one.grams for one in sensed),
        sensed_ration_g=sum(one.ration_g for one in sensed),
    )


def _weights_g(spans: list[Span]) -> dict[date, float]:
    """At each weighing, at the stocking of an empty tank, and at the harvest that empties it."""
    weights_g = {span.first: span.start.weight_g for span in spans[:1] if span.start.fish_count}
    for record, before, after in (step for span in spans for step in span.steps):
        first = record.change is Change.RESTOCK and not before.fish_count
        last = record.change is Change.HARVEST and not after.fish_count
        if record.weight_g and (first or last or record.change is Change.WEIGHING):
            weights_g[record.day] = record.weight_g
    return dict(sorted(weights_g.items()))


def _tank(
    config: Config,
    name: str,
    meals: list[MealRecord],
    history: StockHistory | None,
    spans: list[Span],
    first: date,
    last: date,
) -> TankFigures:
    lines = _lines(config, name, meals, first, last)
    within = [record for record in (history.records if history else ()) if first <= record.day <= last]
    weights_g, spans = _weights_g(spans), spans_between(spans, first, last)
    notes = [(one.day, f"{one.change.capitalize()}: {one.note}") for one in within if one.note]
    notes += [(one.day, f"By hand: {one.note}") for one in meals if one.kind is Kind.HAND and one.note]
    return TankFigures(
        name=name,
        lines=lines,
        amounts=total(lines),
        recent=total(line for line in lines if (last - line.day).days < RECENT_DAYS),
        fish_count=history.on(last).fish_count if history else None,
        deaths=sum(one.count or 0 for one in within if one.change is Change.DEATHS),
        weights_g={day: weight_g for day, weight_g in weights_g.items() if first <= day <= last},
        growth_pct_per_day=growth_pct_per_day(spans),
        conversion=Conversion.of(dict.fromkeys(spans, 1.0)),
        missed=list(filter(_is_missed, meals)),
        notes=notes,
    )
