"""How `feedctl train audiovisual` gets its data, its network and its loss."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from feedctl.control.models.labels import FEEDING
from feedctl.errors import BadValueError
from feedctl.sim.moments import feeding_of
from feedctl_export.audiovisual.config import EDGE, PAPER, AudiovisualConfig
from feedctl_export.audiovisual.losses import contrastive_loss, explanation_loss, fallback_loss
from feedctl_export.audiovisual.network import MODALITIES, MavcXai
from feedctl_export.classify import OUTLIER_LOSS, Classifier, place_losses
from feedctl_export.examples import Array, Examples, Source
from feedctl_export.media import augment, baselines, dataset, simulated
from feedctl_export.media.swin import from_swin
from feedctl_export.task import Batch, Inputs, TrainConfig

SIMULATED_TANKS = 4500
SOUND_LOST = 0.7  # of the inputs that are dropped: the camera alone has more to learn
STILL_EVERY = 8  # one training picture in so many loses its motion, so that the model also takes stills


class AudiovisualTask(Classifier[AudiovisualConfig]):
    name = "audiovisual"
    scaling = (
        "image: the frame squeezed to a square, RGB from 0 to 1; sound: log-mel in units of 20 dB about its "
        "mean; present: 1 for each of the two that is real; motion: the maps of `MotionHistory`"
    )
    paper_recipe = TrainConfig(epochs=100, batch=32, learning_rate=1e-4, weight_decay=0.05, held_out=0.15)

    def config(self, paper: bool) -> AudiovisualConfig:
        return PAPER if paper else EDGE

    def load(self, source: Source, config: AudiovisualConfig) -> Examples:
        form = dataset.Form(config.side_px, config, config.motion)
        if source.path:
            return dataset.from_files(source.path, FEEDING, form)
        return simulated.simulate(source, SIMULATED_TANKS, FEEDING, feeding_of, form)

    def adapt(self, config: AudiovisualConfig, examples: Examples) -> AudiovisualConfig:
        """A branch that the data never feeds is switched off, or it would answer at random later."""
        fed = dict(zip(MODALITIES, examples.inputs["present"].max(axis=0), strict=True))
        if not (branches := tuple(name for name in config.branches if fed.get(name, True))):
            raise BadValueError(f"The data has no {' or '.join(config.branches)}. Change --set branches.")
        return replace(config, branches=branches, motion="motion" in examples.inputs)

    def build(self, config: AudiovisualConfig, labels: tuple[str, ...]) -> nn.Module:
        return MavcXai(config, len(labels))

    def prepare(self, inputs: Inputs, config: AudiovisualConfig, training: bool) -> Inputs:
        seen, heard = (training and config.augment and name in config.branches for name in MODALITIES)
        image, motion = augment.pictures(inputs["image"], seen, config.flip, inputs.get("motion"))
        sound = augment.spectrograms(inputs["sound"], heard)
        if motion is None:
            return {"image": image, "sound": sound, "present": inputs["present"]}
        if training:
            motion[::STILL_EVERY] = 0
        return {"image": image, "sound": sound, "present": inputs["present"], "motion": motion}

    def as_met(self, examples: Examples) -> Examples:
        if "motion" in examples.inputs:
            examples.inputs["motion"][::STILL_EVERY] = 0
        return examples

    def loss(self, network: MavcXai, batch: Batch) -> Tensor:
        config, count, inputs = network.config, len(batch.targets), dict(batch.inputs)
        taken = [name in config.branches for name in MODALITIES]
        present = inputs["present"] * inputs["present"].new_tensor(taken)
        if network.training:
            present = _drop_one(present, config.modality_dropout)
        inputs["present"], outliers = present, batch.outliers if taken[0] else None
        if outliers:
            if config.motion:  # so that fish-like motion does not make a strange scene pass for a tank
                some = outliers["motion"][1::2]
                some.copy_(augment.stirred(some, inputs["motion"][: len(some)]))
            inputs = {name: torch.cat([each, outliers[name]]) for name, each in inputs.items()}
        features = network.features(**inputs)
        whole = network.fuse(features, inputs["present"])
        outputs = whole.first(count)
        loss = self.label_loss(outputs.logits, batch)
        if outliers:
            seen, unlike = outputs.pooled[0][present[:, 0] > 0], whole.pooled[0][count:]
            loss = loss + OUTLIER_LOSS * network.novelty[0].loss(seen, unlike)  # type: ignore[operator]
            if config.motion:
                loss = loss + config.fallback_loss * fallback_loss(whole.logits[count:], outliers["motion"])
        for logits, has in zip(outputs.branch_logits, present.T, strict=True):
            alone = F.cross_entropy(logits, batch.targets, batch.class_weights, reduction="none")
            loss = loss + config.branch_loss * ((alone + place_losses(logits, batch)) * has).mean()
        labels = batch.targets if batch.targets.ndim == 1 else batch.targets.argmax(1)
        loss = loss + contrastive_loss(outputs.embedding, labels, config)
        return loss + explanation_loss(network.interpreter, outputs, present, config)

    def foreign_weights(self, tensors: dict[str, Tensor], config: AudiovisualConfig) -> dict[str, Tensor]:
        return from_swin(tensors, "image.backbone") | from_swin(tensors, "sound.backbone")

    def baselines(self, train: Examples, test: Examples) -> Mapping[str, Array]:
        return baselines.classical(train, test)

    def ablations(self, config: AudiovisualConfig) -> Mapping[str, AudiovisualConfig]:
        """The paper's Tables 3 and 4."""
        no_contrast = replace(config, contrastive_loss=0, margin_loss=0)
        no_explainer = replace(config, smoothness_loss=0, alignment_loss=0, gating_loss=0)
        plain = replace(
            no_explainer, contrastive_loss=0, margin_loss=0, cross_widths=(), noise_adaptive=False
        )
        if len(config.branches) == 1:
            return {"without contrastive learning": no_contrast}
        return {
            "image branch only": replace(plain, branches=("image",)),
            "sound branch only": replace(plain, branches=("sound",)),
            "concatenation": plain,
            "without noise-adaptive weights": replace(config, noise_adaptive=False),
            "without cross-modal attention": replace(config, cross_widths=()),
            "without contrastive learning": no_contrast,
            "without the explanation module": no_explainer,
        }

    def variants(self, test: Examples) -> Mapping[str, Examples]:
        variants = simulated.subsets(test)
        both = test.take(test.inputs["present"].min(axis=1) > 0)
        for name, keep in zip(MODALITIES, np.eye(2, dtype=np.float32), strict=True):
            if len(both):
                alone = {**both.inputs, "present": both.inputs["present"] * keep}
                variants[f"{name} alone"] = replace(both, inputs=alone)
        if "motion" in test.inputs and (seen := variants.get("image alone")):
            variants["one still alone"] = replace(
                seen, inputs={**seen.inputs, "motion": 0 * seen.inputs["motion"]}
            )
        return variants


def _drop_one(present: Tensor, share: float) -> Tensor:
    """So that one model also serves a camera alone or a microphone alone. Batches are shuffled."""
    place = torch.arange(len(present), device=present.device) / len(present)
    lost = F.one_hot((place < share * SOUND_LOST).long(), 2)
    return present * (1 - lost * (present.all(1) & (place < share))[:, None])


TASK = AudiovisualTask()
