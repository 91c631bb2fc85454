"""The early warning: whether the fish eat less than they should, at their size and in this water.

Each day's intake is taken as a share of the species table, so that growth and the water drop out. The tank's
norm is the median of that share over earlier healthy days, so it does not follow sick fish down. A day's shortfall
is the logarithm of the norm over its share, and the last four are weighted as a steady slide would grow (a matched
filter). The constants were chosen with benchmarks/studies/early_warning.py.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from statistics import fmean, median

from feedctl.control.quantities import Quantity
from feedctl.control.ration.intake import Day
from feedctl.control.ration.species import Species

SLIDE_WEIGHTS = (0.1, 0.2, 0.3, 0.4)  # oldest first; a slide of 12% a day scores 0.38 on its fourth
LIMIT_OVER_SCATTER = 2.3
LIMITS = (0.28, 0.45)  # on that score, however steady or erratic the tank is
USUAL_SCATTER, SCATTER_PRIOR_DAYS = 0.14, 8
SUDDEN_OVER_SCATTER = 4.5  # one day with such a shortfall is enough: about half of the norm
SEVERE_SHARE = 0.3
WELL_SHARE = 0.8  # of the norm: a day over this raises no warning, and ends one
NORM_DAYS, LEAST_NORM_DAYS = 14, 3
NORM_LASTS_DAYS = 30  # without a healthy day for this long, the change is taken to be a lasting one
UNJUDGED_DAYS, RECOVERY_DAYS = 3, 7  # after handling; until the second, only a sudden fall counts
LEAST_OXYGEN_FACTOR = 0.3
FAR_UNDER_SHARE, FAR_UNDER_DAYS = 0.5, 3  # of the ration, which needs no norm
FAR_UNDER_ENDS_AT = 0.65


@dataclass(frozen=True)
class PoorAppetite:
    day: date
    intake_g: float
    expected_g: float
    by_norm: bool  # or else `expected_g` is the ration

    @property
    def severity(self) -> int:
        return int(self.intake_g < SEVERE_SHARE * self.expected_g)

    @property
    def words(self) -> str:
        took = f"On {self.day} they took {self.intake_g:,.0f} g"
        if self.by_norm:
            usual = f"where {self.expected_g:,.0f} g is usual at their size and in this water"
            return f"The fish are eating well under their usual. {took}, {usual}."
        return (
            f"The fish have had about half of their ration, or less, for {FAR_UNDER_DAYS} days or more. {took} of "
            f"{self.expected_g:,.0f} g. Watch a meal: it may end too soon, or the ration may be too large."
        )


def poor_appetite(
    days: Sequence[Day], species: Species, ration_g: Callable[[Day], float]
) -> PoorAppetite | None:
    """As the last day that could tell left it. `days` are those of one batch of fish, oldest first."""
    return _judge(days, species, ration_g)[0]


def usual_intakes_g(days: Sequence[Day], species: Species) -> dict[date, float]:
    """What the norm expected of each day, once there was one. It does not follow sick fish down."""
    return _judge(days, species, lambda _: 0.0)[1]


def _judge(
    days: Sequence[Day], species: Species, ration_g: Callable[[Day], float]
) -> tuple[PoorAppetite | None, dict[date, float]]:
    usuals_g = {}
    norm, poor, handled, far_under_days = _Norm(), None, date.min, 0
    for before, day in pairwise([*days[:1], *days]):
        if day.handled:  # a weighing corrects the weight, and fish do not eat more for having been weighed
            handled = day.date
            norm.rescale(species.daily_g(1, before.fish_weight_g) / species.daily_g(1, day.fish_weight_g))
        since_handled, intake_g, table_g = (day.date - handled).days, day.intake_g, _table_g(species, day)
        if share := norm.share_on(day.date):
            usuals_g[day.date] = table_g * share
        if not (intake_g and table_g) or (since_handled < UNJUDGED_DAYS and not poor):
            continue
        recovering, by_choice = since_handled < RECOVERY_DAYS, not day.was_limited
        usual_g = usuals_g.get(day.date, 0.0)
        under_norm = by_choice and intake_g < usual_g * norm.least_share(recovering)
        least_share = FAR_UNDER_ENDS_AT if far_under_days >= FAR_UNDER_DAYS else FAR_UNDER_SHARE
        far_under = by_choice and intake_g < least_share * ration_g(day) * _oxygen_factor(species, day)
        far_under_days = far_under_days + 1 if far_under else 0
        poor = None
        if under_norm or far_under_days >= FAR_UNDER_DAYS:
            poor = PoorAppetite(day.date, intake_g, usual_g if under_norm else ration_g(day), under_norm)
        shortfall = math.log(usual_g / intake_g) if usual_g and by_choice and not recovering else 0.0
        norm.add(day.date, intake_g / table_g, shortfall, under_norm, recovering)
    return poor, usuals_g


def _table_g(species: Species, day: Day) -> float:
    temp_c = day.readings.get(Quantity.WATER_TEMP)
    return species.daily_g(day.fish_count, day.fish_weight_g, temp_c) * _oxygen_factor(species, day)


def _oxygen_factor(species: Species, day: Day) -> float:
    """Appetite is taken to fall in proportion to the oxygen, under the level that allows a full ration."""
    oxygen = day.readings.get(Quantity.OXYGEN, math.inf) / species.full_do_mg_l
    return min(max(oxygen, LEAST_OXYGEN_FACTOR), 1)


class _Norm:
    """What a tank eats when it is well, as a share of the table, and how far it has lately been from that."""

    def __init__(self) -> None:
        self._healthy: list[tuple[date, float]] = []
        self._shortfalls = [0.0] * (len(SLIDE_WEIGHTS) - 1)
        self._poor = False

    def share_on(self, day: date) -> float | None:
        if self._healthy and (day - self._healthy[-1][0]).days > NORM_LASTS_DAYS:
            self._healthy, self._poor = [], False
        if len(self._healthy) < LEAST_NORM_DAYS:
            return None
        # The newest days are left out where there are enough, since a slide may have begun in them.
        end = max(LEAST_NORM_DAYS, len(self._healthy) - len(self._shortfalls))
        return median(share for _, share in self._healthy[:end][-NORM_DAYS:])

    def rescale(self, factor: float) -> None:
        self._healthy = [(day, factor * share) for day, share in self._healthy]

    def least_share(self, recovering: bool) -> float:
        """Of the norm: the next day is poor if it is under this."""
        if self._poor:
            return WELL_SHARE
        scatter = self._scatter
        sudden = math.exp(-SUDDEN_OVER_SCATTER * scatter)
        if recovering:
            return sudden
        earlier = sum(weight * one for weight, one in zip(SLIDE_WEIGHTS, self._shortfalls, strict=False))
        limit = min(max(LIMIT_OVER_SCATTER * scatter, LIMITS[0]), LIMITS[1])
        return min(max(math.exp((earlier - limit) / SLIDE_WEIGHTS[-1]), sudden), WELL_SHARE)

    @property
    def _scatter(self) -> float:
        """The standard deviation of a healthy day, from the steps between days, which a drift hardly changes."""
        steps = [abs(math.log(b / a)) for (_, a), (_, b) in pairwise(self._healthy)]
        own = [step * math.sqrt(math.pi) / 2 for step in steps]
        return fmean([USUAL_SCATTER] * SCATTER_PRIOR_DAYS + own)

    def add(self, day: date, share: float, shortfall: float, poor: bool, recovering: bool) -> None:
        recovered = self._poor and not poor
        self._shortfalls = [0.0 if recovered else one for one in (*self._shortfalls[1:], shortfall)]
        self._poor = poor
        if not (poor or recovering):
            self._healthy.append((day, share))
