"""What a meal is told before it starts."""

import math
from dataclasses import dataclass, field

from feedctl.control.profile import Profile

TICK_S = 0.1
CAP_OVER_RATION = 1.3
PORTION_SHARE = 0.0015  # of the biomass: a ration under this is one portion of many, and not a whole meal
RESERVE_S = 4.0  # feed is written down at least this far ahead of the feeder
RESERVATION_LASTS_S = 30.0  # no feed follows the last reservation by more, so after a crash the gap is known


@dataclass(frozen=True)
class MealPlan:
    ration_g: float
    cap_g: float
    blind_g: float  # what the meal is topped up to if the sensors are lost
    max_rate_g_s: float
    fish_count: int
    fish_weight_g: float
    pellet_mm: float
    policy: str = "adaptive"
    lean: float = 0.0  # -1 for thrift, 1 for growth
    expected_g: float | None = None  # what the tank usually eats; it paces the meal and sizes a timed one
    min_rate_g_s: float = 0.0  # the feeder cannot run slower; equal to the top rate on an on/off feeder
    min_run_s: float = 0.0  # nor run, or rest, for less than this
    max_run_s: float = math.inf  # nor run for longer than this without a rest
    noise_floor_um: float | None = None  # a fixed threshold, in place of the measured quiet level
    least_g: float = 0.0  # given even to fish that seem not to want it
    sinks: bool = False  # the pellets do, so any that are not caught at once are lost
    frequent: bool = True  # false where the tank is known to have few meals a day, however small
    profile: Profile = field(default_factory=Profile)
    source: str = "vibration"  # of the activity level; the profile keeps each source apart

    @property
    def biomass_g(self) -> float:
        return max(1.0, self.fish_count * self.fish_weight_g)

    @property
    def is_portion(self) -> bool:
        return self.frequent and self.ration_g < PORTION_SHARE * self.biomass_g

    @property
    def usual_g(self) -> float:
        return self.profile.usual_share * self.ration_g

    @property
    def whole_lean(self) -> float:
        """The farmer's setting, and what people who watched meals have added to it."""
        return min(1.0, max(-1.0, self.lean + self.profile.lean))
