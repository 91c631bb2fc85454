"""Policy `adaptive`: a taste, steady runs under the two-declining-cycles rule, and a taper.

docs/appetite.md explains it on one page. A tank without a profile has its meal in small rounds instead (`rounds.py`).
"""

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.appetite_filter import AppetiteFilter
from feedctl.control.policy.assessment import is_cut_off, is_keen
from feedctl.control.policy.base import Decision, Interval, Policy, Step, ending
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
        self._offers = self._doubts = 0
        self._given_g = self._listened_s = self._pace_g_s = self._disturbance = self._rule_from_g = 0.0
        self._cut_from_g: float | None = None  # a run may be cut short once this much has been given

    @property
    def keen(self) -> bool:
        if self._rounds:
            return self._rounds.keen
        return self.appetite.ready and is_keen(self.plan, self.appetite, self._given_g, self.tuning)

    def add_baseline(self, level: float) -> None:
        if self._rounds:
            self._rounds.add_baseline(level)

    def update(self, interval: Interval) -> Decision | None:
        self._given_g = interval.given_g
        if self._rounds:
            return self._in_rounds(self._rounds, interval)
        if not self._offers:
            return self._taste(interval)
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
        share = tuning.portion_taste if portion else tuning.taste
        return self._offer(interval, share * self.plan.ration_g, "to see whether they answer")

    def _cut(self, interval: Interval) -> Decision | None:
        """Ends a run, but not the meal."""
        tuning, appetite = self.tuning, self.appetite
        fell = self._cycles.add(interval) and tuning.stop_rule and self._cycles.fell_beyond_noise()
        if self._cut_from_g is None or interval.given_g < self._cut_from_g:
            return None
        if self.plan.is_portion:
            return self._end(interval) if appetite.chance_under(0) > tuning.portion_cut else None
        if fell and interval.given_g >= self._rule_from_g:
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
        eating = appetite.afloat_g > tuning.cleared * self.plan.usual_g and appetite.chance_under(0) < 0.6
        return not eating or self._listened_s >= tuning.longest_pause_s

    def _margin_g(self) -> float:
        """What is left to the fish on purpose. It is more where the end of their response is hard to hear."""
        tuning, plan = self.tuning, self.plan
        share = tuning.margin + tuning.faint_margin * min(self.appetite.faintness, tuning.most_faintness)
        share += tuning.disturbed_margin * min(1.0, self.appetite.disturbance)
        # The estimate leans toward the usual meal, so it runs high on a poor day.
        short_g = max(0.0, plan.usual_g - self._given_g)
        poor_g = min(tuning.poor_margin * short_g, tuning.most_poor_margin * self._given_g)
        pulse_g = plan.min_rate_g_s * plan.min_run_s
        return (share - tuning.run_lean * plan.whole_lean) * self._given_g + poor_g + pulse_g / 2

    def _next_run(self, interval: Interval) -> Decision:
        tuning, appetite, given_g = self.tuning, self.appetite, self._given_g
        usual_g, margin_g = max(self.plan.usual_g, given_g), self._margin_g()
        audible_g = min(tuning.audible_round_s * appetite.audible_g_s, tuning.largest_round * usual_g)
        least_g = max(tuning.least_run * max(given_g, tuning.least_run_from * usual_g), audible_g)
        rough = appetite.disturbance > tuning.rough
        stop_chance = tuning.rough_stop_chance if rough else tuning.stop_chance
        if (
            given_g < TASTE_SHARE * usual_g
        ):  # a taste says little, and stopping after it costs the fish a meal
            stop_chance = tuning.taste_stop_chance
        doubtful = appetite.chance_under(margin_g + tuning.least_run * given_g) > stop_chance
        self._doubts = self._doubts + 1 if doubtful else 0
        # Fish get another round while they may want much more, and a few if they have not been heard to slow.
        most_doubts = tuning.keen_doubts if appetite.keenness > tuning.keen else tuning.most_doubts
        nearly_full = appetite.chance_under(tuning.much_more * usual_g) > tuning.sure
        if doubtful and (nearly_full or rough or self._doubts > most_doubts):
            return self._end(interval)
        safe_g = appetite.wanted_g(tuning.safe_chance) - margin_g
        if rough or safe_g < tuning.taper_under * least_g:
            offer_g = max(least_g, min(safe_g / 2, tuning.rough_round * usual_g))
            return self._offer(interval, offer_g, f"as they are {appetite.keenness:.0%} keen")
        has_run = appetite.known and given_g > tuning.first_run * usual_g / 2
        longest = tuning.longest_run if has_run else tuning.first_run
        pace_g_s = max(
            safe_g / tuning.run_s, least_g / tuning.least_run_s, tuning.audible_pace * appetite.audible_g_s
        )
        self._disturbance, self._rule_from_g = appetite.disturbance, given_g + tuning.rule_after * safe_g
        return self._offer(interval, longest * usual_g, "until they slow down", pace_g_s, least_g)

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
        """A run has a pace, and may be cut after `least_g`. A round is given whole, at the top rate."""
        self._offers += 1
        self._cycles, self._listened_s = Cycles(self.tuning), 0.0
        self._pace_g_s = min(pace_g_s or self.plan.max_rate_g_s, self.plan.max_rate_g_s)
        self._cut_from_g = None if least_g is None else interval.given_g + least_g
        what = f"offer {grams:.1f} g" if pace_g_s is None else f"run at {self._pace_g_s:.2g} g/s"
        keenness = self.appetite.keenness if self.appetite.ready else None
        words = f"Round {self._offers}: {what}, {why}."
        return Decision(interval.time_s, Step.OFFER, words, grams, keenness, pace_g_s=self._pace_g_s)
