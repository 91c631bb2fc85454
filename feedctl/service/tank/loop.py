"""One tank's control loop: ten ticks a second, whatever else is going on."""

import asyncio
from dataclasses import replace
from itertools import chain, count
from typing import Protocol

import structlog

from feedctl.config.devices import BusDevice
from feedctl.config.fields import Section
from feedctl.config.tank import TankConfig
from feedctl.control import guard
from feedctl.control.activity.channels import Channel
from feedctl.control.alarms import AlarmKind
from feedctl.control.guard import Refusal
from feedctl.control.meal_plan import TICK_S
from feedctl.control.records import Kind, MealRecord, Moment, Reason
from feedctl.control.schedule import Slot
from feedctl.control.state_machine import Phase, StateMachine
from feedctl.control.water import Water
from feedctl.devices.bus import Bus
from feedctl.meal import DoseMeal, Meal
from feedctl.service.context import Context
from feedctl.service.models.tank_models import TankModels
from feedctl.service.state import outcomes
from feedctl.service.state.tank_state import TankState
from feedctl.service.tank.admission import Admission, Admitted, Order
from feedctl.service.tank.feeder import FeederSupervisor
from feedctl.service.tank.meal_run import MealRun
from feedctl.service.tank.observe import ObserveMode
from feedctl.service.tank.ration import Ration
from feedctl.service.tank.readiness import Readiness, ReadinessCheck
from feedctl.service.tank.recorder import Recorder
from feedctl.service.tank.scheduler import Scheduler
from feedctl.service.tank.sensors import Tick, VibrationSensors
from feedctl.service.tank.signals import TankSignals
from feedctl.service.tasks import Tasks
from feedctl.service.water import WaterMonitor

log = structlog.get_logger()

TICKS_A_SECOND = round(1 / TICK_S)
IDLE_TELEMETRY_S = 5
CALM_S = 60.0  # without an error, before the alarm about one clears
HOPPER_LOW_SHARE = 0.25
AT_AN_AMOUNT = (Reason.CAP, Reason.RATION)
LEAVES_THEM_UNFED = (Reason.PAUSED, Reason.FEEDER_FAULT, Reason.LEDGER_FAULT, Reason.WATER)


class FarmServices(Protocol):
    """What a tank needs of the farm that it runs in."""

    water: WaterMonitor
    on_duty: bool

    def bus_of(self, device: BusDevice) -> Bus: ...
    def serials(self) -> dict[str, int | None]: ...
    def loop_states(self, tank: "Tank") -> list[TankState]: ...
    def delay(self, tank: "Tank", late_s: float) -> Refusal | None: ...
    def may_start_a_meal(self, tank: "Tank") -> bool: ...
    def follow_settings(self, tank: "Tank") -> None: ...
    def publish(self, tank: "Tank", telemetry: bool = False) -> None: ...


def _parts_of(config: TankConfig) -> object:
    """What a tank's parts are built from. Every other key is read from `TankState.config` when it is needed."""
    sections = {name: value for name, value in config if isinstance(value, Section)}
    return sections, config.noise_floor_um, config.signals, config.watch_only and config.feed


