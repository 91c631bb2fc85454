"""The sections that describe devices."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from feedctl.config.fields import (
    Json,
    Keyword,
    NotBool,
    Number,
    PortName,
    Positive,
    Section,
    Topic,
    suggestion,
)
from feedctl.control.quantities import Quantity
from feedctl.devices.bus import Bus
from feedctl.devices.drivers import FEEDERS, SENSORS
from feedctl.devices.feeder import Feeder
from feedctl.devices.probe import PROBE
from feedctl.devices.sensor import Sensor
from feedctl.devices.spec import DeviceSpec, FeederSpec

Address = Annotated[int, Field(ge=1, le=247), NotBool]
Baud = Annotated[int, Field(ge=1200, le=921600), NotBool]

GATEWAY_MS = 90  # what a gateway adds to a reply
MAX_PULSE_S = 20  # leaves a reservation time to be renewed, and to be leased, before the pulse must start

if TYPE_CHECKING:
    FeederName = str
    SensorName = str
else:
    FeederName, SensorName = Literal[*FEEDERS], Literal[*SENSORS]


def _with_defaults(data: object, drivers: Mapping[str, type[Feeder] | type[Sensor]]) -> object:
    """A device is at its driver's factory settings unless the config says otherwise."""
    if not isinstance(data, dict):
        return data
    spec = drivers.get(str(data.get("driver")).strip().lower(), next(iter(drivers.values()))).spec
    return {"address": spec.address, "baud": spec.baud, **data}


class BusDevice(Section):
    port: PortName
    address: Address = 1
    baud: Baud = 9600
    reply_ms: Annotated[int, Field(ge=10, le=400), NotBool] | None = None

    @property
    @abstractmethod
    def spec(self) -> DeviceSpec: ...

    @property
    def reply_s(self) -> float:
        """How long the device may take to answer, beyond the time on the wire."""
        return (self.reply_ms or self.spec.reply_ms + GATEWAY_MS * ("://" in self.port)) / 1000

    @property
    def boot_s(self) -> float:
        """How long nothing may be sent to it after its port is opened."""
        return 0.0 if "://" in self.port else self.spec.boot_ms / 1000

    @model_validator(mode="after")
    def _has_that_address(self) -> Self:
        if self.address > self.spec.last_address:
            raise ValueError(f"the address of a {self.spec.name} is {self.spec.last_address} at most")
        return self


class VibrationConfig(BusDevice):
    driver: Annotated[SensorName, Keyword] = next(iter(SENSORS))
    measure: Annotated[str, Keyword] | None = None

    @property
    def spec(self) -> DeviceSpec:
        return SENSORS[self.driver].spec

    def sensor(self, bus: Bus) -> Sensor:
        return SENSORS[self.driver](bus, self.address, self.measure)

    @model_validator(mode="before")
    @classmethod
    def _factory_settings(cls, data: object) -> object:
        return _with_defaults(data, SENSORS)

    @model_validator(mode="after")
    def _has_that_measure(self) -> Self:
        measures = SENSORS[self.driver].measures
        if self.measure is not None and self.measure not in measures:
            raise ValueError(f"it has no such measure; {suggestion(self.measure, measures)}")
        return self


class FeederConfig(BusDevice):
    driver: Annotated[FeederName, Keyword] = next(iter(FEEDERS))
    channel: Annotated[int, Field(ge=1, le=32), NotBool] = 1
    boot_ms: Annotated[int, Field(ge=0, le=3000), NotBool] | None = None
    full_speed_g_s: Positive | None = None
    max_rate_g_s: Positive = 2.0
    max_pulse_s: Annotated[float, Field(ge=1, le=MAX_PULSE_S), NotBool] | None = None
    spinner_channel: Annotated[int, Field(ge=1, le=32), NotBool] | None = None
    spinner_lead_s: Annotated[float, Field(ge=0, le=10), NotBool] = 2

    @property
    def spec(self) -> FeederSpec:
        spec = FEEDERS[self.driver].spec
        if self.max_pulse_s:
            spec = replace(spec, max_run_s=int(10 * self.max_pulse_s) / 10)  # a relay counts in tenths
        if self.spinner_channel:
            spec = replace(spec, spinner_channel=self.spinner_channel, spinner_lead_s=self.spinner_lead_s)
        return spec

    @property
    def channels(self) -> set[int]:
        return {self.channel, self.spinner_channel or self.channel}

    @property
    def boot_s(self) -> float:
        return super().boot_s if self.boot_ms is None else self.boot_ms / 1000

    def feeder(self, bus: Bus, address: int | None = None) -> Feeder:
        """With an `address`, it is one that has yet to be given the config's."""
        feeder = FEEDERS[self.driver](bus, address or self.address, self.channel)
        feeder.spec = self.spec
        return feeder

    @model_validator(mode="before")
    @classmethod
    def _factory_settings(cls, data: object) -> object:
        return _with_defaults(data, FEEDERS)

    @model_validator(mode="after")
    def _has_that_channel(self) -> Self:
        if (self.max_pulse_s or self.spinner_channel) and not self.spec.channels:
            raise ValueError('max_pulse_s and spinner_channel are for driver = "relay"; remove them')
        if self.spinner_channel == self.channel:
            raise ValueError("the spinner needs a channel of its own; change spinner_channel")
        if "spinner_lead_s" in self.model_fields_set and not self.spinner_channel:
            raise ValueError("spinner_lead_s needs a spinner; add spinner_channel")
        if 0 < (last := self.spec.channels) < max(self.channels):
            raise ValueError(
                f"a stop cannot be confirmed above channel {last}; move the feeder to a channel from 1 to {last}"
            )
        return self


