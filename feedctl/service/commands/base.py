"""What all commands have in common."""

from datetime import date
from enum import IntEnum
from typing import Annotated, Any, ClassVar

from pydantic import Field

from feedctl.config.fields import Json, Section
from feedctl.control.alarms import BOARD
from feedctl.errors import DoubtError, FeedctlError
from feedctl.service.farm import Farm
from feedctl.service.tank.feeder import FeederSupervisor
from feedctl.service.tank.loop import Tank
from feedctl.service.tasks import wait_for
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.ledger import new_id

FIRST_ANSWER_S = 5.0

Note = Annotated[str, Field(max_length=500)]
Label = Annotated[str, Field(min_length=1, max_length=100)]  # the name of a feed, a lot or a medicine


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


class FarmRecord(Command):
    """A command that records what a person did. It makes an entry, by which it can be undone."""

    sure: bool = False  # store it even if a figure may be a slip
    _origin: str = "board"

    def model_post_init(self, context: Any, /) -> None:
        self._origin = (context or {}).get("origin", Origin.BOARD).name.lower()

    def stop_unless_sure(self, *questions: str | None) -> None:
        """All are asked together, so that the answer to one cannot pass another unseen."""
        if any(questions) and not self.sure:
            raise DoubtError(" ".join(filter(None, questions)))

    def enter_for_farm(
        self, farm: Farm, kind: EntryKind, figures: Json, note: str = "", day: date | None = None
    ) -> Entry:
        now = farm.context.now()
        entry = Entry(
            new_id(), BOARD, kind, day or now.day, now.wall_s, now.run_s, self._origin, figures, note
        )
        farm.context.writer.put(entry)
        return entry


class Record(FarmRecord):
    tank: str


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
