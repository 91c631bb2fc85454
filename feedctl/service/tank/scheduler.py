"""Serves a tank's scheduled meals, and writes down why when it cannot."""

import math
from collections.abc import Callable
from dataclasses import replace
from datetime import time

from feedctl.control.guard import Refusal
from feedctl.control.records import Moment, Reason
from feedctl.control.running_time import EARLIEST_S
from feedctl.control.schedule import GRACE_S, Slot, due_s, open_slots, timetable_of
from feedctl.service.context import Context
from feedctl.service.state.tank_state import TankState

SET_BACK_S = 120.0


class Scheduler:
    def __init__(
        self,
        context: Context,
        state: TankState,
        serve: Callable[[Slot, Moment], Refusal | None],
        miss: Callable[[Slot, Moment, Refusal], None],
    ) -> None:
        """`serve` starts the meal, or says why it must wait. `miss` records one whose time has run out."""
        self.waiting: Refusal | None = None
        self._context = context
        self._state, self._serve, self._miss = state, serve, miss
        self._zone = context.config.timezone
        self._slots: list[Slot] = []
        self._made_from: object = None
        self._refused: dict[Slot, Refusal] = {}
        last = state.meals[-1] if state.meals else None
        self._clock_ahead_s = (
            (last.ended_s or last.started_s) - last.run_s if last else -math.inf
        )  # of running time
        self._wrong_from_s = math.inf

    def next_slot(self) -> Slot | None:
        return self._slots[0] if self._slots else None

    def check(self, now: Moment) -> None:
        state = self._state
        self.waiting = None
        for slot in self._owed(now):
            if slot.due_s > now.wall_s:
                break
            postponed = state.saved.postponed_due_s == slot.due_s
            if state.fasting_on(slot.day):
                self._miss(slot, now, Refusal(Reason.FASTING))
            elif now.wall_s >= slot.deadline_s(60 * state.config.gap_min, postponed):
                refusal = self._refused.get(slot, Refusal(Reason.WATER if postponed else Reason.MISSED))
                self._miss(
                    slot,
                    now,
                    replace(refusal, detail=f"It was due {slot.day} {slot.at:%H:%M}. {refusal.detail}"),
                )
            else:
                self._try(slot, now)
                break

    def _try(self, slot: Slot, now: Moment) -> None:
        self.waiting = self._serve(slot, now)
        self._refused = {slot: self.waiting} if self.waiting else {}
        if self.waiting and self.waiting.reason is Reason.WATER:
            self._state.postpone(slot)

    def _owed(self, now: Moment) -> list[Slot]:
        state = self._state
        times = state.config.meals if state.stock.fish_count else ()
        self._notice_a_set_back(now)
        from_s, set_back_to_s = self._owed_from_s(timetable_of(times), now), state.saved.set_back_to_s
        # The hour is in the key because a record stops standing, or starts again, as the clock moves.
        made_from = state.edition, times, now.day, now.wall_s // 3600, from_s, set_back_to_s
        if made_from != self._made_from:
            self._made_from = made_from
            # What was already past when the clock went back does not come round again, to be missed.
            past = {(meal.slot_day, meal.slot) for meal in state.meals}
            self._slots = [
                slot
                for slot in open_slots(times, self._zone, state.meals, now)
                if slot.due_s > from_s and not (slot.due_s < set_back_to_s and (slot.day, slot.at) in past)
            ]
        return self._slots

    def _notice_a_set_back(self, now: Moment) -> None:
        before_s, self._clock_ahead_s = self._clock_ahead_s, now.wall_s - now.run_s
        if self._clock_ahead_s < before_s - SET_BACK_S:
            self._state.note_clock_set_back(now.wall_s - GRACE_S)

    def _owed_from_s(self, timetable: str, now: Moment) -> float:
        """A new tank is owed nothing from before its first hour, nor an edited one from before today."""
        saved = self._state.saved
        owed_from_s, in_the_future = saved.owed_from_s, saved.owed_from_s > now.wall_s + SET_BACK_S
        if in_the_future and timetable == saved.timetable and self._context.clock_surely_wrong:
            # Not stored, so that what is missed meanwhile is written down once the clock is right.
            self._wrong_from_s = min(self._wrong_from_s, now.wall_s - GRACE_S)
            return self._wrong_from_s
        self._wrong_from_s = math.inf
        was_unset = owed_from_s < EARLIEST_S <= now.wall_s - GRACE_S
        if timetable and (not saved.timetable or was_unset or in_the_future):
            owed_from_s = now.wall_s - GRACE_S
        elif timetable != saved.timetable:
            owed_from_s = max(owed_from_s, min(due_s(now.day, time(), self._zone) - 1, now.wall_s - GRACE_S))
        self._state.set_timetable(timetable, owed_from_s)
        return owed_from_s
