"""The real daemon on virtual devices, in two ways.

`Harness` runs it in this process on a hurried clock, so that hours take seconds. `LiveHarness` runs `feedctl run` as
a process of its own in real time. Both reach their devices through pseudo-terminals.
"""

import asyncio
import functools
import json
import os
import signal
import socket
import sys
import time
from contextlib import asynccontextmanager, closing
from datetime import datetime

from feedctl.config import load_config
from feedctl.control.records import MealRecord
from feedctl.service.commands import Origin, run_command
from feedctl.service.daemon import Daemon
from feedctl.service.events import Topic
from feedctl.service.host import Host
from feedctl.sim.clock import HurriedLoop
from feedctl.sim.devices import VirtualScrew
from feedctl.sim.line import Line, Pty
from feedctl.sim.rig import Rig
from feedctl.sim.tank import Conditions, Stock, Tank
from feedctl.store.ledger import read_ledger
from virtual_relay import VirtualRelay

FEEDCTL = [sys.executable, "-m", "feedctl"]
TANK = {
    "species": "largemouth-bass",
    "fish_count": 40,
    "fish_weight_g": 150,
    "pellet_mm": 5,
    "meals": [],
    "daily_ration_g": 140,
}


class Written(str):
    """A value that goes into the config as it stands."""


def toml(value):
    if isinstance(value, Written):
        return value
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items() if v is not None) + "}"
        )
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def free_port():
    with closing(socket.socket()) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _runs_on(loop_factory):
    def decorate(test):
        @functools.wraps(test)
        def run(*args, **kwargs):
            async def with_clean_up():
                try:
                    await test(*args, **kwargs)
                finally:
                    while Devices.open:
                        await Devices.open.pop().close()

            with asyncio.Runner(loop_factory=loop_factory) as runner:
                runner.run(with_clean_up())

        return run

    return decorate


hurried = _runs_on(HurriedLoop)
in_real_time = _runs_on(None)


async def until(condition, within_s=30, every_s=0.05):
    """Waits for `condition` to be true, and returns its value."""
    deadline = asyncio.get_running_loop().time() + within_s
    while not (value := condition()):
        assert asyncio.get_running_loop().time() < deadline, f"not within {within_s} s"
        await asyncio.sleep(every_s)
    return value


class Devices:
    """Tanks, their ports, and the config that describes them. Edit `settings` before a start."""

    open = []  # noqa: RUF012

    def __init__(self, folder, **settings):
        self.folder, self.config_path, self.state_dir = folder, folder / "feedctl.toml", folder / "state"
        self.settings = {"timezone": "Asia/Shanghai", "state_dir": "state", "page": {"enabled": False}}
        self.settings |= {"tanks": {}} | settings
        self.rigs, self.ports = {}, {}
        Devices.open.append(self)

    def port(self, name, *devices, baud=None):
        if name not in self.ports:
            self.ports[name] = Pty(self.folder / name, Line(baud=baud))
        self.ports[name].line.devices += devices
        return str(self.folder / name)

    def add_tank(self, name="t1", appetite_g=60, motor=None, conditions=None, seed=1, **keys):
        """Its ports are `ports["t1-float"]` (then "t1-float1"...) and `ports["t1-feeder"]`."""
        motor = motor or VirtualScrew()
        stock = Stock(40, 150, 5, appetite_g)
        rig = self.rigs[name] = Rig(lambda: Tank(stock, seed, conditions=conditions or Conditions()), motor)
        sensors = [
            {"port": self.port(f"{name}-float{n or ''}", sensor), "address": sensor.address}
            for n, sensor in enumerate(rig.sensors)
        ]
        feeder = {"port": self.port(f"{name}-feeder", motor), "full_speed_g_s": 5.0, "max_rate_g_s": 2.0}
        feeder["driver"] = "relay" if isinstance(motor, VirtualRelay) else "screw"
        self.settings["tanks"][name] = TANK | {"vibration": sensors, "feeder": feeder} | keys
        return rig

    def write_config(self):
        self.config_path.write_text(
            "".join(f"{key} = {toml(value)}\n" for key, value in self.settings.items())
        )
        return self.config_path

    def meals(self, tank=None):
        """As committed to the ledger."""
        return [meal for meal in read_ledger(self.state_dir, MealRecord) if tank in (None, meal.tank)]

    async def meal_ends(self, count=1, within_s=1800, every_s=0.5):
        """Waits until `count` meals have ended, and returns the last."""
        ended = lambda: [meal for meal in self.meals() if meal.ended_s][count - 1 :]  # noqa: E731
        return (await until(ended, within_s, every_s))[0]

    async def close(self):
        for port in self.ports.values():
            port.unplug()


class HarnessHost(Host):
    def __init__(self, start):
        self.set_clock(start)
        self.synced = True
        self.disk_delay_s = 0.0
        self.disk_error = None
        self.notices = []

    def set_clock(self, when):
        self.offset_s = datetime.fromisoformat(when).timestamp() - asyncio.get_running_loop().time()

    def wall_s(self):
        return asyncio.get_running_loop().time() + self.offset_s

    def synchronised(self):
        return self.synced

    async def on_disk(self, work):
        await asyncio.sleep(self.disk_delay_s)
        if self.disk_error:
            raise self.disk_error
        return work()

    def notify(self, message):
        self.notices.append(message)


