"""Notices the farm's own meals in several levels at once, and takes each from the one that shows it best."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from statistics import median

from feedctl.control.activity.channels import CHANNELS, Channel, Levels, Source
from feedctl.control.policy.observe import MealObserver, ObservedMeal
from feedctl.control.signal import INTERVAL_S

# A camera's level passes a running median of so many intervals: a person or a large fish goes by in under 10 s.
PASSING_INTERVALS = 41
WAIT_S = 120.0  # after one channel has seen a meal end, for the others to see it too

Seen = tuple[Channel, ObservedMeal]


class ChannelsObserver:
    """`MealObserver` for any channels. Without the feed, nothing can say which follows it, so each is watched."""

    def __init__(self, channels: Iterable[Channel], meal_g: float | None, rate_g_s: float | None) -> None:
        self.observers = {each: MealObserver(meal_g, rate_g_s, each.resolution) for each in channels}
        self._recent = {each: deque[float](maxlen=PASSING_INTERVALS) for each in CHANNELS[Source.CAMERA]}
        self._seen: list[Seen] = []
        self._waited_s = 0.0

    @property
    def feeding(self) -> bool:
        return any(observer.feeding for observer in self.observers.values())

    def update(self, levels: Levels) -> Seen | None:
        for channel, observer in self.observers.items():
            level = levels.get(channel)
            if level is not None and (recent := self._recent.get(channel)) is not None:
                recent.append(level)
                level = median(recent) if len(recent) > PASSING_INTERVALS // 2 else None
            if meal := observer.update(level):
                self._seen.append((channel, meal))
        self._waited_s = self._waited_s + INTERVAL_S if self._seen else 0.0
        return self.finish() if self._seen and (not self.feeding or self._waited_s >= WAIT_S) else None

    def finish(self) -> Seen | None:
        """End the meal under way, if there is one."""
        last = [(channel, meal) for channel, each in self.observers.items() if (meal := each.finish())]
        seen, self._seen = self._seen + last, []
        if not seen:
            return None
        channel, meal = max(seen, key=_evidence)
        delay_s = PASSING_INTERVALS // 2 * INTERVAL_S if channel in self._recent else 0.0
        return channel, replace(meal, started_s=max(0.0, meal.started_s - delay_s))


def _evidence(seen: Seen) -> float:
    channel, meal = seen
    return meal.lasted_s * (1 - (meal.baseline + channel.resolution) / meal.peak)
