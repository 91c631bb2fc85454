"""Whether a tank can be fed now, and when it will be. It asks the guard, so it says what a meal would find."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

from feedctl.control import guard
from feedctl.control.guard import Limits, Refusal
from feedctl.control.records import CAP_WINDOW_S, Moment, Reason
from feedctl.control.schedule import due_s
from feedctl.service.context import Context
from feedctl.service.state.tank_state import TankState
from feedctl.service.tank.admission import Admission
from feedctl.service.tank.ration import Ration
from feedctl.service.tank.scheduler import Scheduler

RECHECK_S = 60.0  # for what the other tanks of a loop have eaten


@dataclass(frozen=True)
class Readiness:
    refusal: Refusal | None = None  # what a meal that was asked for now would get
    until_s: float | None = None  # None while a person, or the water, must end that
    next_meal_s: float | None = None


class ReadinessCheck:
    def __init__(
        self, context: Context, state: TankState, ration: Ration, admission: Admission, scheduler: Scheduler
    ) -> None:
        self._state, self._ration, self._admission, self._scheduler = state, ration, admission, scheduler
        self._zone = context.config.timezone
        self._made_from: object = None
        self._readiness, self._expires_s = Readiness(), 0.0

    def at(self, now: Moment, feeding: bool) -> Readiness:
        state = self._state
        made_from = (
            (state.edition, state.treatments, self._ration.today, self._admission.conditions(now)),
            (self._scheduler.next_slot(), feeding, now.wall_s // RECHECK_S),
        )
        if made_from != self._made_from or now.wall_s >= self._expires_s:
            refusal = None if feeding else self._refusal(now, state.fasting_on(now.day))
            free_s = self._free_from_s(now) if refusal else now.wall_s
            until_s = free_s if refusal else None
            # Water recovers by itself, and a meal waits for it.
            in_doubt = free_s is None and guard.hold(replace(self._admission.conditions(now), fasting=False))
            next_s = None if in_doubt else self._next_meal_s(free_s or now.wall_s, now)
            self._readiness = Readiness(refusal, until_s and _whole_minute(until_s), next_s)
            self._made_from, self._expires_s = made_from, until_s or math.inf
        return self._readiness

    def _refusal(self, at: Moment, fasting: bool = False) -> Refusal | None:
        state, admission = self._state, self._admission
        ration_g = self._ration.today.ration_g / max(1, len(state.config.timetable.shares))
        conditions = replace(admission.conditions(at), fasting=fasting)
        limits = Limits(ration_g, ration_g, admission.day_caps(), state.config.gap_s, conditions)
        answer = guard.admit(limits, state.recent.last_day, at)
        if not isinstance(answer, Refusal):
            return Refusal(Reason.DOSED) if admission.dose_is_given(at) else None
        if answer.reason is Reason.DAY_CAP and not conditions.ledger_lost_today and not state.fed_today_g(at):
            return replace(
                answer, detail=f"{answer.detail} It holds over any 20 hours, so yesterday's feed counts."
            )
        # The guard's own words count the minutes down, and `until_s` says it once.
        return Refusal(Reason.TOO_SOON) if answer.reason is Reason.TOO_SOON else answer

    def _free_from_s(self, now: Moment) -> float | None:
        """A limit can lift only at midnight, when the gap ends, or as a meal leaves the cap's 20 hours."""
        meals = [meal for cap in self._admission.day_caps() for meal in cap.meals]
        waits_s = {0.0, self._start_s(now.day + timedelta(1)) - now.wall_s}
        for span_s in self._state.config.gap_s, CAP_WINDOW_S:
            waits_s |= {meal.run_s + span_s - now.run_s + 0.001 for meal in meals}
        moments = [self._after(now, wait_s) for wait_s in sorted(waits_s) if wait_s >= 0]
        first = bisect_left(moments, True, key=lambda moment: not self._refusal(moment))
        if first == len(moments):
            return None
        return max(moments[first].wall_s, self._start_s(self._first_fed_day(moments[first].day)))

    def _next_meal_s(self, from_s: float, now: Moment) -> float | None:
        state, slots = self._state, self._scheduler.owed
        for slot in slots:
            postponed = state.saved.postponed_due_s == slot.due_s
            if not state.fasting_on(slot.day) and from_s < slot.deadline_s(state.config.gap_s, postponed):
                return slot.due_s if from_s <= max(slot.due_s, now.wall_s) else _whole_minute(from_s)
        if not slots:
            return None
        day = self._first_fed_day(slots[-1].day + timedelta(1))
        return due_s(day, min(state.config.timetable.shares), self._zone)

    def _first_fed_day(self, day: date) -> date:
        while self._state.fasting_on(day):
            day += timedelta(1)
        return day

    def _start_s(self, day: date) -> float:
        return due_s(day, time(), self._zone)

    def _after(self, now: Moment, wait_s: float) -> Moment:
        wall_s = now.wall_s + wait_s
        return Moment(wall_s, now.run_s + wait_s, datetime.fromtimestamp(wall_s, self._zone).date())


def _whole_minute(wall_s: float) -> float:
    return 60.0 * math.ceil(wall_s / 60)
