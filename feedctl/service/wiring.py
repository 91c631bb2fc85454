"""From the config to buses, and a way to stop every feeder without the daemon."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from feedctl.config import Config
from feedctl.config.devices import ProbeConfig
from feedctl.devices.bus import Bus, DeviceError
from feedctl.devices.feeder import Feeder
from feedctl.devices.port import PortOpener, open_port

HALT_PATIENCE_S = 2.5
POLLED_TOGETHER = 6


def make_buses(config: Config, opener: PortOpener) -> dict[str, Bus]:
    """Returns the buses, keyed by every name that the config uses for each."""
    buses: dict[str, Bus] = {}
    for port, devices in config.buses.items():
        first = devices[0].device
        # Each request to a probe carries its own time-out, so that the others need not wait as long.
        prompt = [one.device for one in devices if not isinstance(one.device, ProbeConfig)]
        reply_s = max(device.reply_s for device in prompt or [first])
        # Devices that share a port are on RS485, where opening the adapter resets none of them.
        bus = Bus(port, first.baud, reply_s, opener, first.boot_s if len(devices) == 1 else 0.0)
        buses |= {wired.device.port: bus for wired in devices}
    return buses


async def rewire(old: dict[str, Bus], config: Config, opener: PortOpener, wait_s: float) -> dict[str, Bus]:
    """Returns the buses of a new config. One whose port and baud are the same stays open, and is not disturbed."""
    spare = {(Path(bus.name).resolve(), bus.baud): bus for bus in old.values()}
    buses, kept = make_buses(config, opener), {}
    for bus in dict.fromkeys(buses.values()):
        if same := spare.pop((Path(bus.name).resolve(), bus.baud), None):
            same.take_settings_of(bus)
            kept[bus] = same
    for bus in spare.values():
        bus.close()
    if openings := [bus.start_opening() for bus in dict.fromkeys(buses.values()) if bus not in kept]:
        await asyncio.wait(openings, timeout=wait_s)
    return {port: kept.get(bus, bus) for port, bus in buses.items()}


def poll_groups(buses: Mapping[str, set[Bus]]) -> list[list[str]]:
    """From each tank's buses, the tanks that are polled at one moment. No two in a group share a bus.

    Waking the processor costs more than a poll does. A larger group would keep its last feeder waiting.
    """
    groups: list[list[str]] = []
    for tank, own in buses.items():
        for group in groups:
            if len(group) < POLLED_TOGETHER and all(own.isdisjoint(buses[other]) for other in group):
                group.append(tank)
                break
        else:
            groups.append([tank])
    return groups


async def halt_feeders(config: Config) -> dict[str, str | None]:
    """Stops every feeder without the daemon, and gives for each tank why that was not confirmed."""
    buses = make_buses(config, open_port)
    feeders = {
        name: tank.feeder.feeder(buses[tank.feeder.port])
        for name, tank in config.tanks.items()
        if tank.feeder and not tank.watch_only
    }
    used = {feeder.bus for feeder in feeders.values()}
    await asyncio.gather(*(bus.start_opening() for bus in used))
    try:
        return dict(zip(feeders, await asyncio.gather(*map(_halt, feeders.values())), strict=True))
    finally:
        for bus in used:
            bus.close()


async def _halt(feeder: Feeder) -> str | None:
    loop = asyncio.get_running_loop()
    await feeder.bus.booted()
    deadline_s = loop.time() + HALT_PATIENCE_S
    while True:
        try:
            await feeder.stop()
        except DeviceError as error:
            if loop.time() > deadline_s or not feeder.bus.openings:
                return str(error)
            await asyncio.sleep(0.1)
        else:
            return None
