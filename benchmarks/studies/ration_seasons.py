"""FO-DEMST on simulated fish that live in recorded water and weather.

python benchmarks/studies/ration_seasons.py [LOG...] [--site ZONE] [--noise] [--ablation FOLDER]

Without logs, the climate is simulated too. No network is trained on the logs.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random
from zoneinfo import ZoneInfo

import numpy as np
from scipy.signal import lfilter

from feedctl.analysis.logs import read_log
from feedctl.cli.common import print_table
from feedctl.control.ration.species import SPECIES
from feedctl.inference.session import load_model
from feedctl.sim.climate import Conditions, climate
from feedctl.sim.season import Shoal, fed_to_appetite
from feedctl_export.examples import AS_WRITTEN, Examples
from feedctl_export.ration import data, logs
from feedctl_export.ration.selection import select
from feedctl_export.ration.task import TASK, features
from feedctl_export.report import cell_text
from feedctl_export.request import Request
from feedctl_export.run import train

UTC = ZoneInfo("UTC")
SEASONS = 150
FIRST_SEED = -SEASONS  # training's seeds are never negative
ABLATION_SEASONS = 700


def seasons(recorded: Sequence[Conditions]) -> Iterator[data.Season]:
    for seed in range(FIRST_SEED, FIRST_SEED + SEASONS):
        rng = Random(seed)
        species = SPECIES[rng.choice(["largemouth-bass", "european-sea-bass"])]
        days = recorded or list(islice(climate(seed, 22, indoors=False), data.SEASON_DAYS))
        start = rng.randint(0, max(0, len(days) - data.SEASON_DAYS))
        lived = fed_to_appetite(Shoal(species, seed), days[start : start + data.SEASON_DAYS], seed)
        yield data.Season(f"held out {seed}", species, list(lived))


def print_gaps(errors_pct: dict[str, float]) -> None:
    worst, best = errors_pct["exponential average"], errors_pct["noise-free appetite"]
    rows = [
        [name, f"{each:.2f}", f"{(worst - each) / (worst - best):.1%}"] for name, each in errors_pct.items()
    ]
    print_table(["", "MAE, % of mean intake", "Gap closed"], rows)


def plant_noise(test: Examples) -> None:
    candidates, always, target = features(test)
    white = np.random.default_rng(0).standard_normal((4, len(target), 2))
    drifting = lfilter([1], [1, -0.9], white[2:], axis=1)
    planted = dict(
        zip(("white 1", "white 2", "drifting 1", "drifting 2"), (*white[:2], *drifting), strict=True)
    )
    selection = select(candidates | planted, always, target)
    for table in selection.tables:
        print_table(table.header, ([cell_text(cell) for cell in row] for row in table.rows), table.title)
    print(f"Kept {len(planted.keys() & selection.kept)} of {len(planted)} planted noise columns")


def ablate(test: Examples, folder: Path) -> None:
    request = Request("ration", folder, count=ABLATION_SEASONS, epochs=2, compare=True)
    learnt = TASK.load(request.source, TASK.config(paper=False))
    joined = replace(
        learnt,
        inputs={name: np.concatenate([each, test.inputs[name]]) for name, each in learnt.inputs.items()},
        extras={name: np.concatenate([each, test.extras[name]]) for name, each in learnt.extras.items()},
        parts=np.repeat(["train", "test"], [len(learnt), len(test)]),
        **{
            name: np.concatenate([getattr(learnt, name), getattr(test, name)])
            for name in ("targets", "groups", "weights", "ideals")
        },  # type: ignore[arg-type]
    )
    if report := train(request, joined):
        print_gaps({name: each["mae_pct"] for name, each in report.scores.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, nargs="*")
    parser.add_argument("--model", type=Path, help="an ONNX file other than the shipped one")
    parser.add_argument("--noise", action="store_true", help="plant noise columns, and run the selection")
    parser.add_argument("--ablation", type=Path, help="train the paper's rivals into this folder")
    parser.add_argument("--site", type=ZoneInfo, help="the site's time zone, where the logs are in UTC")
    given = parser.parse_args()
    options = replace(AS_WRITTEN, timezone=given.site or UTC, file_timezone=UTC)
    recorded = list(logs.conditions([read_log(path, options) for path in given.logs]).values())
    test, model = data.examples(seasons(recorded), simulated=True), load_model("ration", given.model)
    own_g = [model.run(**{name: each[row] for name, each in test.inputs.items()}) for row in range(len(test))]
    forecasts = {"FO-DEMST": np.array(own_g), **TASK.baselines(test, test)}
    print(f"{SEASONS} seasons, {len(test)} days, from {len(recorded) or 'no'} recorded days")
    print_gaps({name: TASK.scores(each, test)["mae_pct"] for name, each in forecasts.items()})
    if given.noise:
        plant_noise(test)
    if given.ablation:
        ablate(test, given.ablation)


if __name__ == "__main__":
    main()
