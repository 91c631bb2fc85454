"""What a farm measures, in the units that feedctl keeps it in."""

from enum import StrEnum
from typing import Self


class Quantity(StrEnum):
    """A value outside `low`..`high` is an instrument's fault or a slip of the pen, not a measurement."""

    low: float
    high: float

    def __new__(cls, name: str, low: float = 0, high: float = 0) -> Self:
        member = str.__new__(cls, name)
        member._value_, member.low, member.high = name, low, high
        return member

    FEED = "feed_g", 0, 1e8
    EATEN = "eaten_g", 0, 1e8
    WEIGHT = "weight_g", 0.001, 2e5  # of one fish
    COUNT = "fish_count", 0, 1e8
    DEATHS = "deaths", 0, 1e8
    HARVESTED = "harvested", 0, 1e8

    WATER_TEMP = "water_temp_c", -2, 45
    OXYGEN = "do_mg_l", 0, 30
    SATURATION = "do_pct", 0, 400
    PH = "ph", 2, 12
    SALINITY = "salinity_ppt", 0, 70
    TURBIDITY = "turbidity_ntu", 0, 4000
    AMMONIA = "ammonia_mg_l", 0, 100
    NITRITE = "nitrite_mg_l", 0, 100
    NITRATE = "nitrate_mg_l", 0, 2000

    AIR_TEMP = "air_temp_c", -50, 55
    HUMIDITY = "humidity_pct", 0, 105  # sensors read a little over 100 in fog
    PRESSURE = "pressure_hpa", 500, 1100
    WIND_SPEED = "wind_m_s", 0, 90
    WIND_DIRECTION = "wind_deg", 0, 360
    RAIN = "rain_mm", 0, 900
    LIGHT = "par_mmol_m2", -10, 1e5  # since the last reading; a little below 0 at night
    SOLAR = "solar_w_m2", -10, 1600

    LOWEST_OXYGEN = "lowest_do_mg_l", 0, 30  # of an hour's readings, since their mean hides a dip

    def plausible(self, value: float) -> bool:
        """Whether a live reading can be believed. An oxygen of 0 can: it counts as low."""
        return self.low <= value <= self.high

    @property
    def adds_up(self) -> bool:
        """Whether a day's figure is the sum of its readings, rather than their mean."""
        return self in _AMOUNTS


def _between(first: Quantity, last: Quantity) -> frozenset[Quantity]:
    members = list(Quantity)
    return frozenset(members[members.index(first) : members.index(last) + 1])


WATER = _between(Quantity.WATER_TEMP, Quantity.NITRATE)
WEATHER = _between(Quantity.AIR_TEMP, Quantity.SOLAR)
HEAD_COUNTS = _between(Quantity.COUNT, Quantity.HARVESTED)
_AMOUNTS = frozenset(
    {Quantity.FEED, Quantity.EATEN, Quantity.DEATHS, Quantity.HARVESTED, Quantity.RAIN, Quantity.LIGHT}
)
