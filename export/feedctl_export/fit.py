"""The training loop: one process or several, on a GPU when there is one."""

import json
import math
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Generic

import numpy as np
import torch
from accelerate import Accelerator
from safetensors.torch import save
from torch import Tensor, nn
from tqdm import tqdm

from feedctl.errors import FeedctlError
from feedctl_export.examples import Array, Examples
from feedctl_export.optimizer import Optimizer
from feedctl_export.splits import Split
from feedctl_export.task import Batch, Config, Inputs, Task, TrainConfig
from feedctl_export.weights import read_tensors, write_whole

WARM_UP_SHARE = 0.05
GRADIENT_LIMIT = 1.0
PREDICT_BATCH = 64
OUTLIER_SHARE = 8  # examples to one outlier


@dataclass(frozen=True)
class Job(Generic[Config]):
    task: Task[Config]
    config: Config
    recipe: TrainConfig
    examples: Examples
    split: Split
    seed: int
    checkpoint: Path  # training goes on from it if it exists
    title: str
    teacher: Array | None = None  # a teacher's output for each example


@dataclass
class History:
    """The losses after each epoch, and the best validation loss, which may be the starting weights'."""

    best: float
    stale: int = 0
    train: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)


class _Loss(nn.Module):
    """Processes share gradients only through `forward`, so the whole loss is put inside one."""

    def __init__(self, task: Task[Any], network: nn.Module) -> None:
        super().__init__()
        self.task, self.network = task, network

    def forward(self, batch: Batch) -> Tensor:
        return self.task.loss(self.network, batch)


