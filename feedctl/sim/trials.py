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

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = {
    Kind.ORDINARY: "Ordinary",
    Kind.BIG: "Twelve times the fish",
    Kind.KNOCKS: "Knocks and an aerator",
    Kind.FAINT: "Faint signal",
    Kind.POOR: "Poor appetite",
    Kind.OFF_FEED: "Off their feed",
    Kind.RAIN: "Rain in mid-meal",
}
_APPETITE = {Kind.POOR: (0.15, 0.4), Kind.OFF_FEED: (0.0, 0.0), Kind.RAIN: (0.3, 0.6)}  # shares of the ration


def draw_trial(
    kind: Kind, seed: int, model: FishModel = FishModel.SCHOOL, conditions: Conditions | None = None
) -> tuple[Tank, MealPlan]:
    """A tank and the plan for its meal. The kind adds its own disturbances to `conditions`."""
    rng = Random(f"trial {seed}")
    count, weight_g = rng.randint(20, 60) * (12 if kind is Kind.BIG else 1), rng.uniform(50, 300)
    pellet_mm = 3 if weight_g < 100 else 5 if weight_g < 230 else 7
    ration_g = count * weight_g * rng.uniform(0.018, 0.028)
    appetite_g = ration_g * rng.uniform(*_APPETITE.get(kind, (0.55, 1.15)))
    max_rate_g_s = 5.0 if kind is Kind.BIG else rng.uniform(1, 3)
    conditions = conditions or Conditions()
    conditions = replace(
        conditions,
        knocks=conditions.knocks or kind is Kind.KNOCKS,
        aerator=conditions.aerator or kind is Kind.KNOCKS,
        faint=conditions.faint or kind is Kind.FAINT,
        rain=conditions.rain or kind is Kind.RAIN,
    )
    tank = Tank(Stock(count, weight_g, pellet_mm, appetite_g), seed, model, conditions)
    cap_g = CAP_OVER_RATION * ration_g
    return tank, MealPlan(ration_g, cap_g, ration_g / 2, max_rate_g_s, count, weight_g, pellet_mm)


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
