"""Any water or weather probe that keeps its readings in Modbus registers."""

import struct

from feedctl.config.devices import ProbeConfig
from feedctl.control.quantities import Quantity
from feedctl.devices.bus import Bus, Priority
from feedctl.devices.modbus import data_of, read_registers

LAYOUTS = {"uint16": ">H", "int16": ">h", "float": ">f", "float-little": "<f"}


async def read_probe(bus: Bus, probe: ProbeConfig) -> dict[Quantity, float]:
    """Its values as it gives them, fault values included."""
    span = probe.span
    data = data_of(await bus.ask(read_registers(probe.address, span.start, len(span)), Priority.BACKGROUND))
    return {
        quantity: one.scale * struct.unpack_from(LAYOUTS[one.format], data, 2 * (one.at - span.start))[0]
        for quantity, one in probe.registers.items()
    }
