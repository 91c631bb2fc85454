"""What a tank has eaten each day, and what it is expected to eat today."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Protocol, cast

from feedctl.control.meal_plan import CAP_OVER_RATION
from feedctl.control.models.gate import GateRule, Mode, PromotionGate
from feedctl.control.quantities import Quantity
from feedctl.control.records import BY_APPETITE, Kind, MealRecord, Reason, Seen

HISTORY_DAYS = 60  # nothing older is read
NEWEST_WEIGHT = 0.5  # of the exponential average
FORGET_AFTER_DAYS = 14  # an average with nothing newer than this is no guide
LEAST_TAUGHT_SHARE = 0.45  # of a day; one meal of two is enough, and one of three is not
KEEN_SHARE = 0.75  # of a day in portions; fish are keen at the first few of any day

_ENDED_BY_CAP = (Reason.CAP, Reason.DAY_CAP)


@dataclass(frozen=True)
class Served:
    """One meal, whether or not any feed was given."""

    grams: float
    share: float  # of the day's ration; 0 for an extra meal beside a schedule
    reason: Reason
    keen_at_cap: bool = False
    ordinary: bool = True  # not medicated, blind for a while, or under a cap that was lowered for it
    unwatched: bool = False  # given by hand or as a dose, so that nothing saw how much of it was eaten
    ration_g: float = 0.0
    portion: bool = False  # or the total of several that ended alike

    @classmethod
    def of(cls, meal: MealRecord) -> "Served":
        """For a meal that has ended."""
        assert meal.reason
        unwatched = meal.kind in (Kind.HAND, Kind.DOSE)
        # A sensed portion that the fish took whole says what a cap does: they wanted at least that much.
        taken_whole = meal.is_portion and meal.reason is Reason.RATION and meal.policy != "timer"
        return cls(
            meal.grams,
            meal.share,
            Reason.CAP if taken_whole else meal.reason,
            meal.keen_at_cap,
            meal.ordinary and meal.saw is not Seen.LEFT_OVER,
            unwatched,
            meal.ration_g,
            meal.is_portion,
        )

    @property
    def is_valid_intake(self) -> bool:
        """Whether the grams are the fish's choice, or at least what they would have chosen."""
        return self.ordinary and self.grams > 0 and self.reason in BY_APPETITE + _ENDED_BY_CAP

    @property
    def was_passed_over(self) -> bool:
        """Fish that are fed often ignore some portions. Those count, or the rest would stand for the whole day."""
        return self.portion and self.ordinary and self.reason is Reason.NO_RESPONSE


@dataclass(frozen=True)
class Day:
    date: date
    fish_count: int
    fish_weight_g: float
    meals: Sequence[Served] = ()
    readings: Mapping[Quantity, float] = field(default_factory=dict)  # the day's means; today's so far
    handled: bool = False  # weighed, graded or moved
    logged_g: float | None = None  # from an imported log; read only where there are no meals

    @cached_property
    def intake_g(self) -> float | None:
        """What the fish ate, scaled up for meals whose intake is not valid. None if too few meals are valid."""
        if self.fish_count <= 0:
            return None
        if not self.meals:
            return self.logged_g or None  # a logged 0 is a day without feed, not one without appetite
        taught = [meal for meal in self.meals if meal.is_valid_intake]
        passed_over = [meal for meal in self.meals if meal.was_passed_over and taught]
        share = min(1.0, sum(meal.share for meal in taught + passed_over))
        taught_g = sum(meal.grams for meal in taught)
        if not (unwatched_g := sum(meal.grams for meal in self.meals if meal.unwatched)):
            return taught_g / share if share >= LEAST_TAUGHT_SHARE else None
        # It counts as eaten, unless it may have stood in for a meal, or was more than the fish would take.
        most_g = CAP_OVER_RATION * max(
            (meal.ration_g / meal.share for meal in taught if meal.share), default=0
        )
        return taught_g + unwatched_g if share > 0.99 and taught_g + unwatched_g <= most_g else None

    @property
    def keen_at_cap(self) -> bool:
        """Whether a cap left the fish wanting more: at any whole meal, or at most of the day's portions."""
        if not (keen := [meal for meal in self.meals if meal.keen_at_cap and meal.is_valid_intake]):
            return False
        return any(not meal.portion for meal in keen) or sum(meal.share for meal in keen) >= KEEN_SHARE

    @cached_property
    def was_limited(self) -> bool:
        """Whether the feed on offer, and not their appetite, set what the fish ate."""
        whole = [meal for meal in self.meals if meal.portion and meal.reason in _ENDED_BY_CAP]
        return self.keen_at_cap or sum(meal.share for meal in whole if meal.is_valid_intake) >= KEEN_SHARE

    @property
    def may_be_uneaten(self) -> bool:
        """Whether a whole meal ran to its cap with no sign that the fish wanted it all."""
        capped = [meal for meal in self.meals if meal.is_valid_intake and meal.reason in _ENDED_BY_CAP]
        return any(not (meal.keen_at_cap or meal.portion) for meal in capped)


def recent(history: Sequence[Day], today: Day) -> list[Day]:
    """Returns the days that apply to today's fish, oldest first, leaving out any before a restocking."""
    days: list[Day] = []
    for day in reversed(history):
        age = (today.date - day.date).days
        if age <= 0:  # written under a clock that was ahead
            continue
        later_g = (days[-1] if days else today).fish_weight_g
        if (
            age > HISTORY_DAYS
            or day.fish_count <= 0
            or not day.fish_weight_g / 2 <= later_g <= day.fish_weight_g * 3
        ):
            break
        days.append(day)
    return days[::-1]


def average_g(days: Sequence[Day], today: Day, newest_weight: float = NEWEST_WEIGHT) -> float | None:
    """The exponential average of what one fish ate, times today's fish, so that a harvest counts at once."""
    each_g, newest = 0.0, None
    for day in days:
        if (intake_g := day.intake_g) is not None:
            each_g += (intake_g / day.fish_count - each_g) * (newest_weight if newest else 1)
            newest = day.date
    if newest is None or (today.date - newest).days > FORGET_AFTER_DAYS or today.fish_count <= 0:
        return None
    return each_g * today.fish_count


RATION_GATE = GateRule(window=42, least=21)  # in days
MODEL_RANGE = (0.25, 2.5)  # of the average; a forecast outside it is held at the edge


class IntakeModel(Protocol):
    @property
    def identity(self) -> str:
        """Changes with the weights, so that a new model inherits no scores."""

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
    gate = PromotionGate(RATION_GATE, mode)
    if last.model == model.identity:
        gate.restore({"earned": last.earned, "scores": list(last.scores)})
        if last_intake_g is not None and last.model_g is not None and last.average_g is not None:
            gate.score(last.model_g - last_intake_g, last.average_g - last_intake_g)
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
    scores = tuple((own, average) for own, average in cast("list[list[float]]", gate.state()["scores"]))
    return Expectation(usual_g, model_g, model.identity, gate.earned, gate.active, scores, fault)
