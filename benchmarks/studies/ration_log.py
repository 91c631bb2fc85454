"""Replays real feed logs through the daemon's expectation, and scores the last 30% of each tank.

python benchmarks/studies/ration_log.py FEED_LOG WEIGHINGS TANK... [--first]

With --first it scores the first 70% instead, which is where settings are chosen.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from feedctl.analysis.logs import Role, read_log
from feedctl.cli.common import print_table
from feedctl.control.quantities import Quantity
from feedctl.control.ration.day_plan import FeedingRules, plan_day
from feedctl.control.ration.intake import average_g, recent
from feedctl.control.ration.species import SPECIES
from feedctl.inference.ration import RationModel
from feedctl_export.examples import AS_WRITTEN
from feedctl_export.ration.data import Season
from feedctl_export.ration.logs import season

BASELINE = "exponential average (0.5) of the tank's total"
BLOCK_DAYS = 7  # errors on neighbouring days are alike, so the bootstrap draws whole weeks


def forecasts(tank: Season, first: bool) -> tuple[dict[str, list[float]], int]:
    """Each method's errors, and the number of days on which the model was in charge."""
    # The species sizes only the ration, which is not scored.
    rules, model = FeedingRules(SPECIES["rainbow-trout"]), RationModel(None)
    history = [day.evening for day in tank.days]
    errors: dict[str, list[float]] = defaultdict(list)
    eaten_g: list[float] = []
    plan, total_g, active = None, 0.0, 0
    for index, day in enumerate(tank.days):
        plan = plan_day(rules, history[:index], day.morning, plan, model)
        if (intake_g := day.evening.intake_g) is None:
            continue
        if plan.expectation.model_g is not None and (index < 0.7 * len(history)) == first:
            guesses = {
                "yesterday": eaten_g[-1],
                "3-day mean": float(np.mean(eaten_g[-3:])),
                BASELINE: total_g,
                "the daemon's expectation": plan.expectation.grams,
                "FO-DEMST": plan.expectation.model_g,
            }
            for weight in (0.3, 0.4, 0.5, 0.6, 0.7) if first else ():
                before = recent(history[:index], day.morning)
                guesses[f"average for each fish ({weight})"] = average_g(before, day.morning, weight)
            for name, guess_g in guesses.items():
                errors[name].append(abs((guess_g or 0) - intake_g))
            active += plan.expectation.active
        total_g = (total_g + intake_g) / 2 if eaten_g else intake_g
        eaten_g.append(intake_g)
    return errors, active


def interval(errors: list[float]) -> str:
    blocks = np.lib.stride_tricks.sliding_window_view(errors, BLOCK_DAYS).mean(axis=1)
    means = np.random.default_rng(0).choice(blocks, (5000, len(errors) // BLOCK_DAYS)).mean(axis=1)
    return "{:.1f} to {:.1f}".format(*np.quantile(means, [0.025, 0.975]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feed_log", type=Path)
    parser.add_argument("weighings", type=Path)
    parser.add_argument("tanks", nargs="+")
    parser.add_argument("--first", action="store_true")
    given = parser.parse_args()
    errors: dict[str, list[float]] = defaultdict(list)
    active = 0
    for tank in given.tanks:
        # A feed log's own weights are often worked out afterwards, so they are not read.
        eaten = frozenset({Quantity.EATEN, Quantity.COUNT})
        feed = read_log(given.feed_log, replace(AS_WRITTEN, tank=tank, wanted=eaten))
        like_feed = {"date": Role.IGNORE} if feed.day_numbers else {}
        options = replace(AS_WRITTEN, tank=tank, wanted=frozenset({Quantity.WEIGHT}), columns=like_feed)
        logs = [feed, read_log(given.weighings, options)]
        own, days = forecasts(season(tank, None, logs), given.first)
        active += days
        for name, each in own.items():
            errors[name] += each
    print_table(
        ["", "MAE g", "95% interval", "Less the baseline's"],
        [
            [
                name,
                f"{np.mean(each):.2f}",
                interval(each),
                interval(list(np.subtract(each, errors[BASELINE]))),
            ]
            for name, each in errors.items()
        ],
        f"{len(errors[BASELINE])} days; the model was in charge on {active}",
    )


if __name__ == "__main__":
    main()
