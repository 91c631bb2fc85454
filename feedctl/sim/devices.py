"""Virtual devices that answer Modbus frames as the real ones do. Their time is the event loop's."""

import asyncio
import struct
from collections.abc import Callable, Mapping, Sequence

from feedctl.config.devices import ProbeConfig
from feedctl.control.quantities import Quantity
from feedctl.devices import modbus, screw, vibration
from feedctl.devices.probe import LAYOUTS

BAD_FUNCTION, BAD_REGISTER, BAD_VALUE = 1, 2, 3
MAX_LEASE_MS = 1000
HOLDING = screw.Flag.JAM | screw.Flag.EMERGENCY_STOP


class RefusedError(Exception):
    """Answered with the Modbus exception code in args[0]."""


class VirtualDevice:
    functions: tuple[int, ...] = (modbus.READ_REGISTERS,)

    def __init__(self, address: int) -> None:
        self.address = address
        self.silent = False
        self.writes: list[tuple[int, ...]] = []  # the latest, as (register, value, ...)
        self.now_s = asyncio.get_running_loop().time

    def registers(self) -> Mapping[int, int]:
        return {}

    def write(self, function: int, start: int, values: Sequence[int]) -> None:
        raise RefusedError(BAD_REGISTER)

    def was_read(self, registers: range) -> None:
        pass

    def answer(self, frame: bytes) -> bytes:
        """The reply to a whole, undamaged frame that is addressed to this device."""
        function = frame[1]
        try:
            if function not in self.functions or len(frame) < 8:
                raise RefusedError(BAD_FUNCTION)
            start, number = struct.unpack(">HH", frame[2:6])
            return modbus.seal(frame[:2] + self._serve(function, start, number, frame[6:-2]))
        except RefusedError as refusal:
            return modbus.seal(bytes([frame[0], function | modbus.EXCEPTION_FLAG, refusal.args[0]]))

    def _serve(self, function: int, start: int, number: int, rest: bytes) -> bytes:
        if function in (modbus.READ_COILS, modbus.READ_REGISTERS):
            if not 1 <= number <= 125:
                raise RefusedError(BAD_VALUE)
            registers = self.registers()
            if any(at not in registers for at in range(start, start + number)):
                raise RefusedError(BAD_REGISTER)
            values = [registers[at] & 0xFFFF for at in range(start, start + number)]
            self.was_read(range(start, start + number))
            if function == modbus.READ_COILS:
                data = sum(bit << place for place, bit in enumerate(values)).to_bytes(
                    (number + 7) // 8, "little"
                )
            else:
                data = struct.pack(f">{number}H", *values)
            return bytes([len(data)]) + data
        values = [number]
        if function == modbus.WRITE_REGISTERS:
            if not number or len(rest) != 1 + 2 * number:
                raise RefusedError(BAD_VALUE)
            values = list(struct.unpack(f">{number}H", rest[1:]))
        self.writes = [*self.writes[-999:], (start, *values)]
        self.write(function, start, values)
        return struct.pack(">HH", start, number)


class VirtualSensor(VirtualDevice):
    functions = (modbus.READ_REGISTERS, modbus.WRITE_REGISTER)

    def __init__(
        self, sample: Callable[[], Sequence[float]] = lambda: (0, 0, 0), address: int = 0x50
    ) -> None:
        super().__init__(address)
        self.sample = sample
        self.clock_stopped = False
        self.baud: int | None = None  # set once it has been changed
        self.saved = False
        self._unlocked_until_s = -1.0

    def registers(self) -> Mapping[int, int]:
        seconds, milliseconds = divmod(0 if self.clock_stopped else round(1000 * self.now_s()), 1000)
        registers = dict.fromkeys(range(vibration.CLOCK, vibration.END + 3), 0)
        registers[vibration.CLOCK] = 1 << 8 | 24
        registers[vibration.CLOCK + 1] = seconds // 3600 % 24 << 8 | 1
        registers[vibration.CLOCK + 2] = seconds % 60 << 8 | seconds // 60 % 60
        registers[vibration.MILLISECONDS] = milliseconds
        registers[vibration.ACCELERATION + 2] = round(1 / vibration.G_PER_COUNT)
        registers[vibration.TEMPERATURE] = 2650
        for axis, value_um in enumerate(self.sample()):
            registers[vibration.DISPLACEMENT + axis] = min(round(value_um), 0xFFFF)
        return registers

    def write(self, function: int, start: int, values: Sequence[int]) -> None:
        if (start, *values) == (vibration.UNLOCK, vibration.UNLOCK_KEY):
            self._unlocked_until_s = self.now_s() + 10
        elif self.now_s() < self._unlocked_until_s:
            self.saved = start == vibration.SAVE
            if start == vibration.ADDRESS:
                self.address = values[0]
            elif start == vibration.BAUD:
                self.baud = vibration.BAUDS[values[0] - 1]


