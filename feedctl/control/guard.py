"""The limits that hold whatever a model, a sensor or a command says.

`admit` decides whether a meal may start, and how large it may be. `allowed_rate_g_s` holds each tick to that.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from feedctl.control.meal_plan import TICK_S
from feedctl.control.records import CAP_WINDOW_S, Kind, MealRecord, Moment, Reason
from feedctl.control.water import Water, WaterVerdict

MEAL_LIMIT_S = 45 * 60
STALE_WATER_SHARE = 0.5
LEAST_SHARE = 0.02  # of the ration: with less left than this, a day's cap counts as reached
CALIBRATION_S = 600  # at the top rate, in any 20 hours


@dataclass(frozen=True)
class Refusal:
    reason: Reason
    detail: str = ""

    @property
    def words(self) -> str:
        return f"{self.reason.words} {self.detail}".strip()


@dataclass(frozen=True)
class DayCap:
    """A tank's, or a water loop's."""

    cap_g: float
    meals: Sequence[MealRecord]
    whose: str = "this tank"

    def left_g(self, now: Moment) -> float:
        """The cap holds over the farm's date, and over any 20 hours whatever the date says."""
        eaten = [meal for meal in self.meals if meal.kind is not Kind.CALIBRATION]
        today_g = sum(_most_g(meal) for meal in eaten if meal.day == now.day and meal.date_is_valid(now))
        return self.cap_g - max(today_g, _lately_g(eaten, now))


@dataclass(frozen=True)
class Limits:
    ration_g: float
    meal_cap_g: float
    day_caps: Sequence[DayCap]
    gap_s: float
    water: WaterVerdict


def admit(limits: Limits, meals: Sequence[MealRecord], now: Moment) -> float | Refusal:
    """The most that a meal starting now may give, or why there may be none. `meals` are the tank's own."""
    if limits.water.state is Water.UNFIT:
        return Refusal(Reason.WATER, limits.water.detail)
    cap_g = limits.meal_cap_g
    if limits.water.state is Water.STALE:
        cap_g = min(cap_g, STALE_WATER_SHARE * limits.ration_g)
    for day_cap in limits.day_caps:
        left_g = day_cap.left_g(now)
        if not left_g > LEAST_SHARE * limits.ration_g:
            return Refusal(Reason.DAY_CAP, f"The cap for {day_cap.whose} is {day_cap.cap_g:.0f} g a day.")
        cap_g = min(cap_g, left_g)
    ends_s = [meal.run_s for meal in meals if meal.grams and meal.kind not in (Kind.CALIBRATION, Kind.HAND)]
    if ends_s and (wait_s := max(ends_s) + limits.gap_s - now.run_s) > 0:
        return Refusal(Reason.TOO_SOON, f"The gap between meals ends in {-(-wait_s // 60):.0f} min.")
    return cap_g


def admit_calibration(
    grams: float, max_rate_g_s: float, meals: Sequence[MealRecord], now: Moment
) -> float | Refusal:
    """Feed that is caught in a cup has an allowance of its own, in case nobody is holding the cup."""
    allowance_g = CALIBRATION_S * max_rate_g_s
    if _lately_g([meal for meal in meals if meal.kind is Kind.CALIBRATION], now) + grams <= allowance_g:
        return grams
    return Refusal(Reason.DAY_CAP, f"Calibration and priming may use {allowance_g:.0f} g in 20 hours.")


def allowed_rate_g_s(asked_g_s: float, max_rate_g_s: float, left_g: float) -> float:
    """The rate for the next tick: never over the top rate, nor more than is left under the cap."""
    if not (asked_g_s > 0 and left_g > 0):  # written so that NaN gives no feed
        return 0.0
    return min(asked_g_s, max_rate_g_s, left_g / TICK_S)


def _most_g(meal: MealRecord) -> float:
    """A meal that is still running may yet take all of its cap."""
    return meal.cap_g if meal.ended_s is None else meal.grams


def _lately_g(meals: Sequence[MealRecord], now: Moment) -> float:
    return sum(_most_g(meal) for meal in meals if now.run_s - meal.run_s < CAP_WINDOW_S)
