"""A site's water and weather, a day at a time: an outdoor pond, or an indoor tank that is held steady."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from random import Random

from feedctl.control.quantities import Quantity
from feedctl.sim.fish import log_uniform

Readings = Mapping[Quantity, float]


@dataclass(frozen=True)
class Conditions:
    dawn: Readings  # means from midnight to 06:00: all that is known when the day is planned
    day: Readings  # means of the whole day, which the fish answer to


class _Wander:
    """A value with a standard deviation of 1 that forgets itself in about `days`. One step is half a day."""

    def __init__(self, rng: Random, days: float) -> None:
        self._rng, self._keep, self._value = rng, math.exp(-0.5 / days), rng.gauss()

    def step(self) -> float:
        self._value = self._keep * self._value + math.sqrt(1 - self._keep**2) * self._rng.gauss()
        return self._value


def climate(seed: int, usual_c: float, indoors: bool) -> Iterator[Conditions]:
    """Endless days around a yearly mean of `usual_c`. Every constant is drawn from a wide range."""
    rng = Random(f"climate {seed}")
    exposure = rng.uniform(0, 0.25) if indoors else 1.0
    year_c, front_c, night_c = (exposure * rng.uniform(*span) for span in ((2, 9), (1.5, 5), (0, 1.2)))
    follow, day = rng.uniform(0.12, 0.5), rng.uniform(0, 365)
    saturation, swing, night_sag = (
        rng.uniform(0.65, 1.05),
        rng.uniform(0.03, 0.2),
        exposure * rng.uniform(0, 0.2),
    )
    salt = rng.choice([0.3, rng.uniform(5, 35)])
    salt_swing, ph, mud = exposure * rng.uniform(0.03, 0.3), rng.uniform(6.9, 8.3), log_uniform(rng, 2, 40)
    ammonia = log_uniform(rng, 0.03, 0.6)
    front, bloom, tide, silt, waste, damp, gust = (
        _Wander(rng, rng.uniform(*days))
        for days in ((1.5, 5), (1, 6), (1, 8), (1, 3), (2, 10), (1, 2), (0.5, 2))
    )
    water_c = usual_c + year_c * math.sin(2 * math.pi * day / 365)

    def half_day(night: bool) -> Readings:
        nonlocal day, water_c
        day += 0.5
        weather, algae = front.step(), bloom.step()
        air_c = usual_c + year_c * math.sin(2 * math.pi * day / 365) + front_c * weather
        water_c += follow * (air_c - water_c)
        temp_c, salt_ppt = water_c - night * night_c, salt * math.exp(salt_swing * tide.step())
        full_mg_l = 468 / (31.6 + max(temp_c, 0)) * (1 - 0.0055 * salt_ppt)
        readings = {
            Quantity.WATER_TEMP: temp_c,
            Quantity.OXYGEN: full_mg_l * saturation * math.exp(swing * algae - night * night_sag),
            Quantity.PH: ph + swing * (algae + 0.3 * rng.gauss()),
            Quantity.SALINITY: salt_ppt,
            Quantity.TURBIDITY: mud * math.exp(0.6 * silt.step()),
            Quantity.AMMONIA: ammonia * math.exp(0.6 * waste.step()),
            Quantity.AIR_TEMP: air_c - 3 * night * night_c + rng.gauss(),
            Quantity.HUMIDITY: min(100, 72 + 8 * night + 12 * damp.step()),
            Quantity.PRESSURE: 1015 - 3 * weather + 3 * rng.gauss(),
            Quantity.WIND_SPEED: 2.5 * math.exp(0.5 * gust.step()),
            Quantity.WIND_DIRECTION: rng.uniform(0, 360),
            Quantity.RAIN: rng.expovariate(1 / 8) * (rng.random() < 0.2),
        }
        return {each: min(max(value, each.low), each.high) for each, value in readings.items()}

    while True:
        yield Conditions(half_day(night=True), half_day(night=False))
