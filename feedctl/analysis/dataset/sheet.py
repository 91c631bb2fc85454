"""The contact sheet: one page, opened from the data set's folder, on which a person looks labels over."""

import base64
import json
from contextlib import suppress
from importlib import resources
from pathlib import Path

import numpy as np
from PIL import Image

from feedctl.analysis.dataset.folder import MEALS, SKIP, Dataset
from feedctl.control.models.labels import SCALES
from feedctl.inference.media import RANGE_DB, UNIT_DB


def contact_sheet(dataset: Dataset) -> str:
    meals = [meal for meal in dataset.index.meals if meal.stills]
    for meal in meals:
        for still in meal.stills:
            if still.sound and still.sound.endswith(".npy"):
                with suppress(ValueError, EOFError):  # training names a damaged one
                    _draw(dataset.folder / MEALS / meal.name / still.sound)
    data = {
        "folder": MEALS,
        "labels": {model: [*scale.labels, SKIP] for model, scale in SCALES.items()},
        "meals": [meal.model_dump(mode="json", include={"name", "left_out", "stills"}) for meal in meals],
        "corrections": [[*key, label] for key, label in dataset.corrections.items()],
    }
    page = (resources.files("feedctl.analysis.dataset") / "sheet.html").read_text("utf-8")
    return page.replace("DATA", base64.b64encode(json.dumps(data).encode()).decode())


def _draw(spectrogram: Path) -> None:
    """As a picture beside it, with low notes at the bottom."""
    if not (picture := spectrogram.with_suffix(".png")).exists():
        level = np.load(spectrogram)[0, ::-1].astype(np.float32) * UNIT_DB / RANGE_DB + 0.4
        Image.fromarray((255 * level.clip(0, 1)).astype(np.uint8)).save(picture, "PNG")
