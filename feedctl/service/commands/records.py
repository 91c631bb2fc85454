"""Commands that tell the ledger what people did, and read back what it holds."""

import hashlib
from dataclasses import replace
from datetime import date, timedelta
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from feedctl.config.fields import Count, Json, NotBool, Positive, Section
from feedctl.control.quantities import Quantity
from feedctl.control.reasons import Reason
from feedctl.control.records import Kind, MealRecord
from feedctl.control.stock import DEPARTURES, Change, StockRecord
from feedctl.errors import BadValueError
from feedctl.service import outcomes
from feedctl.service.commands.base import Command, ForAnyTanks, Note, OnTheBoard, RefusedError
from feedctl.service.farm import Farm
from feedctl.service.tank import Tank
from feedctl.store.ledger import new_id
from feedctl.store.memory import Treatment
from feedctl.store.views import meal_view, rounded, stock_view

MAX_TREATMENT_DAYS = 60
MAX_HAND_FEED_CAPS = 3
MAX_WEIGHT_RATIO = 5

FishWeight = Annotated[float, Field(gt=0, le=Quantity.WEIGHT.high), NotBool]


class Refill(Command):
    tank: str
    grams: Positive | None = None  # what the hopper holds now; full, if not given

    async def run(self, farm: Farm) -> Json:
        book = farm.tank(self.tank).book
        if not (grams := self.grams or book.config.hopper_g):
            raise BadValueError("say how many grams the hopper holds now, or set hopper_g for the tank")
        book.memory.hopper_left_g = grams
        book.save()
        await farm.station.journal.commit()
        return {"hopper_left_g": grams}


class HandFeed(Command):
    tank: str
    grams: Positive
    note: Note = ""

    async def run(self, farm: Farm) -> Json:
        tank, now = farm.tank(self.tank), farm.station.now()
        cap_g = tank.ration.today(now).cap_g
        if self.grams > MAX_HAND_FEED_CAPS * cap_g:
            raise BadValueError(
                f"{self.grams:g} g is far over the day's cap of {cap_g:.0f} g; check the figure"
            )
        given = tank.book.new_meal(Kind.HAND, now, grams=self.grams, note=self.note)
        outcomes.conclude(tank.book, replace(given, ended_s=now.wall_s, reason=Reason.RATION))
        for other in farm.tanks.values():
            if other.serving and other.planner:
                over_g = -min(cap.left_g(now) for cap in other.planner.day_caps(now))
                other.serving.cap_g = min(other.serving.cap_g, other.serving.record.cap_g - over_g)
        await farm.station.journal.commit()
        return {"id": given.id, "fed_today_g": rounded(tank.book.fed_today_g(now))}


class Treat(Command):
    """A share of the ration from now through `until`: 0 is a fast, and 100 ends a treatment."""

    tank: str
    percent: Annotated[float, Field(ge=0, le=100), NotBool]
    until: date | None = None
    note: Note = ""

    async def run(self, farm: Farm) -> Json:
        tank, today = farm.tank(self.tank), farm.station.now().day
        treatment = None
        if self.percent < 100:
            latest = today + timedelta(MAX_TREATMENT_DAYS)
            if self.until is None or not today <= self.until <= latest:
                raise BadValueError(f"give the last day as `until`, from {today} to {latest}")
            treatment = Treatment(self.percent, today, self.until, self.note)
        tank.book.memory.treatment = treatment
        tank.book.save()
        if treatment and tank.serving:
            await tank.stop(Reason.STOPPED if self.percent else Reason.FASTING)
        await farm.station.journal.commit()
        return {"percent": self.percent, "until": treatment and treatment.until.isoformat()}


async def _restocked(tanks: list[Tank]) -> Json:
    for tank in tanks:
        if tank.serving and not tank.book.stock.fish_count:
            await tank.stop(Reason.STOPPED, "The tank is empty.")
        tank.station.alarms.mute(tank.name, not tank.book.stock.fish_count)
        if tank.watch and not tank.serving:
            tank.watch.choose_curve()
        if tank.farm.on_duty:
            tank.tasks.start_if_idle(tank.ration.fit_growth)
    await tanks[0].station.journal.commit()
    stock = tanks[0].book.stock
    return {"tank": tanks[0].name, "fish_count": stock.fish_count, "fish_weight_g": rounded(stock.weighed_g)}


