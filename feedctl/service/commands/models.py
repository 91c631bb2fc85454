"""The daemon's half of `feedctl models`. None of it can be reached from the page or the broker."""

import asyncio
from typing import Literal

from feedctl.config.fields import Json
from feedctl.service.commands.base import Command, OnTheBoard, RefusedError
from feedctl.service.farm import Farm
from feedctl.service.models.deployment import Seat
from feedctl.service.status import models_of
from feedctl.service.tank.loop import Tank
from feedctl.store.recordings import tank_key
from feedctl.store.views import stamp


async def _key_of(tank: Tank) -> str:
    return await asyncio.to_thread(tank_key, tank.station.config.state_dir, tank.name)


class TakeModels(OnTheBoard):
    """Takes up what is installed, and says where each model then stands."""

    tank: str | None = None

    async def run(self, farm: Farm) -> Json:
        tanks = list(farm.tanks.values()) if self.tank is None else [farm.tank(self.tank)]
        await farm.shelf.hand_out()
        installed = [
            {
                "model": one.model,
                "file": one.id,
                "source": one.source,
                "tank": one.tank,
                "not_on": one.not_on,
                "installed": stamp(one.installed_s, farm.config.timezone),
            }
            for one in farm.shelf.index
            if self.tank is None or one.tank in (None, self.tank)
        ]
        return {"tanks": {tank.name: await _models(tank) for tank in tanks}, "installed": installed}


async def _models(tank: Tank) -> Json:
    await asyncio.sleep(0)  # a new ration model plans each tank's day again, and ticks go in between
    seats = [*tank.advisers.seats.values(), *tank.advisers.next_seats().values()]
    taught = any(seat.file and seat.file.entry and seat.file.entry.passed_on for seat in seats)
    key = await _key_of(tank) if taught else ""
    views, coming = models_of(tank, tank.station.now()), tank.advisers.next_seats()
    for name, seat in tank.advisers.seats.items():
        views[name] |= {
            "path": seat.file and str(seat.file.path),
            "problem": seat.choice.problem,
            "scored_live": seat.scored_live,
            "can_be_activated": not coming.get(name, seat).why_not_activate(key),
        }
    return views


class Activate(OnTheBoard):
    tank: str
    model: Literal["hunger", "audiovisual"]

    async def run(self, farm: Farm) -> Json:
        tank = farm.tank(self.tank)
        key = await _key_of(tank)
        await farm.shelf.hand_out()
        if (seat := tank.advisers.seats.get(self.model)) is None:
            device = "camera" if self.model == "hunger" else "camera or microphone"
            raise RefusedError(f"{tank.name} has no {device}, so it does not run the {self.model} model")
        self._change(tank, seat, key)
        await farm.station.journal.commit()
        view: Json = models_of(tank, farm.station.now())[self.model]
        return {"tank": tank.name, "model": self.model, "feeding": bool(tank.serving)} | view

    def _change(self, tank: Tank, seat: Seat, key: str) -> None:
        if self.model in tank.advisers.waiting:
            raise RefusedError(f"{tank.name} takes its new {self.model} file after the meal; try again then")
        seat.activate(key)


class Deactivate(Activate):
    def _change(self, tank: Tank, seat: Seat, key: str) -> None:
        seat.deactivate()


COMMANDS: dict[str, type[Command]] = {
    "take-models": TakeModels,
    "activate-model": Activate,
    "deactivate-model": Deactivate,
}
