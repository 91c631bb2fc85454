"""A serial port or a TCP gateway, as bytes in and bytes out that never block the loop."""

import asyncio
import errno
import os
import socket
import termios
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

import serial

CONNECT_S = 2.0
# A lease stuck in a stalled connection must be dropped, and not reach the feeder when the network returns.
UNDELIVERED_MS = 500


class PortError(Exception):
    """The port is missing or went away."""


class PortInUseError(PortError):
    """Another program holds the port."""


class OtherFeedctlError(PortInUseError):
    """The program that holds the port is feedctl."""


class Port(Protocol):
    def write(self, data: bytes) -> None: ...

    def read(self) -> bytes:
        """What has arrived, without waiting."""

    async def wait(self, until_s: float) -> None:
        """Returns when there is something to read, or at that time by the event loop's clock."""

    def set_baud(self, baud: int) -> None: ...

    def close(self) -> None: ...


PortOpener = Callable[[str, int], Awaitable[Port]]


class _FilePort:
    def __init__(self, file: serial.Serial | socket.socket, locks: ExitStack) -> None:
        self._file, self._locks = file, locks
        self._fd = file.fileno()
        self._loop = asyncio.get_running_loop()
        self._received = b""
        self._lost: str | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._loop.add_reader(self._fd, self._on_readable)

    def _on_readable(self) -> None:
        try:
            data = os.read(self._fd, 4096)
            if not data:
                raise OSError(errno.EIO, "it was closed at the other end")
            self._received = (self._received + data)[-4096:]
        except BlockingIOError:
            return
        except OSError as error:
            self._lost = error.strerror
            self._loop.remove_reader(self._fd)
        self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def write(self, data: bytes) -> None:
        try:
            os.write(self._fd, data)
        except OSError as error:
            raise PortError(f"the port was lost ({error.strerror})") from error

    def read(self) -> bytes:
        if self._lost:
            raise PortError(f"the port was lost ({self._lost})")
        data, self._received = self._received, b""
        return data

    async def wait(self, until_s: float) -> None:
        if self._received or self._lost:
            return
        self._waiter = self._loop.create_future()
        timer = self._loop.call_at(until_s, self._wake)
        try:
            await self._waiter
        finally:
            timer.cancel()

    def set_baud(self, baud: int) -> None:
        if not isinstance(self._file, serial.Serial):
            raise PortError("a gateway's baud is set on the gateway")
        try:
            self._file.baudrate = baud
        except (OSError, termios.error) as error:
            raise PortError(f"the port was lost ({error.args[-1]})") from error

    def close(self) -> None:
        self._loop.remove_reader(self._fd)
        if isinstance(self._file, serial.Serial):
            with suppress(termios.error):  # closing a tty waits for unsent bytes
                termios.tcflush(self._fd, termios.TCOFLUSH)
        with suppress(OSError):
            self._file.close()
        self._locks.close()


def _lock(key: str, locks: ExitStack) -> None:
    """Locks by an abstract socket, whose name is board-wide, needs no folder, and is freed when its process ends."""
    lock = locks.enter_context(socket.socket(socket.AF_UNIX))
    try:
        lock.bind(f"\0feedctl port {key}")
    except OSError as error:
        raise OtherFeedctlError("the port is in use by another program, a second feedctl") from error


def _open(name: str, baud: int) -> tuple[serial.Serial | socket.socket, ExitStack]:
    with ExitStack() as locks:
        file = _open_gateway(name, locks) if "://" in name else _open_tty(name, baud, locks)
        return file, locks.pop_all()


def _open_tty(name: str, baud: int, locks: ExitStack) -> serial.Serial:
    node = Path(name).stat()
    _lock(f"{node.st_dev}:{node.st_ino}", locks)
    return serial.Serial(name, baud, timeout=0, exclusive=True)


def _open_gateway(name: str, locks: ExitStack) -> socket.socket:
    """Locks the gateway before connecting, because a gateway either takes several clients or drops the older."""
    url = urlsplit(name)
    for host in sorted({found[4][0] for found in socket.getaddrinfo(url.hostname, url.port)}):
        _lock(f"{host}:{url.port}", locks)
    gateway = socket.create_connection((url.hostname, url.port or 0), CONNECT_S)
    gateway.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    gateway.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, UNDELIVERED_MS)
    gateway.setblocking(False)
    return gateway


async def open_port(name: str, baud: int) -> Port:
    """Opens a tty by its path, or an RS485 gateway by `tcp://host:port`."""
    try:
        return _FilePort(*await asyncio.to_thread(_open, name, baud))
    except termios.error as error:
        raise PortError(f"the port cannot be opened ({error.args[-1]})") from error
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.EBUSY):
            raise PortInUseError("the port is in use by another program") from error
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise PortError(f"the port cannot be opened ({cause})") from error
