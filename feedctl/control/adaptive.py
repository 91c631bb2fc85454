"""Policy `adaptive`: offer a little, listen until it has cleared, and size the next round by the answers so far.

docs/appetite.md explains it on one page. Every level is compared with another from the same meal, so the sensor's
scale does not matter.
"""

from feedctl.control.appetite import Appetite
from feedctl.control.listener import Listener
from feedctl.control.plan import MealPlan
from feedctl.control.policy import Beat, Decision, Policy, Step, ending
from feedctl.control.proof import Proof, Verdict
from feedctl.control.reasons import Reason
from feedctl.control.stop_rule import Cycles

TRIES = (0.017, 0.018, 0.023, 0.035, 0.045)  # shares of the ration, offered until the fish are known to eat
TRY_OVER_THRESHOLD = 0.031  # a sensor that reads 0 on quiet water can miss the answer to the first

# A round offers PART of what the fish want with the chance SURE, within these bounds.
PART, SURE = 0.3, 0.9
# The largest round, as a share of the usual meal. Fish that fill up without warning leave the last round, so
# time is saved while that is unlikely and spent where it is likely. Noisy water needs every round to be heard.
LARGEST_EARLY, LARGEST_LATE, LARGEST_IN_NOISE = 0.085, 0.03, 0.048
EARLY_SHARE, EARLY_KEENNESS, CLEAR_BLUR = 0.47, 0.8, 0.3
GROWTH = 0.65  # of what has been given
SMALLEST = 0.01  # of what has been given
AUDIBLE = 0.019  # of the usual meal, for each unit of blur
SHRINK = 0.45  # of the last round: a sudden small round would say too little
OVER_THRESHOLD = 0.025  # of the usual meal, for a sensor that reads 0 on quiet water
HURRY_AFTER_S = 270.0  # of listening; from then on the smallest round grows

# The meal ends when the fish probably want less than this much more, as a share of what has been given.
ENOUGH = 0.062
LEAN = 0.08  # less for growth, more for thrift
WARY = 0.11  # more for each unit of blur
COARSE = 0.035  # more, besides its shortest pulse, for an on/off feeder, which cannot taper

DISTURBED_BLUR = 1.5
KEEN_FOR = 1.15  # times what has been given


class Adaptive(Policy):
    def __init__(self, plan: MealPlan) -> None:
        super().__init__(plan)
        self._appetite = Appetite(plan.ration_g)
        self._listener = Listener(self._appetite, plan.ration_g)
        self._cycles = Cycles()
        self._proof: Proof | None = None  # until the fish are known to be eating
        self._rounds = 0
        self._given_g = self._first_quiet_um = 0.0

    @property
    def keen(self) -> bool:
        return (
            bool(self._rounds)
            and not self._proof
            and self._appetite.at_least_g(0.5) > KEEN_FOR * self._given_g
        )

    def overhear(self, level_um: float) -> None:
        self._listener.overhear(level_um)

    def first_offer(self, time_s: float) -> Decision:
        self._first_quiet_um = self._listener.quiet_um
        self._proof = Proof(self._first_quiet_um, self.plan)
        return self._offer(time_s, TRIES[0] * self.plan.ration_g, "to see whether they answer")

    def hear(self, beat: Beat) -> Decision | None:
        if not self._rounds:
            self.overhear(beat.level_um)
            return self.first_offer(beat.time_s) if self._listener.knows_quiet else None
        self._given_g = beat.given_g
        if self._listener.hear(beat, patient=self._proof is not None):
            return self._try_again(beat) or self._go_on(beat)
        running = beat.feeding and any(self._listener.round.fed_g)
        if running and self._cycles.add(beat) and self._cycles.fell_beyond_noise():
            self._cycles = Cycles()
            return Decision(beat.time_s, Step.CUT, "Feeding fell for two cycles in a row: end this round.")
        return None

    def _try_again(self, beat: Beat) -> Decision | None:
        """None once the fish are known to be eating."""
        if not self._proof:
            return None
        self._proof.add(self._listener.round)
        last_call = self._rounds >= len(TRIES) or beat.given_g >= sum(TRIES) * self.plan.ration_g
        verdict = self._proof.verdict(self._listener.lag_s, last_call)
        if verdict is Verdict.EATING:
            self._proof = None
            return None
        if verdict is Verdict.NOT_EATING and self._rounds == 1 and self._listener.reads_zero:
            return self._offer(
                beat.time_s, TRY_OVER_THRESHOLD * self.plan.ration_g, "as the sensor read nothing"
            )
        if verdict is Verdict.NOT_EATING:
            return ending(beat.time_s, Reason.NO_RESPONSE)
        if last_call:
            return ending(beat.time_s, Reason.DISTURBED)
        return self._offer(
            beat.time_s, TRIES[self._rounds] * self.plan.ration_g, "as the answer was not clear"
        )

    def _go_on(self, beat: Beat) -> Decision:
        plan, appetite, blur, given_g = self.plan, self._appetite, self._listener.blur, beat.given_g
        enough_g = given_g * (ENOUGH + WARY * blur)
        if least_pulse_g := plan.min_rate_g_s * plan.min_run_s:
            enough_g += least_pulse_g + COARSE * given_g
        if appetite.at_least_g(0.5) - given_g < enough_g - LEAN * plan.lean * given_g:
            # Fish that seem full after a taste, on water that has since turned rough, may never have answered.
            doubtful = (
                given_g < sum(TRIES) * plan.ration_g and self._listener.quiet_um > 3 * self._first_quiet_um
            )
            reason = Reason.DISTURBED if doubtful or blur > DISTURBED_BLUR else Reason.FULL
            return ending(beat.time_s, reason, appetite.keenness)
        # The usual meal only sets the pace, and a run of poor meals cannot slow it by more than half.
        usual_g = min(plan.ration_g, max(plan.expected_g or plan.ration_g, given_g, plan.ration_g / 2))
        early = given_g < EARLY_SHARE * usual_g and appetite.keenness > EARLY_KEENNESS
        largest = LARGEST_IN_NOISE if blur > CLEAR_BLUR else LARGEST_EARLY if early else LARGEST_LATE
        most_g = min(largest * usual_g * (1 + blur / 5), max(GROWTH * given_g, TRIES[0] * plan.ration_g))
        hurry = max(1.0, self._listener.listened_s / HURRY_AFTER_S) ** 2
        least_g = max(
            SMALLEST * hurry * max(given_g, usual_g / 2),
            SHRINK * sum(self._listener.round.fed_g),
            usual_g * max(AUDIBLE * blur, OVER_THRESHOLD * self._listener.reads_zero),
        )
        offer_g = min(most_g, max(least_g, PART * (appetite.at_least_g(SURE) - given_g)))
        return self._offer(
            beat.time_s, offer_g, f"as they are {appetite.keenness:.0%} keen", appetite.keenness
        )

    def _offer(self, time_s: float, grams: float, why: str, keenness: float | None = None) -> Decision:
        self._listener.begin_round(time_s)
        self._cycles = Cycles()
        self._rounds += 1
        return Decision(
            time_s, Step.OFFER, f"Round {self._rounds}: offer {grams:.1f} g, {why}.", grams, keenness
        )