class Register(Section):
    """Where a probe keeps one quantity."""

    at: Annotated[int, Field(ge=0, le=0xFFFF)]
    format: Literal["uint16", "int16", "float", "float-little"] = "uint16"
    scale: Number = 1.0

    @property
    def count(self) -> int:
        return 2 if self.format.startswith("float") else 1


_RENKE: Json = {
    "baud": 4800,
    "registers": {
        "do_pct": {"at": 0, "format": "float", "scale": 100},
        "do_mg_l": {"at": 2, "format": "float"},
        "water_temp_c": {"at": 4, "format": "float"},
    },
}
PRESETS: dict[str, Json] = {
    "renke-rs-ldo": _RENKE,
    "dfrobot-sen0680": _RENKE,
    "seeed-s-rjy-01": {
        "address": 55,
        "registers": {
            "water_temp_c": {"at": 0x100, "format": "int16", "scale": 0.1},
            "do_mg_l": {"at": 0x101, "scale": 0.01},
        },
    },
    # Older units must be started, and give only the saturation, as a fraction.
    "yosemitech-y504": {
        "start_at": 0x2500,
        "saturation": {"at": 0x2602, "format": "float-little", "scale": 100},
        "registers": {
            "water_temp_c": {"at": 0x2600, "format": "float-little"},
            "do_mg_l": {"at": 0x2604, "format": "float-little"},
        },
    },
    "dfrobot-sen0708": {
        "baud": 4800,
        "registers": {
            "ph": {"at": 0, "scale": 0.01},
            "water_temp_c": {"at": 1, "format": "int16", "scale": 0.1},
        },
    },
}
MAX_PROBE_REGISTERS = 32


class ProbeConfig(BusDevice):
    preset: str | None = None
    registers: Annotated[dict[Quantity, Register], Field(min_length=1)]
    start_at: Annotated[int, Field(ge=0, le=0xFFFF)] | None = None  # reading it starts the measuring
    saturation: Register | None = None  # in percent: it gives the oxygen when the probe's own mg/L is 0
    salinity_ppt: Annotated[float, Field(ge=0, le=45), NotBool] = 0
    altitude_m: Annotated[float, Field(ge=-500, le=5000), NotBool] = 0

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, data: object) -> object:
        """Registers that are given beside a preset add to its own."""
        if not isinstance(data, dict) or ("registers" in data and not data.get("preset")):
            return data
        name = str(data.get("preset", "")).strip().lower()
        if name not in PRESETS:
            raise ValueError(f"give `registers`, or a known `preset`; {suggestion(name, PRESETS)}")
        preset, own = PRESETS[name], data.get("registers", {})
        return preset | data | {"registers": preset["registers"] | own if isinstance(own, dict) else own}

    @property
    def spec(self) -> DeviceSpec:
        return PROBE

    @property
    def span(self) -> range:
        """The registers that one read takes."""
        registers = [*self.registers.values(), *filter(None, [self.saturation])]
        return range(min(one.at for one in registers), max(one.at + one.count for one in registers))

    @model_validator(mode="after")
    def _fits_one_read(self) -> Self:
        if len(self.span) > MAX_PROBE_REGISTERS:
            raise ValueError(f"its registers must lie within {MAX_PROBE_REGISTERS} of each other")
        return self


class Subscription(Section):
    """Where another system publishes one quantity: as a bare number, or under `key` in a JSON object."""

    topic: Topic
    key: str | None = None


MqttProbeConfig = dict[
    Quantity,
    Annotated[
        Subscription, BeforeValidator(lambda value: {"topic": value} if isinstance(value, str) else value)
    ],
]
