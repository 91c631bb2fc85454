"""What `feedctl train` was asked for."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from feedctl.analysis.options import AS_WRITTEN, LogOptions
from feedctl.inference.session import shipped
from feedctl_export.examples import Source
from feedctl_export.task import TrainConfig


@dataclass(frozen=True)
class Request:
    model: str
    out: Path
    data: Path | None = None  # None: the simulator
    count: int | None = None
    paper: bool = False
    settings: Mapping[str, str] = field(default_factory=dict)
    epochs: int | None = None
    batch: int | None = None
    learning_rate: float | None = None
    folds: int | None = None
    seed: int = 0
    start: Path | None = None
    teacher: Path | None = None
    compare: bool = False
    resume: bool = False
    reading: LogOptions = AS_WRITTEN

    @property
    def source(self) -> Source:
        return Source(self.data, self.count, self.seed, self.reading)

    def adjust(self, recipe: TrainConfig) -> TrainConfig:
        # Fine-tuning at the full rate would undo what the starting weights know.
        usual_rate = recipe.learning_rate / (3 if self.start and not self.paper else 1)
        return replace(
            recipe,
            epochs=self.epochs or recipe.epochs,
            batch=self.batch or recipe.batch,
            learning_rate=self.learning_rate or usual_rate,
        )

    @property
    def command(self) -> str:
        """The command that makes this network, with placeholders for paths, since cards are passed around."""
        start = "shipped" if self.start == shipped(self.model, ".safetensors") else self.start and "WEIGHTS"
        options = {
            "--recipe": "paper" if self.paper else None,
            "--count": self.count,
            "--epochs": self.epochs,
            "--batch": self.batch,
            "--learning-rate": self.learning_rate,
            "--folds": self.folds,
            "--seed": self.seed,
            "--start": start,
            "--teacher": self.teacher and "TEACHER",
        }
        words = ["feedctl", "train", self.model, *(["DATA"] if self.data else [])]
        words += [word for name, value in options.items() if value is not None for word in (name, str(value))]
        words += [word for name, value in self.settings.items() for word in ("--set", f"{name}={value}")]
        return shlex.join(words)
