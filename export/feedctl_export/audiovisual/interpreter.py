"""The explanation module that trains beside MAVC-XAI's classifier. It is not in the ONNX file."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from feedctl_export.media.attention import Grid


class Interpreter(nn.Module):
    """A small head a branch draws a map from its features, and a gate merges two maps (equation 21)."""

    def __init__(self, width: int, inner: int, grids: list[Grid]) -> None:
        super().__init__()
        self.grids, self.size = grids, (8 * grids[0][0], 8 * grids[0][1])
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(width, inner, 1),
                nn.ConvTranspose2d(inner, inner // 2, 4, 2, 1),
                nn.GELU(),
                nn.ConvTranspose2d(inner // 2, inner // 4, 4, 2, 1),
                nn.GELU(),
                nn.ConvTranspose2d(inner // 4, 1, 4, 2, 1),
                nn.Sigmoid(),
            )
            for _ in grids
        )
        self.gate = nn.Sequential(nn.Linear(2, 16), nn.GELU(), nn.Linear(16, 1), nn.Sigmoid())

    def forward(self, features: list[Tensor]) -> Tensor:
        """The fused map, [batch, 1, rows, columns], from 0 to 1."""
        image, sound = (
            head(torch.unflatten(tokens.transpose(1, 2), 2, grid))
            for head, tokens, grid in zip(self.heads, features, self.grids, strict=True)
        )
        return self.merge(image, sound)

    def merge(self, image_map: Tensor, sound_map: Tensor) -> Tensor:
        image_map, sound_map = (
            F.interpolate(each, self.size, mode="bilinear") for each in (image_map, sound_map)
        )
        gate: Tensor = self.gate(torch.stack([image_map, sound_map], -1))[..., 0]
        return gate * image_map + (1 - gate) * sound_map
