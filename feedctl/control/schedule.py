"""Which scheduled meals are still owed. A meal is (tank, the farm's date, slot)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import pairwise

from feedctl.control.records import HOUR_S, MealRecord, Moment

GRACE_S = HOUR_S
LAST_CALL_S = 60.0  # before the grace ends: whatever may only delay a meal gives way
LOOK_BACK_DAYS = 7


@dataclass(frozen=True)
class Slot:
    day: date
    at: time
    due_s: float
    next_due_s: float

    def deadline_s(self, gap_s: float, postponed: bool) -> float:
        """A late meal gives way to the next. One that the water postponed lasts until a gap before it."""
        grace_s = min(self.due_s + GRACE_S, self.next_due_s)
        return max(grace_s, self.next_due_s - gap_s) if postponed else grace_s

    def last_call(self, wall_s: float, gap_s: float = 0.0, postponed: bool = False) -> bool:
        return wall_s >= self.deadline_s(gap_s, postponed) - LAST_CALL_S


def timetable_of(times: Iterable[time]) -> str:
    return " ".join(at.isoformat() for at in sorted(times))


def due_s(day: date, at: time, zone: tzinfo) -> float:
    """A time that the clocks skip falls an hour later; one that they repeat falls on its first showing."""
    return datetime.combine(day, at, zone).timestamp()


def open_slots(times: Sequence[time], zone: tzinfo, meals: Sequence[MealRecord], now: Moment) -> list[Slot]:
    """The slots of the last week, today and tomorrow that have no record, in order."""
    days = [now.day + timedelta(offset) for offset in range(-LOOK_BACK_DAYS, 3)]
    every = sorted((due_s(day, at, zone), day, at) for day in days for at in times)
    standing = [
        meal for meal in meals if meal.slot_day and meal.slot_day >= days[0] and meal.date_is_valid(now)
    ]
    free = {day: _free_times(times, [meal for meal in standing if meal.slot_day == day]) for day in days[:-1]}
    return [
        Slot(day, at, this_s, next_s)
        for (this_s, day, at), (next_s, _, _) in pairwise(every)
        if at in free.get(day, ())
    ]


def _free_times(times: Sequence[time], meals: Sequence[MealRecord]) -> set[time]:
    """A meal whose time has been edited away takes the nearest time that has been added since."""
    free = set(times) - {meal.slot for meal in meals}
    for meal in meals:
        if meal.slot is not None and meal.slot not in times and meal.served:
            added = [at for at in free if at.isoformat() not in meal.timetable.split()]
            distances = sorted((abs(seconds_of(at) - seconds_of(meal.slot)), at) for at in added)
            free -= {at for _, at in distances[:1]}
    return free


def seconds_of(at: time) -> int:
    return 3600 * at.hour + 60 * at.minute + at.second
