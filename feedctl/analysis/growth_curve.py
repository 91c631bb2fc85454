"""The logistic growth curve, weight = A / (1 + B exp(-k day)), and its fit to weighings."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from feedctl.control.least_squares import Floats, least_squares
from feedctl.errors import BadValueError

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


MIN_DAYS = 3  # the curve has three parameters
MIN_SPAN_DAYS = 7  # over less, samples of fish differ by more than the fish grow
# Until growth slows, any high limit fits about as well as another, and an unbounded fit runs away.
MAX_LIMIT_OVER_HEAVIEST = 10.0
MAX_K_PER_DAY = 1.0
MIN_R2 = 0.5


@dataclass(frozen=True)
class GrowthFit:
    curve: GrowthCurve
    r2: float
    days: Floats
    weights_g: Floats  # the mean on each of those days
    limit_known: bool  # if not, the curve carries a weight over some weeks, but its limit is no forecast

    @property
    def points(self) -> int:
        return len(self.days)


def fit_growth(days: ArrayLike, weights_g: ArrayLike, max_weight_g: float | None = None) -> GrowthFit:
    """Least squares on each day's mean weight. `max_weight_g` is the most that the species reaches."""
    day, weight_g = _daily_means(np.asarray(days, np.float64), np.asarray(weights_g, np.float64))
    heaviest_g, span = float(weight_g.max()), float(day[-1] - day[0])
    if max_weight_g is not None and not heaviest_g < max_weight_g < math.inf:
        raise BadValueError(f"The maximum weight must be above the heaviest weighing, {heaviest_g:g} g.")
    top = max_weight_g / heaviest_g if max_weight_g else MAX_LIMIT_OVER_HEAVIEST

    # With time and weight both scaled to 0..1, the three parameters are of a size.
    t, y = (day - day[0]) / span, weight_g / heaviest_g
    low, high = np.array([0.5, -50, 1e-6]), np.array([top, 50, MAX_K_PER_DAY * span])

    def logistic(p: Floats) -> tuple[Floats, Floats]:
        limit, log_b, rate = p
        shares = (1 + np.tanh((rate * t - log_b) / 2)) / 2  # a form that cannot overflow
        slope = limit * shares * (1 - shares)
        return y - limit * shares, np.column_stack([shares, -slope, slope * t])

    def fit_from(limit: float) -> tuple[float, list[float]]:
        rate, intercept = np.polyfit(t, np.log(y / (limit - y)), 1)  # a straight line, given the limit
        return least_squares(logistic, np.array([limit, -intercept, rate]), low, high)

    error, (limit, log_b, rate) = min(fit_from(1 + (top - 1) * share) for share in (0.01, 0.1, 0.9))
    r2 = 1 - error / float(((y - y.mean()) ** 2).sum())
    if r2 < MIN_R2:
        raise BadValueError(
            f"These weighings do not follow a growth curve (R² {r2:.2f}). Check that they are of one stock "
            "and in one unit."
        )
    log_b += rate / span * day[0]
    if abs(log_b) > MAX_EXPONENT:
        raise BadValueError(f"Day 0 is too far from the first weighing, day {day[0]:g}. Count from stocking.")
    curve = GrowthCurve(limit * heaviest_g, math.exp(log_b), rate / span)
    limit_known = len(day) > MIN_DAYS and limit < min(2, 0.999 * top)  # past the bend, and off the bound
    return GrowthFit(curve, r2, day, weight_g, limit_known)


def _daily_means(days: Floats, weights_g: Floats) -> tuple[Floats, Floats]:
    if days.shape != weights_g.shape or not (np.isfinite(days + weights_g) & (weights_g > 0)).all():
        raise BadValueError("Each weighing needs a day and a weight above 0.")
    _, which, count = np.unique(np.floor(days), return_inverse=True, return_counts=True)
    if len(count) < MIN_DAYS:
        raise BadValueError(
            f"A growth curve needs weighings on {MIN_DAYS} different days or more, and these are on "
            f"{len(count)}. Weigh the fish again in two or three weeks."
        )
    day, weight_g = np.bincount(which, days) / count, np.bincount(which, weights_g) / count
    if day[-1] - day[0] < MIN_SPAN_DAYS:
        raise BadValueError(
            f"A growth curve needs weighings over {MIN_SPAN_DAYS} days or more. If the file counts weeks or "
            "months, name its column so."
        )
    if np.ptp(weight_g) == 0 or np.polyfit(day - day[0], weight_g, 1)[0] <= 0:
        raise BadValueError(
            "The weights do not rise with time, so no growth curve fits. Check the dates, and that the "
            "weighings are of one stock."
        )
    return day, weight_g
