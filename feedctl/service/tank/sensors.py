"""A tank's vibration sensors: one sample of each a tick, and an alarm for each that is lost."""

import asyncio
from collections import deque
from collections.abc import Sequence

from feedctl.control.alarms import AlarmKind
from feedctl.control.meal_plan import TICK_S
from feedctl.devices.bus import DeviceError
from feedctl.devices.sensor import Sample, Sensor
from feedctl.service.context import Context
from feedctl.service.tasks import Tasks

LOST_AFTER_S = 2.0
BACK_AFTER_SAMPLES = 10
MISSES_BEFORE_REST = 3
REST_S = 1.0  # between tries at a silent sensor, whose time-outs would fill a shared bus
RECENT_TICKS = 300

Tick = list[Sample | None]


class SensorPoller:
    def __init__(self, context: Context, tank: str, sensor: Sensor) -> None:
        self.sensor = sensor
        self.problem: str | None = None
        self.latest: Sample | None = None  # not yet taken by a tick
        self.misses = 0
        self.next_try_s = 0.0
        self._context, self._tank = context, tank
        self._hits = 0
        self._heard_s = context.steady_s()

    async def poll(self) -> None:
        now_s = self._context.steady_s()
        try:
            self.latest = await self.sensor.sample()
        except DeviceError as error:
            self.misses, self._hits, self.problem = self.misses + 1, 0, str(error)
            if self.misses >= MISSES_BEFORE_REST:
                self.next_try_s = now_s + REST_S
                if now_s - self._heard_s >= LOST_AFTER_S:
                    self._alarm(f"The vibration sensor at {self.where} is lost: {error}.")
            return
        self.misses, self._hits, self.problem, self._heard_s = 0, self._hits + 1, None, now_s
        if self._hits == BACK_AFTER_SAMPLES:
            self._alarm(None)

    @property
    def where(self) -> str:
        return self.sensor.bus.place(self.sensor.address)

    def _alarm(self, detail: str | None) -> None:
        self._context.alarms.set(self._tank, AlarmKind.SENSOR, detail, self.where)


class VibrationSensors:
    def __init__(self, context: Context, tank: str, sensors: Sequence[Sensor], tasks: Tasks) -> None:
        self.each = [SensorPoller(context, tank, sensor) for sensor in sensors]
        self.recent: deque[Tick] = deque(maxlen=RECENT_TICKS)
        self._context, self._tasks = context, tasks

    async def sample(self) -> Tick:
        """Waits most of a tick for the sensors that are answering. A late sample counts in the next tick."""
        now_s = self._context.steady_s()
        polls = {one: self._tasks.start_if_idle(one.poll) for one in self.each if now_s >= one.next_try_s}
        if awaited := [poll for one, poll in polls.items() if not one.misses]:
            await asyncio.wait(awaited, timeout=0.85 * TICK_S)
        tick = [one.latest for one in self.each]
        for one in self.each:
            one.latest = None
        self.recent.append(tick)
        return tick
