"""Feeding by the audiovisual model alone, and what active camera and sound models may change in another's meal."""

from collections import deque
from dataclasses import dataclass, replace
from statistics import fmean

from feedctl.control.meal_plan import MealPlan
from feedctl.control.models.labels import FEEDING, HUNGER, MediaEstimate
from feedctl.control.policy.base import Decision, Interval, Policy, Step, ending
from feedctl.control.records import Reason
from feedctl.control.signal import INTERVAL_S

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

SCATTER_S = 10.0  # of looks that must agree
GATHER_INTERVALS = 6
KEEN = 0.5
LEAST_SHARE = 0.25  # of the ration, before a camera may end the meal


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


class AudiovisualPolicy:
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

    def follow(self, interval: Interval, level: float) -> None:
        if interval.fed_g and self._round.watched_s >= WATCH_S[0]:
            self._close_round()
        this, self._level = self._round, level
        this.fed_g += interval.fed_g
        if this.fed_g:
            this.stir_s += level * INTERVAL_S
            this.fed_at += interval.fed_g * interval.time_s
            this.stirred_at += level * INTERVAL_S * interval.time_s
            this.peak = max(this.peak, level)
            this.watched_s = 0.0 if interval.feeding else this.watched_s + INTERVAL_S

    def decide(self, interval: Interval) -> Decision | None:
        this = self._round
        if interval.feeding:
            return None
        if not this.fed_g:
            return self._offer(interval, FIRST_OFFER)
        # Fish that are slow to start get the whole of the watch.
        settled = self._level <= SETTLED * this.peak and this.peak > TAKEN
        if this.watched_s < WATCH_S[not settled]:
            return None
        self._close_round()
        if not self._best:
            unanswered = len(self._past) > 1
            return (
                ending(interval.time_s, Reason.NO_RESPONSE)
                if unanswered
                else self._offer(interval, FIRST_OFFER)
            )
        waits_s, last = [each.wait_s for each in self._past], self._answer(1) / self._best
        slow_s = max(0.0, fmean(waits_s[-2:]) - fmean(sorted(waits_s)[:STANDARD_ROUNDS]))
        ease = 1 + LEAN * self._plan.lean
        if max(self.keenness, last) * ease < FULL_UNDER or last < FULL_UNDER / 3 or slow_s > SLOW_S * ease:
            return ending(interval.time_s, Reason.FULL, self.keenness)
        return self._offer(
            interval, max(SMALLEST_OFFER, LARGEST_OFFER * min(last, self.keenness) / (1 + slow_s))
        )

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

    def _offer(self, interval: Interval, share: float) -> Decision:
        offer_g = share * self._plan.ration_g
        keenness = self.keenness if self._best else None
        return Decision(
            interval.time_s, Step.OFFER, f"Offer {offer_g:.1f} g, by sight and sound.", offer_g, keenness
        )


class AudiovisualOverride(Policy):
    """Wraps the meal's policy. `estimate` holds only what trusted models say, and is set before every tick."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy.plan, policy.tuning)
        self.estimate = MediaEstimate()
        self.standing_in = False
        self.needs_sensor, self.reason_at_cap = policy.needs_sensor, policy.reason_at_cap
        self._policy, self._by_sight = policy, AudiovisualPolicy(policy.plan)
        self._hunger: deque[float] = deque(maxlen=round(SCATTER_S / INTERVAL_S))
        self._gathered = False
        self._keenness: float | None = None
        self._why = ""

    @property
    def keen(self) -> bool:
        return self._by_sight.keenness > KEEN if self.standing_in else self._policy.keen

    @property
    def awaits_response(self) -> bool:
        return self._policy.awaits_response and not self.standing_in

    def see(self, estimate: MediaEstimate) -> None:
        self.estimate = estimate
        if self.standing_in:  # without the model, the meal waits and goes blind, as without its sensor
            self.needs_sensor = estimate.feeding is None

    def stand_in(self, why: str) -> None:
        """The audiovisual model runs the rest of the meal."""
        self.standing_in, self._why = True, f"{why} "
        self.see(self.estimate)

    def add_baseline(self, level: float) -> None:
        self._policy.add_baseline(level)

    def update(self, interval: Interval) -> Decision | None:
        level = self.estimate.feeding
        if level is not None:
            self._by_sight.follow(interval, level)
        decision = None if self.standing_in else self._policy.update(interval)
        if decision and level is not None and self._policy.needs_sensor and self._doubts(decision):
            self.stand_in("The float and the sound disagree, as they do in rain.")
        if self.standing_in and (decision := self._by_sight.decide(interval)) and self._why:
            decision, self._why = replace(decision, words=self._why + decision.words), ""
        if decision and decision.keenness is not None:
            self._keenness = decision.keenness
        if self._scattered(interval) and not (decision and decision.reason):
            return ending(interval.time_s, Reason.SCATTERED, self._keenness)
        return decision

    def _doubts(self, decision: Decision) -> bool:
        if decision.step is Step.OFFER:
            return self._by_sight.ignoring_feed
        unseen = decision.reason is Reason.NO_RESPONSE and self._by_sight.seen_eating
        return unseen or decision.reason is Reason.DISTURBED

    def _scattered(self, interval: Interval) -> bool:
        """Only fish that had gathered can scatter, and not while anything else shows them eating keenly."""
        if self.estimate.hunger is None:
            self._hunger.clear()
            return False
        self._hunger.append(self.estimate.hunger)
        looks = list(self._hunger)
        self._gathered |= sum(looks[-GATHER_INTERVALS:]) / GATHER_INTERVALS >= 2 * HUNGER.bounds[0]
        gone = len(looks) == self._hunger.maxlen and fmean(looks) < 2 * HUNGER.levels[0]
        # Where the meal is sensed, that must have measured a fall too: a camera can be knocked aside.
        keen = self._policy.needs_sensor and (self._keenness is None or self._keenness > KEEN)
        eating = keen or (self.estimate.feeding or 0) > FEEDING.bounds[1]
        return self._gathered and gone and not eating and interval.given_g >= LEAST_SHARE * self.plan.ration_g
