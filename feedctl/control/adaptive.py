"""Policy `adaptive`: offer a little, listen to the answer, and size the next round by it."""

from statistics import fmean, median, pstdev

from feedctl.control.plan import MealPlan
from feedctl.control.policy import Beat, Decision, Policy, Step, ending
from feedctl.control.reasons import Reason


class Adaptive(Policy):
    def __init__(self, plan: MealPlan) -> None:
        super().__init__(plan)
        self._quiet_um: list[float] = []
        self._round: list[Beat] = []
        self._listened = self._rounds = 0
        self._best = 0.0
        self._keenness = 0.0

    @property
    def keen(self) -> bool:
        return self._keenness > 0.4

    def overhear(self, level_um: float) -> None:
        self._quiet_um.append(level_um)

    def hear(self, beat: Beat) -> Decision | None:
        if not self._rounds:
            self._quiet_um.append(beat.level_um)
            return self._offer(beat, 0.025) if len(self._quiet_um) >= 20 else None
        self._round.append(beat)
        self._listened = 0 if beat.feeding else self._listened + 1
        if self._listened < 20:
            return None
        quiet_um = median(self._quiet_um)
        over_um = fmean(b.level_um for b in self._round) - quiet_um
        answer = over_um * len(self._round) / max(1e-9, sum(b.fed_g for b in self._round))
        if over_um <= pstdev(self._quiet_um):
            return ending(beat.time_s, Reason.FULL if self._best else Reason.NO_RESPONSE)
        self._best = max(self._best, answer)
        self._keenness = answer / self._best
        if self._keenness < 0.35:
            return ending(beat.time_s, Reason.FULL, self._keenness)
        return self._offer(beat, 0.08 * self._keenness)

    def _offer(self, beat: Beat, share: float) -> Decision:
        self._round, self._listened = [], 0
        self._rounds += 1
        offer_g = share * self.plan.ration_g
        return Decision(beat.time_s, Step.OFFER, f"Offer {offer_g:.1f} g.", offer_g, self._keenness)
