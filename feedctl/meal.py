"""One meal: a policy, the forecast and the guard, without devices or a clock."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy.ma  # noqa: F401  NumPy would import it for the first median, which would hold up a tick

from feedctl.control.activity.fusion import Fusion
from feedctl.control.dose import dose_within
from feedctl.control.dosing import Doser
from feedctl.control.guard import is_out_of_time
from feedctl.control.meal_plan import CAP_OVER_RATION, TICK_S, MealPlan
from feedctl.control.models.forecast import FORECAST_GATE, Forecaster, ScoredForecast
from feedctl.control.models.gate import PromotionGate
from feedctl.control.policy.appetite_filter import AppetiteFilter
from feedctl.control.policy.assessment import Assessment, assess, learn
from feedctl.control.policy.base import Decision, Interval, Step, ending, make_policy
from feedctl.control.policy.tuning import TUNING, Tuning
from feedctl.control.profile import Profile, read_profile
from feedctl.control.records import Reason
from feedctl.control.signal import (
    INTERVAL_TICKS,
    IntervalMean,
    Samples,
    VibrationLevel,
    interval_levels,
)
from feedctl.errors import BadValueError, checked

HOLD_AFTER_S = 1.5  # without a sample for this long, the screw waits...
BLIND_AFTER_S = 10.0  # ...and after this long the rest of the meal is blind
BLIND_RATION_S = 240.0  # a blind meal runs as if a ration took this long, and at half the top rate at most
CRUMB_G = 0.001
SHORTEST_LEASE_S = 0.005


class Meal:
    """Call `step`, `tick` or `advance` ten times a second, and run the screw at the rate that it returns."""

    def __init__(
        self,
        plan: MealPlan,
        forecaster: Forecaster | None = None,
        gate: PromotionGate | None = None,
        before: Iterable[Samples] = (),
        tuning: Tuning = TUNING,
    ) -> None:
        """`before` holds the ticks that led up to the meal, oldest first, which spares it the first listen."""
        self.plan = plan
        self.reason: Reason | None = None
        self.grams = 0.0  # as the feeder reports it, or else as commanded
        self.commanded_g = 0.0
        self.released_g = math.inf  # a dose holds the feeder to this, pulse by pulse
        self.blind = False
        self.level: float | None = None
        self.fusion: Fusion | None = None  # set by a caller whose level comes from one
        self.decisions: list[Decision] = []
        self._tuning, self._appetite = tuning, AppetiteFilter(plan, tuning)
        self._ending: Decision | None = None  # held back until the least amount has been given
        self._policy = make_policy(plan, tuning, self._appetite)
        self._vibration, self._mean = VibrationLevel(plan.noise_floor_um), IntervalMean()
        self._doser = Doser(plan)
        self._forecast = (
            ScoredForecast(forecaster, gate or PromotionGate(FORECAST_GATE)) if forecaster else None
        )
        self._ticks = self._unheard_ticks = 0
        self._rate_g_s = self._reported_g = self._heard_g = self._told_g = 0.0
        self._reported = False
        self.add_baseline(map(self._vibration.add, before))

    def add_baseline(self, levels: Iterable[float | None]) -> None:
        """Take the level at each tick that led up to the meal, oldest first."""
        for level in interval_levels(levels):
            if level is not None:
                self._appetite.update(level, 0.0)
                self._policy.add_baseline(level)

    @property
    def finished(self) -> bool:
        return self.reason is not None

    @property
    def elapsed_s(self) -> float:
        return self._ticks * TICK_S

    @property
    def keen_at_cap(self) -> bool:
        """Whether the cap ended the meal while the fish clearly wanted more, on a tank where that can be trusted."""
        return self.reason is Reason.CAP and self._policy.keen and not self.needs_look

    @property
    def needs_look(self) -> bool:
        """Whether a person should watch a meal, because the response here has never been seen to fade."""
        return bool((heard := self.assessment) and heard.needs_look)

    @property
    def assessment(self) -> Assessment | None:
        """How the fish took the meal, under any policy. None until it has ended, or if it was not heard."""
        if self.blind or not self.reason:
            return None
        return assess(self.plan, self._appetite, self._heard_g, self.reason, self._tuning)

    @property
    def learned(self) -> Profile:
        """The tank's profile, with this meal in it once it has ended."""
        if not (self.reason and (heard := self.assessment)):
            return self.plan.profile.but(last=None) if self.reason else self.plan.profile
        return learn(self.plan, self._appetite, heard.response, self._heard_g, self.reason, self._tuning)

    @property
    def profile(self) -> dict[str, Any]:
        """`learned` as plain JSON data, for the next meal's `start_meal`."""
        return self.learned.model_dump(mode="json")

    @property
    def _given_g(self) -> float:
        return self.commanded_g

    @property
    def forecast_um(self) -> float | None:
        """The mean level of the next 5 s, whether or not the forecast is trusted."""
        return self._forecast.latest if self._forecast else None

    @property
    def forecast_fault(self) -> str | None:
        return self._forecast.fault if self._forecast else None

    def step(self, x_um: float | None, y_um: float | None = None, z_um: float | None = None) -> float:
        """`tick` for one sensor. `None` is a missing sample."""
        return self.tick(((x_um, y_um, z_um),))

    def tick(self, samples: Samples, dispensed_g: float | None = None) -> float:
        """`advance` for any number of vibration sensors."""
        return self.advance(self._vibration.add(samples), dispensed_g)

    def advance(self, level: float | None, dispensed_g: float | None = None) -> float:
        """Take an activity level, on any scale, and return the rate in g/s until the next tick.

        `dispensed_g` is the feeder's own count for this meal.
        """
        if self.reason:
            return 0.0
        self._ticks += 1
        if dispensed_g is not None and 0 <= dispensed_g < math.inf:
            self._reported, self._reported_g = True, max(self._reported_g, dispensed_g)
        self._listen(level)

        # The larger count, so that neither a slow report nor a fast screw can pass the cap.
        left_g = self.plan.cap_g - max(self.commanded_g, self._reported_g)
        if is_out_of_time(self.elapsed_s):
            self.end(Reason.BLIND if self.blind else Reason.TOO_LONG)
        elif self.blind and (not self._doser.busy or self._doser.spent(left_g)):
            self.end(Reason.BLIND)
        elif self._doser.spent(left_g) and not self._policy.awaits_response:
            self.end(self._ending.reason or Reason.CAP if self._ending else self._policy.reason_at_cap)
        hold = not self.blind and self._unheard_ticks * TICK_S >= HOLD_AFTER_S
        self._rate_g_s = 0.0 if self.reason else self._doser.rate_g_s(left_g, hold)
        self.commanded_g = min(self.commanded_g + self._rate_g_s * TICK_S, max(0.0, self.plan.cap_g))
        self.grams = self._reported_g if self._reported else self.commanded_g
        return self._rate_g_s

    def end(self, reason: Reason) -> None:
        """End the meal now. The first reason given stands."""
        if not self.reason:
            self._take(ending(self.elapsed_s, reason))

    def _listen(self, level: float | None) -> None:
        self._mean.add(level)
        if self._forecast:
            self._forecast.add(level, self._rate_g_s)
        self._unheard_ticks = self._unheard_ticks + 1 if level is None and self._policy.needs_sensor else 0
        if not self.blind and self._unheard_ticks * TICK_S >= BLIND_AFTER_S:
            self._go_blind()
        if (self._ticks - 1) % INTERVAL_TICKS:
            return
        self.level = self._mean.end_interval()
        if self.fusion and self.fusion.stands_in:
            self._appetite.doubt_gain()
        given_g = max(self._given_g, self._heard_g)  # a feeder's own count can be corrected downward
        self._appetite.update(self.level, given_g - self._heard_g)
        self._heard_g = given_g
        if self._ending and not self._doser.busy:
            self._take(replace(self._ending, time_s=self.elapsed_s))
        if self.blind or self._ending or (self.level is None and self._policy.needs_sensor):
            return
        fed_g, self._told_g = self._heard_g - self._told_g, self._heard_g
        forecast = self._forecast.trusted if self._forecast else lambda: None
        followed = self.fusion.followed if self.fusion else lambda: True
        interval = Interval(
            self.elapsed_s, self.level or 0.0, fed_g, self._heard_g, self._doser.busy, forecast, followed
        )
        if not (decision := self._policy.update(interval)):
            return
        short_g = min(self.plan.least_g, self.plan.cap_g) - self._heard_g
        if decision.reason and short_g >= max(self._doser.least_g, CRUMB_G):
            words = f"Give {short_g:.0f} g more, to make up the least amount."
            self._ending, decision = decision, Decision(self.elapsed_s, Step.OFFER, words, short_g)
        self._take(decision)

    def _go_blind(self) -> None:
        self.blind = True
        top_up_g = min(max(self.plan.blind_g, self.plan.least_g), self.plan.cap_g) - max(
            self.commanded_g, self._reported_g
        )
        top_up_g = top_up_g if top_up_g >= self._doser.least_g else 0.0
        words = f"No sensor is answering. Give {top_up_g:.0f} g more, slowly."
        pace_g_s = min(self.plan.max_rate_g_s / 2, self.plan.ration_g / BLIND_RATION_S)
        self._take(Decision(self.elapsed_s, Step.BLIND, words, top_up_g, pace_g_s=pace_g_s))

    def _take(self, decision: Decision) -> None:
        self.decisions.append(decision)
        self.reason = decision.reason
        self._doser.offer(decision.offer_g, decision.pace_g_s or math.inf)


