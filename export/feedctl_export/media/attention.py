"""Window, shifted-window and deformable attention over a grid of tokens, [batch, rows, columns, width]."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Grid = tuple[int, int]  # rows, columns
MASKED = -100.0  # a score that the softmax turns into nothing


def attend(
    query: Tensor, key: Tensor, value: Tensor, heads: int, bias: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Multi-head attention on [..., tokens, width]. Also gives the weights, [..., heads, queries, keys]."""
    query, key, value = (torch.unflatten(x, -1, (heads, -1)).transpose(-3, -2) for x in (query, key, value))
    scores = (query * query.shape[-1] ** -0.5) @ key.transpose(-2, -1)
    weights = (scores if bias is None else scores + bias.to(scores.dtype)).softmax(-1)
    return (weights @ value).transpose(-3, -2).flatten(-2), weights


def cells(grid: Grid) -> Tensor:
    """The row and column of each token, [tokens, 2]."""
    return torch.cartesian_prod(torch.arange(grid[0]), torch.arange(grid[1]))


class WindowAttention(nn.Module):
    """Attention inside windows, with a learnt bias for each relative position.

    A window as large as the grid makes it plain global attention.
    """

    order: Tensor
    restore: Tensor
    relative: Tensor
    mask: Tensor

    def __init__(self, width: int, heads: int, grid: Grid, window: int, shifted: bool = False) -> None:
        super().__init__()
        rows, columns = min(window, grid[0]), min(window, grid[1])
        self.heads, self.grid, self.area = heads, grid, rows * columns
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.table = nn.Parameter(0.02 * torch.randn(heads, 2 * rows - 1, 2 * columns - 1))

        size, extent = torch.tensor([rows, columns]), torch.tensor(grid)
        apart = cells((rows, columns))[:, None] - cells((rows, columns)) + size - 1
        self.register_buffer("relative", apart[..., 0] * (2 * columns - 1) + apart[..., 1], persistent=False)

        # The cyclic shift and the cut into windows are one permutation, so they cost one gather.
        moved = cells(grid) - (size // 2) * (size < extent) * shifted
        place = moved % extent // size
        order = (place[:, 0] * grid[1] + place[:, 1]).argsort(stable=True)
        self.register_buffer("order", order, persistent=False)
        self.register_buffer("restore", order.argsort(), persistent=False)
        # Tokens that wrapped round from the far edge share a window with strangers, and must not see them.
        wrapped = (moved < 0)[order].view(-1, self.area, 2)
        strangers = (wrapped[:, :, None] != wrapped[:, None]).any(-1)
        self.register_buffer("mask", MASKED * strangers[:, None], persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        one_window = self.area == len(self.order)
        tokens = x.flatten(1, 2) if one_window else x.flatten(1, 2).index_select(1, self.order)
        query, key, value = self.qkv(tokens).unflatten(1, (-1, self.area)).chunk(3, -1)
        bias = self.table.flatten(1)[:, self.relative] + self.mask  # [windows, heads, area, area]
        tokens = self.out(attend(query, key, value, self.heads, bias)[0].flatten(1, 2))
        return torch.unflatten(tokens if one_window else tokens.index_select(1, self.restore), 1, self.grid)


class DeformableAttention(nn.Module):
    """Global attention whose keys and values are sampled at points that the queries move."""

    reference: Tensor
    reach: Tensor

    def __init__(
        self, width: int, heads: int, grid: Grid, groups: int, kernel: int, reach: float = 2
    ) -> None:
        super().__init__()
        self.heads, self.grid, self.groups = heads, grid, groups
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        part = width // groups
        self.offset_conv = nn.Conv2d(part, part, kernel, padding=kernel // 2, groups=part)
        self.offset_head = nn.Sequential(
            nn.LayerNorm(part), nn.GELU(), nn.Linear(part, 2, bias=False), nn.Tanh()
        )
        self.table = nn.Parameter(0.02 * torch.randn(heads, 2 * grid[0] - 1, 2 * grid[1] - 1))
        # Points are (x, y) from -1 to 1, as grid_sample takes them, with the corner tokens at the ends.
        extent = torch.tensor(grid)
        reference = (2 * cells(grid) / (extent - 1).clamp(min=1) - 1).flip(-1)
        self.register_buffer("reference", reference, persistent=False)
        self.register_buffer("reach", (reach / extent).flip(-1), persistent=False)

    def _by_group(self, x: Tensor) -> Tensor:
        return x.permute(0, 3, 1, 2).reshape(-1, x.shape[-1] // self.groups, *self.grid)

    def forward(self, x: Tensor) -> Tensor:
        count, width = len(self.reference), x.shape[-1]
        query = self.query(x)
        offsets = self.offset_head(self.offset_conv(self._by_group(query)).flatten(2).transpose(1, 2))
        points = (self.reference + offsets.float() * self.reach)[:, None]  # [batch × groups, 1, keys, 2]
        sampled = F.grid_sample(self._by_group(x).float(), points, align_corners=True)
        sampled = sampled.reshape(-1, width, count).transpose(1, 2)

        tables = self.table.expand(x.shape[0], -1, -1, -1).reshape(points.shape[0], -1, *self.table.shape[1:])
        bias = F.grid_sample(tables, (self.reference[:, None] - points) / 2, align_corners=True)
        bias = bias.reshape(-1, self.heads, count, count)
        mixed, _ = attend(query.flatten(1, 2), self.key(sampled), self.value(sampled), self.heads, bias)
        result: Tensor = self.out(mixed).unflatten(1, self.grid)
        return result


class SelfAttention(nn.Module):
    """Plain attention over [batch, tokens, width], with no notion of position."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(x).chunk(3, -1)
        result: Tensor = self.out(attend(query, key, value, self.heads, None)[0])
        return result


class Block(nn.Module):
    """Any attention and an MLP, each normalised first and added to its input."""

    def __init__(self, attention: nn.Module, width: int, mlp_ratio: int) -> None:
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(width), attention
        hidden = mlp_ratio * width
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention(self.norm(x))
        result: Tensor = x + self.mlp(x)
        return result
