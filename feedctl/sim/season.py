"""A tank of fish over months: they grow, answer to their water, are handled and fall ill."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from random import Random

from feedctl.control.meal_plan import MealPlan
from feedctl.control.quantities import Quantity
from feedctl.control.ration.day_plan import DayPlan, FeedingRules, MealAmounts, plan_day
from feedctl.control.ration.intake import Day, IntakeModel, Served
from feedctl.control.ration.species import Species, look_up
from feedctl.control.records import Reason
from feedctl.meal import Meal
from feedctl.sim.climate import Conditions, Readings
from feedctl.sim.fish import FishModel, Stock, log_uniform
from feedctl.sim.tank import Tank
from feedctl.sim.trials import serve, settle

FIRST_DAY = date(2025, 3, 1)
WEIGHED_EVERY_DAYS = 20


class Shoal:
    """The truth about one tank's fish. The seed draws how they differ from the species table."""

    def __init__(self, species: Species, seed: int, over_table: float | None = None) -> None:
        self._rng = rng = Random(f"shoal {seed}")
        self.species = species
        self.fish_count, self.fish_weight_g = round(log_uniform(rng, 40, 3000)), log_uniform(rng, 30, 300)
        self._over_table = over_table or log_uniform(rng, 0.6, 1.4)
        self._optimum_shift_c, self._temp_power = rng.uniform(-2, 2), rng.uniform(0.7, 1.4)
        self._full_do_mg_l = species.full_do_mg_l + rng.uniform(-0.5, 1.5)
        self._chill, self._salt_shock = rng.uniform(0.01, 0.06), rng.uniform(0, 0.03)
        self._ammonia_harm, self._feed_per_gain = rng.uniform(0, 0.3), rng.uniform(1.0, 1.6)
        self._scatter, self._mood_swing = rng.uniform(0.07, 0.18), rng.uniform(0.01, 0.04)
        self._healing = rng.uniform(0.25, 0.6)  # the share of lost appetite that comes back each day
        self._rebound = rng.uniform(0, 0.3)  # a big day leaves less room in the gut on the next
        self._used_to: dict[Quantity, float] = {}
        self._mood = self._stress = self._whim = 0.0

    def upset(self, left: float) -> None:
        """Leaves them at most `left` of today's appetite, as handling or illness does."""
        self._stress = max(self._stress, 1 - left)

    def wake(self, water: Readings) -> tuple[float, float]:
        """A new day: their noise-free appetite, and what they would in fact eat, both in g."""
        species, rng = self.species, self._rng
        self._mood = 0.95 * self._mood + self._mood_swing * rng.gauss()
        appetite_g = self._over_table * species.daily_g(self.fish_count, self.fish_weight_g)
        appetite_g *= (
            math.exp(self._mood - self._rebound * self._whim) * (1 - self._stress) * self._liking(water)
        )
        self._stress *= 1 - self._healing
        self._whim = rng.gauss(0, self._scatter)
        return appetite_g, appetite_g * math.exp(self._whim)

    def _liking(self, water: Readings) -> float:
        species, liking = self.species, 1.0
        change = {each: value - self._used_to.setdefault(each, value) for each, value in water.items()}
        for each, step in change.items():
            self._used_to[each] += 0.3 * step
        if (temp_c := water.get(Quantity.WATER_TEMP)) is not None:
            felt_c = temp_c + self._optimum_shift_c
            beyond_c = max(0, species.min_temp_c - felt_c, felt_c - species.max_temp_c)
            liking *= look_up(species.factor_by_temp_c, felt_c) ** self._temp_power * math.exp(-beyond_c / 5)
            liking *= math.exp(self._chill * min(0, change[Quantity.WATER_TEMP]))
        if (do_mg_l := water.get(Quantity.OXYGEN)) is not None:
            liking *= look_up([(species.min_do_mg_l - 2, 0.1), (self._full_do_mg_l, 1)], do_mg_l)
        liking *= math.exp(-self._salt_shock * abs(change.get(Quantity.SALINITY, 0)))
        return liking * math.exp(-self._ammonia_harm * water.get(Quantity.AMMONIA, 0))

    def grow(self, eaten_g: float, days: float = 1) -> None:
        upkeep_g = 0.1 * days * self.species.daily_g(1, self.fish_weight_g)
        self.fish_weight_g += (eaten_g / self.fish_count - upkeep_g) / self._feed_per_gain


@dataclass(frozen=True)
class LoggedDay:
    morning: Day  # as it was known before the first meal
    evening: Day
    appetite_g: float | None = None  # noise-free; only a simulation knows it


