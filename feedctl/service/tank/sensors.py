"""A tank's vibration sensors: one sample of each a tick, and an alarm for each that is lost."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence

import structlog

from feedctl.control.alarms import AlarmKind
from feedctl.control.meal_plan import TICK_S
from feedctl.devices.bus import DeviceError
from feedctl.devices.sensor import Sample, Sensor
from feedctl.service.context import Context
from feedctl.service.tasks import Tasks

log = structlog.get_logger()

PATIENCE_S = 0.85 * TICK_S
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
        self.asked = asyncio.Event()  # set until the poll has ended
        self._context, self._tank = context, tank
        self._hits = 0
        self._heard_s = context.steady_s()

    async def run(self, on_polled: Callable[["SensorPoller"], None]) -> None:
        while True:
            await self.asked.wait()
            try:
                await self._poll()
            except Exception:
                log.exception("poll failed", tank=self._tank, sensor=self.where)
            self.asked.clear()
            on_polled(self)

    async def _poll(self) -> None:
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
    def is_steady(self) -> bool:
        """Whether it has answered every poll of the last second."""
        return self._hits >= BACK_AFTER_SAMPLES

    @property
    def where(self) -> str:
        return self.sensor.bus.place(self.sensor.address)

    def _alarm(self, detail: str | None) -> None:
        self._context.alarms.set(self._tank, AlarmKind.SENSOR, detail, self.where)


class VibrationSensors:
    """It is written with callbacks and one lasting task for each sensor.

    A task for each poll, with `asyncio.wait`, takes two more turns of the event loop in every tick.
    """

    def __init__(self, context: Context, tank: str, sensors: Sequence[Sensor]) -> None:
        self.each = [SensorPoller(context, tank, sensor) for sensor in sensors]
        self.recent: deque[Tick] = deque(maxlen=RECENT_TICKS)
        self._loop = asyncio.get_running_loop()
        self._awaited: set[SensorPoller] = set()
        self._sampled: asyncio.Future[None] = self._loop.create_future()
        self._timer: asyncio.TimerHandle

    def start(self, tasks: Tasks) -> None:
        for one in self.each:
            tasks.start(one.run(self._on_polled))

    async def sample(self, due_s: float) -> Tick:
        """Polls at `due_s`, and waits most of a tick for those that answer. A late sample counts in the next tick."""
        self._sampled = self._loop.create_future()
        self._timer = self._loop.call_at(due_s, self._ask)
        try:
            await self._sampled
        finally:
            self._timer.cancel()
            self._awaited.clear()
        tick = []
        for one in self.each:
            tick.append(one.latest)
            one.latest = None
        self.recent.append(tick)
        return tick

    def _ask(self) -> None:
        now_s = self._loop.time()
        for one in self.each:
            if now_s >= one.next_try_s:
                one.asked.set()
                if not one.misses:
                    self._awaited.add(one)
        if self._awaited:
            self._timer = self._loop.call_at(now_s + PATIENCE_S, self._end_wait)
        else:
            self._end_wait()

    def _on_polled(self, one: SensorPoller) -> None:
        if one in self._awaited:
            self._awaited.remove(one)
            if not self._awaited:
                self._end_wait()

    def _end_wait(self) -> None:
        if not self._sampled.done():
            self._sampled.set_result(None)
