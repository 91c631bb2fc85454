"""Runs a hunger or an audiovisual model, at whatever size and with whatever labels its card gives."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import TypeAdapter, ValidationError

from feedctl.control.models.labels import SCALES
from feedctl.errors import BadValueError, FeedctlError
from feedctl.inference.card import NOVELTY
from feedctl.inference.media import Hearing, Inputs, Pixels, Preprocessor, Sound
from feedctl.inference.motion import Maps, by_motion
from feedctl.inference.session import Model, load_model, require_inputs


def check_name(name: str) -> None:
    if name not in SCALES:
        raise BadValueError(f"{name!r} does not take pictures or sound. Choose {' or '.join(SCALES)}.")


@dataclass(frozen=True)
class Answer:
    probabilities: dict[str, float]
    familiar: bool | None  # whether the input is like those trained on; None from a model that cannot tell


class Classifier:
    """One for each camera and microphone, since it keeps the part of the spectrogram that it has heard."""

    def __init__(self, model: Model) -> None:
        card = model.card
        self.model, self.labels = model, card.labels
        try:
            self.side_px = TypeAdapter(int).validate_python(card.network.get("side_px"))
            self.hearing = (
                TypeAdapter(Hearing).validate_python(card.network) if card.model != "hunger" else None
            )
        except ValidationError as error:
            raise FeedctlError(
                f"This {card.model} model's card is damaged. Train the model again."
            ) from error
        self.sees_motion = "motion" in card.inputs
        self.prepare = Preprocessor(self.side_px, self.hearing, self.sees_motion)
        require_inputs(model, {name: each.shape for name, each in self.prepare(None, None).items()})
        if model.session.get_outputs()[0].shape[-1] != len(self.labels):
            raise FeedctlError(
                f"This {card.model} model does not give one answer for each label on its card."
            )
        # A branch that never had an input in training would answer at random.
        branches = card.network.get("branches", ["image"])
        self.sees, self.hears = "image" in branches, "sound" in branches
        self._falls_back = self.sees_motion and card.simulated and not card.lesson
        self._judges = [(each.name, each.shape) for each in model.session.get_outputs()[1:]] == [
            (NOVELTY, [1, 2 if self.hearing else 1])
        ]

    @classmethod
    def load(cls, name: str, path: Path | None = None) -> Self:
        check_name(name)
        return cls(load_model(name, path))

    def takes(self, frame: Pixels | None, sound: Sound | None) -> bool:
        return (self.sees and frame is not None) or (self.hears and sound is not None)

    def answer(self, inputs: Inputs) -> Answer:
        scaled = {
            name: each * np.float32(1 / 255) if each.dtype == np.uint8 else each
            for name, each in inputs.items()
        }
        outputs = [each.tolist() for each in self.model.outputs(scaled)]
        if not math.isfinite(sum(logits := outputs[0])):
            raise FeedctlError(f"The {self.model.card.model} model gave no number. Train it again.")
        familiar = None
        if self._judges:
            present = inputs["present"].tolist() if self.hearing else [1]
            branches = zip(outputs[1], present, (self.sees, self.hears), strict=False)
            familiar = all(novelty <= 1 for novelty, given, taken in branches if given and taken)
        # A network that has only seen the simulator reads noise in other video.
        if familiar is False and self._falls_back and not inputs["present"][1] and inputs["motion"].any():
            logits = by_motion(scaled["motion"], len(logits)).tolist()
        top = max(logits)
        total = sum(odds := [math.exp(logit - top) for logit in logits])
        return Answer({label: each / total for label, each in zip(self.labels, odds, strict=True)}, familiar)

    def __call__(
        self, frame: Pixels | None, sound: Sound | None = None, motion: Maps | None = None
    ) -> Answer:
        return self.answer(self.prepare(frame, sound, motion))
