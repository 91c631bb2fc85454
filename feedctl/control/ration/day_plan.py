"""How much a day and a meal should be, and how much they may be."""

import json
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from feedctl.control.meal_plan import CAP_OVER_RATION
from feedctl.control.models.gate import Mode
from feedctl.control.quantities import Quantity
from feedctl.control.ration.feed_table import FeedTable
from feedctl.control.ration.intake import Day, Expectation, IntakeModel, average_g, expect, recent
from feedctl.control.ration.species import SPECIES, Curve, Species, look_up
from feedctl.control.ration.warning import PoorAppetite, poor_appetite

DAY_CAP_OVER_FARMERS = 1.5
DAY_CAP_OVER_TABLE = 2.0
DOUBTFUL_OVER_TABLE = 1.5
BLIND_SHARE = 0.5
LEAST_EXPECTED_SHARE = 0.5  # of the ration, so that sick days cannot shrink timed meals for good
LIFT_STEP = 1.15  # after a day on which the fish were still keen at a cap
HELD_DAYS = 3
DOUBTED_DAYS = 7  # after a meal that may have gone uneaten


@dataclass(frozen=True)
class FeedingRules:
    """What the farmer has set for a tank."""

    species: Species
    daily_ration_g: float | None = None
    feed_table: Curve | None = None  # fish weight in g -> % of body weight a day, at the best temperature
    max_daily_g: float | None = None
    may_raise_ration: bool = False  # the opt-in that lets appetite raise the farmer's figure
    table_of_feed: FeedTable | None = None  # gives way to the tank's own figure or table

    @property
    def adjustable(self) -> bool:
        return self.may_raise_ration or not (self.daily_ration_g or self.feed_table or self.table_of_feed)

    @property
    def basis(self) -> int:
        """Changes when the farmer changes what the ration is worked out from."""
        table = self.feed_table or (self.table_of_feed and self.table_of_feed.rows)
        return zlib.crc32(json.dumps([self.species.name, self.daily_ration_g or table]).encode())

    def ration_g(self, fish_count: int, fish_weight_g: float, temp_c: float | None) -> float:
        """For a day, before appetite has raised it."""
        return _starting_ration(self, fish_count, fish_weight_g, temp_c)[0]

    def poor_appetite(self, days: Sequence[Day]) -> PoorAppetite | None:
        def ration_g(day: Day) -> float:
            own_g = self.ration_g(day.fish_count, day.fish_weight_g, day.readings.get(Quantity.WATER_TEMP))
            return min(own_g, self.max_daily_g or math.inf)

        return poor_appetite(days, self.species, ration_g)

    def doubt(self, fish_count: int, fish_weight_g: float) -> str | None:
        """A question for the farmer, if their figure is far over the species table."""
        table_g = self.species.daily_g(fish_count, fish_weight_g)
        own_g, _, source = _starting_ration(self, fish_count, fish_weight_g, None)
        if not own_g > DOUBTFUL_OVER_TABLE * table_g > 0:
            return None
        return (
            f"{source.capitalize()} gives {own_g:.0f} g a day, {own_g / table_g:.1f} times the species "
            f"table's {table_g:.0f} g. Check it, and the count and weight of the fish."
        )


@dataclass(frozen=True)
class MealAmounts:
    ration_g: float
    cap_g: float
    blind_g: float  # what the meal is topped up to when no sensor can tell how the fish are eating
    expected_g: float | None  # paces the meal, and is the size of a timed one


@dataclass(frozen=True)
class DayPlan:
    """A tank's figures for one day. Store it: the next day's plan carries on from it."""

    date: date
    ration_g: float
    cap_g: float
    source: str  # where the ration came from, in a farmer's words
    cap_source: str
    expectation: Expectation
    held_days: int  # days running on which the fish were keen at a cap that could not rise
    lift: float  # how far appetite has raised the ration
    adjustable: bool
    table_g: float
    rules_basis: int | None = None  # None in a plan that the first release stored
    poor: PoorAppetite | None = None  # before today

    @property
    def held_at_cap(self) -> bool:
        return self.held_days >= HELD_DAYS

    def meal(self, share: float, usual_g: float | None = None, timed: bool = False) -> MealAmounts:
        """`usual_g` is what this meal of the day usually takes."""
        ration_g = share * self.ration_g
        cap_g = min(CAP_OVER_RATION * ration_g, self.cap_g)
        blind_g = min(BLIND_SHARE * (ration_g if usual_g is None else usual_g), ration_g, cap_g)
        if (day_g := self.expectation.grams) is None or (timed and not self.adjustable):
            return MealAmounts(ration_g, cap_g, blind_g, None)
        expected_g = min(max(share * day_g, LEAST_EXPECTED_SHARE * ration_g), cap_g)
        return MealAmounts(ration_g, cap_g, blind_g, expected_g or None)


