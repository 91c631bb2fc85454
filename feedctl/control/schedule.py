"""A tank's timetable, and which of its meals are still owed. A meal is (tank, the farm's date, slot)."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import pairwise

from feedctl.control.records import DAY_S, HOUR_S, PORTION_OF_DAY, MealRecord, Moment

GRACE_S = HOUR_S
LAST_CALL_S = 60.0  # this long before the grace ends, a meal is no longer delayed
LOOK_BACK_DAYS = 7
USUAL_GAP_S = 30 * 60.0


@dataclass(frozen=True)
class MealWindow:
    """A meal every so often, from `first` through `last`. With the two alike, it goes on all day."""

    first: time
    last: time
    every_min: int

    def __str__(self) -> str:
        return f"every {self.every_min} min from {self.first:%H:%M} to {self.last:%H:%M}"

    @property
    def times(self) -> list[time]:
        from_s, every_s = seconds_of(self.first), 60 * self.every_min
        span_s = int((seconds_of(self.last) - from_s) % DAY_S or DAY_S - every_s)
        return [time(s // 3600 % 24, s // 60 % 60) for s in range(from_s, from_s + span_s + 1, every_s)]


@dataclass(frozen=True, eq=False)
class Timetable:
    """Made by `timetable_of`, which hands out one object for the same meals."""

    shares: Mapping[time, float]  # each meal's part of the day's ration, in the order of the day
    text: str  # as the ledger keeps it

    def is_portion(self, at: time) -> bool:
        return self.shares[at] < PORTION_OF_DAY


@lru_cache(maxsize=256)
def timetable_of(meals: tuple[time | MealWindow, ...], shares: tuple[float, ...] | None = None) -> Timetable:
    """A window's share is for all of its meals together. Without shares, every meal is the same size."""
    weights: dict[time, float] = {}
    for index, times in enumerate(times_of_each(meals)):
        weights |= dict.fromkeys(times, shares[index] / len(times) if shares else 1.0)
    total = sum(weights.values())
    words = (
        f"{one.first}-{one.last}/{one.every_min}" if isinstance(one, MealWindow) else str(one)
        for one in meals
    )
    return Timetable({at: weights[at] / total for at in sorted(weights)}, " ".join(sorted(words)))


def times_of_each(meals: Sequence[time | MealWindow]) -> list[list[time]]:
    """Where one window ends as another starts, that meal belongs to the later one."""
    starts = {one.first for one in meals if isinstance(one, MealWindow)}
    return [
        [at for at in one.times if at == one.first or at != one.last or at not in starts]
        if isinstance(one, MealWindow)
        else [one]
        for one in meals
    ]


@lru_cache(maxsize=256)
def _times_in(text: str) -> frozenset[time]:
    """The times of a timetable that the ledger has kept."""
    times = set()
    for word in text.split():
        span, _, every_min = word.partition("/")
        ends = [time.fromisoformat(end) for end in span.split("-")]
        times |= set(MealWindow(ends[0], ends[1], int(every_min)).times if every_min else ends)
    return frozenset(times)


@dataclass(frozen=True, slots=True)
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


def due_s(day: date, at: time, zone: tzinfo) -> float:
    """A time that the clocks skip falls an hour later. One that they repeat falls on its first occurrence."""
    return datetime.combine(day, at, zone).timestamp()


@lru_cache(maxsize=512)
def _dues_s(timetable: Timetable, day: date, zone: tzinfo) -> dict[time, float]:
    """A time that the clocks skip is left out where it would then crowd another meal, as in a window."""
    dues_s = {at: due_s(day, at, zone) for at in timetable.shares}
    skipped = {at for at, at_s in dues_s.items() if datetime.fromtimestamp(at_s, zone).time() != at}
    shown_s = [at_s for at, at_s in dues_s.items() if at not in skipped]
    crowding = {at for at in skipped if any(abs(dues_s[at] - at_s) < USUAL_GAP_S for at_s in shown_s)}
    return {at: dues_s[at] for at in sorted(dues_s.keys() - crowding, key=dues_s.__getitem__)}


def open_slots(timetable: Timetable, zone: tzinfo, meals: Sequence[MealRecord], now: Moment) -> list[Slot]:
    """The slots of the last week, today and tomorrow that have no record, in order."""
    days = [now.day + timedelta(offset) for offset in range(-LOOK_BACK_DAYS, 3)]
    standing = defaultdict(list)
    for meal in meals:
        if meal.slot_day and meal.slot_day >= days[0] and meal.date_is_valid(now):
            standing[meal.slot_day].append(meal)
    slots = []
    for day, next_day in pairwise(days):
        if free := _free_times(timetable, standing[day]):
            dues_s = _dues_s(timetable, day, zone)
            nexts_s = [*dues_s.values(), *_dues_s(timetable, next_day, zone).values()][1:]
            pairs = zip(dues_s.items(), nexts_s, strict=False)
            slots += [Slot(day, at, at_s, next_s) for (at, at_s), next_s in pairs if at in free]
    return slots


def slots_of(meal: MealRecord) -> list[time]:
    """The times that a record stands for: its own, or those of a run of portions that were missed together."""
    if meal.slot is None or meal.last_slot is None:
        return [] if meal.slot is None else [meal.slot]
    return times_between(meal.timetable, meal.slot, meal.last_slot)


def times_between(timetable: str, first: time, last: time) -> list[time]:
    return [at for at in _times_in(timetable) if first <= at <= last]


def _free_times(timetable: Timetable, meals: Sequence[MealRecord]) -> set[time]:
    """A meal whose time has been edited away takes the nearest time that has been added since.

    After several edits, other meals may hold all of those. It then takes any time, unless the day now has fewer meals.

    An edit to a window changes the size of its meals too. There, the share of the day that is already recorded
    takes as many added times as it is worth.
    """
    shares = timetable.shares
    free = shares.keys() - {at for meal in meals for at in slots_of(meal)}
    spare_share, added = 0.0, {}
    for meal in meals:
        if meal.slot is None or meal.timetable == timetable.text:
            continue
        if meal.timetable not in added:
            added[meal.timetable] = sorted(free - _times_in(meal.timetable))
        times = added[meal.timetable]
        if "/" in meal.timetable + timetable.text:
            spare_share += meal.share - sum(shares.get(at, 0.0) for at in slots_of(meal))
            while (at := _nearest(times, meal.slot, free)) is not None and spare_share > shares[at] / 2:
                spare_share -= shares[at]
                free.remove(at)
        elif meal.served and meal.slot not in shares:
            at = _nearest(times, meal.slot, free)
            if at is None and len(shares) >= len(_times_in(meal.timetable)):
                at = _nearest(sorted(free), meal.slot, free)
            free -= {at}
    return free


def _nearest(times: list[time], to: time, free: set[time]) -> time | None:
    """Of `times`, which are in order. Those that it finds to be no longer free are dropped from the list."""
    while times:
        place = bisect_left(times, to)
        at = min(times[max(0, place - 1) : place + 1], key=lambda at: abs(seconds_of(at) - seconds_of(to)))
        if at in free:
            return at
        times.remove(at)
    return None


def seconds_of(at: time) -> int:
    return 3600 * at.hour + 60 * at.minute + at.second
