"""An RS485 line with virtual devices on it, and the pseudo-terminal that leads to it."""

import asyncio
import os
import tty
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from feedctl.devices import modbus
from feedctl.devices.modbus import BITS_PER_BYTE, frame_gap_s
from feedctl.sim.devices import VirtualDevice

Send = Callable[[bytes], object]
SILENCE_S = 0.02  # bytes further apart than this belong to different frames


class Line:
    """With a `baud`, frames take the time that they would on the wire."""

    def __init__(self, *devices: VirtualDevice, baud: int | None = None) -> None:
        self.devices = list(devices)
        self.baud = baud
        self.echoes = False
        self.late_s = 0.0
        self.damage: Callable[[bytes], bytes] = lambda reply: reply
        self._loop = asyncio.get_running_loop()
        self._heard = b""
        self._heard_s = 0.0

    def hear(self, data: bytes, send: Send) -> None:
        if self.echoes:
            send(data)
        if self._loop.time() - self._heard_s > SILENCE_S:
            self._heard = b""
        self._heard, self._heard_s = self._heard + data, self._loop.time()
        while len(self._heard) >= 8:
            size = 9 + self._heard[6] if self._heard[1] == modbus.WRITE_REGISTERS else 8
            if len(self._heard) < size:
                break
            frame, self._heard = self._heard[:size], self._heard[size:]
            if modbus.crc(frame) == 0:
                self._after(self._wire_s(frame), self._deliver, frame, send)

    def _wire_s(self, frame: bytes) -> float:
        return len(frame) * BITS_PER_BYTE / self.baud if self.baud else 0.0

    def _after(self, delay_s: float, action: Callable[..., object], *args: object) -> None:
        if delay_s:
            self._loop.call_later(delay_s, action, *args)
        else:
            action(*args)

    def _deliver(self, frame: bytes, send: Send) -> None:
        for device in self.devices:
            if device.address == frame[0] and not device.silent:
                reply = device.answer(frame)
                gap_s = frame_gap_s(self.baud) if self.baud else 0.0
                self._after(gap_s + self._wire_s(reply) + self.late_s, send, self.damage(reply))


class Pty:
    """A serial port at a stable path, like the one that udev gives an adapter."""

    def __init__(self, path: Path, line: Line) -> None:
        self.path, self.line = path, line
        self._loop = asyncio.get_running_loop()
        self._ends: tuple[int, int] | None = None
        self.plug()

    def plug(self) -> None:
        self._ends = near, far = os.openpty()
        tty.setraw(far)
        os.set_blocking(near, False)
        self.path.symlink_to(os.ttyname(far))
        self._loop.add_reader(near, self._on_readable, near)

    def unplug(self) -> None:
        if self._ends:
            self._loop.remove_reader(self._ends[0])
            self.path.unlink()
            for end in self._ends:
                os.close(end)
            self._ends = None

    def _on_readable(self, near: int) -> None:
        with suppress(BlockingIOError):
            self.line.hear(os.read(near, 4096), self._send)

    def _send(self, data: bytes) -> None:
        if self._ends:
            with suppress(BlockingIOError):
                os.write(self._ends[0], data)
