"""Keeps each tank's history with it when its name changes. A tank whose history is in doubt is paused."""

import asyncio
import sqlite3
from collections.abc import Mapping
from dataclasses import replace
from itertools import count

import structlog
from pydantic import BaseModel

from feedctl.config.tank import TankConfig
from feedctl.control.alarms import AlarmKind
from feedctl.control.identity import Known, Match, Traits, recognise
from feedctl.errors import FeedctlError
from feedctl.service.context import Context
from feedctl.service.ledger_writer import LedgerError
from feedctl.service.state.tank_state import TankState
from feedctl.service.tank.loop import Tank
from feedctl.store.ledger import StateRow
from feedctl.store.renaming import Move, in_order, move_files
from feedctl.store.saved_state import IS_A_TANKS_ROW, SavedTank

log = structlog.get_logger()

ROSTER = "_tanks"


class SavedRoster(BaseModel):
    edition: int = 0
    tanks: dict[str, Known] = {}
    moves: list[Move] = []  # made in the ledger, and not yet in the other files


class Roster:
    def __init__(self, context: Context) -> None:
        self.needs_reload = False  # a feeder has shown whose history its tank has
        self._context = context
        self._saved = SavedRoster()
        self._saved_tanks: dict[str, SavedTank] = {}  # as they were stored, by name
        self._traits = {name: _traits_of(tank) for name, tank in context.written.tanks.items()}

    async def load(self) -> None:
        """Before any tank is loaded. Raises LedgerError if a new name cannot be written down."""
        context = self._context
        self._saved = await context.load(ROSTER, SavedRoster)
        rows = await context.writer.read(lambda ledger: ledger.select(StateRow, IS_A_TANKS_ROW))
        self._saved_tanks = {row.id: SavedTank.model_validate_json(row.text) for row in rows}
        self._saved.edition += 1
        self._enrol()
        matches = recognise(self._traits, self._saved.tanks, self._saved.edition)
        for name, match in matches.items():
            if old := self._by_serial(name, match):
                matches[name] = Match((old,), sure=True)
        renamed = {match.names[0]: name for name, match in matches.items() if match.sure}
        doubts = {name: match.names for name, match in matches.items() if not match.sure}
        moves = self._rename(renamed)
        self._enrol()
        changed = {name: self._saved_tanks[name] for name in renamed.values() if name in self._saved_tanks}
        for name in self._traits:
            if name in doubts:
                self._saved.tanks[name] = replace(self._saved.tanks[name], may_be=doubts[name])
            elif self._settle(name):
                saved = self._saved_tanks.get(name, SavedTank())
                changed[name] = saved.model_copy(update={"paused": False})
        rows = [
            StateRow(key, one.model_dump_json(exclude_defaults=True))
            for key, one in {**changed, ROSTER: self._saved}.items()
        ]
        if moves:
            await self._move_in_the_ledger(moves, rows)
        else:
            for row in rows:
                context.writer.put(row)
        await self._move_files()

    def _enrol(self) -> None:
        """Notes which names have joined or left the config, including those in a ledger that had no roster."""
        tanks, edition = self._saved.tanks, self._saved.edition
        for name, one in self._saved_tanks.items():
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
        """Handles a new tank whose feeder has the serial number of a tank that has left."""
        if match.sure or not self._saved.tanks[name].is_new or not (serial := self._serial_of(name)):
            return None
        return next((old for old in match.names if self._serial_of(old) == serial), None)

    def _serial_of(self, name: str) -> int | None:
        return self._saved_tanks[name].feeder_serial if name in self._saved_tanks else None

    def _rename(self, renamed: Mapping[str, str]) -> list[Move]:
        """Renames in memory. An existing history under the new name is joined if it continues, or else set aside."""
        tanks, saved_tanks, new_names = self._saved.tanks, self._saved_tanks, dict(renamed)
        for old, new in renamed.items():
            if new in renamed or new not in saved_tanks:
                continue
            if (left := tanks[old].left) is None or tanks[new].joined < left:
                new_names[new] = next(name for n in count(1) if (name := f"{new}.{n}") not in tanks)
            elif old in saved_tanks:
                earlier, later = saved_tanks[old], saved_tanks[new]
                paused = earlier.paused or (later.paused and not tanks[new].paused_for_doubt)
                saved_tanks[old] = earlier.model_copy(update={"paused": paused})
        moves = in_order(new_names)
        for old, new in moves:
            tanks[new] = tanks.pop(old)
            if old in saved_tanks:
                saved_tanks[new] = saved_tanks.pop(old)
        for old, new in new_names.items():
            tanks[new] = replace(tanks[new], was=old)
            log.info("tank renamed", tank=new, was=old)
        self._saved.moves += moves
        return moves

    def _settle(self, name: str) -> bool:
        """Confirms that the tank has its own history and these devices. Returns whether that ends a pause."""
        tanks, traits = self._saved.tanks, self._traits[name]
        known = tanks[name]
        tanks[name] = Known(traits, known.joined, was=known.was)
        for other, one in tanks.items():
            if one.left is not None and traits.feeder and one.traits.feeder == traits.feeder:
                tanks[other] = replace(one, traits=Traits())
        return known.paused_for_doubt

    async def _move_in_the_ledger(self, moves: list[Move], rows: list[StateRow]) -> None:
        writer = self._context.writer
        await writer.commit()  # or a row that waits would be written under the old name
        try:
            await writer.read(lambda ledger: ledger.write(rows, moves=moves))
        except (sqlite3.Error, OSError) as error:
            raise LedgerError(f"the new name cannot be written to the ledger ({error})") from error
        for old, new in moves:
            self._context.alarms.rename(old, new)

    async def _move_files(self) -> None:
        """Moves renamed tanks' files. No meal depends on them, so a failure is retried at the next start."""
        context, moves = self._context, self._saved.moves
        try:
            while moves:
                await asyncio.to_thread(move_files, context.config.state_dir, *moves[0])
                del moves[0]
                context.save(ROSTER, self._saved)
                await context.writer.commit()
        except (FeedctlError, OSError, sqlite3.Error) as error:
            log.warning("some files are still under a tank's old name", cause=str(error))

    def follow(self, name: str) -> None:
        """Notes a tank's new settings, on the same devices."""
        known, traits = self._saved.tanks[name], _traits_of(self._context.written.tanks[name])
        self._traits[name] = traits
        if not known.may_be:
            self._saved.tanks[name] = replace(known, traits=traits)
            self._context.save(ROSTER, self._saved)

    def is_in_doubt(self, name: str) -> bool:
        return bool(self._saved.tanks[name].may_be)

    def hold_if_in_doubt(self, state: TankState) -> None:
        known = self._saved.tanks[state.tank]
        if known.may_be and not state.saved.paused:
            self._saved.tanks[state.tank] = replace(known, paused_for_doubt=True)
            state.set_paused(True)
            if known.is_new:  # it may have had the meal that is due, under the other name
                state.set_timetable(self._traits[state.tank].timetable, self._context.now().wall_s)
            self._context.save(ROSTER, self._saved)

    def keep_paused(self, name: str) -> None:
        """A person has paused the tank, so the end of a doubt does not resume it."""
        if (known := self._saved.tanks[name]).paused_for_doubt:
            self._saved.tanks[name] = replace(known, paused_for_doubt=False)
            self._context.save(ROSTER, self._saved)

    def check(self, tank: Tank) -> None:
        """A doubt ends when a person resumes the tank, or when its feeder's serial number settles it."""
        known, state, feeder = self._saved.tanks[tank.name], tank.state, tank.feeder
        serial = feeder.status.serial if feeder and feeder.status else None
        serials = [self._serial_of(name) for name in known.may_be]
        if not known.may_be:
            self._context.alarms.clear(tank.name, AlarmKind.RENAMED)
        elif serial and serial in serials and known.is_new and serial == state.saved.feeder_serial:
            self.needs_reload = True
        elif not state.saved.paused or (
            serial and serial == state.saved.feeder_serial and (all(serials) or not known.is_new)
        ):
            if self._settle(tank.name):
                state.set_paused(False)
            self._context.save(ROSTER, self._saved)
        elif feeder is None or feeder.known.is_set():
            names = " or ".join(known.may_be)
            detail = (
                f"This may be the tank that was called {names}. It is paused, so that it is not fed twice."
            )
            self._context.alarms.set(tank.name, AlarmKind.RENAMED, detail)


def _traits_of(tank: TankConfig) -> Traits:
    feeder = tank.feeder
    return Traits(
        f"{feeder.port} {feeder.address} {feeder.channel}" if feeder else "",
        tuple(f"{sensor.port} {sensor.address}" for sensor in tank.vibration),
        (tank.fish_count, tank.fish_weight_g),
        tank.timetable.text,
        bool(feeder and feeder.spec.has_identity and not tank.watch_only),
        tank.renamed_from,
    )
