"""A simulated tank behind its virtual sensors and feeder."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from feedctl.control.meal_plan import TICK_S
from feedctl.sim.devices import VirtualMotor, VirtualSensor
from feedctl.sim.tank import Tank

CATCH_UP_TICKS = 1200  # in a longer silence nothing more would happen


class Rig:
    """The water moves on whenever someone looks at it."""

    def __init__(
        self, new_tank: Callable[[], Tank], feeder: VirtualMotor, hungry_after_s: float = 3 * 3600
    ) -> None:
        self.feeder = feeder
        # It is given the time and the grams dropped.
        self.on_step: Callable[[Tank, float, float], None] | None = None
        self._new_tank, self._hungry_after_s = new_tank, hungry_after_s
        self._tank = new_tank()
        self._now_s = asyncio.get_running_loop().time
        self._stepped_s, self._dropped_g = self._now_s(), feeder.grams
        self.sensors = [
            VirtualSensor(partial(self._sample, n), 0x50 + n) for n in range(len(self._tank.samples))
        ]

    @property
    def tank(self) -> Tank:
        now_s = self._now_s()
        if ticks := int((now_s - self._stepped_s) / TICK_S + 1e-6):
            self._stepped_s += ticks * TICK_S
            dropped_g, self._dropped_g = self.feeder.grams - self._dropped_g, self.feeder.grams
            for tick in range(min(ticks, CATCH_UP_TICKS)):
                self._tank.step(0.0 if tick else dropped_g)
            if self.on_step:
                self.on_step(self._tank, now_s, dropped_g)
            if self._tank.given_g and now_s - self.feeder.stopped_s > self._hungry_after_s:
                self._tank = self._new_tank()
        return self._tank

    def _sample(self, sensor: int) -> Sequence[float]:
        return self.tank.samples[sensor]
