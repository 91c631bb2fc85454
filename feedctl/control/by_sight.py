"""Feeding by the audiovisual model alone: offer, watch the fish take it, and size the next round by that."""

from dataclasses import dataclass
from statistics import fmean

from feedctl.control.plan import MealPlan
from feedctl.control.policy import Beat, Decision, Step, ending
from feedctl.control.reasons import Reason
from feedctl.control.signal import BEAT_S

# Shares of the ration. Offers are small, because sinking feed that has to wait is lost.
FIRST_OFFER = 0.03
LARGEST_OFFER = 0.055
SMALLEST_OFFER = 0.02

WATCH_S = (4.0, 12.0)  # after an offer: at least for the model's clip to pass, at most for the feed to sink
SETTLED = 0.3  # of a round's peak
TAKEN = 0.04  # a round whose level never passes this was not taken
STANDARD_ROUNDS = 3  # one round can be lucky, so the best answer and the shortest wait are means of several
# The fish are full when their answer falls under this share of their best, or feed waits this much longer.
FULL_UNDER = 0.48
SLOW_S = 2.3
LEAN = 0.3  # the share by which a lean of 1 loosens both


@dataclass
class _Round:
    fed_g: float = 0.0
    stir_s: float = 0.0
    peak: float = 0.0
    watched_s: float = 0.0
    fed_at: float = 0.0  # each is its total, weighted by time
    stirred_at: float = 0.0

    @property
    def wait_s(self) -> float:
        """How long the feed lay before it was taken, with the model's own delay."""
        return self.stirred_at / self.stir_s - self.fed_at / self.fed_g if self.stir_s else WATCH_S[1]


class BySight:
    """It follows every round, whoever offered it, so that it can take over in mid-meal."""

    def __init__(self, plan: MealPlan) -> None:
        self._plan = plan
        self._round = _Round()
        self._level = 0.0
        self._past: list[_Round] = []
        self._best = 0.0

    @property
    def keenness(self) -> float:
        return min(1.0, self._answer(2) / self._best) if self._best else 0.0

    @property
    def seen_eating(self) -> bool:
        return self._best > 0 or self._round.peak > TAKEN

    @property
    def ignoring_feed(self) -> bool:
        """Whether the latest offer has had its time, and has not been taken."""
        this = self._round
        return this.fed_g > 0 and this.watched_s >= WATCH_S[0] and this.peak <= TAKEN

    def follow(self, beat: Beat, level: float) -> None:
        if beat.fed_g and self._round.watched_s >= WATCH_S[0]:
            self._close_round()
        this, self._level = self._round, level
        this.fed_g += beat.fed_g
        if this.fed_g:
            this.stir_s += level * BEAT_S
            this.fed_at += beat.fed_g * beat.time_s
            this.stirred_at += level * BEAT_S * beat.time_s
            this.peak = max(this.peak, level)
            this.watched_s = 0.0 if beat.feeding else this.watched_s + BEAT_S

    def decide(self, beat: Beat) -> Decision | None:
        this = self._round
        if beat.feeding:
            return None
        if not this.fed_g:
            return self._offer(beat, FIRST_OFFER)
        # Fish that are slow to start get the whole of the watch.
        settled = self._level <= SETTLED * this.peak and this.peak > TAKEN
        if this.watched_s < WATCH_S[not settled]:
            return None
        self._close_round()
        if not self._best:
            unanswered = len(self._past) > 1
            return ending(beat.time_s, Reason.NO_RESPONSE) if unanswered else self._offer(beat, FIRST_OFFER)
        waits_s, last = [each.wait_s for each in self._past], self._answer(1) / self._best
        slow_s = max(0.0, fmean(waits_s[-2:]) - fmean(sorted(waits_s)[:STANDARD_ROUNDS]))
        ease = 1 + LEAN * self._plan.lean
        if max(self.keenness, last) * ease < FULL_UNDER or last < FULL_UNDER / 3 or slow_s > SLOW_S * ease:
            return ending(beat.time_s, Reason.FULL, self.keenness)
        return self._offer(beat, max(SMALLEST_OFFER, LARGEST_OFFER * min(last, self.keenness) / (1 + slow_s)))

    def _close_round(self) -> None:
        this, self._round = self._round, _Round()
        self._past.append(this if this.peak > TAKEN else _Round(this.fed_g))
        answer = self._answer(STANDARD_ROUNDS)
        self._best = (
            max(self._best, answer) if len(self._past) > STANDARD_ROUNDS else max(answer, self._answer(1))
        )

    def _answer(self, rounds: int) -> float:
        """The stir for each gram, over the latest rounds."""
        latest = self._past[-rounds:]
        return sum(each.stir_s for each in latest) / sum(each.fed_g for each in latest)

    def _offer(self, beat: Beat, share: float) -> Decision:
        offer_g = share * self._plan.ration_g
        keenness = self.keenness if self._best else None
        return Decision(
            beat.time_s, Step.OFFER, f"Offer {offer_g:.1f} g, by sight and sound.", offer_g, keenness
        )
