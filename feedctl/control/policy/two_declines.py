"""The vibration paper's stop rule, that feeding has fallen over two 5 s cycles in a row, and its policy."""

import math
from itertools import pairwise
from statistics import median

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.appetite_filter import AppetiteFilter
from feedctl.control.policy.base import Decision, Interval, Policy, Step, ending
from feedctl.control.policy.tuning import Tuning
from feedctl.control.records import Reason
from feedctl.control.signal import CYCLE_INTERVALS


class Cycles:
    """The 5 s cycles of one spell of feeding."""

    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self.measured: list[float] = []
        self._forecasts: list[float | None] = []
        self._levels: list[float] = []

    def add(self, interval: Interval) -> bool:
        """Take an interval, and say whether it completed a cycle."""
        self._levels.append(interval.level)
        if len(self._levels) % CYCLE_INTERVALS:
            return False
        self.measured.append(sum(self._levels[-CYCLE_INTERVALS:]) / CYCLE_INTERVALS)
        self._forecasts.append(interval.forecast())
        return True

    def fell_twice(self) -> bool:
        """The paper's rule as written: any fall counts. It reads the forecasts when it has three."""
        forecasts = [each for each in self._forecasts[-3:] if each is not None]
        return _falling(forecasts if len(forecasts) == 3 else self.measured[-3:], 0.0)

    def fell_beyond_noise(self, under: float = math.inf) -> bool:
        """Two falls that flicker cannot explain, to `under` this share of the highest cycle.

        The second may be a forecast one, which saves a cycle.
        """
        if len(self.measured) < 2:
            return False
        recent = self._levels[-3 * CYCLE_INTERVALS :]
        flicker = sum(abs(a - b) for a, b in pairwise(recent)) / (len(recent) - 1)
        noise = self._tuning.decline_noise * flicker / math.sqrt(CYCLE_INTERVALS)
        forecast = self._forecasts[-1]
        endings = [self.measured[-3:], *([] if forecast is None else [[*self.measured[-2:], forecast]])]
        return any(_falling(each, noise) and each[-1] < under * max(self.measured) for each in endings)


def _falling(levels: list[float], by: float) -> bool:
    return len(levels) == 3 and all(later < earlier - by for earlier, later in pairwise(levels))


class TwoDeclines(Policy):
    """Stops when the forecast, or without one the level, has fallen over two 5 s cycles in a row."""

    def __init__(self, plan: MealPlan, tuning: Tuning, appetite: AppetiteFilter) -> None:
        super().__init__(plan, tuning, appetite)
        self._cycles: Cycles | None = None
        self._before: list[float] = []
        self._threshold = 0.0
        self._responded = False

    @property
    def keen(self) -> bool:
        return self._responded

    @property
    def awaits_response(self) -> bool:
        return self._cycles is not None and not self._responded

    def add_baseline(self, level: float) -> None:
        self._before.append(level)

    def update(self, interval: Interval) -> Decision | None:
        if self._cycles is None:
            self._cycles, before = Cycles(self.tuning), self._before
            self._threshold = (
                self.tuning.over_baseline * median(before)
                if before
                else self.tuning.over_first_interval * interval.level
            )
            return Decision(interval.time_s, Step.OFFER, "Feed until two cycles decline.", self.plan.cap_g)
        if not self._cycles.add(interval):
            return None
        self._responded = self._responded or self._cycles.measured[-1] > self._threshold
        if self._cycles.fell_twice():
            return ending(interval.time_s, Reason.DECLINED if self._responded else Reason.NO_RESPONSE)
        if not self._responded and len(self._cycles.measured) >= self.tuning.patient_cycles:
            return ending(interval.time_s, Reason.NO_RESPONSE)
        return None
