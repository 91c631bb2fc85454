"""Starts the daemon, notifies systemd's watchdog, applies a new config between meals, and stops."""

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
from feedctl.service import reload
from feedctl.service.context import Context
from feedctl.service.farm import Farm
from feedctl.service.host import Host
from feedctl.service.ledger_writer import SLOW_S, LedgerError
from feedctl.service.tasks import wait_for
from feedctl.store.files import lock_state
from feedctl.store.last_good import ConfigFile

log = structlog.get_logger()

Adapter = Callable[[Farm], AbstractAsyncContextManager[object]]  # MQTT, the page and the like
LEDGER_RETRY_S = 10.0
LAST_COMMIT_S = 3.0
PATIENCE_S = 600.0  # a restart waits this long for a moment without a meal, and then holds new meals back


@asynccontextmanager
async def open_context(
    config: Config, host: Host, on_duty: bool
) -> AsyncIterator[tuple[Context, asyncio.Task[None]]]:
    """Opens the context and starts its ledger writer, whose task ends only if the ledger is damaged."""
    with lock_state(config.state_dir):
        context = Context(config, host, on_duty)
        writing = asyncio.create_task(context.writer.run())
        try:
            yield context, writing
        finally:
            with suppress(LedgerError):
                await context.writer.commit(0 if writing.done() else LAST_COMMIT_S)
            writing.cancel()
            await asyncio.wait([writing])
            await context.close()


@asynccontextmanager
async def off_duty(config: Config, host: Host, devices: bool) -> AsyncIterator[Farm]:
    """Builds the farm without its schedule, to run one command while the daemon is down."""
    async with open_context(config, host, on_duty=False) as (context, _):
        farm = Farm(context)
        try:
            if await context.open():
                await farm.load()
                if devices:
                    await farm.connect()
            farm.ready.set()
            yield farm
        finally:
            await farm.close()


