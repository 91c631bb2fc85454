"""Runs a hunger or an audiovisual model, at whatever size and with whatever labels its card gives."""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import TypeAdapter, ValidationError

from feedctl.control.models.labels import SCALES
from feedctl.errors import BadValueError, FeedctlError
from feedctl.inference.media import Hearing, Inputs, Pixels, Sound, model_inputs
from feedctl.inference.session import Model, load_model, require_inputs


def check_name(name: str) -> None:
    if name not in SCALES:
        raise BadValueError(f"{name!r} does not take pictures or sound. Choose {' or '.join(SCALES)}.")


class Classifier:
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
        require_inputs(model, {name: each.shape for name, each in self.prepare(None, None).items()})
        if model.session.get_outputs()[0].shape[-1] != len(self.labels):
            raise FeedctlError(
                f"This {card.model} model does not give one answer for each label on its card."
            )
        # A branch that never had an input in training would answer at random.
        branches = card.network.get("branches", ["image"])
        self.sees, self.hears = "image" in branches, "sound" in branches

    @classmethod
    def load(cls, name: str, path: Path | None = None) -> Self:
        check_name(name)
        return cls(load_model(name, path))

    def takes(self, frame: Pixels | None, sound: Sound | None) -> bool:
        return (self.sees and frame is not None) or (self.hears and sound is not None)

    def prepare(self, frame: Pixels | None, sound: Sound | None) -> Inputs:
        return model_inputs(frame, sound, self.side_px, self.hearing)

    def probabilities(self, inputs: Inputs) -> dict[str, float]:
        scaled = {name: each.astype(np.float32) for name, each in inputs.items()}
        scaled["image"] *= 1 / 255
        logits = self.model.run(**scaled).astype(np.float64)
        if not np.isfinite(logits).all():
            raise FeedctlError(f"The {self.model.card.model} model gave no number. Train it again.")
        odds = np.exp(logits - logits.max())
        return dict(zip(self.labels, (odds / odds.sum()).tolist(), strict=True))

    def __call__(self, frame: Pixels | None, sound: Sound | None = None) -> dict[str, float]:
        return self.probabilities(self.prepare(frame, sound))
