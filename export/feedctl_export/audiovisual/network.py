"""MAVC-XAI: two branches, two-way attention between them, and one embedding that is classified."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from feedctl.errors import BadValueError
from feedctl.inference.motion import MAPS
from feedctl_export.attention import attend, exporting, pool, thirds
from feedctl_export.audiovisual.config import AudiovisualConfig
from feedctl_export.audiovisual.interpreter import Interpreter
from feedctl_export.media.attention import Block, SelfAttention
from feedctl_export.media.backbone import Backbone, as_tokens, standardise
from feedctl_export.media.novelty import Novelty

MODALITIES = ("image", "sound")
MOTION_GAIN = 6  # gives the motion maps about the spread of a standardised picture


@dataclass(frozen=True)
class ForwardOutputs:
    """One pass, with what the losses and the explanations need. Pairs are (image, sound)."""

    logits: Tensor
    branch_logits: list[Tensor]
    features: list[Tensor]  # [batch, tokens, shared width], before the branches meet
    pooled: list[Tensor]  # their means, which `novelty` takes
    embedding: Tensor  # unit length
    attention: Tensor | None  # how much the sound attends to each image token, [batch, tokens]

    def first(self, count: int) -> "ForwardOutputs":
        votes, features, pooled = (
            [each[:count] for each in pair] for pair in (self.branch_logits, self.features, self.pooled)
        )
        attention = None if self.attention is None else self.attention[:count]
        return ForwardOutputs(self.logits[:count], votes, features, pooled, self.embedding[:count], attention)


class ImageBranch(nn.Module):
    """A Swin transformer and a convolutional decoder."""

    def __init__(self, config: AudiovisualConfig) -> None:
        super().__init__()
        self.backbone = Backbone(config, 3 + MAPS * config.motion, (config.side_px, config.side_px))
        self.grid, self.decoder = self.backbone.grid, nn.Sequential()
        width = config.widths[-1]
        for scale in config.decoder_scales:
            if scale > 1:
                self.decoder.append(nn.ConvTranspose2d(width, width, 3, 2, 1, output_padding=1))
            else:
                self.decoder.append(nn.Conv2d(width, width, 3, 2 if scale < 1 else 1, 1))
            self.decoder.append(nn.GELU())
        if sum((scale > 1) - (scale < 1) for scale in config.decoder_scales):
            raise BadValueError("decoder_scales must halve the grid as often as they double it.")

    def forward(self, image: Tensor, motion: Tensor | None = None) -> Tensor:
        image = standardise(image)
        tokens: Tensor = self.backbone(
            image if motion is None else torch.cat([image, MOTION_GAIN * motion], 1)
        )
        if len(self.decoder):
            grid = tokens.transpose(-2, -1).reshape(-1, tokens.shape[-1], *self.grid)
            tokens = tokens + as_tokens(self.decoder(grid))
        return tokens


class SoundBranch(nn.Module):
    """A transformer with global attention and a code for time."""

    def __init__(self, config: AudiovisualConfig) -> None:
        super().__init__()
        everything = replace(config, window=max(config.bands, config.frames), deformable=(), refined=())
        self.backbone = Backbone(everything, 2, (config.bands, config.frames), timed=True)
        self.grid = self.backbone.grid

    def forward(self, sound: Tensor) -> Tensor:
        # The second channel leaves out each band's steady level, so a burst looks the same over any hum.
        tokens: Tensor = self.backbone(torch.cat([sound, 2 * (sound - sound.mean(3, keepdim=True))], 1))
        return tokens


class CrossAttention(nn.Module):
    """Each modality queries the other, through the same matrices both ways (equations 14 and 15)."""

    def __init__(self, width: int, inner: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv, self.out = nn.Linear(width, 3 * inner), nn.Linear(inner, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in MODALITIES)

    def forward(self, tokens: list[Tensor], weights: list[Tensor]) -> tuple[list[Tensor], Tensor]:
        updated = []
        for own, other in ((0, 1), (1, 0)):
            heard, attention = attend(tokens[own], tokens[other], thirds(self.qkv), self.out, self.heads)
            weight = weights[other] if exporting() else weights[other][:, None]
            updated.append(self.norms[own](tokens[own] + weight * heard))
        return updated, attention.mean((-3, -2))


class MavcXai(nn.Module):
    """The paper does not define its noise-adaptive weights. Here each branch rates its own input from 0 to 1.

    That rating scales what the other branch takes from it, its share of the embedding, and its own vote.
    A missing input is rated 0.
    """

    def __init__(self, config: AudiovisualConfig, classes: int) -> None:
        super().__init__()
        if not config.branches or not set(config.branches) <= set(MODALITIES):
            raise BadValueError("branches takes image, sound or both.")
        if not 0 < config.window_s < config.clip_s:
            raise BadValueError("window_s must be above 0 and under clip_s.")
        self.config = config
        width, embedding, heads = config.shared_width, config.embedding_width, config.fusion_heads
        if any(each % heads for each in (width, embedding, *config.cross_widths)):
            raise BadValueError("fusion_heads must divide shared_width, embedding_width and cross_widths.")
        self.image, self.sound = ImageBranch(config), SoundBranch(config)
        self.shared = nn.Linear(config.widths[-1], width)
        self.votes = nn.ModuleList(nn.Linear(width, classes) for _ in MODALITIES)
        self.ratings = nn.ModuleList(
            nn.Sequential(nn.Linear(width, 16), nn.GELU(), nn.Linear(16, 1), nn.Sigmoid()) for _ in MODALITIES
        )
        self.cross = nn.ModuleList(CrossAttention(width, inner, heads) for inner in config.cross_widths)
        self.encoders = nn.ModuleList(
            nn.Sequential(
                *(
                    Block(SelfAttention(width, heads), width, config.mlp_ratio)
                    for _ in range(config.encoder_depth)
                )
            )
            for _ in MODALITIES
        )
        self.projection = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, embedding))
        self.joint = Block(SelfAttention(embedding, heads), embedding, config.mlp_ratio)
        self.head = nn.Linear(2 * embedding, classes)
        self.interpreter = Interpreter(width, config.interpreter_width, [self.image.grid, self.sound.grid])
        self.novelty = nn.ModuleList(Novelty(width) for _ in MODALITIES)

    def forward(self, image: Tensor, sound: Tensor, present: Tensor, motion: Tensor | None = None) -> Tensor:
        """`present` is [batch, 2]: 1 where that input is real, 0 where it is to be ignored."""
        return self.answer(image, sound, present, motion)[0]

    def answer(
        self, image: Tensor, sound: Tensor, present: Tensor, motion: Tensor | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """The logits, and the features that `novelty` takes."""
        outputs = self.fuse(self.features(image, sound, present, motion), present)
        return outputs.logits, outputs.pooled

    def features(
        self, image: Tensor, sound: Tensor, present: Tensor, motion: Tensor | None = None
    ) -> list[Tensor]:
        features = []
        seen = [image] if motion is None else [image, motion]
        for index, (branch, given) in enumerate(((self.image, seen), (self.sound, [sound]))):
            tokens = image.new_zeros(
                len(image), math.prod(self.interpreter.grids[index]), self.config.shared_width
            )
            if MODALITIES[index] not in self.config.branches:
                # Made to depend on an input, or the quantizer would take it for a weight.
                tokens = tokens * present[:, index, None, None]
                tokens = tokens[0] if exporting() else tokens
            elif exporting():
                tokens = self.shared(branch(*given))
            # Blanks would cost time and skew the batch norms.
            elif len(rows := present[:, index].nonzero()[:, 0]):
                tokens[rows] = self.shared(branch(*(each[rows] for each in given))).to(tokens.dtype)
            features.append(tokens)
        return features

    def fuse(self, features: list[Tensor], present: Tensor) -> ForwardOutputs:
        pooled = [pool(each) for each in features]
        votes = [vote(each) for vote, each in zip(self.votes, pooled, strict=True)]
        weights = [
            present[:, n : n + 1] * float(name in self.config.branches) for n, name in enumerate(MODALITIES)
        ]
        if self.config.noise_adaptive:
            weights = [weights[n] * rating(pooled[n]) for n, rating in enumerate(self.ratings)]
        tokens, attention = features, None
        for layer in self.cross:
            tokens, attention = layer(tokens, weights)
        projected = [
            weights[n] * F.normalize(self.projection(pool(encoder(tokens[n]))), dim=-1)
            for n, encoder in enumerate(self.encoders)
        ]
        joint = (
            torch.cat(projected) if exporting() else torch.stack(projected, 1)
        ) * self.config.embedding_width**0.5
        joint = (self.joint(joint) if len(self.cross) else joint).reshape(len(present), -1)
        logits = self.head(joint)
        if self.config.noise_adaptive:
            logits = logits + weights[0] * votes[0] + weights[1] * votes[1]
        return ForwardOutputs(logits, votes, features, pooled, F.normalize(joint, dim=-1), attention)
