"""Questions about figures in the books that may be slips, in the manner of `ration/plausibility.py`."""

from collections.abc import Iterable

from feedctl.control.books.treatments import Course
from feedctl.control.dose import WHOLE_SHARE
from feedctl.control.meal_plan import CAP_OVER_RATION
from feedctl.control.ration.day_plan import DayPlan
from feedctl.control.ration.plausibility import mass

LEAST_DOSE_SHARE = 0.05  # of the day's ration
DELIVERY_RATIO, DELIVERY_DAYS = 5, 365
STOCKTAKE_RATIO = 5


def dose_question(dose_g: float, plan: DayPlan, room_today_g: float | None) -> str | None:
    """`room_today_g` is what today's meals can still give, for a course that starts today."""
    most_g = min(plan.cap_g, CAP_OVER_RATION * plan.ration_g)
    if dose_g > plan.ration_g:
        beyond = f" The caps let the feeder give only {mass(most_g)} a day." if dose_g > most_g else ""
        return f"A daily dose of {mass(dose_g)} is over the day's ration of {mass(plan.ration_g)}.{beyond}"
    if dose_g < LEAST_DOSE_SHARE * plan.ration_g:
        return (
            f"A daily dose of {mass(dose_g)} is all that the feeder would give, where the day's ration is "
            f"{mass(plan.ration_g)}. It should be the grams of medicated feed, and not of the drug."
        )
    if room_today_g is not None and dose_g > room_today_g:
        return (
            f"Today's meals can still give only {mass(room_today_g)} of the {mass(dose_g)}. "
            "Give the rest by hand, or start tomorrow."
        )
    return None


def overdose_question(course: Course, given_g: float) -> str | None:
    if course.dose_g and WHOLE_SHARE * given_g > course.dose_g:
        return (
            f"That makes {mass(given_g)} of {course.medicine} today, where the dose is {mass(course.dose_g)}."
        )
    return None


def move_question(courses: Iterable[Course | None]) -> str | None:
    """`courses` are those that the feeder is giving in the two tanks."""
    doubts = [
        f"{one.tank} has {mass(one.dose_g)} of {one.medicine} a day through {one.until}, whatever fish it holds."
        for one in courses
        if one and one.dose_g
    ]
    return (
        " ".join([*doubts, "Doses do not follow the fish, so correct the courses after the move."])
        if doubts
        else None
    )


def delivery_question(grams: float, largest_g: float, farm_ration_g: float) -> str | None:
    """`largest_g` is the largest delivery so far, and `farm_ration_g` is today's for all tanks."""
    if farm_ration_g and grams > max(DELIVERY_RATIO * largest_g, DELIVERY_DAYS * farm_ration_g):
        return f"{mass(grams)} would feed the whole farm for {grams / farm_ration_g:,.0f} days."
    return None


def stocktake_question(grams: float, booked_g: float, delivered_g: float) -> str | None:
    """`delivered_g` is the largest delivery of that feed, by which a small difference is known."""
    far = max(grams, booked_g) > STOCKTAKE_RATIO * min(grams, booked_g)
    if delivered_g and far and abs(grams - booked_g) > delivered_g / STOCKTAKE_RATIO:
        return f"That is {mass(grams)}, where the books have {mass(booked_g)}."
    return None
