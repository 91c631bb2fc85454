"""Commands that change what a tank holds: a stock record, an import, or figures in the config."""

import asyncio
from dataclasses import replace
from datetime import date
from statistics import fmean, stdev
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from feedctl.config.fields import Count, Json, NotBool, Positive, Section
from feedctl.control.books.doubts import move_question
from feedctl.control.quantities import Quantity
from feedctl.control.ration import plausibility
from feedctl.control.ration.batches import Batch, batches_of, default_name
from feedctl.control.ration.plausibility import ConfigFigures
from feedctl.control.ration.stock import ARRIVAL, DEPARTURES, Change, FedDay, StockRecord
from feedctl.control.records import Reason
from feedctl.errors import BadValueError
from feedctl.service.commands.base import Command, ForAnyTanks, Label, Note, OnTheBoard, Origin, Record
from feedctl.service.context import Context
from feedctl.service.farm import Farm
from feedctl.service.state.config_figures import config_question, follow_config
from feedctl.service.state.tank_state import TankState
from feedctl.service.tank.loop import Tank
from feedctl.service.withdrawals import harvest_question
from feedctl.store.books.stock import batch_view, read_histories
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.ledger import new_id
from feedctl.store.views import rounded, stock_view

FishWeight = Annotated[float, Field(gt=0, le=Quantity.WEIGHT.high), NotBool]

MAX_SAMPLE = 1000
ORDER_S = 0.001  # between two records of a day, where the clock does not put them in order


async def restocked(farm: Farm, tanks: list[Tank]) -> Json:
    for tank in tanks:
        if tank.meal_run and not tank.state.stock.fish_count:
            await tank.stop(Reason.STOPPED, "The tank is empty.")
        tank.context.alarms.mute(tank.name, not tank.state.stock.fish_count)
        if tank.feeder and not tank.meal_run:
            tank.feeder.choose_curve()
    await farm.context.writer.commit()
    stock = tanks[0].state.basis.stock
    return {"tank": tanks[0].name, "fish_count": stock.fish_count, "fish_weight_g": rounded(stock.weight_g)}


def follow_unweighed_moves(farm: Farm, state: TankState, since: date) -> None:
    """Fish that left unweighed took the tank's mean with them. A record from before that may have changed it."""
    for record, before, _ in state.stock_history.steps:
        if record.day >= since and record.change is Change.MOVED_OUT and not record.weight_g:
            for other in (tank.state for tank in farm.tanks.values()):
                arrival = other.stock_records.get(record.id + ARRIVAL)
                if arrival and arrival.weight_g != before.weight_g:
                    other.write_stock(replace(arrival, weight_g=before.weight_g))
                    follow_unweighed_moves(farm, other, record.day)


