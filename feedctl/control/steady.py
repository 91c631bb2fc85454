"""The two policies that hold the top rate: the timer, and the vibration paper's rule."""

from feedctl.control.plan import MealPlan
from feedctl.control.policy import Beat, Decision, Policy, Step, ending
from feedctl.control.reasons import Reason
from feedctl.control.stop_rule import Cycles


class Timer(Policy):
    """Gives the usual amount, or else the ration, without listening."""

    needs_sensor = False
    reason_at_cap = Reason.RATION

    def __init__(self, plan: MealPlan) -> None:
        super().__init__(plan)
        self._offered = False

    def hear(self, beat: Beat) -> Decision | None:
        if self._offered:
            return None if beat.feeding else ending(beat.time_s, Reason.RATION)
        self._offered = True
        offer_g = min(self.plan.expected_g or self.plan.ration_g, self.plan.cap_g)
        return Decision(beat.time_s, Step.OFFER, f"Give {offer_g:.0f} g by the clock.", offer_g)


class TwoDeclines(Policy):
    """Stops when the forecast, or without one the level, has fallen over two 5 s cycles in a row."""

    def __init__(self, plan: MealPlan) -> None:
        super().__init__(plan)
        self._cycles: Cycles | None = None
        self._first_um: float | None = None
        self._answered = False

    @property
    def keen(self) -> bool:
        return self._answered

    def hear(self, beat: Beat) -> Decision | None:
        if self._cycles is None:
            self._cycles, self._first_um = Cycles(), beat.level_um
            return Decision(beat.time_s, Step.OFFER, "Feed until two cycles decline.", self.plan.cap_g)
        if not self._cycles.add(beat):
            return None
        self._answered = self._answered or self._cycles.measured_um[-1] > 1.5 * (self._first_um or 0.0)
        if self._cycles.fell_twice():
            return ending(beat.time_s, Reason.DECLINED if self._answered else Reason.NO_RESPONSE)
        if not self._answered and len(self._cycles.measured_um) >= 4:
            return ending(beat.time_s, Reason.NO_RESPONSE)
        return None
