"""What a tank is expected to eat today: its own average, or the ration model once that has beaten it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, cast

from feedctl.control.intake import Day, average_g
from feedctl.control.trust import Mode, Trust, TrustRule

RATION_TRUST = TrustRule(window=42, least=21)  # in days
MODEL_RANGE = (0.25, 2.5)  # of the average; a forecast outside it is held at the edge


class IntakeModel(Protocol):
    @property
    def identity(self) -> str:
        """Changes with the weights, so that a new model inherits no trust."""

    def forecast_g(self, days: Sequence[Day], today: Day) -> float | None:
        """Today's intake, or None on too short a history."""


@dataclass(frozen=True)
class Expectation:
    average_g: float | None = None
    model_g: float | None = None  # made and recorded in shadow too
    model: str = ""  # its identity
    earned: bool = False
    active: bool = False  # as earned, unless the config overrides it
    scores: tuple[tuple[float, float], ...] = ()  # the model's and the average's error on each day, in g
    fault: str | None = None  # why the model gave nothing

    @property
    def grams(self) -> float | None:
        return self.model_g if self.active and self.model_g is not None else self.average_g

    @property
    def source(self) -> str:
        if self.grams is None:
            return "no recent meals to learn from"
        by_model = self.active and self.model_g is not None
        return "the ration model" if by_model else "the average of recent days"


def expect(
    days: Sequence[Day],
    today: Day,
    last: Expectation,
    last_intake_g: float | None,
    model: IntakeModel | None,
    mode: Mode,
) -> Expectation:
    """`last` is the latest earlier expectation, and `last_intake_g` what the fish ate on its day.

    Only forecasts that were made before the meals are scored, so a model gains nothing by having been trained
    on this tank's past.
    """
    usual_g = average_g(days, today)
    if model is None:
        return Expectation(usual_g)
    trust = Trust(RATION_TRUST, mode)
    if last.model == model.identity:
        trust.restore({"earned": last.earned, "scores": list(last.scores)})
        if last_intake_g is not None and last.model_g is not None and last.average_g is not None:
            trust.score(last.model_g - last_intake_g, last.average_g - last_intake_g)
    model_g, fault = None, None
    if usual_g is not None:
        try:
            model_g = model.forecast_g(days, today)
        except Exception as error:  # advice only: the day goes on by the average
            fault = f"{type(error).__name__}: {error}"
        if model_g is not None and not math.isfinite(model_g):
            model_g, fault = None, "the forecast was not a number"
        if model_g is not None:
            model_g = min(max(model_g, MODEL_RANGE[0] * usual_g), MODEL_RANGE[1] * usual_g)
    scores = tuple((own, average) for own, average in cast("list[list[float]]", trust.state()["scores"]))
    return Expectation(usual_g, model_g, model.identity, trust.earned, trust.active, scores, fault)
