"""What all commands have in common."""

from enum import IntEnum
from typing import Annotated, Any, ClassVar

from pydantic import Field

from feedctl.config.fields import Json, Section
from feedctl.errors import DoubtError, FeedctlError
from feedctl.service.farm import Farm
from feedctl.service.tank.feeder import FeederSupervisor
from feedctl.service.tank.loop import Tank
from feedctl.service.tasks import wait_for

FIRST_ANSWER_S = 5.0

Note = Annotated[str, Field(max_length=500)]


class Origin(IntEnum):
    """Where a command may be sent from."""

    BOARD = 0
    PAGE = 1
    BROKER = 2


class RefusedError(FeedctlError):
    pass


class Command(Section):
    origin: ClassVar[Origin] = Origin.PAGE
    changes: ClassVar[bool] = True

    async def run(self, farm: Farm) -> Json:
        raise NotImplementedError


class OnTheBoard(Command):
    origin: ClassVar[Origin] = Origin.BOARD


class Record(Command):
    """A command that records what a person did. It makes an entry, by which it can be undone."""

    tank: str
    sure: bool = False  # store it even if a figure may be a slip
    _origin: str = "board"

    def model_post_init(self, context: Any, /) -> None:
        self._origin = (context or {}).get("origin", Origin.BOARD).name.lower()

    def stop_unless_sure(self, question: str | None) -> None:
        if question and not self.sure:
            raise DoubtError(question)


class ForAnyTanks(Command):
    tank: str | None = None  # all of them, if none is named

    def tanks(self, farm: Farm) -> list[Tank]:
        return list(farm.tanks.values()) if self.tank is None else [farm.tank(self.tank)]


async def feeder_of(tank: Tank) -> FeederSupervisor:
    """Waits for a feeder that is still starting up."""
    if tank.feeder is None:
        raise RefusedError(f"{tank.name} is watch_only, so feedctl moves no feed there")
    await wait_for(tank.feeder.known, FIRST_ANSWER_S)
    return tank.feeder
