"""Starting values for each species, from fry to harvest. A farmer's own feed table always wins.

docs/growth.md says which figures have a source, and which are our estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from feedctl.errors import BadValueError

Curve = Sequence[tuple[float, float]]


def look_up(curve: Curve, x: float) -> float:
    """Straight lines between the points of `curve`, and level beyond its ends."""
    x0, y0 = curve[0]
    if x <= x0:
        return y0
    for x1, y1 in curve:
        if x <= x1:
            return y0 + (y1 - y0) * (x - x0) / (x1 - x0)
        x0, y0 = x1, y1
    return y0


@dataclass(frozen=True)
class Growth:
    """The constants of growth.py's model."""

    feed_per_gain_by_weight_g: Curve  # of the feed above maintenance
    maintenance_g: float  # of feed a day, for a fish of 1 g at 20 °C
    factor_by_temp_c: Curve = ((20, 1),)  # on the feed per gain
    tank_sd: float = 0.2  # how far a tank's efficiency may be from 1


@dataclass(frozen=True)
class Species:
    name: str
    min_do_mg_l: float  # feed is withheld below this
    full_do_mg_l: float  # the full ration is safe from here
    min_temp_c: float
    max_temp_c: float
    percent_by_weight_g: Curve  # % of body weight a day, at the best temperature
    factor_by_temp_c: Curve
    growth: Growth

    @cached_property
    def best_temp_c(self) -> float:
        return max(self.factor_by_temp_c, key=lambda point: point[1])[0]

    def temp_factor(self, temp_c: float | None) -> float:
        """The best temperature is assumed where the water's is not known."""
        return 1.0 if temp_c is None else look_up(self.factor_by_temp_c, temp_c)

    def daily_g(self, fish_count: int, fish_weight_g: float, temp_c: float | None = None) -> float:
        percent = look_up(self.percent_by_weight_g, fish_weight_g) * self.temp_factor(temp_c)
        return fish_count * fish_weight_g * percent / 100


# fmt: off
_WARM_WATER = Growth([(1, 0.85), (50, 1.05), (300, 1.25), (1000, 1.5)], 0.003)
_SALMONID = Growth([(1, 0.7), (50, 0.8), (500, 0.95), (3000, 1.1)], 0.005)

