"""Serves a tank's scheduled meals, and writes down why when it cannot."""

from collections.abc import Callable
from dataclasses import replace
from datetime import time

from feedctl.control.guard import Refusal
from feedctl.control.reasons import Reason
from feedctl.control.records import Moment
from feedctl.control.running_time import EARLIEST_S
from feedctl.control.schedule import GRACE_S, Slot, due_s, open_slots, timetable_of
from feedctl.service.book import Book

SET_BACK_S = 120.0


class Timetable:
    def __init__(
        self,
        book: Book,
        serve: Callable[[Slot, Moment], Refusal | None],
        miss: Callable[[Slot, Moment, Refusal], None],
    ) -> None:
        """`serve` starts the meal, or says why it must wait. `miss` records one whose time has run out."""
        self.waiting: Refusal | None = None
        self._book, self._serve, self._miss = book, serve, miss
        self._zone = book.station.config.timezone
        self._slots: list[Slot] = []
        self._made_from: object = None
        self._refused: dict[Slot, Refusal] = {}

    def next_slot(self) -> Slot | None:
        return self._slots[0] if self._slots else None

    def check(self, now: Moment) -> None:
        book = self._book
        self.waiting = None
        for slot in self._owed(now):
            if slot.due_s > now.wall_s:
                break
            postponed = book.memory.postponed_due_s == slot.due_s
            if book.fasting_on(slot.day):
                self._miss(slot, now, Refusal(Reason.FASTING))
            elif now.wall_s >= slot.deadline_s(60 * book.config.gap_min, postponed):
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
        if (
            self.waiting
            and self.waiting.reason is Reason.WATER
            and self._book.memory.postponed_due_s != slot.due_s
        ):
            self._book.memory.postponed_due_s = slot.due_s
            self._book.save()

    def _owed(self, now: Moment) -> list[Slot]:
        book = self._book
        times = book.config.meals if book.stock.fish_count else ()
        self._follow_edits(timetable_of(times), now)
        # The hour is in the key because a record stops standing, or starts again, as the clock moves.
        made_from = book.edition, times, now.day, now.wall_s // 3600, book.memory.owed_from_s
        if made_from != self._made_from:
            self._made_from = made_from
            slots = open_slots(times, self._zone, book.meals, now)
            self._slots = [slot for slot in slots if slot.due_s > book.memory.owed_from_s]
        return self._slots

    def _follow_edits(self, timetable: str, now: Moment) -> None:
        """A new tank is owed nothing from before its first hour, nor an edited one from before today."""
        memory = self._book.memory
        owed_from_s = memory.owed_from_s
        was_unset = owed_from_s < EARLIEST_S <= now.wall_s - GRACE_S
        if timetable and (not memory.timetable or was_unset or owed_from_s > now.wall_s + SET_BACK_S):
            owed_from_s = now.wall_s - GRACE_S
        elif timetable != memory.timetable:
            owed_from_s = max(owed_from_s, min(due_s(now.day, time(), self._zone) - 1, now.wall_s - GRACE_S))
        if (timetable, owed_from_s) != (memory.timetable, memory.owed_from_s):
            memory.timetable, memory.owed_from_s = timetable, owed_from_s
            self._book.save()
