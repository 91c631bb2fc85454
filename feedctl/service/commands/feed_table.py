"""The command that gives a feed its maker's table."""

from dataclasses import replace
from typing import Annotated, Self

from pydantic import Field, model_validator

from feedctl.config.fields import Json, NotBool, Positive
from feedctl.control.ration import plausibility
from feedctl.control.ration.feed_table import MAX_PERCENT, MAX_POINTS, FeedTable
from feedctl.service.commands.base import Command, FarmRecord, Label, Note
from feedctl.service.commands.feeds import feed_named
from feedctl.service.farm import Farm
from feedctl.store.entries import EntryKind
from feedctl.store.views import rounded

Point = tuple[
    Annotated[float, Field(ge=0, le=45), NotBool], Annotated[float, Field(gt=0, le=MAX_PERCENT), NotBool]
]
Row = tuple[Positive, Annotated[tuple[Point, ...], Field(min_length=1, max_length=MAX_POINTS)]]


class SetFeedTable(FarmRecord):
    """`rows` are as `FeedTable` has them. The feed's newest table that is not undone is the one in use."""

    feed: Label
    rows: Annotated[tuple[Row, ...], Field(min_length=1, max_length=MAX_POINTS)]
    file: Note = ""

    @model_validator(mode="after")
    def _rises(self) -> Self:
        for points in (self.rows, *(row for _, row in self.rows)):
            if (axis := [point[0] for point in points]) != sorted(axis):
                raise ValueError("the weights, and each row's temperatures, must rise")
        return self

    async def run(self, farm: Farm) -> Json:
        feed, table = feed_named(farm, self.feed), FeedTable(self.rows)
        tanks = [tank for tank in farm.tanks.values() if tank.state.feed_name == feed]
        for tank in tanks or farm.tanks.values():  # a feed that is not in use yet is judged on any tank
            question = plausibility.table_question(
                tank.state.basis, replace(tank.state.rules, table_of_feed=table)
            )
            self.stop_unless_sure(question and f"{tank.name}: {question}")
        entry = self.enter_for_farm(
            farm, EntryKind.FEED_TABLE, {"feed": feed, "rows": self.rows, "file": self.file}
        )
        await farm.context.writer.commit()
        await farm.load_feed_tables()
        rations = [
            {"tank": tank.name, "ration_today_g": rounded(tank.ration.today.ration_g)}
            | {"ration_source": tank.ration.today.source}
            for tank in tanks
        ]
        return {"id": entry.id, "feed": feed, "tanks": rations}


COMMANDS: dict[str, type[Command]] = {"feed-table": SetFeedTable}
