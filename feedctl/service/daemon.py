"""The daemon's life: start, feed the watchdog, take a new config between meals, stop."""

import asyncio
import gc
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Self

import structlog

from feedctl.config import Config
from feedctl.control.alarms import BOARD, AlarmKind
from feedctl.errors import FeedctlError
from feedctl.service.context import Station
from feedctl.service.farm import Farm
from feedctl.service.host import Host
from feedctl.service.ledger_writer import SLOW_S, LedgerError
from feedctl.service.reload import shared_part
from feedctl.service.tasks import wait_for
from feedctl.store.files import lock_state
from feedctl.store.last_good import ConfigFile

log = structlog.get_logger()

Front = Callable[[Farm], AbstractAsyncContextManager[object]]  # MQTT, the page and the like
LEDGER_RETRY_S = 10.0
LAST_COMMIT_S = 3.0


@asynccontextmanager
async def open_station(
    config: Config, host: Host, on_duty: bool
) -> AsyncIterator[tuple[Station, asyncio.Task[None]]]:
    """The station, and its journal's task, which ends only if the ledger turns out to be damaged."""
    with lock_state(config.state_dir):
        station = Station(config, host, on_duty)
        writing = asyncio.create_task(station.journal.run())
        try:
            yield station, writing
        finally:
            with suppress(LedgerError):
                await station.journal.commit(0 if writing.done() else LAST_COMMIT_S)
            writing.cancel()
            await asyncio.wait([writing])
            await station.close()


@asynccontextmanager
async def off_duty(config: Config, host: Host, devices: bool) -> AsyncIterator[Farm]:
    """For one command while the daemon is down: the same farm, with no schedule."""
    async with open_station(config, host, on_duty=False) as (station, _):
        farm = Farm(station)
        try:
            if await station.open():
                await farm.load()
                if devices:
                    await farm.connect()
            farm.ready.set()
            yield farm
        finally:
            await farm.close()


class Daemon:
    def __init__(self, config: Config, host: Host, fronts: Sequence[Front] = ()) -> None:
        self.ready = asyncio.Event()
        self.farm: Farm | None = None
        self._config, self._host, self._fronts = config, host, fronts
        self._file: ConfigFile | None = None
        self._last_good: Config | None = None
        self._problem: str | None = None  # why the file is not the config in use
        self._shared: object = None  # of the running farm's config
        self._stopping = asyncio.Event()
        self._load_next: Callable[[], Config] | None = None
        self._beat_s = min(1.0, int(os.environ.get("WATCHDOG_USEC") or 0) / 3e6 or 1.0)

    @classmethod
    def from_file(cls, path: Path, host: Host, fronts: Sequence[Front] = ()) -> Self:
        """If the file is broken, the daemon runs on the last good config, with an alarm."""
        file = ConfigFile(path)
        config, problem = file.load_or_last_good()
        last_good = None if problem else file.last_good()
        if last_good and last_good.state_dir.resolve() != config.state_dir.resolve():
            with lock_state(last_good.state_dir):  # a daemon may still be running there, on these feeders
                last_good = None
        daemon = cls(config, host, fronts)
        daemon._file, daemon._last_good, daemon._problem = file, last_good, problem
        return daemon

    @property
    def state_dir(self) -> Path:
        return self._config.state_dir

    def stop(self) -> None:
        self._stopping.set()

    def reload(self, load: Callable[[], Config] | None = None) -> None:
        """From the daemon's file, unless another way to `load` is given."""
        self._load_next = load or (self._file.load if self._file else None)

    async def run(self) -> None:
        async with open_station(self._config, self._host, on_duty=True) as (station, writing):
            writing.add_done_callback(lambda _: self.stop())
            while not self._stopping.is_set():
                try:
                    config = await self._run_farm(station)
                    self._last_good, station.config = station.config, config
                except Exception as error:
                    if self._last_good is None or station.config is self._last_good:
                        raise
                    if not isinstance(error, FeedctlError):
                        log.exception("the new config could not be run")
                    station.config, self._problem = self._last_good, _words(error)
            if writing.done():
                writing.result()

    async def _run_farm(self, station: Station) -> Config:
        """Until it is stopped, or has a config to go on with, which it returns."""
        async with AsyncExitStack() as stack:
            station.events.hold()
            opened = station.journal.ledger is not None or await station.open()
            with suppress(LedgerError):  # what the last farm left must be there for this one to read
                await station.journal.commit(SLOW_S if opened else 0)
            self.farm = farm = Farm(station)
            self._shared = shared_part(station.config)
            station.folder_was_lost = False
            gc.collect()  # the last farm's cycles hold models and sockets, and no tick is due now
            for front in self._fronts:
                await stack.enter_async_context(front(farm))
            stack.push_async_callback(farm.close)  # first on the way out, so that the fronts tell of it
            station.events.release()
            if opened:
                await farm.load()
                await farm.connect(reloading=self.ready.is_set())
            farm.ready.set()
            await self._announce(station, station.config)
            config = await self._keep_watch(station, farm)
            if self._stopping.is_set():
                self._host.notify("STOPPING=1")
            return config

    async def _announce(self, station: Station, config: Config) -> None:
        """That `config` is running, and so is the last good one."""
        self._config_alarm(station)
        try:
            if self._file:
                await asyncio.to_thread(self._file.keep, config)
        except OSError as error:  # a full disk has its own alarm
            log.warning("no copy of the config was kept", cause=str(error))
        log.info("ready", tanks=list(config.tanks))
        self._host.notify("READY=1")
        self.ready.set()

    async def _keep_watch(self, station: Station, farm: Farm) -> Config:
        config, started_s, by_tank = station.config, station.steady_s(), False
        while True:
            if farm.ticking:
                self._host.notify("WATCHDOG=1")
            if await wait_for(self._stopping, self._beat_s):
                return config
            station.housekeep()
            for tank in farm.tanks.values():
                farm.roster.check(tank)
            if self._load_next:
                config = await self._next_config(station, self._load_next) or config
                by_tank = bool(farm.tanks) and shared_part(config) == self._shared
            if by_tank and config is not station.config:
                self._last_good = station.config.model_copy(update={"tanks": dict(station.config.tanks)})
                if await farm.take_settings(config):
                    await self._announce(station, config)
                    config = station.config
            # The socket and the last good config go with a lost folder, and a new farm makes them again.
            farm.winding_down = (
                (config is not station.config and not by_tank)
                or station.folder_was_lost
                or farm.roster.needs_reload
            )
            if station.journal.ledger is None:
                if station.steady_s() - started_s > LEDGER_RETRY_S:
                    started_s = station.steady_s()
                    station.events.hold()
                    if await station.open():
                        return config
                    station.events.release()
            elif farm.winding_down and not farm.feeding and station.journal.is_written:
                return config

    async def _next_config(self, station: Station, load: Callable[[], Config]) -> Config | None:
        self._load_next = None
        try:
            config = await asyncio.to_thread(load)
            if config.state_dir.resolve() != station.config.state_dir.resolve():
                raise FeedctlError("state_dir changes only with a restart")
        except Exception as error:
            self._problem = _words(error)
            self._config_alarm(station)
            return None
        log.info("new config accepted; it applies between meals")
        self._problem = None
        return config

    def _config_alarm(self, station: Station) -> None:
        if self._problem:
            station.alarms.report(BOARD, AlarmKind.CONFIG, f"The new config was refused: {self._problem}.")
        else:
            station.alarms.clear(BOARD, AlarmKind.CONFIG)


def _words(error: Exception) -> str:
    return str(error) if isinstance(error, FeedctlError) else repr(error)[:200]
