"""Policy `adaptive`: a taste, steady runs under the two-declining-cycles rule, and a taper.

docs/appetite.md explains it on one page. A tank without a profile has its meal in small rounds instead (`rounds.py`).
"""

from collections import deque

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.appetite_filter import AppetiteFilter
from feedctl.control.policy.assessment import is_cut_off, is_keen
from feedctl.control.policy.base import Decision, Interval, Policy, Step, ending
from feedctl.control.policy.first_meal.response import Round
from feedctl.control.policy.first_meal.rounds import Rounds
from feedctl.control.policy.tuning import Tuning
from feedctl.control.policy.two_declines import Cycles
from feedctl.control.records import TASTE_SHARE, Reason, Response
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
        if unheard and again and self.appetite.chance_unanswered < self.tuning.rounds_overruled:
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
        return self._offer(interval, share * self.plan.ration_g, "to see whether they answer")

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
        elif appetite.chance_under(self._margin_g() + tuning.ahead_s * self._pace_g_s) > tuning.run_risk:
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
    def _usual_g(self) -> float:
        return max(self.plan.usual_g, self._given_g)

    @property
    def _thrift(self) -> float:
        """The factor by which the lean, feed that sinks and a change of source alter what is left to the fish."""
        tuning, plan = self.tuning, self.plan
        thrift = float(tuning.lean_factor**-plan.whole_lean) * (tuning.sinking_thrift if plan.sinks else 1)
        return thrift * (tuning.stand_in_thrift if self.appetite.stood_in else 1)

    def _margin_g(self) -> float:
        """What a run leaves for the taper."""
        pulse_g = self.plan.min_rate_g_s * self.plan.min_run_s
        return self.tuning.margin * self._thrift * self._given_g + pulse_g / 2

    def _least_g(self) -> float:
        """The smallest round that is worth a start of the motor, and whose response can be heard."""
        tuning, appetite, usual_g = self.tuning, self.appetite, self._usual_g
        return max(
            tuning.least_run * max(self._given_g, tuning.least_run_from * usual_g),
            min(tuning.audible_round_s * appetite.audible_g_s, tuning.largest_round * usual_g),
            tuning.threshold_round * usual_g * appetite.reads_zero,
            self.plan.min_rate_g_s * self.plan.min_run_s,
        )

    def _has_had_enough(self, round_g: float) -> bool:
        """Whether what the fish would go without is less than the cost of another round."""
        tuning, appetite, given_g = self.tuning, self.appetite, self._given_g
        risked_g = round_g * appetite.chance_under(tuning.ahead * round_g)
        trouble_g = (tuning.round_cost + tuning.faint_margin * min(appetite.faintness, 0.5)) * given_g
        if given_g < TASTE_SHARE * self._usual_g:
            return appetite.shortfall_g < trouble_g + tuning.taste_weight * risked_g
        weight = tuning.waste_weight * (1 + tuning.rough_weight * min(1.0, appetite.disturbance))
        # Where the response tails off, the model expects more of that tail than fish eat.
        tail = float(appetite.bend**tuning.tail_power)
        return appetite.shortfall_g < (trouble_g + weight * risked_g) * tail * self._thrift

    def _is_too_early(self) -> bool:
        """The model can be wrong, so the end of a meal must also show plainly, in the level itself."""
        tuning, share = self.tuning, self._given_g / self._usual_g
        if self._was_run:
            cycles = self._cycles.measured
            level = len(cycles) > 1 and cycles[-1] > tuning.level_run * max(cycles)
            return share < tuning.least_inferred or (level and self.appetite.chance_under(0) < tuning.overfed)
        if (
            share >= tuning.poor_share
            or self._last is self._first
            or self.appetite.disturbance > tuning.rough
        ):
            return False
        if not any(self._first.fed_g):
            return False
        first, last = (
            each.response(self.appetite.lag_s, after_splash=True) for each in (self._first, self._last)
        )
        return last.gain - tuning.keen_z * last.stderr > tuning.still_keen * first.gain > 0

    def _next_run(self, interval: Interval) -> Decision:
        tuning, appetite, usual_g, least_g = self.tuning, self.appetite, self._usual_g, self._least_g()
        if self._has_had_enough(least_g):
            if not self._is_too_early():
                return self._end(interval)
            offer_g = max(least_g, tuning.doubting_round * usual_g * (not self._was_run))
            return self._offer(interval, offer_g, "to make sure that they are full")
        safe_g = appetite.wanted_g(tuning.safe_chance) - self._margin_g()
        if appetite.disturbance > tuning.rough or safe_g < tuning.taper_under * least_g:
            offer_g = max(least_g, min(tuning.round_share * safe_g, tuning.rough_round * usual_g))
            pace_g_s = max(tuning.round_pace * usual_g, tuning.round_audible * appetite.audible_g_s)
            why = f"as they are {appetite.keenness:.0%} keen"
            return self._offer(interval, offer_g, why, None if appetite.reads_zero else pace_g_s)
        # A slow feeder cannot overshoot by much, so its runs may be longer.
        slowness = min(1.0, usual_g / self.plan.max_rate_g_s / tuning.slow_meal_s)
        offer_g = min(
            tuning.first_run * usual_g + tuning.run_growth * self._given_g * bool(appetite.known),
            tuning.longest_run * usual_g * (1 + tuning.slow_run * slowness),
        )
        pace_g_s = max(
            safe_g / tuning.run_s,
            least_g / tuning.least_run_s,
            tuning.audible_pace * appetite.audible_g_s,
            tuning.threshold_pace * usual_g * appetite.reads_zero,
        )
        self._disturbance = appetite.disturbance
        return self._offer(interval, offer_g, "until they slow down", pace_g_s, least_g)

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
        return self._offer(interval, rest_g, "the rest of the portion", rest_g / seconds, 0.0)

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

    def _offer(
        self,
        interval: Interval,
        grams: float,
        why: str,
        pace_g_s: float | None = None,
        least_g: float | None = None,
    ) -> Decision:
        """A run may be cut after `least_g`, and a round is given whole. Without a pace, it is at the top rate."""
        self._offers, self._was_run = self._offers + 1, least_g is not None
        self._cycles, self._listened_s = Cycles(self.tuning), 0.0
        self._last = Round(list(self._recent), self.tuning)
        if self._offers == 1:
            self._first = self._last
        self._pace_g_s = min(pace_g_s or self.plan.max_rate_g_s, self.plan.max_rate_g_s)
        if self.plan.sinks and self._offers > 1 and not self.plan.is_portion:
            self._pace_g_s = min(self._pace_g_s, self._usual_g / self.tuning.sinking_meal_s)
        self._cut_from_g = None if least_g is None else interval.given_g + least_g
        what = f"offer {grams:.1f} g" if least_g is None else f"run at {self._pace_g_s:.2g} g/s"
        keenness = self.appetite.keenness if self.appetite.ready else None
        words = f"Round {self._offers}: {what}, {why}."
        return Decision(interval.time_s, Step.OFFER, words, grams, keenness, pace_g_s=self._pace_g_s)