class RecordStock(Command):
    tank: str
    change: Literal["count", "weighing", "deaths", "harvest", "restock", "move", "handled"]
    count: Count | None = None
    weight_g: FishWeight | None = None
    to: str | None = None
    day: date | None = None
    note: Note = ""
    sure: bool = False  # a weight far from the last is meant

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
        tank, now = farm.tank(self.tank), farm.station.now()
        change = Change.MOVED_OUT if self.change == "move" else Change(self.change)
        day = self.day or now.day
        record = StockRecord(
            new_id(), tank.name, day, change, now.wall_s, self.count, self.weight_g, self.note
        )
        stock = tank.book.stock_history.on(day)
        weight_g = stock.weight_g(day, tank.book.growth_curve)
        if day > now.day:
            raise BadValueError(f"{day} is in the future; today is {now.day}")
        if change in DEPARTURES and (self.count or 0) > stock.fish_count:
            raise BadValueError(
                f"{tank.name} held only {stock.fish_count} fish; record a new count if that is wrong"
            )
        ratio = (self.weight_g or weight_g) / weight_g
        if change is Change.WEIGHING and not (self.sure or 1 / MAX_WEIGHT_RATIO < ratio < MAX_WEIGHT_RATIO):
            raise BadValueError(
                f"these fish weighed about {weight_g:.0f} g each; give the mean of one fish in grams, or add --sure"
            )
        tanks = [tank]
        if change is Change.MOVED_OUT:
            tanks.append(other := farm.tank(self.to or ""))
            if other is tank:
                raise BadValueError("fish cannot move to the tank that they are in")
            arrival = replace(record, id=f"{record.id}+", tank=other.name, change=Change.MOVED_IN)
            other.book.write_stock(replace(arrival, weight_g=self.weight_g or weight_g))
        tank.book.write_stock(record)
        return {"id": record.id} | await _restocked(tanks)


class UndoStock(Command):
    """The record stays, marked as undone. Both ends of a move are undone together."""

    id: str

    async def run(self, farm: Farm) -> Json:
        tanks = []
        for key in self.id.rstrip("+"), self.id.rstrip("+") + "+":
            for tank in farm.tanks.values():
                if record := tank.book.stock_records.get(key):
                    tank.book.write_stock(replace(record, undone=True))
                    tanks.append(tank)
        if not tanks:
            raise RefusedError(f"there is no stock record {self.id[:60]!r}; see `feedctl stock list`")
        return await _restocked(tanks)


class LoggedStock(Section):
    day: date
    change: Literal["deaths", "harvest", "weighing", "count"]
    value: Annotated[float, Field(ge=0)]


class TakeImport(OnTheBoard):
    """After `feedctl import` has stored a log's readings: its stock records, one of each kind a day."""

    tank: str
    stock: list[LoggedStock]

    async def run(self, farm: Farm) -> Json:
        tank, now = farm.tank(self.tank), farm.station.now()
        for index, logged in enumerate(self.stock, 1):
            change = Change(logged.change)
            key = hashlib.sha256(f"{tank.name}/{logged.day}/{change}".encode()).hexdigest()[:12]
            count, weight_g = (
                (None, logged.value) if change is Change.WEIGHING else (round(logged.value), None)
            )
            old = tank.book.stock_records.get(key)
            if old is None or (old.count, old.weight_g) != (count, weight_g):
                entered_s = now.wall_s + (
                    change is Change.COUNT
                )  # a day's count already allows for its deaths
                tank.book.write_stock(
                    StockRecord(key, tank.name, logged.day, change, entered_s, count, weight_g, imported=True)
                )
            if index % 200 == 0:
                await farm.station.journal.commit()  # in small commits, so that no reservation waits long
        await tank.ration.read_logs()
        tank.ration.reconsider()
        return await _restocked([tank])


class ListStock(ForAnyTanks):
    changes: ClassVar[bool] = False

    async def run(self, farm: Farm) -> Json:
        records = [record for tank in self.tanks(farm) for record in tank.book.stock_records.values()]
        return {
            "records": [stock_view(one) for one in sorted(records, key=lambda one: (one.day, one.entered_s))]
        }


class ListMeals(Command):
    changes: ClassVar[bool] = False
    tank: str
    last: Annotated[int, Field(ge=1, le=200)] = 30

    async def run(self, farm: Farm) -> Json:
        meals: list[MealRecord] = [
            m for m in farm.tank(self.tank).book.meals if m.kind is not Kind.CALIBRATION
        ]
        return {"meals": [meal_view(meal, farm.config.timezone) for meal in meals[-self.last :]]}


COMMANDS: dict[str, type[Command]] = {
    "refill": Refill,
    "hand-feed": HandFeed,
    "treat": Treat,
    "stock": RecordStock,
    "undo-stock": UndoStock,
    "take-import": TakeImport,
    "list-stock": ListStock,
    "list-meals": ListMeals,
}
