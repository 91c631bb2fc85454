"""Everything around the daemon: its supervisor, the clock, the card, the broker, the faults and the people."""

import asyncio
import json
import sqlite3
import traceback
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from random import Random
from zoneinfo import ZoneInfo

import numpy as np
import structlog

from chaos.board import Board
from chaos.disk import Disk
from chaos.shed import Shed
from chaos.wires import Broker
from feedctl.control.quantities import Quantity
from feedctl.errors import FeedctlError
from feedctl.service.commands import Origin, run_command
from feedctl.sim.devices import VirtualScrew
from feedctl.store.ledger import LEDGER_FILE
from feedctl.store.readings import add_readings

RESTART_S = 5.0  # as in the systemd unit
BOOTLOADER_S = 1.9  # from a reset until the firmware answers
# A byte so soon after a reset keeps it there until it has had such a silence.
LISTENS_S, PROGRAMMING_S = 0.8, 5.0
LOOK_S = 1.15  # long enough for what the daemon does once a second
ROW = ("id", "tank", "kind", "grams", "reason", "served", "slot_day", "slot", "ration_g", "cap_g", "note")
ROW += ("share", "response")


@dataclass
class Strike:
    size: float = 0.0
    fired: bool = False  # it has had an effect during a meal


class World(Shed):
    """Made by `launch.run`."""

    def __init__(self, loop, folder, layout, seed):
        super().__init__(folder, layout, seed)
        self.loop, self.states = loop, {}
        self.tasks = {asyncio.current_task()}  # every other task is the daemon's
        self.faults, self.struck, self.fired = {}, Counter(), Counter()
        self.noise, self._card_luck = Random(f"noise {seed}"), Random(f"card {seed}")
        self.clock_error_s, self.synchronised = 0.0, True
        self.skipped_s = self.on_wire_until_s = self.awake_until_s = 0.0
        self.steps, self.crash = 0, None  # the step to die at, and how
        self.down_s = RESTART_S
        self.while_down, self.fed_by_the_broker, self._sent = [], [], {}
        self.board, self.broker, self.disk = None, Broker(self), Disk(self._disk_refusal)
        self.ledger = folder / "state" / LEDGER_FILE
        self._booting = {}  # by screw: until when a byte holds it in its bootloader, and when it is out
        self._start_s, self._rows, self._read_at_bytes = layout.start_s, {}, 0

    # The process

    async def supervise(self):
        """As systemd does. The farm has logged a week's feed, so that the ration model has something to say."""
        week_s = int(self._start_s) - 86400 * np.arange(7, 0, -1)
        for tank in self.layout.tanks:
            series = {Quantity.FEED: (week_s, np.full(7, tank.appetite * tank.ration_g))}
            add_readings(self.ledger.parent, tank.name, ZoneInfo(self.layout.zone), series)
        while True:
            self.note("start")
            try:
                self.board = Board(self)
            except FeedctlError as error:
                self.note("gave up", error=str(error))
                await asyncio.sleep(RESTART_S)
                continue
            if await self.board.live() == "power cut":
                self.disk.lose_power(self._card_luck)
            self.board, self.states = None, {}
            self.read_ledger(again=True)
            while self.while_down:
                self.while_down.pop()()
            down_s, self.down_s = self.down_s, RESTART_S
            await asyncio.sleep(down_s)

    def start(self, work):
        self.tasks.add(task := self.loop.create_task(work))
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task):
        self.tasks.discard(task)
        if not task.cancelled() and task.exception():
            self.note("exception", error="".join(traceback.format_exception(task.exception())))

    @property
    def up(self):
        return self.board is not None and not self.board.dead

    @property
    def farm(self):
        farm = self.board.daemon.farm if self.up else None
        return farm if farm and farm.ready.is_set() else None

    @property
    def feeding(self):
        return bool(self.farm and self.farm.feeding)

    def step(self):
        """Called around each effect that the daemon has: a frame to a feeder, a write, a sync, a message."""
        self.steps += 1
        if self.crash and self.steps >= self.crash[0] and self.up:
            how, self.crash = self.crash[1], None
            self.fired[how] += self.feeding
            self.board.die(how)

    # Time

    @property
    def wall_s(self):
        return self._start_s + self.loop.now_s + self.clock_error_s

    @property
    def awake_s(self):
        return self.loop.now_s - self.skipped_s

    @property
    def today(self):
        return datetime.fromtimestamp(self.wall_s, ZoneInfo(self.layout.zone)).date()

    def keep_awake(self, for_s):
        self.awake_until_s = max(self.awake_until_s, self.loop.now_s + for_s)

    async def stay_awake(self, for_s):
        self.keep_awake(for_s)
        await asyncio.sleep(for_s)

    def set_clock(self, error_s, synchronised):
        self.clock_error_s, self.synchronised = error_s, synchronised
        self.note("clock", error_s=error_s, synchronised=synchronised)

    async def skip(self, seconds, unless_feeding=True):
        """The daemon sees a freeze. A frame that has left it still arrives on time."""
        while self.on_wire_until_s >= self.loop.now_s:
            await asyncio.sleep(self.on_wire_until_s - self.loop.now_s + 1e-4)
        if seconds > 0 and not (unless_feeding and self.feeding):
            self.note("skip" if unless_feeding else "freeze", for_s=seconds)
            self.loop.now_s += seconds
            self.skipped_s += seconds

    # Faults

    @contextmanager
    def fault(self, kind, where="", size=0.0):
        """Two of a kind in one place are one, which ends with the first."""
        if (kind, where) not in self.faults:
            self.faults[kind, where] = Strike(size)
            self.struck[kind] += 1
            self.note("fault", where, kind=kind, on=True)
        try:
            yield
        finally:
            if self.faults.pop((kind, where), None):
                self.note("fault", where, kind=kind, on=False)

    def bites(self, kind, where=""):
        """Asked where the fault would take effect, so that only one that did is counted."""
        strike = self.faults.get((kind, where))
        if strike and not strike.fired and self.feeding:
            strike.fired = True
            self.fired[kind] += 1
        return strike

    def is_silent(self, device):
        name = self.names[device]
        for kind in "sensor's clock stops", "stranded float", "seized motor", "empty hopper":
            self.bites(kind, name)
        return self.bites("dead device", name) or self.bites("booting", name)

    def port_opened(self, port):
        """An Arduino on USB resets."""
        if len(devices := self.lines[port].devices) == 1 and isinstance(devices[0], VirtualScrew):
            self.note("reset by its port", self.names[devices[0]])
            self.reset(devices[0])

    def reset(self, screw, silent_s=BOOTLOADER_S):
        """Only one that is alone on its port, and so on USB, has a bootloader that hears the daemon."""

        async def boot():
            while (left_s := self._booting[screw][1] - self.loop.now_s) > 1e-9:
                await asyncio.sleep(min(left_s, 0.1))
            del self._booting[screw]
            booting.close()

        screw.reset()
        on_usb = any(line.devices == [screw] for line in self.lines.values())
        listens_s = min(LISTENS_S, silent_s) * on_usb
        if screw not in self._booting:
            (booting := ExitStack()).enter_context(self.fault("booting", self.names[screw]))
            self.start(boot())
        self._booting[screw] = self.loop.now_s + listens_s, self.loop.now_s + silent_s

    def disturb_bootloader(self, line):
        for device in line.devices:
            if device in self._booting and self.loop.now_s < self._booting[device][0]:
                self.note("held in its bootloader", self.names[device])
                until_s = self.loop.now_s + PROGRAMMING_S
                self._booting[device] = until_s, until_s + BOOTLOADER_S - LISTENS_S

    def measure_oxygen(self):
        bad = self.bites("bad water")
        self.probe.values[Quantity.OXYGEN] = mg_l = bad.size if bad else 8
        return mg_l

    def _disk_refusal(self, operation):
        self.step()
        if self.board and self.board.dead:
            return sqlite3.SQLITE_IOERR
        if operation == "write" and self.bites("full disk"):
            return sqlite3.SQLITE_FULL
        return sqlite3.SQLITE_IOERR_FSYNC if operation == "sync" and self.bites("failing sync") else 0

    # People

    def ask(self, verb, tank, via="board", **arguments):
        """Sends a command, `via` the board, the broker or as a retained message."""
        ticket = len(self.timeline)
        self.note("ask", tank, ticket=ticket, verb=verb, via=via, **arguments)
        if tank and self.up and (farm := self.board.daemon.farm):  # by the name that `status` shows
            tank = next(name for name in farm.config.tanks if self.first_name(name) == tank)
        if via != "board":
            payload = json.dumps(arguments | {"transaction": ticket}).encode()
            self._sent[ticket] = f"feedctl/shed/{tank}/request/{verb}", payload
            self.broker.send(*self._sent[ticket], retain=via == "retained")
        elif self.up and self.board.listening:
            answering = self._answer(self.board, ticket, verb, arguments | {"tank": tank})
            self.board.commands.append(self.loop.create_task(answering))
        return ticket

    def refusal_of(self, ticket):
        answers = (entry.data for entry in self.timeline[ticket:] if entry.what == "answer")
        return next((answer["error"] for answer in answers if answer["ticket"] == ticket), None)

    def look_soon(self):
        """The farmer reads the status, once the daemon has had time to take in what has just happened."""
        self.keep_awake(LOOK_S + 0.01)
        self.loop.call_later(LOOK_S, self.ask, "status", None)

    def edit_config(self, restart=False):
        """Saves it, and has the daemon read it."""
        self.write_config()
        if self.up and restart:
            self.board.stop()
        elif self.up:
            self.board.daemon.reload()
            self.keep_awake(2 * LOOK_S)

    async def _answer(self, board, ticket, verb, arguments):
        try:
            result, error = await run_command(board.daemon.farm, verb, arguments, Origin.BOARD), None
        except FeedctlError as refusal:
            result, error = {}, str(refusal)
        if not board.dead:
            self.note("answer", ticket=ticket, ok=not error, id=result.get("id"), error=error)
            for tank, status in result.get("tanks", {}).items():
                alarms = [(str(one["kind"]), one["acknowledged"], one["message"]) for one in status["alarms"]]
                self.note("status", tank, alarms=alarms)
                for name, model in status["models"].items():
                    self.note("model", tank, name=name, mode=model["mode"], scored=model["scored"])

    # The timeline

    def since(self, ago_s):
        return takewhile(lambda entry: entry.at_s > self.loop.now_s - ago_s, reversed(self.timeline))

    def shown(self, tank, state):
        shown = {"state": state["state"], "alarms": state["alarm_kinds"].split()}
        if self.states.get(tank := self.first_name(tank)) != shown:
            self.states[tank] = shown
            self.note("state", tank, **shown)

    def heard_on_the_broker(self, topic, payload):
        *_, tank, last = topic.split("/")
        if last == "meal":
            self.note("published", tank, id=json.loads(payload)["id"])
        elif tank == "response":
            response = json.loads(payload)
            ok, meal, ticket = response["status"] == "ok", response.get("id"), response["transaction"]
            self.fed_by_the_broker += [self._sent[ticket]] if meal and ticket in self._sent else []
            self.note("answer", ticket=ticket, ok=ok, id=meal, error=response["error"])

    def read_ledger(self, again=False):
        """Notes each meal that has changed on the card. What is not synced is not there yet."""
        unchanged = self.disk.bytes_written == self._read_at_bytes and not again
        if unchanged or self.disk.unsynced.get(f"{self.ledger}-wal"):
            return
        self._read_at_bytes, rows = self.disk.bytes_written, self._rows
        with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{self.ledger}?mode=ro", uri=True)) as db:
            found = db.execute(f"SELECT {', '.join(ROW)} FROM meals ORDER BY rowid")
            rows = {key: (key, self.first_name(tank), *rest) for key, tank, *rest in found}
        for key, row in rows.items():
            if self._rows.get(key) != row:
                self.note("row", row[1], **dict(zip(ROW, row, strict=True)))
        for key in sorted(self._rows.keys() - rows.keys()):
            self.note("row lost", self._rows[key][1], id=key)
        self._rows = rows

    def on_log(self, _logger, level, event):
        if level in ("error", "exception") and self.up:
            error = structlog.processors.format_exc_info(None, level, event).get("exception", "")
            self.note("exception", event=event["event"], error=error)
        raise structlog.DropEvent
