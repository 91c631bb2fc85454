"""Whether a figure that a person gave may be a slip, and what it would do to the ration.

Each check answers with sentences for that person, and with none where the figure is ordinary. The bounds are our
judgement: wide enough for a farm's daily work, and narrow enough for a slipped digit or a wrong unit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from statistics import median

from feedctl.control.quantities import Quantity
from feedctl.control.ration.day_plan import DayPlan, FeedingRules, plan_day
from feedctl.control.ration.intake import Day
from feedctl.control.ration.stock import DEPARTURES, LEFT_OVER_MEAN, Change, Stock, StockHistory, StockRecord

FEW_FISH = 3  # a difference of so many is never in doubt
COUNT_RATIO = 1.5
WEIGHT_RATIO = 2.5  # allows for a poor sample, or an opening weight that was a guess
FASTEST_GROWTH = 0.06  # of the cube root of the weight in g, a day: 150 g to 360 g in a month
SINGLE_FISH_RATIO = 4  # from the median of its sample
DEATHS_SHARE = 0.25
MANY_DEATHS, MANY_DEATHS_SHARE = 100, 0.1
# A harvest that leaves under the first share is a full one, and one that leaves over the second is a partial one.
REMNANT_SHARES = 0.03, 0.2
RESTOCK_BIOMASS_RATIO = 4
OWN_OVER_TABLE, OWN_UNDER_TABLE = 4, 6
FRACTIONS_UNDER_TABLE = 30
RATION_RATIO = 5
HAND_FEED_RATIONS = 1.5
HOPPER_SHARES = 0.005, 1.2
REFILL_RATIO, REFILL_DAYS = 5, 60
KG_FOR_G = 500
MOST_TOLD = 3


@dataclass(frozen=True)
class ConfigFigures:
    """The figures in a tank's section that size its ration, under their keys."""

    fish_count: int
    fish_weight_g: float
    daily_ration_g: float | None = None
    feed_table: tuple[tuple[float, float], ...] | None = None
    max_daily_g: float | None = None
    count_has_decimals: bool = False


@dataclass(frozen=True)
class Basis:
    """What a tank's ration is worked out from."""

    rules: FeedingRules
    history: StockHistory
    today: date
    temp_c: float | None = None

    @property
    def stock(self) -> Stock:
        return self.history.on(max(self.today, self.history.latest.day))

    @property
    def plan(self) -> DayPlan:
        """Before appetite has raised anything."""
        stock = self.stock
        water = {} if self.temp_c is None else {Quantity.WATER_TEMP: self.temp_c}
        return plan_day(self.rules, [], Day(self.today, stock.fish_count, stock.weight_g, (), water))

    def with_records(self, records: Sequence[StockRecord]) -> "Basis":
        return replace(self, history=self.history.with_records(records))


def mass(grams: float) -> str:
    return f"{grams / 1000:,.1f} kg" if grams >= 10_000 else f"{float(f'{grams:.4g}'):,g} g"


def question(doubts: Sequence[str], before: Basis, after: Basis) -> str | None:
    """The doubts, and what the change would do to the ration."""
    if not doubts:
        return None
    told = list(doubts[:MOST_TOLD])
    if len(doubts) > MOST_TOLD:
        told.append(f"And {len(doubts) - MOST_TOLD} more.")
    old, new = before.plan, after.plan
    effect = f"go from {mass(old.ration_g)} to {mass(new.ration_g)}"
    effect += f", and its cap from {mass(old.cap_g)} to {mass(new.cap_g)}"
    if (old.ration_g, old.cap_g) == (new.ration_g, new.cap_g):
        effect = f"be {mass(new.ration_g)}, by {new.source}"
    return f"{' '.join(told)} The day's ration would {effect}."


def stock_question(
    before: Basis, records: Sequence[StockRecord], sample_g: Sequence[float] = ()
) -> str | None:
    """`sample_g` has the single fish of a weighing."""
    after, usual_g = before.with_records(records), median(sample_g or [0])
    strays = [
        f"One fish of {one_g:,g} g is {_times(one_g / usual_g)} the sample's median of {usual_g:,g} g."
        for one_g in sample_g
        if _apart(one_g, usual_g) > SINGLE_FISH_RATIO
    ]
    return question(strays + stock_doubts(before, after), before, after)


