"""What a driver declares about its device. The rest of feedctl asks this, and never which driver it is."""

import math
from dataclasses import dataclass

from feedctl.devices.modbus import exchange_s


@dataclass(frozen=True, kw_only=True)
class DeviceSpec:
    name: str  # for a person
    traffic: tuple[tuple[float, int], ...]  # during a meal, as (exchanges a second, bytes there and back)
    address: int = 1  # from the factory, like the baud
    baud: int = 9600
    last_address: int = 247
    shared_addresses: range = range(0)  # where `init` looks for it on a shared bus
    reply_ms: int = 60
    boot_ms: int = 0  # for how long it must be left alone after its serial port is opened

    def bus_load(self, baud: int) -> float:
        """The share of a bus that it takes."""
        return sum(per_s * exchange_s(total_bytes, baud) for per_s, total_bytes in self.traffic)


@dataclass(frozen=True, kw_only=True)
class FeederSpec(DeviceSpec):
    on_off: bool = False  # it has one speed
    min_run_s: float = 0.0  # the shortest run, and the shortest rest
    max_run_s: float = math.inf  # the longest run without a rest
    channels: int = 0  # how many feeders may share one address; 0 for a device that has no channels
    spinner_channel: int | None = None  # the config may set this, its lead, and a longer `max_run_s`
    spinner_lead_s: float = 0.0
    has_identity: bool = False  # it says what it is, and keeps a serial number and an address that we give it
