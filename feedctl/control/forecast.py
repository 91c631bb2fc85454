"""The vibration forecast, scored live against what then happens."""

import math
from collections import deque
from typing import Protocol

from feedctl.control.plan import TICK_S
from feedctl.control.trust import Trust, TrustRule

FORECAST_TRUST = TrustRule(starts_active=True, window=240, least=60)  # in 5 s cycles
_CYCLE_TICKS = round(5 / TICK_S)
_REFRESH_TICKS = round(1 / TICK_S)


class Forecaster(Protocol):
    def add(self, sum_um: float | None, rate_g_s: float) -> None:
        """One tick: the summed axes, and the rate at which the screw ran."""

    def forecast_um(self) -> float | None:
        """The mean of the next 5 s, once there is enough to go on."""


class ScoredForecast:
    """Asks once a cycle, and once a second while the screw runs. Scores it against repeating the last cycle."""

    def __init__(self, forecaster: Forecaster, trust: Trust) -> None:
        self._forecaster, self._trust = forecaster, trust
        self.latest_um: float | None = None
        self.fault: str | None = None  # why the forecaster was dropped for this meal
        self._cycle_um: deque[float | None] = deque(maxlen=_CYCLE_TICKS)
        self._claim: tuple[float, float] | None = None  # forecast and baseline for the running cycle
        self._ticks = 0

    @property
    def trusted_um(self) -> float | None:
        return self.latest_um if self._trust.active else None

    def add(self, sum_um: float | None, rate_g_s: float) -> None:
        if self.fault:
            return
        self._ticks += 1
        self._cycle_um.append(sum_um)
        try:
            self._forecaster.add(sum_um, rate_g_s)
            if self._ticks % (_REFRESH_TICKS if rate_g_s else _CYCLE_TICKS):
                return
            answer = self._forecaster.forecast_um()
            answer_um = None if answer is None else float(answer)
        except Exception as error:  # advice only: the meal goes on by the measured signal
            self.latest_um, self.fault = None, f"{type(error).__name__}: {error}"
            return
        self.latest_um = answer_um if answer_um is not None and 0 <= answer_um < math.inf else None
        if self._ticks % _CYCLE_TICKS == 0:
            self._score(answer_um)

    def _score(self, answer_um: float | None) -> None:
        heard_um = [um for um in self._cycle_um if um is not None]
        claim, self._claim = self._claim, None
        if len(heard_um) < _CYCLE_TICKS / 2:
            return
        mean_um = sum(heard_um) / len(heard_um)
        if claim:
            self._trust.score(abs(claim[0] - mean_um), abs(claim[1] - mean_um))
        if answer_um is not None:
            self._claim = (answer_um, mean_um)
