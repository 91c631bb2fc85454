"""The real firmware binary in simavr: stepped in its own time, or live on a pseudo-terminal."""

import ctypes
import os
import select
import subprocess
import threading
import time
import tty
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from feedctl.devices.screw import Flag

ROOT = Path(__file__).parents[2]
HERTZ = 16_000_000
USB, RS485 = 0, 1
SWITCHES = {Flag.JAM: 1, Flag.HOPPER_LOW: 2, Flag.EMERGENCY_STOP: 4}  # D22-D24 are PA0-PA2
BOOT_S = 0.05
BOOTLOADER = "/usr/share/arduino/hardware/arduino/avr/bootloaders/stk500v2/stk500boot_v2_mega2560.hex"
BOOT_ADDRESS = 0x3E000
MCUSR, EXTERNAL_RESET = 0x54, b"\x02"


@dataclass(frozen=True)
class Build:
    library: ctypes.CDLL
    folder: Path
    image: bytes
    millis_address: int


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def image_of(hex_file, folder):
    run("avr-objcopy", "-I", "ihex", "-O", "binary", hex_file, folder / "image.bin")
    return (folder / "image.bin").read_bytes()


def build(folder):
    run("make", "-C", ROOT / "deploy/firmware", f"BUILD={folder}")
    run(
        "gcc",
        "-O2",
        "-shared",
        "-fPIC",
        Path(__file__).with_name("rig.c"),
        "-lsimavr",
        "-o",
        folder / "rig.so",
    )
    symbols = {line.split()[-1]: line.split()[0] for line in run("avr-nm", folder / "screw.elf").splitlines()}
    library = ctypes.CDLL(str(folder / "rig.so"))
    library.rig_open.restype = ctypes.POINTER(_Pins)
    return Build(
        library, folder, image_of(folder / "screw.hex", folder), int(symbols["timer0_millis"], 16) & 0xFFFF
    )


def behind_bootloader(built, image):
    return replace(built, image=image.ljust(BOOT_ADDRESS, b"\xff") + image_of(BOOTLOADER, built.folder))


class _Pins(ctypes.Structure):
    _fields_ = (
        ("cycle", ctypes.c_uint64),
        ("motor_256ths", ctypes.c_uint64),
        ("motor_last_cycle", ctypes.c_uint64),
        ("closed", ctypes.c_uint8),
    )


class Rig:
    def __init__(self, built, uart=USB, boot_address=0):
        self.uart = uart
        self._built, self._c = built, built.library
        self._rig = self._c.rig_open(built.image, len(built.image), boot_address)
        self._pins = self._rig.contents

    def close(self):
        self._c.rig_close(self._rig)

    @property
    def now_s(self):
        return self._pins.cycle / HERTZ

    @property
    def high_s(self):
        """How long the motor pin has been high in all."""
        return self._pins.motor_256ths / 256 / HERTZ

    @property
    def last_high_s(self):
        return self._pins.motor_last_cycle / HERTZ

    @property
    def running(self):
        return self.high_s > 0 and self.now_s == self.last_high_s

    def wait(self, seconds):
        assert self._c.rig_run(self._rig, ctypes.c_uint64(round(seconds * HERTZ))), "the chip crashed"

    def send(self, data):
        self._c.rig_send(self._rig, self.uart, data, len(data))

    def received(self):
        return bytes(iter(lambda: self._c.rig_take(self._rig, self.uart), -1))

    def ask(self, frame):
        self.send(frame)
        self.wait(0.02)
        return self.received()

    def set_input(self, flag, on):
        self._pins.closed = self._pins.closed | SWITCHES[flag] if on else self._pins.closed & ~SWITCHES[flag]

    def reset(self):
        self._c.rig_reset(self._rig)
        self.wait(BOOT_S)

    def pull_reset_pin(self):
        self._c.rig_reset(self._rig)
        self._c.rig_poke(self._rig, MCUSR, EXTERNAL_RESET, 1)

    def hang(self):
        self._c.rig_hang(self._rig)

    def set_millis(self, millis):
        self._c.rig_poke(self._rig, self._built.millis_address, millis.to_bytes(4, "little"), 4)

    @contextmanager
    def on_usb(self, path):
        """As `live`, but each opening of the port resets the chip, as the Mega's DTR line does."""
        near, far = _pty_at(path)
        os.close(far)  # so that `near` shows a hang-up while no program has the port open
        port, done = select.poll(), threading.Event()
        port.register(near, select.POLLIN)

        def pump():
            started_s = None
            while not done.wait(0.001):
                events = dict(port.poll(0)).get(near, 0)
                if events & select.POLLHUP:
                    started_s = None
                    continue
                if started_s is None:
                    self.pull_reset_pin()
                    started_s = time.monotonic() - self.now_s
                behind_s = time.monotonic() - started_s - self.now_s
                if (
                    events and behind_s < 0.05
                ):  # a byte arrives in the chip's time, however busy this machine is
                    self.send(os.read(near, 4096))
                self.wait(min(max(behind_s, 1e-5), 0.1))
                if reply := self.received():
                    os.write(near, reply)

        with _running(pump, done):
            yield path
        path.unlink()
        os.close(near)

    @contextmanager
    def live(self, path):
        """Runs the chip in step with the wall clock from the host's first byte, with its port at `path`."""
        near, far = _pty_at(path)
        done = threading.Event()

        def pump():
            while not done.is_set() and not select.select([near], [], [], 0.05)[0]:
                pass
            started_s = time.monotonic() - self.now_s
            while not done.is_set():
                ready = select.select([near], [], [], 0.002)[0]
                self.wait(min(max(time.monotonic() - started_s - self.now_s, 1e-5), 0.02))
                if ready:
                    self.send(os.read(near, 4096))
                if reply := self.received():
                    os.write(near, reply)

        with _running(pump, done):
            yield path
        path.unlink()
        os.close(near)
        os.close(far)


def _pty_at(path):
    near, far = os.openpty()
    tty.setraw(far)
    path.symlink_to(os.ttyname(far))
    return near, far


@contextmanager
def _running(pump, done):
    thread = threading.Thread(target=pump)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
