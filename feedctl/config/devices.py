"""The sections that describe devices."""

from typing import Annotated, Literal, Self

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

Address = Annotated[int, Field(ge=1, le=247), NotBool]
Baud = Annotated[int, Field(ge=1200, le=921600), NotBool]


class BusDevice(Section):
    port: PortName
    address: Address = 1
    baud: Baud = 9600
    reply_ms: Annotated[int, Field(ge=10, le=400), NotBool] | None = None

    @property
    def reply_s(self) -> float:
        """How long the device may take to answer, beyond the time on the wire."""
        return (self.reply_ms or (150 if "://" in self.port else 60)) / 1000


class VibrationConfig(BusDevice):
    address: Address = 0x50


class FeederConfig(BusDevice):
    driver: Annotated[Literal["screw", "relay"], Keyword] = "screw"
    channel: Annotated[int, Field(ge=1, le=32), NotBool] = 1
    full_speed_g_s: Positive | None = None
    max_rate_g_s: Positive = 2.0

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
    # Its saturation is left out: whether that is a fraction or a percentage is not known.
    "yosemitech-y504": {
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
        registers = self.registers.values()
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
