"""The paper's forecaster, behind either its fixed z-scores or scaling by the tank's own level."""

from dataclasses import dataclass
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from feedctl.errors import BadValueError
from feedctl.inference.vibration import WINDOW
from feedctl.sim.fish import FishModel
from feedctl_export.sequences import SequenceEncoder

USUAL_STOCK = (150.0, 40.0, 5.0)  # fish weight in g, count, pellet in mm: the middle of the paper's trials
USUAL_RATE_PER_S = 3e-4  # of the biomass
USUAL_MEAL = 0.02  # of the biomass
LARGEST_LOG = 6.0


@dataclass(frozen=True)
class Config:
    network: Literal["lstm", "gru", "transformer"] = "lstm"
    scaling: Literal["tank", "z-score"] = "tank"
    width: Annotated[int, Field(ge=4, le=1024)] = 128
    layers: Annotated[int, Field(ge=1, le=8)] = 2
    samples_a_step: Annotated[int, Field(ge=1, le=WINDOW)] = 1  # more make fewer steps, and a faster network
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    threshold_um: Annotated[float, Field(ge=0)] = 0.0  # an axis under this reads 0; the paper's is 500
    unseen_fish: FishModel | None = None  # simulated fish of this kind are scored on and never trained on

    def __post_init__(self) -> None:
        if WINDOW % self.samples_a_step:
            raise BadValueError(f"samples_a_step must divide {WINDOW}.")


def _core(config: Config, series: int, fixed: int) -> nn.Module:
    steps, features = WINDOW // config.samples_a_step, series * config.samples_a_step + fixed
    encoder = SequenceEncoder(config.network, steps, features, config.width, config.layers)
    dropout = nn.Dropout(config.dropout)
    if config.network == "lstm":
        return nn.Sequential(encoder, dropout, nn.Linear(config.width, 64), nn.ReLU(), nn.Linear(64, 1))
    return nn.Sequential(encoder, dropout, nn.Linear(config.width, 1))


def _beside(series: Tensor, fixed: Tensor, steps: int = WINDOW) -> Tensor:
    return torch.cat([series.reshape(len(series), steps, -1), fixed[:, None].expand(-1, steps, -1)], dim=2)


class TankScaled(nn.Module):
    """Sees displacement only as a ratio to the tank's recent level, so a sensor's gain cancels exactly."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.core, self.steps = _core(config, series=4, fixed=5), WINDOW // config.samples_a_step

    def forward(self, recent: Tensor, past: Tensor, meal: Tensor) -> Tensor:
        stock, fed_g, mean_um, _ = torch.split(meal, [3, 1, 1, 1], dim=1)
        biomass_g = (stock[:, :1] * stock[:, 1:2]).clamp(min=1)
        series = torch.cat([recent, past], dim=2)  # (batch, WINDOW, 4): µm, g/s, µm, g/s
        level_um = (series[:, :, ::2].mean(dim=(1, 2))[:, None] + mean_um) / 2 + 1e-6
        units = torch.cat([level_um, USUAL_RATE_PER_S * biomass_g], dim=1).repeat(1, 2)
        series = torch.log1p(series / units[:, None]).clamp(max=3)
        # Clamped to what training has seen, so that a farm of 100,000 fish is only a large tank.
        stock = torch.log(stock / stock.new_tensor(USUAL_STOCK) + 1e-3).clamp(-1.5, 1.5) / 2
        so_far = torch.cat([fed_g / (USUAL_MEAL * biomass_g), mean_um / level_um], dim=1).clamp(max=2)
        ratio: Tensor = self.core(_beside(series, torch.cat([stock, so_far], dim=1), self.steps))
        return torch.mul(level_um, ratio.clamp(max=LARGEST_LOG).exp() - 1)


class ZScored(nn.Module):
    """As published: five seconds of signal and the trial's settings, as z-scores of the training set."""

    means: Tensor
    deviations: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.core, self.steps = _core(config, series=2, fixed=3), WINDOW // config.samples_a_step
        self.register_buffer("means", torch.zeros(5))
        self.register_buffer("deviations", torch.ones(5))

    @property
    def spread(self) -> Tensor:
        return self.deviations[0]

    def measure(self, recent: Tensor, meal: Tensor) -> None:
        deviations, self.means = torch.std_mean(_beside(recent, meal[:, :3]), dim=(0, 1))
        self.deviations = torch.where(deviations > 1e-6, deviations, 1)

    def forward(self, recent: Tensor, past: Tensor, meal: Tensor) -> Tensor:
        scores = (_beside(recent, meal[:, :3]) - self.means) / self.deviations
        z: Tensor = self.core(_beside(scores[..., :2], scores[:, 0, 2:], self.steps))
        return z * self.spread + self.means[0]