class Harness(Devices):
    sure = True  # confirms the tiny rations that keep a test's meals short

    def __init__(self, folder, start="2027-03-01T07:00+08:00", adapters=(), **settings):
        super().__init__(folder, **settings)
        self.host, self.adapters, self.events = HarnessHost(start), adapters, []
        self.daemon = self._running = None

    async def start(self):
        listening = lambda farm: _entered(farm.context.events.listen(self.events.append))  # noqa: E731
        self.daemon = Daemon(load_config(self.write_config()), self.host, [listening, *self.adapters])
        self._running = asyncio.create_task(self.daemon.run())
        await until(lambda: self.daemon.ready.is_set() or self._running.done(), 120)
        if self._running.done():
            await self.stop()
        elif self.sure and "doubt" in self.alarms():
            tanks = load_config(self.config_path).tanks
            await self.ask("check-figures", tanks={name: tanks[name].figures for name in tanks}, sure=True)
            self.events[:] = [event for event in self.events if event.data.get("kind") != "doubt"]

    async def stop(self):
        running, self._running = self._running, None
        if running:
            self.daemon.stop()
            await running

    async def restart(self, down_s=0):
        await self.stop()
        await asyncio.sleep(down_s)
        await self.start()

    async def reload(self):
        """Returns once the daemon runs on `settings` as they are now."""
        ready = self.host.notices.count("READY=1")
        self.daemon.reload(lambda: load_config(self.write_config()))
        await until(lambda: self.host.notices.count("READY=1") > ready)

    async def ask(self, verb, origin=Origin.BOARD, **arguments):
        return await run_command(self.daemon.farm, verb, arguments, origin)

    async def status(self, tank="t1"):
        return (await self.ask("status"))["tanks"][tank]

    def alarms(self, tank=None):
        return {alarm.kind.value for alarm in self.daemon.farm.context.alarms.active(tank)}

    def alarm_events(self, kind):
        return [e.data["state"] for e in self.events if e.topic is Topic.ALARM and e.data["kind"] == kind]

    async def pass_time(self, seconds, step_s=300):
        """Lives through every meal, and skips the idle time between looks at the clock."""
        loop = asyncio.get_running_loop()
        end_s = loop.time() + seconds
        while loop.time() < end_s:
            await asyncio.sleep(1.1)
            if not self.daemon.farm.feeding:
                loop.skip(max(0, min(step_s, end_s - loop.time())))
        await asyncio.sleep(1.1)

    async def close(self):
        await self.stop()
        await super().close()


@asynccontextmanager
async def _entered(context):
    with context:
        yield


class LiveHarness(Devices):
    command = FEEDCTL  # that runs the daemon

    def __init__(self, folder, **settings):
        super().__init__(folder, **settings)
        self.process, self.notices = None, []
        self.log_path = folder / "daemon.log"
        self._notify = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._notify.bind(f"\0feedctl-test-{os.getpid()}-{time.monotonic_ns()}")
        asyncio.get_running_loop().add_reader(
            self._notify, lambda: self.notices.append(self._notify.recv(99).decode())
        )

    def add_tank(self, name="t1", *args, **keys):
        rig = super().add_tank(name, *args, **keys)
        if isinstance(rig.feeder, VirtualScrew) and (feeder := self.settings["tanks"][name]["feeder"]):
            feeder.setdefault("boot_ms", 0)  # it has no bootloader, and real seconds are dear
        return rig

    async def start(self, **environment):
        self.notices.clear()
        environment = (
            os.environ | {"NOTIFY_SOCKET": "@" + self._notify.getsockname()[1:].decode()} | environment
        )
        with self.log_path.open("a") as log:
            command = [*self.command, "run", "--config", str(self.write_config())]
            self.process = await asyncio.create_subprocess_exec(*command, stderr=log, env=environment)
        await until(lambda: "READY=1" in self.notices or self.process.returncode is not None, 60)
        assert self.process.returncode is None, self.log_path.read_text()

    async def stop(self, how=signal.SIGTERM):
        if self.process and self.process.returncode is None:
            self.process.send_signal(how)
            return await self.process.wait()
        return None

    async def cli(self, *arguments, typed=""):
        """(exit status, standard output, standard error)"""
        pipe = asyncio.subprocess.PIPE
        command = [*FEEDCTL, *map(str, arguments), "--config", str(self.config_path)]
        process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=pipe)
        output, errors = await process.communicate(typed.encode())
        return process.returncode, output.decode(), errors.decode()

    async def json(self, *arguments):
        status, output, errors = await self.cli(*arguments, "--json")
        assert status == 0, errors
        return json.loads(output)

    def log(self):
        return [json.loads(line) for line in self.log_path.read_text().splitlines()]

    async def close(self):
        await self.stop(signal.SIGKILL)
        asyncio.get_running_loop().remove_reader(self._notify)
        self._notify.close()
        await super().close()