def fed_to_appetite(shoal: Shoal, days: Iterable[Conditions], seed: int) -> Iterator[LoggedDay]:
    """A farm's log, with weighings, thinning, illness and days that went unrecorded."""
    rng = Random(f"season {seed}")
    between, lost, noted = rng.randint(20, 60), rng.choice([0, 0.03, 0.15]), rng.random() < 0.8
    misweighed, ill_days, ill_left = 1.0, 0, 1.0
    for number, conditions in enumerate(days):
        if handled := number % between == between - 1:
            shoal.upset(rng.uniform(0.01, 0.35) if rng.random() < 0.8 else rng.uniform(0.35, 1))
            misweighed = rng.lognormvariate(0, 0.03)
            shoal.fish_count = max(10, round(shoal.fish_count * rng.choice([1, 1, rng.uniform(0.5, 1)])))
        if rng.random() < 1 / 150:
            ill_days, ill_left = rng.randint(2, 7), rng.uniform(0.1, 0.7)
        if (ill_days := ill_days - 1) >= 0:
            shoal.upset(ill_left)
        appetite_g, eaten_g = shoal.wake(conditions.day)
        when, weight_g = FIRST_DAY + timedelta(number), shoal.fish_weight_g * misweighed
        morning = Day(when, shoal.fish_count, weight_g, (), conditions.dawn, handled and noted)
        logged_g = None if rng.random() < lost else eaten_g
        yield LoggedDay(morning, replace(morning, readings=conditions.day, logged_g=logged_g), appetite_g)
        shoal.grow(eaten_g)


@dataclass(frozen=True)
class FedDay:
    plan: DayPlan
    wanted_g: float
    given_g: float
    eaten_g: float


# Serves one meal to fish that want so much: (amounts, stock, seed) -> (the ledger's row, grams eaten).
Server = Callable[[MealAmounts, Stock, int], tuple[Served, float]]


def sensed_meal(amounts: MealAmounts, stock: Stock, seed: int) -> tuple[Served, float]:
    """The daemon's adaptive meal, on a simulated tank."""
    tank = Tank(stock, seed, list(FishModel)[seed % len(FishModel)])
    plan = MealPlan(
        amounts.ration_g,
        amounts.cap_g,
        amounts.blind_g,
        amounts.ration_g / 60,
        stock.fish_count,
        stock.fish_weight_g,
        stock.pellet_mm,
        expected_g=amounts.expected_g,
    )
    meal = Meal(plan)
    for _ in serve(meal, tank):
        pass
    settle(tank)
    # Every meal has a new tank, so a person is taken to have looked.
    keen = meal.keen_at_cap or meal.needs_look
    return Served(meal.grams, 0.5, meal.reason or Reason.TOO_LONG, keen), tank.eaten_g


def closed_loop(
    shoal: Shoal,
    rules: FeedingRules,
    days: Iterable[Conditions],
    ill: range,
    server: Server = sensed_meal,
    model: IntakeModel | None = None,
    seed: int = 0,
) -> Iterator[FedDay]:
    """Two meals a day, sized by `plan_day` as the daemon sizes them.

    On the `ill` days the fish want a tenth of their usual feed, and the day after they want all of it again.
    The controller knows their weight only as it was at the last weighing.
    """
    history: list[Day] = []
    plan, weighed_g = None, shoal.fish_weight_g
    for number, conditions in enumerate(days):
        if number % WEIGHED_EVERY_DAYS == 0:
            weighed_g = shoal.fish_weight_g
        today = Day(FIRST_DAY + timedelta(number), shoal.fish_count, weighed_g, (), conditions.dawn)
        plan = plan_day(rules, history, today, plan, model)
        wanted_g = shoal.wake(conditions.day)[1] * (0.1 if number in ill else 1)
        stock = Stock(shoal.fish_count, shoal.fish_weight_g, 3 if weighed_g < 100 else 5, wanted_g / 2)
        meals: list[Served] = []
        given_g = eaten_g = 0.0
        for slot in range(2):
            amounts = plan.meal(0.5)
            amounts = replace(amounts, cap_g=min(amounts.cap_g, plan.cap_g - given_g))
            served, meal_g = server(amounts, stock, seed * 10_000 + 2 * number + slot)
            meals.append(served)
            given_g, eaten_g = given_g + served.grams, eaten_g + meal_g
        history.append(replace(today, meals=meals, readings=conditions.day))
        shoal.grow(eaten_g)
        yield FedDay(plan, wanted_g, given_g, eaten_g)
