"""Kinds of meal to try a policy on, drawn from a seed, and the loop that serves one."""

from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from random import Random

from feedctl.control.meal_plan import CAP_OVER_RATION, TICK_S, MealPlan
from feedctl.meal import Meal
from feedctl.sim.tank import Conditions, FishModel, Stock, Tank

WASTE_AFTER_S = 60


class Kind(StrEnum):
    ORDINARY = "ordinary"
    BIG = "big"
    KNOCKS = "knocks"
    FAINT = "faint"
    POOR = "poor"
    OFF_FEED = "off-feed"
    RAIN = "rain"
    PRODUCTION = "production"
    SLOW_FEEDER = "slow-feeder"
    PORTION = "portion"
    PORTION_FULL = "portion-full"
    POOR_SPLASH = "poor-splash"
    OFF_FEED_SPLASH = "off-feed-splash"

    @property
    def words(self) -> str:
        return _WORDS[self]

    @property
    def usually(self) -> "Kind":
        """The kind of this tank's meals on other days."""
        if self in (Kind.POOR_SPLASH, Kind.OFF_FEED_SPLASH):
            return Kind.POOR_SPLASH
        return self if self in (Kind.BIG, Kind.FAINT, Kind.PRODUCTION, Kind.SLOW_FEEDER) else Kind.ORDINARY


_WORDS = {
    Kind.ORDINARY: "Ordinary",
    Kind.BIG: "Twelve times the fish",
    Kind.KNOCKS: "Knocks and an aerator",
    Kind.FAINT: "Faint signal",
    Kind.POOR: "Poor appetite",
    Kind.OFF_FEED: "Off their feed",
    Kind.RAIN: "Rain in mid-meal",
    Kind.PRODUCTION: "Half a tonne, at 20 g/s",
    Kind.SLOW_FEEDER: "Half a tonne, at 2 g/s",
    Kind.PORTION: "A portion, to hungry fish",
    Kind.PORTION_FULL: "A portion, to full fish",
    Kind.POOR_SPLASH: "Poor appetite, with splash",
    Kind.OFF_FEED_SPLASH: "Off their feed, with splash",
}
_USUAL_APPETITE = (0.55, 1.15)  # shares of the ration
_APPETITE = {
    Kind.RAIN: (0.3, 0.6),
    **dict.fromkeys([Kind.POOR, Kind.POOR_SPLASH], (0.15, 0.4)),
    **dict.fromkeys([Kind.OFF_FEED, Kind.OFF_FEED_SPLASH, Kind.PORTION_FULL], (0.0, 0.0)),
}
_TOP_RATE_G_S = {Kind.BIG: 5.0, Kind.PRODUCTION: 20.0, Kind.SLOW_FEEDER: 2.0}
_PRODUCTION_G, _PRODUCTION_MEAL = 500_000, 0.0033  # the biomass, and a meal's share of it
_PORTIONS_IN_MEAL = 24  # of a tank that has two meals a day


def draw_trial(
    kind: Kind, seed: int, model: FishModel = FishModel.SCHOOL, conditions: Conditions | None = None
) -> tuple[Tank, MealPlan]:
    """A tank and the plan for its meal. The kind adds its own disturbances to `conditions`."""
    rng = Random(f"trial {seed}")
    count, weight_g = rng.randint(20, 60) * (12 if kind is Kind.BIG else 1), rng.uniform(50, 300)
    pellet_mm = 3 if weight_g < 100 else 5 if weight_g < 230 else 7
    ration_g = count * weight_g * rng.uniform(0.018, 0.028)
    if kind in (Kind.PRODUCTION, Kind.SLOW_FEEDER):
        count, ration_g = round(_PRODUCTION_G / weight_g), _PRODUCTION_MEAL * _PRODUCTION_G
    appetite_g = ration_g * rng.uniform(*_APPETITE.get(kind, _USUAL_APPETITE))
    max_rate_g_s = _TOP_RATE_G_S.get(kind) or rng.uniform(1, 3)
    if kind in (Kind.PORTION, Kind.PORTION_FULL):
        ration_g /= _PORTIONS_IN_MEAL
    conditions = conditions or Conditions()
    conditions = replace(
        conditions,
        knocks=conditions.knocks or kind is Kind.KNOCKS,
        aerator=conditions.aerator or kind is Kind.KNOCKS,
        faint=conditions.faint or kind is Kind.FAINT,
        rain=conditions.rain or kind is Kind.RAIN,
        splash=rng.uniform(2, 4) / max_rate_g_s if kind.usually is Kind.POOR_SPLASH else conditions.splash,
    )
    tank = Tank(Stock(count, weight_g, pellet_mm, appetite_g), seed, model, conditions)
    cap_g = CAP_OVER_RATION * ration_g
    return tank, MealPlan(ration_g, cap_g, ration_g / 2, max_rate_g_s, count, weight_g, pellet_mm)


def ordinary_meals(
    kind: Kind, seed: int, model: FishModel, conditions: Conditions, count: int
) -> Iterator[tuple[Tank, MealPlan]]:
    """The meals that a trial's tank has had before it, in calm water and with appetites that vary."""
    tank, plan = draw_trial(kind.usually, seed, model, conditions)
    rng = Random(f"earlier {seed}")
    for _ in range(count):
        tank.next_meal(plan.ration_g * rng.uniform(*_USUAL_APPETITE), conditions, rng.getrandbits(32))
        yield tank, plan


def serve(meal: Meal, tank: Tank) -> Iterator[float]:
    """Run a meal to its end. Yields, for each tick, the rate under which `tank.samples` was read."""
    rate_g_s = 0.0
    while not meal.finished:
        tank.step(rate_g_s * TICK_S)
        yield rate_g_s
        rate_g_s = meal.tick(tank.samples)


def settle(tank: Tank) -> None:
    """Let the minute pass after which uneaten feed counts as waste."""
    for _ in range(round(WASTE_AFTER_S / TICK_S)):
        tank.step()
