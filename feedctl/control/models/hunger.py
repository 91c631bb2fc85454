"""The hunger model's say: to put a meal off, to ask for one, or to end one when the fish have scattered."""

from collections import deque
from collections.abc import Iterable, Sequence
from datetime import time
from statistics import fmean, median

from feedctl.control.meal_plan import TICK_S, MealPlan
from feedctl.control.models.labels import HUNGER
from feedctl.control.policy.base import Decision

LOOK_S = 30.0  # readings over this long are judged together, and must cover half of it
PUT_OFF_S = 45 * 60.0  # fish that were fed yesterday can look weakly hungry, so the meal is served in the end
GATHER_S, SCATTER_S = 3.0, 10.0  # of looks that must agree
KEEN = 0.5  # of the response of hungry fish
LEAST_SHARE = 0.25  # of the ration, before a camera may end the meal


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


class ScatterRule:
    """Only fish that had gathered can scatter, and not while the policy finds them keen."""

    def __init__(self, plan: MealPlan) -> None:
        self._plan = plan
        self._looks: deque[float] = deque(maxlen=round(SCATTER_S / TICK_S))
        self._gathered = False

    def ends(self, hunger: float | None, given_g: float, decisions: Sequence[Decision]) -> bool:
        """Takes one tick."""
        if hunger is None:
            self._looks.clear()
            return False
        self._looks.append(hunger)
        looks, count = list(self._looks), round(GATHER_S / TICK_S)
        self._gathered |= sum(looks[-count:]) / count >= 2 * HUNGER.bounds[0]
        gone = len(looks) == self._looks.maxlen and fmean(looks) < 2 * HUNGER.levels[0]
        # Where the meal is sensed, that must have measured a fall too: a camera can be knocked aside.
        keenness = next((each.keenness for each in reversed(decisions) if each.keenness is not None), 1.0)
        keen = self._plan.policy != "timer" and keenness > KEEN
        return self._gathered and gone and not keen and given_g >= LEAST_SHARE * self._plan.ration_g


def within(windows: Iterable[tuple[time, time]], now: time) -> bool:
    """A window may run past midnight."""
    return any(start <= now < end if start < end else not end <= now < start for start, end in windows)
