"""How much the fish want, from a model of the tank that is fitted as the meal goes on.

The method is multiple-model adaptive estimation: a bank of extended Kalman filters, one for each hypothesis about the
appetite, weighted by how well each has predicted the level. Each also refines the tank's traits, which start from the
profile. The gain is robust, and the likelihood is Student's t.
"""

import math
from collections import deque
from functools import cached_property
from statistics import median

import numpy as np

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.prior import Prior, Reading
from feedctl.control.policy.tank_model import (
    APPETITE,
    BASELINE,
    BEND,
    DELAY,
    DISTURBANCE,
    FADE,
    GAIN,
    GAIN_PACE_S,
    POWER,
    SEARCH,
    SETTLE,
    SIZE,
    STEP_INTERVALS,
    TINY,
    USUAL_TRAITS,
    Floats,
    TankModel,
    as_traits,
)
from feedctl.control.policy.tuning import Tuning
from feedctl.control.profile import TRAIT_COUNT, SourceProfile

_CATCH_UP = 3  # steps in one update, so that no tick is long


def _clip(values: Floats, low: float | Floats, high: float | Floats) -> Floats:
    """On arrays this small, `np.clip` takes longer over its arguments than over the work."""
    clipped: Floats = np.minimum(np.maximum(values, low), high)
    return clipped


