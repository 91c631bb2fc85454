"""FO-DEMST: an encoder for feed and weight and one for water and weather, each a pyramid of time scales."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from feedctl.inference.ration import CONDITIONS, DAYS, INPUTS, INTAKE
from feedctl_export.attention import exporting
from feedctl_export.sequences import AttentionBlock, SequenceEncoder, positions

CHILDREN = 4  # of each node
NEIGHBOURS = 3  # a node and one on each side
FEED_COLUMNS = INPUTS["feed"][1]
RECENT_WEIGHT = 0.4  # of yesterday, in the recent level against which a condition's change is measured


@dataclass(frozen=True)
class Config:
    network: Literal["demst", "transformer", "lstm", "cnn"] = "demst"
    selection: Literal["none", "spearman", "forest"] = "forest"  # the forest also uses Spearman
    scaling: Literal["tank", "min-max"] = "tank"
    encoders: Annotated[int, Field(ge=1, le=2)] = 2
    scales: Annotated[int, Field(ge=1, le=3)] = 3
    hop: Annotated[int, Field(ge=0)] = 4  # the stride of the links within a scale; 0 for none
    width: Annotated[int, Field(ge=8, le=512, multiple_of=4)] = 32
    layers: Annotated[int, Field(ge=1, le=8)] = 2
    species: str | None = None  # of logs that do not name theirs


def pyramid_mask(lengths: list[int], hop: int) -> Tensor:
    """Hybrid-PAM: True where a node may attend to another. Nodes are listed by scale, finest first."""
    scale = torch.cat([torch.full((length,), level) for level, length in enumerate(lengths)])
    place = torch.cat([torch.arange(length) for length in lengths])
    apart = (place[:, None] - place).abs()
    within = apart <= NEIGHBOURS // 2
    if hop:  # the paper's equation 6 repeats its equation 5, so this follows its prose
        within |= apart % hop == 0
    parent = (scale[:, None] + 1 == scale) & (place[:, None] // CHILDREN == place)
    return (scale[:, None] == scale) & within | parent | parent.T


class Mscam(nn.Module):
    """Coarser and coarser summaries of a sequence, made in a narrow space and joined to it along time."""

    def __init__(self, width: int, scales: int) -> None:
        super().__init__()
        self.narrow, self.widen = nn.Linear(width, width // 2), nn.Linear(width // 2, width)
        self.summaries = nn.ModuleList(
            nn.Conv1d(width // 2, width // 2, CHILDREN**level, stride=CHILDREN**level)
            for level in range(1, scales)
        )

    def forward(self, x: Tensor) -> Tensor:
        narrow, coarse = self.narrow(x), []
        summary: Any
        for summary in self.summaries:
            # A convolution whose stride is its size is one matrix product, which needs fewer nodes.
            kernel = summary.weight.transpose(1, 2).flatten(1)
            spans = narrow.reshape(*x.shape[:-2], -1, kernel.shape[1])
            coarse.append(nn.functional.linear(spans, kernel, summary.bias))
        # (batch, nodes, width)
        return torch.cat([x, self.widen(nn.functional.elu(torch.cat(coarse, -2)))], -2)


class PyramidEncoder(nn.Module):
    """(batch, DAYS, features) -> (batch, scales × width): the newest node of each scale."""

    positions: Tensor
    mask: Tensor
    newest: Tensor

    def __init__(self, config: Config, features: int) -> None:
        super().__init__()
        lengths = [DAYS // CHILDREN**level for level in range(config.scales)]
        self.embed = nn.Linear(features, config.width)
        self.mscam = Mscam(config.width, config.scales) if config.scales > 1 else nn.Identity()
        self.blocks = nn.ModuleList(AttentionBlock(config.width, 2, 0.0) for _ in range(config.layers))
        self.register_buffer("positions", 0.3 * positions(DAYS, config.width), persistent=False)
        self.register_buffer(
            "mask", torch.where(pyramid_mask(lengths, config.hop), 0, -1e4), persistent=False
        )
        self.register_buffer("newest", torch.tensor(lengths).cumsum(0) - 1, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        batch = len(x)
        x = self.mscam(self.embed(x[0] if exporting() else x) + self.positions)
        for block in self.blocks:
            x = block(x, self.mask, only=self.newest if block is self.blocks[-1] else None)
        return torch.reshape(x, (batch, -1))


def recent_weights() -> Tensor:
    """(DAYS,): an exponential average of the days before today."""
    weights = (1 - RECENT_WEIGHT) ** torch.arange(DAYS - 1, -1, -1.0)
    weights[-1] = 0
    return weights / weights.sum()


class RationNetwork(nn.Module):
    """With `tank` scaling it forecasts a ratio to the tank's average, so one model serves any tank."""

    chosen: Tensor  # 1 for each condition that selection kept
    low: Tensor
    span: Tensor
    usual_change: Tensor
    intake_range_g: Tensor
    recent: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.min_max, self.selection = config.scaling == "min-max", config.selection
        features = [FEED_COLUMNS, 3 * len(CONDITIONS)]
        if config.network != "demst":
            encoder = SequenceEncoder(
                config.network, DAYS, sum(features), 3 * config.width // 2, config.layers
            )
            self.encoders, encoded = nn.ModuleList([encoder]), 3 * config.width // 2
        else:
            sizes = features if config.encoders == 2 else [sum(features)]
            self.encoders = nn.ModuleList(PyramidEncoder(config, size) for size in sizes)
            encoded = config.encoders * config.scales * config.width
        last = nn.Linear(2 * config.width, 1)
        nn.init.zeros_(last.weight)  # so that training starts from the average
        nn.init.zeros_(last.bias)
        self.head = nn.Sequential(nn.Linear(encoded, 2 * config.width), nn.GELU(), last)
        for name in ("chosen", "low", "span", "usual_change"):
            self.register_buffer(name, torch.ones(len(CONDITIONS)))
        self.register_buffer("intake_range_g", torch.tensor([0.0, 1.0]))
        self.register_buffer("recent", recent_weights()[:, None], persistent=False)

    @property
    def spread(self) -> Tensor | None:
        return self.intake_range_g[1] - self.intake_range_g[0] if self.min_max else None

    def measure(self, conditions: Tensor, measured: Tensor, intake_g: Tensor) -> None:
        """Takes each condition's range, and its usual change from day to day, from the training data."""
        for column in range(len(CONDITIONS)):
            if len(seen := conditions[measured[:, column] > 0, :, column]):
                self.low[column], self.span[column] = seen.min(), (seen.max() - seen.min()).clamp(min=1e-3)
                self.usual_change[column] = seen.diff().square().mean().sqrt().clamp(min=1e-3)
        self.intake_range_g = torch.stack([intake_g.min(), intake_g.max() + 1e-3])

    def forward(self, feed: Tensor, conditions: Tensor, measured: Tensor, average_g: Tensor) -> Tensor:
        present = (measured * self.chosen)[:, None]
        levels = ((conditions - self.low) / self.span).clamp(0, 1)
        changes = (conditions - (conditions * self.recent).sum(dim=1, keepdim=True)) / self.usual_change
        water = torch.cat(
            [(4 * levels - 2) * present, (changes / 3).tanh() * 2 * present, present.expand(-1, DAYS, -1)], 2
        )
        if (spread := self.spread) is not None:
            intake = (feed[:, :, INTAKE, None].exp() * average_g[:, None] - self.intake_range_g[0]) / spread
            feed = torch.cat([intake, feed[:, :, INTAKE + 1 :]], dim=2)
        else:
            feed = 2 * feed
        streams = [feed, water] if len(self.encoders) == 2 else [torch.cat([feed, water], dim=2)]
        encoded = [encoder(stream) for encoder, stream in zip(self.encoders, streams, strict=True)]
        out: Tensor = self.head(torch.cat(encoded, dim=1))
        return average_g * out.clamp(-4, 4).exp() if spread is None else self.intake_range_g[0] + out * spread
