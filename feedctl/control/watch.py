"""Watch-only mode: the farm feeds by its own means, and feedctl says when it would have stopped.

It cannot pulse the feed, so it has less to go on than a meal of its own. It takes the last moment at which the
fish were still feeding at a third of their peak, so that a pause in hand feeding is not taken for the end.
"""

from collections import deque
from dataclasses import dataclass
from statistics import fmean, median

from feedctl.control.guard import MEAL_LIMIT_S
from feedctl.control.signal import BEAT_S, BEAT_TICKS, CYCLE_BEATS, Samples, Signal

STOP_SHARE = 0.35  # of the peak, over the quiet level
OVER_SHARE = 0.15  # the meal is over once the level has stayed under this share...
OVER_S = 30.0  # ...for this long
SHORTEST_S = 10.0  # anything briefer is a knock
RISE = 1.8  # times the quiet level, to count as a start
ROUNDING_UM = 2.0  # a sensor that reads whole µm flickers by this much
_SMOOTH_BEATS = 2 * CYCLE_BEATS


@dataclass(frozen=True)
class Watched:
    """A meal that the farm gave."""

    started_s: float  # since the watcher's first tick
    lasted_s: float
    quiet_um: float
    peak_um: float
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


class Watcher:
    """Tick it ten times a second, all day. `meal_g` and `rate_g_s` say how the farm feeds."""

    def __init__(
        self, meal_g: float | None = None, rate_g_s: float | None = None, noise_floor_um: float | None = None
    ) -> None:
        self._meal_g, self._rate_g_s = meal_g, rate_g_s
        self._signal = Signal(noise_floor_um)
        self.level_um: float | None = None
        self._ticks = 0
        self._calm_um: deque[float] = deque(maxlen=12 * CYCLE_BEATS)
        self._meal_um: list[float] = []
        self._smooth_um: list[float] = []  # over the quiet level; each is the mean of the 10 s up to its beat
        self._started_s = self._quiet_um = self._peak_um = self._low_s = self._unheard_s = 0.0
        # An aerator or rain is told from a meal by lasting far longer than the feed does.
        self._longest_s = 1.5 * meal_g / rate_g_s + 300 if meal_g and rate_g_s else MEAL_LIMIT_S

    @property
    def feeding(self) -> bool:
        return bool(self._meal_um)

    def know_quiet(self, level_um: float) -> None:
        """The level of quiet water, for a trace that may begin in mid-meal."""
        self._calm_um.extend([level_um] * 4 * CYCLE_BEATS)

    def tick(self, samples: Samples) -> Watched | None:
        """Returns each meal once, when it is over."""
        self._signal.add(samples)
        self._ticks += 1
        if self._ticks % BEAT_TICKS:
            return None
        self.level_um = self._signal.end_beat()
        if not self.feeding:
            if self.level_um is not None:
                self._look_for_start(self.level_um)
            return None
        # A lost sensor holds the level, so that silence is never counted as a saving.
        self._unheard_s = self._unheard_s + BEAT_S if self.level_um is None else 0.0
        self._follow(self._meal_um[-1] if self.level_um is None else self.level_um)
        if self._low_s >= OVER_S or self._unheard_s >= OVER_S:
            return self.finish()
        if len(self._meal_um) * BEAT_S >= self._longest_s:
            watched = self.finish()
            return watched if watched and watched.stop_s is not None else None
        return None

    def finish(self) -> Watched | None:
        """End the meal under way, if there is one."""
        meal_um, smooth_um = self._meal_um, self._smooth_um
        self._meal_um, self._smooth_um = [], []
        if not meal_um:
            return None
        self._calm_um.clear()
        self._calm_um.extend(meal_um[-2 * _SMOOTH_BEATS :])
        stirred_um = self._quiet_um + OVER_SHARE * self._peak_um
        if self._peak_um <= 0 or sum(um > stirred_um for um in meal_um) * BEAT_S < SHORTEST_S:
            return None
        if self._quiet_um + self._peak_um < RISE * self._quiet_um:
            return None
        last = max(beat for beat, um in enumerate(smooth_um) if um >= STOP_SHARE * self._peak_um)
        stop_s = saved_g = None
        if last < len(smooth_um) - CYCLE_BEATS:
            stop_s = (last + 1) * BEAT_S
        if self._meal_g and self._rate_g_s:
            saved_g = 0.0 if stop_s is None else max(0.0, self._meal_g - self._rate_g_s * stop_s)
        lasted_s = len(meal_um) * BEAT_S - self._low_s
        peak_um = self._quiet_um + self._peak_um
        return Watched(self._started_s, lasted_s, self._quiet_um, peak_um, stop_s, saved_g)

    def _look_for_start(self, level_um: float) -> None:
        self._calm_um.append(level_um)
        if len(self._calm_um) < 2 * CYCLE_BEATS:
            return
        levels_um = list(self._calm_um)
        quiet_um, latest_um = median(levels_um[:-CYCLE_BEATS]), levels_um[-CYCLE_BEATS:]
        risen_um = RISE * quiet_um + ROUNDING_UM
        if median(latest_um) <= risen_um:
            return
        first = next(beat for beat, um in enumerate(latest_um) if um > risen_um)
        self._started_s = max(0.0, (self._ticks / BEAT_TICKS - CYCLE_BEATS + first) * BEAT_S)
        self._quiet_um, self._peak_um, self._low_s, self._unheard_s = quiet_um, 0.0, 0.0, 0.0
        for um in latest_um[first:]:
            self._follow(um)

    def _follow(self, level_um: float) -> None:
        self._meal_um.append(level_um)
        recent_um = self._meal_um[-_SMOOTH_BEATS:]
        most_um = 2 * median(recent_um)  # so that a knock is neither the peak nor a sign of feeding
        over_um = (
            (fmean(min(um, most_um) for um in recent_um) - self._quiet_um) * len(recent_um) / _SMOOTH_BEATS
        )
        self._smooth_um.append(over_um)
        self._peak_um = max(self._peak_um, over_um)
        self._low_s = self._low_s + BEAT_S if over_um <= OVER_SHARE * self._peak_um else 0.0
