"""How FO-DEMST is trained and judged."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from feedctl.inference.card import Scores
from feedctl.inference.ration import CONDITIONS, HANDLED, INTAKE, WEIGHT
from feedctl_export.examples import Array, Examples, Source
from feedctl_export.ration import data
from feedctl_export.ration.network import Config, RationNetwork, recent_weights
from feedctl_export.ration.selection import Selection, select
from feedctl_export.regress import Regressor
from feedctl_export.task import Table, TrainConfig

SEASONS = 3000


class Ration(Regressor[Config]):
    name = "ration"
    scaling = "intake as a ratio to the tank's exponential average; water and weather in their own units"
    unit = "g"
    metric = "mae_pct"
    quantized_ops = ()  # at this width, float multiplication is faster than quantizing each activation

    def __init__(self) -> None:
        self._selections: dict[tuple[str, int], Selection] = {}  # rivals on one split share them

    def config(self, paper: bool) -> Config:
        return Config(scaling="min-max" if paper else "tank")

    def recipe(self, paper: bool) -> TrainConfig:
        if paper:  # the paper gives no hyperparameters
            return TrainConfig(epochs=100, batch=32, learning_rate=1e-3, cosine=False)
        return TrainConfig(epochs=10, batch=128, learning_rate=4e-3, weight_decay=0.05)

    def load(self, source: Source, config: Config) -> Examples:
        if source.path is not None:
            from feedctl_export.ration.logs import read_seasons

            return data.examples(read_seasons(source.path, config.species, source.reading), simulated=False)
        seeds = (source.seed * 10**7 + season for season in range(source.count or SEASONS))
        return data.examples(map(data.simulate, seeds), simulated=True, stride=data.SIMULATED_STRIDE)

    def build(self, config: Config, labels: tuple[str, ...]) -> nn.Module:
        return RationNetwork(config)

    def initialise(self, network: Any, train: Examples) -> Sequence[Table]:
        conditions, measured = (torch.from_numpy(train.inputs[name]) for name in ("conditions", "measured"))
        network.measure(conditions, measured, torch.from_numpy(train.targets).float())
        if network.selection == "none":
            network.chosen = measured.amax(dim=0)
            return []
        key = (network.selection, hash(train.targets.tobytes()))
        if key not in self._selections:
            self._selections[key] = select(*features(train), forest=network.selection == "forest")
        selection = self._selections[key]
        network.chosen = torch.tensor([float(each in selection.kept) for each in CONDITIONS])
        return selection.tables

    def scores(self, outputs: Array, examples: Examples) -> Scores:
        """Adds the MAE as a percentage of each tank's mean intake, which no big tank can dominate."""
        shares = np.abs(outputs.reshape(-1) - examples.targets) / examples.extras["level_g"]
        return {"mae_pct": float(100 * shares.mean()), **super().scores(outputs, examples)}

    def baselines(self, train: Examples, test: Examples) -> Mapping[str, Array]:
        average_g = test.inputs["average_g"][:, 0]
        intake_g = np.exp(test.inputs["feed"][:, :-1, INTAKE]) * average_g[:, None]
        naive = {
            "yesterday": intake_g[:, -1],
            "3-day mean": intake_g[:, -3:].mean(axis=1),
            "exponential average": average_g,
        }
        return {**naive, "noise-free appetite": test.extras["appetite_g"]} if test.simulated else naive

    def ablations(self, config: Config) -> Mapping[str, Config]:
        transformer = replace(config, network="transformer")
        return {
            "DEMST, no selection": replace(config, selection="none"),
            "DEMST, Spearman only": replace(config, selection="spearman"),
            "DEMST, one encoder": replace(config, encoders=1),
            "DEMST, one scale": replace(config, scales=1),
            "Transformer, no selection": replace(transformer, selection="none"),
            "Transformer, Spearman only": replace(transformer, selection="spearman"),
            "Transformer": transformer,
            "LSTM": replace(config, network="lstm"),
            "CNN": replace(config, network="cnn"),
        }


def features(examples: Examples) -> tuple[dict[str, Array], Array, Array]:
    """For selection: each condition's level and recent change, what the feed history says, and the target."""
    feed, conditions = examples.inputs["feed"], examples.inputs["conditions"]
    today = np.where(examples.inputs["measured"] > 0, conditions[:, -1], np.nan)
    change = today - recent_weights().numpy() @ conditions
    candidates = {
        str(each): np.column_stack([today[:, n], change[:, n]]) for n, each in enumerate(CONDITIONS)
    }
    intake = feed[:, :-1, INTAKE]
    always = np.column_stack(
        [
            intake[:, -2:],
            intake[:, -7:].mean(axis=1),
            np.median(intake, axis=1),
            feed[:, -2:, HANDLED],
            feed[:, -8, WEIGHT],
        ]
    )
    target = np.log(examples.targets / examples.inputs["average_g"][:, 0])
    return candidates, always, target


TASK = Ration()
