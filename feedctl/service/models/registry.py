"""Hands each tank the model files that it is to run, each opened once however many tanks use it."""

import asyncio
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from feedctl.errors import FeedctlError
from feedctl.inference import ration, vibration
from feedctl.inference.session import Model, load_model, require_inputs
from feedctl.service.models.deployment import Choice
from feedctl.store.models import Entry, ModelFile, files_for, read_index

if TYPE_CHECKING:
    from feedctl.service.tank.loop import Tank

LOOK_S = 60.0  # for a file that has been damaged, or an install that was killed before it could say so
IN_THE_DAEMON = {"vibration": vibration.INPUTS, "ration": ration.INPUTS}


class Shelf:
    def __init__(self, state_dir: Path, tanks: Mapping[str, "Tank"]) -> None:
        self._state_dir, self._tanks = state_dir, tanks
        self.index: list[Entry] = []
        self._opened: dict[str, Model] = {}  # by the file's id
        self._handing_out = asyncio.Lock()

    async def hand_out(self) -> None:
        async with self._handing_out:
            wanted = {name: list(tank.advisers.seats) for name, tank in self._tanks.items()}
            for name, choices in (await asyncio.to_thread(self._choose, wanted)).items():
                self._tanks[name].advisers.offer(choices, feeding=bool(self._tanks[name].serving))

    async def keep_current(self) -> None:
        while True:
            await asyncio.sleep(LOOK_S)
            await self.hand_out()

    def _choose(self, wanted: Mapping[str, Collection[str]]) -> dict[str, dict[str, Choice]]:
        index_problem = None
        try:
            self.index = read_index(self._state_dir)
        except FeedctlError as error:
            self.index, index_problem = [], f"The shipped models are in use, because {error}"
        open_once = cache(self._open)

        def choose(name: str, tank: str) -> Choice:
            problem = index_problem if name == "vibration" else None  # one alarm a tank is enough
            for file in files_for(self._state_dir, self.index, name, tank):
                choice = open_once(name, file)
                if choice.file:
                    return Choice(file, choice.model, problem)
                problem = problem or choice.problem
            return Choice(problem=problem)

        choices = {tank: {name: choose(name, tank) for name in names} for tank, names in wanted.items()}
        models = (choice.model for of_tank in choices.values() for choice in of_tank.values())
        self._opened = {model.identity: model for model in models if model}
        return choices

    def _open(self, name: str, file: ModelFile) -> Choice:
        remedy = f"The file before it is in use. Install it again, or run `feedctl models rollback {name}`."
        if file.entry and not file.whole:
            return Choice(problem=f"The {name} model {file.source} is damaged or missing. {remedy}")
        if name not in IN_THE_DAEMON:
            return Choice(file)
        try:
            model = self._opened.get(file.id) or load_model(name, file.path)
            require_inputs(model, IN_THE_DAEMON[name])
        except FeedctlError as error:
            return Choice(problem=str(error))
        self._opened[file.id] = model
        return Choice(file, model)