def fit(network: nn.Module, job: Job[Any], accelerator: Accelerator) -> History:
    """Trains `network`, and leaves it on the CPU with the weights that did best on the validation part."""
    recipe, rows = job.recipe, job.split.train
    loss = _Loss(job.task, network.to(accelerator.device))
    optimizer = Optimizer(network, recipe)
    batches = _Batches(job, accelerator.device)
    if job.checkpoint.exists():
        history, best = _restore(job.checkpoint, network, optimizer)
    else:
        history, best = History(_validate(loss, job, batches, accelerator)), _copy(network)
    shared_loss = accelerator.prepare_model(loss)
    mixed = recipe.bfloat16 and _has_bfloat16(accelerator.device)
    steps = max(1, len(rows) // max(recipe.batch, accelerator.num_processes))
    with tqdm(
        desc=job.title,
        total=recipe.epochs * steps,
        initial=len(history.train) * steps,
        disable=None if accelerator.is_main_process else True,  # None: only on a terminal
    ) as bar:
        while (epoch := len(history.train)) < recipe.epochs and history.stale < recipe.patience:
            # Seeded by epoch, so that a resumed run ends as an unbroken one would.
            torch.manual_seed(hash((job.seed, epoch, accelerator.process_index)))
            order = np.random.default_rng([job.seed, epoch]).permutation(rows)
            shared_loss.train()
            total = torch.zeros((), device=accelerator.device)
            for step, chosen in enumerate(np.array_split(order, steps), start=epoch * steps):
                own = chosen[accelerator.process_index :: accelerator.num_processes]
                batch = batches.take(own, training=True)
                with torch.autocast(accelerator.device.type, torch.bfloat16, enabled=mixed):
                    value = shared_loss(batch)
                value.backward()
                nn.utils.clip_grad_norm_(network.parameters(), GRADIENT_LIMIT)
                optimizer.step(_learning_rate(recipe, (step + 0.5) / (recipe.epochs * steps)))
                total += value.detach()
                bar.update()
            checked = _validate(loss, job, batches, accelerator)
            if not math.isfinite(checked):
                raise FeedctlError(
                    "Training diverged. Lower --learning-rate, and look for wild values in the data."
                )
            history.train.append(float(total) / steps)
            history.validation.append(checked)
            history.stale += 1
            if checked < history.best:
                history.best, history.stale, best = checked, 0, _copy(network)
            bar.set_postfix(epoch=epoch + 1, validation=f"{checked:.4f}")
            if accelerator.is_main_process:
                if bar.disable:
                    print(f"{job.title}: epoch {epoch + 1}, validation loss {checked:.4f}", file=sys.stderr)
                _store(job.checkpoint, network, optimizer, history, best)
    if history.stale == len(history.train) and accelerator.is_main_process:
        print(f"{job.title}: no epoch improved on the starting weights, so they are kept.", file=sys.stderr)
    network.load_state_dict(best)
    network.cpu().eval()
    return history


def prepared(task: Task[Config], config: Config, examples: Examples) -> Iterator[Inputs]:
    """The examples in order, a batch at a time, as the network takes them."""
    for start in range(0, len(examples), PREDICT_BATCH):
        stored = {
            name: torch.tensor(each[start : start + PREDICT_BATCH]) for name, each in examples.inputs.items()
        }
        yield task.prepare(stored, config, training=False)


@torch.no_grad()
def predict(
    task: Task[Config], network: nn.Module, config: Config, examples: Examples, device: Any = "cpu"
) -> Array:
    network.to(device).eval()
    batches = prepared(task, config, examples)
    outputs = torch.cat([network(*(each.to(device) for each in batch.values())).cpu() for batch in batches])
    network.cpu()
    return outputs.numpy()


class _Batches:
    """The examples are kept and augmented on the device, since a GPU would otherwise wait for the processor."""

    def __init__(self, job: Job[Any], device: torch.device) -> None:
        examples, self._job, self._device = job.examples, job, device
        self._inputs, self._outliers = (
            {name: torch.as_tensor(each, device=device) for name, each in arrays.items()}
            for arrays in (examples.inputs, examples.outliers or {})
        )
        targets = torch.as_tensor(
            examples.targets if examples.ideals is None else examples.ideals, device=device
        )
        self._targets = targets.long() if examples.labels and targets.ndim == 1 else targets.float()
        self._teacher, self._weights, self._places = (
            None if each is None else torch.as_tensor(each, device=device).float()
            for each in (job.teacher, examples.weights, examples.places)
        )
        self._class_weights = _class_weights(job, device)

    def take(self, chosen: Array, training: bool) -> Batch:
        rows, outliers = torch.as_tensor(chosen, device=self._device), None
        if training and self._outliers:
            count = len(next(iter(self._outliers.values())))
            picked = torch.randint(count, (len(rows) // OUTLIER_SHARE + 1,), device=self._device)
            outliers = self._prepared(self._outliers, picked, training)
        return Batch(
            self._prepared(self._inputs, rows, training),
            self._targets[rows],
            self._class_weights,
            self._teacher[rows] if training and self._teacher is not None else None,
            None if self._weights is None else self._weights[rows],
            outliers,
            None if self._places is None else self._places[rows],
        )

    def _prepared(self, stored: Inputs, rows: Tensor, training: bool) -> Inputs:
        with self._device:
            return self._job.task.prepare(
                {n: each[rows] for n, each in stored.items()}, self._job.config, training
            )


@torch.no_grad()
def _validate(loss: _Loss, job: Job[Any], batches: _Batches, accelerator: Accelerator) -> float:
    loss.eval()
    own = job.split.validation[accelerator.process_index :: accelerator.num_processes]
    size = max(job.recipe.batch, PREDICT_BATCH)
    total = torch.zeros((), device=accelerator.device)
    for rows in (own[start : start + size] for start in range(0, len(own), size)):
        total += loss(batches.take(rows, training=False)) * len(rows)
    return float(accelerator.reduce(total, "sum")) / len(job.split.validation)


def _class_weights(job: Job[Any], device: torch.device) -> Tensor | None:
    """Gives every label the same total weight, however rare it is."""
    if not job.examples.labels or job.examples.in_proportion:
        return None
    counts = np.bincount(job.examples.targets[job.split.train], minlength=len(job.examples.labels))
    return torch.tensor(counts.mean() / np.maximum(counts, 1), dtype=torch.float32, device=device)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def _learning_rate(recipe: TrainConfig, progress: float) -> float:
    if not recipe.cosine:
        return recipe.learning_rate
    return recipe.learning_rate * min(progress / WARM_UP_SHARE, (1 + math.cos(math.pi * progress)) / 2)


def _copy(network: nn.Module) -> dict[str, Tensor]:
    return {name: each.detach().cpu().clone().contiguous() for name, each in network.state_dict().items()}


def _store(
    path: Path, network: nn.Module, optimizer: Optimizer, history: History, best: dict[str, Tensor]
) -> None:
    sections = {"last": _copy(network), "best": best, "optimizer": optimizer.moments()}
    tensors = {
        f"{title}/{name}": each for title, section in sections.items() for name, each in section.items()
    }
    write_whole(path, save(tensors, {"history": json.dumps(asdict(history))}))


def _restore(path: Path, network: nn.Module, optimizer: Optimizer) -> tuple[History, dict[str, Tensor]]:
    tensors, metadata = read_tensors(path)
    last, best, moments = (
        {name.removeprefix(title): each for name, each in tensors.items() if name.startswith(title)}
        for title in ("last/", "best/", "optimizer/")
    )
    network.load_state_dict(last)
    optimizer.restore(moments)
    return History(**json.loads(metadata["history"])), best
