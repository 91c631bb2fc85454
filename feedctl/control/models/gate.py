"""The promotion gate, which decides whether a model may affect feeding, and the model's status for display."""

import math
from collections import deque
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean, stdev


class Mode(StrEnum):
    AUTO = "auto"
    ACTIVE = "active"
    SHADOW = "shadow"


@dataclass(frozen=True)
class GateRule:
    starts_active: bool = False
    window: int = 60  # only this many of the latest scores count
    least: int = 20  # nothing changes on fewer
    margin: float = 0.05  # promotion needs an error this share below the baseline's...
    min_z: float = 3.0  # ...and by this many standard errors
    max_consecutive_losses: int | None = None  # so many cases in a row without that margin demote it at once


class PromotionGate:
    """Holds a model in shadow or active, on pairs of its error and a baseline's error on the same case.

    A model is promoted when it beats the baseline beyond doubt, and goes back to shadow when it is worse on
    average or loses too many cases in a row. Otherwise it stays put. Scoring goes on under an override.
    """

    def __init__(self, rule: GateRule, mode: Mode = Mode.AUTO) -> None:
        self.rule, self.mode = rule, mode
        self.earned = rule.starts_active
        self._scores: deque[tuple[float, float]] = deque(maxlen=rule.window)

    @property
    def active(self) -> bool:
        return self.earned if self.mode is Mode.AUTO else self.mode is Mode.ACTIVE

    @property
    def count(self) -> int:
        return len(self._scores)

    @property
    def errors(self) -> tuple[float, float] | None:
        """The mean errors of the model and of the baseline over the window."""
        if not self._scores:
            return None
        return fmean(model for model, _ in self._scores), fmean(baseline for _, baseline in self._scores)

    def score(self, model_error: float, baseline_error: float) -> bool:
        """Add one case, and say whether `active` changed. A model that gave no number loses the case."""
        if not math.isfinite(baseline_error):
            return False
        baseline_error = abs(baseline_error)
        if not math.isfinite(model_error):
            model_error = 2 * max([baseline_error, *(baseline for _, baseline in self._scores)])
        self._scores.append((min(abs(model_error), 1e100), min(baseline_error, 1e100)))
        was = self.active
        if self.earned and self._lost_too_often():
            self.earned = False
            self._scores.clear()  # or its old scores would promote it again
        elif self.count >= max(2, self.rule.least):
            self.earned = self._holds_up() if self.earned else self._beats_baseline()
        return self.active != was

    def _lost_too_often(self) -> bool:
        if not (losses := self.rule.max_consecutive_losses) or self.count < losses:
            return False
        return all(model >= (1 - self.rule.margin) * base for model, base in list(self._scores)[-losses:])

    def _holds_up(self) -> bool:
        return sum(baseline - model for model, baseline in self._scores) >= 0

    def _beats_baseline(self) -> bool:
        gains = [baseline - model for model, baseline in self._scores]
        gain = fmean(gains)
        if gain <= self.rule.margin * fmean(baseline for _, baseline in self._scores):
            return False
        return gain > self.rule.min_z * stdev(gains) / math.sqrt(len(gains))

    def state(self) -> dict[str, object]:
        """What to store as JSON, for `restore`."""
        return {"earned": self.earned, "scores": [list(pair) for pair in self._scores]}

    def restore(self, state: object) -> None:
        """Take up a stored state. A damaged one is ignored, which leaves the model where its rule starts it."""
        match state:
            case {"earned": bool(earned), "scores": list(pairs)}:
                try:
                    scores = [(float(model), float(baseline)) for model, baseline in pairs]
                except (TypeError, ValueError):
                    return
                if all(0 <= error <= 1e100 for pair in scores for error in pair):
                    self.earned = earned
                    self._scores = deque(scores, maxlen=self.rule.window)


class Why(StrEnum):
    EARNED = "earned"
    ACTIVATED = "activated"
    DEFAULT = "default"
    OVERRIDE = "override"
    UNPROVEN = "unproven"
    UNSCORED = "unscored"
    DEMOTED = "demoted"
    CUSTOM_LABELS = "on watch"
    MISSING = "missing"


_WORDS = {
    Why.EARNED: "earned on this tank",
    Why.ACTIVATED: "activated on this tank's recordings",
    Why.DEFAULT: "while it does no worse than the baseline",
    Why.OVERRIDE: "set in the config",
    Why.UNPROVEN: "until it beats the baseline",
    Why.UNSCORED: "as this tank's meals cannot score it",
    Why.DEMOTED: "as it stopped agreeing with the meals",
    Why.CUSTOM_LABELS: "on watch, with labels of its own",
    Why.MISSING: "as its file cannot be opened",
}


@dataclass(frozen=True)
class ModelStatus:
    active: bool
    why: Why
    scored: int
    needed: int  # before anything can change
    cases: str  # what is scored, such as "meals"
    errors: tuple[float, float] | None  # its own and the baseline's
    error_unit: str

    @property
    def words(self) -> str:
        words = f"{'Active' if self.active else 'In shadow'}, {_WORDS[self.why]}."
        if self.scored or self.why in (Why.UNPROVEN, Why.DEMOTED):
            of = f" of {self.needed}" if self.scored < self.needed else ""
            words += f" {self.scored}{of} {self.cases} scored{':' if self.errors else '.'}"
        if self.errors:
            own, baseline = (f"{error:,.0f}" if error >= 100 else f"{error:.3g}" for error in self.errors)
            words += f" error {own}{self.error_unit}, against the baseline's {baseline}."
        return words
