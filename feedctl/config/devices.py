"""The sections that describe devices."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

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

Address = Annotated[int, Field(ge=1, le=247), NotBool]
Baud = Annotated[int, Field(ge=1200, le=921600), NotBool]

GATEWAY_MS = 90  # what a gateway adds to a reply
RELAY_CHANNELS = 8


class BusDevice(Section):
    usual_reply_ms: ClassVar[int] = 60

    port: PortName
    address: Address = 1
    baud: Baud = 9600
    reply_ms: Annotated[int, Field(ge=10, le=400), NotBool] | None = None

    @property
    def reply_s(self) -> float:
        """How long the device may take to answer, beyond the time on the wire."""
        return (self.reply_ms or self.usual_reply_ms + GATEWAY_MS * ("://" in self.port)) / 1000

    @property
    def boot_s(self) -> float:
        """How long nothing may be sent to it after its port is opened."""
        return 0.0


class VibrationConfig(BusDevice):
    address: Annotated[int, Field(ge=1, le=0x7F), NotBool] = 0x50
    measure: Annotated[Literal["displacement", "acceleration"], Keyword] = "displacement"


class FeederConfig(BusDevice):
    driver: Annotated[Literal["screw", "relay"], Keyword] = "screw"
    channel: Annotated[int, Field(ge=1), NotBool] = 1
    boot_ms: Annotated[int, Field(ge=0, le=3000), NotBool] | None = None
    full_speed_g_s: Positive | None = None
    max_rate_g_s: Positive = 2.0

    @property
    def boot_s(self) -> float:
        usual_ms = 2000 if self.driver == "screw" and "://" not in self.port else 0
        return (usual_ms if self.boot_ms is None else self.boot_ms) / 1000

    @field_validator("channel")
    @classmethod
    def _can_be_read_back(cls, channel: int) -> int:
        if channel > RELAY_CHANNELS:
            raise ValueError(
                f"a stop cannot be confirmed above channel {RELAY_CHANNELS}, because larger boards report "
                f"their relays in another order; move the feeder to a channel from 1 to {RELAY_CHANNELS}"
            )
        return channel

    @model_validator(mode="before")
    @classmethod
    def _default_baud(cls, data: object) -> object:
        if isinstance(data, dict) and str(data.get("driver")).strip().lower() != "relay":
            return {"baud": 115200, **data}
        return data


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
    usual_reply_ms: ClassVar[int] = 250  # a DFRobot manual asks for over 200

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
