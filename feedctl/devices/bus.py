"""One Modbus RTU bus: a request at a time, the most urgent first."""

import asyncio
import heapq
import itertools
from collections.abc import Coroutine
from contextlib import AbstractAsyncContextManager, suppress
from enum import IntEnum

from feedctl.devices.modbus import EXCEPTION_FLAG, Request, exchange_s, frame_gap_s
from feedctl.devices.port import Port, PortError, PortOpener

REOPEN_S = 1.0
RESET_AFTER_S = 10.0  # of silence from a device that opening the port resets


class Priority(IntEnum):
    STOP = 0
    LEASE = 1
    POLL = 2
    BACKGROUND = 3


class DeviceError(Exception):
    """A device gave no usable answer. The message says why, in lower case, without naming the device."""


class Bus:
    def __init__(
        self, name: str, baud: int, reply_s: float, open_port: PortOpener, boot_s: float = 0.0
    ) -> None:
        """With a `boot_s`, opening the port resets the device on it, and nothing is sent for that long.

        A byte that reaches an Arduino's bootloader starts its programming mode, and each later byte prolongs it.
        """
        self.name = name
        self.baud = baud
        self.openings = 0  # goes up when what is on the other end may have changed
        self.reply_s = reply_s
        self._open_port = open_port
        self._boot_s, self._booted_at = boot_s, 0.0
        self._unanswered_since: float | None = None
        self._port: Port | None = None
        self._opening: asyncio.Task[PortError | None] | None = None
        self._reopen_at = 0.0
        self._down = "the port is not open yet"
        self.echoes = True  # assumed until a read shows otherwise, so an echo never passes for an answer
        self._free_at = 0.0  # when the last frame's gap ends
        self._quiet_at = 0.0  # when a late reply is no longer expected
        self._taken = False
        self._queue: list[tuple[Priority, int, asyncio.Future[None]]] = []
        self._tickets = itertools.count()

    def place(self, address: int) -> str:
        return f"{self.name}, address {address}"

    def take_settings_of(self, other: "Bus") -> None:
        """For when devices have joined or left this port."""
        self.name, self.reply_s, self._boot_s = other.name, other.reply_s, other._boot_s

    def start_opening(self) -> asyncio.Task[PortError | None]:
        """Starts opening the port. The bus reopens it by itself whenever it is missing, even if this try fails."""
        self._opening = asyncio.create_task(self._open())
        return self._opening

    async def _open(self) -> PortError | None:
        try:
            self._port = await self._open_port(self.name, self.baud)
        except PortError as error:
            self._down, self._reopen_at = str(error), asyncio.get_running_loop().time() + REOPEN_S
            return error
        self.echoes = True
        self.openings += 1
        self._booted_at, self._unanswered_since = asyncio.get_running_loop().time() + self._boot_s, None
        return None

    async def booted(self) -> None:
        """Waits for a device that has just been reset by the opening of its port."""
        while (left_s := self._booted_at - asyncio.get_running_loop().time()) > 0:
            await asyncio.sleep(left_s + 0.001)

    def set_baud(self, baud: int) -> None:
        """Changes the baud. Call it only while no other request can be under way."""
        if self._port and baud != self.baud:
            try:
                self._port.set_baud(baud)
            except PortError as error:
                raise DeviceError(str(error)) from error
        self.baud = baud

    def close(self) -> None:
        if self._opening:
            self._opening.cancel()
        if self._port:
            self._port.close()
            self._port = None

    def deadline_s(self, request: Request) -> float:
        """Returns the deadline for the reply to a request that is sent now."""
        wire_s = exchange_s(len(request.frame) + request.reply_bytes, self.baud)
        return asyncio.get_running_loop().time() + wire_s + max(self.reply_s, request.reply_s)

    async def ask(self, request: Request, priority: Priority = Priority.POLL) -> bytes:
        await self._take(priority)
        try:
            return await self.exchange(request)
        finally:
            self._pass_on()

    def turn(self, priority: Priority) -> AbstractAsyncContextManager[None]:
        """Holds the bus, ready to send at once, so that a request computed inside is current when it is sent."""
        return _Turn(self, priority)

    async def _take(self, priority: Priority) -> None:
        loop = asyncio.get_running_loop()
        if self._taken:
            ticket = loop.create_future()
            heapq.heappush(self._queue, (priority, next(self._tickets), ticket))
            try:
                await ticket
            except asyncio.CancelledError:
                if not ticket.cancelled():
                    self._pass_on()
                raise
        self._taken = True
        # A stop skips the quiet interval. The status read that confirms it does wait for the interval.
        ready_at = self._free_at if priority is Priority.STOP else max(self._free_at, self._quiet_at)
        if (wait_s := ready_at - loop.time()) > 0:
            try:
                await asyncio.sleep(wait_s)
            except asyncio.CancelledError:
                self._pass_on()
                raise

    def _pass_on(self) -> None:
        while self._queue:
            ticket = heapq.heappop(self._queue)[2]
            if not ticket.done():
                ticket.set_result(None)
                return
        self._taken = False

    async def exchange(self, request: Request) -> bytes:
        """Sends a request and returns its reply. Only inside `turn`."""
        now_s = asyncio.get_running_loop().time()
        if self._port is None:
            if self._opening and self._opening.done() and now_s >= self._reopen_at:
                self.start_opening()
            raise DeviceError(self._down)
        if now_s < self._booted_at:
            raise DeviceError("it is starting up")
        try:
            reply = await self._send_and_receive(self._port, request)
        except PortError as error:
            self.close()
            self._down = str(error)
            raise DeviceError(self._down) from error
        except DeviceError as error:
            self._unanswered_since = self._unanswered_since or now_s
            if self._boot_s and now_s - self._unanswered_since >= RESET_AFTER_S:
                # If a dip in its power reset it, our own requests are now holding it in its bootloader.
                self.close()
                self._down = str(error)
            raise
        self._unanswered_since = None
        if reply[1] & EXCEPTION_FLAG:
            raise DeviceError(f"it refused the request (Modbus exception {reply[2]})")
        return reply

    async def _send_and_receive(self, port: Port, request: Request) -> bytes:
        deadline = self.deadline_s(request)
        port.read()  # whatever is waiting answers an earlier request
        port.write(request.frame)
        earlier_quiet_at, self._quiet_at = self._quiet_at, deadline + self.reply_s / 2
        heard = bytearray()
        try:
            return await self._receive(port, request, heard, deadline, earlier_quiet_at)
        except asyncio.CancelledError:
            # The reply is on its way. Unless it is heard out, the next request must wait for a whole time-out.
            with suppress(DeviceError, PortError):
                await self._receive(port, request, heard, deadline, earlier_quiet_at)
            raise

    async def _receive(
        self, port: Port, request: Request, heard: bytearray, deadline: float, earlier_quiet_at: float
    ) -> bytes:
        loop = asyncio.get_running_loop()
        while True:
            await port.wait(deadline)
            heard += port.read()
            received = bytes(heard)
            _, echo, after_echo = received.partition(request.frame)
            if not request.looks_like_its_reply:
                self.echoes |= bool(echo)
            answer = after_echo if echo and self.echoes else received
            if reply := request.find_reply(answer):
                if not request.looks_like_its_reply:
                    self.echoes = bool(echo)
                self._free_at = loop.time() + frame_gap_s(self.baud)
                self._quiet_at = earlier_quiet_at
                return reply
            if loop.time() >= deadline:
                if answer:
                    raise DeviceError("its answer is garbled: check the baud, the wiring and the addresses")
                raise DeviceError("it does not answer" + (" (only the adapter's echo came)" if echo else ""))


class _Turn:
    """A class, because `asynccontextmanager` costs several times as much, and every lease takes a turn."""

    def __init__(self, bus: Bus, priority: Priority) -> None:
        self._bus, self._priority = bus, priority

    def __aenter__(self) -> Coroutine[None, None, None]:
        return self._bus._take(self._priority)

    async def __aexit__(self, *_: object) -> None:
        self._bus._pass_on()
