"""The stop rule: feeding has fallen over two 5 s cycles in a row."""

import math
from itertools import pairwise

from feedctl.control.policy import Beat
from feedctl.control.signal import CYCLE_BEATS


class Cycles:
    """The 5 s cycles of one spell of feeding."""

    def __init__(self) -> None:
        self.measured_um: list[float] = []
        self._forecast_um: list[float | None] = []
        self._beats_um: list[float] = []

    def add(self, beat: Beat) -> bool:
        """Take a beat, and say whether it completed a cycle."""
        self._beats_um.append(beat.level_um)
        if len(self._beats_um) % CYCLE_BEATS:
            return False
        self.measured_um.append(sum(self._beats_um[-CYCLE_BEATS:]) / CYCLE_BEATS)
        self._forecast_um.append(beat.forecast_um)
        return True

    def fell_twice(self) -> bool:
        """The paper's rule as written: any fall counts. It reads the forecasts when it has three."""
        forecasts_um = [um for um in self._forecast_um[-3:] if um is not None]
        return _falling(forecasts_um if len(forecasts_um) == 3 else self.measured_um[-3:], 0.0)

    def fell_beyond_noise(self) -> bool:
        """Two falls that flicker cannot explain. The second may be a forecast one, which saves a cycle."""
        if len(self.measured_um) < 2:
            return False
        recent_um = self._beats_um[-3 * CYCLE_BEATS :]
        flicker_um = sum(abs(a - b) for a, b in pairwise(recent_um)) / (len(recent_um) - 1)
        noise_um = 1.25 * flicker_um / math.sqrt(CYCLE_BEATS)  # the standard error of a change in the mean
        if _falling(self.measured_um[-3:], noise_um):
            return True
        forecast_um = self._forecast_um[-1]
        return forecast_um is not None and _falling([*self.measured_um[-2:], forecast_um], noise_um)


def _falling(levels_um: list[float], by_um: float) -> bool:
    return len(levels_um) == 3 and all(later < earlier - by_um for earlier, later in pairwise(levels_um))
