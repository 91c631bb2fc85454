"""Raises and clears the alarms that follow from how meals went, so that fish never go unfed unnoticed."""

from datetime import timedelta

from feedctl.control.alarms import AlarmKind
from feedctl.control.books.treatments import short_days
from feedctl.control.records import (
    ASKED_FOR,
    DAY_S,
    HOUR_S,
    WHOLE,
    Kind,
    MealRecord,
    Moment,
    Reason,
    Response,
)
from feedctl.service.alarms import Alarms
from feedctl.service.state.tank_state import TankState

OWN_ALARM = {
    Reason.BLIND: AlarmKind.MEAL_BLIND,
    Reason.NO_RESPONSE: AlarmKind.NO_RESPONSE,
    Reason.CUT_OFF: AlarmKind.FEED_STOPPED,
}
# A timed meal or a dose is given whole whatever the fish do, and these say what was heard of it.
UNHEEDED = {
    Response.NONE: (AlarmKind.NO_RESPONSE, "Nothing was heard to eat it, so it may never have fallen."),
    Response.CUT_OFF: (AlarmKind.FEED_STOPPED, Reason.CUT_OFF.words),
}
LATE_S = 2 * HOUR_S  # beyond a day: room for a late meal on the day when the clocks go back
STAY_FULL_S = 4 * HOUR_S
MENDED_AFTER_S = HOUR_S  # of sound portions, so that a fault which comes and goes is one alarm


def conclude(state: TankState, alarms: Alarms, meal: MealRecord) -> None:
    """Writes a meal that has ended, clears the alarms that it disproves, and reports what went wrong."""
    state.write(meal)
    if meal.kind in (Kind.CALIBRATION, Kind.HAND) or meal.reason is None:
        return
    last_day = state.recent.last_day
    unmended = {
        _alarm_for(one) for one in last_day if meal.is_portion and meal.run_s - one.run_s < MENDED_AFTER_S
    }
    alarms.clear(state.tank, *(kind for kind in _disproved_by(meal, state) if kind not in unmended))
    if (kind := _alarm_for(meal)) is None:
        return
    why = f"{meal.reason.words} {meal.note}".strip()
    if not meal.served:
        why = f"{'Meals were' if meal.last_slot else 'A meal was'} missed. {why}"
    elif meal.reason in WHOLE and meal.response in UNHEEDED:
        why = f"{meal.grams:.0f} g was booked as given. {UNHEEDED[meal.response][1]}"
    elif kind is AlarmKind.MEAL_CUT:
        why = f"A meal was cut short at {meal.grams:.0f} g. {why}"
    elif kind is AlarmKind.NO_RESPONSE:
        lately = [one for one in last_day if meal.run_s - one.run_s < STAY_FULL_S]
        if hand_g := sum(one.grams for one in lately if one.kind is Kind.HAND):
            why += f" They may still be full from the {hand_g:.0f} g given by hand."
    alarms.report(state.tank, kind, why, cause=meal.reason)


def _alarm_for(meal: MealRecord) -> AlarmKind | None:
    if meal.reason is Reason.RATION and meal.response in UNHEEDED and not meal.is_portion:
        return UNHEEDED[meal.response][0]
    if meal.reason is None or meal.reason in WHOLE or meal.reason in ASKED_FOR:
        return None
    return OWN_ALARM.get(meal.reason, AlarmKind.MEAL_CUT) if meal.served else AlarmKind.MEAL_MISSED


def _disproved_by(meal: MealRecord, state: TankState) -> list[AlarmKind]:
    """A meal that was not heard says nothing of the fish, unless the tank has no sensor to hear one."""
    config, whole = state.config, meal.reason in WHOLE
    answered = meal.was_answered or (whole and not config.sources)
    disproved = {
        AlarmKind.MEAL_MISSED: meal.was_feeding,
        AlarmKind.MEAL_CUT: whole,
        AlarmKind.MEAL_BLIND: answered
        or meal.reason is Reason.NO_RESPONSE
        or (whole and config.policy == "timer"),
        AlarmKind.NO_RESPONSE: answered,
        AlarmKind.FEED_STOPPED: answered,
    }
    return [kind for kind, gone in disproved.items() if gone]


def alarm_if_untrusted(state: TankState, alarms: Alarms, needs_look: bool) -> None:
    """The alarm stands until a response has been seen to fade, or a person has watched a meal."""
    last, sources = state.profile.last, state.profile.sources
    if needs_look:
        detail = (
            "The response has never faded here. The fish may want more, or the sensor may hear only pellets."
        )
        alarms.set(state.tank, AlarmKind.NEEDS_LOOK, detail)
    elif last and (state.saved.seen or (last.source in sources and sources[last.source].trusted)):
        alarms.set(state.tank, AlarmKind.NEEDS_LOOK, None)


def alarm_if_dose_short(state: TankState, alarms: Alarms, now: Moment, day_is_over: bool) -> None:
    """Today's dose is judged once the day has no meal left. Each further short day is sent again."""
    last = now.day - timedelta(not day_is_over)
    short = sorted(
        (day, f"On {day}, {grams:.0f} g of the {course.dose_g:.0f} g dose of {course.medicine} was given.")
        for course in state.treatments.courses
        for day, grams in short_days(course, state.meals, last).items()
    )
    detail = " ".join(words for _, words in short)
    alarms.set(state.tank, AlarmKind.DOSE_SHORT, detail, severity=short[-1][0].toordinal() if short else 0)


def alarm_if_unfed(state: TankState, alarms: Alarms, now: Moment) -> None:
    """A day without feed is an alarm whatever the cause, unless the tank is empty or on a planned fast."""
    excused, fed_run_s = not state.stock.fish_count or state.fasting_on(now.day), state.saved.fed_run_s
    if fed_run_s is None or (excused and now.run_s - fed_run_s > HOUR_S):
        state.count_as_fed(fed_run_s := now.run_s)
    days = int((now.run_s - fed_run_s - LATE_S) // DAY_S)
    detail = f"The fish have had no feed for {'a day' if days == 1 else f'{days} days'}."
    if state.saved.paused:
        detail += " The tank is paused."
    elif alarms.is_raised(state.tank, AlarmKind.NO_RESPONSE):
        detail += " Nothing answered the tastes that were offered."
    alarms.set(state.tank, AlarmKind.NOT_FED, detail if days > 0 else None, severity=days - 1)