class DoseMeal(Meal):
    """Gives the plan's cap, by the feeder's own count. The feeder may run until it has given `released_g`."""

    def __init__(self, plan: MealPlan) -> None:
        super().__init__(plan)
        dose = dose_within(plan.cap_g, plan)
        assert dose  # or it would have been refused
        self._dose, self._pulses, self._still_ticks = dose, 1, 0
        self.released_g = self.commanded_g = dose.after_g(1)

    @property
    def _given_g(self) -> float:
        return self.grams

    def advance(self, level: float | None, dispensed_g: float | None = None) -> float:
        if self.reason or dispensed_g is None:
            return 0.0
        self._ticks += 1
        self._listen(level)
        self._still_ticks = 0 if dispensed_g > self.grams else self._still_ticks + 1
        self.grams, dose, top_g_s = (
            dispensed_g,
            self._dose,
            max(self.plan.max_rate_g_s, self.plan.min_rate_g_s),
        )
        shortest_s = max(SHORTEST_LEASE_S, self.plan.min_run_s - TICK_S / 2)
        given = self._still_ticks and self.released_g - self.grams < top_g_s * shortest_s
        if is_out_of_time(self.elapsed_s):
            self.end(Reason.TOO_LONG)
        elif given and self._pulses == dose.pulses:
            self.end(Reason.RATION)
        elif given and self._still_ticks * TICK_S >= dose.rest_s:
            self._pulses, self._still_ticks = self._pulses + 1, 0
            self.released_g = self.commanded_g = dose.after_g(self._pulses)
        return 0.0 if self.reason else top_g_s


