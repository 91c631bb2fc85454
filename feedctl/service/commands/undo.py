"""Lists a tank's entries, and undoes any of them, in any order.

An entry that is undone stays in the ledger, marked. The tank is then as the remaining entries leave it.
A new kind of entry needs one function here, in `RETRACT`.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated, ClassVar

from pydantic import Field

from feedctl.config.fields import Json
from feedctl.control.alarms import BOARD
from feedctl.control.ration.stock import ARRIVAL
from feedctl.control.records import Kind, MealRecord
from feedctl.service.commands.base import Command, ForAnyTanks, RefusedError
from feedctl.service.commands.saw import retract_seen
from feedctl.service.commands.settings import retract_setting
from feedctl.service.commands.stock import follow_unweighed_moves, restocked
from feedctl.service.commands.treatments import follow_treatments
from feedctl.service.farm import Farm
from feedctl.service.tank.loop import Tank
from feedctl.store.entries import Entry, EntryKind, entry_view
from feedctl.store.readings import undo_readings
from feedctl.store.views import rounded


async def _stock(tank: Tank, entry: Entry) -> None:
    tank.state.write_stock(replace(tank.state.stock_records[entry.id], undone=True))


async def _import(tank: Tank, entry: Entry) -> None:
    await asyncio.to_thread(undo_readings, tank.context.config.state_dir, entry.id)
    made = [record for record in tank.state.stock_records.values() if record.import_id == entry.id]
    await tank.state.write_stock_in_parts([replace(record, undone=True) for record in made])
    await tank.ration.read_logs()


async def _hand_feed(tank: Tank, entry: Entry) -> None:
    """Keeps the meal with 0 g, so that any program that received it also receives the correction."""
    state = tank.state
    (meal,) = await tank.context.writer.read(lambda ledger: ledger.select(MealRecord, "id = ?", entry.id))
    undone = replace(meal, grams=0.0, note=f"Undone: {entry.summary}. {entry.note}".strip())
    if not any(one.id == meal.id for one in state.meals):
        tank.context.writer.put(undone)
        state.count_feed(meal, -1)
        return
    state.write(undone)
    if state.saved.fed_run_s == meal.run_s:
        fed = (one.run_s for one in state.meals if one.was_feeding)
        state.count_as_fed(max(fed, default=meal.run_s))


async def _last_but(tank: Tank, entry: Entry) -> Entry | None:
    """Returns the newest entry of the same kind that would remain once this one is undone."""
    newest = await tank.state.standing_entries(entry.kind, last=2)
    return next((other for other in reversed(newest) if other.id != entry.id), None)


async def _refill(tank: Tank, entry: Entry) -> None:
    left_g = None
    if last := await _last_but(tank, entry):
        since = "tank = ? AND run_s > ? AND ended_s IS NOT NULL AND kind NOT IN (?, ?)"
        meals = await tank.context.writer.read(
            lambda ledger: ledger.select(MealRecord, since, tank.name, last.run_s, Kind.HAND, Kind.WATCHED)
        )
        left_g = max(0.0, last.figures["grams"] - sum(meal.grams for meal in meals))
    tank.state.set_hopper(left_g)


async def _treatment(tank: Tank, entry: Entry) -> None:
    before = tank.state.treatments
    tank.state.write_entry(replace(entry, undone=True))
    today, after = tank.context.now().day, tank.state.treatments
    stricter = after.share_on(today) and not before.share_on(today)
    if stricter or tank.state.fasting_on(today) or before.course_on(today) != after.course_on(today):
        await follow_treatments(tank)


async def _course(tank: Tank, entry: Entry) -> None:
    """Medicine that the fish have had keeps its withdrawal, so another course must stand for every dose."""
    dosed = "tank = ? AND medicine = ? AND day BETWEEN ? AND ? AND grams > 0"
    figures = [entry.figures[key] for key in ("medicine", "since", "until")]
    await tank.context.writer.commit()
    others = [one for one in tank.state.treatments.courses if one.id != entry.id]
    for meal in await tank.context.writer.select(MealRecord, dosed, tank.name, *figures):
        if not any(one.since <= meal.day <= one.until for one in others):
            raise RefusedError(
                f"the fish had {meal.medicine} on {meal.day}, so its withdrawal must stand. End the course; "
                "to correct it, then record it again with the right figures, and undo this one"
            )
    await _treatment(tank, entry)


async def _confirmation(tank: Tank, entry: Entry) -> None:
    raise RefusedError(f"a confirmation stays on record; its harvest is undone as {entry.figures['of']}")


RETRACT: dict[EntryKind, Callable[[Tank, Entry], Awaitable[None]]] = {
    EntryKind.STOCK: _stock,
    EntryKind.IMPORT: _import,
    EntryKind.HAND_FEED: _hand_feed,
    EntryKind.REFILL: _refill,
    EntryKind.SAW: retract_seen,
    EntryKind.TREATMENT: _treatment,
    EntryKind.END: _treatment,
    EntryKind.COURSE: _course,
    EntryKind.CONFIRMATION: _confirmation,
    EntryKind.SETTING: retract_setting,
}


class Undo(Command):
    """Both ends of a move are undone together. The id may also be that of one stock record of an import."""

    id: str

    async def run(self, farm: Farm) -> Json:
        key = self.id.removesuffix(ARRIVAL)
        entries = await farm.context.writer.select(Entry, "id IN (?, ?)", key, key + ARRIVAL)
        if entries and entries[0].tank == BOARD:  # the farm's books are replayed from the entries that stand
            farm.context.writer.put(replace(entries[0], undone=True))
            await farm.context.writer.commit()
            await farm.load_feed_tables()
            return {"undone": entries[0].summary}
        for entry in entries:
            if entry.tank in farm.tanks and not entry.undone:
                await RETRACT[entry.kind](farm.tanks[entry.tank], entry)
                farm.context.writer.put(replace(entry, undone=True))  # last, so a failure can be tried again
        tanks = [farm.tanks[entry.tank] for entry in entries if entry.tank in farm.tanks]
        for tank in () if entries else farm.tanks.values():
            if record := tank.state.stock_records.get(key):
                tank.state.write_stock(replace(record, undone=True))
                tanks.append(tank)
        if not tanks:
            raise RefusedError(f"there is no record {self.id[:60]!r}; see `feedctl records`")
        for entry in entries:
            if entry.kind is EntryKind.STOCK and entry.tank in farm.tanks:
                follow_unweighed_moves(farm, farm.tanks[entry.tank].state, entry.day)
        tanks[0].ration.reconsider()
        tanks[0].update(farm.context.now())
        return await restocked(farm, tanks) | {
            "undone": entries[0].summary if entries else "a stock record of an import",
            "ration_today_g": rounded(tanks[0].ration.today.ration_g),
        }


class ListRecords(ForAnyTanks):
    changes: ClassVar[bool] = False
    last: Annotated[int, Field(ge=1, le=10_000)] = 50

    async def run(self, farm: Farm) -> Json:
        names = [tank.name for tank in self.tanks(farm)] + [BOARD] * (self.tank is None)
        where = f"tank IN ({', '.join('?' * len(names))})"
        entries = await farm.context.writer.select(Entry, where, *names, last=self.last)
        return {"records": [entry_view(entry, farm.config.timezone) for entry in entries]}


COMMANDS: dict[str, type[Command]] = {"undo": Undo, "list-records": ListRecords}
