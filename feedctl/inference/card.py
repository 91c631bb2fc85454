"""What a model file says about itself. The card travels in the ONNX metadata."""

from typing import Any

from pydantic import BaseModel, ConfigDict

MODEL_NAMES = ("vibration", "hunger", "audiovisual", "ration")
CARD_KEY = "feedctl.card"
NOVELTY = "novelty"  # a camera or sound model's second output: a number a branch, over 1 where unfamiliar
BUDGET_MS = 50.0  # for all four together

Scores = dict[str, float]


class Lesson(BaseModel):
    """What `feedctl teach` taught a model from, and how it then did on later days."""

    model_config = ConfigDict(frozen=True)

    tanks: tuple[str, ...]  # as `store.recordings.tank_key` names them
    labels: str  # where they came from, in words
    held_out_days: int
    held_out: int  # examples
    passed_on: tuple[str, ...]  # the tanks on whose own held-out days it passed


class Card(BaseModel):
    model_config = ConfigDict(frozen=True)

    model: str
    labels: tuple[str, ...] = ()
    inputs: dict[str, tuple[int, ...]]  # the shape of one example
    scaling: str
    network: dict[str, Any]  # the settings that the network was built from
    parameters: int
    trained_on: str
    simulated: bool
    command: str
    seed: int
    split: str
    metric: str  # the score that matters most
    scores: dict[str, Scores]  # on held-out data: "float" and "int8"
    baselines: dict[str, Scores]
    unfamiliar: float | None = None  # the share of the held-out examples that it calls so
    lesson: Lesson | None = None
