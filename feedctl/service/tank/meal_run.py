"""Runs one meal. Feed is reserved in the ledger before it is leased, and every exit stops the feeder."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from feedctl.control.dose import WHOLE_SHARE
from feedctl.control.dosing import FeederCurve
from feedctl.control.guard import FROZEN_S, Allowance, DayCap
from feedctl.control.meal_plan import TICK_S
from feedctl.control.records import WHOLE, MealRecord, Reason
from feedctl.devices.bus import DeviceError
from feedctl.devices.drivers import LONGEST_PULSE_S
from feedctl.meal import SHORTEST_LEASE_S
from feedctl.service.context import Context
from feedctl.service.ledger_writer import LedgerError
from feedctl.service.state.tank_state import TankState
from feedctl.service.tank.feeder import FeederSupervisor
from feedctl.service.tank.sensors import Tick
from feedctl.service.tank.signals import MealSignals
from feedctl.service.tasks import Tasks

FEEDER_PATIENCE_S = 1.0
DISK_PATIENCE_S = 5.0
LEAST_GIVEN_SHARE, SHORT_BY_S = 0.85, 1.0  # a meal that is this much feed under that share was cut short


class MealRun:
    def __init__(
        self,
        context: Context,
        state: TankState,
        feeder: FeederSupervisor,
        curve: FeederCurve,
        signals: MealSignals,
        record: MealRecord,
        tasks: Tasks,
    ) -> None:
        meal = signals.meal
        self.meal, self.signals, self.record = meal, signals, record
        self.rate_g_s = 0.0
        self.trace: list[tuple[Tick, float]] = []  # each tick's samples, and the rate that they were taken at
        self.over = asyncio.Event()
        self.stop_confirmed = False
        self._context = context
        self._state, self._feeder, self._curve, self._tasks = state, feeder, curve, tasks
        self._meter, self._now_s = feeder.driver.meter, context.steady_s
        self._started_s = self._now_s()
        self._ticked_s: float | None = None
        self._meter.give_up_doubt()
        self._meter_start_g = self._meter.grams(self._now_s())
        self._unanswered_start_g = self._meter.unanswered_g
        self._top_g_s = max(meal.plan.max_rate_g_s, meal.plan.min_rate_g_s)
        pulse_s = max(LONGEST_PULSE_S, feeder.config.max_pulse_s or 0.0)
        self.allowance = Allowance(record.cap_g, record.cap_g, self._top_g_s, pulse_s, record.is_dose)
        self._starved_s = 0.0  # for how long the feeder has waited for the disk
        self._failing_since_s: float | None = None
        self._note = ""
        self.first_reservation = tasks.start(self._commit(self._write_reservation()))

    @property
    def grams(self) -> float:
        return max(0.0, self._meter.grams(self._now_s()) - self._meter_start_g)

    def keep_within(self, day_caps: Sequence[DayCap]) -> None:
        self.allowance = self.allowance.within(day_caps, self._context.now())

    def _write_reservation(self) -> MealRecord:
        grams = max(self.record.grams, self.allowance.to_reserve_g(self.grams))
        run_s = self._context.now().run_s
        self.record = replace(self.record, grams=grams, run_s=run_s, lasted_s=self._now_s() - self._started_s)
        self._state.write(self.record)
        return self.record

    async def _commit(self, record: MealRecord) -> None:
        try:
            await self._context.writer.commit(DISK_PATIENCE_S)
        except LedgerError as error:
            self.end(Reason.LEDGER_FAULT, f"{str(error).capitalize()}.")
        else:
            made_s = self._started_s + record.lasted_s
            self.allowance = replace(self.allowance, reserved_g=record.grams, reserved_s=made_s)

    def end(self, reason: Reason, note: str = "") -> None:
        """Ends the meal. If this is called more than once, the first reason is kept."""
        if not self.meal.finished:
            self.meal.end(reason)
            self._note = note
        self.over.set()

    async def tick(self, samples: Tick) -> None:
        if self.over.is_set() or not self.allowance.reserved_g:
            return
        now_s = self._now_s()
        self._check_health(now_s)
        wanted_g_s = 0.0
        if self.meal.elapsed_s or self._feeder.driver.is_ready:
            self.trace.append((samples, self.rate_g_s))
            wanted_g_s = self.meal.advance(self.signals.hear(samples, self.rate_g_s), self.grams)
        if self.meal.finished:
            self.over.set()
            return
        try:
            await self._feeder.driver.drive(
                wanted_g_s, self._curve, self.meal.plan.max_rate_g_s, self._left_g
            )
            self._failing_since_s = None
        except DeviceError as error:
            self._failing_since_s = self._failing_since_s or now_s
            if self._now_s() - self._failing_since_s >= FEEDER_PATIENCE_S:
                self.end(Reason.FEEDER_FAULT, f"The feeder at {self._feeder.where} is lost: {error}.")
        self.rate_g_s = self._meter.rate_g_s(self._now_s())
        if self.allowance.needs_top_up(self.grams, now_s) and not self.over.is_set():
            self._tasks.start_if_idle(self._top_up)
            self._starved_s += TICK_S * (self._reserved_left_g() < wanted_g_s * TICK_S)

    async def _top_up(self) -> None:
        if not self.over.is_set():
            await self._commit(self._write_reservation())

    def _check_health(self, now_s: float) -> None:
        ticked_s, self._ticked_s, plan = self._ticked_s or now_s, now_s, self.meal.plan
        next_pulse_g = 0.0 if self.rate_g_s else plan.min_rate_g_s * plan.min_run_s  # a relay's shortest
        if fault := self._feeder.fault:
            self.end(Reason.FEEDER_FAULT, fault)
        elif now_s - ticked_s > FROZEN_S:
            self.end(Reason.FEEDER_FAULT if self._failing_since_s else Reason.INTERRUPTED)
        elif self._starved_s > DISK_PATIENCE_S:
            self.end(Reason.LEDGER_FAULT, "The disk is too slow.")
        elif self.allowance.is_at_lowered_cap(self.grams + next_pulse_g):
            self.end(Reason.DAY_CAP)

    def _left_g(self) -> float:
        return min(self._reserved_left_g(), self.meal.released_g - self.grams)

    def _reserved_left_g(self) -> float:
        now_s = self._now_s()
        return (
            0.0
            if self.over.is_set()
            else self.allowance.leasable_g(self.grams, now_s, self._ticked_s or now_s)
        )

    async def finish(self) -> MealRecord:
        """Waits for the meal to end, stops the feeder, and returns the record with what was really given."""
        await self.over.wait()
        self.stop_confirmed = await self._feeder.stop()
        self.rate_g_s = 0.0
        if not self.stop_confirmed:
            await asyncio.sleep(self._meter.stopped_s + self._feeder.driver.bus.reply_s - self._now_s())
        reason, note = self._outcome()
        now = self._context.now()
        return replace(
            self.record,
            grams=self.allowance.to_record_g(self.grams),
            run_s=now.run_s,
            lasted_s=self._now_s() - self._started_s,
            ended_s=now.wall_s,
            reason=reason,
            note=f"{self.record.note} {note}".strip(),
        )

    def _outcome(self) -> tuple[Reason | None, str]:
        """Keeps the meal's own reason only if the feeder really gave about what the meal ordered."""
        if self._state.saved.jammed:  # a jam seen only now may be why the fish did not respond
            return Reason.FEEDER_FAULT, self._feeder.fault or ""
        sure_g = self.grams - (self._meter.unanswered_g - self._unanswered_start_g)
        meant_g = self.meal.commanded_g
        least_g = LEAST_GIVEN_SHARE * meant_g - SHORT_BY_S * self._top_g_s
        if self.allowance.is_dose:
            least_g = WHOLE_SHARE * meant_g - SHORTEST_LEASE_S * self._top_g_s
        if self.meal.reason in WHOLE and sure_g < least_g:
            note = f"Only {max(0, sure_g):.0f} g of {meant_g:.0f} g is known to have been given."
            return Reason.LEDGER_FAULT if self._starved_s > SHORT_BY_S else Reason.FEEDER_FAULT, note
        return self.meal.reason, self._note
