"""The daemon's clocks, ports and disk. A simulation substitutes its own."""

import asyncio
import ctypes
import os
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from feedctl.devices.port import Port, open_port

T = TypeVar("T")
TIME_ERROR = 5  # what adjtimex(2) returns while the clock is not synchronised


class Host:
    """The real machine. Monotonic ("steady") time comes from the event loop."""

    def wall_s(self) -> float:
        return time.time()

    def synchronised(self) -> bool:
        """Asks the kernel, so that any time service counts. All zeros is a request that changes nothing."""
        return 0 <= int(self._libc.adjtimex(ctypes.create_string_buffer(512))) < TIME_ERROR

    async def open_port(self, name: str, baud: int) -> Port:
        return await open_port(name, baud)

    async def on_disk(self, work: Callable[[], T]) -> T:
        """Runs the ledger's work in order on its own thread, so that a slow SD card delays nothing else."""
        return await asyncio.get_running_loop().run_in_executor(self._disk, work)

    def notify(self, message: str) -> None:
        """Tells systemd, if it is listening."""
        if address := os.environ.get("NOTIFY_SOCKET"):
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
                target = "\0" + address[1:] if address.startswith("@") else address
                sender.sendto(message.encode(), socket.MSG_DONTWAIT, target)

    @cached_property
    def _libc(self) -> ctypes.CDLL:
        return ctypes.CDLL(None)

    @cached_property
    def _disk(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(1, "ledger")