class Tank:
    def __init__(self, context: Context, farm: FarmServices, state: TankState) -> None:
        self.context, self.state, self.water, self._farm = context, state, farm.water, farm
        self.name, self._built_from = state.tank, state.config
        self.machine, self.tasks = StateMachine(), Tasks()
        sensors = [one.sensor(farm.bus_of(one)) for one in self.config.vibration]
        self.sensors = VibrationSensors(context, self.name, sensors)
        self.ration = Ration(context, state, farm.water)
        self.models = TankModels(context, state, self.ration.deployment, self.ration.reconsider)
        self.signals = TankSignals(context, state, self.sensors, self.models)
        self.recorder = Recorder(context, state, self.models.capture, self.tasks)
        self.scheduler = Scheduler(context, state, self._serve, self._miss)
        self.feeder: FeederSupervisor | None = None
        self.admission: Admission | None = None
        if (feeder := self.config.feeder) and not self.config.watch_only:
            self.feeder = FeederSupervisor(context, state, feeder, farm.bus_of(feeder), farm.serials)
            self.admission = Admission(
                context, state, self.ration, farm.water, self.feeder, lambda: farm.loop_states(self)
            )
        self._readiness = self.admission and ReadinessCheck(
            context, state, self.ration, self.admission, self.scheduler
        )
        self.observer = self.config.watch_only and ObserveMode(
            context, state, self.config.watch_only, self.signals.watched
        )
        self.meal_run: MealRun | None = None
        self.finish_task: asyncio.Task[MealRecord] | None = None  # gives the latest meal's final record
        self.ticked_s = self._failed_s = context.steady_s()
        self._judged_edition = state.edition

    @property
    def config(self) -> TankConfig:
        return self.state.config

    @property
    def buses(self) -> set[Bus]:
        sensors = {one.sensor.bus for one in self.sensors.each}
        return sensors | {self.feeder.driver.bus} if self.feeder else sensors

    @property
    def is_outdated(self) -> bool:
        """Whether a device or a model has new settings, which it takes only by a restart between meals."""
        return self.config is not self._built_from and _parts_of(self.config) != _parts_of(self._built_from)

    def follow_settings(self) -> None:
        """Takes the newest settings, in this tank or in the one that has replaced it."""
        self._farm.follow_settings(self)

    def replan(self) -> None:
        """Applies new settings to the day's plan and the schedule, and their limits to a running meal."""
        now, run = self.context.now(), self.meal_run
        self.ration.reconsider()
        self.update(now)
        if self.feeder:
            self.feeder.choose_curve()
        if self.admission and self._farm.on_duty:
            self.scheduler.follow_timetable(now)
        if run and self.admission and run.record.kind is not Kind.CALIBRATION:
            run.keep_within(self.admission.day_caps())
            if self.config.feeder and self.config.feeder.max_rate_g_s < run.meal.plan.max_rate_g_s:
                run.end(Reason.STOPPED, "max_rate_g_s was lowered.")
        self._interrupt_if_due(now)

    async def run(self, due_s: float, turn: int) -> None:
        """The first tick is at `due_s`, and does everything.

        After it, the `turn` of each group of tanks spreads their slower work over the second.
        """
        self.tasks.keep(self.models.run)
        self.sensors.start(self.tasks)
        steady_s = self.context.steady_s
        for ticks in chain([0], count(1 + turn % TICKS_A_SECOND)):
            samples = await self.sensors.sample(due_s)
            self.ticked_s = steady_s()
            try:
                await self._tick(ticks, samples)
            except Exception as error:
                self._survive(error)
            due_s += TICK_S * max(1, (steady_s() - due_s) // TICK_S)  # ticks that were missed are not made up

    def _survive(self, error: Exception) -> None:
        if self.meal_run:
            self.meal_run.end(Reason.INTERRUPTED, "The control loop failed.")
        if not self.context.alarms.is_raised(self.name, AlarmKind.CONTROL):
            log.exception("control loop failed", tank=self.name)
        self._failed_s = self.ticked_s
        self.context.alarms.set(self.name, AlarmKind.CONTROL, f"The control loop failed ({error!r}).")

    async def _tick(self, ticks: int, samples: Tick) -> None:
        self.signals.tick(samples)
        if self.meal_run:
            await self.meal_run.tick(samples)
        elif self.observer and (watched := self.observer.tick(samples, self.signals.recent[-1])):
            self.conclude(watched[0])
            self.recorder.meal_ended(*watched)
        if self.feeder and ticks % (TICKS_A_SECOND // 2 if self.meal_run else TICKS_A_SECOND) == 0:
            self.tasks.start_if_idle(self.feeder.poll)
        if ticks % TICKS_A_SECOND == 0 and self._farm.on_duty:
            self._each_second(self.context.now(), ticks // TICKS_A_SECOND)

    def _each_second(self, now: Moment, seconds: int) -> None:
        if self.feeder and self.feeder.known.is_set():
            self.scheduler.check(now)
        elif self.feeder:  # one that is still starting up is no reason to miss a meal
            self.scheduler.follow_timetable(now)
        slot = self.scheduler.next_slot()
        self.models.update(now, bool(self.meal_run), slot.due_s if slot else None, self.signals.needs_capture)
        if self.admission and self.state.stock.fish_count and self.models.asks_for_feed(now):
            admitted = self.admit(Order(Kind.ON_DEMAND), now)
            if isinstance(admitted, Admitted) and self._farm.may_start_a_meal(self):
                self.start(admitted)
        self._interrupt_if_due(now)
        self.update(now)
        self._raise_alarms(now)
        self._farm.publish(self, telemetry=bool(self.meal_run) or seconds % IDLE_TELEMETRY_S == 0)

    def update(self, now: Moment) -> None:
        """Brings the day's plan and the phase up to date."""
        self.ration.update(now)
        feeder = self.feeder
        holds = {
            Phase.EMPTY: not self.state.stock.fish_count,
            Phase.WATCHING: feeder is None,
            Phase.PAUSED: self.state.saved.paused,
            Phase.FASTING: self.state.fasting_on(now.day),
            Phase.FAULT: feeder and feeder.known.is_set() and (feeder.fault or feeder.curve is None),
            Phase.WAITING: self.scheduler.waiting,
        }
        self.machine.update(holds)

    def readiness(self, now: Moment) -> Readiness:
        if self._readiness and self.state.stock.fish_count and self.feeder and self.feeder.known.is_set():
            return self._readiness.at(now, bool(self.meal_run))
        slot = self.scheduler.next_slot()  # a feeder that is still starting up is no fault
        return Readiness(next_meal_s=slot.due_s if slot and not self.state.saved.paused else None)

    def _interrupt_if_due(self, now: Moment) -> None:
        if self.meal_run and self.admission:
            refusal = guard.interrupt(self.admission.conditions(now), self.meal_run.record.kind)
            if refusal:
                self.meal_run.end(refusal.reason, refusal.detail)

    def _raise_alarms(self, now: Moment) -> None:
        outcomes.alarm_if_unfed(self.state, self.context.alarms, now)
        slot = self.scheduler.next_slot()
        day_is_over = bool(slot and slot.day > now.day and not self.meal_run)
        outcomes.alarm_if_dose_short(self.state, self.context.alarms, now, day_is_over)
        self.water.raise_alarms(self.name)
        self.signals.raise_alarms()
        if self._judged_edition != self.state.edition:  # feed by hand may be recorded after the day's meals
            self._judged_edition = self.state.edition
            self.ration.judge_appetite(now)
        alarms, empty = self.context.alarms, self.state.saved.hopper_left_g == 0
        alarms.set(self.name, AlarmKind.HOPPER_LOW, self._hopper_problem(), severity=int(empty))
        alarms.tell_repeats()
        if self.ticked_s - self._failed_s > CALM_S:
            alarms.set(self.name, AlarmKind.CONTROL, None)

    def _hopper_problem(self) -> str | None:
        if self.feeder and self.feeder.hopper_low:
            return "The hopper is low."
        left_g, low_g = self.state.saved.hopper_left_g, self.ration.today.ration_g
        if self.config.hopper_g:
            low_g = min(low_g, HOPPER_LOW_SHARE * self.config.hopper_g)
        return None if left_g is None or left_g >= low_g else f"About {left_g:.0f} g is left in the hopper."

    def _serve(self, slot: Slot, now: Moment) -> Refusal | None:
        order = Order(Kind.SCHEDULED, slot)
        admitted = self.admit(order, now)
        if isinstance(admitted, Refusal):
            return admitted
        if delay := self._delay(slot, now):
            return delay
        self.start(admitted)
        return None

    def _delay(self, slot: Slot, now: Moment) -> Refusal | None:
        """Returns any reason to delay a meal. None of these reasons can cancel it."""
        postponed = self.state.saved.postponed_due_s == slot.due_s
        verdict = self.water.verdict(self.name)
        if verdict.state is Water.STALE and not slot.last_call(now.wall_s):
            return Refusal(Reason.WATER, verdict.detail)
        if slot.last_call(now.wall_s, self.config.gap_s, postponed):
            return None
        late_s = now.wall_s - slot.due_s
        if self.config.timetable.is_portion(slot.at):  # one that waited would make every later one late too
            return self._farm.delay(self, late_s=0)
        return self._farm.delay(self, late_s) or self.models.delay(late_s)

    def _miss(self, slots: list[Slot], now: Moment, refusal: Refusal) -> None:
        assert self.admission
        self.conclude(self.admission.missed(slots, now, refusal))

    def conclude(self, meal: MealRecord) -> None:
        outcomes.conclude(self.state, self.context.alarms, meal)

    def refuse(self, order: Order, now: Moment, refusal: Refusal) -> None:
        """Records a refused command as a missed meal, because a program may never read the refusal."""
        assert self.admission
        last = self.state.meals[-1] if self.state.meals else None
        recorded = last and (last.served, last.reason, last.day) == (False, refusal.reason, now.day)
        if refusal.reason in LEAVES_THEM_UNFED and not recorded and self._farm.on_duty:
            self.conclude(self.admission.unserved(order, now, refusal))

    def admit(self, order: Order, now: Moment) -> Admitted | Refusal:
        assert self.admission
        if self.meal_run:
            return Refusal(Reason.TOO_SOON, "One is running now.")
        return self.admission.admit(order, now, self.signals.can_sense)

    def start(self, admitted: Admitted) -> MealRun:
        assert self.feeder
        record, before = admitted.record, list(self.sensors.recent)
        self.update(self.context.now())
        plan = replace(admitted.plan, source=self.signals.profile_source)
        if record.is_dose:
            meal: Meal = DoseMeal(plan)
        else:
            meal = self.models.new_meal(plan, Channel.VIBRATION in self.signals.voters)
        signals = self.signals.start(meal, exact=record.kind in (Kind.DOSE, Kind.CALIBRATION))
        self.machine.start(record.kind)
        self.meal_run = meal_run = MealRun(
            self.context, self.state, self.feeder, admitted.curve, signals, record, self.tasks
        )
        meal_run.trace += [(tick, 0.0) for tick in before]  # so that a replay hears the same quiet water
        self.recorder.meal_began(record)
        self.finish_task = self.tasks.start(self._finish(meal_run, admitted))
        log.info(
            "meal started", tank=self.name, id=record.id, kind=record.kind.value, cap_g=round(record.cap_g, 1)
        )
        self._farm.publish(self)
        return meal_run

    async def _finish(self, meal_run: MealRun, admitted: Admitted) -> MealRecord:
        try:
            record = await meal_run.finish()
        finally:
            self.meal_run = None
            self.machine.finish()
        if self.feeder and not meal_run.stop_confirmed:
            self.feeder.stop_unconfirmed = self.feeder.status is None
        meal = meal_run.meal
        ordinary = record.ordinary and not meal.blind and not meal.needs_look
        record = replace(record, keen_at_cap=meal.keen_at_cap, ordinary=ordinary)
        if record.kind is not Kind.CALIBRATION:
            record = self._learn_from(meal, record)
        if admitted.held_by_day_cap and record.reason in AT_AN_AMOUNT and record.grams > 0.98 * record.cap_g:
            record = replace(record, reason=Reason.DAY_CAP)
        self.conclude(record)
        if record.kind is not Kind.CALIBRATION:
            self.models.learn_from(meal, record, meal_run.signals.notes)
            self.signals.meal_ended(meal_run.signals, record.reason)
            self.recorder.meal_ended(record, meal_run.trace, meal_run.signals)
        self.update(self.context.now())
        self._farm.publish(self)
        return record

    def _learn_from(self, meal: Meal, record: MealRecord) -> MealRecord:
        """Updates the profile, and returns the record with how the fish took the meal."""
        heard = meal.assessment if record.reason is meal.reason else None  # or the feeder failed it
        self.state.set_profile(meal.learned if heard else meal.plan.profile.but(last=None), record.id)
        outcomes.alarm_if_untrusted(self.state, self.context.alarms, bool(heard and heard.needs_look))
        if heard is None:
            return record
        return replace(
            record, response=heard.response, likely_waste_g=min(heard.likely_waste_g, record.grams)
        )

    async def stop(self, reason: Reason, note: str = "") -> bool:
        """Ends the meal, if there is one. False if the feeder did not confirm that it has stopped."""
        meal_run = self.meal_run
        if meal_run and self.finish_task:
            meal_run.end(reason, note)
            await asyncio.wait([self.finish_task])
        return meal_run is None or meal_run.stop_confirmed

    async def close(self) -> None:
        await self.recorder.close()
        await self.tasks.cancel()
        if self.feeder:
            self.feeder.unasked.end()
