"""The alarms that follow from how meals went, so that fish are never starved in silence."""

from feedctl.control.alarms import AlarmKind
from feedctl.control.reasons import WHOLE, Reason
from feedctl.control.records import HOUR_S, Kind, MealRecord, Moment
from feedctl.service.book import Book

OWN_ALARM = {Reason.BLIND: AlarmKind.MEAL_BLIND, Reason.NO_RESPONSE: AlarmKind.NO_RESPONSE}
UNFED_S = 26 * HOUR_S  # a day, and room for a late meal on the day when the clocks go back


def conclude(book: Book, meal: MealRecord) -> None:
    """Writes a meal that has ended. A whole one clears the alarms that earlier ones raised."""
    book.write(meal)
    alarms = book.station.alarms
    if meal.kind in (Kind.CALIBRATION, Kind.HAND) or meal.reason in (None, Reason.FASTING):
        return
    assert meal.reason
    why = f"{meal.reason.words} {meal.note}".strip()
    if meal.reason in WHOLE:
        alarms.clear(book.tank, AlarmKind.MEAL_MISSED, AlarmKind.MEAL_CUT, *OWN_ALARM.values())
    elif not meal.served:
        alarms.set(book.tank, AlarmKind.MEAL_MISSED, f"A meal was missed. {why}")
    elif kind := OWN_ALARM.get(meal.reason):
        alarms.set(book.tank, kind, why)
    else:
        alarms.set(book.tank, AlarmKind.MEAL_CUT, f"A meal was cut short at {meal.grams:.0f} g. {why}")


def watch_for_hunger(book: Book, now: Moment) -> None:
    """A day without feed is an alarm whatever the cause, unless the tank is empty or on a planned fast."""
    memory = book.memory
    excused = not book.stock.fish_count or book.fasting_on(now.day)
    if memory.fed_run_s is None or (excused and now.run_s - memory.fed_run_s > HOUR_S):
        memory.fed_run_s = now.run_s
        book.save()
    unfed = now.run_s - memory.fed_run_s > UNFED_S
    detail = "The fish have had no feed for a day." + (" The tank is paused." if memory.paused else "")
    book.station.alarms.set(book.tank, AlarmKind.NOT_FED, detail if unfed else None)
