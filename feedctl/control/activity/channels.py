"""The sources that can run a meal, and the levels that each gives."""

from collections.abc import Mapping
from enum import StrEnum

from feedctl.control.signal import ROUNDING_UM


class Source(StrEnum):
    VIBRATION = "vibration"
    CAMERA = "camera"
    SOUND = "sound"


class Channel(StrEnum):
    """One activity level. Where nothing is known of a tank, the earlier is preferred."""

    VIBRATION = "vibration"  # the displacement of the floats, unless the config names another measure
    MOTION = "motion"
    SPLASH = "splash"
    HIGH_BAND = "high band"
    TOP_BAND = "top band"
    MIDDLE_BAND = "middle band"
    LOW_BAND = "low band"
    ACCELERATION = "acceleration"
    AUDIOVISUAL = "audiovisual"  # the model's level. It has the model's own say, and so belongs to no source.

    @property
    def source(self) -> Source | None:
        return _SOURCES.get(self)

    @property
    def resolution(self) -> float:
        """How much the level flickers on still water, from rounding and compression alone."""
        return _RESOLUTIONS.get(self, 0.005)


Levels = Mapping[Channel, float]  # at one moment; a channel that has no reading is left out

# A hydrophone hears chewing under 500 Hz, and a microphone hears strikes at the surface over 1.5 kHz.
BANDS_HZ = {
    Channel.LOW_BAND: (60, 500),
    Channel.MIDDLE_BAND: (500, 1500),
    Channel.HIGH_BAND: (1500, 4000),
    Channel.TOP_BAND: (4000, 16_000),
}
CHANNELS = {
    Source.VIBRATION: (Channel.VIBRATION, Channel.ACCELERATION),
    Source.CAMERA: (Channel.MOTION, Channel.SPLASH),
    Source.SOUND: tuple(BANDS_HZ),
}
_SOURCES = {channel: source for source, channels in CHANNELS.items() for channel in channels}
_RESOLUTIONS = {
    Channel.VIBRATION: ROUNDING_UM,
    Channel.ACCELERATION: 2.0,
    Channel.MOTION: 0.3,
    Channel.SPLASH: 0.1,
    Channel.AUDIOVISUAL: 0.02,
}
