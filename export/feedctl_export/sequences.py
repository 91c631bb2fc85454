"""The plain sequence networks that the two forecasting papers use or compare with."""

from typing import Literal

import torch
from torch import Tensor, nn

from feedctl_export.attention import attend, thirds

Kind = Literal["lstm", "gru", "transformer", "cnn"]


class AttentionBlock(nn.Module):
    """A Transformer encoder layer. `mask` is added to the attention scores."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.before_attention, self.before_mlp = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor | None = None, only: Tensor | None = None) -> Tensor:
        """`only` lists the positions to compute, where the others would not be read."""
        source = self.before_attention(x)
        asking = source
        if only is not None:
            x, asking = x.index_select(-2, only), source.index_select(-2, only)
            mask = None if mask is None else mask[only]
        bias = None if mask is None else mask[None]
        x = x + self.dropout(attend(asking, source, thirds(self.qkv), self.merge, self.heads, bias)[0])
        return torch.add(x, self.dropout(self.mlp(self.before_mlp(x))))


def positions(length: int, width: int) -> Tensor:
    """Sinusoidal position codes, (length, width)."""
    angles = torch.arange(length)[:, None] / 10_000 ** (torch.arange(width) // 2 * 2 / width)
    return torch.where(torch.arange(width) % 2 == 0, angles.sin(), angles.cos())


class SequenceEncoder(nn.Module):
    """(batch, length, features) -> (batch, width)"""

    positions: Tensor

    def __init__(self, kind: Kind, length: int, features: int, width: int, layers: int) -> None:
        super().__init__()
        self.kind = kind
        if kind == "transformer":
            self.embed = nn.Linear(features, width)
            self.register_buffer("positions", positions(length, width), persistent=False)
            self.layers: nn.Module = nn.Sequential(*(AttentionBlock(width, 1, 0.0) for _ in range(layers)))
        elif kind == "cnn":
            self.layers = nn.Sequential()
            for layer in range(layers):
                self.layers.extend(
                    nn.Sequential(nn.Conv1d(width if layer else features, width, 3, 2, 1), nn.ReLU())
                )
                length = (length + 1) // 2
            self.layers.extend(nn.Sequential(nn.Flatten(), nn.Linear(length * width, width), nn.ReLU()))
        else:
            self.layers = (nn.LSTM if kind == "lstm" else nn.GRU)(features, width, layers, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        if self.kind == "cnn":
            encoded: Tensor = self.layers(x.transpose(1, 2))
            return encoded
        steps: Tensor = (
            self.layers(self.embed(x) + self.positions) if self.kind == "transformer" else self.layers(x)[0]
        )
        return steps[:, -1]
