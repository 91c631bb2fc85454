"""The meals that a tank keeps in memory. Portions are too many to keep for long, so older ones become totals."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from typing import Self

from feedctl.control.ration.intake import HISTORY_DAYS, Served
from feedctl.control.records import DAY_S, HOUR_S, PORTION_OF_DAY, Kind, MealRecord, Moment, Reason
from feedctl.control.schedule import LOOK_BACK_DAYS
from feedctl.store.ledger import Ledger

# All in running time.
KEPT_S = (HISTORY_DAYS + 1) * DAY_S
PORTIONS_KEPT_S = (LOOK_BACK_DAYS + 2) * DAY_S  # or the scheduler would take them for missed
LAST_DAY_S = 27 * HOUR_S  # the longest date, and the hour by which a clock may go back within it

KEPT_MEALS = 20_000  # 61 days of 288 meals and more, so that a start takes no longer as the years pass
SPARE_ROWS = 1000  # before the recent meals, where one that a crash left open may lie

# The parameters are the tank, the running time and the time by the clock.
_NEWEST = f"""tank = ?1 AND rowid > coalesce(
    (SELECT rowid FROM meals WHERE tank = ?1 ORDER BY rowid DESC LIMIT 1 OFFSET (
        SELECT min({KEPT_MEALS}, count(*) + {SPARE_ROWS}) FROM meals INDEXED BY ended_meals
        WHERE tank = ?1 AND ended_s IS NOT NULL AND run_s > ?2 - {KEPT_S})), 0)"""
_TOTALLED = f"""kind = '{Kind.SCHEDULED}' AND share > 0 AND share < {PORTION_OF_DAY} AND ended_s IS NOT NULL
    AND medicine = '' AND run_s <= ?2 - {PORTIONS_KEPT_S}"""
_KEPT = f"{_NEWEST} AND (run_s > ?2 - {KEPT_S} OR ended_s IS NULL) AND NOT ({_TOTALLED})"
# As `Served.of` reads them.
_TOTALS = f"""SELECT slot_day, iif(reason = '{Reason.RATION}' AND policy != 'timer', '{Reason.CAP}', reason),
    keen_at_cap, ordinary, sum(grams), sum(share), sum(ration_g) FROM meals
    WHERE {_NEWEST} AND {_TOTALLED} AND run_s > ?2 - {KEPT_S}
    AND (?2 - run_s) - (?3 - ended_s) < {HOUR_S} GROUP BY 1, 2, 3, 4"""


class RecentMeals:
    def __init__(self, meals: list[MealRecord], totals: Iterable[tuple[date, Served]], now: Moment) -> None:
        self.all = meals  # oldest first
        self.last_day = meals  # all that the caps, the gap and today's total can depend on
        self.totals: dict[date, list[Served]] = defaultdict(list)  # of the portions that have left `all`
        for day, served in totals:
            self.totals[day].append(served)
        self._let_go(now)

    @classmethod
    def read(cls, ledger: Ledger, tank: str, now: Moment) -> Self:
        rows = ledger.query(_TOTALS, tank, now.run_s, now.wall_s)
        totals = [
            (
                date.fromisoformat(day),
                Served(
                    grams, share, Reason(reason), bool(keen), bool(ordinary), ration_g=ration_g, portion=True
                ),
            )
            for day, reason, keen, ordinary, grams, share, ration_g in rows
        ]
        return cls(ledger.select(MealRecord, _KEPT, tank, now.run_s, last=KEPT_MEALS), totals, now)

    def put(self, meal: MealRecord, now: Moment) -> bool:
        """Adds a meal or replaces it. Returns whether it is new."""
        if _replace_in(self.all, meal):
            _replace_in(self.last_day, meal)
            return False
        self._let_go(now)
        self.all.append(meal)
        self.last_day.append(meal)
        return True

    def _let_go(self, now: Moment) -> None:
        kept, totalled_s, forgotten_s = [], now.run_s - PORTIONS_KEPT_S, now.run_s - KEPT_S
        for meal in self.all:
            if meal.run_s > totalled_s or meal.ended_s is None:
                kept.append(meal)
            elif meal.is_portion and not meal.medicine:  # a course is counted from its own meals
                self._add_to_totals(meal, now)
            elif meal.run_s > forgotten_s:
                kept.append(meal)
        self.all = kept[-KEPT_MEALS:]
        self.last_day = [
            one for one in self.last_day if one.run_s > now.run_s - LAST_DAY_S or not one.ended_s
        ]
        for day in sorted(self.totals)[:-HISTORY_DAYS]:
            del self.totals[day]

    def _add_to_totals(self, meal: MealRecord, now: Moment) -> None:
        if not meal.date_is_valid(now):
            return
        new, totals = Served.of(meal), self.totals[meal.slot_day or meal.day]
        for index, old in enumerate(totals):
            if (old.reason, old.keen_at_cap, old.ordinary) == (new.reason, new.keen_at_cap, new.ordinary):
                totals[index] = replace(
                    old,
                    grams=old.grams + new.grams,
                    share=old.share + new.share,
                    ration_g=old.ration_g + new.ration_g,
                )
                return
        totals.append(new)


def _replace_in(meals: list[MealRecord], meal: MealRecord) -> bool:
    for index in reversed(range(len(meals))):
        if meals[index].id == meal.id:
            meals[index] = meal
            return True
    return False
