"""Forecasts what a tank will eat today from its last weeks of feed, weight, water and weather."""

import math
from collections.abc import Callable, Sequence
from datetime import date, timedelta

import numpy as np

from feedctl.control.quantities import Quantity
from feedctl.control.ration.intake import Day, Served, average_g
from feedctl.control.ration.species import SPECIES, Species
from feedctl.control.records import Reason
from feedctl.inference.session import Floats, Model, load_model, require_inputs

DAYS = 32  # today is the last
LEAST_DAYS = 3
CONDITIONS = (
    Quantity.WATER_TEMP,
    Quantity.OXYGEN,
    Quantity.PH,
    Quantity.SALINITY,
    Quantity.TURBIDITY,
    Quantity.AMMONIA,
    Quantity.AIR_TEMP,
    Quantity.HUMIDITY,
    Quantity.PRESSURE,
    Quantity.WIND_SPEED,
    Quantity.WIND_DIRECTION,
    Quantity.RAIN,
)
# The columns of `feed`. Intake is for each fish, as the log of its ratio to the average. Weight, and the
# species table's allowance for the water's temperature, are logs of their ratio to today's.
INTAKE, WEIGHT, WARMTH, TAUGHT, HANDLED, CAPPED = range(6)
INPUTS = {
    "feed": (DAYS, 6),
    "conditions": (DAYS, len(CONDITIONS)),  # gaps filled; oxygen as its margin over the species' need
    "measured": (len(CONDITIONS),),  # 1 for each that the tank has at all
    "average_g": (1,),
}
_LARGEST_LOG = 3.0
_USUAL_FULL_DO_MG_L = 5.5
_PLACES = np.arange(DAYS, dtype=float)
_UNREAD = (math.nan,) * len(CONDITIONS)
_NO_DAY = (math.nan,) * 3 + (0.0,) * 3 + _UNREAD
_TEMP, _OXYGEN = CONDITIONS.index(Quantity.WATER_TEMP), CONDITIONS.index(Quantity.OXYGEN)


def ration_inputs(days: Sequence[Day], today: Day, species: Species | None) -> dict[str, Floats] | None:
    """`days` as `intake.recent` gives them. None while there are too few to go on."""
    usual_g = average_g(days, today)
    if usual_g is None:
        return None
    cells, per_fish_g = list(_NO_DAY) * DAYS, usual_g / today.fish_count
    for day in (*days[-DAYS:], today):
        if (age := (today.date - day.date).days) >= DAYS:
            continue
        intake_g, start = day.intake_g if age else None, (DAYS - 1 - age) * len(_NO_DAY)
        cells[start : start + len(_NO_DAY)] = (
            math.nan if intake_g is None else intake_g / day.fish_count / per_fish_g,
            day.fish_weight_g,
            math.nan,
            intake_g is not None,
            day.handled,
            age > 0 and day.keen_at_cap,
            *map(day.readings.get, CONDITIONS, _UNREAD),
        )
    table = np.fromiter(cells, np.float32, len(cells)).reshape(DAYS, -1)
    feed, conditions = table[:, :6], table[:, 6:]
    if feed[:, TAUGHT].sum() < LEAST_DAYS:
        return None
    if species:
        temps_c, factors = zip(*species.factor_by_temp_c, strict=True)
        feed[:, WARMTH] = np.interp(conditions[:, _TEMP], temps_c, factors)
    known = np.isfinite(table)
    counts = known.sum(axis=0)
    for column, count in enumerate(counts.tolist()):
        if 0 < count < DAYS:
            values, taken = table[:, column], known[:, column]
            values[:] = np.interp(_PLACES, _PLACES[taken], values[taken])
        elif not count:
            table[:, column] = 1
    conditions[:, _OXYGEN] -= species.full_do_mg_l if species else _USUAL_FULL_DO_MG_L
    logs = np.log(np.maximum(feed[:, :TAUGHT], 1e-6))
    logs[:, WEIGHT:] -= logs[-1, WEIGHT:]
    feed[:, :TAUGHT] = logs.clip(-_LARGEST_LOG, _LARGEST_LOG)
    return {
        "feed": feed.copy(),
        "conditions": conditions.copy(),
        "measured": (counts[6:] > 0).astype(np.float32),
        "average_g": np.array([usual_g], np.float32),
    }


class RationModel:
    """The `IntakeModel` for one tank. `model` defaults to the shipped one."""

    def __init__(self, species: Species | None, model: Model | None = None) -> None:
        self._species, self._model = species, model or load_model("ration")
        require_inputs(self._model, INPUTS)
        self.identity = self._model.identity

    def forecast_g(self, days: Sequence[Day], today: Day) -> float | None:
        inputs = ration_inputs(days, today, self._species)
        return None if inputs is None else float(self._model.run(**inputs)[0])


def bench_case(model: Model) -> Callable[[], object]:
    rng = np.random.default_rng(0)
    *days, today = (
        Day(
            date(2025, 5, 1) + timedelta(day),
            40,
            150 + day,
            [Served(rng.uniform(50, 80), 0.5, Reason.FULL)] * 2,
            {each: rng.uniform(each.low, each.high) for each in CONDITIONS if rng.random() < 0.99},
        )
        for day in range(DAYS)
    )
    forecaster = RationModel(SPECIES["largemouth-bass"], model)
    return lambda: forecaster.forecast_g(days, today)