SPECIES = {species.name: species for species in (
    # The temperature curve follows Rice 1983.
    Species(
        "largemouth-bass", 4, 5, 10, 33,
        [(0.5, 10), (2, 7.5), (5, 5.8), (15, 4.3), (50, 3.1), (150, 2.2), (300, 1.7), (500, 1.5), (1000, 1.1)],
        [(10, 0.19), (15, 0.37), (20, 0.65), (25, 0.94), (27.5, 1), (30, 0.91), (33, 0.55)],
        Growth([(1, 0.8), (50, 0.9), (300, 1.05), (1000, 1.25)], 0.003),
    ),
    # This and the next are fitted to commercial cages (JohnZarifis/ShinyDM) by benchmarks/studies/farm_periods.py.
    # Their points under 2 g, over 450 g, under 14 °C and over 27 °C are our estimate.
    Species(
        "european-sea-bass", 4, 6, 10, 30,
        [(0.5, 10), (2, 8.45), (5, 5), (15, 3.14), (40, 2.09), (100, 1.27), (200, 1.27), (450, 0.62),
         (1000, 0.5)],
        [(10, 0.24), (14, 0.4), (18, 0.56), (21, 0.77), (24, 1), (27, 1), (30, 0.8)],
        Growth(
            [(3, 0.86), (10, 0.93), (30, 0.97), (80, 1.02), (160, 1.16), (250, 1.3), (450, 1.46)], 0.0084,
            [(14, 1.21), (17, 1.17), (20, 1), (23, 1.02), (26, 0.87)], tank_sd=0.04,
        ),
    ),
    Species(
        "gilthead-sea-bream", 4, 6, 11, 30,
        [(0.5, 7), (2, 4.39), (5, 4.39), (15, 3.03), (40, 2.43), (100, 1.84), (200, 1.39), (450, 1.04),
         (1000, 0.7)],
        [(11, 0.12), (14, 0.26), (18, 0.55), (21, 0.81), (24, 0.94), (27, 1), (30, 0.85)],
        Growth(
            [(3, 0.99), (10, 1.15), (30, 1.21), (80, 1.3), (160, 1.5), (250, 1.76), (450, 2.07)], 0.001,
            [(14, 1.26), (17, 1.08), (20, 1), (23, 0.94), (26, 1.06)], tank_sd=0.04,
        ),
    ),
    # From 100 g, Jongjaraunsuk. Up to 25 g, Skretting East Africa's advice in the Daily Monitor.
    Species(
        "tilapia", 3, 5, 17, 35,
        [(0.35, 9), (2.5, 8), (10, 7), (25, 6), (50, 4.6), (100, 3.6), (200, 3.2), (300, 2.7), (500, 2.3),
         (800, 2.1), (1500, 1.5)],
        [(20, 0.52), (25, 0.81), (30, 1), (33, 0.85)],
        _WARM_WATER,
    ),
    # From 17 to 200 g, Leitritz and Lewis 1980: an upper limit for modern feed.
    Species(
        "rainbow-trout", 5, 7, 3, 20,
        [(0.2, 6.5), (1, 5.3), (5, 4), (17, 2.8), (50, 1.9), (110, 1.5), (200, 1.2), (500, 1.05), (1000, 0.9),
         (3000, 0.65)],
        [(5, 0.5), (10, 0.75), (15, 1)],
        _SALMONID,
    ),
    Species(
        "atlantic-salmon", 6, 8, 2, 20,
        [(0.2, 5), (1, 4.2), (5, 3.2), (15, 2.6), (50, 2), (150, 1.7), (500, 1.25), (1000, 1), (2500, 0.7),
         (5000, 0.5)],
        [(2, 0.2), (6, 0.5), (10, 0.8), (14, 1), (16, 1), (18, 0.85), (20, 0.55)],
        _SALMONID,
    ),
    # Within the FAO's ranges for fry, fingerlings and broodfish (AFFRIS, Channel catfish: Feeding).
    Species(
        "channel-catfish", 3, 5, 10, 34,
        [(0.1, 10), (1, 6), (5, 5), (25, 4), (100, 3), (300, 2.3), (600, 1.7), (1500, 1.1)],
        [(10, 0.15), (15, 0.3), (20, 0.6), (24, 0.85), (27, 1), (30, 1), (34, 0.5)],
        Growth([(1, 0.95), (50, 1.25), (300, 1.5), (1000, 1.8)], 0.003),
    ),
    # The best temperature is from a trial on juveniles (Aquaculture 36, 1984, pages 27-35).
    Species(
        "common-carp", 3, 5, 8, 32,
        [(0.5, 10), (2, 7.5), (10, 5.2), (50, 3.6), (150, 2.8), (500, 2), (1000, 1.6), (2500, 1.1)],
        [(8, 0.1), (12, 0.22), (18, 0.6), (24, 0.92), (27, 1), (30, 0.95), (32, 0.75)],
        _WARM_WATER,
    ),
)}
_GENERAL_PERCENT = [(0.5, 8), (2, 6), (10, 4), (50, 2.6), (150, 2), (500, 1.4), (1500, 1), (5000, 0.6)]
_GENERAL_FACTOR = [(0, 0.25), (0.4, 0.65), (0.75, 1), (0.85, 1), (1, 0.65)]  # across the range of temperatures
# fmt: on


def species_named(name: str) -> Species:
    if (species := SPECIES.get("-".join(name.lower().replace("_", " ").split()))) is None:
        raise BadValueError(f"there is no table for {name[:60]!r}; use one of {', '.join(SPECIES)}")
    return species


def other_species(name: str, min_do_mg_l: float, min_temp_c: float, max_temp_c: float) -> Species:
    """A general fish within the farmer's limits. Their own table sizes its ration, and weighings its growth."""
    factors = [(min_temp_c + place * (max_temp_c - min_temp_c), factor) for place, factor in _GENERAL_FACTOR]
    growth = Growth([(1, 0.8), (50, 1), (300, 1.2), (1500, 1.45)], 0.004, tank_sd=0.3)
    return Species(
        name, min_do_mg_l, min_do_mg_l + 2, min_temp_c, max_temp_c, _GENERAL_PERCENT, factors, growth
    )
