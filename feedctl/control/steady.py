"""The two policies that hold the top rate: the timer, and the vibration paper's rule."""

from statistics import median

from feedctl.control.plan import MealPlan
from feedctl.control.policy import Beat, Decision, Policy, Step, ending
from feedctl.control.reasons import Reason
from feedctl.control.stop_rule import Cycles

OVER_QUIET, OVER_FIRST_BEAT = 2.0, 1.5  # an answer: by the water before the meal, where that was heard
PATIENT_CYCLES = 4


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
        self._before_um: list[float] = []
        self._answer_um = 0.0
        self._answered = False

    @property
    def keen(self) -> bool:
        return self._answered

    @property
    def awaits_answer(self) -> bool:
        return self._cycles is not None and not self._answered

    def overhear(self, level_um: float) -> None:
        self._before_um.append(level_um)

    def hear(self, beat: Beat) -> Decision | None:
        if self._cycles is None:
            self._cycles, before_um = Cycles(), self._before_um
            self._answer_um = OVER_QUIET * median(before_um) if before_um else OVER_FIRST_BEAT * beat.level_um
            return Decision(beat.time_s, Step.OFFER, "Feed until two cycles decline.", self.plan.cap_g)
        if not self._cycles.add(beat):
            return None
        self._answered = self._answered or self._cycles.measured_um[-1] > self._answer_um
        if self._cycles.fell_twice():
            return ending(beat.time_s, Reason.DECLINED if self._answered else Reason.NO_RESPONSE)
        if not self._answered and len(self._cycles.measured_um) >= PATIENT_CYCLES:
            return ending(beat.time_s, Reason.NO_RESPONSE)
        return None
