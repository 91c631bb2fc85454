"""Which fish may not yet be harvested, because of a medicine that they had in this tank or in an earlier one.

Every doubt is settled toward a longer wait. Where treated fish were mixed with others, all are in withdrawal. The
count starts on the day after the course's last, and takes only whole days. A day with no measured temperature adds
no degree-days, and a day on which the fish were in two tanks adds the colder one's.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from feedctl.control.books.treatments import Course
from feedctl.control.quantities import Quantity
from feedctl.control.ration.batches import Stay, stays_of
from feedctl.control.ration.stock import Change, StockHistory, StockRecord

OUTLOOK_DAYS = 7  # the coldest of so many recent days stands for those to come
LONGEST_OUTLOOK_DAYS = 3650
UNEXPLAINED_SHARE = 0.1  # a count that misses more of the fish than this may stand for a harvest
_DAY = timedelta(1)


@dataclass(frozen=True)
class Withdrawal:
    course: Course
    clear_on: date | None  # the first day of harvest: an estimate while degree-days are left
    degree_days_left: float = 0.0
    unmeasured_days: int = 0

    @property
    def words(self) -> str:
        medicine = self.course.medicine
        if not self.degree_days_left:
            return f"{medicine}: no harvest before {self.clear_on}."
        words = f"{medicine}: {math.ceil(self.degree_days_left):,} degree-days to go"
        words += f", to about {self.clear_on}." if self.clear_on else "."
        if days := self.unmeasured_days:
            words += f" No temperature was measured on {days} day{'s' * (days > 1)}, which added none."
        return words


@dataclass(frozen=True)
class MedicineBook:
    histories: Mapping[str, StockHistory]
    courses: Sequence[Course]
    readings: Mapping[str, Mapping[date, Mapping[Quantity, float]]]  # each tank's daily means

    def courses_had(self, stays: Iterable[Stay]) -> list[Course]:
        stays = list(map(self._from_the_start, stays))
        return [
            course
            for course in self.courses
            if any(
                stay.tank == course.tank and stay.first <= course.until and course.since <= stay.last
                for stay in stays
            )
        ]

    def _from_the_start(self, stay: Stay) -> Stay:
        """The fish that opened a tank's records may have been treated there before that."""
        first = self.histories[stay.tank].first
        return stay._replace(first=date.min) if first.fish_count and stay.first <= first.day else stay

    def withdrawals(self, tank: str, day: date) -> list[Withdrawal]:
        if not self.courses or tank not in self.histories:
            return []
        stays = stays_of(self.histories, tank, day)
        found = (self._withdrawal(course, stays, day) for course in self.courses_had(stays))
        return [one for one in found if one]

    def at_harvest(self, record: StockRecord, history: StockHistory | None = None) -> list[Withdrawal]:
        """Of the fish that a record takes out. `history` has it, and any others that are not stored yet."""
        if not self.courses or record.change not in (Change.HARVEST, Change.COUNT):
            return []
        history = history or self.histories[record.tank]
        index = next((n for n, step in enumerate(history.steps) if step.record.id == record.id), None)
        if index is None:
            return []
        _, before, after = history.steps[index]
        spared = UNEXPLAINED_SHARE * before.fish_count if record.change is Change.COUNT else 0
        if before.fish_count - after.fish_count <= spared:
            return []
        steps = history.steps[:index]
        earlier = replace(history, records=[step.record for step in steps], steps=steps)
        book = replace(self, histories={**self.histories, record.tank: earlier})
        return book.withdrawals(record.tank, record.day)

    def _withdrawal(self, course: Course, stays: list[Stay], today: date) -> Withdrawal | None:
        stays = list(map(self._from_the_start, stays))
        clear_on = course.until + timedelta(course.withdrawal_days + 1)
        left, unmeasured, day = course.withdrawal_degree_days, 0, course.until + _DAY
        while left > 0 and day < today:
            temp_c = self._temp_c(stays, day)
            left, unmeasured, day = left - (temp_c or 0.0), unmeasured + (temp_c is None), day + _DAY
        if left <= 0:
            return Withdrawal(course, clear_on) if today < clear_on else None
        lately = (self._temp_c(stays, today - timedelta(back)) for back in range(OUTLOOK_DAYS + 1))
        temp_c = min((one for one in lately if one is not None), default=0.0)
        if left > temp_c * LONGEST_OUTLOOK_DAYS:
            return Withdrawal(course, None, left, unmeasured)
        return Withdrawal(course, max(clear_on, day + timedelta(math.ceil(left / temp_c))), left, unmeasured)

    def _temp_c(self, stays: list[Stay], day: date) -> float | None:
        tanks = {stay.tank for stay in stays if stay.first <= day <= stay.last}
        figures = [self.readings.get(tank, {}).get(day, {}) for tank in tanks]
        measured = [one[Quantity.WATER_TEMP] for one in figures if Quantity.WATER_TEMP in one]
        return max(0.0, min(measured)) if measured and len(measured) == len(tanks) else None


def words_of(withdrawals: Iterable[Withdrawal]) -> str:
    return " ".join(one.words for one in withdrawals)
