"""Finds out what is on a port, by reading only."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial

from feedctl.config.devices import PRESETS, FeederConfig, ProbeConfig
from feedctl.devices.bus import Bus, DeviceError
from feedctl.devices.drivers import FEEDERS, SENSORS
from feedctl.devices.feeder import Feeder
from feedctl.devices.port import PortError, open_port
from feedctl.devices.probe import read_probe
from feedctl.devices.sensor import Sensor
from feedctl.devices.spec import DeviceSpec

SHARED_BUS_BAUD = 115200

Test = Callable[[Bus, int], Awaitable[bool]]


@dataclass(frozen=True)
class Found:
    kind: str  # a driver, or a probe's preset
    port: str
    address: int
    baud: int


async def _is_sensor(driver: type[Sensor], bus: Bus, address: int) -> bool:
    return await driver(bus, address).is_there()


async def _is_feeder(driver: type[Feeder], bus: Bus, address: int) -> bool:
    return bool(await driver(bus, address).status())


async def _is_probe(probe: ProbeConfig, bus: Bus, _address: int) -> bool:
    values = await read_probe(bus, probe)
    return (
        all(quantity.plausible(value) for quantity, value in values.items()) and min(values.values()) > 0.001
    )


def _candidates(port: str) -> Iterator[tuple[Found, Test]]:
    """Factory settings first."""
    drivers: list[tuple[str, DeviceSpec, Test]] = [
        *((name, one.spec, partial(_is_sensor, one)) for name, one in SENSORS.items()),
        *((name, one.spec, partial(_is_feeder, one)) for name, one in FEEDERS.items()),
    ]
    for name, spec, test in drivers:
        yield Found(name, port, spec.address, spec.baud), test
    for name in PRESETS:
        probe = ProbeConfig.model_validate({"preset": name, "port": port})
        yield Found(name, port, probe.address, probe.baud), partial(_is_probe, probe)
    for name, spec, test in drivers:
        for address in spec.shared_addresses:
            yield Found(name, port, address, SHARED_BUS_BAUD), test


async def scan(port: str) -> list[Found] | PortError:
    feeders = [FeederConfig(port=port, driver=name) for name in FEEDERS]
    bus = Bus(port, 9600, max(one.reply_s for one in feeders), open_port)
    if error := await bus.start_opening():
        return error
    found: dict[int, Found] = {}
    try:
        await asyncio.sleep(max(one.boot_s for one in feeders))  # opening the port may have reset one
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
