"""Hands each tank the model files that it is to run, each opened once however many tanks use it."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from functools import cache
from pathlib import Path

from feedctl.errors import FeedctlError
from feedctl.inference import ration, vibration
from feedctl.inference.session import Model, load_model, require_inputs
from feedctl.service.models.deployment import LoadedModel
from feedctl.service.models.tank_models import TankModels
from feedctl.store.models import Entry, ModelFile, files_for, read_index

LOOK_S = 60.0  # between checks for a damaged file, or for an install that never notified the daemon
IN_THE_DAEMON = {"vibration": vibration.INPUTS, "ration": ration.INPUTS}


class ModelRegistry:
    def __init__(self, state_dir: Path, tanks: Callable[[], dict[str, TankModels]]) -> None:
        self._state_dir, self._tanks = state_dir, tanks
        self.index: list[Entry] = []
        self._opened: dict[str, Model] = {}  # by the file's id
        self._refreshing = asyncio.Lock()

    async def refresh(self, starting: Mapping[str, TankModels] | None = None) -> None:
        """`starting` has the tanks that are about to take the place of running ones."""
        async with self._refreshing:
            tanks = self._tanks() | dict(starting or {})
            wanted = {name: list(models.deployments) for name, models in tanks.items()}
            for name, offered in (await asyncio.to_thread(self._choose, wanted)).items():
                tanks[name].offer(offered)

    async def keep_current(self) -> None:
        while True:
            await asyncio.sleep(LOOK_S)
            await self.refresh()

    def _choose(self, wanted: Mapping[str, Collection[str]]) -> dict[str, dict[str, LoadedModel]]:
        index_problem = None
        try:
            self.index = read_index(self._state_dir)
        except FeedctlError as error:
            self.index, index_problem = [], f"The shipped models are in use, because {error}"
        open_once = cache(self._open)

        def choose(name: str, tank: str) -> LoadedModel:
            problem = index_problem if name == "vibration" else None  # one alarm a tank is enough
            for file in files_for(self._state_dir, self.index, name, tank):
                loaded = open_once(name, file)
                if loaded.file:
                    return LoadedModel(file, loaded.model, problem)
                problem = problem or loaded.problem
            return LoadedModel(problem=problem)

        offered = {tank: {name: choose(name, tank) for name in names} for tank, names in wanted.items()}
        models = (loaded.model for of_tank in offered.values() for loaded in of_tank.values())
        self._opened = {model.identity: model for model in models if model}
        return offered

    def _open(self, name: str, file: ModelFile) -> LoadedModel:
        remedy = f"The file before it is in use. Install it again, or run `feedctl models rollback {name}`."
        if file.entry and not file.whole:
            return LoadedModel(problem=f"The {name} model {file.source} is damaged or missing. {remedy}")
        if name not in IN_THE_DAEMON:
            return LoadedModel(file)
        try:
            model = self._opened.get(file.id) or load_model(name, file.path)
            require_inputs(model, IN_THE_DAEMON[name])
        except FeedctlError as error:
            return LoadedModel(problem=str(error))
        self._opened[file.id] = model
        return LoadedModel(file, model)
