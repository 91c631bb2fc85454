"""What the daemon and a capture process say to each other, as one line of JSON each."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from feedctl.devices.stream import InputState

BUDGET_MS = 50.0


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class Setup(Message):
    """Sent down the socket, since a command line would show the camera's password to every user."""

    camera: str | None = Field(default=None, repr=False)  # a number, /dev/…, a URL or a video file
    region: tuple[float, float, float, float] = (
        0,
        0,
        1,
        1,
    )  # left, top, right, bottom, as shares of the frame
    microphone: str | None = None  # "default", a card's number or part of its name, or a path with a /
    hunger_model: Path | None = None  # None is the shipped one
    audiovisual_model: Path | None = None
    budget_ms: float = BUDGET_MS


class Question(Message):
    then_rest: bool  # the next question is a long way off
    keep_inputs: bool


class Reading(Message):
    camera: InputState
    microphone: InputState
    faults: dict[str, str] = {}  # by "camera", "microphone" or a model's name; free of passwords
    probabilities: dict[str, dict[str, float]] = {}  # by model; none without a good input, or when late
    model_ms: dict[str, float] = {}  # with preprocessing
    late: int = 0
    jpeg: bytes | None = Field(default=None, repr=False)
    inputs_npz: bytes | None = Field(default=None, repr=False)  # arrays named like "audiovisual.sound"
