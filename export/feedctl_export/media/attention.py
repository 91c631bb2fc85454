"""Window, shifted-window and deformable attention over a grid's tokens, [batch, tokens, width]."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from feedctl_export.attention import attend, thirds

Grid = tuple[int, int]  # rows, columns
MASKED = -100.0  # a score that the softmax turns into nothing
DENSE_TOKENS = 64  # up to so many, masking the scores costs less than cutting out the windows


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
        count = grid[0] * grid[1]
        self.heads, self.area = heads, count if count <= DENSE_TOKENS else rows * columns
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.table = nn.Parameter(0.02 * torch.randn(heads, 2 * rows - 1, 2 * columns - 1))

        size, extent = torch.tensor([rows, columns]), torch.tensor(grid)
        # The cyclic shift and the cut into windows are one permutation, so they cost one gather.
        moved = cells(grid) - (size // 2) * (size < extent) * shifted
        place = moved % extent // size
        order = ((place[:, 0] * grid[1] + place[:, 1]) * (self.area < count)).argsort(stable=True)
        self.register_buffer("order", order, persistent=False)
        self.register_buffer("restore", order.argsort(), persistent=False)

        moved = moved[order].view(-1, self.area, 2)
        # Tokens that wrapped round from the far edge share a window with strangers, and must not see them.
        strangers = ((moved // size)[:, :, None] != (moved // size)[:, None]).any(-1)
        apart = (moved[:, :, None] - moved[:, None] + size - 1) * ~strangers[..., None]
        self.register_buffer("relative", apart[..., 0] * (2 * columns - 1) + apart[..., 1], persistent=False)
        self.register_buffer("mask", MASKED * strangers[:, None], persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        # [windows, heads, area, area]
        bias = self.table.flatten(1)[:, self.relative].transpose(0, 1) + self.mask
        if self.area == len(self.order):
            return attend(x, x, thirds(self.qkv), self.out, self.heads, bias[0])[0]
        windows = torch.unflatten(x.index_select(-2, self.order), -2, (-1, self.area))
        mixed, _ = attend(windows, windows, thirds(self.qkv), self.out, self.heads, bias)
        return mixed.flatten(-3, -2).index_select(-2, self.restore)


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
        return x.transpose(-2, -1).reshape(-1, x.shape[-1] // self.groups, *self.grid)

    def forward(self, x: Tensor) -> Tensor:
        *batch, count, width = x.shape
        offsets = self.offset_conv(self._by_group(self.query(x))).flatten(2).transpose(1, 2).flatten(0, 1)
        offsets = self.offset_head(offsets).float().view(-1, 1, count, 2)
        points = self.reference + offsets * self.reach  # [batch × groups, 1, keys, 2]
        sampled = F.grid_sample(self._by_group(x).float(), points, align_corners=True)
        sampled = sampled.reshape(*batch, width, count).transpose(-2, -1)

        tables = self.table.expand(*batch, -1, -1, -1).reshape(len(points), -1, *self.table.shape[1:])
        bias = F.grid_sample(tables, (self.reference[:, None] - points) / 2, align_corners=True)
        qkv = [(each.weight, each.bias) for each in (self.query, self.key, self.value)]
        return attend(x, sampled, qkv, self.out, self.heads, bias.reshape(*batch, -1, count, count))[0]


class SelfAttention(nn.Module):
    """Plain attention, with no notion of position."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return attend(x, x, thirds(self.qkv), self.out, self.heads)[0]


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
