"""The buses, probes and tanks of one config."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name

import numpy as np
import structlog

from feedctl.config.devices import BusDevice
from feedctl.config.fields import Json
from feedctl.control.alarms import BOARD, AlarmKind
from feedctl.control.books.feed_store import FeedStore
from feedctl.control.guard import Refusal
from feedctl.control.meal_plan import TICK_S
from feedctl.control.policy.base import POLICIES
from feedctl.control.ration.feed_table import FeedTable
from feedctl.control.records import HOUR_S, Kind, Reason
from feedctl.devices.bus import Bus
from feedctl.devices.port import OtherFeedctlError
from feedctl.errors import FeedctlError
from feedctl.service import storage
from feedctl.service.context import Context
from feedctl.service.events import Topic
from feedctl.service.ledger_writer import LedgerError
from feedctl.service.models.registry import ModelRegistry
from feedctl.service.roster import Roster
from feedctl.service.state import outcomes
from feedctl.service.state.config_figures import follow_config
from feedctl.service.state.tank_state import TankState
from feedctl.service.status import state_of, telemetry_of
from feedctl.service.tank.loop import Tank
from feedctl.service.tasks import Tasks
from feedctl.service.water import WaterMonitor
from feedctl.service.wiring import make_buses, poll_groups, rewire
from feedctl.store.books.feed_store import current_feed_store
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.readings import add_readings

log = structlog.get_logger()

OPEN_WAIT_S = 0.5  # a port that takes longer does not hold up the others
ON_TIME_S = 60.0
STALLED_S = 3.0
COMMIT_WAIT_S = 1.0


class Farm:
    def __init__(self, context: Context) -> None:
        self.context, self.config, self.on_duty = context, context.config, context.on_duty
        self.tanks: dict[str, Tank] = {}
        self.water = WaterMonitor(context)
        self.registry = ModelRegistry(
            self.config.state_dir, lambda: {name: tank.models for name, tank in self.tanks.items()}
        )
        self.roster = Roster(context)
        self.ready = asyncio.Event()
        self.settled = asyncio.Event()  # clear while some tanks are being replaced
        self.settled.set()
        self.winding_down = False  # the whole farm is about to stop or restart, so no meal may start
        self.leaving: set[str] = set()  # tanks whose names or devices are changing start no meal
        self.on_new_config: list[Callable[[], None]] = []
        self.stops: Counter[str] = Counter()  # by tank: a request that waited while this rose is dropped
        self._buses = make_buses(context.written, context.host.open_port)
        self._ticks_from_s = 0.0
        self._tasks, self._replacing = Tasks(), asyncio.Lock()
        self._loops: dict[Tank, asyncio.Task[None]] = {}
        self._published: dict[str, Json] = {}  # each tank's last state, without its time

    async def load(self) -> None:
        for policy in POLICIES.values():  # importing one as a meal starts would hold up every tank
            resolve_name(policy)
        await self.roster.load()
        await self.load_feed_tables()
        self.tanks = await self._load_tanks(list(self.config.tanks))
        self._forget_what_is_gone()

    async def _load_tanks(self, names: list[str]) -> dict[str, Tank]:
        states = [await TankState.load(self.context, name) for name in names]
        running = {name: tank.state for name, tank in self.tanks.items() if name not in self.leaving}
        every = running | {state.tank: state for state in states}
        await self.context.withdrawals.load(self.context.written, self.context.writer, every)
        for state in states:
            follow_config(self.context, state)
            self.roster.hold_if_in_doubt(state)
            for meal in state.interrupted() if self.on_duty else ():
                outcomes.conclude(state, self.context.alarms, meal)
        return await self._build(states)

    async def _build(self, states: list[TankState]) -> dict[str, Tank]:
        tanks = {state.tank: Tank(self.context, self, state) for state in states}
        for tank in tanks.values():
            await tank.ration.load()
        await self.registry.refresh({name: tank.models for name, tank in tanks.items()})
        for tank in tanks.values():
            tank.update(self.context.now())
        return tanks

    async def load_feed_tables(self) -> None:
        where = "tank = ? AND kind = ? AND NOT undone"
        entries = await self.context.writer.select(Entry, where, BOARD, EntryKind.FEED_TABLE)
        before = self.context.feed_tables
        tables = self.context.feed_tables = {
            one.figures["feed"]: FeedTable(one.figures["rows"]) for one in entries
        }
        for tank in self.tanks.values():
            if tables.get(tank.state.feed_name) != before.get(tank.state.feed_name):
                tank.ration.reconsider()
                tank.update(self.context.now())

    def _forget_what_is_gone(self) -> None:
        """Clears the alarms of tanks and devices that have left the config, which nothing else would clear."""
        alarms = self.context.alarms
        sources = {
            *self.config.probes,
            *(one.where for tank in self.tanks.values() for one in tank.sensors.each),
        }
        for alarm in alarms.active():
            device_gone = alarm.kind in (AlarmKind.SENSOR, AlarmKind.PROBE) and alarm.source not in sources
            if device_gone or alarm.tank not in (BOARD, *self.tanks):
                alarms.set(alarm.tank, alarm.kind, None, alarm.source)

    async def connect(self, reloading: bool = False) -> None:
        """Opens the ports and starts the control loops. A port that is missing or in use is only an alarm.

        If another feedctl has every port, this one does not start: it would take over at the other's next
        restart, with a ledger that knows nothing of the day's meals.
        """
        if openings := [bus.start_opening() for bus in dict.fromkeys(self._buses.values())]:
            await asyncio.wait(openings, timeout=OPEN_WAIT_S)
            taken = all(one.done() and isinstance(one.result(), OtherFeedctlError) for one in openings)
            if taken and not reloading:
                raise FeedctlError(
                    "every port is in use by another program, a second feedctl; stop that first"
                )
        self._ticks_from_s = self.context.steady_s()
        for tank in self.tanks.values():
            self._start(tank)
        for name, probe in self.config.probes.items():
            self._tasks.keep(partial(self.water.keep_polling, name, self.bus_of(probe)))
        if self.on_duty:
            self._tasks.keep(self._hourly)
            self._tasks.keep(self._keep_feed_store_replayed)
            self._tasks.keep(partial(storage.keep_checking, self.context))
            self._tasks.keep(self.registry.keep_current)

    def _start(self, tank: Tank) -> None:
        groups = poll_groups({name: one.buses for name, one in self.tanks.items()})
        turn = next(turn for turn, names in enumerate(groups) if tank.name in names)
        due_s = self._ticks_from_s + TICK_S * turn / len(groups)
        due_s += TICK_S * math.ceil((self.context.steady_s() - due_s) / TICK_S)  # a restart keeps its turn
        self._loops[tank] = self._tasks.start(tank.run(due_s, turn))

    async def _halt(self, tank: Tank) -> None:
        if loop := self._loops.pop(tank, None):
            loop.cancel()
        await tank.close()

    def publish(self, tank: Tank, telemetry: bool = False) -> None:
        """The state is sent only if it has changed."""
        now, events = self.context.now(), self.context.events
        state = state_of(tank, now)
        if (timeless := state | {"time": None}) != self._published.get(tank.name):
            self._published[tank.name] = timeless
            events.emit(Topic.STATE, tank.name, state)
        if telemetry:
            events.emit(Topic.TELEMETRY, tank.name, telemetry_of(tank, now))

    def may_start_a_meal(self, tank: Tank) -> bool:
        return self._is_staying(tank) and not tank.is_outdated

    def _is_staying(self, tank: Tank) -> bool:
        return tank in self._loops and not self.winding_down and tank.name not in self.leaving

    def follow_settings(self, tank: Tank) -> None:
        tank = self.tanks[tank.name]  # it may have been restarted since the caller looked it up
        follow_config(self.context, tank.state)
        tank.replan()

    async def restart_outdated(self) -> None:
        """Restarts the idle tanks whose parts have new settings. A caller that gives up does not cut that short."""
        if any(tank.is_outdated and not tank.meal_run for tank in self.tanks.values()):
            try:
                await self.context.writer.commit(COMMIT_WAIT_S)  # a new tank reads its day plans back
            except LedgerError:
                return  # the daemon tries again
            await asyncio.shield(self._tasks.start(self._restart_outdated()))

    async def _restart_outdated(self) -> None:
        """A tank keeps its `TankState`, so a command that reaches the old one is not lost."""
        async with self._replacing:
            for name, old in self.tanks.items():
                if old.is_outdated and not old.meal_run and self._is_staying(old):
                    await self._halt(old)
                    self.tanks = self.tanks | await self._build([old.state])
                    self.tanks[name].scheduler.take_over(old.scheduler)
                    self._start(self.tanks[name])

    async def replace_leaving(self) -> None:
        """Closes the leaving tanks, which are idle, and starts those of the config that are then not running."""
        written = self.context.written
        async with self._replacing:
            self.settled.clear()
            try:
                for name in self.leaving:
                    await self._halt(self.tanks[name])
                await self.context.writer.commit()
                self._buses = await rewire(self._buses, written, self.context.host.open_port, OPEN_WAIT_S)
                self.roster = Roster(self.context)
                await self.roster.load()
                staying = self.tanks.keys() - self.leaving
                new = await self._load_tanks([name for name in written.tanks if name not in staying])
                self.tanks = {name: new.get(name) or self.tanks[name] for name in written.tanks}
                self._published = {name: one for name, one in self._published.items() if name in staying}
                self.leaving = set()
                for tank in new.values():
                    self._start(tank)
                self._forget_what_is_gone()
            finally:
                self.settled.set()

    async def close(self) -> None:
        self.on_duty, self.winding_down = False, True
        await asyncio.gather(*(tank.stop(Reason.SHUTDOWN) for tank in self.tanks.values() if tank.meal_run))
        await self._tasks.cancel()
        for tank in self.tanks.values():
            if tank.name not in self.leaving:  # the roster may already know it by another name
                self.roster.check(tank)
            await tank.close()
        for bus in self._buses.values():
            bus.close()

    def tank(self, name: str) -> Tank:
        self.config.require_tank(name)
        if name not in self.tanks:
            raise LedgerError("the ledger cannot be opened, so no tank is running; see the alarm")
        return self.tanks[name]

    def bus_of(self, device: BusDevice) -> Bus:
        return self._buses[device.port]

    def serials(self) -> dict[str, int | None]:
        tanks = [tank for tank in self.tanks.values() if tank.feeder and tank.feeder.config.spec.has_identity]
        return {tank.name: tank.state.saved.feeder_serial for tank in tanks}

    def loop_states(self, tank: Tank) -> list[TankState]:
        return [other.state for other in self.tanks.values() if other.config.loop == tank.config.loop]

    @property
    def feeding(self) -> bool:
        return any(tank.meal_run for tank in self.tanks.values())

    @property
    def ticking(self) -> bool:
        return all(self.context.steady_s() - tank.ticked_s < STALLED_S for tank in self.tanks.values())

    def delay(self, tank: Tank, late_s: float) -> Refusal | None:
        """Late meals on one loop are staggered, or they would all draw oxygen as soon as it came back."""
        if not self.may_start_a_meal(tank):
            return Refusal(Reason.TOO_SOON, "The tank is taking a new config.")
        if tank.config.loop is None or late_s <= ON_TIME_S:
            return None
        since_s = self.context.now().run_s - 60 * self.config.loops[tank.config.loop].stagger_min
        for state in self.loop_states(tank):
            for meal in state.meals[-5:] if state is not tank.state else ():
                if meal.served and meal.kind is Kind.SCHEDULED and meal.run_s - meal.lasted_s > since_s:
                    return Refusal(
                        Reason.TOO_SOON, f"Tank {state.tank}, on the same loop, has just been fed."
                    )
        return None

    async def feed_store(self) -> FeedStore:
        """On a connection of its own, so that no reservation waits behind years of meals."""
        await self.context.writer.commit()
        return await asyncio.to_thread(current_feed_store, self.config.state_dir, self.context.now().day)

    async def _keep_feed_store_replayed(self) -> None:
        """Replaying years of feed takes a board seconds, which the first look at the store should not wait for."""
        while True:
            with suppress(FeedctlError):  # the command that needs it reports a ledger that cannot be read
                await self.feed_store()
            await asyncio.sleep(HOUR_S)

    async def _hourly(self) -> None:
        while True:
            await asyncio.sleep(HOUR_S)
            times = np.array([self.context.now().wall_s - HOUR_S / 2], np.int64)
            for name, means in self.water.take_means().items():
                series = {quantity: (times, np.array([value])) for quantity, value in means.items()}
                with suppress(FeedctlError, OSError):  # read_logs reports a file that cannot be used
                    await asyncio.to_thread(
                        add_readings, self.config.state_dir, name, self.config.timezone, series
                    )
            for tank in self.tanks.values():
                await tank.ration.read_logs()