def start_meal(
    ration_g: float,
    max_rate_g_s: float,
    fish_count: int,
    fish_weight_g: float,
    pellet_mm: float,
    policy: str = "adaptive",
    *,
    lean: float = 0.0,
    expected_g: float | None = None,
    min_rate_g_s: float = 0.0,
    min_run_s: float = 0.0,
    max_run_s: float | None = None,
    noise_floor_um: float | None = None,
    forecast: bool = True,
    least_g: float = 0.0,
    sinks: bool = False,
    profile: dict[str, Any] | None = None,
) -> Meal:
    """The meal that the daemon runs, with the shipped forecaster unless `forecast` is false.

    It is capped at 1.3 times `ration_g`, and topped up to half of it if the sensor is lost. `profile` is that of
    the tank's last meal.
    """
    ration_g = checked("ration_g", ration_g)
    if checked("fish_count", fish_count, 1) % 1:
        raise BadValueError(f"fish_count must be a whole number, not {fish_count!r}.")
    plan = MealPlan(
        ration_g=ration_g,
        cap_g=CAP_OVER_RATION * ration_g,
        blind_g=ration_g / 2,
        max_rate_g_s=checked("max_rate_g_s", max_rate_g_s),
        fish_count=int(fish_count),
        fish_weight_g=checked("fish_weight_g", fish_weight_g),
        pellet_mm=checked("pellet_mm", pellet_mm),
        policy=policy,
        lean=checked("lean", lean, -1, 1),
        expected_g=None if expected_g is None else checked("expected_g", expected_g),
        min_rate_g_s=checked("min_rate_g_s", min_rate_g_s, 0),
        min_run_s=checked("min_run_s", min_run_s, 0, 60),
        max_run_s=math.inf if max_run_s is None else checked("max_run_s", max_run_s, max(min_run_s, TICK_S)),
        noise_floor_um=None if noise_floor_um is None else checked("noise_floor_um", noise_floor_um, 0),
        least_g=checked("least_g", least_g, 0),
        sinks=bool(sinks),
        profile=read_profile(profile),
    )
    return Meal(plan, shipped_forecaster(plan) if forecast else None)


def shipped_forecaster(plan: MealPlan) -> Forecaster:
    """A forecaster for one meal, on the model that ships with feedctl."""
    from feedctl.inference import vibration  # on demand: a meal without a forecast needs no onnxruntime

    return vibration.Forecaster(plan.fish_count, plan.fish_weight_g, plan.pellet_mm)
