"""The vibration forecast, scored live against what then happens."""

import math
from collections import deque
from typing import Protocol

from feedctl.control.meal_plan import TICK_S
from feedctl.control.models.gate import GateRule, PromotionGate

FORECAST_GATE = GateRule(starts_active=True, window=240, least=60)  # in 5 s cycles
_CYCLE_TICKS = round(5 / TICK_S)


class Forecaster(Protocol):
    def add(self, level: float | None, rate_g_s: float) -> None:
        """One tick: the level, and the rate at which the screw ran."""

    def forecast_um(self) -> float | None:
        """The mean of the next 5 s, once there is enough to go on."""


class ScoredForecast:
    """Asks once a cycle, and whenever the policy does. Scores it against repeating the last cycle."""

    def __init__(self, forecaster: Forecaster, gate: PromotionGate) -> None:
        self._forecaster, self._gate = forecaster, gate
        self.latest: float | None = None
        self.fault: str | None = None  # why the forecaster was dropped for this meal
        self._cycle: deque[float | None] = deque(maxlen=_CYCLE_TICKS)
        self._claim: tuple[float, float] | None = None  # forecast and baseline for the running cycle
        self._ticks = 0

    def trusted(self) -> float | None:
        """A fresh forecast, unless it is in shadow."""
        if not self._gate.active:
            return None
        self._ask()
        return self.latest

    def add(self, level: float | None, rate_g_s: float) -> None:
        if self.fault:
            return
        self._ticks += 1
        self._cycle.append(level)
        try:
            self._forecaster.add(level, rate_g_s)
        except Exception as error:
            self._drop(error)
        if self._ticks % _CYCLE_TICKS == 0:
            self._score(self._ask())

    def _ask(self) -> float | None:
        try:
            answer = None if self.fault else self._forecaster.forecast_um()
            answer = None if answer is None else float(answer)
        except Exception as error:
            self._drop(error)
            return None
        self.latest = answer if answer is not None and 0 <= answer < math.inf else None
        return answer

    def _drop(self, error: Exception) -> None:
        """A forecast is only advice, so the meal goes on by the measured signal."""
        self.latest, self.fault = None, f"{type(error).__name__}: {error}"

    def _score(self, answer: float | None) -> None:
        heard = [each for each in self._cycle if each is not None]
        claim, self._claim = self._claim, None
        if len(heard) < _CYCLE_TICKS / 2:
            return
        mean = sum(heard) / len(heard)
        if claim:
            self._gate.score(abs(claim[0] - mean), abs(claim[1] - mean))
        if answer is not None:
            self._claim = (answer, mean)