def plan_day(
    rules: FeedingRules,
    history: Sequence[Day],
    today: Day,
    last: DayPlan | None = None,
    model: IntakeModel | None = None,
    mode: Mode = Mode.AUTO,
) -> DayPlan:
    """`history` is oldest first, and `last` is the latest plan from before today.

    The same arguments give the same plan, so call it again after a restart or a change of stock.
    """
    days = recent(history, today)
    lived = next((day for day in days if last and day.date == last.date), None)
    restocked = last and lived is None and any(day.date == last.date < today.date for day in history)
    if restocked or today.fish_count <= 0:
        last = lived = None
    before = last.expectation if last else Expectation()
    expectation = expect(days, today, before, lived.intake_g if lived else None, model, mode)

    count, weight_g, temp_c = today.fish_count, today.fish_weight_g, today.readings.get(Quantity.WATER_TEMP)
    table_g = rules.species.daily_g(count, weight_g, temp_c)
    base_g, cap_over, source = _starting_ration(rules, count, weight_g, temp_c)
    cap_g, cap_source = cap_over * base_g, f"{cap_over:g} × {source}"
    if rules.max_daily_g is not None:
        cap_g, cap_source = rules.max_daily_g, "your max_daily_g"

    # Cooler water or fewer fish lower the table at once and the average only later.
    shrink = min(1.0, table_g / last.table_g) if last and last.table_g > 0 else 1.0
    # The meals' caps together reach the day's cap at this lift, so there is no use in more.
    room = max(1.0, cap_g / (CAP_OVER_RATION * base_g)) if rules.adjustable and base_g > 0 else 1.0
    lift, held_days = 1.0, 0
    if last and last.rules_basis in (rules.basis, None):
        lift, held_days = _after_keen_meals(last, lived, room)
        if (
            last.rules_basis is None and table_g > last.table_g
        ):  # the table itself now gives what the lift did
            lift = max(1.0, lift * last.table_g / table_g)
    if expectation.grams is not None and base_g > 0:
        eaten_g = expectation.grams
        if any(day.may_be_uneaten for day in days[-DOUBTED_DAYS:]):  # such days raise no ration
            eaten_g = min(eaten_g, average_g([day for day in days if not day.may_be_uneaten], today) or 0.0)
        lift = max(lift, min(shrink * eaten_g / base_g, room))
    if lift >= 1.005:
        source += f", raised {lift - 1:.0%} by appetite"
    if lift * base_g > cap_g:
        source += ", cut to your max_daily_g"

    return DayPlan(
        date=today.date,
        ration_g=min(lift * base_g, cap_g),
        cap_g=cap_g,
        source=source,
        cap_source=cap_source,
        expectation=expectation,
        held_days=held_days,
        lift=lift,
        adjustable=rules.adjustable,
        table_g=table_g,
        rules_basis=rules.basis,
        poor=rules.poor_appetite(days) if count > 0 else None,
    )


def _starting_ration(
    rules: FeedingRules, fish_count: int, fish_weight_g: float, temp_c: float | None
) -> tuple[float, float, str]:
    """The day's ration, the day's cap as a multiple of it, and where it came from."""
    if fish_count <= 0:
        return 0.0, DAY_CAP_OVER_TABLE, "an empty tank"
    if rules.daily_ration_g is not None:
        return rules.daily_ration_g, DAY_CAP_OVER_FARMERS, "your figure"
    if rules.feed_table:
        percent = look_up(rules.feed_table, fish_weight_g) * rules.species.temp_factor(temp_c)
        return fish_count * fish_weight_g * percent / 100, DAY_CAP_OVER_FARMERS, "your feed table"
    if rules.table_of_feed:
        percent = rules.table_of_feed.percent(rules.species, fish_weight_g, temp_c)
        return fish_count * fish_weight_g * percent / 100, DAY_CAP_OVER_FARMERS, "the feed's table"
    source = "the species table" if rules.species.name in SPECIES else "a general table"
    return rules.species.daily_g(fish_count, fish_weight_g, temp_c), DAY_CAP_OVER_TABLE, source


def _after_keen_meals(last: DayPlan, lived: Day | None, room: float) -> tuple[float, int]:
    """The lift, which may be `room` at most, and the days running on which it could not rise."""
    if lived and lived.keen_at_cap:
        return min(LIFT_STEP * last.lift, room), 0 if last.lift < room - 1e-6 else last.held_days + 1
    return min(last.lift, room), 0 if lived and lived.intake_g is not None else last.held_days
