"""The whole config, and the rules that span its sections."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, cached_property
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import BeforeValidator, Field, model_validator

from feedctl.config.devices import BusDevice, FeederConfig, MqttProbeConfig, ProbeConfig
from feedctl.config.fields import MAX_SHOWN, Keyword, LocalPath, Name, NotBool, Section, suggestion
from feedctl.config.remote import AlarmsConfig, MqttConfig, PageConfig
from feedctl.config.tank import FeedConfig, LoopConfig, TankConfig
from feedctl.errors import BadValueError
from feedctl.places import default_state_dir

MAX_BUS_LOAD = 0.7


class RecordingConfig(Section):
    enabled: bool = True
    quota_mb: Annotated[float, Field(gt=0), NotBool] = 1000
    frame_px: Annotated[int, Field(ge=64, le=1024), NotBool] = 128
    sound: Annotated[Literal["spectrogram", "audio"], Keyword] = "spectrogram"


@dataclass(frozen=True)
class Wired:
    """A device, and where the config describes it."""

    key: str
    device: BusDevice


def load_of(devices: Iterable[Wired]) -> float:
    """The share of a bus that these devices take when all their tanks feed at once."""
    return sum(wired.device.spec.bus_load(wired.device.baud) for wired in devices)


def zone_named(name: object) -> ZoneInfo:
    try:
        return ZoneInfo(str(name).strip())
    except (ZoneInfoNotFoundError, ValueError, OSError):
        typed = str(name).strip()[:MAX_SHOWN]
        raise ValueError(f"{typed!r} is not a time zone; {_zone_hint(typed)}") from None


def _zone_hint(typed: str) -> str:
    """A near spelling of an offset is another offset, so only places are suggested."""
    if not re.search(r"\d", typed):
        places = [zone for zone in available_timezones() if "/" in zone and not zone.startswith("Etc/")]
        towns = {zone.rpartition("/")[2].lower(): zone for zone in sorted(places, reverse=True)}
        town = typed.rpartition("/")[2].lower().replace(" ", "_")
        if near := get_close_matches(town, towns, 1, cutoff=0.85):
            return f"did you mean {towns[near[0]]}?"
    return 'name a city that keeps your time, like "Asia/Shanghai" for UTC+8 or "Europe/Oslo"'


@cache
def _feed_of_size(pellet_mm: float | None) -> tuple[str, FeedConfig]:
    return f"{pellet_mm:g} mm", FeedConfig.model_validate({"pellet_mm": pellet_mm})


class Config(Section):
    timezone: Annotated[ZoneInfo, BeforeValidator(zone_named)]
    state_dir: LocalPath = Field(default_factory=default_state_dir)
    clock: Annotated[Literal["network", "battery"], Keyword] = "network"
    mqtt: MqttConfig | None = None
    alarms: AlarmsConfig = Field(default_factory=AlarmsConfig)
    page: PageConfig = Field(default_factory=PageConfig)
    recording: RecordingConfig = Field(default_factory=RecordingConfig)
    feeds: dict[str, FeedConfig] = Field(default_factory=dict)
    probes: dict[Name, ProbeConfig] = Field(default_factory=dict)
    mqtt_probes: dict[Name, MqttProbeConfig] = Field(default_factory=dict)
    loops: dict[Name, LoopConfig] = Field(default_factory=dict)
    tanks: Annotated[dict[Name, TankConfig], Field(min_length=1)]

    _file: Path | None = None

    def model_post_init(self, context: Any, /) -> None:
        self._file = (context or {}).get("file", self._file)

    @property
    def file(self) -> Path | None:
        """That it was read from."""
        return self._file

    def require_tank(self, name: str) -> TankConfig:
        if name not in self.tanks:
            raise BadValueError(f"there is no tank {name[:60]!r}; {suggestion(name[:60], self.tanks)}")
        return self.tanks[name]

    def feed_of(self, tank: str) -> tuple[str, FeedConfig]:
        """A tank's feed and its name. One given only by its size is named after that."""
        name, pellet_mm = self.tanks[tank].feed, self.tanks[tank].pellet_mm
        if name is not None:
            return name, self.feeds[name]
        return _feed_of_size(pellet_mm)

    def feed_due(self, tank: str, fish_weight_g: float) -> str:
        """The feed for fish of that weight. A tank stays on its own until it is outgrown and another fits."""
        name, feed = self.feed_of(tank)
        species = self.tanks[tank].species
        if feed.is_for(species, fish_weight_g) is not False:
            return name
        return next((key for key, other in self.feeds.items() if other.is_for(species, fish_weight_g)), name)

    @property
    def all_feeds(self) -> dict[str, FeedConfig]:
        """Those that have a section, and those that a tank gives only by their size."""
        return self.feeds | dict(map(self.feed_of, self.tanks))

    def probes_of(self, tank: str) -> tuple[str, ...]:
        loop = self.tanks[tank].loop
        return self.tanks[tank].probes + (self.loops[loop].probes if loop else ())

    @cached_property
    def buses(self) -> dict[str, list[Wired]]:
        """The devices on each port. Two paths to one adapter are one bus, under the first of them."""
        wired = [Wired(f"probes.{name}", probe) for name, probe in self.probes.items()]
        for name, tank in self.tanks.items():
            wired += [Wired(f"tanks.{name}.vibration", sensor) for sensor in tank.vibration]
            if tank.feeder and not tank.watch_only:
                wired.append(Wired(f"tanks.{name}.feeder", tank.feeder))
        buses = defaultdict(list)
        for one in wired:
            buses[Path(one.device.port).resolve()].append(one)
        return {devices[0].device.port: devices for devices in buses.values()}

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        probes = [*self.probes, *self.mqtt_probes]
        uses = [(f"loops.{key}.probes", loop.probes, probes) for key, loop in self.loops.items()]
        for key, tank in self.tanks.items():
            uses.append((f"tanks.{key}.probes", tank.probes, probes))
            uses.append((f"tanks.{key}.feed", () if tank.feed is None else (tank.feed,), list(self.feeds)))
            uses.append((f"tanks.{key}.loop", () if tank.loop is None else (tank.loop,), list(self.loops)))
        for key, names, known in uses:
            for name in set(names) - set(known):
                raise ValueError(f"{key}: no section describes {name!r}; {suggestion(name, known)}")
        for name in self.probes.keys() & self.mqtt_probes.keys():
            raise ValueError(f"probes.{name} and mqtt_probes.{name} have one name; rename one")
        for name in set(probes).difference(*map(self.probes_of, self.tanks)):
            raise ValueError(f'probe {name} guards no tank; add probes = ["{name}"] to a tank or its loop')
        if not self.mqtt and (self.mqtt_probes or any(loop.inhibit_topic for loop in self.loops.values())):
            raise ValueError("mqtt_probes and inhibit_topic need a broker; add an [mqtt] section")
        return self

    @model_validator(mode="after")
    def _buses_can_work(self) -> Self:
        for port, devices in self.buses.items():
            for one, other in combinations(devices, 2):
                if one.device.baud != other.device.baud:
                    raise ValueError(
                        f"{one.key} ({one.device.baud} baud) and {other.key} ({other.device.baud} baud) "
                        f"share {port}; set both devices to one baud, or give one its own adapter"
                    )
                if one.device.address == other.device.address and not _two_channels(one.device, other.device):
                    raise ValueError(
                        f"{one.key} and {other.key} are both address {one.device.address} on {port}; "
                        "give one another address, port or channel"
                    )
            if (load := load_of(devices)) > MAX_BUS_LOAD:
                raise ValueError(
                    f"{', '.join(one.key for one in devices)} would load {port} to {load:.0%}, and "
                    f"{MAX_BUS_LOAD:.0%} is the limit; raise the baud, or move some to another adapter"
                )
        return self


def _two_channels(one: BusDevice, other: BusDevice) -> bool:
    feeders = [each for each in (one, other) if isinstance(each, FeederConfig) and each.spec.channels]
    return len(feeders) == 2 and feeders[0].channels.isdisjoint(feeders[1].channels)
