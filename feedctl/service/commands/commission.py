"""Commands for a technician on the board: try the devices, and calibrate them."""

import asyncio
from itertools import pairwise
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from feedctl.config.devices import Address
from feedctl.config.fields import Json, Positive
from feedctl.control.alarms import BOARD, AlarmKind
from feedctl.control.curve import FULL_SPEED, FeederCurve
from feedctl.control.plan import TICK_S
from feedctl.control.reasons import Reason
from feedctl.devices import vibration
from feedctl.devices.bus import DeviceError
from feedctl.errors import BadValueError
from feedctl.service.commands.base import Command, Reach, RefusedError, feeder_of
from feedctl.service.commands.operate import start
from feedctl.service.farm import Farm
from feedctl.service.floats import Float
from feedctl.service.tank import Tank

MAX_RUN_S = 120
SETTLE_S = 1.0

Speed = Annotated[int, Field(ge=1, le=FULL_SPEED)]


class OnTheBoard(Command):
    reach: ClassVar[Reach] = Reach.BOARD


def _finding(what: str, problem: str | None, fine: str, kind: AlarmKind | None = None) -> Json:
    return {"what": what, "problem": problem, "fine": fine, "fix": kind.advice if kind else ""}


class TryDevices(OnTheBoard):
    changes: ClassVar[bool] = False

    async def run(self, farm: Farm) -> Json:
        await asyncio.gather(*(feeder_of(tank) for tank in farm.tanks.values() if tank.watch))
        await asyncio.sleep(SETTLE_S)  # long enough to see whether each sensor's clock moves
        findings = []
        for tank in farm.tanks.values():
            findings += [await _try_float(tank, one) for one in tank.floats.each] + _try_feeder(tank)
        for name, probe in farm.config.probes.items():
            values = await farm.water.poll(name, farm.bus_of(probe))
            shown = ", ".join(f"{quantity} {value:.4g}" for quantity, value in values.items())
            findings.append(_finding(f"probe {name}", farm.water.problems[name], shown, AlarmKind.PROBE))
        now = farm.station.now()
        stocks = {
            name: (tank.book.stock.fish_count, tank.book.stock.weight_g(now.day, tank.book.growth_curve))
            for name, tank in farm.tanks.items()
        }
        ledger = [
            alarm.detail for alarm in farm.station.alarms.active(BOARD) if alarm.kind is AlarmKind.LEDGER
        ]
        return {"findings": findings, "stocks": stocks, "clock": farm.station.clock_problem, "ledger": ledger}


async def _try_float(tank: Tank, one: Float) -> Json:
    fine = problem = None
    try:
        reading = await one.sensor.read(vibration.CLOCK)
        fine = f"{reading.displacement_um} µm, chip at {reading.chip_temp_c:.1f} °C"
    except DeviceError as error:
        problem = str(error)
    problem = problem or (one.problem if one.misses > 1 else None)
    return _finding(
        f"{tank.name} vibration", problem and f"{one.where}: {problem}.", fine or "", AlarmKind.SENSOR
    )


def _try_feeder(tank: Tank) -> list[Json]:
    if not (watch := tank.watch):
        return []
    kinds = (AlarmKind.FEEDER, AlarmKind.JAM, AlarmKind.WRONG_FEEDER, AlarmKind.EMERGENCY_STOP)
    kind = next((kind for kind in kinds if tank.station.alarms.is_raised(tank.name, kind)), kinds[0])
    serial = watch.status and watch.status.serial
    measured = tank.station.config.feed_of(tank.name)[0] in tank.book.memory.curves
    return [
        _finding(f"{tank.name} feeder", watch.fault, f"serial {serial}" if serial else "it answers", kind),
        _finding(
            f"{tank.name} calibration",
            watch.curve_problem,
            "measured" if measured else "by full_speed_g_s",
            AlarmKind.CALIBRATION,
        ),
    ]


