"""How `feedctl train hunger` gets its data and its network."""

from collections.abc import Mapping
from dataclasses import replace

from torch import Tensor, nn

from feedctl.control.models.labels import HUNGER
from feedctl.sim.moments import hunger_of
from feedctl_export.classify import Classifier
from feedctl_export.examples import Array, Examples, Source
from feedctl_export.hunger.network import EDGE, PAPER, DeformAttViT, HungerConfig
from feedctl_export.media import augment, baselines, dataset
from feedctl_export.media.swin import from_swin
from feedctl_export.task import Inputs, TrainConfig

SIMULATED_TANKS = 7000
ABLATION = {"A": (1, 2, 3, 4), "B": (2, 3, 4), "C": (3, 4), "D": (4,), "E": ()}  # the paper's Table 1


class HungerTask(Classifier[HungerConfig]):
    name = "hunger"
    scaling = "image: the frame squeezed to a square, RGB from 0 to 1"

    def config(self, paper: bool) -> HungerConfig:
        return PAPER if paper else EDGE

    def recipe(self, paper: bool) -> TrainConfig:
        if paper:
            return TrainConfig(epochs=50, batch=64, learning_rate=1e-3, patience=50, cosine=False)
        return TrainConfig(
            epochs=10, batch=64, learning_rate=3e-3, weight_decay=0.05, held_out=0.1, bfloat16=True
        )

    def load(self, source: Source, config: HungerConfig) -> Examples:
        if source.path:
            return dataset.from_files(source.path, HUNGER, config.side_px, None)
        return dataset.simulate(source, SIMULATED_TANKS, HUNGER, hunger_of, config.side_px, None)

    def build(self, config: HungerConfig, labels: tuple[str, ...]) -> nn.Module:
        return DeformAttViT(config, len(labels))

    def prepare(self, inputs: Inputs, config: HungerConfig, training: bool) -> Inputs:
        return {"image": augment.pictures(inputs["image"], training and config.augment)}

    def foreign_weights(self, tensors: dict[str, Tensor], config: HungerConfig) -> dict[str, Tensor]:
        return from_swin(tensors, "backbone")

    def baselines(self, train: Examples, test: Examples) -> Mapping[str, Array]:
        return baselines.classical(train, test)

    def ablations(self, config: HungerConfig) -> Mapping[str, HungerConfig]:
        return {
            f"Model-{name}": replace(config, deformable=stages)
            for name, stages in ABLATION.items()
            if stages != config.deformable
        }

    def variants(self, test: Examples) -> Mapping[str, Examples]:
        return dataset.clear_cases(test)


TASK = HungerTask()
