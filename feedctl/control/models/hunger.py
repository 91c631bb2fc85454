"""The hunger trigger, by which the hunger model may delay a meal or ask for one."""

from collections import deque
from collections.abc import Iterable
from datetime import time
from statistics import median

from feedctl.control.models.labels import HUNGER

LOOK_S = 30.0  # readings over this long are judged together, and must cover half of it
PUT_OFF_S = 45 * 60.0  # fish that were fed yesterday can look weakly hungry, so the meal is served in the end


class HungerTrigger:
    def __init__(self) -> None:
        self._looks: deque[tuple[float, float]] = deque(maxlen=1000)
        self._false_positive_latch = False

    def add(self, now_s: float, hunger: float) -> None:
        self._looks.append((now_s, hunger))
        if self._false_positive_latch and (level := self.level(now_s)) is not None:
            self._false_positive_latch = level >= HUNGER.bounds[1]

    def level(self, now_s: float) -> float | None:
        while self._looks and now_s - self._looks[0][0] > LOOK_S:
            self._looks.popleft()
        if len(self._looks) < 3 or self._looks[-1][0] - self._looks[0][0] < LOOK_S / 2:
            return None
        return median(hunger for _, hunger in self._looks)

    def puts_off(self, now_s: float, late_s: float) -> bool:
        """Whether to delay the meal. Without readings from the camera, it is never delayed."""
        level = self.level(now_s)
        return level is not None and level < HUNGER.bounds[0] and late_s < PUT_OFF_S

    def asks_for_feed(self, now_s: float) -> bool:
        level = self.level(now_s)
        return level is not None and level >= HUNGER.bounds[1] and not self._false_positive_latch

    def meal_ended(self, eaten: bool) -> None:
        """If the fish took no feed, the trigger was false (a shadow, perhaps), and must clear before it fires again."""
        self._looks.clear()
        self._false_positive_latch = not eaten


def within(windows: Iterable[tuple[time, time]], now: time) -> bool:
    """A window may run past midnight."""
    return any(start <= now < end if start < end else not end <= now < start for start, end in windows)
