"""The camera's level on real footage of feeding and of rest, beside a plain frame difference.

python -m benchmarks.studies.real_footage VIDEO FROM_S TO_S [VIDEO FROM_S TO_S ...]

The fish feed from FROM_S to TO_S of each video. Meals are then run on that footage: after each run of the screw the
camera is shown feeding, until the fish have had their appetite, and otherwise rest.
"""

import sys
from pathlib import Path
from statistics import fmean

import av
import numpy as np
from sklearn.metrics import roc_auc_score

from feedctl.analysis.footage import read_footage
from feedctl.cli.common import print_table
from feedctl.control.activity.channels import Channel, Source
from feedctl.control.activity.sources import Sources
from feedctl.control.meal_plan import TICK_S
from feedctl.control.signal import INTERVAL_S, INTERVAL_TICKS
from feedctl.meal import start_meal

RATION_G, MEALS = 140, 20
ANSWER_TICKS = (10, 40)  # the fish feed from so long after the screw starts until so long after it stops


def plain_difference(path, count):
    with av.open(path) as file:
        frames = [
            (each.time, each.to_ndarray(format="gray").astype(np.int16)) for each in file.decode(video=0)
        ]
    intervals = [int(time_s / INTERVAL_S) for time_s, _ in frames[1:]]
    differences = np.abs(np.diff([grey for _, grey in frames], axis=0)).mean(axis=(1, 2))
    return (np.bincount(intervals, differences) / np.bincount(intervals))[:count]


def serve(resting, feeding, appetite_g, seed):
    """A first meal on a tank with `signals = ["camera"]`. Each list holds the levels of one interval after another."""
    sources, start = Sources([Source.CAMERA], [Source.CAMERA]), np.random.default_rng(seed).integers(10**5)
    fusion, meal = (
        sources.fusion(sources.voters(sinks=False)),
        start_meal(RATION_G, 2, 40, 150, 5, forecast=False),
    )
    meal.fusion = fusion
    meal.add_baseline(
        fusion.start(resting[(start + n) // INTERVAL_TICKS % len(resting)] for n in range(-300, 0))
    )
    wanted, rate_g_s, footage = [False] * ANSWER_TICKS[1], 0.0, resting
    while not meal.finished:
        wanted.append(rate_g_s > 0 and meal.grams < appetite_g)
        if (tick := start + round(meal.elapsed_s / TICK_S)) % INTERVAL_TICKS == 0:
            footage = feeding if any(wanted[-ANSWER_TICKS[1] : -ANSWER_TICKS[0]]) else resting
        rate_g_s = meal.advance(fusion.add(footage[tick // INTERVAL_TICKS % len(footage)], rate_g_s))
    return meal.grams


def main():
    rows, clips = [], []
    for name, from_s, to_s in zip(*[iter(sys.argv[1:])] * 3, strict=True):
        levels = read_footage(Path(name)).levels
        motion = levels[Channel.MOTION]
        plain, time_s = plain_difference(name, len(motion)), np.arange(len(motion)) * INTERVAL_S
        feeds = (float(from_s) <= time_s) & (time_s < float(to_s))
        rows.append([Path(name).name, *(f"{roc_auc_score(feeds, each):.3f}" for each in (motion, plain))])
        for shown in (feeds, ~feeds):
            each = [{channel: x[n] for channel, x in levels.items()} for n in np.flatnonzero(shown)]
            clips.append((Path(name).name, each, np.median(plain[shown])))
    print_table(["AUC of half seconds", "motion", "Frame difference"], rows)

    rows = []
    for rest_name, resting, rest_level in clips[1::2]:
        for feeding_name, feeding, level in clips[::2]:
            cells = []
            for appetite_g in (0, 80):
                grams = [serve(resting, feeding, appetite_g, seed) for seed in range(MEALS)]
                cells.append(f"{fmean(grams):.0f} ({min(grams):.0f}-{max(grams):.0f})")
            rows.append([rest_name, feeding_name, f"{level / rest_level:.1f}", *cells])
    heads = ["Rest from", "Feeding from", "Ratio", "Fish want 0 g", "Fish want 80 g"]
    print_table(heads, rows, f"Grams given: the mean and range of {MEALS} first meals")


if __name__ == "__main__":
    main()
