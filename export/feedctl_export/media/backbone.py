"""The pyramid of attention stages under both networks."""

from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from feedctl.errors import BadValueError
from feedctl_export.attention import exporting
from feedctl_export.media.attention import Block, DeformableAttention, Grid, WindowAttention, cells


@dataclass(frozen=True)
class Pyramid:
    """The defaults are Swin-T. Each stage after the first halves the grid, unless `halving` is off."""

    widths: tuple[int, ...] = (96, 192, 384, 768)
    depths: tuple[int, ...] = (2, 2, 6, 2)
    heads: tuple[int, ...] = (3, 6, 12, 24)
    halving: bool = True
    window: int = 7
    mlp_ratio: int = 4
    # Widths of 3×3 convolutions that each halve the picture, ahead of a 2×2 patch. Empty: one 4×4 patch.
    stem: tuple[int, ...] = ()
    refined: tuple[int, ...] = ()  # those of them, from 1, that are followed by one that keeps the size
    deformable: tuple[int, ...] = ()  # stages, from 1, whose every second block is deformable, not shifted
    offset_groups: tuple[int, ...] = (1, 1, 3, 6)
    offset_kernels: tuple[int, ...] = (9, 7, 5, 3)

    def __post_init__(self) -> None:
        """Refuses what `--set` could make of the sizes, those of a subclass too."""
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type in (int, tuple[int, ...]) and np.any(np.less(value, 1)):
                raise BadValueError(f"{field.name} must be 1 or more.")
        if not 0 < len(self.widths) == len(self.depths) == len(self.heads):
            raise BadValueError("widths, depths and heads each need one number for every stage.")
        if any(width % heads or width % 2 for width, heads in zip(self.widths, self.heads, strict=True)):
            raise BadValueError("Each of the widths must be even, and a multiple of its stage's heads.")
        if not self.halving and len(set(self.widths)) > 1:
            raise BadValueError("Without halving, every stage must have the same width.")
        for stage in self.deformable:
            if stage > min(len(self.widths), len(self.offset_groups), len(self.offset_kernels)):
                raise BadValueError(
                    f"Stage {stage} is deformable, and needs widths, offset_groups and offset_kernels."
                )
            if (
                self.heads[stage - 1] % self.offset_groups[stage - 1]
                or not self.offset_kernels[stage - 1] % 2
            ):
                raise BadValueError(
                    f"Stage {stage}'s offset_groups must divide its heads, and its kernel be odd."
                )

    def stride(self, stage: int) -> int:
        """Input pixels to one token of a stage, counted from 0."""
        first = 2 << len(self.stem) if self.stem else 4
        return first << stage * self.halving


def standardise(images: Tensor) -> Tensor:
    """Takes away each picture's own colour cast and contrast, which differ more between tanks than fish do."""
    centred = images - images.mean((2, 3), keepdim=True)
    return centred * torch.rsqrt(centred.square().mean((1, 2, 3), keepdim=True) + 1e-4)


def time_code(steps: int, width: int) -> Tensor:
    """Sinusoidal positions, [steps, width]."""
    angles = torch.arange(steps)[:, None] / 100 ** torch.linspace(0, 1, width // 2)
    return torch.cat([angles.sin(), angles.cos()], -1)


class Embedding(nn.Module):
    """A picture's patches as tokens: a convolution whose stride is its size, then LayerNorm."""

    def __init__(self, channels: int, width: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.project = nn.Linear(channels * size * size, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        kernel = torch.unflatten(self.project.weight, 1, (self.size, self.size, -1)).permute(0, 3, 1, 2)
        result: Tensor = self.norm(as_tokens(F.conv2d(x, kernel, self.project.bias, self.size)))
        return result


class Merge(nn.Module):
    """Makes one token of each two by two, on the way to `grid`."""

    order: Tensor

    def __init__(self, width_in: int, width: int, grid: Grid) -> None:
        super().__init__()
        self.project = nn.Linear(4 * width_in, width, bias=False)
        self.norm = nn.LayerNorm(width)
        places = 2 * cells(grid)[:, None] + cells((2, 2))
        self.register_buffer("order", places[..., 0] * 2 * grid[1] + places[..., 1], persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.norm(self.project(x[..., self.order, :].flatten(-2)))
        return result


def as_tokens(x: Tensor) -> Tensor:
    """From [batch, width, rows, columns]."""
    return (x.reshape(x.shape[1], -1) if exporting() else x.flatten(2)).transpose(-2, -1)


class Backbone(nn.Module):
    """[batch, channels, height, width] to the tokens of `grid`, [batch, tokens, width]."""

    position: Tensor | None

    def __init__(self, shape: Pyramid, channels: int, size: Grid, timed: bool = False) -> None:
        super().__init__()
        coarsest = shape.stride(len(shape.widths) - 1)
        if size[0] % coarsest or size[1] % coarsest:
            raise BadValueError(f"An input of {size[0]}×{size[1]} must be a multiple of {coarsest} each way.")
        self.stem = nn.Sequential()
        for number, (before, after) in enumerate(pairwise((channels, *shape.stem)), 1):
            self.stem += _convolution(before, after, 2)
            for _ in range(shape.refined.count(number)):
                self.stem += _convolution(after, after, 1)
        self.embed = Embedding((channels, *shape.stem)[-1], shape.widths[0], 2 if shape.stem else 4)
        self.stages = nn.ModuleList()
        for index, width in enumerate(shape.widths):
            self.grid = (size[0] // shape.stride(index), size[1] // shape.stride(index))
            if index == 0:
                code = 0.3 * time_code(self.grid[1], width).repeat(self.grid[0], 1) if timed else None
                self.register_buffer("position", code, persistent=False)
            merge = [Merge(shape.widths[index - 1], width, self.grid)] if index and shape.halving else []
            blocks = [
                Block(_attention(shape, index, self.grid, second=bool(depth % 2)), width, shape.mlp_ratio)
                for depth in range(shape.depths[index])
            ]
            self.stages.append(nn.Sequential(*merge, *blocks))
        self.norm = nn.LayerNorm(shape.widths[-1])

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            x = x.contiguous(memory_format=torch.channels_last)
        x = self.embed(self.stem(x))
        if self.position is not None:
            x = x + self.position.to(x.dtype)
        for stage in self.stages:
            x = stage(x)
        result: Tensor = self.norm(x)
        return result


def _convolution(before: int, after: int, stride: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU())


def _attention(shape: Pyramid, index: int, grid: Grid, second: bool) -> nn.Module:
    width, heads = shape.widths[index], shape.heads[index]
    if second and index + 1 in shape.deformable:
        return DeformableAttention(
            width, heads, grid, shape.offset_groups[index], shape.offset_kernels[index]
        )
    if any(side % min(side, shape.window) for side in grid):
        raise BadValueError(
            f"Windows of {shape.window} do not tile stage {index + 1}'s {grid[0]}×{grid[1]} tokens."
        )
    return WindowAttention(width, heads, grid, shape.window, shifted=second)
