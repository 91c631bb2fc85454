"""A data set in memory, whichever model it is for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from feedctl.analysis.options import AS_WRITTEN, LogOptions

Array = NDArray[Any]


@dataclass(frozen=True)
class Source:
    """Where examples come from: the simulator when `path` is None, else a folder or a CSV manifest."""

    path: Path | None = None
    count: int | None = None  # how much to simulate, in the model's own unit
    seed: int = 0
    reading: LogOptions = AS_WRITTEN  # settles what a log or a trace leaves in doubt


@dataclass(frozen=True)
class Examples:
    """Every array but the outliers has one row an example."""

    inputs: Mapping[str, Array]  # in the order that the network takes them
    targets: Array  # indices into `labels`, or values
    groups: Array  # examples of one group (a tank, a day, a speaker) stay on one side of a split
    trained_on: str  # for the card: words, and no paths
    simulated: bool
    labels: tuple[str, ...] = ()
    extras: Mapping[str, Array] = field(default_factory=dict)  # for scores and baselines only
    parts: Array | None = None  # "train", "validation" or "test", where the data brings its own split
    weights: Array | None = None  # how much each example counts in the loss
    ideals: Array | None = None  # a simulator's targets before its noise: learnt from, never scored on
    places: Array | None = None  # a simulator's true values, on a scale with 1 from each label to the next
    outliers: Mapping[str, Array] | None = None  # inputs that are unlike every example; rows of their own
    # Each label is as common as it will be in use, so rare ones are not weighted up.
    in_proportion: bool = False

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: Array) -> Self:
        return replace(
            self,
            inputs={name: values[rows] for name, values in self.inputs.items()},
            targets=self.targets[rows],
            groups=self.groups[rows],
            extras={name: values[rows] for name, values in self.extras.items()},
            parts=None if self.parts is None else self.parts[rows],
            weights=None if self.weights is None else self.weights[rows],
            ideals=None if self.ideals is None else self.ideals[rows],
            places=None if self.places is None else self.places[rows],
        )

    def also_trained_on(self, more: Self) -> Self:
        """For examples with a split and weights of their own. None of `more` is scored on."""
        assert self.parts is not None and self.weights is not None and more.weights is not None
        return replace(
            self,
            inputs={name: np.concatenate([each, more.inputs[name]]) for name, each in self.inputs.items()},
            targets=np.concatenate([self.targets, more.targets]),
            groups=np.concatenate([self.groups, more.groups]),
            extras={name: np.concatenate([each, more.extras[name]]) for name, each in self.extras.items()},
            parts=np.concatenate([self.parts, ["train"] * len(more)]),
            weights=np.concatenate([self.weights, more.weights]),
        )


def stack(rows: Sequence[Mapping[str, Any]]) -> dict[str, Array]:
    """One array a name, from one mapping an example."""
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}


def save_examples(examples: Examples, path: Path) -> None:
    arrays: dict[str, Any] = {
        **{f"inputs.{name}": values for name, values in examples.inputs.items()},
        **{f"extras.{name}": values for name, values in examples.extras.items()},
        "targets": examples.targets,
        "groups": examples.groups.astype(str),
        "labels": np.array(examples.labels, str),
        "trained_on": examples.trained_on,
        "simulated": examples.simulated,
    }
    np.savez(path, allow_pickle=False, **arrays)


def load_examples(path: Path) -> Examples:
    with np.load(path) as file:
        inputs, extras = (
            {name.removeprefix(prefix): file[name] for name in file if name.startswith(prefix)}
            for prefix in ("inputs.", "extras.")
        )
        return Examples(
            inputs,
            file["targets"],
            file["groups"],
            str(file["trained_on"]),
            bool(file["simulated"]),
            tuple(file["labels"].tolist()),
            extras,
        )
