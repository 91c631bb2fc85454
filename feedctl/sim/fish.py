"""Two structurally different models of how fish eat. Every uncertain constant is drawn from a wide range."""

import heapq
import math
from dataclasses import dataclass
from enum import StrEnum
from random import Random
from typing import Protocol

from feedctl.control.meal_plan import TICK_S


class FishModel(StrEnum):
    SCHOOL = "school"
    INDIVIDUALS = "individuals"


@dataclass(frozen=True)
class Stock:
    fish_count: int
    fish_weight_g: float
    pellet_mm: float
    appetite_g: float  # what they would eat if fed without limit

    @property
    def pellet_g(self) -> float:
        return 0.00066 * self.pellet_mm**3  # about 18, 82 and 226 mg at 3, 5 and 7 mm

    @property
    def hearty_meal_g(self) -> float:
        """A full meal for healthy fish. Fish that want less than this start out partly sated."""
        return max(self.appetite_g, 0.02 * self.fish_count * self.fish_weight_g)


class Fish(Protocol):
    def eat(self, afloat_g: float) -> tuple[float, float]:
        """One tick: the grams eaten, and how hard the water was stirred (about 1 in a frenzy)."""


def log_uniform(rng: Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


class School:
    """One stomach for the whole tank: intake = keenness / (handling + search × fish / pellets).

    The form is from Alver et al. (2004). The water moves with the intake, and more so for keen fish.
    """

    def __init__(self, stock: Stock, rng: Random) -> None:
        self._wanted_g = stock.appetite_g
        self._keen_from_g = stock.hearty_meal_g * rng.uniform(0.3, 1.0)
        self._curve = rng.uniform(0.5, 1.1)
        self._top_g_s = self._keen_from_g / log_uniform(rng, 12, 45)
        self._half_speed_g = stock.hearty_meal_g * log_uniform(rng, 0.004, 0.06)
        self._vigour = rng.uniform(0.0, 0.8)
        self._loudness = rng.uniform(0.6, 1.1)

    def eat(self, afloat_g: float) -> tuple[float, float]:
        if afloat_g <= 0 or self._wanted_g <= 0:
            return 0.0, 0.0
        keen = min(1.0, self._wanted_g / self._keen_from_g) ** self._curve
        pace = keen * afloat_g / (afloat_g + self._half_speed_g)
        eaten_g = min(self._top_g_s * pace * TICK_S, afloat_g, self._wanted_g)
        self._wanted_g -= eaten_g
        pace = eaten_g / (self._top_g_s * TICK_S)
        return eaten_g, pace**self._loudness * (1 - self._vigour * (1 - keen))


class Individuals:
    """Each fish has its own stomach and boldness, strikes at whole pellets, and rests longer as it fills.

    The water moves with each strike, and with the hungry fish that circle while feed is about.
    """

    def __init__(self, stock: Stock, rng: Random) -> None:
        self._rng = rng
        count = min(stock.fish_count, 150)  # in a big tank each stands for several
        self._full_g = stock.hearty_meal_g / count
        self._bite_g = max(min(stock.pellet_g, self._full_g / 6), self._full_g / 40)
        spread = rng.uniform(0.1, 0.5)
        shares = [rng.lognormvariate(0, spread) for _ in range(count)]
        per_share_g = stock.appetite_g / sum(shares)
        self._wanted_g = [share * per_share_g for share in shares]
        self._shyness = [rng.lognormvariate(0, spread) for _ in range(count)]
        self._handling_s = log_uniform(rng, 15, 50) * self._bite_g / self._full_g
        self._search_s = self._handling_s * log_uniform(rng, 0.1, 1.2)
        self._half_keen_g = self._full_g * rng.uniform(0.08, 0.5)
        self._vigour = rng.uniform(0.0, 1.0)
        self._circling = rng.uniform(0.0, 0.15)
        self._calming = math.exp(-TICK_S / rng.uniform(2, 8))
        self._excitement = 0.0
        self._now_s = 0.0
        self._resting = [(0.0, fish) for fish in range(count) if self._wanted_g[fish] > 0]
        self._looking: list[int] = []
        self._frenzy_g = count * self._bite_g * TICK_S / self._handling_s

    def eat(self, afloat_g: float) -> tuple[float, float]:
        self._now_s += TICK_S
        looking, resting, rng = self._looking, self._resting, self._rng
        while resting and resting[0][0] <= self._now_s:
            looking.append(heapq.heappop(resting)[1])
        eaten_g = strikes = 0.0
        if afloat_g > 0 and looking:
            bites_each = max(1.0, afloat_g / self._bite_g) / len(self._wanted_g)
            tries = len(looking) * -math.expm1(-TICK_S * bites_each / self._search_s)
            for _ in range(min(int(tries + rng.random()), len(looking))):
                place = int(rng.random() * len(looking))
                fish = looking[place]
                wanted_g = self._wanted_g[fish]
                keen = wanted_g / (wanted_g + self._half_keen_g) * (1 + self._half_keen_g / self._full_g)
                if rng.random() > 0.1 + keen or eaten_g >= afloat_g:
                    continue
                bite_g = min(self._bite_g, wanted_g, afloat_g - eaten_g)
                eaten_g += bite_g
                strikes += bite_g * keen**self._vigour * rng.expovariate(1)
                self._wanted_g[fish] -= bite_g
                looking[place] = looking[-1]
                looking.pop()
                if bite_g < wanted_g:
                    rest_s = self._handling_s * self._shyness[fish] / keen * rng.uniform(0.5, 1.5)
                    heapq.heappush(resting, (self._now_s + rest_s, fish))
        stir = strikes / self._frenzy_g
        self._excitement = self._excitement * self._calming + stir * (1 - self._calming)
        return eaten_g, stir + self._circling * math.sqrt(self._excitement)


FISH: dict[FishModel, type[School] | type[Individuals]] = {
    FishModel.SCHOOL: School,
    FishModel.INDIVIDUALS: Individuals,
}
