"""Commands that start, stop and show feeding."""

import asyncio
from typing import ClassVar, Self

from pydantic import ValidationInfo, field_validator, model_validator

from feedctl.config.fields import Json, Positive
from feedctl.control.alarms import BOARD
from feedctl.control.guard import Refusal
from feedctl.control.records import Kind, Reason
from feedctl.service.commands.base import Command, ForAnyTanks, Origin, RefusedError, feeder_of
from feedctl.service.farm import Farm
from feedctl.service.ledger_writer import LedgerError
from feedctl.service.status import status_of
from feedctl.service.tank.admission import Admitted, Order
from feedctl.service.tank.feeder import FeederSupervisor
from feedctl.service.tank.loop import Tank
from feedctl.service.tank.meal_run import MealRun
from feedctl.store.views import alarm_view, rounded, stamp


class Status(ForAnyTanks):
    changes: ClassVar[bool] = False

    async def run(self, farm: Farm) -> Json:
        zone, tanks = farm.config.timezone, {}
        for tank in self.tanks(farm):
            tank.update(now := farm.context.now())
            tanks[tank.name] = status_of(tank, now)
            await asyncio.sleep(0)  # a poll that is due does not wait for the whole farm
        return {
            "time": stamp(farm.context.now().wall_s, zone),
            "tanks": tanks,
            "alarms": [alarm_view(alarm, zone) for alarm in farm.context.alarms.active(BOARD)],
        }


async def feeder_to_run(farm: Farm, tank: Tank) -> FeederSupervisor:
    """Waits for a feeder that is starting up. A stop that arrives meanwhile cancels the request."""
    stops = farm.stops[tank.name]
    feeder = await feeder_of(tank)
    if farm.stops[tank.name] != stops:
        raise RefusedError(f"{tank.name} was not fed. A stop or a pause came while its feeder was starting.")
    return feeder


async def start(farm: Farm, tank: Tank, admitted: Admitted | Refusal) -> MealRun:
    """Returns once the first feed has been written down."""
    if isinstance(admitted, Refusal):
        raise RefusedError(f"{tank.name} was not fed. {admitted.words}")
    if not farm.may_start_a_meal(tank):
        raise RefusedError("feedctl is stopping or taking a new config; try again in a moment")
    meal_run = tank.start(admitted)
    await asyncio.shield(meal_run.first_reservation)
    if meal_run.meal.reason is Reason.LEDGER_FAULT:
        raise LedgerError(f"{tank.name} was not fed. {Reason.LEDGER_FAULT.words}")
    return meal_run


class Feed(Command):
    origin: ClassVar[Origin] = Origin.BROKER
    tank: str
    grams: Positive | None = None
    fixed: bool = False  # give exactly `grams`, whatever the appetite
    again: bool = False

    @field_validator("again")
    @classmethod
    def _only_on_the_board(cls, again: bool, info: ValidationInfo) -> bool:
        if again and (info.context or {}).get("origin") is not Origin.BOARD:
            raise ValueError("only a person on the board may waive the gap, with `feedctl feed --again`")
        return again

    @model_validator(mode="after")
    def _a_dose_has_a_size(self) -> Self:
        if self.fixed and self.grams is None:
            raise ValueError("a fixed dose needs its grams")
        return self

    async def run(self, farm: Farm) -> Json:
        tank = farm.tank(self.tank)
        await feeder_to_run(farm, tank)
        if not tank.state.stock.fish_count:
            raise RefusedError(f"{tank.name} is empty; record its fish with `feedctl stock restock`")
        order = Order(Kind.DOSE if self.fixed else Kind.COMMAND, grams=self.grams, waive_gap=self.again)
        admitted = tank.admit(order, now := farm.context.now())
        if isinstance(admitted, Refusal):
            tank.refuse(order, now, admitted)
        record = (await start(farm, tank, admitted)).record
        return {"id": record.id, "tank": tank.name, "cap_g": rounded(record.cap_g)}


class Stop(ForAnyTanks):
    origin: ClassVar[Origin] = Origin.BROKER

    async def run(self, farm: Farm) -> Json:
        return await _stop(farm, self.tanks(farm), Reason.STOPPED)


async def _stop(farm: Farm, tanks: list[Tank], reason: Reason) -> Json:
    feeding = [tank for tank in tanks if tank.meal_run]
    for tank in tanks:
        farm.stops[tank.name] += 1
        if tank.feeder and tank not in feeding:
            tank.tasks.start_if_idle(tank.feeder.stop_if_there)
    confirmed = await asyncio.gather(*(tank.stop(reason) for tank in feeding))
    silent = [tank.name for tank, sure in zip(feeding, confirmed, strict=True) if not sure]
    if reason is Reason.STOPPED:  # asking again must not sound like success
        silent += [
            one.name for one in tanks if one not in feeding and one.feeder and one.feeder.stop_unconfirmed
        ]
    if silent:
        raise RefusedError(
            f"the feeder of {', '.join(silent)} did not confirm the stop. It has no lease left, "
            "so it should be still: go and look"
        )
    return {"stopped": [tank.name for tank in feeding]}


class Pause(ForAnyTanks):
    origin: ClassVar[Origin] = Origin.BROKER

    async def run(self, farm: Farm) -> Json:
        tanks = self.tanks(farm)
        for tank in tanks:
            farm.roster.keep_paused(tank.name)
            tank.state.set_paused(True)
        stopped = await _stop(farm, tanks, Reason.PAUSED)
        try:
            await farm.context.writer.commit()
        except LedgerError as error:
            raise LedgerError(f"paused, but a restart would forget it: {error}") from None
        return stopped | {"paused": [tank.name for tank in tanks]}


class Resume(ForAnyTanks):
    """Ends a pause, and clears a jam."""

    origin: ClassVar[Origin] = Origin.BROKER
    new_feeder: bool = False

    @field_validator("new_feeder")
    @classmethod
    def _by_name_on_the_board(cls, new_feeder: bool, info: ValidationInfo) -> bool:
        if new_feeder and not (info.data.get("tank") and (info.context or {}).get("origin") is Origin.BOARD):
            raise ValueError("name the tank, on the board: `feedctl resume TANK --new-feeder`")
        return new_feeder

    async def run(self, farm: Farm) -> Json:
        tanks = self.tanks(farm)
        for tank in tanks:
            tank.state.set_paused(False)
            if tank.feeder and not tank.meal_run and (tank.state.saved.jammed or self.new_feeder):
                await (await feeder_of(tank)).clear(self.new_feeder)
        await farm.context.writer.commit()
        watched = [(tank.name, tank.feeder) for tank in tanks if tank.feeder and tank.feeder.known.is_set()]
        faults = {name: feeder.fault for name, feeder in watched if feeder.fault}
        return {"resumed": [tank.name for tank in tanks], "faults": faults}


class Acknowledge(Command):
    """Marks alarms as seen. Each still clears only when its cause has gone."""

    origin: ClassVar[Origin] = Origin.BROKER
    tank: str | None = None
    alarm: str | None = None

    async def run(self, farm: Farm) -> Json:
        alarms = farm.context.alarms
        name = self.tank if self.tank in (None, BOARD) else farm.tank(str(self.tank)).name
        seen = [one for one in alarms.active(name) if self.alarm in (None, one.id) and not one.acknowledged]
        for alarm in seen:
            alarms.acknowledge(alarm)
        return {"acknowledged": [alarm.id for alarm in seen]}


COMMANDS: dict[str, type[Command]] = {
    "status": Status,
    "feed": Feed,
    "stop": Stop,
    "pause": Pause,
    "resume": Resume,
    "acknowledge": Acknowledge,
}
