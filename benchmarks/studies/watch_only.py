"""How honest is the saving that watch-only mode reports? Simulated.

A timer gives the whole ration while the observer listens, and its claim is set against what the fish left.
Run: python benchmarks/studies/watch_only.py [--fish school] [--seed N] [--meals N]
"""

import argparse
from statistics import fmean

from feedctl.cli.common import print_table
from feedctl.control.meal_plan import TICK_S
from feedctl.control.policy.observe import MealObserver
from feedctl.control.signal import ROUNDING_UM, interval_levels, summed_um
from feedctl.sim.tank import FishModel, Tank
from feedctl.sim.trials import Kind, draw_trial, settle


def give(tank: Tank, grams: float, rate_g_s: float, observer: MealObserver) -> float | None:
    """The saving that the observer claims, or None if it saw no meal."""
    levels_um = []
    for tick in range(round((grams / rate_g_s + 150) / TICK_S)):
        tank.step(min(rate_g_s * TICK_S, grams - tank.given_g) if tick * TICK_S >= 30 else 0.0)
        levels_um.append(summed_um(tank.samples[0]))
    meals = [observer.update(level) for level in interval_levels(levels_um)]
    return next((meal.saved_g for meal in [*meals, observer.finish()] if meal), None)


def trial(kind: Kind, seed: int, fish: FishModel) -> tuple[float, ...]:
    tank, plan = draw_trial(kind, seed, fish)
    saved_g = give(
        tank, plan.ration_g, plan.max_rate_g_s, MealObserver(plan.ration_g, plan.max_rate_g_s, ROUNDING_UM)
    )
    settle(tank)
    claimed_g = saved_g or 0.0
    lost_g = max(0.0, tank.eaten_g - (plan.ration_g - claimed_g))  # claimed as saved, but really eaten
    share = 1 / plan.ration_g
    return (
        saved_g is not None,
        tank.uneaten_g * share,
        claimed_g * share,
        lost_g * share,
        lost_g * share > 0.05,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fish", type=FishModel, default=FishModel.INDIVIDUALS)
    parser.add_argument("--seed", type=int, default=1_000_000)
    parser.add_argument("--meals", type=int, default=200)
    options = parser.parse_args()
    rows = []
    for kind in list(Kind)[:7]:  # a farm that only watches gives no portions
        trials = [trial(kind, options.seed + n, options.fish) for n in range(options.meals)]
        rows.append([kind, *(f"{fmean(column):.1%}" for column in zip(*trials, strict=True))])
    header = ["kind", "noticed", "really uneaten", "claimed", "claimed but eaten", "overclaims by over 5%"]
    print_table(header, rows, "Shares of the ration, on simulated tanks")


if __name__ == "__main__":
    main()
