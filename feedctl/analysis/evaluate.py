"""Policies side by side on the same seeded, simulated tanks."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import cycle, pairwise
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.base import POLICIES
from feedctl.control.policy.tuning import TUNING, Tuning
from feedctl.control.profile import Profile
from feedctl.control.records import Reason
from feedctl.devices.relay import Relay
from feedctl.errors import BadValueError
from feedctl.meal import Meal, shipped_forecaster
from feedctl.sim.tank import Conditions, FishModel
from feedctl.sim.trials import Kind, draw_trial, ordinary_meals, serve, settle

# Where little should be given, waste over feed given says little, so it is counted against the ration.
NO_APPETITE = frozenset({Kind.OFF_FEED, Kind.OFF_FEED_SPLASH, Kind.PORTION_FULL})
AGAINST_RATION = NO_APPETITE | {Kind.POOR, Kind.POOR_SPLASH, Kind.RAIN}
_RESAMPLES = 1000


@dataclass(frozen=True)
class Setup:
    fish: FishModel
    seeds: range
    conditions: Conditions
    lean: float = 0.0
    relay: bool = False
    forecast: bool = True
    tuning: Tuning = TUNING
    earlier: int = 0  # ordinary meals from which each tank has its profile


def tuned(changes: Sequence[str]) -> Tuning:
    """The shipped tuning, with changes such as `stop_fraction=0.04` or `tastes=0.02,0.04`."""
    values: dict[str, object] = {}
    for name, _, value in (change.partition("=") for change in changes):
        if name not in vars(TUNING):
            raise BadValueError(f"--set {name!r} is not a constant in feedctl/control/policy/tuning.py.")
        values[name] = value.split(",") if isinstance(getattr(TUNING, name), tuple) else value
    try:
        return TypeAdapter(Tuning).validate_python(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadValueError(f"--set {fault['loc'][0]}: {fault['msg']}.") from None


@dataclass(frozen=True)
class Outcome:
    given_g: float
    waste_pct: float
    appetite_met_pct: float | None  # None for fish with no appetite
    minutes: float
    starts: int
    reason: Reason


@dataclass(frozen=True)
class Estimate:
    """A mean, and its 95% interval by bootstrap."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Estimate":
        rng, array = np.random.default_rng(0), np.array(values)
        low, high = np.percentile(
            [rng.choice(array, len(array)).mean() for _ in range(_RESAMPLES)], [2.5, 97.5]
        )
        return cls(float(array.mean()), float(low), float(high))


@dataclass(frozen=True)
class Score:
    kind: Kind
    policy: str
    meals: int
    waste_of: str
    waste_pct: Estimate
    appetite_met_pct: Estimate | None
    appetite_met_p10_pct: float | None
    grams: float
    minutes: float
    motor_starts: float
    reasons: dict[str, int]


def _meal(plan: MealPlan, policy: str, profile: Profile, setup: Setup) -> Meal:
    plan = replace(plan, policy=policy, lean=setup.lean, profile=profile)
    if setup.relay:
        plan = replace(
            plan,
            min_rate_g_s=plan.max_rate_g_s,
            min_run_s=Relay.spec.min_run_s,
            max_run_s=Relay.spec.max_run_s,
        )
    forecaster = shipped_forecaster(plan) if setup.forecast and policy != "timer" else None
    return Meal(plan, forecaster, tuning=setup.tuning)


@lru_cache(maxsize=4096)  # several kinds of meal share a tank
def profile_of(kind: Kind, seed: int, setup: Setup) -> Profile:
    """What the tank's earlier meals have taught."""
    profile = Profile()
    for tank, plan in ordinary_meals(kind, seed, setup.fish, setup.conditions, setup.earlier):
        meal = _meal(plan, "adaptive", profile, setup)
        for _ in serve(meal, tank):
            pass
        profile = meal.learned
    return profile


