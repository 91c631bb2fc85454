"""Fourteen days of recordings on simulated farms that the shipped models never met, and what they teach.

python -m benchmarks.studies.self_teaching [--farms 0 1 2] [--live] [--keep FOLDER]

The settings were chosen on farm 0, and on farms from 1000 up.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import numpy as np

from feedctl.analysis.dataset.folder import Dataset
from feedctl.cli.common import print_table
from feedctl.control.models.forecast import FORECAST_GATE, ScoredForecast
from feedctl.control.models.gate import GateRule, PromotionGate
from feedctl.control.models.labels import SCALES
from feedctl.control.models.scoring import MEDIA_GATE
from feedctl.control.signal import summed_um
from feedctl.inference.classifier import Classifier
from feedctl.inference.motion import MotionHistory
from feedctl.inference.session import load_model
from feedctl.inference.vibration import Forecaster
from feedctl.service.tank.sensors import RECENT_TICKS
from simulated_farm import StrangeFarm

RECORDED, SCORED, LIVE = range(28), range(28, 36), range(36, 64)  # meals, two a day
GAINS = np.geomspace(1 / 3, 3, 45)


def feedctl(*arguments):
    subprocess.run([sys.executable, "-m", "feedctl", *map(str, arguments)], check=True)


def classifiers(folder):
    return {name: Classifier.load(name, folder and folder / name / f"{name}.onnx") for name in SCALES}


def accuracy_rows(meals, taught):
    """Beside the truth as it is, and beside it times the one factor that suits each model best."""
    moments = [moment for meal in meals for moment in meal.moments]
    shipped, own = classifiers(None), classifiers(taught)
    for name, scale in SCALES.items():
        values = np.array([moment.truth[name] for moment in moments])
        truths = np.searchsorted(scale.bounds, values)
        exact, but_for_scale, unfamiliar = [], [], []
        for model in (shipped[name], own[name]):
            answers = [model(moment.frame, moment.sound, moment.motion) for moment in moments]
            said = np.argmax([list(each.probabilities.values()) for each in answers], axis=1)
            unfamiliar.append(100 * np.mean([not each.familiar for each in answers]))
            exact.append(np.mean(said == truths))
            but_for_scale.append(
                max(np.mean(said == np.searchsorted(scale.bounds, values * by)) for by in GAINS)
            )
        yield [
            f"{name}, % right",
            *(100 * each for each in (np.bincount(truths).max() / len(truths), *exact)),
        ]
        yield ["  % called unfamiliar", None, *unfamiliar]
        if name == "audiovisual":
            yield ["  but for its scale", None, *(100 * each for each in but_for_scale)]


def forecast_row(farm, meals, taught):
    """As the daemon scores it, on every 5 s of each meal, beside repeating the last 5 s."""
    errors, plan = [], farm.plan
    for path in (None, taught / "vibration/vibration.onnx"):
        model, gate = (
            load_model("vibration", path),
            PromotionGate(GateRule(FORECAST_GATE.starts_active, 10**6, 10**6)),
        )
        for meal in meals:
            forecast = ScoredForecast(
                Forecaster(plan.fish_count, plan.fish_weight_g, plan.pellet_mm, model), gate
            )
            for samples, rate_g_s in meal.trace[RECENT_TICKS:]:
                forecast.add(summed_um(samples[0]), rate_g_s)
        errors.append(gate.errors)
    return ["forecast, MAE in µm", errors[0][1], errors[0][0], errors[1][0]]


def shuffle_labels(folder):
    dataset, lines = Dataset.open(folder), ["glimpse,model,label"]
    for name in SCALES:
        labelled = list(dataset.labelled(name))
        labels = Random(0).sample([one.label for one in labelled], len(labelled))
        lines += [
            f"{one.meal.name}/{one.still.name},{name},{x}" for one, x in zip(labelled, labels, strict=True)
        ]
    (folder / "corrections.csv").write_text("\n".join(lines))


def live(farm, models, numbers, trusts, until_active):
    """After how many meals each model first became active, or first left off being so."""
    changed = dict.fromkeys(models)
    for count, number in enumerate(numbers, 1):
        for name, score in farm.serve(number, models).scores.items():
            trusts[name].score(*score)
            if trusts[name].active is until_active:
                changed[name] = changed[name] or count
        if all(changed.values()):
            break
    return [changed[name] or f"not in {len(numbers)}" for name in SCALES]


def live_rows(farm, folder):
    shuffle_labels(folder / "dataset")
    feedctl(
        "teach",
        folder / "dataset",
        "--out",
        folder / "shuffled",
        "--epochs",
        2,
        *(f"--model={x}" for x in SCALES),
    )
    (folder / "dataset/corrections.csv").unlink()
    for title, where in (
        ("Shipped", None),
        ("Shuffled labels", folder / "shuffled"),
        ("Taught", folder / "taught"),
    ):
        models, trusts = classifiers(where), {name: PromotionGate(MEDIA_GATE) for name in SCALES}
        yield [f"{title}: promoted", *live(farm, models, LIVE, trusts, until_active=True)]
    farm.turn_camera_away()
    yield [
        "Then the camera is turned away: demoted",
        *live(farm, models, LIVE[:10], trusts, until_active=False),
    ]


def study(seed, folder, with_live):
    farm = StrangeFarm(seed)
    farm.media.motion = MotionHistory()
    (state_dir := folder / "state").mkdir(parents=True)
    for number in RECORDED:
        farm.record(state_dir, farm.serve(number))
    started_s, used_s = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    feedctl("dataset", state_dir, "--out", folder / "dataset")
    feedctl("teach", folder / "dataset", "--out", folder / "taught")
    took_s, used_s = (
        time.monotonic() - started_s,
        sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used_s,
    )
    kept_mb = sum(file.stat().st_size for file in state_dir.rglob("*.*")) / 1e6
    meals = [farm.serve(number) for number in SCORED]
    rows = [*accuracy_rows(meals, folder / "taught"), forecast_row(farm, meals, folder / "taught")]
    print_table(
        ["", "Baseline", "Shipped", "Taught"],
        ([title, *(None if x is None else f"{x:.1f}" for x in figures)] for title, *figures in rows),
        f"Farm {seed}, days 15 to 18",
    )
    print(
        f"{kept_mb:.0f} MB recorded. `dataset` and `teach` took {took_s:.0f} s, and {used_s:.0f} s of a core."
    )
    if with_live:
        print_table(["After so many meals", *SCALES], list(live_rows(farm, folder)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--farms", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument(
        "--live", action="store_true", help="also promotion, shuffled labels and a turned camera"
    )
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the recordings and models")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in args.farms:
            study(seed, (args.keep or Path(scratch)) / f"farm-{seed}", args.live)


if __name__ == "__main__":
    main()
