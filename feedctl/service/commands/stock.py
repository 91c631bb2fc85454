"""Commands that change what a tank holds: a stock record, an import, or figures in the config."""

from dataclasses import replace
from datetime import date
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from feedctl.config.fields import Count, Json, NotBool, Section
from feedctl.control.quantities import Quantity
from feedctl.control.ration import plausibility
from feedctl.control.ration.plausibility import ConfigFigures
from feedctl.control.ration.stock import DEPARTURES, Change, StockRecord
from feedctl.control.records import Reason
from feedctl.errors import BadValueError
from feedctl.service.commands.base import Command, ForAnyTanks, Note, OnTheBoard, Origin, Record
from feedctl.service.context import Context
from feedctl.service.farm import Farm
from feedctl.service.state.config_figures import config_question, follow_config
from feedctl.service.state.tank_state import TankState
from feedctl.service.tank.loop import Tank
from feedctl.store.entries import ARRIVAL, Entry, EntryKind
from feedctl.store.ledger import new_id
from feedctl.store.views import rounded, stock_view

FishWeight = Annotated[float, Field(gt=0, le=Quantity.WEIGHT.high), NotBool]


async def restocked(farm: Farm, tanks: list[Tank]) -> Json:
    for tank in tanks:
        if tank.meal_run and not tank.state.stock.fish_count:
            await tank.stop(Reason.STOPPED, "The tank is empty.")
        tank.context.alarms.mute(tank.name, not tank.state.stock.fish_count)
        if tank.feeder and not tank.meal_run:
            tank.feeder.choose_curve()
        if farm.on_duty:
            tank.tasks.start_if_idle(tank.ration.fit_growth)
    await farm.context.writer.commit()
    stock = tanks[0].state.stock
    return {"tank": tanks[0].name, "fish_count": stock.fish_count, "fish_weight_g": rounded(stock.weighed_g)}


class RecordStock(Record):
    change: Literal["count", "weighing", "deaths", "harvest", "restock", "move", "handled"]
    count: Count | None = None
    weight_g: FishWeight | None = None
    to: str | None = None
    day: date | None = None
    note: Note = ""

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        needs = {
            "weighing": ["weight_g"],
            "restock": ["count", "weight_g"],
            "move": ["count", "to"],
            "handled": [],
        }
        if missing := [name for name in needs.get(self.change, ["count"]) if getattr(self, name) is None]:
            raise ValueError(f"a {self.change} record needs {' and '.join(missing)}")
        return self

    async def run(self, farm: Farm) -> Json:
        tank, now = farm.tank(self.tank), farm.context.now()
        change = Change.MOVED_OUT if self.change == "move" else Change(self.change)
        day = self.day or now.day
        record = StockRecord(
            new_id(), tank.name, day, change, now.wall_s, self.count, self.weight_g, self.note
        )
        stock = tank.state.stock_history.on(day)
        weight_g = stock.weight_g(day, tank.state.growth_curve)
        if day > now.day:
            raise BadValueError(f"{day} is in the future; today is {now.day}")
        if change in DEPARTURES and (self.count or 0) > stock.fish_count:
            raise BadValueError(
                f"{tank.name} held only {stock.fish_count} fish; record a new count if that is wrong"
            )
        if (other := farm.tank(self.to or "") if change is Change.MOVED_OUT else None) is tank:
            raise BadValueError("fish cannot move to the tank that they are in")
        self.stop_unless_sure(plausibility.stock_question(tank.state.basis, [record]))
        tank.state.enter_stock(record, self._origin)
        if other:
            arrival = replace(record, id=record.id + ARRIVAL, tank=other.name, change=Change.MOVED_IN)
            other.state.enter_stock(replace(arrival, weight_g=self.weight_g or weight_g), self._origin)
        return {"id": record.id} | await restocked(farm, [tank, other] if other else [tank])


class LoggedStock(Section):
    day: date
    change: Literal["deaths", "harvest", "weighing", "count"]
    value: Annotated[float, Field(ge=0)]


class CheckImport(Record):
    """Questions a log's stock figures, one of each kind a day, before `feedctl import` stores anything."""

    origin: ClassVar[Origin] = Origin.BOARD
    stock: list[LoggedStock]

    async def run(self, farm: Farm) -> Json:
        await self.checked(farm.context, farm.tank(self.tank).state, new_id())
        return {}

    async def checked(self, context: Context, state: TankState, import_id: str) -> list[StockRecord]:
        """Returns the records that are new. One that a person has undone individually is not new."""
        undone = await context.writer.select(Entry, "tank = ? AND kind = 'import' AND undone", state.tank)
        withdrawn = {entry.id for entry in undone}
        struck = [
            one for one in state.stock_records.values() if one.undone and one.import_id not in withdrawn
        ]
        known = {
            (one.day, one.change, one.count, one.weight_g)
            for one in [*struck, *state.stock_history.records]
            if one.imported
        }
        records, now_s = [], context.now().wall_s
        for logged in self.stock:
            change = Change(logged.change)
            figures = (None, logged.value) if change is Change.WEIGHING else (round(logged.value), None)
            if (logged.day, change, *figures) not in known:
                entered_s = now_s + (change is Change.COUNT)  # a day's count already allows for its deaths
                record = StockRecord(new_id(), state.tank, logged.day, change, entered_s, *figures)
                records.append(replace(record, imported=True, import_id=import_id))
        self.stop_unless_sure(plausibility.stock_question(state.basis, records))
        return records


class TakeImport(CheckImport):
    """Records an import whose readings are stored under `id`. A log with nothing new makes no entry."""

    id: str = Field(default_factory=new_id)
    file: str = "a log"
    readings: int = 0  # that were new or changed

    async def run(self, farm: Farm) -> Json:
        tank = farm.tank(self.tank)
        records = await self.checked(farm.context, tank.state, self.id)
        if news := bool(records or self.readings):
            figures = {"file": self.file, "readings": self.readings, "stock_records": len(records)}
            tank.state.enter(EntryKind.IMPORT, self._origin, figures, id=self.id)
        await tank.state.write_stock_in_parts(records)
        await tank.ration.read_logs()
        tank.ration.reconsider()
        return {"id": self.id if news else None} | await restocked(farm, [tank])


class CheckFigures(OnTheBoard):
    """The doubts about the figures in a config file, whether or not the daemon has loaded it yet."""

    tanks: dict[str, ConfigFigures]
    sure: bool = False

    async def run(self, farm: Farm) -> Json:
        doubts = {}
        for name in self.tanks.keys() & farm.tanks.keys():
            tank, figures = farm.tanks[name], self.tanks[name]
            if not (question := config_question(tank.state, figures, farm.context.now())):
                continue
            if not self.sure:
                doubts[name] = question
                continue
            tank.state.confirm_figures(figures)
            follow_config(farm.context, tank.state)
            tank.ration.reconsider()
            await restocked(farm, [tank])
        return {"doubts": doubts}


class ListStock(ForAnyTanks):
    changes: ClassVar[bool] = False

    async def run(self, farm: Farm) -> Json:
        records = []
        for tank in self.tanks(farm):
            standing = {record.id for record in tank.state.stock_history.records}
            records += [one for one in tank.state.stock_records.values() if one.undone or one.id in standing]
        return {
            "records": [stock_view(one) for one in sorted(records, key=lambda one: (one.day, one.entered_s))]
        }


COMMANDS: dict[str, type[Command]] = {
    "stock": RecordStock,
    "check-import": CheckImport,
    "take-import": TakeImport,
    "check-figures": CheckFigures,
    "list-stock": ListStock,
}
