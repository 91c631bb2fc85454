"""What a model's folder provides. The trainer, the exporter and the report need nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Generic, TypeVar

from torch import Tensor, nn

from feedctl.errors import BadValueError
from feedctl.inference.card import MODEL_NAMES, Scores
from feedctl_export.examples import Array, Examples, Source
from feedctl_export.splits import Split

Config = TypeVar("Config")
Inputs = dict[str, Tensor]
TEACHER_SHARE = 0.5  # of the loss, where there is one to distil from


@dataclass(frozen=True)
class TrainConfig:
    epochs: int
    batch: int
    learning_rate: float
    weight_decay: float = 0.0
    patience: int = 10  # epochs without a better validation loss before training stops
    cosine: bool = True  # warm up, then decay; otherwise the rate is constant
    held_out: float = 0.2
    bfloat16: bool = False  # train in mixed precision, where the GPU or the processor has it
    muon: bool = False  # the matrices are trained by Muon, and only the rest by AdamW


@dataclass(frozen=True)
class Batch:
    inputs: Inputs
    targets: Tensor
    class_weights: Tensor | None = None
    teacher: Tensor | None = None  # a teacher's outputs for the same examples
    weights: Tensor | None = None
    outliers: Inputs | None = None
    places: Tensor | None = None


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | float]]


class Task(ABC, Generic[Config]):
    """One model. `Config` is a frozen dataclass that sizes the network and holds its switches."""

    name: str
    scaling: str  # how inputs are scaled, in words for the card
    metric: str  # the key of `scores` that matters most
    quantized_ops: tuple[str, ...] = ("MatMul", "LSTM")  # other weights are stored in int8 and run in float

    @abstractmethod
    def config(self, paper: bool) -> Config: ...

    @abstractmethod
    def recipe(self, paper: bool) -> TrainConfig: ...

    @abstractmethod
    def load(self, source: Source, config: Config) -> Examples: ...

    @abstractmethod
    def build(self, config: Config, labels: tuple[str, ...]) -> nn.Module:
        """A network whose `forward` takes the inputs in order and returns one tensor."""

    @abstractmethod
    def loss(self, network: Any, batch: Batch) -> Tensor: ...

    @abstractmethod
    def scores(self, outputs: Array, examples: Examples) -> Scores: ...

    def error(self, scores: Scores) -> float:
        """`metric`, in a form in which less is better."""
        return scores[self.metric]

    def passes(self, train: Examples, test: Examples, outputs: Array) -> bool:
        """Whether a network has shown on one tank's held-out days that it is of use there."""
        errors = [self.error(self.scores(each, test)) for each in self.baselines(train, test).values()]
        return self.error(self.scores(outputs, test)) < min(errors)

    def conversion_is_sound(self, before: float, after: float, examples: int) -> bool:
        """Whether `metric` survived quantization. By default it is an error, which may grow by 3%."""
        return after <= 1.03 * before

    def replay_data(self, source: Source, config: Config) -> Examples | None:
        """More to train on beside a farm's data set, so as not to forget what its calm meals lack."""
        return None

    def adapt(self, config: Config, examples: Examples) -> Config:
        """The config for this data, where the data lacks something that `config` asks for."""
        return config

    def prepare(self, inputs: Inputs, config: Config, training: bool) -> Inputs:
        """From a batch as stored to a batch as the network takes it, augmented when training."""
        return inputs

    def initialise(self, network: Any, train: Examples) -> Sequence[Table]:
        """Sets what a new network takes from its training data. Returns any tables that explain it."""
        return []

    def calibrate(self, network: Any, config: Config, examples: Examples, split: Split, device: Any) -> None:
        """Sets what a trained network takes from its training and validation data."""
        return

    def foreign_weights(self, tensors: dict[str, Tensor], config: Config) -> dict[str, Tensor]:
        """Renames the tensors of a file that feedctl did not write, so that they can start a network."""
        return tensors

    def baselines(self, train: Examples, test: Examples) -> Mapping[str, Array]:
        """Simple methods' outputs for `test`, in the form of the network's."""
        return {}

    def ablations(self, config: Config) -> Mapping[str, Config]:
        """The other networks and the ablations that `--compare` trains on the same split."""
        return {}

    def variants(self, test: Examples) -> Mapping[str, Examples]:
        """Harder forms of the held-out data, scored beside it."""
        return {}

    def tables(self, train: Examples, test: Examples, outputs: Array) -> Sequence[Table]:
        """More for the report."""
        return []

    def plot(self, test: Examples, outputs: Array, path: Path) -> None:
        """Draws the held-out results."""
        return


def find_task(name: str) -> Task[Any]:
    if name not in MODEL_NAMES:
        raise BadValueError(f"There is no model {name!r}. Choose one of {', '.join(MODEL_NAMES)}.")
    task: Task[Any] = import_module(f"feedctl_export.{name}.task").TASK
    return task
