"""Watch-only mode: the farm feeds by its own means, and feedctl says when it would have stopped.

It cannot pulse the feed, so it has less to go on than a meal of its own. It takes the last moment at which the
fish were still feeding at a third of their peak, so that a pause in hand feeding is not taken for the end.
"""

from collections import deque
from dataclasses import dataclass
from statistics import fmean, median

from feedctl.control.guard import MEAL_LIMIT_S
from feedctl.control.signal import CYCLE_INTERVALS, INTERVAL_S

STOP_SHARE = 0.35  # of the peak, over the quiet level
OVER_SHARE = 0.15  # the meal is over once the level has stayed under this share...
OVER_S = 30.0  # ...for this long
SHORTEST_S = 10.0  # anything briefer is a knock
RISE = 1.8  # times the quiet level, to count as a start
_SMOOTH_INTERVALS = 2 * CYCLE_INTERVALS


@dataclass(frozen=True)
class ObservedMeal:
    """A meal that the farm gave."""

    started_s: float  # since the observer's first interval
    lasted_s: float
    baseline: float
    peak: float
    stop_s: float | None  # after the start; None if the watch ended before the fish slowed down
    saved_g: float | None  # None without the farm's amount and rate

    @property
    def words(self) -> str:
        if self.stop_s is None:
            return "The fish had not slowed down when the watch ended, so feedctl would not have stopped."
        if self.saved_g is None:
            return f"feedctl would have stopped after {self.stop_s:.0f} s."
        if self.saved_g:
            return (
                f"feedctl would have stopped after {self.stop_s:.0f} s, and saved about {self.saved_g:.0f} g."
            )
        return f"The fish fed for {self.stop_s:.0f} s, to the end of the feed: no saving was seen."


class MealObserver:
    """Update it every interval, all day. `meal_g` and `rate_g_s` say how the farm feeds.

    `resolution` is how much the level flickers from the sensor's rounding alone.
    """

    def __init__(
        self, meal_g: float | None = None, rate_g_s: float | None = None, resolution: float = 0.0
    ) -> None:
        self._meal_g, self._rate_g_s = meal_g, rate_g_s
        self._resolution = resolution
        self._intervals = 0
        self._calm: deque[float] = deque(maxlen=12 * CYCLE_INTERVALS)
        self._levels: list[float] = []
        self._smooth: list[
            float
        ] = []  # over the quiet level; each is the mean of the 10 s up to its interval
        self._started_s = self._baseline = self._peak = self._low_s = self._unheard_s = 0.0
        # An aerator or rain is told from a meal by lasting far longer than the feed does.
        self._longest_s = 1.5 * meal_g / rate_g_s + 300 if meal_g and rate_g_s else MEAL_LIMIT_S

    @property
    def feeding(self) -> bool:
        return bool(self._levels)

    def set_baseline(self, level: float) -> None:
        """The level of quiet water, for a trace that may begin in mid-meal."""
        self._calm.extend([level] * 4 * CYCLE_INTERVALS)

    def update(self, level: float | None) -> ObservedMeal | None:
        """Returns each meal once, when it is over."""
        self._intervals += 1
        if not self.feeding:
            if level is not None:
                self._look_for_start(level)
            return None
        # A lost sensor holds the level, so that silence is never counted as a saving.
        self._unheard_s = self._unheard_s + INTERVAL_S if level is None else 0.0
        self._follow(self._levels[-1] if level is None else level)
        if self._low_s >= OVER_S or self._unheard_s >= OVER_S:
            return self.finish()
        if len(self._levels) * INTERVAL_S >= self._longest_s:
            observed = self.finish()
            return observed if observed and observed.stop_s is not None else None
        return None

    def finish(self) -> ObservedMeal | None:
        """End the meal under way, if there is one."""
        levels, smooth = self._levels, self._smooth
        self._levels, self._smooth = [], []
        if not levels:
            return None
        self._calm.clear()
        self._calm.extend(levels[-2 * _SMOOTH_INTERVALS :])
        stirred = self._baseline + OVER_SHARE * self._peak
        if self._peak <= 0 or sum(each > stirred for each in levels) * INTERVAL_S < SHORTEST_S:
            return None
        if self._baseline + self._peak < RISE * self._baseline:
            return None
        last = max(interval for interval, each in enumerate(smooth) if each >= STOP_SHARE * self._peak)
        stop_s = saved_g = None
        if last < len(smooth) - CYCLE_INTERVALS:
            stop_s = (last + 1) * INTERVAL_S
        if self._meal_g and self._rate_g_s:
            saved_g = 0.0 if stop_s is None else max(0.0, self._meal_g - self._rate_g_s * stop_s)
        lasted_s = len(levels) * INTERVAL_S - self._low_s
        peak = self._baseline + self._peak
        return ObservedMeal(self._started_s, lasted_s, self._baseline, peak, stop_s, saved_g)

    def _look_for_start(self, level: float) -> None:
        self._calm.append(level)
        if len(self._calm) < 2 * CYCLE_INTERVALS:
            return
        levels = list(self._calm)
        baseline, latest = median(levels[:-CYCLE_INTERVALS]), levels[-CYCLE_INTERVALS:]
        risen = RISE * baseline + self._resolution
        if median(latest) <= risen:
            return
        first = next(interval for interval, each in enumerate(latest) if each > risen)
        self._started_s = max(0.0, (self._intervals - CYCLE_INTERVALS + first) * INTERVAL_S)
        self._baseline, self._peak, self._low_s, self._unheard_s = baseline, 0.0, 0.0, 0.0
        for each in latest[first:]:
            self._follow(each)

    def _follow(self, level: float) -> None:
        self._levels.append(level)
        recent = self._levels[-_SMOOTH_INTERVALS:]
        most = 2 * median(recent)  # so that a knock is neither the peak nor a sign of feeding
        over = (fmean(min(each, most) for each in recent) - self._baseline) * len(recent) / _SMOOTH_INTERVALS
        self._smooth.append(over)
        self._peak = max(self._peak, over)
        self._low_s = self._low_s + INTERVAL_S if over <= OVER_SHARE * self._peak else 0.0
