"""One life of the daemon's process, from its start until it exits or is cut down."""

import asyncio
import sqlite3
import weakref
from contextlib import asynccontextmanager

from chaos.loop import settle
from chaos.wires import Port
from feedctl.devices.port import PortError, PortInUseError
from feedctl.errors import FeedctlError
from feedctl.remote.adapters import mqtt
from feedctl.service.daemon import Daemon
from feedctl.service.events import Topic
from feedctl.service.host import Host

CLOSING_S = 1.0  # for the commands that are under way when its socket closes
CONNECTIONS = weakref.WeakSet()


class Connection(sqlite3.Connection):
    """Listed, so that a death can close them all while the card takes no writes."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        CONNECTIONS.add(self)


class Board(Host):
    """From the instant that it is dead, nothing that its daemon does reaches a port, the card or anyone."""

    def __init__(self, world):
        self.dead = self._told_to_stop = False
        self.ports = {}
        self.listening, self.commands = False, []  # as its socket does, it takes none between two configs
        self.daemon = Daemon.from_file(world.config_path, self, [self._listen, mqtt])
        self._world, self._loop = world, world.loop
        self._death = self._loop.create_future()
        self._disk_free_s = 0.0

    async def live(self):
        """Returns how it ended."""
        running = self._loop.create_task(self.daemon.run())
        await asyncio.wait([running, self._death], return_when=asyncio.FIRST_COMPLETED)
        if not self.dead:
            if (error := running.exception()) and not isinstance(error, FeedctlError):
                self._world.note("exception", error=repr(error))
            if not self._told_to_stop:
                self._world.note("gave up", error=str(error))
            self.die("exit")
        self._world.broker.drop()
        while tasks := asyncio.all_tasks() - self._world.tasks:
            for task in tasks:
                task.cancel()
                task.add_done_callback(lambda task: task.cancelled() or task.exception())
            await asyncio.sleep(0)
        for connection in list(CONNECTIONS):
            connection.close()
        return self._death.result()

    def stop(self):
        self._told_to_stop = True
        self.daemon.stop()

    def die(self, how):
        if not self.dead:
            self._world.note("down", how=how)
            self.dead = True
            self._death.set_result(how)

    def wall_s(self):
        return self._world.wall_s

    def synchronised(self):
        return self._world.synchronised

    async def open_port(self, path, baud):
        name = path.rpartition("/")[2]
        await asyncio.sleep(0.01)
        if self.dead or self._world.bites("unplugged", name):
            raise PortError("the port cannot be opened (No such file or directory)")
        if self._world.bites("port held", name):
            raise PortInUseError("the port is in use by another program")
        self._world.port_opened(name)
        self.ports[name] = Port(self._world, self, name)
        return self.ports[name]

    async def on_disk(self, work):
        """In order. The work is done at the end of the time that it takes."""
        slow = self._world.bites("slow disk")
        takes_s = slow.size if slow else self._world.layout.commit_s
        self._disk_free_s = max(self._disk_free_s, self._loop.now_s) + takes_s
        self._loop.call_at(self._disk_free_s, self._work, outcome := self._loop.create_future(), work)
        return await outcome

    def _work(self, outcome, work):
        if not self.dead:
            settle(outcome, work)
        if not self.dead:
            self._world.read_ledger()
            self._world.step()

    def notify(self, message):
        if message == "READY=1" and not self.dead:
            self._world.note("ready")
            self._world.keep_awake(3.5)  # it is not idle until its feeders have booted

    @asynccontextmanager
    async def _listen(self, farm):
        self._world.note("config")
        with farm.context.events.listen(self._hear):
            self.listening = True
            try:
                yield
            finally:
                self.listening = False
            if commands := [task for task in self.commands if not task.done()]:
                await asyncio.wait(commands, timeout=CLOSING_S)
                for task in commands:
                    task.cancel()

    def _hear(self, event):
        if self.dead:
            return
        data = event.data
        if event.topic is Topic.ALARM:
            self._world.note(
                "alarm", event.tank, kind=str(data["kind"]), active=data["active"], message=data["message"]
            )
        elif event.topic is Topic.MEAL:
            self._world.note(
                "meal over", event.tank, id=data["id"], reason=str(data["reason"]), why=data["why"]
            )
            self._world.look_soon()
        elif event.topic is Topic.STATE:
            self._world.shown(event.tank, data)
