"""The WitMotion WTVB01-485 vibration sensor."""

import struct
from collections import deque
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from feedctl.devices.bus import Bus, DeviceError, Priority
from feedctl.devices.modbus import data_of, read_registers, write_register
from feedctl.devices.sensor import Sample, Sensor
from feedctl.devices.spec import DeviceSpec

# Never read 0x2C, which starts a 4 s raw capture, nor write 0x62, which streams until the power is cycled.
SAVE, BAUD, ADDRESS, UNLOCK = 0x00, 0x04, 0x1A, 0x69
CLOCK, MILLISECONDS, ACCELERATION, TEMPERATURE, DISPLACEMENT = 0x30, 0x33, 0x34, 0x40, 0x41
END = DISPLACEMENT + 3
UNLOCK_KEY = 0xB588
BAUDS = (4800, 9600, 19200, 38400, 57600, 115200, 230400)  # written as 1 to 7
G_PER_COUNT = 16 / 32768
REPEATS_WHEN_STOPPED = 5
# From MILLISECONDS on: itself, the acceleration, registers that are not used, the temperature and the displacement.
_LAYOUT = struct.Struct(f">H3h{2 * (TEMPERATURE - ACCELERATION - 3)}xh3H")
GRAVITY_SAMPLES = 30  # the mean over these is gravity, and what is left is the water


class Reading(NamedTuple):
    displacement_um: Sample  # amplitudes, exactly 0 at rest
    acceleration_g: tuple[float, ...]
    chip_temp_c: float
    milliseconds: int
    clock: datetime | None  # only when the whole clock was read, and has been set


def decode(start: int, data: bytes) -> Reading:
    """Registers from `start` (CLOCK or MILLISECONDS) through the displacement."""
    milliseconds, x, y, z, temp, x_um, y_um, z_um = _LAYOUT.unpack_from(data, 2 * (MILLISECONDS - start))
    clock = None
    if start == CLOCK:
        month, year, hour, day, second, minute = data[:6]
        with suppress(ValueError):
            clock = datetime(2000 + year, month, day, hour, minute, second, 1000 * milliseconds)
    acceleration_g = x * G_PER_COUNT, y * G_PER_COUNT, z * G_PER_COUNT
    return Reading((x_um, y_um, z_um), acceleration_g, temp / 100, milliseconds, clock)


class _Axis:
    """Takes gravity out of one axis. A count is a power of two of a g, so the running sum is exact."""

    def __init__(self) -> None:
        self._recent_g: deque[float] = deque()
        self._sum_g = 0.0

    def moved_mg(self, acceleration_g: float) -> int:
        self._recent_g.append(acceleration_g)
        self._sum_g += acceleration_g
        if len(self._recent_g) > GRAVITY_SAMPLES:
            self._sum_g -= self._recent_g.popleft()
        return round(1000 * abs(acceleration_g - self._sum_g / len(self._recent_g)))


class VibrationSensor(Sensor):
    """The displacement leaves out waves under about 5 Hz. The acceleration, in thousandths of g, may not."""

    spec = DeviceSpec(
        name="vibration sensor",
        traffic=((10, 47),),
        address=0x50,
        last_address=0x7F,
        shared_addresses=range(0x50, 0x5E),
    )
    measures = ("displacement", "acceleration")
    bauds = BAUDS

    def __init__(self, bus: Bus, address: int, measure: str | None = None) -> None:
        super().__init__(bus, address, measure)
        self._axes = _Axis(), _Axis(), _Axis()
        self._milliseconds = -1
        self._repeats = 0

    async def read(self, start: int = MILLISECONDS) -> Reading:
        return decode(start, data_of(await self.bus.ask(read_registers(self.address, start, END - start))))

    async def measure(self) -> dict[str, Sample]:
        """Zeros are a valid sample, so only the sensor's clock shows that it is alive."""
        reading = await self.read()
        self._repeats = self._repeats + 1 if reading.milliseconds == self._milliseconds else 0
        self._milliseconds = reading.milliseconds
        if self._repeats >= REPEATS_WHEN_STOPPED:
            raise DeviceError("its clock has stopped")
        x_mg, y_mg, z_mg = map(_Axis.moved_mg, self._axes, reading.acceleration_g)
        return {"displacement": reading.displacement_um, "acceleration": (x_mg, y_mg, z_mg)}

    async def is_there(self) -> bool:
        reading = await self.read(CLOCK)
        feels_gravity = 0.5 < sum(g * g for g in reading.acceleration_g) < 2
        return feels_gravity and reading.milliseconds < 1000

    async def describe(self) -> str:
        reading = await self.read(CLOCK)
        return f"{reading.displacement_um} µm, and its chip is at {reading.chip_temp_c:.1f} °C"

    async def take_over(self, old_address: int, old_baud: int) -> None:
        """A new setting may apply at once, or only after a power cycle, so each write is tried at both."""
        baud = self.bus.baud
        async with self.bus.turn(Priority.BACKGROUND):
            try:
                self.bus.set_baud(old_baud)
                await self.bus.exchange(read_registers(old_address, MILLISECONDS, END - MILLISECONDS))
                places = [(old_address, old_baud)]
                if old_address != self.address:
                    await self._write(places, ADDRESS, self.address)
                    places.append((self.address, old_baud))
                if old_baud != baud:
                    await self._write(places, BAUD, BAUDS.index(baud) + 1)
                    places += [(address, baud) for address, _ in places]
                await self._write(places, SAVE, 0)
            finally:
                self.bus.set_baud(baud)

    async def _write(self, places: list[tuple[int, int]], register: int, value: int) -> None:
        """Writes at whichever (address, baud) accepts the unlock command, trying the newest first."""
        for address, baud in reversed(places):
            self.bus.set_baud(baud)
            try:
                await self.bus.exchange(write_register(address, UNLOCK, UNLOCK_KEY))
            except DeviceError:
                continue
            with suppress(DeviceError):  # it may already answer from the new address, or at the new baud
                await self.bus.exchange(write_register(address, register, value))
            return
        raise DeviceError("it does not answer")
