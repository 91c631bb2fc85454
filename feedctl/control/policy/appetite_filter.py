"""How much the fish want, from a model of the tank that is fitted as the meal goes on.

Feed falls, floats and is eaten at keenness / (search + handling × feed afloat), the form of Alver et al. (2004).
Keenness is a Hill function of what the fish still want. Eating, the pellets' splash, the quiet water and any
disturbance add up to the level.

The method is multiple-model adaptive estimation: a bank of extended Kalman filters, one for each hypothesis about the
appetite, weighted by how well each has predicted the level. Each also refines the tank's traits, which start from the
profile. The Jacobians are finite differences, the gain is robust, and the likelihood is Student's t.
"""

import math
from collections import deque
from functools import cached_property

import numpy as np

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.prior import (
    FADE,
    GAIN,
    GAIN_PACE_S,
    POWER,
    RIPPLE,
    SPLASH,
    USUAL_TRAITS,
    VIGOUR,
    Floats,
    Prior,
)
from feedctl.control.policy.tuning import Tuning
from feedctl.control.profile import TRAIT_COUNT, SourceProfile, Traits
from feedctl.control.signal import INTERVAL_S

# Each filter's state is the traits and then three more. The splash and the disturbance are linear, the rest logarithms.
BASELINE, APPETITE, DISTURBANCE = range(TRAIT_COUNT, TRAIT_COUNT + 3)
SIZE = TRAIT_COUNT + 3
_LINEAR = np.isin(np.arange(SIZE), (SPLASH, DISTURBANCE))
_STEP = np.where(_LINEAR, 1e-4, 0.01).astype(np.float32)
_NUDGE = (np.eye(SIZE, SIZE + 1, 1) * _STEP[:, None])[:, :, None].astype(np.float32)  # column 0 is not nudged
_TIMES, _PLUS = np.exp(_NUDGE * ~_LINEAR[:, None, None]), _NUDGE * _LINEAR[:, None, None]
_TINY = 1e-12  # keeps decaying values out of the slow subnormal range
_CATCH_UP = 3  # intervals in one update, so that no tick is long


def _clip(values: Floats, low: float | Floats, high: float | Floats) -> Floats:
    """On arrays this small, `np.clip` takes longer over its arguments than over the work."""
    clipped: Floats = np.minimum(np.maximum(values, low), high)
    return clipped


