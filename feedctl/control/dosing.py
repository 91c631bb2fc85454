"""How much a feeder gives at each speed, and how an offer is metered out at rates that it can really run at."""

import math
from bisect import bisect_right
from collections import deque
from dataclasses import dataclass
from functools import cached_property

from feedctl.control.guard import allowed_rate_g_s
from feedctl.control.meal_plan import TICK_S, MealPlan
from feedctl.control.ration.species import look_up

FULL_SPEED = 255


@dataclass(frozen=True)
class FeederCurve:
    points: tuple[tuple[int, float], ...]  # (speed, g/s), both rising. The feeder is never run outside them

    @classmethod
    def straight(cls, full_speed_g_s: float) -> "FeederCurve":
        return cls(((1, full_speed_g_s / FULL_SPEED), (FULL_SPEED, full_speed_g_s)))

    @classmethod
    def on_off(cls, rate_g_s: float) -> "FeederCurve":
        return cls(((FULL_SPEED, rate_g_s),))

    @property
    def slowest_g_s(self) -> float:
        return self.points[0][1]

    @property
    def fastest_g_s(self) -> float:
        return self.points[-1][1]

    @cached_property
    def _rates_g_s(self) -> list[float]:
        return [self.rate_g_s(speed) for speed in range(self.points[0][0], self.points[-1][0] + 1)]

    def rate_g_s(self, speed: int) -> float:
        return look_up(self.points, speed)

    def speed_for(self, rate_g_s: float) -> int:
        """The highest speed that does not pass `rate_g_s`, or the lowest that the feeder has."""
        return self.points[0][0] + max(0, bisect_right(self._rates_g_s, rate_g_s + 1e-9) - 1)


MEAN_OVER_S = 10.0
_CRUMB_G = 1e-9


class Doser:
    """Never runs under `min_rate_g_s`, nor runs or rests for less than `min_run_s`, unless the meal ends.
    It rests after running for `max_run_s`.

    An on/off feeder may be faster than the tank's top rate. It then runs in bursts, and the top rate limits
    its mean over 10 s (or over one shortest burst and its rest, if that is longer).
    """

    def __init__(self, plan: MealPlan) -> None:
        self._plan = plan
        self._top_g_s = max(plan.max_rate_g_s, plan.min_rate_g_s)
        self._least_ticks = max(1, math.ceil(plan.min_run_s / TICK_S - 1e-6))
        self._most_ticks = plan.max_run_s / TICK_S - 1e-6
        self.least_g = max(_CRUMB_G, plan.min_rate_g_s * TICK_S * self._least_ticks)
        self._recent_g: deque[float] = deque(maxlen=round(MEAN_OVER_S / TICK_S))
        self._owed_g = self._pace_g_s = self._credit_g = self._rate_g_s = 0.0
        self._ticks_in_state = self._least_ticks

    @property
    def busy(self) -> bool:
        return self._owed_g > 0 or self._rate_g_s > 0

    def offer(self, grams: float, pace_g_s: float = math.inf) -> None:
        """Give `grams` from now on, in place of what was still owed, at no more than `pace_g_s` on average."""
        self._owed_g = max(grams, self.least_g) if grams > 0 else 0.0
        self._pace_g_s = min(pace_g_s, self._plan.max_rate_g_s)

    def spent(self, left_g: float) -> bool:
        """Whether `left_g` under the cap is too little to run on."""
        if self._rate_g_s:
            return left_g < max(_CRUMB_G, self._plan.min_rate_g_s * TICK_S - _CRUMB_G)
        return left_g < self.least_g * (1 - 1e-6)

    def rate_g_s(self, left_g: float, hold: bool = False) -> float:
        """The rate for the next tick, with `left_g` under the cap. `hold` puts the offer off."""
        rate_g_s = 0.0 if self.spent(left_g) else self._wanted_g_s(hold)
        rate_g_s = allowed_rate_g_s(rate_g_s, self._top_g_s, left_g)
        self._ticks_in_state = self._ticks_in_state + 1 if bool(rate_g_s) == bool(self._rate_g_s) else 1
        self._rate_g_s = rate_g_s
        fed_g = rate_g_s * TICK_S
        self._recent_g.append(fed_g)
        self._credit_g = min(0.0, self._credit_g - fed_g + self._pace_g_s * TICK_S)
        self._owed_g -= fed_g
        if fed_g and self._owed_g < max(_CRUMB_G, self._plan.min_rate_g_s * TICK_S / 2):
            self._owed_g = 0.0
        return rate_g_s

    def _wanted_g_s(self, hold: bool) -> float:
        slowest_g_s = self._plan.min_rate_g_s
        if self._ticks_in_state < self._least_ticks:
            return self._rate_g_s
        if hold or not self._owed_g or (self._rate_g_s and self._ticks_in_state >= self._most_ticks):
            return 0.0
        ticks = 1 if self._rate_g_s else self._least_ticks
        if self._owed_g < slowest_g_s * ticks * TICK_S / 2:
            self._owed_g = 0.0
            return 0.0
        if slowest_g_s > self._pace_g_s and not self._may_burst(ticks):
            return 0.0
        return max(slowest_g_s, min(self._pace_g_s, self._owed_g / (ticks * TICK_S)))

    def _may_burst(self, ticks: int) -> bool:
        """For a feeder that is faster than the pace: whether it may run for `ticks` more."""
        burst_g = self._plan.min_rate_g_s * ticks * TICK_S
        lately_g = sum(self._recent_g)
        if lately_g and lately_g + burst_g > self._plan.max_rate_g_s * MEAN_OVER_S + _CRUMB_G:
            return False
        # A burst may run 5 s of feed ahead of the pace; the next waits until the pace has caught up.
        return self._credit_g > (-self._pace_g_s * MEAN_OVER_S / 2 if self._rate_g_s else -_CRUMB_G)
