"""From the config to buses and drivers."""

import asyncio

from feedctl.config import Config
from feedctl.config.devices import FeederConfig
from feedctl.devices.bus import Bus, DeviceError
from feedctl.devices.feeder import Feeder
from feedctl.devices.port import PortOpener, open_port
from feedctl.devices.relay import Relay
from feedctl.devices.screw import Screw

BOOT_S = 2.5  # an Arduino says nothing for up to 2 s after its port is opened


def make_buses(config: Config, opener: PortOpener) -> dict[str, Bus]:
    """By every name that the config has for each."""
    buses: dict[str, Bus] = {}
    for port, devices in config.buses.items():
        bus = Bus(port, devices[0].device.baud, max(wired.device.reply_s for wired in devices), opener)
        buses |= {wired.device.port: bus for wired in devices}
    return buses


def make_feeder(config: FeederConfig, bus: Bus) -> Feeder:
    return (
        Relay(bus, config.address, config.channel) if config.driver == "relay" else Screw(bus, config.address)
    )


async def halt_feeders(config: Config) -> dict[str, str | None]:
    """Stops every feeder without the daemon, and gives for each tank why that was not confirmed."""
    buses = make_buses(config, open_port)
    feeders = {
        name: make_feeder(tank.feeder, buses[tank.feeder.port])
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
    deadline_s = loop.time() + BOOT_S
    while True:
        try:
            await feeder.stop()
        except DeviceError as error:
            if loop.time() > deadline_s or not feeder.bus.openings:
                return str(error)
            await asyncio.sleep(0.1)
        else:
            return None