def try_meal(kind: Kind, policy: str, seed: int, setup: Setup) -> Outcome:
    tank, plan = draw_trial(kind, seed, setup.fish, setup.conditions)
    meal = _meal(
        plan, policy, profile_of(kind.usually, seed, setup) if policy == "adaptive" else Profile(), setup
    )
    starts = sum(now > 0 and not before for before, now in pairwise(serve(meal, tank)))
    settle(tank)
    whole_g = plan.ration_g if kind in AGAINST_RATION else tank.given_g
    wanted_g = plan.ration_g if kind is Kind.PORTION else tank.appetite_g
    met_pct = 100 * min(1.0, tank.eaten_g / wanted_g) if tank.appetite_g else None
    assert meal.reason
    waste_pct = 100 * tank.uneaten_g / whole_g if whole_g else 0.0
    return Outcome(tank.given_g, waste_pct, met_pct, meal.elapsed_s / 60, starts, meal.reason)


def score(kind: Kind, policy: str, setup: Setup, after_meal: Callable[[], None] = lambda: None) -> Score:
    outcomes = []
    for seed in setup.seeds:
        outcomes.append(try_meal(kind, policy, seed, setup))
        after_meal()
    met_pct = [each.appetite_met_pct for each in outcomes if each.appetite_met_pct is not None]
    return Score(
        kind=kind,
        policy=policy,
        meals=len(outcomes),
        waste_of="ration" if kind in AGAINST_RATION else "feed given",
        waste_pct=Estimate.of([each.waste_pct for each in outcomes]),
        appetite_met_pct=Estimate.of(met_pct) if met_pct else None,
        appetite_met_p10_pct=float(np.percentile(met_pct, 10)) if met_pct else None,
        grams=float(np.mean([each.given_g for each in outcomes])),
        minutes=float(np.mean([each.minutes for each in outcomes])),
        motor_starts=float(np.mean([each.starts for each in outcomes])),
        reasons=dict(Counter(str(each.reason) for each in outcomes).most_common()),
    )


def draw_scores(scores: Sequence[Score], path: Path) -> None:
    """Waste against appetite met. Fish off their feed have none to meet, so their panel has one axis."""
    from feedctl.analysis.charts import COLOURS, GREY, chart

    colours = dict(zip(POLICIES, cycle(COLOURS))) | {"timer": GREY}
    kinds = list(dict.fromkeys(each.kind for each in scores))
    kinds.sort(key=lambda kind: kind in NO_APPETITE)
    columns = min(4, len(kinds) + 1)
    rows = math.ceil((len(kinds) + 1) / columns)
    title = f"Simulated tanks: means of {scores[0].meals} meals, with 95% intervals"
    with chart(path, title, rows, columns, size_in=(2.7 * columns + 0.6, 2.7 * rows + 0.3)) as panels:
        marks = {}
        for kind, panel in zip(kinds, panels, strict=False):
            of_kind = [each for each in scores if each.kind is kind]
            for each in of_kind:
                waste, met, colour = each.waste_pct, each.appetite_met_pct, colours[each.policy]
                height = met.mean if met else 100 - 100 * (of_kind.index(each) + 1) / (len(of_kind) + 1)
                panel.plot([waste.low, waste.high], [height, height], color=colour)
                if met:
                    panel.plot([waste.mean, waste.mean], [met.low, met.high], color=colour)
                (marks[each.policy],) = panel.plot(waste.mean, height, "o", color=colour, clip_on=False)
                words = f"{waste.mean:.1f}%" + (f", {met.mean:.0f}%" if met else "")
                side = "right" if waste.mean > 30 else "left" if waste.mean < 1 else "center"
                rise = 7 if each.policy == "timer" else -13
                panel.annotate(
                    words, (waste.mean, height), (0, rise), textcoords="offset points", ha=side, size=8
                )
            panel.set_xscale("symlog", linthresh=1, linscale=0.6)
            panel.set_xticks([0, 1, 10, 100], ["0", "1", "10", "100"])
            panel.set(
                title=kind.words, xlabel=f"waste, % of {of_kind[0].waste_of}", xlim=(0, 130), ylim=(0, 112)
            )
            if kind in NO_APPETITE:
                panel.set_yticks([])
            else:
                panel.set_ylabel("appetite met, %")
        for panel in panels[len(kinds) :]:
            panel.set_axis_off()
        panels[-1].legend(list(marks.values()), list(marks), loc="center", title="Top left is best")
