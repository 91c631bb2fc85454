"""What the daemon needs of any feeder."""

import asyncio
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from feedctl.control.dosing import FeederCurve
from feedctl.devices.bus import Bus, DeviceError, Priority
from feedctl.devices.meter import Meter
from feedctl.devices.modbus import Request, data_of
from feedctl.devices.spec import FeederSpec

STOP_TRIES = 3
OVERRUN_S = 0.4  # a run may end this much later than it was ordered to: its command can be delayed
LATE_REPLY_S = 2.0  # for so long after a status was overdue, any reply may be to that one

# Grams that may still be given, and 0 once the meal is over. Asked at the last moment before a command.
Allowance = Callable[[], float]


@dataclass(frozen=True)
class FeederStatus:
    running: bool
    jammed: bool = False
    hopper_low: bool = False
    emergency_stop: bool = False
    serial: int | None = None  # None on a feeder that cannot have one
    unasked: bool = False  # it is running, and every run that was ordered is over


class StuckOnError(DeviceError):
    """The feeder answers, and says that it is still running after a stop."""


class Feeder(ABC):
    """The base of every feeder driver. Each run must end by itself, so the feeder stops if the daemon does."""

    spec: FeederSpec  # the class declares it, and the config may adjust a feeder's own

    def __init__(self, bus: Bus, address: int, channel: int = 1) -> None:
        self.bus, self.address, self.channel = bus, address, channel
        self.meter = Meter()
        self._now_s = asyncio.get_running_loop().time
        self._overdue_s = -math.inf
        self._due_off = False  # when the status was last asked for

    @property
    def is_ready(self) -> bool:
        """Whether feed would fall at once. Until then, `drive` gets the feeder ready."""
        return True

    async def status(self, priority: Priority = Priority.POLL) -> FeederStatus:
        status = await self._status(priority)
        unasked = status.running and self._due_off and self._is_current
        return replace(status, unasked=True) if unasked else status

    @abstractmethod
    async def _status(self, priority: Priority) -> FeederStatus: ...

    @abstractmethod
    async def drive(
        self, rate_g_s: float, curve: FeederCurve, max_rate_g_s: float, left_g: Allowance
    ) -> None:
        """Called every tick of a meal, with the rate that it wants."""

    @property
    @abstractmethod
    def _stop_request(self) -> Request: ...

    async def set_serial(self, serial: int) -> None:
        """Stores a serial number. Like `set_address`, it is only for drivers whose spec has `has_identity`."""
        raise DeviceError("it keeps no serial number")

    async def set_address(self, address: int) -> None:
        raise DeviceError("its address is set with its maker's program")

    async def _read(self, request: Request, priority: Priority) -> bytes:
        async with self.bus.turn(priority):
            deadline_s = self.bus.deadline_s(request)
            self._due_off = self._now_s() > self.meter.stopped_s + OVERRUN_S
            try:
                return data_of(await self.bus.exchange(request))
            finally:
                if self._now_s() >= deadline_s:  # it did not come, or this process was held up
                    self._overdue_s = self._now_s()

    @property
    def _is_current(self) -> bool:
        """Whether the last reply describes the feeder as it is now."""
        return self._now_s() - self._overdue_s > LATE_REPLY_S

    async def stop(self) -> FeederStatus:
        """Sends a stop ahead of all other traffic, and confirms it by reading the feeder's status."""
        failure = DeviceError("it does not answer")
        for _ in range(STOP_TRIES):
            echoed, answered_s = self.bus.echoes, None
            with suppress(DeviceError):
                await self.bus.ask(self._stop_request, Priority.STOP)
                answered_s = self._now_s()
            try:
                status = await self.status(Priority.LEASE)
            except DeviceError as error:
                failure = error
                continue
            if not status.running:
                # That reply may be to an earlier request, or come from an adapter that has just begun to echo.
                genuine = self._is_current and self.bus.echoes == echoed
                self.meter.stopped(answered_s if answered_s and genuine else self._now_s())
                return status
            refused = answered_s is not None and self._is_current and not self.bus.echoes
            failure = (StuckOnError if status.unasked or refused else DeviceError)(
                "it kept running after a stop"
            )
        raise failure
