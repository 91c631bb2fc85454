"""Serves a tank's scheduled meals, and writes down why when it cannot."""

import math
from collections.abc import Callable
from dataclasses import replace
from datetime import time

from feedctl.control.guard import Refusal
from feedctl.control.records import DAY_S, Moment, Reason
from feedctl.control.running_time import EARLIEST_S
from feedctl.control.schedule import GRACE_S, LOOK_BACK_DAYS, Slot, due_s, open_slots, slots_of, timetable_of
from feedctl.service.context import Context
from feedctl.service.state.tank_state import TankState

SET_BACK_S = 120.0


class Scheduler:
    def __init__(
        self,
        context: Context,
        state: TankState,
        serve: Callable[[Slot, Moment], Refusal | None],
        miss: Callable[[list[Slot], Moment, Refusal], None],
    ) -> None:
        """`serve` starts the meal, or says why it must wait. `miss` records those whose time has run out."""
        self.waiting: Refusal | None = None
        self._context = context
        self._state, self._serve, self._miss = state, serve, miss
        self._zone = context.config.timezone
        self._slots: list[Slot] = []
        self._made_from: object = None
        self._refused: dict[Slot, Refusal] = {}
        last = state.meals[-1] if state.meals else None
        # How far the clock is ahead of the running time.
        self._clock_ahead_s = (last.ended_s or last.started_s) - last.run_s if last else -math.inf
        self._wrong_from_s = math.inf

    @property
    def owed(self) -> list[Slot]:
        """Through tomorrow."""
        return self._slots

    def next_slot(self) -> Slot | None:
        return self._slots[0] if self._slots else None

    def follow_timetable(self, now: Moment) -> None:
        """Brings `next_slot` up to date, and serves nothing."""
        self._owed(now)

    def check(self, now: Moment) -> None:
        state, owed = self._state, self._owed(now)
        over = [
            (slot, refusal)
            for slot, refusal in self._refused.items()
            # An edit of the meal times ends what was owed from earlier days, such as a postponed meal.
            if slot.day < now.day and all((one.day, one.at) != (slot.day, slot.at) for one in owed)
        ]
        self.waiting = due = None
        for slot in owed:
            if slot.due_s > now.wall_s:
                break
            postponed = state.saved.postponed_due_s == slot.due_s
            if state.fasting_on(slot.day):
                over.append((slot, Refusal(Reason.FASTING)))
            elif now.wall_s >= slot.deadline_s(state.config.gap_s, postponed):
                over.append(
                    (slot, self._refused.get(slot, Refusal(Reason.WATER if postponed else Reason.MISSED)))
                )
            else:
                due = slot
                break
        for slots, refusal in self._runs(over):
            when = f"It was due {slots[0].day} {slots[0].at:%H:%M}."
            if len(slots) > 1:
                when = f"{len(slots)} portions were due {slots[0].day} {slots[0].at:%H:%M} to {slots[-1].at:%H:%M}."
            fasting = refusal.reason is Reason.FASTING
            self._miss(
                slots, now, refusal if fasting else replace(refusal, detail=f"{when} {refusal.detail}")
            )
        self._refused = {}
        if due:
            self._try(due, now)

    def take_over(self, old: "Scheduler") -> None:
        """From before the tank's restart, so that a meal which was waiting is missed for its true reason."""
        self._refused = old._refused

    def _runs(self, over: list[tuple[Slot, Refusal]]) -> list[tuple[list[Slot], Refusal]]:
        """Portions that were missed one after another, on one date and for one reason, are one failure."""
        runs: list[tuple[list[Slot], Refusal]] = []
        is_portion = self._state.config.timetable.is_portion
        for slot, refusal in over:
            last = runs[-1][0][-1] if runs and runs[-1][1] == refusal else None
            follows = last and (last.day, last.next_due_s) == (slot.day, slot.due_s) and last.at < slot.at
            if last and follows and is_portion(last.at) and is_portion(slot.at):
                runs[-1][0].append(slot)
            else:
                runs.append(([slot], refusal))
        return runs

    def _try(self, slot: Slot, now: Moment) -> None:
        self.waiting = self._serve(slot, now)
        self._refused = {slot: self.waiting} if self.waiting else {}
        if self.waiting and self.waiting.reason is Reason.WATER:
            self._state.postpone(slot)

    def _owed(self, now: Moment) -> list[Slot]:
        state = self._state
        timetable = state.config.timetable if state.stock.fish_count else timetable_of(())
        self._notice_a_set_back(now)
        from_s, set_back_to_s = self._owed_from_s(timetable.text, now), state.saved.set_back_to_s
        # The hour is in the key because a record's date can become invalid, or valid again, as the clock moves.
        made_from = state.edition, timetable, now.day, now.wall_s // 3600, from_s, set_back_to_s
        if made_from != self._made_from:
            self._made_from = made_from
            # Meals that were already past when the clock went back must not come due again and count as missed.
            was_set_back = now.wall_s - set_back_to_s < (LOOK_BACK_DAYS + 2) * DAY_S
            past = {(meal.slot_day, at) for meal in state.meals if was_set_back for at in slots_of(meal)}
            self._slots = [
                slot
                for slot in open_slots(timetable, self._zone, state.meals, now)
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
