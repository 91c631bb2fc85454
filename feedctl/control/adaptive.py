"""Policy `adaptive`: offer a little, listen until it has cleared, and size the next round by the answers so far."""

from statistics import median

import numpy as np

from feedctl.control.answer import LAGS_S, Round
from feedctl.control.appetite import TYPICAL_OFFER, Appetite
from feedctl.control.plan import MealPlan
from feedctl.control.policy import Beat, Decision, Policy, Step, ending
from feedctl.control.proof import Proof, Verdict
from feedctl.control.reasons import Reason
from feedctl.control.signal import BEAT_S
from feedctl.control.stop_rule import Cycles

QUIET_BEATS = 30  # heard before the first offer
TRIES = (0.018, 0.02, 0.025, 0.035)  # shares of the ration, offered until the fish are known to be eating
HUNGRY_RATION_S = 40.0  # hungry fish can keep up with a ration in this time

LISTEN_S = 5.5  # after each round, and longer in a slow or noisy tank
LISTEN_LAGS = 1.3
NOISY_LISTEN_S = 4.7
UNPROVEN_LISTEN_S = 12.0
LONGEST_LISTEN_S = 17.0
CLEARED = 0.1  # the feed has cleared once the level is down to this share of the round's peak
CLEARED_BEATS = 10
LEAD_S = 2.0  # the end of one round is the start of the next
LAG0 = 1.5
LAGK = 0.88
ERRK = 1.7  # neighbouring beats are not independent

SURE = 0.9  # a round offers part of what the fish want with this chance
PART = 0.36
LARGEST = 0.052  # of the ration, or of the usual meal
SMALLEST = 0.007
AUDIBLE = 0.019  # in noise, a round must be this large for each unit of blur
ENOUGH = 0.065  # the meal ends when the fish probably want less than this share more
LEAN = 0.08  # what `lean` adds to that, or takes from it
WARY = 0.04  # and what each unit of blur adds
TAPER = 0.2
GROW = 0.65
DISTURBED_BLUR = 1.5