def stock_doubts(before: Basis, after: Basis) -> list[str]:
    """Of the records that `after` adds: each against the stock that it found, then all against today's."""
    known, opened = {record.id for record in before.history.records}, before.history.opening.day
    old, new = before.history.latest, after.history.latest
    doubts: dict[str, date] = {}
    overall = []
    for record, stock, _ in after.history.steps:
        if record.id in known:
            continue
        if record.change is Change.COUNT and record.day < opened:
            # A count from before the tank was set up is judged only by the opening count that it leads to.
            overall.append(_count_doubt(*(one.history.on(opened).fish_count for one in (before, after))))
        elif doubt := _record_doubt(stock, record):
            doubts[doubt] = record.day
        elif record.change is Change.WEIGHING and old.fish_count:
            overall.append(_weight_doubt(old, new.weighed_g, max(new.weighed_on, old.weighed_on)))
    dated = [doubt if day == after.today else f"On {day}: {doubt}" for doubt, day in doubts.items()]
    return dated or [doubt for doubt in dict.fromkeys(overall) if doubt]


def _record_doubt(stock: Stock, record: StockRecord) -> str | None:
    held, count = stock.fish_count, record.count or 0
    if record.change in DEPARTURES and count > held + FEW_FISH:
        return f"{count:,} fish would leave a tank that holds {held:,}."
    if not held:
        return None  # an empty tank may take any fish
    if record.change is Change.COUNT:
        return _count_doubt(held, count)
    if record.change is Change.RESTOCK:
        ratio = 1 + count * (record.weight_g or stock.weight_g) / stock.biomass_g
        if ratio > RESTOCK_BIOMASS_RATIO:
            return f"That is {ratio:,.0f} times the biomass of the {held:,} fish that the tank holds."
        return None
    if record.change is Change.DEATHS:
        share = MANY_DEATHS_SHARE if count >= MANY_DEATHS else DEATHS_SHARE
        if count > max(FEW_FISH, share * held):
            return f"{count:,} deaths are {count / held:.0%} of the {held:,} fish."
    if record.change is Change.HARVEST:
        full, partial = (share * held for share in REMNANT_SHARES)
        if max(FEW_FISH, full) < held - count < partial:
            return f"A harvest of {count:,} leaves {held - count:,} of the {held:,} fish."
    if not record.weight_g or record.change is Change.MOVED_IN:
        return None
    return _weight_doubt(stock, record.weight_g, record.day) or _remainder_doubt(stock, record)


def _remainder_doubt(stock: Stock, record: StockRecord) -> str | None:
    """A last few fish are not judged, since any error in the tank's mean falls on them."""
    left = stock.fish_count - (record.count or 0)
    taken_g = (record.count or 0) * (record.weight_g or 0)
    if record.change not in DEPARTURES or left < REMNANT_SHARES[1] * stock.fish_count:
        return None
    if LEFT_OVER_MEAN[0] <= (stock.biomass_g - taken_g) / (left * stock.weight_g) <= LEFT_OVER_MEAN[1]:
        return None
    return f"That takes {mass(taken_g)} of the tank's {mass(stock.biomass_g)}, and leaves {left:,} fish."


def _count_doubt(held: int, count: int) -> str | None:
    far = abs(count - held) > FEW_FISH and not 1 / COUNT_RATIO <= count / max(1, held) <= COUNT_RATIO
    if held and (far or not count):
        return f"The count is {count:,} fish, where the records have {held:,}."
    return None


def _weight_doubt(stock: Stock, weight_g: float, day: date) -> str | None:
    """Fish may have grown since an earlier weighing, or have been smaller before a later one."""
    last_g = stock.weighed_g
    if day >= stock.day and _apart(weight_g, stock.weight_g) <= WEIGHT_RATIO:
        return None
    grown_g = max(0.0, last_g ** (1 / 3) + FASTEST_GROWTH * (day - stock.weighed_on).days) ** 3
    if min(last_g / WEIGHT_RATIO, grown_g) <= weight_g <= max(last_g * WEIGHT_RATIO, grown_g):
        return None
    return (
        f"{weight_g:,g} g is {_times(weight_g / last_g)} the {last_g:,.4g} g of {stock.weighed_on}; "
        "it should be the mean of one fish, in grams."
    )


