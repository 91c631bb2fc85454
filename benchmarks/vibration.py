"""The shipped vibration forecaster: size, speed against PyTorch, and error on meals that the policies feed.

python benchmarks/vibration.py
"""

from dataclasses import replace

import numpy as np
import torch

from feedctl.cli.common import print_table
from feedctl.inference.bench import time_in_turns
from feedctl.inference.session import load_model, shipped
from feedctl.meal import Meal
from feedctl.sim.tank import FishModel
from feedctl.sim.trials import Kind, draw_trial, serve
from feedctl_export.vibration.data import Trace, windows
from feedctl_export.vibration.network import Config
from feedctl_export.vibration.task import TASK
from feedctl_export.weights import load_network

MEALS = 60


def fed_by(policy: str, kind: Kind, seed: int) -> Trace:
    tank, plan = draw_trial(kind, seed, list(FishModel)[seed % len(FishModel)])
    ticks = np.array([(*tank.samples[0], rate) for rate in serve(Meal(replace(plan, policy=policy)), tank)])
    return Trace(ticks[:, :3], ticks[:, 3], (plan.fish_weight_g, plan.fish_count, plan.pellet_mm), str(seed))


def main() -> None:
    torch.set_num_threads(1)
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

    network = load_network(TASK, shipped("vibration", ".safetensors"))[0]
    tensors = [torch.from_numpy(values[None]) for values in each[0].values()]
    with torch.inference_mode():
        timings = time_in_turns(
            {"int8": lambda: model.run(**each[0]), "torch": lambda: network(*tensors)}, 4, cpu_time=True
        )
    int8_ms, torch_ms = timings["int8"].median_ms, timings["torch"].median_ms
    print(f"int8 {int8_ms:.3f} ms, PyTorch {torch_ms:.3f} ms: {torch_ms / int8_ms:.1f} times as fast")
    print(f"{shipped('vibration').stat().st_size / 1e6:.3f} MB")


if __name__ == "__main__":
    main()
