"""How `feedctl train hunger` gets its data and its network."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor, nn

from feedctl.control.models.labels import HUNGER
from feedctl.sim.moments import hunger_of
from feedctl_export.classify import OUTLIER_LOSS, Classifier
from feedctl_export.examples import Array, Examples, Source
from feedctl_export.hunger.network import EDGE, PAPER, DeformAttViT, HungerConfig
from feedctl_export.media import augment, baselines, dataset, simulated
from feedctl_export.media.swin import from_swin
from feedctl_export.task import Batch, Inputs, TrainConfig

SIMULATED_TANKS = 7000
ABLATION = {"A": (1, 2, 3, 4), "B": (2, 3, 4), "C": (3, 4), "D": (4,), "E": ()}  # the paper's Table 1


class HungerTask(Classifier[HungerConfig]):
    name = "hunger"
    scaling = "image: the frame squeezed to a square, RGB from 0 to 1"
    paper_recipe = TrainConfig(epochs=50, batch=64, learning_rate=1e-3, patience=50, cosine=False)

    def config(self, paper: bool) -> HungerConfig:
        return PAPER if paper else EDGE

    def load(self, source: Source, config: HungerConfig) -> Examples:
        if source.path:
            return dataset.from_files(source.path, HUNGER, dataset.Form(config.side_px))
        return simulated.simulate(source, SIMULATED_TANKS, HUNGER, hunger_of, dataset.Form(config.side_px))

    def build(self, config: HungerConfig, labels: tuple[str, ...]) -> nn.Module:
        return DeformAttViT(config, len(labels))

    def prepare(self, inputs: Inputs, config: HungerConfig, training: bool) -> Inputs:
        return {"image": augment.pictures(inputs["image"], training and config.augment)[0]}

    def loss(self, network: DeformAttViT, batch: Batch) -> Tensor:
        if batch.outliers is None:
            return self.label_loss(network(batch.inputs["image"]), batch)
        count = len(batch.targets)
        logits, [features] = network.answer(torch.cat([batch.inputs["image"], batch.outliers["image"]]))
        # Where there are no fish, no label is to stand out.
        unsure = -logits[count:].float().log_softmax(-1).mean()
        novel: Tensor = network.novelty[0].loss(features[:count], features[count:])  # type: ignore[operator]
        return self.label_loss(logits[:count], batch) + OUTLIER_LOSS * (novel + unsure)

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
        return simulated.subsets(test)


TASK = HungerTask()
