"""Decides whether a tank's feeder may run: it must answer, be this tank's, be calibrated and have no fault."""

import asyncio
import secrets
from collections.abc import Callable, Mapping

from feedctl.config.devices import FeederConfig
from feedctl.control.alarms import AlarmKind
from feedctl.control.dosing import MEAN_OVER_S, FeederCurve
from feedctl.devices.bus import Bus, DeviceError
from feedctl.devices.feeder import FeederStatus, StuckOnError
from feedctl.service.context import Context
from feedctl.service.state.tank_state import TankState
from feedctl.service.tank.unasked_run import UnaskedRun

LOST_AFTER_S = 3.0
UNSURE_AFTER_MISSES = 2


class FeederSupervisor:
    def __init__(
        self,
        context: Context,
        state: TankState,
        config: FeederConfig,
        bus: Bus,
        serials: Callable[[], Mapping[str, int | None]],
    ) -> None:
        """`serials` gives the number bound to each tank whose feeder has an identity."""
        self.config = config
        self.driver = config.feeder(bus)
        self.status: FeederStatus | None = None
        self.stop_unconfirmed = False  # it has not been seen at rest since a meal was told to stop
        self.hopper_low = context.alarms.is_raised(state.tank, AlarmKind.HOPPER_LOW)  # as last heard
        self.known = asyncio.Event()  # set once it has answered, or has been given up for lost
        self._state, self._serials, self._context = state, serials, context
        self._taken_on = -1  # the opening of the port on which it was stopped and identified
        self._silence = "it has not answered yet"
        self._misses = 0
        self._heard_s = self._context.steady_s()
        self._mismatch: str | None = None
        self._adopting = False
        self._stuck = context.alarms.is_raised(state.tank, AlarmKind.STUCK_ON)  # as last heard
        self.unasked = UnaskedRun(context, state)
        self._busy = asyncio.Lock()
        self.curve: FeederCurve | None = None
        self.choose_curve()

    @property
    def fault(self) -> str | None:
        """Why it may not run now, even into a cup."""
        if self._stuck:
            return f"The feeder at {self.where} is stuck on. Cut its power."
        if self.status is None or self._taken_on != self.driver.bus.openings:
            return f"The feeder at {self.where} is lost: {self._silence}."
        if self.unasked.record:
            return "The feeder has just run without being told to."
        if self._state.saved.jammed:
            return "The screw has jammed. Free it, then resume the tank."
        return self._mismatch or ("The emergency stop is pressed." if self.status.emergency_stop else None)

    @property
    def where(self) -> str:
        return self.driver.bus.place(self.driver.address)

    async def poll(self) -> None:
        await self.driver.bus.booted()
        async with self._busy:
            try:
                if self.status is None or self._taken_on != self.driver.bus.openings:
                    await self._take_over()
                else:
                    self._digest(await self.driver.status())
                if self.status and self.status.unasked:
                    self._count_unasked()
                    self._digest(await self.driver.stop())
            except DeviceError as error:
                self._missed(error)

    async def stop(self) -> bool:
        """Whether the feeder confirmed the stop. If not, its lease ends the run, and it is stopped once back."""
        try:
            self._digest(await self.driver.stop())
        except DeviceError as error:
            self.status = None
            self._missed(error)
        return self.status is not None

    async def stop_if_there(self) -> None:
        """Stops the feeder outside a meal, unless it is lost: then its time-outs would only hold up the bus."""
        if self.status:
            await self.stop()

    async def clear(self, new_feeder: bool) -> None:
        """Clears the fault after a person has freed the screw or fitted another feeder."""
        await self.driver.bus.booted()
        async with self._busy:
            self._state.set_jammed(False)
            self._adopting = new_feeder
            try:
                await self._take_over()
            except DeviceError as error:
                self._missed(error)
            finally:
                self._adopting = False

    async def _take_over(self) -> None:
        """The first write after any absence is a stop."""
        opening = self.driver.bus.openings
        if self.config.spec.has_identity:
            await self.driver.status()  # whatever answers now may not be what answered before
        status = await self.driver.stop()
        if status.serial is not None and self._may_bind(status.serial):
            taken = set(self._serials().values())
            serial = status.serial
            while not serial or (not status.serial and serial in taken):
                serial = secrets.randbelow(0x10000)
            if serial != status.serial:
                await self.driver.set_serial(serial)
                status = await self.driver.status()
            self._state.bind_feeder(status.serial or None)
        self._taken_on = opening
        self._digest(status)

    def _may_bind(self, serial: int) -> bool:
        """A feeder with no serial number is adopted without asking only if no other tank could own it."""
        bound = self._state.saved.feeder_serial
        if serial == bound or self._owner_of(serial):
            return False
        return bound is None or self._adopting or (serial == 0 and len(self._serials()) == 1)

    def _owner_of(self, serial: int | None) -> str | None:
        others = {
            bound: tank for tank, bound in self._serials().items() if bound and tank != self._state.tank
        }
        return others.get(serial or 0)

    def _digest(self, status: FeederStatus) -> None:
        state = self._state
        self.status, self._misses, self._heard_s = status, 0, self._context.steady_s()
        self.hopper_low, self._mismatch = status.hopper_low, None
        if status.serial is not None and status.serial != (state.saved.feeder_serial or 0):
            owner = self._owner_of(status.serial)
            whose = f"belongs to tank {owner}" if owner else "is not the one that fed this tank before"
            self._mismatch = f"The feeder at {self.where} (serial {status.serial}) {whose}."
        if not status.running:
            self._stuck = self.stop_unconfirmed = False
            self._alarm(AlarmKind.STUCK_ON, None)
            self.unasked.at_rest()
        stalled = self.driver.meter.take_stall()
        if (status.jammed or stalled) and not (state.saved.jammed or self._mismatch):
            state.set_jammed(True)
        jam = "The feeder took its commands, but did not turn." if stalled else "The screw has jammed."
        if not (state.saved.jammed and self._context.alarms.is_raised(self._state.tank, AlarmKind.JAM)):
            # Only the first status tells a stall from a jam.
            self._alarm(AlarmKind.JAM, jam if state.saved.jammed else None)
        self._alarm(AlarmKind.WRONG_FEEDER, self._mismatch)
        self._alarm(
            AlarmKind.EMERGENCY_STOP, "The emergency stop is pressed." if status.emergency_stop else None
        )
        self._alarm(AlarmKind.FEEDER, None)
        self.known.set()

    def _count_unasked(self) -> None:
        if not self._mismatch:
            self.unasked.running(self.driver.meter.stopped_s, self.curve.fastest_g_s if self.curve else 0.0)

    def _stuck_on(self) -> None:
        self.status, self._stuck, self._misses, self._heard_s = None, True, 0, self._context.steady_s()
        self._count_unasked()
        self._alarm(AlarmKind.STUCK_ON, f"The feeder at {self.where} is running, and does not obey a stop.")
        self._alarm(AlarmKind.FEEDER, None)
        self.known.set()

    def _missed(self, error: DeviceError) -> None:
        if isinstance(error, StuckOnError):
            self._stuck_on()
            return
        self._misses, self._silence = self._misses + 1, str(error)
        if self._misses >= UNSURE_AFTER_MISSES:
            self.status = None
            if self._context.steady_s() - self._heard_s >= LOST_AFTER_S:
                self.unasked.lost()
                if self._stuck:
                    silent = f"The feeder at {self.where} was stuck on, and now {self._silence}."
                    self._alarm(AlarmKind.STUCK_ON, silent)
                else:
                    self._alarm(AlarmKind.FEEDER, self.fault)
                self.known.set()

    def choose_curve(self) -> None:
        """Prefers the feed's own calibration, then the config's figure, then another feed's, so fish are still fed."""
        if rated_g_s := self.config.full_speed_g_s:
            self._state.set_rated_speed(rated_g_s)
        saved, feed = self._state.saved, self._state.feed_name
        rated = self.nominal_curve(rated_g_s) if rated_g_s else None
        self.curve = saved.curves.get(feed) or rated or next(reversed([*saved.curves.values()]), None)
        problem = None
        if self.curve is None:
            problem = "The feeder has neither a calibration nor full_speed_g_s, so it cannot be run."
        elif not self.can_keep_to_the_rate(self.curve):
            problem = (
                f"The feeder cannot run as slowly as max_rate_g_s = {self.config.max_rate_g_s:g}; raise that."
            )
            self.curve = None
        elif feed not in saved.curves and saved.rated_for != (feed, rated_g_s):
            problem = f"The feeder was measured with another feed than {feed}, so its grams may be wrong."
        self.curve_problem = problem
        self._context.alarms.set(
            self._state.tank, AlarmKind.CALIBRATION, problem, severity=int(not self.curve)
        )

    def nominal_curve(self, full_speed_g_s: float) -> FeederCurve:
        return (FeederCurve.on_off if self.config.spec.on_off else FeederCurve.straight)(full_speed_g_s)

    def can_keep_to_the_rate(self, curve: FeederCurve) -> bool:
        duty = self.config.spec.min_run_s / MEAN_OVER_S if self.config.spec.on_off else 1
        return duty * curve.slowest_g_s <= self.config.max_rate_g_s

    def _alarm(self, kind: AlarmKind, detail: str | None) -> None:
        self._context.alarms.set(self._state.tank, kind, detail)