def _times(ratio: float) -> str:
    size = max(ratio, 1 / ratio)
    shown = f"{size:,.0f}" if size >= 10 else f"{size:.1f}"
    return f"{shown} times" if ratio >= 1 else f"1/{shown} of"


def ration_doubts(before: Basis | None, after: Basis, source: str = "The config") -> list[str]:
    """Of the farmer's own figures: against the species table, and against those that they replace."""
    stock, plan = after.stock, after.plan
    if not (plan.table_g and plan.ration_g) or (before and before.rules == after.rules):
        return []
    gives = f"{source} gives {mass(plan.ration_g)} a day"
    most_g = OWN_OVER_TABLE * after.rules.species.daily_g(stock.fish_count, stock.weight_g)
    old_g = replace(after, rules=before.rules).plan.ration_g if before else plan.ration_g
    nearer = _apart(plan.ration_g, plan.table_g) <= _apart(old_g, plan.table_g)
    if not plan.table_g / OWN_UNDER_TABLE <= plan.ration_g <= most_g and not (before and nearer):
        hint = " A feed_table is in percent, so 2% is written 2." if is_in_fractions(after) else ""
        return [
            f"{gives}, {_times(plan.ration_g / plan.table_g)} the species table's {mass(plan.table_g)}.{hint}"
        ]
    if _apart(plan.ration_g, old_g) >= RATION_RATIO and not nearer:
        return [f"{gives}, {_times(plan.ration_g / old_g)} what it gave."]
    return []


def table_question(before: Basis, rules: FeedingRules) -> str | None:
    """Of a feed's table, which `rules` have in place of the one before."""
    after = replace(before, rules=rules)
    return question(ration_doubts(before, after, "The table"), before, after)


def _apart(one: float, other: float) -> float:
    return max(one / other, other / one)


def is_in_fractions(basis: Basis) -> bool:
    plan = replace(basis, rules=replace(basis.rules, max_daily_g=None)).plan
    return bool(basis.rules.feed_table) and plan.ration_g < plan.table_g / FRACTIONS_UNDER_TABLE


def decimal_count_doubt(count: int) -> str:
    """In much of the world, 5.000 is five thousand."""
    return f"fish_count has a decimal point, and is read as {count} fish; write {count} or {1000 * count}."


def hand_feed_question(grams: float, fed_today_g: float, plan: DayPlan) -> str | None:
    left_g = plan.cap_g - fed_today_g - grams
    most_g = plan.ration_g * (HAND_FEED_RATIONS if left_g >= 0 else 1)
    if plan.ration_g / KG_FOR_G <= grams <= most_g:
        return None
    size = (
        f"{_times(grams / plan.ration_g)} the day's ration of {mass(plan.ration_g)}" if plan.ration_g else ""
    )
    return (
        f"{mass(grams)} is {size or 'feed for an empty tank'}. It would leave "
        f"{mass(left_g) if left_g > 0 else 'nothing'} of the day's cap of {mass(plan.cap_g)} for meals."
    )


def refill_question(grams: float, hopper_g: float | None, earlier_g: float, ration_g: float) -> str | None:
    """`earlier_g` is the largest refill so far, which stands in for a hopper of unknown size."""
    lasts = f" It would last {grams / ration_g:,.1f} days at today's ration." if ration_g else ""
    if hopper_g and not HOPPER_SHARES[0] <= grams / hopper_g <= HOPPER_SHARES[1]:
        return (
            f"{mass(grams)} is {_times(grams / hopper_g)} the {mass(hopper_g)} that the hopper holds.{lasts}"
        )
    if not hopper_g and earlier_g and grams > max(REFILL_RATIO * earlier_g, REFILL_DAYS * ration_g):
        return f"{mass(grams)} is {_times(grams / earlier_g)} the largest refill so far.{lasts}"
    return None


def treatment_question(percent: float, ration_g: float) -> str | None:
    if not 0 < percent < 1:
        return None
    return (
        f"{percent:g}% may be a fraction; half is written 50. "
        f"The day's ration would go from {mass(ration_g)} to {mass(ration_g * percent / 100)}."
    )
