"""Feed that no meal ordered: a relay that is stuck on or came on by itself, or a second controller's."""

import math
from dataclasses import replace

from feedctl.control.alarms import AlarmKind
from feedctl.control.records import DAY_S, Kind, MealRecord, Reason
from feedctl.service.context import Context
from feedctl.service.state.tank_state import TankState

OVER_AFTER_S = 5.0  # at rest. Runs that are closer together make one record


class UnaskedRun:
    """Counts the time as feed, from the last moment at which the feeder is known to have been off."""

    def __init__(self, context: Context, state: TankState) -> None:
        self.record: MealRecord | None = None  # while it lasts
        self._state, self._context = state, context
        self._counted_to_s: float | None = None  # None while the feeder's state is unknown
        self._running, self._ran_s, self._seen_s = False, 0.0, 0.0
        self._rate_g_s = 0.0

    def running(self, ordered_until_s: float, rate_g_s: float) -> None:
        """The time up to `ordered_until_s` is a meal's, and has been counted there."""
        now_s, now = self._context.steady_s(), self._context.now()
        if self.record is None:
            note = "It ran without being told to."
            self.record, self._ran_s = self._state.new_meal(Kind.UNASKED, now, note=note), 0.0
        self._running, self._rate_g_s = True, rate_g_s
        self._counted_to_s = max(self._counted_to_s or now_s, ordered_until_s)
        self._count(self.record)

    def at_rest(self) -> None:
        if self.record and self._running:
            self._count(self.record)
        self._running, self._counted_to_s = False, self._context.steady_s()
        if self._counted_to_s - self._seen_s >= OVER_AFTER_S:
            self.end()
        for alarm in self._context.alarms.active(self._state.tank):
            if (
                alarm.kind is AlarmKind.UNASKED_RUN
                and self._context.host.wall_s() - (alarm.told_s or 0) > DAY_S
            ):
                self._context.alarms.clear(self._state.tank, alarm.kind)

    def lost(self) -> None:
        """Its power may have been cut, so the time for which it is silent is not counted."""
        self._running, self._counted_to_s = False, None
        self.end()

    def end(self) -> None:
        if record := self.record:
            self.record = None
            self._state.write(
                replace(record, ended_s=self._context.host.wall_s(), reason=Reason.FEEDER_FAULT)
            )
            detail = f"The feeder ran for up to {record.lasted_s:.0f} s without being told to. "
            detail += f"That is counted as {record.grams:.0f} g of feed."
            self._context.alarms.report(self._state.tank, AlarmKind.UNASKED_RUN, detail, cause="ran")

    def _count(self, record: MealRecord) -> None:
        self._seen_s = now_s = self._context.steady_s()
        self._ran_s += max(0.0, now_s - (self._counted_to_s or now_s))
        self._counted_to_s = now_s
        grams = round(min(self._ran_s * self._rate_g_s, self._state.config.hopper_g or math.inf), 2)
        self.record = replace(record, grams=grams, lasted_s=self._ran_s, run_s=self._context.now().run_s)
        self._state.write(self.record)
