"""Finds out what is on a port, by reading only."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from feedctl.config.devices import PRESETS, FeederConfig, ProbeConfig
from feedctl.devices.bus import Bus, DeviceError
from feedctl.devices.port import PortError, open_port
from feedctl.devices.probe import read_probe
from feedctl.devices.relay import Relay
from feedctl.devices.screw import Screw
from feedctl.devices.vibration import CLOCK, VibrationSensor

SHARED_BUS_DEVICES = 14  # addresses tried, from the first of each kind


@dataclass(frozen=True)
class Found:
    kind: str  # vibration, screw, relay, or a probe's preset
    port: str
    address: int
    baud: int


async def _is_sensor(bus: Bus, address: int) -> bool:
    reading = await VibrationSensor(bus, address).read(CLOCK)
    feels_gravity = 0.5 < sum(g * g for g in reading.acceleration_g) < 2
    return feels_gravity and reading.milliseconds < 1000


async def _is_screw(bus: Bus, address: int) -> bool:
    return bool(await Screw(bus, address).status())


async def _is_relay(bus: Bus, address: int) -> bool:
    return bool(await Relay(bus, address, 1).status())


async def _is_probe(probe: ProbeConfig, bus: Bus, _address: int) -> bool:
    values = await read_probe(bus, probe)
    return (
        all(quantity.plausible(value) for quantity, value in values.items()) and min(values.values()) > 0.001
    )


def _candidates(port: str) -> list[tuple[Found, Callable[[Bus, int], Awaitable[bool]]]]:
    """Factory settings first."""
    probes = {name: ProbeConfig.model_validate({"preset": name, "port": port}) for name in PRESETS}
    return [
        (Found("vibration", port, 0x50, 9600), _is_sensor),
        (Found("screw", port, 1, 115200), _is_screw),
        (Found("relay", port, 1, 9600), _is_relay),
        *(
            (Found(name, port, one.address, one.baud), partial(_is_probe, one))
            for name, one in probes.items()
        ),
        *((Found("vibration", port, 0x50 + n, 115200), _is_sensor) for n in range(SHARED_BUS_DEVICES)),
        *((Found("screw", port, 2 + n, 115200), _is_screw) for n in range(SHARED_BUS_DEVICES)),
    ]


async def scan(port: str) -> list[Found] | PortError:
    usual = FeederConfig(port=port)
    bus = Bus(port, 9600, usual.reply_s, open_port)
    if error := await bus.start_opening():
        return error
    found: dict[int, Found] = {}
    try:
        await asyncio.sleep(usual.boot_s)  # any port may lead to an Arduino that has just been reset
        for candidate, test in _candidates(port):
            try:
                if "://" not in port:
                    bus.set_baud(candidate.baud)
                if candidate.address not in found and await test(bus, candidate.address):
                    found[candidate.address] = candidate
            except DeviceError:
                continue
    finally:
        bus.close()
    return list(found.values())
