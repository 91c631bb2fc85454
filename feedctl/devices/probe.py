"""Any water or weather probe that keeps its readings in Modbus registers."""

import math
import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from feedctl.control.quantities import Quantity
from feedctl.devices.bus import Bus, DeviceError, Priority
from feedctl.devices.modbus import data_of, read_registers
from feedctl.devices.spec import DeviceSpec

# A DFRobot manual asks for a time-out of over 200 ms.
PROBE = DeviceSpec(name="probe", traffic=((0.2, 25),), reply_ms=250)
LAYOUTS = {"uint16": ">H", "int16": ">h", "float": ">f", "float-little": "<f"}
OXYGEN_MG_PER_ML = 1.4276
SCALE_HEIGHT_M = 8400  # over which the air's pressure falls by a factor of e


class Register(Protocol):
    at: int
    scale: float

    @property
    def format(self) -> str: ...


class Probe(Protocol):
    """A probe's section in the config."""

    address: int
    start_at: int | None
    salinity_ppt: float
    altitude_m: float

    @property
    def registers(self) -> Mapping[Quantity, Register]: ...
    @property
    def saturation(self) -> Register | None: ...
    @property
    def span(self) -> range: ...
    @property
    def reply_s(self) -> float: ...


async def read_probe(bus: Bus, probe: Probe) -> dict[Quantity, float]:
    """Returns the probe's values unfiltered, including its fault values."""

    async def read(start: int, count: int) -> bytes:
        request = replace(read_registers(probe.address, start, count), reply_s=probe.reply_s)
        return data_of(await bus.ask(request, Priority.BACKGROUND))

    def value_of(one: Register) -> float:
        raw: float = struct.unpack_from(LAYOUTS[one.format], data, 2 * (one.at - span.start))[0]
        return one.scale * raw

    span = probe.span
    data = await read(span.start, len(span))
    values = {quantity: value_of(one) for quantity, one in probe.registers.items()}
    temp_c = values.get(Quantity.WATER_TEMP, math.nan)
    if probe.saturation and values.get(Quantity.OXYGEN) == 0 and Quantity.WATER_TEMP.plausible(temp_c):
        saturated = saturated_mg_l(temp_c, probe.salinity_ppt, probe.altitude_m)
        values[Quantity.OXYGEN] = saturated * value_of(probe.saturation) / 100
    if probe.start_at is not None and not all(values.values()):
        with suppress(DeviceError):  # the form of the answer differs between units
            await read(probe.start_at, 1)
        if not any(data):
            raise DeviceError("it has not started to measure")
    return values


def saturated_mg_l(temp_c: float, salinity_ppt: float, altitude_m: float) -> float:
    """The oxygen in water that is saturated with air, by the equation of Weiss (1970)."""
    t = (temp_c + 273.15) / 100
    fresh = -173.4292 + 249.6339 / t + 143.3483 * math.log(t) - 21.8492 * t
    salt = salinity_ppt * (-0.033096 + 0.014259 * t - 0.0017 * t * t)
    return OXYGEN_MG_PER_ML * math.exp(fresh + salt - altitude_m / SCALE_HEIGHT_M)
