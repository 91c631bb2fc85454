"""What a feeder can give whole, and how long it takes. An on/off feeder gives a dose as a train of pulses."""

import math
from dataclasses import dataclass

from feedctl.control.dosing import MEAN_OVER_S
from feedctl.control.guard import MEAL_LIMIT_S
from feedctl.control.meal_plan import TICK_S, MealPlan

WHOLE_SHARE = 0.98  # of a dose; a calibration is no closer than this
LONGEST_S = 0.98 * MEAL_LIMIT_S  # leaves room for a slow bus or disk
SPARE_TICKS = 2  # in each rest, since a pulse starts and ends between ticks
_CRUMB = 1e-6


@dataclass(frozen=True)
class Dose:
    grams: float
    seconds: float
    pulses: int = 1
    step_g: float = 0.0  # each pulse is a whole number of these; 0 on a feeder that has speeds
    rest_s: float = 0.0

    def after_g(self, pulses: int) -> float:
        """What has been given after so many pulses, which differ by a step at most."""
        if pulses >= self.pulses:
            return self.grams
        return self.step_g * (round(self.grams / self.step_g) * pulses // self.pulses)


def dose_within(grams: float, plan: MealPlan) -> Dose | None:
    """The largest dose of at most `grams` that the feeder can give, however long it takes."""
    if not plan.min_run_s:
        return Dose(grams, grams / plan.max_rate_g_s)
    step_g = plan.min_rate_g_s * TICK_S
    trains = (_fastest_train(steps, step_g, plan) for steps in range(int(grams / step_g + _CRUMB), 0, -1))
    return next(filter(None, trains), None)


def is_whole(grams: float, plan: MealPlan) -> bool:
    """Whether the feeder can give this dose, and within a meal's time limit."""
    dose = dose_within(grams, plan)
    return dose is not None and dose.grams >= WHOLE_SHARE * grams and dose.seconds <= LONGEST_S


def largest_whole_g(most_g: float, plan: MealPlan) -> float | None:
    """A dose of at most `most_g` that `is_whole`, as a figure that a person can be told and type back."""
    most_g = min(most_g, LONGEST_S * plan.max_rate_g_s)
    while (dose := dose_within(most_g, plan)) and dose.seconds > LONGEST_S:
        most_g = dose.grams * min(0.999, LONGEST_S / dose.seconds)
    if dose is None:
        return None
    figures = [dose.grams // 1] * (dose.grams >= 20)
    figures += [math.floor(100 * dose.grams) / 100, math.ceil(100 * dose.grams) / 100]
    return next((one for one in figures if 0 < one <= most_g and is_whole(one, plan)), None)


def _fastest_train(steps: int, step_g: float, plan: MealPlan) -> Dose | None:
    """Equal pulses, spaced so that each fits whole within the mean rate. None if no length of pulse will do."""
    least, window = round(plan.min_run_s / TICK_S), round(MEAN_OVER_S / TICK_S)
    in_window = int(MEAN_OVER_S * plan.max_rate_g_s / step_g + _CRUMB)
    trains, most = [], round(plan.max_run_s / TICK_S)
    for longest in range(least, (most if in_window >= window else min(most, in_window)) + 1):
        pulses = math.ceil(steps / longest)
        if pulses * least <= steps:
            # The driver counts each pulse as up to a step longer, since it ends when the relay has answered.
            period = 1 + math.ceil(window / max(1, in_window // (longest + 1)))
            rest_s = TICK_S * max(least, period - steps // pulses)
            seconds = steps * TICK_S + (pulses - 1) * (rest_s + SPARE_TICKS * TICK_S)
            trains.append(Dose(steps * step_g, seconds, pulses, step_g, rest_s))
    return min(trains, key=lambda train: train.seconds, default=None)
