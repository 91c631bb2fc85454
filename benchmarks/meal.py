"""`feedctl.start_meal`, as a researcher calls it, with a simulated tank under it whose time is left out."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import feedctl
from benchmarks.figures import SEED, Effort, heading, show
from feedctl.control.meal_plan import TICK_S
from feedctl.control.policy.base import POLICIES
from feedctl.sim.trials import Kind, draw_trial

FIRST_CALL = """
import time
started_s = time.perf_counter()
import feedctl
feedctl.start_meal(ration_g=144, max_rate_g_s=2, fish_count=40, fish_weight_g=150, pellet_mm=5)
print(time.perf_counter() - started_s)
"""


def steps_s(policy: str, kind: Kind, seed: int) -> list[float]:
    tank, plan = draw_trial(kind, seed)
    stock = plan.fish_count, plan.fish_weight_g, plan.pellet_mm
    meal, rate_g_s, times_s = feedctl.start_meal(plan.ration_g, plan.max_rate_g_s, *stock, policy), 0.0, []
    while not meal.finished:
        sample, started_s = tank.step(rate_g_s * TICK_S), time.perf_counter()
        rate_g_s = meal.step(*sample)
        times_s.append(time.perf_counter() - started_s)
    return times_s


def run(_: Path, effort: Effort) -> None:
    show(
        "import, and the first call", float(subprocess.check_output([sys.executable, "-c", FIRST_CALL])), "s"
    )
    meals = effort.pick(2, 1)
    for kind in effort.pick((Kind.ORDINARY, Kind.BIG), (Kind.OFF_FEED,)):
        heading(f"`step`, at p99: {kind.words}")
        for policy in POLICIES:
            times_ms = 1000 * np.concatenate([steps_s(policy, kind, SEED + n) for n in range(meals)])
            meal_s = times_ms.sum() / 1000 / meals
            note = f"median {np.median(times_ms):.3f}, worst {times_ms.max():.1f}; {meal_s:.2f} s a meal"
            show(policy, np.percentile(times_ms, 99), "ms", note=note)
