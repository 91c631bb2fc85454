"""The meal of a tank that has no profile: offer a little, listen until it has cleared, and size the next round by that.

Every level is compared with another from the same meal, so nothing need be known of the tank or its sensor.
"""

from statistics import median

import numpy as np

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.appetite_filter import AppetiteFilter
from feedctl.control.policy.base import Decision, Interval, Policy, Step, ending
from feedctl.control.policy.first_meal.response import FeedingDetector, FeedingVerdict, Round
from feedctl.control.policy.first_meal.satiation import AppetitePosterior
from feedctl.control.policy.tuning import Tuning
from feedctl.control.policy.two_declines import Cycles
from feedctl.control.records import Reason
from feedctl.control.signal import INTERVAL_S


class Rounds(Policy):
    def __init__(self, plan: MealPlan, tuning: Tuning, appetite: AppetiteFilter) -> None:
        super().__init__(plan, tuning, appetite)
        self._posterior = AppetitePosterior(plan.ration_g, tuning)
        self._listener = Listener(self._posterior, plan.ration_g, tuning)
        self._cycles = Cycles(self.tuning)
        self._detector: FeedingDetector | None = None  # until the fish are known to be eating
        self.offers = 0
        self._given_g = self._first_baseline = 0.0

    @property
    def keen(self) -> bool:
        return (
            bool(self.offers)
            and not self._detector
            and self._posterior.at_least_g(0.5) > self.tuning.keen_margin * self._given_g
        )

    def add_baseline(self, level: float) -> None:
        self._listener.add_baseline(level)

    def first_offer(self, time_s: float) -> Decision:
        self._first_baseline = self._listener.baseline
        self._detector = FeedingDetector(self._first_baseline, self.plan, self.tuning)
        return self._offer(time_s, self.tuning.tastes[0] * self.plan.ration_g, "to see whether they answer")

    def update(self, interval: Interval) -> Decision | None:
        if not self.offers:
            self.add_baseline(interval.level)
            return self.first_offer(interval.time_s) if self._listener.has_baseline else None
        self._given_g = interval.given_g
        if self._listener.update(interval, tasting=self._detector is not None):
            return self._try_again(interval) or self._go_on(interval)
        running = interval.feeding and any(self._listener.round.fed_g)
        if running and self._cycles.add(interval) and self._cycles.fell_beyond_noise():
            self._cycles = Cycles(self.tuning)
            return Decision(
                interval.time_s, Step.CUT, "Feeding fell for two cycles in a row: end this round."
            )
        return None

    def _try_again(self, interval: Interval) -> Decision | None:
        """None once the fish are known to be eating."""
        if not self._detector:
            return None
        tuning = self.tuning
        self._detector.add(self._listener.round)
        last_taste = (
            self.offers >= len(tuning.tastes) or interval.given_g >= sum(tuning.tastes) * self.plan.ration_g
        )
        verdict = self._detector.verdict(self._listener.lag_s, last_taste)
        if verdict is FeedingVerdict.EATING:
            self._detector = None
            return None
        if verdict is FeedingVerdict.NOT_EATING and self.offers == 1 and self._listener.reads_zero:
            return self._offer(
                interval.time_s, tuning.threshold_taste * self.plan.ration_g, "as the sensor read nothing"
            )
        if verdict is FeedingVerdict.NOT_EATING:
            return ending(interval.time_s, Reason.NO_RESPONSE)
        if last_taste:
            return ending(interval.time_s, Reason.DISTURBED)
        return self._offer(
            interval.time_s, tuning.tastes[self.offers] * self.plan.ration_g, "as the answer was not clear"
        )

    def _go_on(self, interval: Interval) -> Decision:
        tuning = self.tuning
        plan, appetite, noise_ratio, given_g = (
            self.plan,
            self._posterior,
            self._listener.noise_ratio,
            interval.given_g,
        )
        enough_g = given_g * (tuning.stop_fraction + tuning.noise_margin * noise_ratio)
        if least_pulse_g := plan.min_rate_g_s * plan.min_run_s:
            enough_g += least_pulse_g + tuning.relay_margin * given_g
        if appetite.at_least_g(0.5) - given_g < enough_g - tuning.lean_margin * plan.whole_lean * given_g:
            # Fish that seem full after a taste, on water that has since turned rough, may never have answered.
            doubtful = (
                given_g < sum(tuning.tastes) * plan.ration_g
                and self._listener.baseline > tuning.disturbed_rise * self._first_baseline
            )
            if doubtful or noise_ratio > tuning.disturbed_noise_ratio:
                reason = Reason.DISTURBED
            elif given_g < tuning.least_appetite * plan.ration_g or not interval.followed():
                reason = Reason.NO_RESPONSE
            else:
                reason = Reason.FULL
            return ending(interval.time_s, reason, appetite.relative_response)
        # The usual meal only sets the pace.
        usual_g = min(
            plan.ration_g, max(plan.expected_g or plan.ration_g, given_g, tuning.least_usual * plan.ration_g)
        )
        early = given_g < tuning.early_share * usual_g and appetite.relative_response > tuning.early_response
        largest = tuning.largest_early if early else tuning.largest_late
        if noise_ratio > tuning.clear_noise_ratio:
            largest = tuning.largest_in_noise
        most_g = min(
            largest * usual_g * (1 + tuning.largest_per_noise * noise_ratio),
            max(tuning.offer_growth * given_g, tuning.tastes[0] * plan.ration_g),
        )
        hurry = max(1.0, self._listener.listened_s / tuning.hurry_after_s) ** 2
        least_g = max(
            tuning.smallest_offer * hurry * max(given_g, usual_g / 2),
            tuning.offer_shrink * sum(self._listener.round.fed_g),
            usual_g
            * max(tuning.audible_offer * noise_ratio, tuning.threshold_offer * self._listener.reads_zero),
        )
        offer_g = min(
            most_g,
            max(least_g, tuning.offer_fraction * (appetite.at_least_g(tuning.offer_quantile) - given_g)),
        )
        return self._offer(
            interval.time_s,
            offer_g,
            f"as they are {appetite.relative_response:.0%} keen",
            appetite.relative_response,
        )

    def _offer(self, time_s: float, grams: float, why: str, keenness: float | None = None) -> Decision:
        self._listener.begin_round(time_s)
        self._cycles = Cycles(self.tuning)
        self.offers += 1
        return Decision(
            time_s, Step.OFFER, f"Round {self.offers}: offer {grams:.1f} g, {why}.", grams, keenness
        )


