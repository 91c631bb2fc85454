"""Keeps each tank's history with it when its name changes. A tank whose history is in doubt is paused."""

import asyncio
import sqlite3
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

import structlog
from pydantic import BaseModel

from feedctl.config.tank import TankConfig
from feedctl.control.alarms import AlarmKind
from feedctl.control.identity import Known, Match, Traits, recognise
from feedctl.control.schedule import timetable_of
from feedctl.errors import FeedctlError
from feedctl.service.context import Station
from feedctl.service.state.tank_state import Book
from feedctl.store.ledger import Memo
from feedctl.store.renaming import Move, in_order, move_files
from feedctl.store.saved_state import TankMemory

if TYPE_CHECKING:
    from feedctl.service.tank.loop import Tank

log = structlog.get_logger()

ROSTER = "_tanks"
IS_A_TANKS_MEMO = "substr(id, 1, 1) != '_' AND instr(id, '/') = 0"


class RosterMemory(BaseModel):
    edition: int = 0
    tanks: dict[str, Known] = {}
    moves: list[Move] = []  # made in the ledger, and not yet in the other files


class Roster:
    def __init__(self, station: Station) -> None:
        self.needs_reload = False  # a feeder has shown whose history its tank has
        self._station = station
        self._memory = RosterMemory()
        self._memories: dict[str, TankMemory] = {}  # as they were stored, by name
        self._traits = {name: _traits_of(tank) for name, tank in station.config.tanks.items()}

    async def load(self) -> None:
        """Before any tank is loaded. Raises LedgerError if a new name cannot be written down."""
        station = self._station
        self._memory = await station.recall(ROSTER, RosterMemory)
        memos = await station.journal.read(lambda ledger: ledger.select(Memo, IS_A_TANKS_MEMO))
        self._memories = {memo.id: TankMemory.model_validate_json(memo.text) for memo in memos}
        self._memory.edition += 1
        self._enrol()
        matches = recognise(self._traits, self._memory.tanks, self._memory.edition)
        for name, match in matches.items():
            if old := self._by_serial(name, match):
                matches[name] = Match((old,), sure=True)
        renamed = {match.names[0]: name for name, match in matches.items() if match.sure}
        doubts = {name: match.names for name, match in matches.items() if not match.sure}
        moves = self._rename(renamed)
        self._enrol()
        changed = {name: self._memories[name] for name in renamed.values() if name in self._memories}
        for name in self._traits:
            if name in doubts:
                self._memory.tanks[name] = replace(self._memory.tanks[name], may_be=doubts[name])
            elif self._settle(name, memory := self._memories.get(name, TankMemory())):
                changed[name] = memory
        rows = [
            Memo(key, one.model_dump_json(exclude_defaults=True))
            for key, one in {**changed, ROSTER: self._memory}.items()
        ]
        if moves:
            await self._move_in_the_ledger(moves, rows)
        else:
            for row in rows:
                station.journal.put(row)
        await self._move_files()

    def _enrol(self) -> None:
        """Notes the names that have joined or left, and those of a ledger that kept no roster."""
        tanks, edition = self._memory.tanks, self._memory.edition
        for name, one in self._memories.items():
            traits = Traits(
                figures=one.configured, timetable=one.timetable, has_serial=bool(one.feeder_serial)
            )
            tanks.setdefault(name, Known(traits))
        for name in self._traits:
            tanks.setdefault(name, Known(joined=edition))
        for name, known in tanks.items():
            if name not in self._traits and known.left is None:
                tanks[name] = replace(known, left=edition)

    def _by_serial(self, name: str, match: Match) -> str | None:
        """A new tank has the feeder of one that has left."""
        if match.sure or not self._memory.tanks[name].is_new or not (serial := self._serial_of(name)):
            return None
        return next((old for old in match.names if self._serial_of(old) == serial), None)

    def _serial_of(self, name: str) -> int | None:
        return self._memories[name].feeder_serial if name in self._memories else None

    def _rename(self, renamed: Mapping[str, str]) -> list[Move]:
        """In memory. A history that the new name already has is joined if it carries on, else set aside."""
        tanks, memories, new_names = self._memory.tanks, self._memories, dict(renamed)
        for old, new in renamed.items():
            if new in renamed or new not in memories:
                continue
            if (left := tanks[old].left) is None or tanks[new].joined < left:
                new_names[new] = next(name for n in count(1) if (name := f"{new}.{n}") not in tanks)
            elif old in memories:
                memories[old].paused |= memories[new].paused and not tanks[new].paused_for_doubt
                memories[old].treatment = memories[new].treatment or memories[old].treatment
        moves = in_order(new_names)
        for old, new in moves:
            tanks[new] = tanks.pop(old)
            if old in memories:
                memories[new] = memories.pop(old)
        for old, new in new_names.items():
            tanks[new] = replace(tanks[new], was=old)
            log.info("tank renamed", tank=new, was=old)
        self._memory.moves += moves
        return moves

    def _settle(self, name: str, memory: TankMemory) -> bool:
        """The tank has its own history, and these devices. Returns whether that ended a pause."""
        tanks, traits = self._memory.tanks, self._traits[name]
        known = tanks[name]
        tanks[name] = Known(traits, known.joined, was=known.was)
        for other, one in tanks.items():
            if one.left is not None and traits.feeder and one.traits.feeder == traits.feeder:
                tanks[other] = replace(one, traits=Traits())
        memory.paused &= not known.paused_for_doubt
        return known.paused_for_doubt

    async def _move_in_the_ledger(self, moves: list[Move], rows: list[Memo]) -> None:
        journal = self._station.journal
        await journal.commit()  # or a row that waits would be written under the old name
        await journal.read(lambda ledger: ledger.write(rows, moves=moves))
        for old, new in moves:
            self._station.alarms.rename(old, new)

    async def _move_files(self) -> None:
        """No meal depends on them, so a failure waits for the next start."""
        station, moves = self._station, self._memory.moves
        try:
            while moves:
                await asyncio.to_thread(move_files, station.config.state_dir, *moves[0])
                del moves[0]
                station.remember(ROSTER, self._memory)
                await station.journal.commit()
        except (FeedctlError, OSError, sqlite3.Error) as error:
            log.warning("some files are still under a tank's old name", cause=str(error))

    def follow(self, name: str) -> None:
        """The tank has new settings, on the same devices."""
        known, traits = self._memory.tanks[name], _traits_of(self._station.config.tanks[name])
        self._traits[name] = traits
        if not known.may_be:
            self._memory.tanks[name] = replace(known, traits=traits)
            self._station.remember(ROSTER, self._memory)

    def hold_if_in_doubt(self, book: Book) -> None:
        known = self._memory.tanks[book.tank]
        if known.may_be and not book.memory.paused:
            self._memory.tanks[book.tank] = replace(known, paused_for_doubt=True)
            book.memory.paused = True
            if known.is_new:  # it may have had the meal that is due, under the other name
                book.memory.timetable = self._traits[book.tank].timetable
                book.memory.owed_from_s = self._station.now().wall_s
            self._save(book)

    def keep_paused(self, name: str) -> None:
        """A person has paused the tank, so the end of a doubt does not resume it."""
        if (known := self._memory.tanks[name]).paused_for_doubt:
            self._memory.tanks[name] = replace(known, paused_for_doubt=False)
            self._station.remember(ROSTER, self._memory)

    def check(self, tank: "Tank") -> None:
        """A doubt ends when a person resumes the tank, or when its feeder's serial number settles it."""
        known, book, watch = self._memory.tanks[tank.name], tank.book, tank.watch
        serial = watch.status.serial if watch and watch.status else None
        serials = [self._serial_of(name) for name in known.may_be]
        if not known.may_be:
            self._station.alarms.clear(tank.name, AlarmKind.RENAMED)
        elif serial and serial in serials and known.is_new and serial == book.memory.feeder_serial:
            self.needs_reload = True
        elif not book.memory.paused or (
            serial and serial == book.memory.feeder_serial and (all(serials) or not known.is_new)
        ):
            self._settle(tank.name, book.memory)
            self._save(book)
        elif watch is None or watch.known.is_set():
            names = " or ".join(known.may_be)
            detail = (
                f"This may be the tank that was called {names}. It is paused, so that it is not fed twice."
            )
            self._station.alarms.set(tank.name, AlarmKind.RENAMED, detail)

    def _save(self, book: Book) -> None:
        book.save()
        self._station.remember(ROSTER, self._memory)


def _traits_of(tank: TankConfig) -> Traits:
    feeder = tank.feeder
    return Traits(
        f"{feeder.port} {feeder.address} {feeder.channel}" if feeder else "",
        tuple(f"{sensor.port} {sensor.address}" for sensor in tank.vibration),
        (tank.fish_count, tank.fish_weight_g),
        timetable_of(tank.meals),
        bool(feeder and feeder.spec.has_identity and not tank.watch_only),
        tank.renamed_from,
    )
