"""How fish grow on their feed, and how each weighing corrects that.

A day's gain is (feed - maintenance) / feed per gain, as in factorial models of fish growth. The species gives
both terms by weight and temperature. A tank's `Efficiency` scales the feed, and is learned from its weighings.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from feedctl.control.ration.species import Species, look_up, species_named
from feedctl.errors import BadValueError, checked

METABOLIC_POWER = 0.8  # maintenance goes with the weight to this power
MAINTENANCE_PER_C = 0.07  # it doubles in 10 °C
APPETITE_POWER = 0.7  # so does intake, which spreads a span's feed over its days
MOST_OVER_TABLE = 3.0  # feed past this was not eaten
LEAST_WEIGHT_G = 0.001

WEIGHING_SD = 0.04  # of a sample's mean weight, as a share of it
SPAN_SD = 0.15  # of the efficiency, from one span between weighings to the next
FORGETTING = 0.8  # what is left of the older spans' weight after each new one
SURE_SDS = 2.5  # a tank that is further than this from its species is taken to differ from it
EFFICIENCY_RANGE = 0.4, 1.6
MAX_DAYS = 3660


@dataclass(frozen=True, slots=True)
class Efficiency:
    """How well a tank's fish use their feed, where 1 is the species' usual: a weighted mean over its spans."""

    mean: float = 1.0
    precision: float = 0.0  # 1 / the variance of that mean

    def after(self, observed: float, gain_over_weight: float) -> "Efficiency":
        """The less that fish have grown in a span, the more of it is the error of the two samples."""
        precision = 1 / (SPAN_SD**2 + (WEIGHING_SD / gain_over_weight) ** 2)
        # A span that says little also forgets little, so that weekly weighings learn as monthly ones do.
        total = precision + self.precision * FORGETTING ** min(1.0, 2 * precision * SPAN_SD**2)
        observed = min(max(observed, EFFICIENCY_RANGE[0]), EFFICIENCY_RANGE[1])
        return Efficiency(self.mean + (observed - self.mean) * precision / total, total)

    def estimate(self, species: Species) -> float:
        """The mean, shrunk toward 1 by empirical Bayes."""
        if not self.precision:
            return 1.0
        excess, variance = self.mean - 1, 1 / self.precision
        prior = species.growth.tank_sd**2 + max(0.0, excess**2 - SURE_SDS**2 * variance)
        return 1 + excess * prior / (prior + variance)


def grow(
    species: Species, efficiency: float, weight_g: float, feed_g: float, temp_c: float | None, days: float = 1
) -> tuple[float, float]:
    """One fish's weight after a day, or a part of one, and what its feed alone would add at an efficiency of 1."""
    growth = species.growth
    temp_c = species.best_temp_c if temp_c is None else temp_c
    feed_per_gain = look_up(growth.feed_per_gain_by_weight_g, weight_g)
    feed_per_gain *= look_up(growth.factor_by_temp_c, temp_c)
    maintenance_g = days * growth.maintenance_g * weight_g**METABOLIC_POWER
    maintenance_g *= math.exp(MAINTENANCE_PER_C * (temp_c - 20))
    eaten_g = min(feed_g, days * MOST_OVER_TABLE * species.daily_g(1, weight_g))
    gain_g = (efficiency * eaten_g - maintenance_g) / feed_per_gain
    return max(weight_g + gain_g, LEAST_WEIGHT_G), eaten_g / feed_per_gain


def learn(
    species: Species, efficiency: Efficiency, projected_g: float, weighed_g: float, fed_gain_g: float
) -> Efficiency:
    """From a weighing. `fed_gain_g` is the sum of what `grow` gave for the feed since the last one."""
    if fed_gain_g < 1e-6 * weighed_g:
        return efficiency
    observed = efficiency.estimate(species) + (weighed_g - projected_g) / fed_gain_g
    return efficiency.after(observed, fed_gain_g / projected_g)


def project_weight(
    species: str | Species,
    weight_g: float,
    feed_g: float,
    days: float,
    temp_c: float | None = None,
    earlier: Iterable[Mapping[str, float]] | None = (),
) -> float:
    """What a fish of `weight_g` weighs once it has had `feed_g` over `days`.

    `earlier` has the tank's spans between weighings, oldest first. Each has `weight_g`, `feed_g`, `days`,
    `temp_c` and `end_weight_g`.
    """
    species = species_named(species) if isinstance(species, str) else species
    efficiency = Efficiency()
    for number, span in enumerate(earlier or (), 1):
        try:
            figures = (span.get(name) for name in ("weight_g", "feed_g", "days", "temp_c"))
            projected_g, fed_gain_g = _over_span(species, efficiency, *figures)
            end_g = checked("end_weight_g", span.get("end_weight_g"), LEAST_WEIGHT_G, 1e6)
        except BadValueError as error:
            raise BadValueError(f"span {number} of earlier: {error}") from None
        efficiency = learn(species, efficiency, projected_g, end_g, fed_gain_g)
    return _over_span(species, efficiency, weight_g, feed_g, days, temp_c)[0]


def _over_span(species: Species, efficiency: Efficiency, *figures: float | None) -> tuple[float, float]:
    """The first pass shares the feed equally among the days, and the second by the weights that it found."""
    start_g = checked("weight_g", figures[0], LEAST_WEIGHT_G, 1e6)
    feed_g, days = checked("feed_g", figures[1], 0, 1e7), checked("days", figures[2], 0, MAX_DAYS)
    temp_c = None if figures[3] is None else checked("temp_c", figures[3], -2, 45)
    estimate, shares = efficiency.estimate(species), [1.0] * math.ceil(days)
    for _ in range(2):
        weight_g, fed_gain_g, total = start_g, 0.0, sum(shares)
        for index, share in enumerate(shares):
            shares[index] = weight_g**APPETITE_POWER
            weight_g, gain_g = grow(
                species, estimate, weight_g, feed_g * share / total, temp_c, days / len(shares)
            )
            fed_gain_g += gain_g
    return weight_g, fed_gain_g
