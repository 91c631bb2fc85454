"""What active camera and sound models may change in a meal that another policy runs."""

from collections import deque
from dataclasses import replace
from statistics import fmean

from feedctl.control.by_sight import BySight
from feedctl.control.policy import Beat, Decision, Policy, Step, ending
from feedctl.control.reasons import Reason
from feedctl.control.sight import FEEDING, HUNGER, Glance
from feedctl.control.signal import BEAT_S

SCATTER_S = 10.0  # of looks that must agree
GATHER_BEATS = 6
KEEN = 0.5
LEAST_SHARE = 0.25  # of the ration, before a camera may end the meal


class Sighted(Policy):
    """Wraps the meal's policy. `glance` holds only what trusted models say, and is set before every tick."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy.plan)
        self.glance = Glance()
        self.standing_in = False
        self.needs_sensor, self.reason_at_cap = policy.needs_sensor, policy.reason_at_cap
        self._policy, self._by_sight = policy, BySight(policy.plan)
        self._hunger: deque[float] = deque(maxlen=round(SCATTER_S / BEAT_S))
        self._gathered = False
        self._keenness: float | None = None
        self._why = ""

    @property
    def keen(self) -> bool:
        return self._by_sight.keenness > KEEN if self.standing_in else self._policy.keen

    @property
    def awaits_answer(self) -> bool:
        return self._policy.awaits_answer and not self.standing_in

    def see(self, glance: Glance) -> None:
        self.glance = glance
        if self.standing_in:  # without the model, the meal waits and goes blind, as without its sensor
            self.needs_sensor = glance.feeding is None

    def stand_in(self, why: str) -> None:
        """The audiovisual model runs the rest of the meal."""
        self.standing_in, self._why = True, f"{why} "
        self.see(self.glance)

    def overhear(self, level_um: float) -> None:
        self._policy.overhear(level_um)

    def hear(self, beat: Beat) -> Decision | None:
        level = self.glance.feeding
        if level is not None:
            self._by_sight.follow(beat, level)
        decision = None if self.standing_in else self._policy.hear(beat)
        if decision and level is not None and self._policy.needs_sensor and self._doubts(decision):
            self.stand_in("The float and the sound disagree, as they do in rain.")
        if self.standing_in and (decision := self._by_sight.decide(beat)) and self._why:
            decision, self._why = replace(decision, words=self._why + decision.words), ""
        if decision and decision.keenness is not None:
            self._keenness = decision.keenness
        if self._scattered(beat) and not (decision and decision.reason):
            return ending(beat.time_s, Reason.SCATTERED, self._keenness)
        return decision

    def _doubts(self, decision: Decision) -> bool:
        if decision.step is Step.OFFER:
            return self._by_sight.ignoring_feed
        unseen = decision.reason is Reason.NO_RESPONSE and self._by_sight.seen_eating
        return unseen or decision.reason is Reason.DISTURBED

    def _scattered(self, beat: Beat) -> bool:
        """Only fish that had gathered can scatter, and not while anything else shows them eating keenly."""
        if self.glance.hunger is None:
            self._hunger.clear()
            return False
        self._hunger.append(self.glance.hunger)
        looks = list(self._hunger)
        self._gathered |= sum(looks[-GATHER_BEATS:]) / GATHER_BEATS >= 2 * HUNGER.bounds[0]
        gone = len(looks) == self._hunger.maxlen and fmean(looks) < 2 * HUNGER.levels[0]
        # Where the meal is sensed, that must have measured a fall too: a camera can be knocked aside.
        keen = self._policy.needs_sensor and (self._keenness is None or self._keenness > KEEN)
        eating = keen or (self.glance.feeding or 0) > FEEDING.bounds[1]
        return self._gathered and gone and not eating and beat.given_g >= LEAST_SHARE * self.plan.ration_g
