"""The farms that are measured: the real daemon and a real Mosquitto, with virtual devices."""

import asyncio
import os
import time
from collections.abc import Iterable
from contextlib import redirect_stderr, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from aiohttp import ClientSession

from benchmarks.books import invent_books
from benchmarks.figures import SEED, Effort
from benchmarks.studio import Studio
from feedctl.cli.client import ask
from feedctl.cli.logs import set_up_logs
from feedctl.config import load_config
from feedctl.config.devices import ProbeConfig
from feedctl.control.quantities import Quantity
from feedctl.remote.adapters import ADAPTERS
from feedctl.sim.devices import VirtualProbe
from harness import Devices, Harness, LiveHarness, free_port, until
from remote.peers import Broker

CORES = sorted(os.sched_getaffinity(0))
WATER = {Quantity.OXYGEN: 7.4, Quantity.SATURATION: 88, Quantity.WATER_TEMP: 24.5}


@dataclass(frozen=True)
class Size:
    title: str
    tanks: int
    days: int  # of history


SMALL, LARGE = Size("2 new tanks", 2, 0), Size("16 tanks with five years of 12 meals a day", 16, 5 * 365)


def hungry(effort: Effort) -> dict[str, object]:
    """A tank whose meals outlast their measuring. A timer spares a quick run the listening before one."""
    return {"appetite_g": 400, "daily_ration_g": 400, "policy": effort.pick("adaptive", "timer")}


def sizes(effort: Effort) -> list[Size]:
    return effort.pick([SMALL, LARGE], [SMALL])


@dataclass(frozen=True)
class Equipment:
    broker: Broker
    url: str  # the page's
    studios: list[Studio]


async def equip(
    harness: Devices, tanks: int, watched: int = 0, tls: bool = False, **keys: object
) -> Equipment:
    """Turns on MQTT and the page, and adds tanks t1, t2... with a float, a feeder and a probe each.

    Every device has a port of its own. The first `watched` tanks also get a camera and a microphone.
    """
    broker, port = Broker(harness.folder, tls=tls).start(), free_port()
    harness.settings |= {"mqtt": broker.settings(allow_commands=True), "page": {"port": port}}
    harness.settings |= {"clock": "battery", "probes": {}}
    studios = await asyncio.gather(
        *(Studio().start(harness.folder / f"sound{n}.wav") for n in range(watched))
    )
    Devices.open += studios
    for n in range(tanks):
        name = f"t{n + 1}"
        probe = {"preset": "renke-rs-ldo", "port": str(harness.folder / f"{name}-probe")}
        harness.port(f"{name}-probe", VirtualProbe(ProbeConfig.model_validate(probe), WATER))
        harness.settings["probes"][name] = probe
        harness.add_tank(
            name, seed=SEED + n, probes=[name], **(studios[n].keys if n < watched else {}), **keys
        )
    return Equipment(broker, f"http://127.0.0.1:{port}/", studios)


@dataclass(frozen=True)
class Usage:
    """Summed over processes. Resident memory counts a shared page in each, and the proportional set once."""

    cpu_s: float
    resident_mb: float
    proportional_mb: float
    threads: int
    descriptors: int

    @staticmethod
    def of(processes: Iterable[psutil.Process]) -> "Usage":
        rows = []
        for process in processes:
            with process.oneshot():
                memory, cpu_s = process.memory_full_info(), sum(process.cpu_times()[:4])
                rows.append(
                    (cpu_s, memory.rss / 1e6, memory.pss / 1e6, process.num_threads(), process.num_fds())
                )
        return Usage(*map(sum, zip(*rows, strict=True)))


class Farm(LiveHarness):
    """`feedctl run` and its capture processes on the last core. Create it before the devices' processes."""

    def __init__(self, folder: Path, pinned: bool = True) -> None:
        folder.mkdir(exist_ok=True)
        super().__init__(folder)
        self._cores = CORES[-1:] if pinned else CORES
        os.sched_setaffinity(0, CORES[:1] if pinned else CORES)

    async def start(self) -> float:
        """Returns the seconds from starting the process until it tells systemd that it is ready."""
        before, started_s = self.process, time.monotonic()
        starting = asyncio.create_task(super().start())
        await until(lambda: self.process is not before or starting.done(), every_s=0.001)
        os.sched_setaffinity(self.process.pid, self._cores)  # before it has a thread or a child
        await until(lambda: "READY=1" in self.notices or starting.done(), 60, 0.002)
        ready_s = time.monotonic() - started_s
        await starting
        return ready_s

    async def start_with_history(self, days: int) -> None:
        if days:
            invent_books(load_config(self.write_config()), days)
        await self.start()

    async def peak_mb(self, seconds: float) -> float:
        """The most that all its processes hold at once, short-lived ones included."""
        daemon, peak = psutil.Process(self.process.pid), 0
        for _ in range(round(seconds / 0.02)):
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (daemon, *daemon.children())))
            await asyncio.sleep(0.02)
        return peak / 1e6

    def usage(self) -> Usage:
        daemon = psutil.Process(self.process.pid)
        return Usage.of([daemon, *daemon.children(recursive=True)])

    async def ask(self, verb: str, **arguments: object) -> dict:
        return await asyncio.to_thread(ask, self.config_path, verb, **arguments)

    async def settle(self) -> None:
        """Waits until every camera and microphone has given a reading, and every probe."""
        async with asyncio.timeout(60):
            while not all(
                {tank.get("camera", "ok"), tank.get("microphone", "ok")} == {"ok"} and "do_mg_l" in tank
                for tank in (await self.ask("status"))["tanks"].values()
            ):
                await asyncio.sleep(0.25)

    async def feed_all(self) -> None:
        """Returns once every screw has begun to turn."""
        screws = {rig.feeder: rig.feeder.starts for rig in self.rigs.values()}
        await asyncio.gather(*(self.ask("feed", tank=name, again=True) for name in self.rigs))
        await until(lambda: all(screw.starts > starts for screw, starts in screws.items()), 60)

    async def tanks_feeding(self) -> int:
        return sum(tank["state"] == "feeding" for tank in (await self.ask("status"))["tanks"].values())


async def farm_with_history(folder: Path, size: Size, watched: int = 0) -> tuple[Farm, Equipment]:
    """Running, and free to use every core."""
    farm = Farm(folder / str(size.tanks), pinned=False)
    equipment = await equip(farm, size.tanks, watched, policy="timer", daily_ration_g=2000)
    await farm.start_with_history(size.days)
    await farm.settle()
    return farm, equipment


async def tank_in_virtual_time(folder: Path, **keys: object) -> tuple[Harness, Equipment]:
    """With everything on, in this process. It logs to a file, as it would to the journal."""
    folder.mkdir(exist_ok=True)
    os.sched_setaffinity(0, CORES[-1:])  # its processes take turns, and waking another core is slow
    with redirect_stderr((folder / "daemon.log").open("w")):
        set_up_logs()
    harness = Harness(folder, adapters=ADAPTERS)
    equipment = await equip(harness, 1, watched=1, **keys)
    await harness.start()
    return harness, equipment


async def keep_page_open(url: str) -> None:
    """Asks for what an open page asks for, until it is cancelled."""
    async with ClientSession(raise_for_status=True) as web:
        while True:
            await (await web.get(f"{url}api/overview")).read()
            await asyncio.sleep(1)
