"""Starting values for each species. A farmer's own feed table always wins."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

Curve = Sequence[tuple[float, float]]


def look_up(curve: Curve, x: float) -> float:
    """Straight lines between the points of `curve`, and level beyond its ends."""
    if x <= curve[0][0]:
        return curve[0][1]
    for (x0, y0), (x1, y1) in pairwise(curve):
        if x <= x1:
            return y0 + (y1 - y0) * (x - x0) / (x1 - x0)
    return curve[-1][1]


@dataclass(frozen=True)
class Species:
    min_do_mg_l: float  # feed is withheld below this
    full_do_mg_l: float  # the full ration is safe from here
    min_temp_c: float
    max_temp_c: float
    percent_by_weight_g: Curve  # % of body weight a day, at the best temperature
    factor_by_temp_c: Curve

    def daily_g(self, fish_count: int, fish_weight_g: float, temp_c: float | None = None) -> float:
        """The table's feed for a day; at the best temperature where the water's is not known."""
        factor = 1.0 if temp_c is None else look_up(self.factor_by_temp_c, temp_c)
        return fish_count * fish_weight_g * look_up(self.percent_by_weight_g, fish_weight_g) / 100 * factor


SPECIES = {
    # The percentages are our estimate; the temperature curve follows Rice 1983.
    "largemouth-bass": Species(
        4, 5, 10, 33,
        [(50, 3.1), (150, 2.2), (300, 1.7), (500, 1.5)],
        [(10, 0.19), (15, 0.37), (20, 0.65), (25, 0.94), (27.5, 1), (30, 0.91), (33, 0.55)],
    ),
    # Person-Le Ruyet 2004, for fish from 80 g.
    "european-sea-bass": Species(4, 6, 10, 30, [(80, 1.45)], [(13, 0.48), (19, 0.76), (25, 1)]),
    # Jongjaraunsuk.
    "tilapia": Species(
        3, 5, 17, 35,
        [(100, 3.6), (200, 3.2), (300, 2.7), (500, 2.3), (800, 2.1)],
        [(20, 0.52), (25, 0.81), (30, 1), (33, 0.85)],
    ),
    # Leitritz and Lewis 1980: an upper limit for modern feed.
    "rainbow-trout": Species(
        5, 7, 3, 20, [(17, 2.8), (50, 1.9), (110, 1.5), (200, 1.2)], [(5, 0.5), (10, 0.75), (15, 1)]
    ),
}  # fmt: skip
