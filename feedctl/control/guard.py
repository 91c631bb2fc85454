"""The limits that hold whatever a model, a sensor or a command says.

`admit` decides whether a meal may start, and how large it may be. While it runs, `interrupt` and `is_out_of_time` can
end it, `allowed_rate_g_s` limits each tick, and its `Allowance` keeps every lease within what the ledger holds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from feedctl.control.meal_plan import RESERVATION_LASTS_S, RESERVE_S, TICK_S
from feedctl.control.records import CAP_WINDOW_S, Kind, MealRecord, Moment, Reason
from feedctl.control.water import Water, WaterVerdict

MEAL_LIMIT_S = 45 * 60
STALE_WATER_SHARE = 0.5
LEAST_SHARE = 0.02  # of the ration: with less left than this, a day's cap counts as reached
CALIBRATION_S = 600  # at the top rate, in any 20 hours
FROZEN_S = 1.0  # a longer pause between ticks has let the lease run out, and nothing may catch up
TOP_UP_AT = 0.75  # of the reservation that is needed, in grams or in time
ROOM_S = 4.8  # of feed, with the margin in it: a crash should count under 5 s that was not given
TIMING_MARGIN = 1.002  # when each change of speed took effect is known only to a millisecond or so
COUNTER_STEP_S = 0.001  # the feeder's run-time counter rounds down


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
class Conditions:
    """What can keep a tank from being fed at all."""

    water: WaterVerdict
    fasting: bool
    paused: bool
    ledger_fault: bool
    ledger_lost_today: bool
    feeder_fault: str | None


@dataclass(frozen=True)
class Limits:
    ration_g: float
    meal_cap_g: float
    day_caps: Sequence[DayCap]
    gap_s: float
    conditions: Conditions


def hold(conditions: Conditions) -> Refusal | None:
    """Why no meal of any size may start, apart from the water."""
    if conditions.fasting:
        return Refusal(Reason.FASTING)
    if conditions.paused:
        return Refusal(Reason.PAUSED, "Resume the tank to feed it.")
    if conditions.ledger_fault:
        return Refusal(Reason.LEDGER_FAULT, "Free some space, or replace the card.")
    if conditions.ledger_lost_today:
        return Refusal(Reason.DAY_CAP, "The ledger was lost or restored today, so today counts as fed.")
    return Refusal(Reason.FEEDER_FAULT, conditions.feeder_fault) if conditions.feeder_fault else None


def admit(limits: Limits, meals: Sequence[MealRecord], now: Moment) -> float | Refusal:
    """The most that a meal starting now may give, or why there may be none. `meals` are the tank's own."""
    if refusal := hold(limits.conditions) or _unfit(limits.conditions.water):
        return refusal
    cap_g = limits.meal_cap_g
    if limits.conditions.water.state is Water.STALE:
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


def interrupt(conditions: Conditions, kind: Kind) -> Refusal | None:
    """Why a meal that is running must end. A run into a cup does not reach the fish."""
    if kind is Kind.CALIBRATION:
        return None
    return hold(conditions) if conditions.fasting or conditions.paused else _unfit(conditions.water)


def is_out_of_time(elapsed_s: float) -> bool:
    return elapsed_s >= MEAL_LIMIT_S


def allowed_rate_g_s(asked_g_s: float, max_rate_g_s: float, left_g: float) -> float:
    """The rate for the next tick: never over the top rate, nor more than is left under the cap."""
    if not (asked_g_s > 0 and left_g > 0):  # written so that NaN gives no feed
        return 0.0
    return min(asked_g_s, max_rate_g_s, left_g / TICK_S)


@dataclass(frozen=True)
class Allowance:
    """What a running meal may give. Feed is reserved in the ledger a few seconds ahead of the feeder."""

    admitted_g: float
    cap_g: float  # lower than was admitted once feed by hand has used some of the day's cap
    top_g_s: float
    longest_pulse_s: float
    is_dose: bool
    reserved_g: float = 0.0  # by the last reservation that was committed
    reserved_s: float = -math.inf  # when that was made

    @property
    def _margin(self) -> float:
        return 1.0 if self.is_dose else TIMING_MARGIN  # a dose runs at one speed

    @property
    def _usable_s(self) -> float:
        """For how long a reservation can be leased, so that the longest run still ends within it."""
        return RESERVATION_LASTS_S - self.longest_pulse_s - 1

    def _needed_g(self, given_g: float, share: float = 1.0) -> float:
        """Far enough ahead that the longest pulse still fits when a top-up falls due."""
        ahead_s = max(RESERVE_S, self.longest_pulse_s / TOP_UP_AT)
        return min(self.cap_g, self._margin * (given_g + share * (ahead_s * self.top_g_s)))

    def to_reserve_g(self, given_g: float) -> float:
        """More than is needed while the margin leaves room, since each top-up is a write to the card."""
        return max(self._needed_g(given_g), min(self.cap_g, given_g + ROOM_S * self.top_g_s))

    def needs_top_up(self, given_g: float, now_s: float) -> bool:
        short = self.reserved_g < self._needed_g(given_g, TOP_UP_AT)
        return short or now_s - self.reserved_s > TOP_UP_AT * self._usable_s

    def leasable_g(self, given_g: float, now_s: float, ticked_s: float) -> float:
        """Returns the grams that may be leased: none if the reservation is old or the control loop has stalled."""
        if now_s - ticked_s > FROZEN_S or now_s - self.reserved_s > self._usable_s:
            return 0.0
        return min(self.reserved_g, self.cap_g) / self._margin - given_g

    def within(self, day_caps: Sequence[DayCap], now: Moment) -> "Allowance":
        """Lowers the cap to fit the days' caps as they are now. Those count this meal at its admitted size."""
        left_g = min(day_cap.left_g(now) for day_cap in day_caps)
        return replace(self, cap_g=min(self.cap_g, self.admitted_g + left_g))

    def is_at_lowered_cap(self, given_g: float) -> bool:
        """A dose reaches a lowered cap at once, since it can no longer be given whole."""
        reached = self._margin * given_g >= self.cap_g - self.top_g_s * TICK_S
        return self.cap_g < self.admitted_g and (self.is_dose or reached)

    def to_record_g(self, given_g: float) -> float:
        """What the ledger holds in the end: never less than may have been dispensed."""
        most_g = self._margin * given_g + (COUNTER_STEP_S * self.top_g_s if given_g else 0.0)
        return min(math.ceil(100 * most_g) / 100, max(given_g, self.admitted_g))


def _unfit(water: WaterVerdict) -> Refusal | None:
    return Refusal(Reason.WATER, water.detail) if water.state is Water.UNFIT else None


def _most_g(meal: MealRecord) -> float:
    """A meal that is still running may yet take all of its cap."""
    return meal.cap_g if meal.ended_s is None else meal.grams


def _lately_g(meals: Sequence[MealRecord], now: Moment) -> float:
    return sum(_most_g(meal) for meal in meals if now.run_s - meal.run_s < CAP_WINDOW_S)