class Adaptive(Policy):
    def __init__(self, plan: MealPlan) -> None:
        super().__init__(plan)
        self._quiet_um: list[float] = []
        self._round: Round | None = None
        self._cycles = Cycles()
        self._proof: Proof | None = None  # None once the fish are known to be eating
        self._appetite = Appetite(plan.ration_g)
        self._lag_fits = np.zeros(len(LAGS_S))
        self._lag_s = 2.5
        self._blur = 0.0  # the water's own noise; at 1 it is a third of a keen answer to a typical offer
        self._rounds = self._listened = 0
        self._given_g = self._heard_s = 0.0

    @property
    def keen(self) -> bool:
        return self._rounds > 1 and not self._proof and self._appetite.at_least_g(0.5) > 1.15 * self._given_g

    def overhear(self, level_um: float) -> None:
        self._quiet_um = [*self._quiet_um[1 - 2 * QUIET_BEATS :], level_um]

    def first_offer(self, time_s: float) -> Decision:
        feeding_g_s = min(self.plan.max_rate_g_s, self.plan.ration_g / HUNGRY_RATION_S)
        self._proof = Proof(0.87 * median(self._quiet_um), feeding_g_s)
        self._heard_s = time_s
        return self._offer(
            time_s, TRIES[0] * self.plan.ration_g, self._quiet_um, "to see whether they answer"
        )

    def hear(self, beat: Beat) -> Decision | None:
        if self._round is None:
            self.overhear(beat.level_um)
            return self.first_offer(beat.time_s) if len(self._quiet_um) >= QUIET_BEATS else None
        this = self._round
        this.add(beat.level_um, beat.fed_g, round((beat.time_s - self._heard_s) / BEAT_S) - 1)
        self._heard_s, self._given_g = beat.time_s, beat.given_g
        if beat.feeding or beat.fed_g:
            self._listened = 0
            if beat.feeding and self._cycles.add(beat) and self._cycles.fell_beyond_noise():
                return Decision(beat.time_s, Step.CUT, "Feeding fell for two cycles: end this round.")
            return None
        self._listened += 1
        if not self._has_cleared(this):
            return None
        self._learn(this)
        lead_beats = round((LEAD_S + 0.7 * NOISY_LISTEN_S * min(self._blur, 1.5)) / BEAT_S)
        before_um = this.levels_um[-min(self._listened, lead_beats) :]
        return self._try_again(beat, this, before_um) or self._decide(beat, before_um)

    def _has_cleared(self, this: Round) -> bool:
        listened_s = self._listened * BEAT_S
        least_s = LISTEN_S + LISTEN_LAGS * self._lag_s + NOISY_LISTEN_S * self._blur
        if listened_s < max(least_s, UNPROVEN_LISTEN_S if self._proof else 0):
            return False
        if listened_s >= LONGEST_LISTEN_S:
            return True
        before_um = np.array(this.before_um)
        means_um = np.convolve(
            this.levels_um[len(before_um) :], np.ones(CLEARED_BEATS) / CLEARED_BEATS, "valid"
        )
        over_um = means_um - before_um.mean()
        return bool(over_um[-1] <= CLEARED * over_um.max() + before_um.std() / 2)

    def _learn(self, this: Round) -> None:
        offer_g = sum(this.fed_g)
        if not offer_g:
            return
        if (
            self._given_g < self.plan.ration_g / 3 or self._rounds == 1
        ):  # later, a longer lag is a sign of filling up
            self._lag_fits += [this.answer(lag_s).correlation for lag_s in LAGS_S]
            self._lag_s = LAGS_S[int(self._lag_fits.argmax())]
        answer = this.answer(LAG0 + LAGK * self._lag_s)
        self._appetite.add(self._given_g, offer_g, answer.um_per_g_s, ERRK * answer.error)
        noise = (
            3 * ERRK * answer.error * answer.resting_share * offer_g / (TYPICAL_OFFER * self.plan.ration_g)
        )
        self._blur += 0.4 * (min(3.0, noise / max(self._appetite.keen_answer, 1e-30)) - self._blur)

    def _try_again(self, beat: Beat, this: Round, before_um: list[float]) -> Decision | None:
        """None once the fish are known to be eating."""
        if not self._proof:
            return None
        if this.missed_s < 2 or this.missed_s < 0.2 * self._listened * BEAT_S:
            self._proof.add(this)
        last_call = self._rounds >= len(TRIES) or beat.given_g >= sum(TRIES) * self.plan.ration_g
        verdict = self._proof.verdict(self._lag_s, last_call)
        if verdict is Verdict.EATING:
            self._proof = None
            return None
        if verdict is Verdict.NOT_EATING or last_call:
            return ending(
                beat.time_s, Reason.NO_RESPONSE if verdict is Verdict.NOT_EATING else Reason.DISTURBED
            )
        return self._offer(beat.time_s, TRIES[self._rounds] * self.plan.ration_g, before_um, "to be sure")

    def _decide(self, beat: Beat, before_um: list[float]) -> Decision:
        plan, given_g, keenness = self.plan, beat.given_g, self._appetite.keenness
        wanted_g = self._appetite.at_least_g(0.5) - given_g
        enough_g = given_g * (ENOUGH - LEAN * plan.lean + WARY * self._blur)
        if (
            wanted_g < max(enough_g, plan.min_rate_g_s * plan.min_run_s if plan.lean < 1 else 0)
            and self._rounds > 1
        ):
            return ending(
                beat.time_s, Reason.DISTURBED if self._blur > DISTURBED_BLUR else Reason.FULL, keenness
            )
        pace_g = min(plan.ration_g, max(plan.expected_g or plan.ration_g, given_g, plan.ration_g / 2))
        most_g = min(
            LARGEST * pace_g * (1 + TAPER * self._blur), max(GROW * given_g, TRIES[0] * plan.ration_g)
        )
        least_g = max(SMALLEST * given_g, 0.005 * pace_g, AUDIBLE * self._blur * pace_g)
        offer_g = min(most_g, max(least_g, PART * (self._appetite.at_least_g(SURE) - given_g)))
        return self._offer(beat.time_s, offer_g, before_um, f"as they are {keenness:.0%} keen", keenness)

    def _offer(
        self, time_s: float, grams: float, before_um: list[float], why: str, keenness: float | None = None
    ) -> Decision:
        self._round, self._cycles, self._listened = Round(before_um), Cycles(), 0
        self._rounds += 1
        return Decision(
            time_s, Step.OFFER, f"Round {self._rounds}: offer {grams:.1f} g, {why}.", grams, keenness
        )