class Listener:
    """Listens to each round until its feed has cleared, and passes the response on."""

    def __init__(self, appetite: AppetitePosterior, ration_g: float, tuning: Tuning) -> None:
        self._posterior, self._ration_g, self._tuning = appetite, ration_g, tuning
        self._before: list[float] = []
        self.round = Round([], tuning)
        self.lag_s = tuning.first_lag_s
        self.noise_ratio = 0.0  # the water's own noise, against a keen response to a typical offer
        self.reads_zero = False  # on quiet water: the sensor has a threshold, which hides a faint response
        self.listened_s = 0.0  # in the whole meal
        self._lag_fits = np.zeros(len(tuning.lags_s))
        self._intervals = 0  # since the screw stopped
        self._heard_s = 0.0

    @property
    def has_baseline(self) -> bool:
        return len(self._before) >= self._tuning.baseline_intervals

    @property
    def baseline(self) -> float:
        """The level before the present round."""
        return median(self._before or [0.0])

    def add_baseline(self, level: float) -> None:
        self._before = [*self._before[1 - 2 * self._tuning.baseline_intervals :], level]

    def begin_round(self, time_s: float) -> None:
        self.round, self._intervals, self._heard_s = Round(self._before, self._tuning), 0, time_s

    def update(self, interval: Interval, tasting: bool) -> bool:
        """Whether the round is over, and the appetite has been told of it."""
        self.round.add(
            interval.level, interval.fed_g, round((interval.time_s - self._heard_s) / INTERVAL_S) - 1
        )
        self._heard_s = interval.time_s
        self._intervals = 0 if interval.feeding or interval.fed_g else self._intervals + 1
        if not self._has_cleared(tasting):
            return False
        self.listened_s += self._intervals * INTERVAL_S
        self._learn(interval.given_g)
        tuning = self._tuning
        lead_s = tuning.lead_s + tuning.lead_per_noise_s * min(self.noise_ratio, tuning.disturbed_noise_ratio)
        lead_intervals = round(lead_s / INTERVAL_S)
        self._before = self.round.levels[-min(self._intervals, lead_intervals) :]
        return True

    def _has_cleared(self, tasting: bool) -> bool:
        tuning, since_s = self._tuning, self._intervals * INTERVAL_S
        listen_s = (
            tuning.listen_s
            + tuning.listen_per_lag * self.lag_s
            + tuning.listen_per_noise_s * self.noise_ratio
        )
        if since_s < max(listen_s, tuning.taste_listen_s if tasting else 0.0):
            return False
        return since_s >= tuning.longest_listen_s or self.round.is_down_to(tuning.cleared_share)

    def _learn(self, given_g: float) -> None:
        tuning, this, keenness = self._tuning, self.round, self._posterior.relative_response
        if not (offer_g := sum(this.fed_g)):
            return
        if given_g - offer_g < tuning.lag_fit_share * self._ration_g:
            self._lag_fits += [this.response(lag_s).correlation for lag_s in tuning.lags_s]
            self.lag_s = tuning.lags_s[int(self._lag_fits.argmax())]
        lag_s = tuning.lag_offset_s + tuning.lag_factor * self.lag_s
        # The splash alone could pass for fish that are nearly full.
        short = sum(map(bool, this.fed_g)) <= tuning.short_round_intervals
        response = this.response(lag_s, after_splash=short and keenness < tuning.splash_response)
        stderr = tuning.stderr_factor * response.stderr
        size = offer_g / (tuning.typical_offer * self._ration_g)
        noise = tuning.noise_ratio_scale * stderr * response.baseline_share * size
        self.reads_zero = not self.baseline
        if self.reads_zero:
            stderr = max(stderr, tuning.hidden_response * self._posterior.keen_gain / size)
        self._posterior.update(given_g, offer_g, response.gain, stderr)
        ratio = min(tuning.most_noise_ratio, noise / max(self._posterior.keen_gain, 1e-30))
        self.noise_ratio += tuning.noise_smoothing * (ratio - self.noise_ratio)
