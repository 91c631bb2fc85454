"""One training run from end to end: load, split, fit, score, convert, report."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor, nn

from feedctl.analysis.dataset.folder import Dataset
from feedctl.errors import BadValueError, FeedctlError
from feedctl.inference.card import Card, Scores
from feedctl.inference.session import shipped
from feedctl_export import splits, weights
from feedctl_export.convert import HELD_OUT_FILE, convert
from feedctl_export.examples import Array, Examples, save_examples
from feedctl_export.farm import MANIFEST_FILE, Farm
from feedctl_export.fit import History, Job, fit, predict, prepared
from feedctl_export.report import Report, write_report
from feedctl_export.request import Request
from feedctl_export.splits import Split
from feedctl_export.task import Table, Task, find_task

CURRENT_MODEL, STARTING_WEIGHTS = OTHER_NETWORKS = "current model", "starting weights"  # among the baselines


@dataclass(frozen=True)
class _Trained:
    network: nn.Module
    history: History
    outputs: Array  # for the held-out examples
    scores: Scores
    tables: Sequence[Table]


@dataclass(frozen=True)
class _Trainer:
    """What the networks of one run have in common."""

    task: Task[Any]
    request: Request
    examples: Examples
    teacher: Array | None
    checkpoints: Path
    farm: Farm | None

    def train(self, title: str, config: Any, split: Split, start: dict[str, Tensor] | None) -> _Trained:
        task, request, examples = self.task, self.request, self.examples
        torch.manual_seed(request.seed)
        network = task.build(config, examples.labels)
        tables: Sequence[Table] = []
        if start is None:
            tables = task.initialise(network, examples.take(split.train))
        else:
            weights.start_from(network, start)
        recipe = request.adjust(task.recipe(request.paper))
        checkpoint = self.checkpoints / f"{hashlib.sha256(title.encode()).hexdigest()[:8]}.safetensors"
        job = Job(task, config, recipe, examples, split, request.seed, checkpoint, title, self.teacher)
        history = fit(network, job, accelerator())
        weights.round_to_half(network)
        task.calibrate(network, config, examples, split, accelerator().device)
        test = examples.take(split.test)
        outputs = predict(task, network, config, test, accelerator().device)
        return _Trained(network, history, outputs, task.scores(outputs, test), tables)


@cache
def accelerator() -> Accelerator:
    return Accelerator(
        cpu=not torch.accelerator.is_available(),
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )


def train(request: Request, examples: Examples | None = None) -> Report | None:
    """Trains into `request.out`, on `examples` if they are given, else on the data that `request` names.

    Under a launcher, only the first process writes, and returns the report.
    """
    task = find_task(request.model)
    _check_paths(request)
    config, start = _starting_point(task, request)
    farm = None
    if request.data and Dataset.is_one(request.data):
        farm = Farm(Dataset.open(request.data), task.name)
        request = replace(request, data=request.out / MANIFEST_FILE)
        with accelerator().main_process_first():
            if accelerator().is_main_process:
                farm.write_manifest(request.out / MANIFEST_FILE)
    if examples is None:
        examples = farm.examples(task, config, request.source) if farm else task.load(request.source, config)
    config = task.adapt(config, examples)
    share = task.recipe(request.paper).held_out
    if request.folds:
        first, *folds = splits.k_fold(examples, request.folds, request.seed)
    else:
        first, folds = splits.hold_out(examples, share, request.seed), []
    teacher = _teacher_outputs(task, request, config, examples, accelerator().device)
    checkpoints = _checkpoint_folder(request, examples)
    trainer = _Trainer(task, request, examples, teacher, checkpoints, farm)

    main = trainer.train(task.name, config, first, start)
    ablations = {
        name: trainer.train(name, rival, first, None).scores
        for name, rival in (task.ablations(config) if request.compare else {}).items()
    }
    others: dict[str, Scores] = {}
    if folds:
        runs = [main, *(trainer.train(f"fold {n}", config, each, start) for n, each in enumerate(folds, 2))]
        others |= {f"fold {n}": each.scores for n, each in enumerate(runs, 1)}
        pooled = examples.take(np.concatenate([each.test for each in (first, *folds)]))
        others["all folds"] = task.scores(np.concatenate([each.outputs for each in runs]), pooled)
    if request.paper:
        shuffled = splits.shuffled(examples, share, request.seed)
        others["the paper's shuffled split"] = trainer.train("shuffled", config, shuffled, start).scores
    accelerator().wait_for_everyone()
    if not accelerator().is_main_process:
        return None
    report = _finish(trainer, config, first, main, ablations, others)
    shutil.rmtree(checkpoints)
    return report


def _finish(
    trainer: _Trainer,
    config: Any,
    split: Split,
    main: _Trained,
    ablations: dict[str, Scores],
    others: dict[str, Scores],
) -> Report:
    task, request, out = trainer.task, trainer.request, trainer.request.out
    learnt, test = trainer.examples.take(split.train), trainer.examples.take(split.test)
    baselines = {name: task.scores(each, test) for name, each in task.baselines(learnt, test).items()}
    if request.start and (before := weights.read_weights(request.start)[1]) and before.labels == test.labels:
        network, old_config, _ = weights.load_network(task, request.start)
        if old_config == config:
            baselines[STARTING_WEIGHTS] = task.scores(predict(task, network, config, test), test)
    if trainer.farm and (current := trainer.farm.current_outputs(task, config, test)) is not None:
        baselines[CURRENT_MODEL] = task.scores(current, test)
    for name, harder in task.variants(test).items():
        others[name] = task.scores(predict(task, main.network, config, harder), harder)
    card = Card(
        model=task.name,
        labels=test.labels,
        inputs={name: tuple(each.shape[1:]) for name, each in next(prepared(task, config, test)).items()},
        scaling=task.scaling,
        network=weights.as_json(config),
        parameters=sum(each.numel() for each in main.network.parameters()),
        trained_on=test.trained_on,
        simulated=test.simulated,
        command=request.command,
        seed=request.seed,
        split=f"{len(test)} of {len(trainer.examples)} examples, from {len(np.unique(test.groups))} groups",
        metric=task.metric,
        scores={"float": main.scores},
        baselines=baselines,
        lesson=trainer.farm.lesson(task, learnt, test, main.outputs) if trainer.farm else None,
    )
    model_file = out / f"{task.name}.onnx"
    model_file.unlink(missing_ok=True)  # an earlier run's must not pass for this one's
    weights.save_network(main.network, card, out / f"{task.name}.safetensors")
    save_examples(test, out / HELD_OUT_FILE)
    try:
        card = convert(task, main.network, config, card, test, model_file)
    finally:  # a refused conversion still leaves its report
        scores = {**card.scores, **ablations, **baselines}
        details = [*main.tables, *task.tables(learnt, test, main.outputs)]
        report = Report(card, scores, others, main.history, details)
        task.plot(test, main.outputs, out / "report.png")
        write_report(report, out)
    return report


def _check_paths(request: Request) -> None:
    if request.out.resolve() == shipped(request.model).parent.resolve():
        raise BadValueError(
            f"{request.out} holds the shipped models. Train into another folder, look at the scores, "
            f"then replace them with `feedctl export FOLDER --to {request.out}`."
        )
    written = request.out.resolve() / f"{request.model}.safetensors"
    if written in (each.resolve() for each in (request.start, request.teacher) if each):
        raise BadValueError(f"This run would write over {written}, which it reads. Give another --out.")
    if request.data and not request.data.exists():
        raise BadValueError(f"{request.data} does not exist. Give a folder or a CSV manifest.")
    if request.data and request.count:
        raise BadValueError("--count sizes simulated data. Leave it out when you give data of your own.")


def _starting_point(task: Task[Any], request: Request) -> tuple[Any, dict[str, Tensor] | None]:
    config = task.config(request.paper)
    if request.start is None:
        return weights.changed(config, request.settings), None
    tensors, card = weights.read_weights(request.start)
    if card is None:
        config = weights.changed(config, request.settings)
        return config, task.foreign_weights(tensors, config)
    if card.model != task.name:
        raise BadValueError(f"{request.start} holds a {card.model} model, not a {task.name} model.")
    return weights.changed(weights.config_of(task, card), request.settings), tensors


def _teacher_outputs(
    task: Task[Any], request: Request, config: Any, examples: Examples, device: torch.device
) -> Array | None:
    if request.teacher is None:
        return None
    network, own_config, labels = weights.load_network(task, request.teacher)
    if labels != examples.labels:
        raise BadValueError(f"The teacher's labels {labels} are not the data's {examples.labels}.")
    # A teacher of another size takes the same examples at its own resolution.
    seen = examples if own_config == config else task.load(request.source, own_config)
    if not np.array_equal(seen.groups, examples.groups):
        raise BadValueError("The teacher's settings cut the data into other examples than this network's.")
    return predict(task, network, own_config, seen, device)


def _checkpoint_folder(request: Request, examples: Examples) -> Path:
    """A folder that is named after the options and the data, so that no other run resumes from it."""
    identity = hashlib.sha256(request.command.encode() + examples.targets.tobytes())
    folder = request.out / f"unfinished-{identity.hexdigest()[:12]}"
    if request.resume and not folder.exists():
        raise FeedctlError(
            f"{request.out} has no unfinished run with these options and this data. "
            "Repeat the options exactly, or leave out --resume."
        )
    if accelerator().is_main_process and not request.resume:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    accelerator().wait_for_everyone()
    return folder
