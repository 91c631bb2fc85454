"""The sections that describe a tank's camera and microphone."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, SecretStr, ValidationInfo, model_validator

from feedctl.config.fields import Number, Section, TimeOfDay, beside_config

WHOLE_FRAME = (0.0, 0.0, 1.0, 1.0)


def _source(value: object, info: ValidationInfo) -> str:
    """Always a ValueError of our own, because pydantic's would quote the value, password and all."""
    text = str(value).strip() if isinstance(value, str | int) and not isinstance(value, bool) else ""
    if not (text and text.isprintable()):
        raise ValueError("give one line of text, or a device's number")
    named = text.isdecimal() or "://" in text
    if info.field_name == "device":
        named = "/" not in text and not text.lower().endswith((".wav", ".flac", ".ogg", ".mp3"))
    return text if named else str(beside_config(Path(text), info).absolute())


def _window(window: tuple[object, object]) -> tuple[object, object]:
    if window[0] == window[1]:
        raise ValueError("a window must end at another time than it starts")
    return window


def _pair(value: object) -> object:
    pair = value.replace("–", "-").split("-") if isinstance(value, str) else value
    if not (isinstance(pair, list | tuple) and len(pair) == 2):
        raise ValueError('write a window like "09:00-17:00"')
    return pair


Window = Annotated[tuple[TimeOfDay, TimeOfDay], BeforeValidator(_pair), AfterValidator(_window)]


class CameraConfig(Section):
    source: Annotated[SecretStr, BeforeValidator(_source)]  # a number, a device, an address or a video file
    region: tuple[Number, Number, Number, Number] | None = None  # with none, no picture is recorded
    sound: bool = False  # the stream's own sound is the tank's microphone

    @model_validator(mode="before")
    @classmethod
    def _is_a_section(cls, data: object) -> object:
        if not isinstance(data, dict | CameraConfig):
            raise ValueError('make it a section, with source = "…"')
        return data

    @model_validator(mode="after")
    def _region_is_a_box(self) -> Self:
        left, top, right, bottom = self.region or WHOLE_FRAME
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise ValueError(
                "region is [left, top, right, bottom], each from 0 to 1 of the frame and not in pixels"
            )
        return self


class MicrophoneConfig(Section):
    device: Annotated[str, BeforeValidator(_source)] = "default"  # or a card, a file or a pipe
