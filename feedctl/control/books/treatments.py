"""Fasts, cuts in the ration and courses of medicine. Each runs from one day through another, and they may overlap."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta

from feedctl.control.dose import WHOLE_SHARE
from feedctl.control.records import MealRecord

JUDGED_DAYS = 3  # for so long, a dose that was not given whole keeps its alarm


@dataclass(frozen=True)
class Treatment:
    """A share of the ration. 0 is a planned fast."""

    id: str
    percent: float
    since: date
    until: date
    note: str = ""


def strictest(treatments: Iterable[Treatment], day: date) -> Treatment | None:
    """Of those that hold on `day`, the smallest share, and of equal shares the one that lasts longest."""
    holding = (one for one in treatments if one.since <= day <= one.until)
    return min(holding, key=lambda one: (one.percent, day - one.until), default=None)


@dataclass(frozen=True)
class Course:
    """A prescription. Every figure in it is the farm's."""

    id: str
    tank: str
    medicine: str
    since: date
    until: date
    entered_on: date
    dose_g: float | None = None  # of medicated feed a day; None for a bath or an injection
    withdrawal_days: int = 0
    withdrawal_degree_days: float = 0.0
    lot: str = ""
    note: str = ""
    ended: bool = False  # early, by a person. `until` is then that day, on which some may have been given

    def feeds_on(self, day: date) -> bool:
        """Whether the feeder gives this course's dose on `day`, and nothing else."""
        return bool(self.dose_g) and self.since <= day <= self.until - timedelta(self.ended)

    def doses(self, meals: Iterable[MealRecord]) -> list[MealRecord]:
        return [meal for meal in meals if meal.medicine == self.medicine]

    def given_g(self, meals: Iterable[MealRecord], day: date) -> float:
        return sum(meal.grams for meal in self.doses(meals) if meal.day == day)

    def is_whole(self, given_g: float) -> bool:
        return given_g >= WHOLE_SHARE * (self.dose_g or 0.0)


def portion_g(left_g: float, shares: Mapping[time, float], at: time | None) -> float:
    """The part of the day's dose for the meal `at`. What is left is spread over the meals that are left."""
    if at is None:
        return left_g
    return left_g * shares[at] / sum(share for other, share in shares.items() if other >= at)


def short_days(course: Course, meals: Sequence[MealRecord], last: date) -> dict[date, float]:
    """What was given on each recent day through `last` whose dose was not whole, oldest first."""
    if (last - course.until).days >= JUDGED_DAYS:
        return {}
    days = (last - timedelta(back) for back in reversed(range(JUDGED_DAYS)))
    given = {
        day: course.given_g(meals, day) for day in days if day >= course.entered_on and course.feeds_on(day)
    }
    return {day: grams for day, grams in given.items() if not course.is_whole(grams)}
