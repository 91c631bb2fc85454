"""The farm's probes, wired or over MQTT, and each tank's verdict on its water."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from feedctl.control.alarms import BOARD, AlarmKind
from feedctl.control.quantities import Quantity
from feedctl.control.water import GUARDED, Water, WaterReading, WaterVerdict, judge
from feedctl.devices.bus import Bus, DeviceError
from feedctl.devices.probe import read_probe
from feedctl.service.context import Context

POLL_S = 5.0
LOST_AFTER_MISSES = 3
FIRST_READING_S = 60.0  # after a start, probes get this long before their silence is an alarm


class WaterMonitor:
    def __init__(self, context: Context) -> None:
        self._context, self._config = context, context.config
        self._started_s = context.steady_s()
        self.problems: dict[str, str | None] = {}  # by wired probe, once it has been tried
        self._measures = {name: set(probe.registers) for name, probe in self._config.probes.items()}
        self._measures |= {name: set(probe) for name, probe in self._config.mqtt_probes.items()}
        self._last = {
            (probe, quantity): WaterReading(value, None)
            for probe, values in context.saved.water.items()
            for quantity, value in values.items()
        }
        self._since_taken: dict[tuple[str, Quantity], tuple[float, int]] = {}  # sum and count
        self._lowest_oxygen: dict[str, float] = {}  # by probe, over the same time

    def report(self, probe: str, quantity: Quantity, value: float, retained: bool = False) -> bool:
        """Whether the value was a measurement, and not the probe's way of reporting a fault."""
        if not quantity.plausible(value):
            return False
        key, run_s = (probe, quantity), self._context.now().run_s
        last = self._last.get(key)
        if retained and last and last.fresh(run_s):
            return True
        tanks = [name for name in self._config.tanks if probe in self._config.probes_of(name)]
        self._last[key] = WaterReading(value, None if retained else run_s)
        if not retained:
            total, count = self._since_taken.get(key, (0.0, 0))
            self._since_taken[key] = total + value, count + 1
            if quantity is Quantity.OXYGEN:
                self._lowest_oxygen[probe] = min(value, self._lowest_oxygen.get(probe, value))
        # Only which side of a limit it was on matters after a restart, and that seldom changes.
        limits = [self._config.tanks[name].water_limits for name in tanks]
        stored = self._context.saved.water.setdefault(probe, {})
        old = stored.get(quantity)
        if quantity in GUARDED and (
            old is None
            or any(bool(one.breach(quantity, old)) != bool(one.breach(quantity, value)) for one in limits)
        ):
            stored[quantity] = value
            self._context.save(BOARD, self._context.saved)
        return True

    def inhibit(self, loop: str, on: bool) -> None:
        saved = self._context.saved
        if on != (loop in saved.inhibited):
            saved.inhibited = sorted(set(saved.inhibited) ^ {loop})
            self._context.save(BOARD, saved)

    def verdict(self, tank: str, with_margin: bool = False) -> WaterVerdict:
        config = self._config.tanks[tank]
        if config.loop in self._context.saved.inhibited and self._config.loops[config.loop].inhibit_topic:
            return WaterVerdict(Water.UNFIT, f"Feeding on loop {config.loop} is inhibited.")
        limits = config.water_limits.with_margin() if with_margin else config.water_limits
        return judge(self._readings(tank), limits, self._context.now().run_s)

    def levels(self, tank: str) -> dict[Quantity, float]:
        """The tank's fresh readings."""
        run_s = self._context.now().run_s
        fresh = {
            quantity: [reading.value for reading in readings if reading.fresh(run_s)]
            for quantity, readings in self._readings(tank).items()
        }
        return {
            q: min(values) if q is Quantity.OXYGEN else fmean(values) for q, values in fresh.items() if values
        }

    def last_readings(self, tank: str) -> dict[Quantity, tuple[float, float | None]]:
        """Each quantity's level, or else its last reading, with the age in seconds where that is known."""
        run_s, levels, found = self._context.now().run_s, self.levels(tank), {}
        for quantity, readings in self._readings(tank).items():
            if newest := max(readings, key=lambda one: one.run_s or 0.0, default=None):
                age_s = None if newest.run_s is None else run_s - newest.run_s
                found[quantity] = levels.get(quantity, newest.value), age_s
        return found

    def lowest_oxygen(self, tank: str) -> float | None:
        """Since the means were last taken."""
        probes = self._config.probes_of(tank)
        return min((low for probe, low in self._lowest_oxygen.items() if probe in probes), default=None)

    def take_means(self) -> dict[str, dict[Quantity, float]]:
        """For each tank, its probes' means (or sums, for rain and the like) since the last call."""
        taken, self._since_taken = self._since_taken, {}
        means: dict[str, dict[Quantity, float]] = defaultdict(dict)
        for (probe, quantity), (total, count) in taken.items():
            for tank in self._config.tanks:
                if probe in self._config.probes_of(tank):
                    means[tank].setdefault(quantity, total if quantity.adds_up else total / count)
        for tank in means:
            if (low := self.lowest_oxygen(tank)) is not None:
                means[tank][Quantity.LOWEST_OXYGEN] = low
        self._lowest_oxygen.clear()
        return means

    def raise_alarms(self, tank: str) -> None:
        alarms = self._context.alarms
        verdict = self.verdict(tank)
        if verdict.state is Water.UNFIT and verdict.live:
            alarms.set(tank, AlarmKind.WATER, verdict.detail, severity=max(0, verdict.steps - 1))
        elif alarms.is_raised(tank, AlarmKind.WATER):
            recovered = self.verdict(tank, with_margin=True).state is Water.FIT
            still = verdict.detail or "The water is only just inside its limits."
            alarms.set(tank, AlarmKind.WATER, None if recovered else still)
        if verdict.live or self._context.steady_s() - self._started_s > FIRST_READING_S:
            detail, no_feed = None if verdict.live else verdict.detail, verdict.state is Water.UNFIT
            alarms.set(tank, AlarmKind.WATER_UNKNOWN, detail, severity=int(no_feed))

    def _readings(self, tank: str) -> Mapping[Quantity, list[WaterReading]]:
        readings: dict[Quantity, list[WaterReading]] = defaultdict(list)
        for probe in self._config.probes_of(tank):
            for quantity in self._measures[probe]:
                last = self._last.get((probe, quantity))
                readings[quantity] += [last] if last else []
        return readings

    async def poll(self, name: str, bus: Bus) -> dict[Quantity, float]:
        try:
            values = await read_probe(bus, self._config.probes[name])
        except DeviceError as error:
            self.problems[name] = str(error)
            return {}
        faults = [f"{q} = {value:g}" for q, value in values.items() if not self.report(name, q, value)]
        self.problems[name] = f"it reports a fault ({', '.join(faults)})" if faults else None
        return values

    async def keep_polling(self, name: str, bus: Bus) -> None:
        misses = 0
        while True:
            await self.poll(name, bus)
            problem = self.problems[name]
            misses = misses + 1 if problem else 0
            if not misses or misses >= LOST_AFTER_MISSES:
                detail = (
                    problem and f"Probe {name} at {bus.place(self._config.probes[name].address)}: {problem}."
                )
                self._context.alarms.set(BOARD, AlarmKind.PROBE, detail, name)
            await asyncio.sleep(POLL_S)
