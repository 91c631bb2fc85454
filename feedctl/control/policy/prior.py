"""What is believed of a tank and its appetite when a meal begins: the profile, loosened for what may be new."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.tuning import Tuning
from feedctl.control.profile import Traits
from feedctl.control.signal import INTERVAL_S

Floats = NDArray[np.floating]

GAIN_PACE_S = 100.0  # the gain is the level at a meal in this time
GAIN, POWER, FADE, VIGOUR, RIPPLE, SPLASH = map(
    list(Traits.model_fields).index, ("gain", "power", "fade", "vigour", "ripple_s", "splash")
)


def as_vector(traits: Traits) -> Floats:
    """The splash, which comes last, is linear, and the rest are logarithms."""
    values = np.array(list(traits.model_dump().values()))
    return np.append(np.log(values[:SPLASH]), values[SPLASH])


USUAL_TRAITS = as_vector(Traits(gain=1))


class Prior:
    def __init__(self, plan: MealPlan, tuning: Tuning) -> None:
        self._plan, self._tuning = plan, tuning
        known = plan.profile.sources.get(plan.source)
        # Runs need a profile that is trusted. A portion or a timed meal makes do with any.
        self.known = (
            known if known and (known.trusted or plan.is_portion or plan.policy != "adaptive") else None
        )
        self.meal_g = max(plan.ration_g, tuning.least_meal_share * plan.biomass_g)
        if self.known:
            self.meal_g = self.known.meal_share * plan.biomass_g

    def gain_holds(self, baseline: float) -> bool:
        """Whether the quiet level is as the profile has it. If not, the sensor may have been changed."""
        if not self.known:
            return False
        least = self._tuning.level_floor * self.known.traits.gain
        ratio = (baseline + least) / (self.known.baseline + least)
        return abs(math.log(ratio)) < math.log(self._tuning.baseline_change)

    def traits(self, baseline: float, first: Sequence[tuple[float | None, float]]) -> tuple[Floats, Floats]:
        """Their mean and covariance. `first` has the level and the feed, in meals, of each interval so far."""
        tuning, known, plan = self._tuning, self.known, self._plan
        widest = np.diag(np.square(tuning.trait_spreads))
        if not known:
            return as_vector(Traits(gain=_first_gain(baseline, first))), widest
        mean, cov = as_vector(known.traits), np.array(known.spread) @ np.array(known.spread).T
        restocked = abs(math.log(plan.biomass_g / known.biomass_g)) > math.log(tuning.stock_change)
        if restocked or plan.pellet_mm != known.pellet_mm:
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

    def appetites(self) -> tuple[Floats, Floats]:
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


def _first_gain(baseline: float, first: Sequence[tuple[float | None, float]]) -> float:
    """A rough gain from the first response: its highest 3 s, scaled up to the gain's pace."""
    levels = [level for level, _ in first if level is not None] or [0.0]
    fed = [fed for _, fed in first if fed]
    pace = GAIN_PACE_S * sum(fed) / (len(fed) * INTERVAL_S + 4)  # eating goes on for about 4 s
    peak = np.convolve(levels, np.ones(6) / 6, "valid").max()
    return float(max((peak - baseline) / pace**0.75, 2 * baseline, 1e-15))
