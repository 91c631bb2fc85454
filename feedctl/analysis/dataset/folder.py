"""A data set on disk: its index, and the corrections that people have put beside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from feedctl.analysis.dataset.labels import LeftOut
from feedctl.analysis.table import named, read_table
from feedctl.control.models.labels import SCALES
from feedctl.errors import BadValueError, FeedctlError
from feedctl.store.recordings import MealFacts

INDEX_FILE = "dataset.json"
SHEET_FILE = "contact-sheet.html"
MEALS, LOGS, CURRENT = "meals", "logs", "current"  # folders, each with one for every tank
SKIP = "skip"  # as a correction: learn nothing from this one


class Still(BaseModel):
    """One glimpse of a meal."""

    name: str  # of its files, before the suffix
    time_s: float  # from the start of the meal
    image: str | None
    sound: str | None
    motion: str | None = None
    labels: dict[str, str]  # sensor-derived, by model

    def shows(self, model: str) -> bool:
        return bool(self.image or (self.sound and model == "audiovisual"))


class RecordedMeal(BaseModel):
    name: str  # TANK/DATE_ID
    facts: MealFacts
    lead_s: float  # of its trace, before the meal began
    left_out: dict[str, LeftOut]  # by model
    stills: list[Still]


class Index(BaseModel):
    format: Literal[1] = 1
    meals: list[RecordedMeal]
    ration_days: dict[str, int]  # by tank: the days on which the fish chose how much they ate


@dataclass(frozen=True)
class Labelled:
    meal: RecordedMeal
    still: Still
    label: str
    corrected: bool


@dataclass(frozen=True)
class Dataset:
    folder: Path
    index: Index
    corrections: dict[tuple[str, str], str]  # by glimpse and model

    @staticmethod
    def is_one(path: Path) -> bool:
        return (path / INDEX_FILE).is_file()

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not cls.is_one(folder):
            raise BadValueError(f"{folder} is not a data set. Make one with `feedctl dataset`.")
        try:
            index = Index.model_validate_json((folder / INDEX_FILE).read_bytes())
        except ValidationError as error:
            raise FeedctlError(f"{folder / INDEX_FILE} is damaged. Run `feedctl dataset` again.") from error
        known = {f"{meal.name}/{still.name}" for meal in index.meals for still in meal.stills}
        files = sorted(file for file in folder.glob("[Cc]orrections*") if file.is_file())
        return cls(folder, index, dict(each for file in files for each in _read_corrections(file, known)))

    def labelled(self, model: str) -> Iterator[Labelled]:
        """A person's label wins over the sensor's, and counts even in a meal that was left out."""
        for meal in self.index.meals:
            for still in meal.stills:
                correction = self.corrections.get((f"{meal.name}/{still.name}", model))
                label = correction or still.labels.get(model, SKIP)
                if label != SKIP and still.shows(model):
                    yield Labelled(meal, still, label, correction is not None)


def _read_corrections(path: Path, known: set[str]) -> Iterator[tuple[tuple[str, str], str]]:
    table = read_table(path, named("glimpse", "model", "label"))
    columns = (table.require(name).text() for name in ("glimpse", "model", "label"))
    for row, cells in enumerate(zip(*columns, strict=True)):
        clip, model, label = cells[0], cells[1].lower(), cells[2].lower()
        if clip not in known:
            raise BadValueError(f"{table.where(row)}: this data set has no glimpse {clip[:80]!r}.")
        if model not in SCALES:
            raise BadValueError(
                f"{table.where(row)}: the model is {' or '.join(SCALES)}, not {model[:40]!r}."
            )
        if label not in (*SCALES[model].labels, SKIP):
            choices = ", ".join(SCALES[model].labels)
            raise BadValueError(f"{table.where(row)}: {model} is {choices} or {SKIP}, not {label[:40]!r}.")
        yield (clip, model), label
