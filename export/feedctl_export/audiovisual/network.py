"""MAVC-XAI: two branches, two-way attention between them, and one embedding that is classified."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from feedctl.errors import BadValueError
from feedctl_export.audiovisual.config import AudiovisualConfig
from feedctl_export.audiovisual.interpreter import Interpreter
from feedctl_export.media.attention import Block, SelfAttention, attend
from feedctl_export.media.backbone import Backbone, standardise

MODALITIES = ("image", "sound")


@dataclass(frozen=True)
class ForwardOutputs:
    """One pass, with what the losses and the explanations need. Pairs are (image, sound)."""

    logits: Tensor
    branch_logits: list[Tensor]
    features: list[Tensor]  # [batch, tokens, shared width], before the branches meet
    embedding: Tensor  # unit length
    attention: Tensor | None  # how much the sound attends to each image token, [batch, tokens]


class ImageBranch(nn.Module):
    """A Swin transformer and a convolutional decoder."""

    def __init__(self, config: AudiovisualConfig) -> None:
        super().__init__()
        self.backbone = Backbone(config, 3, (config.side_px, config.side_px))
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

    def forward(self, image: Tensor) -> Tensor:
        tokens: Tensor = self.backbone(standardise(image))
        if len(self.decoder):
            tokens = tokens + self.decoder(tokens.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return tokens.flatten(1, 2)


class SoundBranch(nn.Module):
    """A transformer with global attention and a code for time."""

    def __init__(self, config: AudiovisualConfig) -> None:
        super().__init__()
        everything = replace(config, window=max(config.bands, config.frames), deformable=())
        self.backbone = Backbone(everything, 2, (config.bands, config.frames), timed=True)
        self.grid = self.backbone.grid

    def forward(self, sound: Tensor) -> Tensor:
        # The second channel leaves out each band's steady level, so a burst looks the same over any hum.
        tokens: Tensor = self.backbone(torch.cat([sound, 2 * (sound - sound.mean(3, keepdim=True))], 1))
        return tokens.flatten(1, 2)


class CrossAttention(nn.Module):
    """Each modality queries the other, through the same matrices both ways (equations 14 and 15)."""

    def __init__(self, width: int, inner: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv, self.out = nn.Linear(width, 3 * inner), nn.Linear(inner, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in MODALITIES)

    def forward(self, tokens: list[Tensor], weights: list[Tensor]) -> tuple[list[Tensor], Tensor]:
        parts = [self.qkv(each).chunk(3, -1) for each in tokens]
        updated = []
        for own, other in ((0, 1), (1, 0)):
            heard, attention = attend(parts[own][0], parts[other][1], parts[other][2], self.heads, None)
            updated.append(self.norms[own](tokens[own] + weights[other][:, None] * self.out(heard)))
        return updated, attention.mean((1, 2))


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

    def forward(self, image: Tensor, sound: Tensor, present: Tensor) -> Tensor:
        """`present` is [batch, 2]: 1 where that input is real, 0 where it is to be ignored."""
        return self.fuse(self.features(image, sound, present), present).logits

    def features(self, image: Tensor, sound: Tensor, present: Tensor) -> list[Tensor]:
        features = []
        for index, (branch, given) in enumerate(((self.image, image), (self.sound, sound))):
            tokens = given.new_zeros(
                len(given), math.prod(self.interpreter.grids[index]), self.config.shared_width
            )
            if MODALITIES[index] not in self.config.branches:
                # Made to depend on an input, or the quantizer would take it for a weight.
                tokens = tokens * present[:, index, None, None]
            elif torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
                tokens = self.shared(branch(given))
            elif (rows := present[:, index] > 0).any():  # blanks would cost time and skew the batch norms
                tokens[rows] = self.shared(branch(given[rows])).to(tokens.dtype)
            features.append(tokens)
        return features

    def fuse(self, features: list[Tensor], present: Tensor) -> ForwardOutputs:
        pooled = [each.mean(1) for each in features]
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
            weights[n] * F.normalize(self.projection(encoder(tokens[n]).mean(1)), dim=-1)
            for n, encoder in enumerate(self.encoders)
        ]
        joint = torch.stack(projected, 1) * self.config.embedding_width**0.5
        joint = (self.joint(joint) if len(self.cross) else joint).flatten(1)
        logits = self.head(joint)
        if self.config.noise_adaptive:
            logits = logits + weights[0] * votes[0] + weights[1] * votes[1]
        return ForwardOutputs(logits, votes, features, F.normalize(joint, dim=-1), attention)