class AppetiteFilter:
    """Amounts inside are in meals, and levels in gains. Hypothesis 0 is that nothing eats."""

    def __init__(self, plan: MealPlan, tuning: Tuning) -> None:
        self._plan, self._tuning = plan, tuning
        self._prior = Prior(plan, tuning)
        self.known, self.rechecks, self._meal_g = self._prior.known, self._prior.rechecks, self._prior.meal_g
        self.before: deque[float] = deque(maxlen=2 * tuning.baseline_intervals)
        self._intervals: list[tuple[float | None, float]] = []  # of the step that is not yet complete
        self._waiting: deque[Reading] = deque()
        self._started = self.stood_in = False
        self._given = self._stepped = self._last_fed = 0.0
        self._steps = self.heard_intervals = 0

    @property
    def ready(self) -> bool:
        return self._started and not self._waiting

    @property
    def reads_zero(self) -> bool:
        """Whether the sensor has a threshold, which hides a faint response."""
        return not median(self.before)

    def update(self, level: float | None, fed_g: float) -> None:
        """Take an interval. Those before the first feed are the baseline."""
        if not (fed_g or self._given):
            self.before.extend([] if level is None else [level])
            return
        self._given += fed_g / self._meal_g
        if not self.before:
            return
        self._intervals.append((level, fed_g / self._meal_g))
        if len(self._intervals) == STEP_INTERVALS:
            self._waiting.append(self._reading())
        heard_taste = len(self._waiting) >= self._tuning.first_steps
        if not self._started and self._waiting and (heard_taste or self._prior.gain_holds(self._quiet)):
            self._start()
        for _ in range(min(_CATCH_UP, len(self._waiting)) * self._started):
            self._step(self._waiting.popleft())

    def doubt_gain(self) -> None:
        """Another source has taken over the level, and its scale is only roughly known."""
        if self._started and not self.stood_in:
            self.stood_in = True
            self._cov[:, GAIN, GAIN] += self._tuning.stand_in_scatter**2

    def chance_under(self, grams: float) -> float:
        """The probability that the fish want less than `grams` beyond what they have been given."""
        if (total := self._given + grams / self._meal_g) <= 0:
            return 0.0
        z = (math.log(total) - self._state[:, APPETITE]) / np.sqrt(self._cov[:, APPETITE, APPETITE] + 1e-4)
        under = 0.5 + 0.5 * np.tanh(0.85 * z)  # the logistic approximation to the normal distribution
        return float(self._weight @ np.where(self._flowing, under, total >= self._cut_at))

    def wanted_g(self, chance: float = 0.5) -> float:
        """The inverse of `chance_under`. It is negative for feed that is already too much."""
        low, high = -self._given * self._meal_g, 2 * max(self._meal_g, self._plan.ration_g)
        for _ in range(14):
            middle = (low + high) / 2
            low, high = (middle, high) if self.chance_under(middle) < chance else (low, middle)
        return high

    @property
    def shortfall_g(self) -> float:
        """What the fish are expected to go without, if the meal ends now."""
        wanted = np.maximum(0, np.exp(self._state[:, APPETITE]) - self._given)
        return float(self._weight @ (wanted * self._flowing)) * self._meal_g

    @property
    def afloat_g(self) -> float:
        """Feed that is waiting to be eaten, and will be."""
        wanted = np.maximum(0, np.exp(self._state[:, APPETITE]) - self._tanks.eaten)
        return float(self._weight @ np.minimum(self._tanks.afloat, wanted)) * self._meal_g

    @property
    def audible_g_s(self) -> float:
        """The rate at which keen fish add as much to the level as the water's own noise does to a step."""
        power = math.exp(self._mean[POWER])
        water = self.faintness**power + self.disturbance
        return float(power * self._noise * water * self._meal_g / GAIN_PACE_S)

    @property
    def lag_s(self) -> float:
        """From feed to the response of keen fish."""
        return float(self._weight @ np.exp(self._state[:, [DELAY, SEARCH, SETTLE]]).sum(axis=1))

    @property
    def bend(self) -> float:
        return math.exp(self._mean[BEND])

    @property
    def keenness(self) -> float:
        """As a share of that of fish that want a whole meal."""
        return min(1.0, float(self._weight @ self._tanks.keenness))

    @property
    def chance_unanswered(self) -> float:
        """The probability that nothing has eaten at all."""
        return float(self._weight[0])

    @property
    def chance_cut_off(self) -> float:
        """The probability that feed has stopped falling."""
        return float(self._weight @ (1 - self._flowing))

    @property
    def disturbance(self) -> float:
        """Activity that began in the meal and does not follow the feed, as a share of that of keen fish."""
        return float(self._mean[DISTURBANCE])

    @property
    def faintness(self) -> float:
        """The quiet level, as a share of that of keen fish."""
        return self._baseline / math.exp(self._mean[GAIN])

    def learned(self, trusted: bool, filled: bool = False) -> SourceProfile:
        """The posterior over the traits, loosened a little so that it can follow a tank that changes.

        It is only asked for when fish have eaten, so the filters that heard only splash are left out. Where they
        were `filled`, so are those for appetites far from the amount given.
        """
        tuning, appetite = self._tuning, np.exp(self._state[:, APPETITE]) / self._given
        likely = (
            abs(np.log(appetite)) < math.log(tuning.filled_within) if filled else np.arange(len(appetite)) > 0
        )
        weight = self._weight * self._flowing * (likely + TINY**2)
        weight /= weight.sum()
        states = self._state[:, :TRAIT_COUNT].astype(float)
        mean = weight @ states
        cov = np.tensordot(weight, self._cov[:, :TRAIT_COUNT, :TRAIT_COUNT], 1)
        cov += ((states - mean).T * weight) @ (states - mean)
        cov += np.diag(np.square(tuning.trait_spreads) * tuning.trait_drift**2 + 1e-8)
        # A meal stops short of full fish, so it seldom shows where the shape of their fade has gone wrong.
        mean[[FADE, BEND]] += tuning.shape_reversion * (USUAL_TRAITS - mean)[[FADE, BEND]]
        mean[GAIN] = np.clip(mean[GAIN] + math.log(self._unit), -34, 34)
        return SourceProfile(
            traits=as_traits(mean),
            spread=np.linalg.cholesky(cov).clip(-100, 100).round(5).tolist(),
            baseline=min(max(self._baseline * self._unit, 1e-15), 1e15),
            noise=round(self._noise, 3),
            meal_share=self._meal_g / self._plan.biomass_g,
            biomass_g=self._plan.biomass_g,
            pellet_mm=self._plan.pellet_mm,
            meals=self.known.meals + 1 if self.known else 1,
            trusted=trusted,
        )

    @cached_property
    def _quiet(self) -> float:
        """Only for use after the first feed, when the baseline is complete."""
        levels = np.array(self.before)
        return float(np.minimum(levels, 3 * np.quantile(levels, 0.75)).mean())  # without knocks

    def _reading(self) -> Reading:
        intervals, self._intervals = self._intervals, []
        levels = [level for level, _ in intervals if level is not None]
        fed, last_fed = sum(fed for _, fed in intervals), intervals[-1][1]
        dropped, self._last_fed = self._last_fed + fed - last_fed, last_fed
        self.heard_intervals += len(levels)
        return Reading(sum(levels) / len(levels) if levels else None, fed, dropped)

    def _start(self) -> None:
        tuning, plan = self._tuning, self._plan
        bank = self._prior.bank(self._quiet, len(self.before), self._waiting)
        self._unit, self._baseline = bank.unit, bank.baseline
        self._state, self._cov, self._low, self._high = bank.states, bank.cov, bank.low, bank.high
        self._log_weight, self._weight = bank.log_weight, np.exp(bank.log_weight)
        self._mean = self._weight @ self._state
        self._noise = self.known.noise if self.known else tuning.first_noise
        count = len(self._state)
        self._tanks = TankModel(count, None if plan.is_portion else plan.usual_g / self._meal_g, tuning)
        self._flowing = (np.arange(count) <= tuning.hypotheses).astype(np.float32)
        self._cut_at, self._surprise, self._drift = np.zeros(count), np.zeros(count), np.zeros((count, SIZE))
        self._drift[:, [GAIN, BASELINE]] = np.square([tuning.gain_walk, tuning.baseline_walk])
        self._started = True

    def _step(self, reading: Reading) -> None:
        self._stepped += reading.fed
        self._steps += 1
        if reading.fed and self._steps % self._tuning.cut_off_every == 0:
            self._suppose_cut_off()
        predicted, jacobian = self._tanks.step(self._state, reading.fed, reading.dropped, self._flowing)
        if reading.level is not None:
            measured = math.log(min(reading.level / self._unit, 1e4) + self._tuning.level_floor)
            self._correct(measured - predicted, jacobian.astype(float))

    def _suppose_cut_off(self) -> None:
        """The least likely hypothesis that feed has stopped falling gives way to one that it stopped just now."""
        first = 1 + self._tuning.hypotheses
        best, spare = 1 + self._log_weight[1:first].argmax(), first + self._log_weight[first:].argmin()
        for each in (self._state, self._cov, self._surprise):
            each[spare] = each[best]
        self._tanks.copy(int(best), int(spare))
        self._cut_at[spare] = self._stepped
        self._log_weight[spare] = self._log_weight[best] + math.log(self._tuning.cut_off_chance)

    def _correct(self, innovation: Floats, jacobian: Floats) -> None:
        tuning, state, cov = self._tuning, self._state, self._cov
        error = min(1.25 * abs(float(self._weight @ innovation)), 3 * self._noise)
        noise = self._noise + tuning.noise_following * (error - self._noise)
        self._noise = noise = min(max(noise, tuning.least_noise), 2.0)

        # A filter whose predictions stay too low is free to explain the level by a disturbance.
        self._surprise += tuning.surprise_following * (_clip(innovation / noise, -2, 2) - self._surprise)
        # Without pauses, steady feeding would pass for one too, so there the whole bank must be surprised.
        surprise = self._surprise if self._plan.policy == "adaptive" else self._weight @ self._surprise
        jump = tuning.disturbance_jump * np.maximum(0, surprise - tuning.surprise_limit)
        walk = tuning.disturbance_walk * state[:, DISTURBANCE]
        self._drift[:, DISTURBANCE] = (jump * self._tanks.activity) ** 2 + walk**2
        cov.reshape(len(cov), -1)[:, :: SIZE + 1] += self._drift

        cross = (cov @ jacobian[:, :, None])[:, :, 0]
        model_var, noise_var = (cross * jacobian).sum(axis=1), tuning.correlated_steps * noise**2
        squared = innovation**2 / tuning.filter_dof
        kalman_gain = cross / (model_var + noise_var * (1 + squared / (model_var + noise**2)))[:, None]
        cov -= kalman_gain[:, :, None] * cross[:, None, :]
        change = _clip(kalman_gain * innovation[:, None], -0.4, 0.4).astype(np.float32)
        self._state = _clip(state + change, self._low, self._high)
        self._tanks.shift(self._state - state)

        innovation_var, steps = model_var + noise_var, tuning.correlated_steps
        misfit = (tuning.filter_dof + 1) / steps * np.log1p(steps * squared / innovation_var)
        log_weight = self._log_weight - (tuning.vagueness * np.log(innovation_var) + misfit) / 2
        self._log_weight = np.maximum(log_weight - log_weight.max(), -tuning.least_log_weight)
        weight = np.exp(self._log_weight)
        self._weight = weight / weight.sum()
        self._mean = self._weight @ self._state
