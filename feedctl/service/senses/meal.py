"""A meal on a tank that has a camera or a microphone."""

from collections.abc import Callable, Collection, Iterable
from statistics import fmean

from feedctl.control.agreement import STEP_S, Noted, Score, feeding_score, hunger_score
from feedctl.control.forecast import Forecaster
from feedctl.control.plan import TICK_S, MealPlan
from feedctl.control.reasons import Reason
from feedctl.control.sight import Glance
from feedctl.control.sighted import Sighted
from feedctl.control.signal import summed_um
from feedctl.control.trust import Trust
from feedctl.meal import Meal, Samples

STAND_IN_AFTER_S = 3.0  # without a sample from any float


class SightedMeal(Meal):
    """Both models are noted for their scores. Only those named in `active` have a say."""

    def __init__(
        self,
        plan: MealPlan,
        forecaster: Forecaster | None = None,
        trust: Trust | None = None,
        before: Iterable[Samples] = (),
        *,
        look: Callable[[], Glance],
        active: Collection[str],
        sinks: bool = False,
    ) -> None:
        super().__init__(plan, forecaster, trust, before)
        self._look, self._active, self._sinks = look, active, sinks
        self._policy = self._sighted = Sighted(self._policy)
        self._listens = self._sighted.needs_sensor
        self._noted: list[Noted] = []
        self._step_um: list[float] = []
        self._unfelt_s = 0.0
        if sinks and self._listens and "audiovisual" in active:
            self._sighted.stand_in("The feed sinks.")

    @property
    def steered_by(self) -> set[str]:
        """The models that changed this meal's course, and so cannot learn from it."""
        steered = {"audiovisual": self._sighted.standing_in, "hunger": self.reason is Reason.SCATTERED}
        return {name for name, did in steered.items() if did}

    def tick(self, samples: Samples, dispensed_g: float | None = None) -> float:
        if self.finished:
            return 0.0
        glance, sighted = self._look(), self._sighted
        feeding = glance.feeding if "audiovisual" in self._active else None
        sighted.see(Glance(glance.hunger if "hunger" in self._active else None, feeding))
        felt = any(summed_um(sample) is not None for sample in samples)
        self._unfelt_s = 0.0 if felt else self._unfelt_s + TICK_S
        lost = self._unfelt_s >= STAND_IN_AFTER_S and self._listens and not self.blind
        if lost and feeding is not None and not sighted.standing_in:
            sighted.stand_in("No float is answering.")
        rate_g_s = super().tick(() if sighted.standing_in else samples, dispensed_g)
        self._note(glance)
        return rate_g_s

    def scores(self) -> dict[str, Score]:
        """For each model that this finished meal can judge, its error and a baseline's."""
        if self.blind or self._sinks or self._sighted.standing_in or not self._listens:
            return {}
        scores = {
            "hunger": hunger_score(self._noted, self.plan, self.reason),
            "audiovisual": feeding_score(self._noted, self.reason),
        }
        return {name: score for name, score in scores.items() if score}

    def _note(self, glance: Glance) -> None:
        if self.level_um is not None:
            self._step_um.append(self.level_um)
        if len(self._step_um) >= round(STEP_S / TICK_S):
            self._noted.append(Noted(fmean(self._step_um), self.grams, glance))
            self._step_um = []
