"""Commands for a technician on the board, who calibrates the devices and gives them addresses."""

import asyncio
from itertools import pairwise
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from feedctl.config.devices import Address
from feedctl.config.fields import Json, Positive
from feedctl.control.dosing import FULL_SPEED, FeederCurve
from feedctl.control.meal_plan import TICK_S
from feedctl.control.records import Reason
from feedctl.devices.bus import Bus, DeviceError
from feedctl.errors import BadValueError
from feedctl.service.commands.base import Command, OnTheBoard, RefusedError, feeder_of
from feedctl.service.commands.operate import feeder_to_run, start
from feedctl.service.farm import Farm
from feedctl.service.tank.sensors import SensorPoller

MAX_RUN_S = 120

Speed = Annotated[int, Field(ge=1, le=FULL_SPEED)]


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
        feeder = await feeder_to_run(farm, tank)
        curve = FeederCurve(((self.speed, self.rate_g_s),)) if self.speed and self.rate_g_s else feeder.curve
        if curve is None:
            raise RefusedError(f"{tank.name}: {feeder.curve_problem}")
        if tank.meal_run:
            raise RefusedError(f"{tank.name} is feeding; wait for the meal to end")
        assert tank.admission
        speed = curve.speed_for(min(self.rate_g_s or feeder.config.max_rate_g_s, feeder.config.max_rate_g_s))
        if not self.speed:
            curve = FeederCurve(((speed, curve.rate_g_s(speed)),))
        rate_g_s = curve.slowest_g_s
        grams = rate_g_s * TICK_S * round(self.seconds / TICK_S)
        meal_run = await start(farm, tank, tank.admission.admit_calibration(curve, grams, farm.context.now()))
        assert tank.finish_task
        try:
            record = await asyncio.shield(tank.finish_task)
        finally:
            meal_run.end(Reason.STOPPED)  # whoever was holding the cup has gone
        if record.reason is not Reason.RATION:
            raise RefusedError(
                f"the run was cut short. {record.reason and record.reason.words} {record.note}"
            )
        given_g = meal_run.grams
        return {"speed": speed, "ran_s": given_g / rate_g_s, "expected_g": given_g}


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
        if tank.feeder is None or tank.meal_run:
            raise RefusedError(f"{tank.name} has no feeder at rest; try again between meals")
        tank.state.set_curve(FeederCurve(tuple(self.points)) if self.points else None)
        tank.feeder.choose_curve()
        await farm.context.writer.commit()
        return {"feed": tank.state.feed_name, "problem": tank.feeder.curve_problem}


class ForOneSensor(OnTheBoard):
    tank: str
    sensor: Annotated[int, Field(ge=1)] = 1

    def poller_of(self, farm: Farm) -> SensorPoller:
        sensors = farm.tank(self.tank).sensors.each
        if self.sensor > len(sensors):
            raise BadValueError(
                f"{self.tank} has {len(sensors)} vibration sensors, so no number {self.sensor}"
            )
        return sensors[self.sensor - 1]


class Listen(ForOneSensor):
    """Collects the sensor's samples, for each of its measures, over the next seconds."""

    changes: ClassVar[bool] = False
    seconds: Annotated[float, Field(ge=1, le=25)]

    async def run(self, farm: Farm) -> Json:
        one = self.poller_of(farm)
        await asyncio.sleep(self.seconds)
        ticks = list(farm.tank(self.tank).sensors.recent)[-round(self.seconds / TICK_S) :]
        heard = sum(tick[self.sensor - 1] is not None for tick in ticks)
        if heard <= len(ticks) / 2:
            raise RefusedError(f"the sensor at {one.where} is lost: {one.problem}; check its cable and power")
        samples = list(one.sensor.recent)[-heard:]
        return {measure: [sample[measure] for sample in samples] for measure in samples[0]}


class SetSensor(ForOneSensor):
    """Gives the config's address and baud to a sensor that now has others; a new one's, by default."""

    from_address: Address = 0x50
    from_baud: int = 9600

    async def run(self, farm: Farm) -> Json:
        sensor = self.poller_of(farm).sensor
        if sensor.bauds and not {self.from_baud, sensor.bus.baud} <= set(sensor.bauds):
            raise BadValueError(f"the sensor's bauds are {', '.join(map(str, sensor.bauds))}")
        _check_readdressing(farm, sensor.bus, self.from_address, sensor.address, self.from_baud)
        try:
            await sensor.take_over(self.from_address, self.from_baud)
        except DeviceError as error:
            raise RefusedError(
                f"the sensor at address {self.from_address} and {self.from_baud} baud was not changed: {error}"
            ) from None
        return {"address": sensor.address, "baud": sensor.bus.baud}


class SetFeeder(OnTheBoard):
    """Gives the config's address to a screw feeder that now has another."""

    tank: str
    from_address: Address = 1

    async def run(self, farm: Farm) -> Json:
        feeder = farm.tank(self.tank).feeder
        if feeder is None or not feeder.config.spec.has_identity:
            raise RefusedError(f"{self.tank} has no screw feeder")
        bus, address = feeder.driver.bus, feeder.driver.address
        _check_readdressing(farm, bus, self.from_address, address, bus.baud)
        await feeder_of(farm.tank(self.tank))  # by then an Arduino on USB has booted
        try:
            await (found := feeder.config.feeder(bus, self.from_address)).stop()
            await found.set_address(address)
            await feeder.config.feeder(bus).status()
        except DeviceError as error:
            raise RefusedError(
                f"the feeder at address {self.from_address} was not changed: {error}"
            ) from None
        return {"address": address}


def _check_readdressing(farm: Farm, bus: Bus, old: int, new: int, baud: int) -> None:
    if farm.feeding:
        raise RefusedError("a meal is running; try again between meals")
    for wired in farm.context.written.buses.get(bus.name, ()):
        if wired.device.address == old != new and baud == bus.baud:
            raise RefusedError(
                f"address {old} belongs to {wired.key}; on a shared bus, keep it free for new devices"
            )


COMMANDS: dict[str, type[Command]] = {
    "dispense": Dispense,
    "set-curve": SetCurve,
    "listen": Listen,
    "set-sensor": SetSensor,
    "set-feeder": SetFeeder,
}
