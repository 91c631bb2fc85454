"""The report's figures, from the ledger and imported logs. It works with the daemon up or down."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple, TypeVar

from feedctl.config import Config
from feedctl.config.fields import suggestion
from feedctl.config.remote import board_name
from feedctl.control.alarms import BOARD
from feedctl.control.books.withdrawal import MedicineBook, Withdrawal
from feedctl.control.quantities import Quantity
from feedctl.control.ration.batches import Batch, batches_of
from feedctl.control.ration.conversion import Balance, Conversion, Span, growth_pct_per_day, spans_between
from feedctl.control.ration.intake import Served
from feedctl.control.ration.stock import Change
from feedctl.control.records import Kind, MealRecord, Reason
from feedctl.errors import BadValueError
from feedctl.store.books.medicine import read_medicine_book
from feedctl.store.books.stock import read_histories
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.history.meal_rows import MISSED, MISSED_SLOTS, select_meals
from feedctl.store.ledger import read_ledger
from feedctl.store.readings import DailyFigures, daily_figures

K = TypeVar("K")

IMPORTED = "imported log"  # stands for the feed's name
RECENT_DAYS = 7
SHOWN_WATER = (Quantity.WATER_TEMP, Quantity.OXYGEN)
ALWAYS_NOTED = (EntryKind.TREATMENT, EntryKind.COURSE, EntryKind.END, EntryKind.CONFIRMATION)

_TEACHING = tuple(reason.value for reason in Reason if Served(1, 1, reason).is_valid_intake)
_SENSED = f"(ordinary AND grams > 0 AND reason IN {_TEACHING})"
_SUMS = f"""tank, day, feed, total(grams), total(grams * (kind = '{Kind.HAND}')),
    total(grams * (price_per_kg IS NOT NULL)), total(grams * price_per_kg) / 1000, sum(served), {MISSED_SLOTS},
    total(grams * {_SENSED}), total(ration_g * {_SENSED}), group_concat(nullif(note, ''), ' | ')"""


class Amounts(NamedTuple):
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


class Line(NamedTuple):
    day: date
    tank: str
    feed: str
    amounts: Amounts
    notes: str = ""


def total(lines: Iterable[Line]) -> Amounts:
    return Amounts(*map(sum, zip(*(line.amounts for line in lines), strict=True)))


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
    water: DailyFigures  # each day's means
    withdrawals: list[Withdrawal]  # on the last day

    def mean_of(self, quantity: Quantity) -> float | None:
        values = [figures[quantity] for figures in self.water.values() if quantity in figures]
        return sum(values) / len(values) if values else None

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
    notes: list[tuple[date, str]]  # about the whole farm

    @property
    def lines(self) -> list[Line]:
        return sorted((line for tank in self.tanks for line in tank.lines), key=lambda line: line.day)


def build_report(config: Config, first: date, last: date, only: str | None = None) -> Report:
    """A tank that has left the config is still reported for the days when it was fed."""
    if first > last:
        raise BadValueError(f"--from {first} is after --to {last}")
    lines = _lines(config, first, last)
    if only is not None and only not in lines:
        raise BadValueError(f"there is no tank {only!r}; {suggestion(only, lines)}")
    histories = read_histories(config)
    balance, book = Balance(histories), read_medicine_book(config.state_dir, histories)
    missed = read_ledger(
        config.state_dir, MealRecord, f"{MISSED} AND day BETWEEN ? AND ?", str(first), str(last)
    )
    notes = _notes(config, first, last)
    tanks = [
        _tank(config, name, lines[name], missed, notes[name], book, balance.spans.get(name, []), first, last)
        for name in lines
        if only in (None, name)
    ]
    batches = [
        batch
        for batch in batches_of(histories, last, balance).values()
        if any(
            only in (None, stay.tank) and stay.first <= last and first <= stay.last for stay in batch.stays
        )
    ]
    return Report(board_name(config.mqtt), first, last, tanks, batches, notes[BOARD])


def _lines(config: Config, first: date, last: date) -> dict[str, list[Line]]:
    """By tank. A meal costs what its feed did at the time or, if it had no price then, what it does now."""
    lines: dict[str, list[Line]] = {name: [] for name in config.tanks}
    where, then = "kind != ? AND day BETWEEN ? AND ?", "GROUP BY day, tank, feed ORDER BY day, min(rowid)"
    rows = select_meals(config, _SUMS, where, Kind.CALIBRATION, str(first), str(last), then=then)
    for tank, day, name, *sums, notes in rows:
        amounts, feed = Amounts(*sums), config.feeds.get(name)
        if feed and feed.price_per_kg:
            cost = amounts.priced_cost + feed.price_per_kg * (amounts.feed_g - amounts.priced_g) / 1000
            amounts = amounts._replace(priced_g=amounts.feed_g, priced_cost=cost)
        lines.setdefault(tank, []).append(Line(date.fromisoformat(day), tank, name, amounts, notes or ""))
    return lines


def _with_imported(tank: str, lines: list[Line], logged: DailyFigures) -> list[Line]:
    """An imported log fills the days on which feedctl fed nothing."""
    fed = {line.day for line in lines if line.amounts.feed_g}
    imported = [
        Line(day, tank, IMPORTED, Amounts(figures[Quantity.FEED]))
        for day, figures in logged.items()
        if day not in fed and Quantity.FEED in figures
    ]
    return sorted(lines + imported, key=lambda line: line.day)


def _notes(config: Config, first: date, last: date) -> dict[str, list[tuple[date, str]]]:
    """By tank: every record that a person typed a note on, and every treatment that touches these days."""
    where = f"""(note != '' OR kind IN ({", ".join("?" * len(ALWAYS_NOTED))})) AND NOT undone
        AND coalesce(json_extract(figures, '$.since'), day) <= ?
        AND coalesce(json_extract(figures, '$.until'), day) >= ?"""
    notes = defaultdict(list)
    for one in read_ledger(config.state_dir, Entry, where, *ALWAYS_NOTED, str(last), str(first)):
        what = one.summary[0].upper() + one.summary[1:]
        notes[one.tank].append((one.day, f"{what}: {one.note}" if one.note else what))
    return notes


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
    lines: list[Line],
    missed: list[MealRecord],
    notes: list[tuple[date, str]],
    book: MedicineBook,
    spans: list[Span],
    first: date,
    last: date,
) -> TankFigures:
    figures = daily_figures(config.state_dir, name, first, (Quantity.FEED, *SHOWN_WATER))
    logged = {day: figures[day] for day in sorted(figures) if day <= last}
    lines, history = _with_imported(name, lines, logged), book.histories.get(name)
    within = [record for record in (history.records if history else ()) if first <= record.day <= last]
    weights_g, spans = _weights_g(spans), spans_between(spans, first, last)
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
        missed=[meal for meal in missed if meal.tank == name],
        notes=notes,
        water=logged,
        withdrawals=book.withdrawals(name, last),
    )
