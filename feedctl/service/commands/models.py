"""The daemon's half of `feedctl models`. None of it can be reached from the page or the broker."""

import asyncio
from typing import Literal

from feedctl.config.fields import Json
from feedctl.service.commands.base import Command, ForAnyTanks, OnTheBoard, RefusedError
from feedctl.service.farm import Farm
from feedctl.service.models.deployment import Deployment
from feedctl.service.status import models_of
from feedctl.service.tank.loop import Tank
from feedctl.store.recordings import tank_key
from feedctl.store.views import stamp


async def _key_of(tank: Tank) -> str:
    return await asyncio.to_thread(tank_key, tank.context.config.state_dir, tank.name)


class TakeModels(OnTheBoard, ForAnyTanks):
    """Loads the installed model files, and reports each model's status."""

    async def run(self, farm: Farm) -> Json:
        tanks = self.tanks(farm)
        await farm.registry.refresh()
        installed = [
            {
                "model": one.model,
                "file": one.id,
                "source": one.source,
                "tank": one.tank,
                "not_on": one.not_on,
                "installed": stamp(one.installed_s, farm.config.timezone),
            }
            for one in farm.registry.index
            if self.tank is None or one.tank in (None, self.tank)
        ]
        return {"tanks": {tank.name: await _models(tank) for tank in tanks}, "installed": installed}


async def _models(tank: Tank) -> Json:
    await asyncio.sleep(0)  # a new ration model plans each tank's day again, and ticks go in between
    tank.update(tank.context.now())
    deployments = [*tank.models.deployments.values(), *tank.models.next_deployments().values()]
    taught = any(
        deployment.file and deployment.file.entry and deployment.file.entry.passed_on
        for deployment in deployments
    )
    key = await _key_of(tank) if taught else ""
    views, coming = models_of(tank), tank.models.next_deployments()
    for name, deployment in tank.models.deployments.items():
        views[name] |= {
            "path": deployment.file and str(deployment.file.path),
            "problem": deployment.loaded.problem,
            "scored_live": deployment.scored_live,
            "can_be_activated": not coming.get(name, deployment).why_not_activate(key),
        }
    return views


class Activate(OnTheBoard):
    tank: str
    model: Literal["hunger", "audiovisual"]

    async def run(self, farm: Farm) -> Json:
        tank = farm.tank(self.tank)
        key = await _key_of(tank)
        await farm.registry.refresh()
        if (deployment := tank.models.deployments.get(self.model)) is None:
            device = "camera" if self.model == "hunger" else "camera or microphone"
            raise RefusedError(f"{tank.name} has no {device}, so it does not run the {self.model} model")
        self._change(tank, deployment, key)
        await farm.context.writer.commit()
        view: Json = models_of(tank)[self.model]
        return {"tank": tank.name, "model": self.model, "feeding": bool(tank.meal_run)} | view

    def _change(self, tank: Tank, deployment: Deployment, key: str) -> None:
        if self.model in tank.models.waiting:
            raise RefusedError(f"{tank.name} takes its new {self.model} file after the meal; try again then")
        deployment.activate(key)


class Deactivate(Activate):
    def _change(self, tank: Tank, deployment: Deployment, key: str) -> None:
        deployment.deactivate()


COMMANDS: dict[str, type[Command]] = {
    "take-models": TakeModels,
    "activate-model": Activate,
    "deactivate-model": Deactivate,
}