class Dispense(OnTheBoard):
    """Runs the feeder into a cup, and returns when it has stopped. That feed is not counted as eaten.

    With a `speed`, `rate_g_s` is what that speed is thought to give. Without, the tank's curve is used.
    """

    tank: str
    seconds: Annotated[float, Field(ge=1, le=MAX_RUN_S)]
    speed: Speed | None = None
    rate_g_s: Positive | None = None

    async def run(self, farm: Farm) -> Json:
        tank = farm.tank(self.tank)
        watch = await feeder_of(tank)
        curve = FeederCurve(((self.speed, self.rate_g_s),)) if self.speed and self.rate_g_s else watch.curve
        if curve is None:
            raise RefusedError(f"{tank.name}: {watch.curve_problem}")
        if tank.serving:
            raise RefusedError(f"{tank.name} is feeding; wait for the meal to end")
        assert tank.planner
        speed = curve.speed_for(min(self.rate_g_s or watch.config.max_rate_g_s, watch.config.max_rate_g_s))
        if not self.speed:
            curve = FeederCurve(((speed, curve.rate_g_s(speed)),))
        rate_g_s = curve.slowest_g_s
        grams = rate_g_s * TICK_S * round(self.seconds / TICK_S)
        serving = await start(tank, tank.planner.admit_calibration(curve, grams, farm.station.now()))
        assert tank.seeing_out
        try:
            record = await asyncio.shield(tank.seeing_out)
        finally:
            serving.end(Reason.STOPPED)  # whoever was holding the cup has gone
        if record.reason is not Reason.RATION:
            raise RefusedError(
                f"the run was cut short. {record.reason and record.reason.words} {record.note}"
            )
        return {"speed": speed, "ran_s": record.grams / rate_g_s, "expected_g": record.grams}


class SetCurve(OnTheBoard):
    """Stores a calibration for the tank's present feed, or with no points takes it away."""

    tank: str
    points: Annotated[list[tuple[Speed, Positive]], Field(max_length=FULL_SPEED)]

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if not all(low[0] < high[0] and low[1] <= high[1] for low, high in pairwise(self.points)):
            raise ValueError("a higher speed must give more feed")
        return self

    async def run(self, farm: Farm) -> Json:
        tank = farm.tank(self.tank)
        if tank.watch is None or tank.serving:
            raise RefusedError(f"{tank.name} has no feeder at rest; try again between meals")
        feed, curves = farm.config.feed_of(tank.name)[0], tank.book.memory.curves
        curves.pop(feed, None)
        if self.points:
            curves[feed] = FeederCurve(tuple(self.points))
        tank.book.save()
        tank.watch.choose_curve()
        await farm.station.journal.commit()
        return {"feed": feed, "problem": tank.watch.curve_problem}


class ForOneSensor(OnTheBoard):
    tank: str
    sensor: Annotated[int, Field(ge=1)] = 1

    def float_of(self, farm: Farm) -> Float:
        floats = farm.tank(self.tank).floats.each
        if self.sensor > len(floats):
            raise BadValueError(
                f"{self.tank} has {len(floats)} vibration sensors, so no number {self.sensor}"
            )
        return floats[self.sensor - 1]


class Listen(ForOneSensor):
    """The sensor's samples over the next seconds."""

    changes: ClassVar[bool] = False
    seconds: Annotated[float, Field(ge=1, le=25)]

    async def run(self, farm: Farm) -> Json:
        one = self.float_of(farm)
        await asyncio.sleep(self.seconds)
        ticks = list(farm.tank(self.tank).floats.recent)[-round(self.seconds / TICK_S) :]
        samples = [sample for tick in ticks if (sample := tick[self.sensor - 1])]
        if len(samples) < len(ticks) / 2:
            raise RefusedError(f"the sensor at {one.where} is lost: {one.problem}; check its cable and power")
        return {"samples": samples}


class SetSensor(ForOneSensor):
    """Gives the sensor another address or baud. The config must then be changed to match."""

    address: Address | None = None
    baud: int | None = None

    async def run(self, farm: Farm) -> Json:
        sensor = self.float_of(farm).sensor
        if self.baud not in (None, *vibration.BAUDS):
            raise BadValueError(f"the sensor's bauds are {', '.join(map(str, vibration.BAUDS))}")
        if self.baud and "://" in sensor.bus.name:
            raise RefusedError("a gateway cannot follow a change of baud; use a USB adapter for that")
        if farm.feeding:
            raise RefusedError("a meal is running; try again between meals")
        taken = [wired.device.address for wired in farm.config.buses[sensor.bus.name]]
        if self.address != sensor.address and self.address in taken:
            raise BadValueError(f"address {self.address} is taken on {sensor.bus.name}; choose another")
        try:
            await sensor.reconfigure(self.address or sensor.address, self.baud or sensor.bus.baud)
        except DeviceError as error:
            raise RefusedError(
                f"the sensor was not changed for good: {error}; cycle its power and try again"
            ) from None
        return {"address": self.address or sensor.address, "baud": self.baud or sensor.bus.baud}


COMMANDS: dict[str, type[Command]] = {
    "try-devices": TryDevices,
    "dispense": Dispense,
    "set-curve": SetCurve,
    "listen": Listen,
    "set-sensor": SetSensor,
}
