"""How much feed a feeder gives at each speed."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from feedctl.control.species import look_up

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
