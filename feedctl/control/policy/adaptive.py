"""Policy `adaptive`: a taste, steady runs under the two-declining-cycles rule, and a taper.

docs/appetite.md explains it on one page. A tank without a profile has its meal in small rounds instead (`rounds.py`).
"""

from collections import deque

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.amounts import Amounts, Offer
from feedctl.control.policy.appetite_filter import AppetiteFilter
from feedctl.control.policy.assessment import is_cut_off, is_keen
from feedctl.control.policy.base import Decision, Interval, Policy, Step, ending
from feedctl.control.policy.first_meal.response import Round
from feedctl.control.policy.first_meal.rounds import Rounds
from feedctl.control.policy.tuning import Tuning
from feedctl.control.policy.two_declines import Cycles
from feedctl.control.records import Reason, Response
from feedctl.control.signal import INTERVAL_S


class Adaptive(Policy):
    def __init__(self, plan: MealPlan, tuning: Tuning, appetite: AppetiteFilter) -> None:
        super().__init__(plan, tuning, appetite)
        self._rounds = None if appetite.known or plan.is_portion else Rounds(plan, tuning, appetite)
        self._cycles = Cycles(tuning)
        self._offers, self._was_run = 0, False
        self._recent: deque[float] = deque(maxlen=tuning.known_lead_intervals)  # levels
        self._first = self._last = Round([], tuning)  # the taste, and the latest offer
        self._given_g = self._listened_s = self._pace_g_s = self._disturbance = 0.0
        self._cut_from_g: float | None = None  # a run may be cut short once this much has been given

    @property
    def keen(self) -> bool:
        if self._rounds:
            return self._rounds.keen
        return self.appetite.ready and is_keen(self.plan, self.appetite, self._given_g, self.tuning)

    def add_baseline(self, level: float) -> None:
        if self._rounds:
            self._rounds.add_baseline(level)
        self._recent.append(level)

    def update(self, interval: Interval) -> Decision | None:
        self._given_g = interval.given_g
        self._recent.append(interval.level)
        if self._rounds:
            return self._in_rounds(self._rounds, interval)
        if not self._offers:
            return self._taste(interval)
        self._last.add(interval.level, interval.fed_g)
        if interval.feeding:
            return self._cut(interval)
        self._listened_s += INTERVAL_S
        if self.plan.is_portion:
            return self._after_taste_of_portion(interval)
        return self._next_run(interval) if self._has_cleared() else None

    def _in_rounds(self, rounds: Rounds, interval: Interval) -> Decision | None:
        """Rounds miss a very faint response. If they do so twice and the filters clearly hear it, runs take over."""
        decision, last = rounds.update(interval), self.plan.profile.last
        unheard = decision and decision.reason in (Reason.NO_RESPONSE, Reason.DISTURBED)
        again = last and last.response is Response.NONE and self.appetite.ready
        if (
            unheard
            and again
            and self.appetite.chance_unanswered < self.tuning.rounds_overruled
            and interval.followed()
        ):
            self._rounds, self._offers = None, rounds.offers
            return self._next_run(interval)
        return decision

    def _taste(self, interval: Interval) -> Decision | None:
        tuning, portion = self.tuning, self.plan.is_portion
        if len(self.appetite.before) < (
            tuning.baseline_intervals if portion else tuning.known_baseline_intervals
        ):
            return None
        share = tuning.zero_taste if self.appetite.reads_zero else tuning.taste
        share = tuning.portion_taste if portion else share
        return self._offer(interval, Offer(share * self.plan.ration_g), "to see whether they answer")

    def _cut(self, interval: Interval) -> Decision | None:
        """Ends a run, but not the meal."""
        tuning, appetite = self.tuning, self.appetite
        fell = (
            self._cycles.add(interval)
            and tuning.stop_rule
            and self._cycles.fell_beyond_noise(tuning.rule_under)
        )
        if self._cut_from_g is None or interval.given_g < self._cut_from_g:
            return None
        if self.plan.is_portion:
            return self._end(interval) if appetite.chance_under(0) > tuning.portion_cut else None
        if fell:
            why = "Feeding fell for two cycles in a row"
        elif appetite.disturbance > self._disturbance + tuning.disturbed:
            why = "The water has turned rough"
        elif appetite.afloat_g > tuning.most_afloat * self.plan.usual_g:
            why = "Feed is waiting to be eaten"
        elif (
            appetite.chance_under(self._amounts.margin_g + tuning.ahead_s * self._pace_g_s) > tuning.run_risk
        ):
            why = "The fish may be nearly full"
        else:
            return None
        self._cut_from_g = None
        return Decision(interval.time_s, Step.CUT, f"{why}: end this run.", keenness=appetite.keenness)

    def _has_cleared(self) -> bool:
        tuning, appetite = self.tuning, self.appetite
        if not appetite.ready or self._listened_s < tuning.pause_s:
            return False
        longer_s = tuning.pause_lags * appetite.lag_s + tuning.rough_pause_s * min(1.0, appetite.disturbance)
        if self._listened_s < tuning.pause_s + longer_s:
            return False
        eating = appetite.afloat_g > tuning.cleared * self.plan.usual_g
        return not eating or self._listened_s >= tuning.longest_pause_s

    @property
    def _amounts(self) -> Amounts:
        return Amounts(self.plan, self.tuning, self.appetite, self._given_g)

    def _next_run(self, interval: Interval) -> Decision:
        amounts, appetite = self._amounts, self.appetite
        if not amounts.is_enough:
            offer, self._disturbance = amounts.next_offer(), appetite.disturbance
            why = "until they slow down" if offer.least_g else f"as they are {appetite.keenness:.0%} keen"
            return self._offer(interval, offer, why)
        share = self._given_g / amounts.usual_g
        if not (self._ran_without_fading(share) if self._was_run else self._was_answered_keenly(share)):
            return self._end(interval)
        # The model can be wrong, so the end of a meal must also show plainly, in the level itself.
        grams = max(amounts.least_g, 0 if self._was_run else self.tuning.doubting_round * amounts.usual_g)
        return self._offer(interval, Offer(grams), "to make sure that they are full")

    def _ran_without_fading(self, share: float) -> bool:
        tuning, cycles = self.tuning, self._cycles.measured
        level = len(cycles) > 1 and cycles[-1] > tuning.level_run * max(cycles)
        return share < tuning.least_inferred or (level and self.appetite.chance_under(0) < tuning.overfed)

    def _was_answered_keenly(self, share: float) -> bool:
        """Whether the last round of a poor meal, in calm water, got nearly the taste's response for each gram."""
        tuning, appetite = self.tuning, self.appetite
        comparable = self._last is not self._first and any(self._first.fed_g)
        if share >= tuning.poor_share or appetite.disturbance > tuning.rough or not comparable:
            return False
        first, last = (each.response(appetite.lag_s, after_splash=True) for each in (self._first, self._last))
        return last.gain - tuning.keen_z * last.stderr > tuning.still_keen * first.gain > 0

    def _after_taste_of_portion(self, interval: Interval) -> Decision | None:
        tuning, plan = self.tuning, self.plan
        if self._offers > 1:
            return ending(interval.time_s, Reason.RATION, self.appetite.keenness)
        if self._listened_s < tuning.portion_pause_s or not self.appetite.ready:
            return None
        doubt = self.appetite.chance_under(plan.ration_g / 2)
        if doubt > tuning.portion_stop:
            return self._end(interval)
        trusted = self.appetite.known and self.appetite.known.trusted
        # Appetite is judged across portions: each keen one in a row makes the next larger, up to the cap.
        growth = (
            tuning.portion_growth * plan.profile.keen_portions if trusted and doubt < 1 - tuning.sure else 0
        )
        rest_g = min((1 + growth) * plan.ration_g, plan.cap_g) - self._given_g
        seconds = tuning.portion_s if doubt > 1 - tuning.sure else tuning.portion_s / 3
        return self._offer(interval, Offer(rest_g, rest_g / seconds, 0.0), "the rest of the portion")

    def _end(self, interval: Interval) -> Decision:
        tuning, plan, appetite = self.tuning, self.plan, self.appetite
        if plan.is_portion:
            # Full fish refuse a portion. Fish that refuse a meal's worth in a row are off their feed.
            refused = plan.profile.refused_share + plan.ration_g / plan.biomass_g
            reason = Reason.NO_RESPONSE if refused >= tuning.refused_share else Reason.FULL
        elif is_cut_off(plan, appetite, self._given_g, tuning):
            reason = Reason.CUT_OFF
        elif appetite.disturbance > tuning.rough:
            reason = Reason.DISTURBED
        elif appetite.chance_unanswered > 0.5 or self._given_g < tuning.least_appetite * plan.ration_g:
            reason = Reason.NO_RESPONSE
        else:
            reason = Reason.FULL
        return ending(interval.time_s, reason, appetite.keenness)

    def _offer(self, interval: Interval, offer: Offer, why: str) -> Decision:
        grams, least_g = offer.grams, offer.least_g
        self._offers, self._was_run = self._offers + 1, least_g is not None
        self._cycles, self._listened_s = Cycles(self.tuning), 0.0
        self._last = Round(list(self._recent), self.tuning)
        if self._offers == 1:
            self._first = self._last
        self._pace_g_s = min(offer.pace_g_s or self.plan.max_rate_g_s, self.plan.max_rate_g_s)
        if self.plan.sinks and self._offers > 1 and not self.plan.is_portion:
            self._pace_g_s = min(self._pace_g_s, self._amounts.usual_g / self.tuning.sinking_meal_s)
        self._cut_from_g = None if least_g is None else interval.given_g + least_g
        what = f"offer {grams:.1f} g" if least_g is None else f"run at {self._pace_g_s:.2g} g/s"
        keenness = self.appetite.keenness if self.appetite.ready else None
        words = f"Round {self._offers}: {what}, {why}."
        return Decision(interval.time_s, Step.OFFER, words, grams, keenness, pace_g_s=self._pace_g_s)
