"""Whether the water is fit for feeding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from feedctl.control.quantities import Quantity

STALE_S = 600.0
OXYGEN_STEPS = 4  # of severity, from the limit down to none
TEMP_STEP_C = 2.0
GUARDED = {Quantity.OXYGEN: "oxygen", Quantity.WATER_TEMP: "water temperature"}


@dataclass(frozen=True)
class WaterLimits:
    min_do_mg_l: float
    min_temp_c: float
    max_temp_c: float

    def with_margin(self) -> "WaterLimits":
        """What must be met before an alarm clears, so that a reading on the limit raises it only once."""
        return replace(
            self,
            min_do_mg_l=self.min_do_mg_l + 0.2,
            min_temp_c=self.min_temp_c + 0.2,
            max_temp_c=self.max_temp_c - 0.2,
        )

    def question(self, before: "WaterLimits", usual: "WaterLimits") -> str | None:
        """Whether a new limit is so far from the species' that it may be a slip. The bounds are our judgement."""
        doubts = []
        for key, limit in vars(self).items():
            apart = abs(limit - getattr(usual, key))
            if limit != getattr(before, key) and apart > (8 if key.endswith("_c") else usual.min_do_mg_l / 2):
                doubts.append(
                    f"{key} would be {limit:g}, where the species' limit is {getattr(usual, key):g}."
                )
        return " ".join(doubts) or None

    def breach(self, quantity: Quantity, value: float) -> str | None:
        if quantity is Quantity.OXYGEN and not value >= self.min_do_mg_l:
            return f"Oxygen is {value:.1f} mg/L, under {self.min_do_mg_l:g}."
        if quantity is Quantity.WATER_TEMP and not self.min_temp_c <= value <= self.max_temp_c:
            return f"The water is {value:.1f} °C, outside {self.min_temp_c:g} to {self.max_temp_c:g}."
        return None

    def steps_beyond(self, quantity: Quantity, value: float) -> float:
        """How far outside its limit a reading is, in steps of severity."""
        if quantity is Quantity.OXYGEN:
            return OXYGEN_STEPS * (1 - value / self.min_do_mg_l) if self.min_do_mg_l else 0.0
        return max(self.min_temp_c - value, value - self.max_temp_c) / TEMP_STEP_C


@dataclass(frozen=True)
class WaterReading:
    value: float
    run_s: float | None  # None where its age cannot be known: it was retained, or is from before a restart

    def fresh(self, run_s: float) -> bool:
        return self.run_s is not None and run_s - self.run_s < STALE_S


class Water(StrEnum):
    FIT = "fit"
    STALE = "stale"  # the last reading was good, but is old
    UNFIT = "unfit"  # or not known to have been fit


@dataclass(frozen=True)
class WaterVerdict:
    state: Water
    detail: str = ""
    live: bool = True  # false when it rests on an old reading, or on none
    steps: int = 0  # how far the readings are outside their limits: at least 1 for each that is


FIT = WaterVerdict(Water.FIT)


def judge(
    readings: Mapping[Quantity, Sequence[WaterReading]], limits: WaterLimits, run_s: float
) -> WaterVerdict:
    """Judges the water. `readings` has each probe's last reading, for each quantity that the tank measures."""
    verdicts = [
        verdict
        for quantity in GUARDED
        if quantity in readings
        and (verdict := _judge_one(quantity, readings[quantity], limits, run_s)) is not FIT
    ]
    if not verdicts:
        return FIT
    order = list(Water)
    worst = max(verdicts, key=lambda one: (order.index(one.state), one.live))
    alike = [one for one in verdicts if (one.state, one.live) == (worst.state, worst.live)]
    return replace(worst, detail=" ".join(one.detail for one in alike), steps=sum(one.steps for one in alike))


def _judge_one(
    quantity: Quantity, readings: Sequence[WaterReading], limits: WaterLimits, run_s: float
) -> WaterVerdict:
    if not readings:
        return WaterVerdict(Water.UNFIT, f"There is no {GUARDED[quantity]} reading yet.", live=False)
    fresh = [reading for reading in readings if reading.fresh(run_s)]
    stale = "" if fresh else f"The {GUARDED[quantity]} reading is stale."
    steps, value = max((limits.steps_beyond(quantity, one.value), one.value) for one in fresh or readings)
    if breach := limits.breach(quantity, value):
        return WaterVerdict(Water.UNFIT, f"{breach} {stale}".strip(), bool(fresh), 1 + int(steps))
    return FIT if fresh else WaterVerdict(Water.STALE, stale, live=False)