class VirtualMotor(VirtualDevice):
    """Knows what it really dispensed, and when."""

    def __init__(self, address: int) -> None:
        super().__init__(address)
        self.seized = False  # takes commands and does not turn
        self.stopped_s = self._counted_to_s = self.now_s()  # when it stopped, or will
        self.starts = 0
        self._rate_g_s = self._grams = self._run_s = 0.0

    @property
    def running(self) -> bool:
        return self.now_s() < self.stopped_s

    @property
    def rate_g_s(self) -> float:
        return self._rate_g_s if self.running else 0.0

    @property
    def grams(self) -> float:
        return self._grams + self._rate_g_s * self._uncounted_s(self.now_s())

    @property
    def run_s(self) -> float:
        return self._run_s + self._uncounted_s(self.now_s())

    def _uncounted_s(self, now_s: float) -> float:
        return max(0.0, min(now_s, self.stopped_s) - self._counted_to_s)

    def turn(self, rate_g_s: float, for_s: float) -> None:
        now_s = self.now_s()
        self._grams += self._rate_g_s * self._uncounted_s(now_s)
        self._run_s += self._uncounted_s(now_s)
        self._counted_to_s, self._rate_g_s = now_s, rate_g_s
        if for_s and not self.seized:
            self.starts += now_s >= self.stopped_s
            self.stopped_s = now_s + for_s
        else:
            self.stopped_s = min(self.stopped_s, now_s)


class VirtualScrew(VirtualMotor):
    functions = (modbus.READ_REGISTERS, modbus.WRITE_REGISTER, modbus.WRITE_REGISTERS)

    def __init__(
        self, curve: Callable[[int], float] = lambda speed: 5 * speed / 255, address: int = 1
    ) -> None:
        super().__init__(address)
        self.curve = curve
        self.serial = 0
        self.reset()

    def reset(self) -> None:
        self.turn(0, 0)
        self._inputs = self._unreported = self._latched = screw.Flag(0)
        self._speed = self._lease_ms = 0
        self._leased = False
        self._reset_s, self._run_before_reset_s = self.now_s(), self.run_s

    def set_input(self, flag: screw.Flag, on: bool) -> None:
        """As in the firmware, a jam or an emergency stop holds until it has been read, and a jam until a stop."""
        self._inputs = self._inputs | flag if on else self._inputs & ~flag
        if on and flag in HOLDING:
            self._unreported |= flag
            self._latched |= flag & screw.Flag.JAM
            self._stop()

    @property
    def _shown(self) -> screw.Flag:
        return self._inputs | self._unreported | self._latched

    def was_read(self, registers: range) -> None:
        if screw.IDENTITY + 2 in registers:
            self._unreported = screw.Flag(0)

    def _stop(self) -> None:
        self._leased &= not self.running
        self.turn(0, 0)

    def registers(self) -> Mapping[int, int]:
        run_ms = int(1000 * (self.run_s - self._run_before_reset_s))
        flags = self._shown | (
            screw.Flag.RUNNING if self.running else screw.Flag.LEASE_RAN_OUT * self._leased
        )
        uptime_s = int(self.now_s() - self._reset_s)
        status = [screw.SCREW_IDENTITY, screw.PROTOCOL, flags, run_ms >> 16, run_ms, uptime_s]
        return {
            screw.SPEED: self._speed if self.running else 0,
            screw.LEASE: self._lease_ms,
            **dict(enumerate([*status, self.serial, self.address], screw.IDENTITY)),
        }

    def write(self, function: int, start: int, values: Sequence[int]) -> None:
        allowed = {
            screw.SPEED: range(256),
            screw.LEASE: range(MAX_LEASE_MS + 1),
            screw.SERIAL: range(0x10000),
            screw.ADDRESS: range(1, 248),
        }
        written = dict(enumerate(values, start))
        if not written.keys() <= allowed.keys():
            raise RefusedError(BAD_REGISTER)
        if any(value not in allowed[at] for at, value in written.items()):
            raise RefusedError(BAD_VALUE)
        self.serial = written.get(screw.SERIAL, self.serial)
        self.address = written.get(screw.ADDRESS, self.address)
        leasing = written.keys() == {screw.SPEED, screw.LEASE}
        if written.get(screw.SPEED) == 0 or (leasing and not written[screw.LEASE]):
            self._stop()
            self._latched &= self._inputs | self._unreported
        elif leasing and not self._shown & HOLDING:
            self._speed, self._lease_ms, self._leased = written[screw.SPEED], written[screw.LEASE], True
            self.turn(self.curve(self._speed), self._lease_ms / 1000)


class VirtualProbe(VirtualDevice):
    def __init__(self, probe: ProbeConfig, values: Mapping[Quantity, float]) -> None:
        super().__init__(probe.address)
        self.probe = probe
        self.values = dict(values)

    def registers(self) -> Mapping[int, int]:
        registers = dict.fromkeys(self.probe.span, 0)
        for quantity, one in self.probe.registers.items():
            raw = self.values.get(quantity, 0) / one.scale
            data = struct.pack(LAYOUTS[one.format], raw if one.count == 2 else round(raw))
            registers.update(enumerate(struct.unpack(f">{one.count}H", data), one.at))
        return registers