class RecordStock(Record):
    change: Literal["count", "weighing", "deaths", "harvest", "restock", "move", "handled"]
    count: Count | None = None
    # A weight is given in one of three ways.
    weight_g: FishWeight | None = None  # the mean
    total_kg: Positive | None = None  # of `count` fish together
    weights_g: Annotated[list[FishWeight], Field(min_length=1, max_length=MAX_SAMPLE)] | None = None
    to: str | None = None
    batch: Label | None = None  # of a restock
    supplier: Label | None = None
    day: date | None = None
    note: Note = ""

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        if sum(way is not None for way in (self.weight_g, self.total_kg, self.weights_g)) > 1:
            raise ValueError("give the weight in one way: a mean, a total in kg, or single fish")
        if self.total_kg and not self.count:
            raise ValueError("a total weight needs the count of the fish in it")
        if (self.mean_g or 0) > Quantity.WEIGHT.high:
            raise ValueError(f"that is {self.mean_g:,.0f} g a fish; the total should be in kg")
        if (self.batch or self.supplier) and self.change != "restock":
            raise ValueError("only a restock names a batch or a supplier; fish keep theirs when they move")
        given = {"count": self.count, "weight_g": self.mean_g, "to": self.to}
        needs = {
            "weighing": ["weight_g"],
            "restock": ["count", "weight_g"],
            "move": ["count", "to"],
            "handled": [],
        }
        if missing := [name for name in needs.get(self.change, ["count"]) if given[name] is None]:
            raise ValueError(f"a {self.change} record needs {' and '.join(missing)}")
        return self

    @property
    def mean_g(self) -> float | None:
        if self.total_kg and self.count:
            return 1000 * self.total_kg / self.count
        return fmean(self.weights_g) if self.weights_g else self.weight_g

    async def run(self, farm: Farm) -> Json:
        tank, now = farm.tank(self.tank), farm.context.now()
        if (day := self.day or now.day) > now.day:
            raise BadValueError(f"{day} is in the future; today is {now.day}")
        if (other := farm.tank(self.to or "") if self.change == "move" else None) is tank:
            raise BadValueError("fish cannot move to the tank that they are in")
        tanks = [tank, other] if other else [tank]
        earlier = (step.record for one in tanks for step in one.state.stock_history.steps_through(day)[-1:])
        after_s = [record.entered_s + ORDER_S for record in earlier if record.day == day]
        record = self._record(day, max([now.wall_s, *after_s]))
        stock = tank.state.stock_history.on(day)
        if record.change in DEPARTURES and (self.count or 0) > stock.fish_count:
            raise BadValueError(
                f"{tank.name} held only {stock.fish_count} fish; record a new count if that is wrong"
            )
        breaches = farm.context.withdrawals.breaches(tank.name, [record])
        self.stop_unless_sure(
            harvest_question(breaches),
            move_question(one.state.treatments.course_on(now.day) for one in tanks if other),
            plausibility.stock_question(tank.state.basis, [record], self.weights_g or ()),
        )
        farm.context.withdrawals.confirm(breaches, self._origin)
        tank.state.enter_stock(record, self._origin)
        if other:
            arrival = replace(record, id=record.id + ARRIVAL, tank=other.name, change=Change.MOVED_IN)
            if not record.weight_g:
                arrival = replace(arrival, weight_g=stock.weight_g, estimated=True)
            other.state.enter_stock(arrival, self._origin)
        for one in tanks if day < now.day else ():
            follow_unweighed_moves(farm, one.state, day)
        return {"id": record.id, "cv_pct": record.cv_pct} | await restocked(farm, tanks)

    def _record(self, day: date, entered_s: float) -> StockRecord:
        change = Change.MOVED_OUT if self.change == "move" else Change(self.change)
        record = StockRecord(new_id(), self.tank, day, change, entered_s, self.count, self.mean_g, self.note)
        if change is Change.RESTOCK:
            batch = (self.batch or "").strip() or default_name(self.tank, day)
            record = replace(record, batch=batch, supplier=self.supplier or "")
        if sample_g := self.weights_g:
            count = len(sample_g) if change is Change.WEIGHING else self.count
            record = replace(record, count=count, sd_g=stdev(sample_g) if len(sample_g) > 1 else None)
        return record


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
        harvest = harvest_question(context.withdrawals.breaches(state.tank, records))
        self.stop_unless_sure(harvest, plausibility.stock_question(state.basis, records))
        return records


class TakeImport(CheckImport):
    """Records an import whose readings are stored under `id`. A log with nothing new makes no entry."""

    id: str = Field(default_factory=new_id)
    file: str = "a log"
    readings: int = 0  # that were new or changed

    async def run(self, farm: Farm) -> Json:
        tank = farm.tank(self.tank)
        records = await self.checked(farm.context, tank.state, self.id)
        farm.context.withdrawals.confirm(farm.context.withdrawals.breaches(tank.name, records), self._origin)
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
            if not (question := config_question(farm.context, tank.state, figures)):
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


class ListBatches(Command):
    """With `batch`, that one alone, and where it has been."""

    changes: ClassVar[bool] = False
    batch: str | None = None

    async def run(self, farm: Farm) -> Json:
        batches = await read_batches(farm)
        if self.batch is None:
            return {"batches": [batch_view(batch) for batch in batches.values()]}
        batch = batch_named(batches, self.batch)
        stays = [{"tank": tank, "from": str(first), "to": str(last)} for tank, first, last in batch.stays]
        harvests = [
            {
                "date": str(one.day),
                "tank": one.tank,
                "count": round(fish.number),
                "weight_g": rounded(fish.weight_g),
            }
            for one, fish in batch.harvests
        ]
        stays.sort(key=lambda stay: stay["from"])
        return {"batches": [batch_view(batch) | {"stays": stays, "harvests": harvests}]}


async def read_batches(farm: Farm) -> dict[str, Batch]:
    """The ledger adds the tanks that have left the config, since fish may have come through them."""
    now, known = farm.context.now(), {}
    for name, tank in farm.tanks.items():
        known[name] = tank.state.stock_history
        if fed_g := tank.state.fed_today_g(now):
            known[name] = known[name].with_days({now.day: FedDay(fed_g)})
    return await asyncio.to_thread(lambda: batches_of(read_histories(farm.config, known), now.day))


def batch_named(batches: dict[str, Batch], name: str) -> Batch:
    if name not in batches:
        raise BadValueError(f"there is no batch {name[:80]!r}; see `feedctl batches`")
    return batches[name]


COMMANDS: dict[str, type[Command]] = {
    "stock": RecordStock,
    "check-import": CheckImport,
    "take-import": TakeImport,
    "check-figures": CheckFigures,
    "list-stock": ListStock,
    "list-batches": ListBatches,
}
