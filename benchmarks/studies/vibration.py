"""The shipped vibration forecaster's error on meals that the policies feed.

python benchmarks/studies/vibration.py
"""

from dataclasses import replace

import numpy as np

from feedctl.cli.common import print_table
from feedctl.inference.session import load_model
from feedctl.meal import Meal
from feedctl.sim.tank import FishModel
from feedctl.sim.trials import Kind, draw_trial, serve
from feedctl_export.vibration.data import Trace, windows
from feedctl_export.vibration.network import Config
from feedctl_export.vibration.task import TASK

MEALS = 60


def fed_by(policy: str, kind: Kind, seed: int) -> Trace:
    tank, plan = draw_trial(kind, seed, list(FishModel)[seed % len(FishModel)])
    ticks = np.array([(*tank.samples[0], rate) for rate in serve(Meal(replace(plan, policy=policy)), tank)])
    return Trace(ticks[:, :3], ticks[:, 3], (plan.fish_weight_g, plan.fish_count, plan.pellet_mm), str(seed))


def main() -> None:
    model, rows = load_model("vibration"), []
    cases = [("adaptive", kind) for kind in (Kind.ORDINARY, Kind.BIG, Kind.FAINT, Kind.KNOCKS)]
    for policy, kind in [*cases, ("timer", Kind.ORDINARY)]:
        meals = windows((fed_by(policy, kind, seed) for seed in range(MEALS)), Config(), simulated=True)
        each = [{name: values[row] for name, values in meals.inputs.items()} for row in range(len(meals))]
        own_um = TASK.scores(np.array([model.run(**inputs) for inputs in each]), meals)["mae_um"]
        naive_um = min(TASK.scores(naive, meals)["mae_um"] for naive in TASK.baselines(meals, meals).values())
        rows.append([policy, kind, f"{own_um:.1f}", f"{naive_um:.1f}", f"{1 - own_um / naive_um:.0%}"])
    print_table(
        ["Policy", "Tank", "MAE µm", "Best naive", "Below it"], rows, f"{MEALS} simulated meals a row"
    )


if __name__ == "__main__":
    main()
