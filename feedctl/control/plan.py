"""What a meal is told before it starts."""

from dataclasses import dataclass

TICK_S = 0.1
CAP_OVER_RATION = 1.3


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
    noise_floor_um: float | None = None  # a fixed threshold, in place of the measured quiet level
