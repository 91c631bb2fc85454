"""How the fish answered one round: how much of the water's movement followed the feed.

The level is fitted as a resting level plus a delayed, blurred copy of the feed. An aerator or rain lifts the
resting level and leaves the answer alone, and so does feed that lies about and is picked at.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from feedctl.control.signal import BEAT_S, CYCLE_BEATS

Floats = NDArray[np.float64]

SPLASH_BEATS = 1  # pellets go on landing for this long after the screw stops
KNOCK = 1.5  # a beat counts as at most this many times the level around it


@dataclass(frozen=True)
class Answer:
    um_per_g_s: float  # the level that each g/s of feed stirred up
    error: float  # its standard error, were the beats independent
    resting_share: float  # of the mean level: what did not follow the feed
    correlation: float


class Round:
    """The beats of one offer and the listening after it, led by a few from before it."""

    def __init__(self, before_um: list[float]) -> None:
        self._before_um = np.array(before_um)
        self.levels_um = list(before_um)
        self.fed_g = [0.0] * len(before_um)
        self._heard = list(range(len(before_um)))  # where each level lies in `fed_g`
        self._clipped_um: Floats | None = None
        self.longest_gap_s = 0.0

    def add(self, level_um: float, fed_g: float, missed_beats: int = 0) -> None:
        self.fed_g += [fed_g, *[0.0] * missed_beats]
        self._heard.append(len(self.fed_g) - 1)
        self.levels_um.append(level_um)
        self.longest_gap_s = max(self.longest_gap_s, missed_beats * BEAT_S)
        self._clipped_um = None

    def is_down_to(self, share: float) -> bool:
        """Whether the last 5 s were back within this share of the round's peak, over the level before it."""
        during_um = self.levels_um[len(self._before_um) :]
        over_um = np.convolve(during_um, np.ones(CYCLE_BEATS) / CYCLE_BEATS, "valid") - self._before_um.mean()
        return bool(over_um[-1] <= share * over_um.max() + self._before_um.std() / 2)

    def answer(self, lag_s: float, after_splash: bool = False) -> Answer:
        """`after_splash` leaves out the beats in which pellets were landing, which moves the water too."""
        if self._clipped_um is None:
            self._clipped_um = _without_knocks(np.array(self.levels_um))
        fed_g, heard, level_um = np.array(self.fed_g), np.array(self._heard), self._clipped_um
        if after_splash:
            dry = np.convolve(fed_g, np.ones(1 + SPLASH_BEATS))[heard] == 0
            heard, level_um = heard[dry], level_um[dry]
        feed_g_s = np.convolve(fed_g / BEAT_S, _blur(lag_s))[heard]
        mean_um = float(level_um.mean())
        x, y = feed_g_s - feed_g_s.mean(), level_um - mean_um
        xx, xy, yy = float(x @ x), float(x @ y), float(y @ y)
        if xx * yy <= 0:
            return Answer(0.0, 0.0, 1.0, 0.0)
        slope = xy / xx
        error = math.sqrt(max(0.0, yy - slope * xy) / (len(x) - 2) / xx)
        resting_share = min(1.0, max(0.0, 1 - slope * float(feed_g_s.mean()) / mean_um))
        return Answer(slope, error, resting_share, xy / math.sqrt(xx * yy))


@cache
def _blur(lag_s: float) -> Floats:
    """Two first-order lags in a row: the fish finding the feed, and the water settling."""
    keep, beats = math.exp(-2 * BEAT_S / lag_s), np.arange(120.0)
    blur: Floats = (1 - keep) ** 2 * (beats + 1) * keep**beats
    return blur


def _without_knocks(level_um: Floats) -> Floats:
    last = len(level_um) - 1
    near = last - np.abs(last - np.abs(np.arange(last + 1)[:, None] + np.arange(-3, 4)))
    clipped_um: Floats = np.minimum(level_um, KNOCK * np.sort(level_um[near], axis=1)[:, 4])
    return clipped_um