class Daemon:
    def __init__(self, config: Config, host: Host, adapters: Sequence[Adapter] = ()) -> None:
        self.ready = asyncio.Event()
        self.farm: Farm | None = None
        self._config, self._host, self._adapters = config, host, adapters
        self._file: ConfigFile | None = None
        self._running = config  # the last that was announced
        self._last_good: Config | None = None
        self._problem: str | None = None  # why the file is not the config in use
        self._shared: object = None  # of the running farm's config
        self._stopping = asyncio.Event()
        self._load_next: Callable[[], Config] | None = None
        self._beat_s = min(1.0, int(os.environ.get("WATCHDOG_USEC") or 0) / 3e6 or 1.0)

    @classmethod
    def from_file(cls, path: Path, host: Host, adapters: Sequence[Adapter] = ()) -> Self:
        """If the file is broken, the daemon runs on the last good config, with an alarm."""
        file = ConfigFile(path)
        config, problem = file.load_or_last_good()
        last_good = None if problem else file.last_good()
        if last_good and last_good.state_dir.resolve() != config.state_dir.resolve():
            with lock_state(last_good.state_dir):  # a daemon may still be running there, on these feeders
                last_good = None
        daemon = cls(config, host, adapters)
        daemon._file, daemon._last_good, daemon._problem = file, last_good, problem
        return daemon

    @property
    def state_dir(self) -> Path:
        return self._config.state_dir

    def stop(self) -> None:
        self._stopping.set()

    def reload(self, load: Callable[[], Config] | None = None) -> None:
        """Reloads the config from the daemon's file, or from `load` if that is given."""
        self._load_next = load or (self._file.load if self._file else None)

    async def run(self) -> None:
        async with open_context(self._config, self._host, on_duty=True) as (context, writing):
            writing.add_done_callback(lambda _: self.stop())
            while not self._stopping.is_set():
                try:
                    config = await self._run_farm(context)
                    self._last_good = self._running
                    context.start_from(config)
                except Exception as error:
                    if self._last_good is None or context.written is self._last_good:
                        raise
                    if not isinstance(error, FeedctlError):
                        log.exception("the new config could not be run")
                    self._problem = _words(error)
                    context.start_from(self._last_good)
            if writing.done():
                writing.result()

    async def _run_farm(self, context: Context) -> Config:
        """Runs one farm until the daemon stops or a new config replaces it. Returns that config."""
        async with AsyncExitStack() as stack:
            context.events.hold()
            opened = context.writer.ledger is not None or await context.open()
            with suppress(LedgerError):  # commit the last farm's changes before this one reads
                await context.writer.commit(SLOW_S if opened else 0)
            self.farm = farm = Farm(context)
            self._shared = reload.shared_part(context.written)
            context.folder_was_lost = False
            gc.collect()  # the last farm's cycles hold models and sockets, and no tick is due now
            for adapter in self._adapters:
                await stack.enter_async_context(adapter(farm))
            stack.push_async_callback(farm.close)  # closes first, so the adapters can still send its events
            context.events.release()
            if opened:
                await farm.load()
                await farm.connect(reloading=self.ready.is_set())
            farm.ready.set()
            await self._announce(context, context.written)
            config = await self._main_loop(context, farm)
            if self._stopping.is_set():
                self._host.notify("STOPPING=1")
            return config

    async def _announce(self, context: Context, config: Config) -> None:
        """Announces that `config` is running, and stores it as the last good one."""
        self._running = config
        self._config_alarm(context)
        try:
            if self._file:
                await asyncio.to_thread(self._file.keep, config)
        except OSError as error:  # a full disk has its own alarm
            log.warning("no copy of the config was kept", cause=str(error))
        log.info("ready", tanks=list(config.tanks))
        self._host.notify("READY=1")
        self.ready.set()

    async def _main_loop(self, context: Context, farm: Farm) -> Config:
        config, started_s = context.written, context.steady_s()
        in_place = False  # the running farm is taking `config`
        wanted_s: float | None = None  # since when `config` has waited for the whole farm to restart
        while True:
            if farm.ticking:
                self._host.notify("WATCHDOG=1")
            if await wait_for(self._stopping, self._beat_s):
                return config
            context.housekeep()
            for tank in farm.tanks.values():
                farm.roster.check(tank)
            if self._load_next and (new := await self._next_config(context, self._load_next)):
                config, in_place = new, bool(farm.tanks) and reload.shared_part(new) == self._shared
                wanted_s = None if in_place else wanted_s or context.steady_s()
                if in_place:
                    self._last_good = self._running
                    await reload.begin(farm, config)
            elif farm.roster.needs_reload and not (in_place or wanted_s):
                in_place = True
                await reload.begin(farm, config)
            await farm.restart_outdated()
            if in_place and await reload.finish(farm):
                in_place = False
                await self._announce(context, config)
            # The socket and the last good config go with a lost folder, and a new farm makes them again.
            farm.winding_down = context.folder_was_lost or (
                wanted_s is not None and (not farm.feeding or context.steady_s() - wanted_s > PATIENCE_S)
            )
            if context.writer.ledger is None:
                if context.steady_s() - started_s > LEDGER_RETRY_S:
                    started_s = context.steady_s()
                    context.events.hold()
                    if await context.open():
                        return config
                    context.events.release()
            elif farm.winding_down and not farm.feeding and context.writer.is_written:
                return config

    async def _next_config(self, context: Context, load: Callable[[], Config]) -> Config | None:
        self._load_next = None
        try:
            config = await asyncio.to_thread(load)
            if config.state_dir.resolve() != context.config.state_dir.resolve():
                raise FeedctlError("state_dir changes only with a restart")
        except Exception as error:
            self._problem = _words(error)
            self._config_alarm(context)
            return None
        log.info("new config accepted")
        self._problem = None
        return config

    def _config_alarm(self, context: Context) -> None:
        if self._problem:
            context.alarms.report(BOARD, AlarmKind.CONFIG, f"The new config was refused: {self._problem}.")
        else:
            context.alarms.clear(BOARD, AlarmKind.CONFIG)


def _words(error: Exception) -> str:
    return str(error) if isinstance(error, FeedctlError) else repr(error)[:200]
