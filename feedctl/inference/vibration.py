"""Forecasts how hard the fish will be feeding: the mean displacement over the next five seconds."""

import math
from collections import deque
from collections.abc import Callable
from functools import cache

import numpy as np

from feedctl.control.meal_plan import TICK_S
from feedctl.inference.session import Floats, Model, load_model, require_inputs

WINDOW = 50  # samples that the network reads, and that it forecasts the mean of
PAST_BIN = 10  # it also reads WINDOW means of this many samples, to see how earlier pulses were answered
INPUTS = {
    "recent": (WINDOW, 2),  # µm and g/s, a row a sample
    "past": (WINDOW, 2),  # µm and g/s, a row a second
    "meal": (6,),  # fish weight in g, fish count, pellet in mm; then so far: grams, mean µm, seconds
}
_KEPT = WINDOW * PAST_BIN
_MEAN = np.full(PAST_BIN, 1 / PAST_BIN, np.float32)
_LARGEST = 1e9  # far past any sensor or feeder, and safe to sum in float32


class MealSignal:
    """A meal so far, as the network takes it. The scaling is inside the network."""

    def __init__(self, fish_count: int, fish_weight_g: float, pellet_mm: float) -> None:
        self._stock = (fish_weight_g, fish_count, pellet_mm)
        # Each sample is written twice, so that one slice reads the ring in order.
        self._ring = np.zeros((2 * _KEPT, 2), np.float32)
        self._heard: deque[bool] = deque(maxlen=WINDOW)
        self._ticks = 0
        self._last_um = self._total_um = self._fed_g = 0.0

    def add(self, sum_um: float | None, rate_g_s: float) -> None:
        """One tick: the summed axes (None if missing), and the rate at which the screw ran."""
        if sum_um is not None and 0 <= sum_um < _LARGEST:
            self._last_um = sum_um
            self._heard.append(True)
        else:
            self._heard.append(False)
        rate_g_s = rate_g_s if 0 <= rate_g_s < _LARGEST else 0.0
        place = self._ticks % _KEPT
        self._ring[place] = self._ring[place + _KEPT] = self._last_um, rate_g_s
        self._ticks += 1
        self._total_um += self._last_um
        self._fed_g += rate_g_s * TICK_S

    def inputs(self) -> dict[str, Floats] | None:
        """None until there is a whole window, and while half of it is missing."""
        if self._ticks < WINDOW or 2 * sum(self._heard) <= WINDOW:
            return None
        start = self._ticks % _KEPT
        kept = self._ring[start : start + _KEPT]
        so_far = (self._fed_g, self._total_um / self._ticks, self._ticks * TICK_S)
        return {
            "recent": kept[-WINDOW:].copy(),
            "past": _MEAN @ kept.reshape(WINDOW, PAST_BIN, 2),
            "meal": np.array(self._stock + so_far, np.float32),
        }


class Forecaster(MealSignal):
    """One for each meal. `model` defaults to the shipped one."""

    def __init__(
        self, fish_count: int, fish_weight_g: float, pellet_mm: float, model: Model | None = None
    ) -> None:
        super().__init__(fish_count, fish_weight_g, pellet_mm)
        self._model = model or shipped_model()
        require_inputs(self._model, INPUTS)

    def forecast_um(self) -> float | None:
        if (inputs := self.inputs()) is None:
            return None
        forecast_um = float(self._model.run(**inputs)[0])
        return max(0.0, forecast_um) if math.isfinite(forecast_um) else None


@cache
def shipped_model() -> Model:
    return load_model("vibration")


def bench_case(model: Model) -> Callable[[], object]:
    forecaster = Forecaster(40, 150, 5, model)
    for sum_um in np.random.default_rng(0).uniform(100, 500, _KEPT):
        forecaster.add(sum_um, 2.0)

    def tick() -> float | None:
        forecaster.add(300.0, 2.0)
        return forecaster.forecast_um()

    return tick
