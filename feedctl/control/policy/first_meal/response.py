"""How the fish responded to a round, and whether anything is eating at all.

A round's level is fitted by least squares as a baseline plus the feed passed through a second-order lag. An aerator or
rain lifts the baseline and leaves the gain alone, and so does feed that lies about and is picked at.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

import numpy as np
from numpy.typing import NDArray

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.tuning import Tuning
from feedctl.control.signal import CYCLE_INTERVALS, INTERVAL_S

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Response:
    gain: float  # the level that each g/s of feed stirred up
    stderr: float  # its standard error, were the intervals independent
    baseline_share: float  # of the mean level: what did not follow the feed
    correlation: float


class Round:
    """The intervals of one offer and the listening after it, led by a few from before it."""

    def __init__(self, before: list[float], tuning: Tuning) -> None:
        self._tuning = tuning
        self._before = np.array(before)
        self.levels = list(before)
        self.fed_g = [0.0] * len(before)
        self._heard = list(range(len(before)))  # where each level lies in `fed_g`
        self._clipped: Floats | None = None
        self.longest_gap_s = 0.0

    def add(self, level: float, fed_g: float, missed_intervals: int = 0) -> None:
        self.fed_g += [fed_g, *[0.0] * missed_intervals]
        self._heard.append(len(self.fed_g) - 1)
        self.levels.append(level)
        self.longest_gap_s = max(self.longest_gap_s, missed_intervals * INTERVAL_S)
        self._clipped = None

    def is_down_to(self, share: float) -> bool:
        """Whether the last 5 s were back within this share of the round's peak, over the level before it."""
        during = self.levels[len(self._before) :]
        over = np.convolve(during, np.ones(CYCLE_INTERVALS) / CYCLE_INTERVALS, "valid") - self._before.mean()
        return bool(over[-1] <= share * over.max() + self._before.std() / 2)

    def response(self, lag_s: float, after_splash: bool = False) -> Response:
        """`after_splash` leaves out the intervals in which pellets were landing, which moves the water too."""
        if self._clipped is None:
            self._clipped = _without_knocks(np.array(self.levels), self._tuning.knock_ratio)
        fed_g, heard, level = np.array(self.fed_g), np.array(self._heard), self._clipped
        if after_splash:
            dry = np.convolve(fed_g, np.ones(1 + self._tuning.splash_intervals))[heard] == 0
            heard, level = heard[dry], level[dry]
        feed_g_s = np.convolve(fed_g / INTERVAL_S, impulse_response(lag_s))[heard]
        mean = float(level.mean())
        x, y = feed_g_s - feed_g_s.mean(), level - mean
        xx, xy, yy = float(x @ x), float(x @ y), float(y @ y)
        if xx * yy <= 0:
            return Response(0.0, 0.0, 1.0, 0.0)
        slope = xy / xx
        stderr = math.sqrt(max(0.0, yy - slope * xy) / (len(x) - 2) / xx)
        baseline_share = min(1.0, max(0.0, 1 - slope * float(feed_g_s.mean()) / mean))
        return Response(slope, stderr, baseline_share, xy / math.sqrt(xx * yy))


@cache
def impulse_response(lag_s: float) -> Floats:
    """Two first-order lags in a row: the fish finding the feed, and the water settling."""
    keep, intervals = math.exp(-2 * INTERVAL_S / lag_s), np.arange(120.0)
    weights: Floats = (1 - keep) ** 2 * (intervals + 1) * keep**intervals
    return weights


def _without_knocks(level: Floats, most: float) -> Floats:
    """A rank filter: each level is clipped to `most` times the third highest of the seven around it."""
    last = len(level) - 1
    near = last - np.abs(last - np.abs(np.arange(last + 1)[:, None] + np.arange(-3, 4)))
    clipped: Floats = np.minimum(level, most * np.sort(level[near], axis=1)[:, 4])
    return clipped


class FeedingVerdict(Enum):
    EATING = auto()
    NOT_EATING = auto()
    UNSURE = auto()


@dataclass
class _Pool:
    """A weighted mean of gains, and its standard error."""

    weight: float = 0.0
    total: float = 0.0
    squares: float = 0.0

    def add(self, response: float, stderr: float, weight: float) -> None:
        self.weight += weight
        self.total += weight * response
        self.squares += (weight * stderr) ** 2

    def mean(self) -> tuple[float, float]:
        return self.total / self.weight, math.sqrt(self.squares) / self.weight


class FeedingDetector:
    """A sequential test, on the pooled responses to the first few rounds, that something is eating.

    Only the activity after the pellets have landed counts. It is measured in baselines, because hungry fish in even
    a faint tank feed at several times its baseline, and the ripples from the pellets do not.
    """

    def __init__(self, baseline: float, plan: MealPlan, tuning: Tuning) -> None:
        self._tuning = tuning
        # The baseline is kept as a gain: a level for each g/s.
        self._baseline = baseline / min(plan.max_rate_g_s, plan.ration_g / tuning.hungry_ration_s)
        self._pools = [_Pool() for _ in tuning.detector_lags_s]

    def add(self, this: Round) -> None:
        tuning = self._tuning
        if this.longest_gap_s > tuning.longest_gap_s:
            return
        for pool, lag_s in zip(self._pools, tuning.detector_lags_s, strict=True):
            response = this.response(lag_s, after_splash=True)
            # A level that rose and stayed up may be rain that began with the round.
            stderr = (
                response.stderr
                if this.is_down_to(tuning.fallen_share)
                else math.hypot(response.stderr, response.gain)
            )
            pool.add(
                response.gain,
                stderr,
                sum(this.fed_g) / (stderr + self._baseline * tuning.least_stderr + 1e-9),
            )

    def verdict(self, lag_s: float, last_taste: bool) -> FeedingVerdict:
        tuning = self._tuning
        means = [pool.mean() for pool in self._pools if pool.weight]
        if not means:
            return FeedingVerdict.UNSURE
        response, stderr = max(means, key=lambda mean: mean[0] / (mean[1] or 1e-9))
        if response - tuning.sure_z * stderr > tuning.sure_response * self._baseline:
            return FeedingVerdict.EATING
        masked = lag_s >= tuning.ripple_lag_s and response > max(
            tuning.masked_response * self._baseline, tuning.masked_z * stderr
        )
        if (
            last_taste
            and response > tuning.likely_z * stderr
            and (masked or response > tuning.likely_response * self._baseline)
        ):
            return FeedingVerdict.EATING
        if response + stderr <= tuning.faintest_response * self._baseline and (last_taste or not masked):
            return FeedingVerdict.NOT_EATING
        return FeedingVerdict.UNSURE