class AppetiteFilter:
    """Amounts inside are in meals, and levels in gains. Hypothesis 0 is that nothing eats."""

    def __init__(self, plan: MealPlan, tuning: Tuning) -> None:
        self._plan, self._tuning = plan, tuning
        self._prior = Prior(plan, tuning)
        self.known, self._meal_g = self._prior.known, self._prior.meal_g
        self.before: deque[float] = deque(maxlen=2 * tuning.baseline_intervals)
        self._waiting: deque[tuple[float | None, float]] = deque()
        self._started = False
        self._given = 0.0
        self._intervals = self.heard_intervals = 0

    @property
    def ready(self) -> bool:
        return self._started and not self._waiting

    def update(self, level: float | None, fed_g: float) -> None:
        """Take an interval. Those before the first feed are the baseline."""
        if not (fed_g or self._waiting or self._started):
            self.before.extend([] if level is None else [level])
            return
        if not self.before:
            return
        self._waiting.append((level, fed_g / self._meal_g))
        heard_taste = len(self._waiting) >= self._tuning.first_intervals
        if not self._started and (heard_taste or self._prior.gain_holds(self._quiet)):
            self._start()
        for _ in range(min(_CATCH_UP, len(self._waiting)) * self._started):
            self._step(*self._waiting.popleft())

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
    def afloat_g(self) -> float:
        """Feed that is waiting to be eaten, and will be."""
        wanted = np.maximum(0, np.exp(self._state[:, APPETITE]) - self._tank[4, 0])
        return float(self._weight @ np.minimum(self._tank[1, 0], wanted)) * self._meal_g

    @property
    def audible_g_s(self) -> float:
        """The rate at which keen fish add as much to the level as the water's own noise does to an interval."""
        power = math.exp(self._weight @ self._state[:, POWER])
        water = self.faintness**power + self.disturbance
        return float(power * self._noise * water * self._meal_g / GAIN_PACE_S)

    @property
    def keenness(self) -> float:
        """As a share of that of fish that want a whole meal."""
        return min(1.0, float(self._weight @ self._keenness))

    @property
    def chance_unanswered(self) -> float:
        """The probability that nothing has eaten at all."""
        return float(self._weight[0])

    @property
    def chance_cut_off(self) -> float:
        """The probability that feed has stopped falling."""
        return float(self._weight @ ~self._flowing)

    @property
    def disturbance(self) -> float:
        """Activity that began in the meal and does not follow the feed, as a share of that of keen fish."""
        return float(self._weight @ self._state[:, DISTURBANCE])

    @property
    def faintness(self) -> float:
        """The quiet level, as a share of that of keen fish."""
        return self._baseline / math.exp(self._weight @ self._state[:, GAIN])

    def learned(self, trusted: bool) -> SourceProfile:
        """The posterior over the traits, loosened a little so that it can follow a tank that changes."""
        tuning, weight = self._tuning, self._weight * self._flowing + _TINY
        weight /= weight.sum()
        states = self._state[:, :TRAIT_COUNT].astype(float)
        mean = weight @ states
        cov = np.tensordot(weight, self._cov[:, :TRAIT_COUNT, :TRAIT_COUNT], 1)
        cov += ((states - mean).T * weight) @ (states - mean)
        # Meals seldom show where a trait has gone wrong, so each is drawn back toward the usual.
        mean[1:SPLASH] += tuning.trait_reversion * (USUAL_TRAITS - mean)[1:SPLASH]
        cov += np.diag(np.square(tuning.trait_spreads) * tuning.trait_drift**2 + 1e-8)
        mean[GAIN] = np.clip(mean[GAIN] + math.log(self._unit), -34, 34)
        values = [*np.exp(mean[:SPLASH]), mean[SPLASH]]
        return SourceProfile(
            traits=Traits(
                **{name: float(f"{x:.5g}") for name, x in zip(Traits.model_fields, values, strict=True)}
            ),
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

    def _start(self) -> None:
        tuning = self._tuning
        mean, cov = self._prior.traits(self._quiet, self._waiting)
        self._unit, mean[GAIN] = math.exp(mean[GAIN]), 0.0
        self._baseline = min(max(self._quiet / self._unit, 1e-3), 1e3)
        self._noise = self.known.noise if self.known else tuning.first_noise
        appetites, chance = self._prior.appetites()
        count = 1 + tuning.hypotheses + tuning.cut_offs

        reach = 3 * np.array(tuning.trait_spreads)
        self._low = np.append(USUAL_TRAITS - reach, (-20, -20, 0)).astype(np.float32)
        self._high = np.append(USUAL_TRAITS + reach, (9, 9, 50)).astype(np.float32)
        self._low[[GAIN, POWER, SPLASH]] = -6, math.log(0.7), 0
        # Without pauses, a low gain could explain anything.
        if not self.known and self._plan.policy == "timer":
            self._low[GAIN] = math.log(tuning.least_gain * self._baseline)
        self._high[[GAIN, POWER, VIGOUR, SPLASH]] = 5, math.log(2.3), math.log(1.5), 100

        state, self._cov = np.zeros((count, SIZE)), np.zeros((count, SIZE, SIZE))
        state[:, :TRAIT_COUNT], self._cov[:, :TRAIT_COUNT, :TRAIT_COUNT] = mean, cov
        state[:, BASELINE] = math.log(self._baseline)
        self._cov[:, BASELINE, BASELINE] = 0.25 / len(self.before)
        state[:, APPETITE] = np.log(np.concatenate([[1e-7], appetites, np.ones(tuning.cut_offs)]))
        self._cov[:, APPETITE, APPETITE] = (0.6 * math.log(appetites[1] / appetites[0])) ** 2
        self._state = state.clip(self._low, self._high).astype(np.float32)

        # The splash may be louder than it has ever been, above all if nothing is eating.
        top_pace = GAIN_PACE_S * max(self._plan.max_rate_g_s, self._plan.min_rate_g_s) / self._meal_g
        power = math.exp(self._state[0, POWER])
        as_loud_as_water = self._baseline**power / top_pace**tuning.splash_power
        self._cov[:, SPLASH, SPLASH] += (as_loud_as_water * tuning.splash_scatter**power) ** 2
        self._cov[0, SPLASH, SPLASH] += (
            as_loud_as_water * tuning.loud_splash**power + (not self.known) / 2
        ) ** 2
        self._cov[0, RIPPLE, RIPPLE] += tuning.trait_spreads[RIPPLE] ** 2

        self._drift = np.zeros((count, SIZE))
        self._drift[:, [GAIN, FADE, BASELINE]] = np.square(
            [tuning.gain_walk, tuning.fade_walk, tuning.baseline_walk]
        )
        self._tank = np.zeros((5, SIZE + 1, count), np.float32)
        self._flowing, self._cut_at = np.arange(count) <= tuning.hypotheses, np.zeros(count)
        self._log_weight = np.append(np.log(chance), np.full(tuning.cut_offs, -tuning.least_log_weight))
        self._log_prior, self._weight = self._log_weight.copy(), np.exp(self._log_weight)
        self._surprise = np.zeros(2)
        self._started = True

    def _step(self, level: float | None, fed: float) -> None:
        self._given += fed
        self._intervals += 1
        if fed and self._intervals % self._tuning.cut_off_every == 0:
            self._suppose_cut_off()
        predicted, total = self._predict(fed)
        if level is not None:
            self.heard_intervals += 1
            self._correct(math.log(min(level / self._unit, 1e4) + self._tuning.level_floor), predicted, total)

    def _suppose_cut_off(self) -> None:
        """The least likely hypothesis that feed has stopped falling gives way to one that it stopped just now."""
        first = 1 + self._tuning.hypotheses
        best, spare = 1 + self._log_weight[1:first].argmax(), first + self._log_weight[first:].argmin()
        self._state[spare], self._cov[spare] = self._state[best], self._cov[best]
        self._tank[:, :, spare], self._cut_at[spare] = self._tank[:, :, best], self._given
        self._log_weight[spare] = self._log_weight[best] + math.log(self._tuning.cut_off_chance)

    def _predict(self, fed: float) -> tuple[Floats, Floats]:
        """Moves every tank on by an interval. Arrays are (the state and each nudge of it, hypotheses)."""
        tuning, state = self._tuning, self._state.T
        values = np.where(_LINEAR[:, None], state, np.exp(np.minimum(state, 20)))[:, None] * _TIMES + _PLUS
        gain, power, loudness, fade, vigour, search_s, handling_s, delay_s, settle_s = values[:RIPPLE]
        ripple_s, splash, baseline, appetite, disturbance = values[RIPPLE:]
        falling, afloat, waves, ripples, eaten = self._tank
        pace = GAIN_PACE_S / INTERVAL_S

        falling += np.float32(fed) * self._flowing + _TINY
        landed = falling / (1 + delay_s / INTERVAL_S)
        falling -= landed
        afloat += landed
        wanted = np.maximum(appetite - eaten, 1e-9)
        keenness = (1 + fade**tuning.fade_bend) / (1 + (fade / wanted) ** tuning.fade_bend) + 1e-9
        clearing = INTERVAL_S * keenness / (search_s + handling_s * afloat)
        bite = np.minimum(afloat * clearing / (1 + clearing), 0.7 * wanted)
        afloat -= bite
        eaten += bite
        waves += ((pace * bite + _TINY) ** loudness * keenness**vigour + _TINY - waves) / (
            1 + settle_s / INTERVAL_S
        )
        splashing = np.float32((pace * fed) ** tuning.splash_power) * self._flowing
        ripples += (splashing + _TINY - ripples) / (1 + ripple_s / INTERVAL_S)

        self._keenness = keenness[0]
        total = (baseline / gain) ** power + waves + splash * ripples + disturbance
        return np.log(gain * total ** (1 / power) + tuning.level_floor), total[0]

    def _follow_disturbance(self, measured: float, innovation: float, total: Floats) -> None:
        """Frees the disturbance to move when the level stays where no appetite could put it."""
        tuning, state = self._tuning, self._state
        gain, power, baseline = np.exp(self._weight @ state[:, [GAIN, POWER, BASELINE]])
        without_fish = gain * ((baseline / gain) ** power + self.disturbance) ** (1 / power)
        under = math.log(without_fish + tuning.level_floor) - measured
        self._surprise += tuning.surprise_following * (
            _clip(np.array([innovation, under]) / self._noise, -2, 2) - self._surprise
        )
        rise, fall = np.maximum(0, self._surprise - tuning.surprise_limit)
        walk = (tuning.disturbance_walk + fall) * state[:, DISTURBANCE]
        self._drift[:, DISTURBANCE] = (tuning.disturbance_jump * rise * total) ** 2 + walk**2

    def _correct(self, measured: float, predicted: Floats, total: Floats) -> None:
        tuning, state, cov = self._tuning, self._state, self._cov
        innovation, jacobian = (
            measured - predicted[0],
            ((predicted[1:] - predicted[0]).T / _STEP).astype(float),
        )

        mean_innovation = float(self._weight @ innovation)
        noise = self._noise + tuning.noise_following * (
            min(1.25 * abs(mean_innovation), 3 * self._noise) - self._noise
        )
        self._noise = noise = min(max(noise, tuning.least_noise), 2.0)
        self._follow_disturbance(measured, mean_innovation, total)
        cov.reshape(len(cov), -1)[:, :: SIZE + 1] += self._drift

        cross = (cov @ jacobian[:, :, None])[:, :, 0]
        model_var, noise_var = (cross * jacobian).sum(axis=1), tuning.correlated_intervals * noise**2
        nis = innovation**2 / (model_var + noise**2) / tuning.student_dof  # the normalised innovation squared
        kalman_gain = cross / (model_var + noise_var * (1 + nis))[:, None]
        cov -= kalman_gain[:, :, None] * cross[:, None, :]
        change = _clip(kalman_gain * innovation[:, None], -0.4, 0.4).astype(np.float32)
        self._state = _clip(state + change, self._low, self._high)
        # Each tank is moved to where it would have been under the corrected state.
        tank = self._tank
        tank += ((tank[:, 1:] - tank[:, :1]) * ((self._state - state) / _STEP).T).sum(axis=1, keepdims=True)
        np.clip(tank, 0, 1e3, out=tank)

        innovation_var, each = model_var + noise_var, 1 / tuning.correlated_intervals
        misfit = np.log1p(innovation**2 / (each * innovation_var * tuning.student_dof))
        log_weight = (
            self._log_weight - np.log(innovation_var) / 2 - each * (tuning.student_dof + 1) / 2 * misfit
        )
        # The model is only roughly right, so it must not rule out for long an appetite that has yet to be reached.
        # In rough water each round says too little for any of it to be forgotten.
        if self.disturbance < tuning.disturbed:
            ahead = self._flowing & (state[:, APPETITE] > math.log(self._given + _TINY))
            gap = log_weight.max() + self._log_prior - self._log_prior[log_weight.argmax()] - log_weight
            gap = _clip(gap - tuning.kept_evidence, 0, tuning.least_log_weight)
            log_weight += tuning.evidence_forgetting * gap * ahead
        self._log_weight = np.maximum(log_weight - log_weight.max(), -tuning.least_log_weight)
        weight = np.exp(self._log_weight)
        self._weight = weight / weight.sum()
