"""What the daemon and a capture process say to each other, as one line of JSON each."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from feedctl.control.activity.channels import Channel
from feedctl.devices.stream import InputState
from feedctl.inference.card import BUDGET_MS


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class Setup(Message):
    """Sent down the socket, since a command line would show the camera's password to every user."""

    camera: str | None = Field(default=None, repr=False)  # a number, /dev/…, a URL or a video file
    region: tuple[float, float, float, float] | None = None  # left, top, right, bottom
    microphone: str | None = None  # "default", a card's number or part of its name, or a path with a /
    camera_sound: bool = False  # the camera's own stream stands for the microphone
    hunger_model: Path | None = None  # None is the shipped one
    audiovisual_model: Path | None = None
    budget_ms: float = BUDGET_MS
    clip_px: int = 128
    clip_audio: bool = False  # the sound itself, in place of its spectrogram

    @property
    def hears(self) -> str | None:
        """Where the sound comes from."""
        return self.camera if self.camera_sound else self.microphone


class Question(Message):
    then_rest: bool  # the next request is a long way off
    clip: bool  # send the frame and the sound too, to be recorded
    whole: bool = False  # send the picture from before it was cut to the region


class Reading(Message):
    camera: InputState
    microphone: InputState
    levels: dict[Channel, float] = {}  # of the inputs that are in order
    faults: dict[str, str] = {}  # by "camera", "microphone" or a model's name; free of passwords
    probabilities: dict[str, dict[str, float]] = {}  # by model; none without a good input, or when late
    familiar: dict[str, bool] = {}  # by model, for those that can tell
    model_ms: dict[str, float] = {}  # with preprocessing
    late: int = 0
    jpeg: bytes | None = Field(default=None, repr=False)
    whole_jpeg: bytes | None = Field(default=None, repr=False)
    clip: dict[str, bytes] = Field(default={}, repr=False)  # files, by suffix
    age_s: float = 0.0  # of the frame, and so of the end of the sound
