"""Feeding by the audiovisual model alone: offer, watch the fish take it, and size the next round by that."""

from dataclasses import dataclass

from feedctl.control.plan import MealPlan
from feedctl.control.policy import Beat, Decision, Step, ending
from feedctl.control.reasons import Reason
from feedctl.control.signal import BEAT_S

# Shares of the ration.
FIRST_OFFER = 0.04
LARGEST_OFFER = 0.1
SMALLEST_OFFER = 0.025

WATCH_S = (4.0, 12.0)  # after an offer: at least for the model's clip to pass, at most for the feed to sink
SETTLED = 0.3  # of a round's peak
TAKEN = 0.04  # a round whose level never passes this was not taken
FULL_UNDER = 0.35  # of the best answer
LEAN_SHIFT = 0.15


@dataclass
class _Round:
    fed_g: float = 0.0
    stir_s: float = 0.0
    peak: float = 0.0
    watched_s: float = 0.0


class BySight:
    """It follows every round, whoever offered it, so that it can take over in mid-meal."""

    def __init__(self, plan: MealPlan) -> None:
        self._plan = plan
        self._round = _Round()
        self._level = 0.0
        self._best = self._last = 0.0  # stir per gram
        self._ignored = 0  # rounds in a row

    @property
    def keenness(self) -> float:
        return self._last / self._best if self._best else 0.0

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
        before = self.keenness if self._best else 1.0
        self._close_round()
        if not self._best:
            return (
                ending(beat.time_s, Reason.NO_RESPONSE)
                if self._ignored > 1
                else self._offer(beat, FIRST_OFFER)
            )
        full_under = FULL_UNDER - LEAN_SHIFT * self._plan.lean
        if self.keenness < full_under and (before + self.keenness) / 2 < full_under * 1.3:
            return ending(beat.time_s, Reason.FULL, self.keenness)
        return self._offer(beat, max(SMALLEST_OFFER, LARGEST_OFFER * self.keenness**2))

    def _close_round(self) -> None:
        this, self._round = self._round, _Round()
        taken = this.peak > TAKEN
        self._ignored = 0 if taken else self._ignored + 1
        self._last = this.stir_s / this.fed_g * taken
        # A small round can hold one strike or none, so it is not let to set the standard.
        if not self._best or this.fed_g >= 0.9 * FIRST_OFFER * self._plan.ration_g:
            self._best = max(self._best, self._last)
        self._last = min(self._last, self._best)

    def _offer(self, beat: Beat, share: float) -> Decision:
        offer_g = share * self._plan.ration_g
        keenness = self.keenness if self._best else None
        return Decision(
            beat.time_s, Step.OFFER, f"Offer {offer_g:.1f} g, by sight and sound.", offer_g, keenness
        )
