"""The logistic growth curve, weight = A / (1 + B exp(-k day)). growth_fit.py fits it."""

import math
from dataclasses import dataclass

MAX_EXPONENT = 700  # exp() overflows a little above this


@dataclass(frozen=True)
class GrowthCurve:
    limit_g: float  # A
    b: float
    k_per_day: float

    def weight_g(self, day: float) -> float:
        return self.limit_g / (1 + self.b * math.exp(min(-self.k_per_day * day, MAX_EXPONENT)))

    def carry(self, weight_g: float, days: float) -> float:
        """What a fish of `weight_g` weighs `days` later. Past the curve's limit it holds its weight."""
        if not 0 < weight_g < self.limit_g:
            return weight_g
        return GrowthCurve(self.limit_g, self.limit_g / weight_g - 1, self.k_per_day).weight_g(days)
