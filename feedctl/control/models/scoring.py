"""Scores the camera and sound models on a meal that a level sensed. Each score is (error, baseline's error)."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from feedctl.control.meal_plan import TICK_S, MealPlan
from feedctl.control.models.gate import GateRule
from feedctl.control.models.labels import HUNGER, MediaEstimate
from feedctl.control.records import BY_APPETITE, Reason

MEDIA_GATE = GateRule(window=20, least=10, margin=0.15, max_consecutive_losses=3)  # in meals
STEP_S = 2.0  # a meal is noted in steps as long as the model's clip
LEAST_STEPS = 15
LEFT_WANTING = 0.025  # of a meal: it ends a little before the fish are quite full
LONGEST_ECHO = 3  # steps

Score = tuple[float, float]


@dataclass(frozen=True)
class Noted:
    """One step of a meal."""

    level: float
    given_g: float  # by its end
    estimate: MediaEstimate  # at its end, active or in shadow


class MealNotes:
    """Notes a meal in steps, to score both models on it, whether or not they are active."""

    def __init__(self) -> None:
        self._steps: list[Noted] = []
        self._levels: list[float] = []

    def add(self, level: float | None, given_g: float, estimate: MediaEstimate) -> None:
        """Takes one tick. The level must owe nothing to the models."""
        if level is not None:
            self._levels.append(level)
        if len(self._levels) >= round(STEP_S / TICK_S):
            self._steps.append(Noted(fmean(self._levels), given_g, estimate))
            self._levels = []

    def scores(self, plan: MealPlan, reason: Reason | None) -> dict[str, Score]:
        """For each model that the finished meal can judge."""
        steps = self._steps
        scores = {"hunger": hunger_score(steps, plan, reason), "audiovisual": feeding_score(steps, reason)}
        return {name: score for name, score in scores.items() if score and plan.policy != "timer"}


def still_wanted(given_g: float, meal_g: float, ration_g: float) -> float:
    """Returns how hungry the fish were after `given_g`, judged by how much more they went on to eat."""
    return (meal_g - given_g) / max(meal_g, ration_g) + LEFT_WANTING


def hunger_score(steps: Sequence[Noted], plan: MealPlan, reason: Reason | None) -> Score | None:
    """What the fish went on to eat is how hungry they were. The baseline always says "moderate".

    Errors are in labels, and each true label counts the same.
    """
    if reason not in BY_APPETITE or not steps:
        return None
    meal_g, off_by = steps[-1].given_g, dict[int, list[int]]()
    for step in steps:
        if step.estimate.hunger is not None:
            truth = HUNGER.index(still_wanted(step.given_g, meal_g, plan.ration_g))
            off_by.setdefault(truth, []).append(abs(HUNGER.index(step.estimate.hunger) - truth))
    if len(off_by) < len(HUNGER.labels) or sum(map(len, off_by.values())) < LEAST_STEPS:
        return None
    return fmean(map(fmean, off_by.values())), fmean(abs(truth - 1) for truth in off_by)


def feeding_score(steps: Sequence[Noted], reason: Reason | None) -> Score | None:
    """How far the model's course through the meal is from the level's, from 0 to 1.

    The baseline is the best of a flat line and the feeder's own course at any short delay, so that a model
    which only hears the motor or the pellets earns nothing.
    """
    rows = [row for row, step in enumerate(steps) if step.estimate.feeding is not None]
    if reason not in (*BY_APPETITE, Reason.CAP) or len(rows) < LEAST_STEPS:
        return None
    quiet = sorted(step.level for step in steps)[len(steps) // 10]
    felt = [max(0.0, steps[row].level - quiet) for row in rows]
    if not any(felt):
        return None
    given_g = [0.0] * (LONGEST_ECHO + 1) + [step.given_g for step in steps]
    echoes = [
        [given_g[row + lag + 1] - given_g[row + lag] for row in rows] for lag in range(LONGEST_ECHO + 1)
    ]
    baseline = min(_apart(felt, course) for course in ([1.0] * len(rows), *echoes))
    return _apart(felt, [steps[row].estimate.feeding or 0.0 for row in rows]), baseline


def _apart(one: Sequence[float], other: Sequence[float]) -> float:
    """Returns the total variation distance between two series, each scaled to a sum of 1."""
    totals = sum(one), sum(other)
    if not all(totals):
        return 1.0
    return sum(abs(a / totals[0] - b / totals[1]) for a, b in zip(one, other, strict=True)) / 2
