"""Fine-tunes every model for which a farm's data set has enough, and says which are worth installing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from feedctl.analysis.dataset.folder import Dataset
from feedctl.errors import FeedctlError
from feedctl.inference.card import Card
from feedctl.inference.session import shipped
from feedctl_export import run
from feedctl_export.farm import Farm
from feedctl_export.request import Request
from feedctl_export.task import find_task

# Epochs, examples a step and the peak learning rate.
SETTINGS = {
    "vibration": (3, 64, 1e-3),
    "hunger": (12, 32, 1e-3),
    "audiovisual": (6, 32, 1e-3),
    "ration": (20, 32, 3e-4),
}


@dataclass(frozen=True)
class Outcome:
    model: str
    verdict: str
    install: bool = False
    file: Path | None = None
    metric: str | None = None
    taught: float | None = None  # the int8 file's score on the held-out days
    current: float | None = None
    baseline: float | None = None
    baseline_name: str | None = None


def teach(folder: Path, out: Path, models: Sequence[str], epochs: int | None, seed: int) -> Iterator[Outcome]:
    """Under a launcher, only the first process has outcomes to tell."""
    models = [find_task(model).name for model in models]
    dataset = Dataset.open(folder)
    torch.set_num_threads(1)  # networks this small gain little from more, and lose much when a core is busy
    for model in models:
        usual_epochs, batch, learning_rate = SETTINGS[model]
        request = Request(
            model,
            out / model,
            folder,
            epochs=epochs or usual_epochs,
            batch=batch,
            learning_rate=learning_rate,
            seed=seed,
            start=shipped(model, ".safetensors"),
        )
        try:
            if shortfall := Farm(dataset, model).shortfall:
                outcome: Outcome | None = Outcome(model, f"Not taught: it {shortfall}.")
            else:
                report = run.train(request)
                outcome = _judged(report.card, request.out / f"{model}.onnx") if report else None
        except FeedctlError as error:  # the other models may still gain
            outcome = Outcome(model, f"Not taught: {error}")
        if outcome and run.accelerator().is_main_process:
            yield outcome


def _judged(card: Card, file: Path) -> Outcome:
    assert card.lesson
    task, taught, current = find_task(card.model), card.scores["int8"], card.baselines.get(run.CURRENT_MODEL)
    simple = {name: each for name, each in card.baselines.items() if name not in run.OTHER_NETWORKS}
    best = min(simple, key=lambda name: task.error(simple[name]))
    if not card.lesson.passed_on:
        verdict, install = "Keep the current model: this one did not beat the baseline by enough.", False
    elif current and task.error(taught) >= task.error(current):
        verdict, install = "Keep the current model: this one is no better.", False
    else:
        verdict, install = f"Install it. It passed on {', '.join(card.lesson.passed_on)}.", True
    metric = card.metric
    now = current[metric] if current else None
    return Outcome(
        card.model, verdict, install, file, metric, taught[metric], now, simple[best][metric], best
    )
