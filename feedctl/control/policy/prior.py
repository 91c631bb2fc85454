"""What is believed of a tank and its appetite when a meal begins: the profile, loosened for what may be new."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.tank_model import (
    APPETITE,
    BASELINE,
    FADE,
    GAIN,
    GAIN_PACE_S,
    LOUDNESS,
    POWER,
    RIPPLE,
    SCALING,
    SIZE,
    SPLASH,
    STEP_S,
    USUAL_TRAITS,
    VIGOUR,
    Floats,
    as_vector,
)
from feedctl.control.policy.tuning import Tuning
from feedctl.control.profile import TRAIT_COUNT, Traits


@dataclass(frozen=True, slots=True)
class Reading:
    """One step of a meal, with the feed as `TankModel.step` takes it."""

    level: float | None
    fed: float
    dropped: float


@dataclass(frozen=True)
class Bank:
    """The filters as a meal begins: one for fish that eat nothing, one for each appetite, and spares for a cut-off."""

    unit: float  # the gain, in the sensor's units
    baseline: float  # in gains
    states: Floats
    cov: Floats
    low: Floats
    high: Floats
    log_weight: Floats


class Prior:
    def __init__(self, plan: MealPlan, tuning: Tuning) -> None:
        self._plan, self._tuning = plan, tuning
        known = plan.profile.sources.get(plan.source)
        # Runs need a profile that is trusted. A portion or a timed meal makes do with any.
        needs_trust = plan.policy == "adaptive" and not plan.is_portion
        # A wrong profile can end every meal early, so now and then a run of such meals is checked without it.
        self.rechecks = bool(
            needs_trust
            and known
            and known.trusted
            and known.early_fades >= min(max(known.meals, 1), tuning.early_fades)
        )
        self.known = known if known and not self.rechecks and (known.trusted or not needs_trust) else None
        self.meal_g = max(plan.ration_g, tuning.least_meal_share * plan.biomass_g)
        if self.known:
            self.meal_g = self.known.meal_share * plan.biomass_g

    def gain_holds(self, baseline: float) -> bool:
        """Whether the quiet level is as the profile has it. If not, the sensor may have been changed."""
        if not self.known:
            return False
        least = self._tuning.least_baseline * self.known.traits.gain
        ratio = (baseline + least) / (self.known.baseline + least)
        return abs(math.log(ratio)) < math.log(self._tuning.baseline_change)

    def bank(self, quiet: float, quiet_intervals: int, first: Sequence[Reading]) -> Bank:
        """`quiet` is the level before the meal, and `first` has the steps so far."""
        tuning, plan = self._tuning, self._plan
        mean, trait_cov = self._traits(quiet, first)
        unit, mean[GAIN] = math.exp(mean[GAIN]), 0.0
        baseline = min(max(quiet / unit, 1e-3), 1e3)
        appetites, chance = self._appetites()
        low, high = self._bounds(baseline)

        count = 1 + tuning.hypotheses + tuning.cut_offs
        states, cov = np.zeros((count, SIZE)), np.zeros((count, SIZE, SIZE))
        states[:, :TRAIT_COUNT], cov[:, :TRAIT_COUNT, :TRAIT_COUNT] = mean, trait_cov
        states[:, BASELINE], cov[:, BASELINE, BASELINE] = math.log(baseline), 0.25 / quiet_intervals
        states[:, APPETITE] = np.log(np.concatenate([[1e-7], appetites, np.ones(tuning.cut_offs)]))
        cov[:, APPETITE, APPETITE] = (tuning.overlap * math.log(appetites[1] / appetites[0])) ** 2
        states = states.clip(low, high).astype(np.float32)

        # The splash may be louder than it has ever been, above all if nothing is eating.
        top_pace = GAIN_PACE_S * max(plan.max_rate_g_s, plan.min_rate_g_s) / self.meal_g
        power = math.exp(states[0, POWER])
        as_loud_as_water = baseline**power / top_pace**tuning.splash_power
        cov[:, SPLASH, SPLASH] += (as_loud_as_water * tuning.splash_scatter**power) ** 2
        cov[0, SPLASH, SPLASH] += (as_loud_as_water * tuning.loud_splash**power + (not self.known) / 2) ** 2
        cov[0, RIPPLE, RIPPLE] += tuning.trait_spreads[RIPPLE] ** 2
        # Without pauses, a splash without limit could pass for any steady feeding.
        if self.known and plan.policy == "timer":
            high[SPLASH] = states[0, SPLASH] + math.sqrt(cov[0, SPLASH, SPLASH])

        log_weight = np.append(np.log(chance), np.full(tuning.cut_offs, -tuning.least_log_weight))
        return Bank(unit, baseline, states, cov, low, high, log_weight)

    def _bounds(self, baseline: float) -> tuple[Floats, Floats]:
        reach = 3 * np.array(self._tuning.trait_spreads)
        low = np.append(USUAL_TRAITS - reach, (-20, -20, 0)).astype(np.float32)
        high = np.append(USUAL_TRAITS + reach, (9, 9, 50)).astype(np.float32)
        low[[GAIN, POWER, SCALING, SPLASH]] = -6, math.log(0.9), 0, 0
        high[[GAIN, POWER, VIGOUR, SCALING, SPLASH]] = 5, math.log(2.3), math.log(1.5), 1, 100
        # More can mimic a quick response to a round, and then misjudges a run.
        high[LOUDNESS] = math.log(1.15)
        # Without pauses, a low gain could explain anything.
        if not self.known and self._plan.policy == "timer":
            low[GAIN] = math.log(self._tuning.least_gain * baseline)
        return low, high

    def _traits(self, baseline: float, first: Sequence[Reading]) -> tuple[Floats, Floats]:
        """Their mean and covariance."""
        tuning, known, plan = self._tuning, self.known, self._plan
        widest = np.diag(np.square(tuning.trait_spreads))
        if not known:
            return as_vector(Traits(gain=_first_gain(baseline, first))), widest
        mean, cov = as_vector(known.traits), np.array(known.spread) @ np.array(known.spread).T
        restocked = abs(math.log(plan.biomass_g / known.biomass_g)) > math.log(tuning.stock_change)
        if restocked or not known.meals or plan.pellet_mm != known.pellet_mm:
            cov += widest / 3
        gain_scatter = tuning.gain_scatter + tuning.gain_doubt * known.doubts
        cov[GAIN, GAIN] += min(tuning.most_gain_scatter, gain_scatter) ** 2
        cov[FADE, FADE] += tuning.fade_scatter**2
        if not self.gain_holds(baseline):
            # Rough water raises the baseline alone, and a stronger sensor raises the gain with it.
            moved = mean[GAIN] + math.log(max(baseline, 1e-15) / known.baseline)
            mean[GAIN] = np.median([mean[GAIN], math.log(_first_gain(baseline, first)), moved])
            cov[GAIN, GAIN] += widest[GAIN, GAIN] / 2
        return mean, cov

    def _appetites(self) -> tuple[Floats, Floats]:
        """The hypotheses about the appetite, in meals, and the probabilities of none and then of each."""
        tuning, plan = self._tuning, self._plan
        if plan.is_portion:
            most_g = max(1.3 * self.meal_g, 3 * plan.ration_g)
            grams = np.geomspace(plan.ration_g / 3, most_g, tuning.hypotheses)
            chance, nothing = grams, tuning.portion_refusal  # so that every amount is as likely
        else:
            shares = np.geomspace(tuning.least_appetite, tuning.most_appetite, tuning.hypotheses)
            off = np.log(shares / plan.profile.usual_share) / tuning.appetite_scatter
            chance, nothing = np.exp(-(off**2) / 2) + tuning.odd_appetite, tuning.no_appetite
            grams = shares * plan.ration_g
        return grams / self.meal_g, np.append(nothing, (1 - nothing) * chance / chance.sum())


def _first_gain(baseline: float, first: Sequence[Reading]) -> float:
    """A rough gain from the first response: its highest three steps, scaled up to the gain's pace."""
    levels = [each.level for each in first if each.level is not None] or [0.0]
    fed = [each.fed for each in first if each.fed]
    pace = GAIN_PACE_S * sum(fed) / (len(fed) * STEP_S + 4)  # eating goes on for about 4 s
    peak = np.convolve(levels, np.ones(3) / 3, "valid").max()
    return float(max((peak - baseline) / pace**0.75, 2 * baseline, 1e-15))
