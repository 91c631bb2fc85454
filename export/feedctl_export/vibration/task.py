"""How the vibration forecaster is trained and judged."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from feedctl_export.examples import Array, Examples, Source
from feedctl_export.regress import Regressor
from feedctl_export.task import Table, TrainConfig
from feedctl_export.vibration import data
from feedctl_export.vibration.network import Config, TankScaled, ZScored

MEALS = 2500
RAINY_EVERY = 3
RUNNING_MEANS_S = (1, 2, 3, 10, 20, 50)  # 5 s would be the last cycle


class Vibration(Regressor[Config]):
    name = "vibration"
    scaling = "raw µm and g/s; the network scales them itself, as its `scaling` setting says"
    unit = "um"
    metric = "mae_um"
    quantized_ops = ("LSTM",)

    def config(self, paper: bool) -> Config:
        return Config(scaling="z-score") if paper else Config(samples_a_step=5)

    def recipe(self, paper: bool) -> TrainConfig:
        if paper:
            return TrainConfig(epochs=200, batch=32, learning_rate=1e-3, patience=20, cosine=False)
        return TrainConfig(epochs=5, batch=64, learning_rate=4e-3, weight_decay=0.01)

    def load(self, source: Source, config: Config) -> Examples:
        if source.path is not None:
            return data.windows(data.recorded(source.path, source.reading), config, simulated=False)
        seeds = (source.seed * 10**7 + meal for meal in range(source.count or MEALS))
        return data.windows(
            (data.simulate(seed, config.unseen_fish) for seed in seeds), config, simulated=True
        )

    def replay_data(self, source: Source, config: Config) -> Examples:
        assert source.path
        learnt = [trace for trace in data.recorded(source.path, source.reading) if trace.part == "train"]
        rainy = [data.rained_on(trace, seed) for seed, trace in enumerate(learnt[::RAINY_EVERY], source.seed)]
        examples = data.windows(rainy, config, simulated=False)
        return replace(examples, trained_on=f"{len(rainy)} of their meals again under simulated rain")

    def build(self, config: Config, labels: tuple[str, ...]) -> nn.Module:
        return TankScaled(config) if config.scaling == "tank" else ZScored(config)

    def initialise(self, network: Any, train: Examples) -> Sequence[Table]:
        if isinstance(network, ZScored):
            network.measure(torch.from_numpy(train.inputs["recent"]), torch.from_numpy(train.inputs["meal"]))
        return []

    def baselines(self, train: Examples, test: Examples) -> Mapping[str, Array]:
        best_s = min(
            RUNNING_MEANS_S, key=lambda span_s: np.abs(_mean_um(train, span_s) - train.targets).mean()
        )
        return {
            "repeat the last cycle": _mean_um(test, 5),
            f"running mean, {best_s} s": _mean_um(test, best_s),
            "mean of the meal so far": test.inputs["meal"][:, 4],
        }

    def ablations(self, config: Config) -> Mapping[str, Config]:
        others = (
            replace(config, network="lstm"),
            replace(config, network="gru"),
            replace(config, network="transformer"),
        )
        return {other.network: other for other in others if other != config}

    def tables(self, train: Examples, test: Examples, outputs: Array) -> Sequence[Table]:
        forecasts = {"network": outputs[:, 0], **self.baselines(train, test)}
        kinds = [set(each.split(",")) for each in test.extras["kind"]]
        rows: list[list[str | float]] = []
        for kind in sorted(set().union(*kinds) - {""}):
            chosen = np.array([kind in each for each in kinds])
            rows.append(
                [kind, *(float(np.abs(each - test.targets)[chosen].mean()) for each in forecasts.values())]
            )
        return [Table("MAE in µm, by kind of meal", ["", *forecasts], rows)] if rows else []


def _mean_um(examples: Examples, span_s: int) -> Array:
    """The mean of the last `span_s` seconds, or of the whole meal while it is younger than that."""
    heard_s = np.minimum(span_s, examples.inputs["meal"][:, 5])
    mean_um: Array = examples.inputs["past"][:, -span_s:, 0].sum(axis=1) / heard_s
    return mean_um


TASK = Vibration()
