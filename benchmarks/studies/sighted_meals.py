"""Simulated meals with the shipped camera and sound models in the loop, beside the same meals without them.

python -m benchmarks.studies.sighted_meals [--meals N] [--only TITLE]
"""

import argparse
import math
from dataclasses import dataclass, replace
from statistics import fmean

from feedctl.cli.common import print_table
from feedctl.inference.classifier import Classifier
from feedctl.meal import AudiovisualMeal
from feedctl.sim.look import Look, Voice
from feedctl.sim.tank import Conditions, FishModel
from feedctl.sim.trials import Kind, draw_trial, settle
from media_models import MediaModels, serve_watched

FIRST_SEED = -(10**6)  # training and tuning never use a negative seed
BOTH = ("hunger", "audiovisual")


@dataclass(frozen=True)
class Case:
    title: str
    kind: Kind = Kind.ORDINARY
    policy: str = "adaptive"
    active: tuple[str, ...] = ()
    sinks: bool = False
    float_lost_s: float = math.inf
    shadow: bool = False


CASES = [
    Case("Sinking feed: timer", policy="timer", sinks=True),
    Case("Sinking feed: audiovisual", active=("audiovisual",), sinks=True),
    Case("Sinking feed: timer, hunger", policy="timer", active=("hunger",), sinks=True),
    Case("Float lost at 30 s: blind", float_lost_s=30),
    Case("Float lost at 30 s: audiovisual", active=("audiovisual",), float_lost_s=30),
    Case("Rain: float", Kind.RAIN),
    Case("Rain: float, both models", Kind.RAIN, active=BOTH),
    Case("Calm: float", shadow=True),
    Case("Calm: float, both models", active=BOTH),
]


def run(case, seed, models):
    tank, plan = draw_trial(case.kind, seed, list(FishModel)[seed % 2], Conditions(sinking=case.sinks))
    used = {name: models[name] for name in BOTH if case.shadow or name in case.active}
    media = MediaModels(Look.draw(seed), Voice.draw(seed), used)
    meal = AudiovisualMeal(
        replace(plan, policy=case.policy), look=media.estimate, active=case.active, sinks=case.sinks
    )
    serve_watched(meal, tank, media.show if used else lambda _: None, case.float_lost_s)
    settle(tank)
    return tank, meal


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--meals", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--only", default="", help="Part of a case's title.")
    args = parser.parse_args()
    models, rows, scores = {name: Classifier.load(name) for name in BOTH}, [], []
    for case in (case for case in CASES if args.only in case.title):
        tanks, meals = zip(*(run(case, args.first_seed + n, models) for n in range(args.meals)), strict=True)
        waste = fmean(tank.uneaten_g / tank.given_g for tank in tanks)
        met = fmean(tank.eaten_g / tank.appetite_g for tank in tanks)
        rows.append(
            [case.title, f"{waste:.1%}", f"{met:.1%}", f"{fmean(m.elapsed_s for m in meals) / 60:.1f}"]
        )
        for name in BOTH if case.shadow else ():
            pairs = [meal.scores()[name] for meal in meals if name in meal.scores()]
            scores.append([name, len(pairs), *(f"{fmean(each):.2f}" for each in zip(*pairs, strict=True))])
    print_table(["", "Waste", "Appetite met", "Minutes"], rows, f"Means of {args.meals} simulated meals")
    print_table(["In shadow", "Meals scored", "Error", "Baseline's"], scores)


if __name__ == "__main__":
    main()
