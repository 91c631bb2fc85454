"""A camera or sound model's answer for files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from feedctl.analysis.media_files import image_and_sound, read_pieces
from feedctl.control.models.labels import UNFAMILIAR_WORDS
from feedctl.errors import BadValueError
from feedctl.inference.classifier import Classifier
from feedctl.inference.media import Hearing

LABELS_SHOWN = 4


@dataclass(frozen=True)
class Answer:
    probabilities: Mapping[str, float]
    familiar: bool | None = None  # None where nothing was classified, or the model cannot tell
    unusable: str | None = None  # "dark" or "silent", in place of probabilities

    @property
    def label(self) -> str | None:
        return max(self.probabilities, key=self.probabilities.__getitem__, default=None)

    @property
    def words(self) -> str:
        likeliest = sorted(self.probabilities.items(), key=lambda item: -item[1])[:LABELS_SHOWN]
        words = ", ".join(f"{label} {p:.0%}" for label, p in likeliest) or f"not classified: {self.unusable}"
        return f"{words}. {UNFAMILIAR_WORDS}, so do not rely on it." if self.familiar is False else words

    def as_json(self) -> dict[str, object]:
        why_not = {"input": self.unusable} if self.unusable else {}
        return {
            "label": self.label,
            "probabilities": self.probabilities,
            "familiar": self.familiar,
            **why_not,
        }


def partners(files: Sequence[Path]) -> dict[Path, list[Path]]:
    """For each file, those of its name in its own folder or, if it is alone there, in any."""
    by_name, by_place = defaultdict(list), defaultdict(list)
    for file in dict.fromkeys(files):
        by_name[file.stem].append(file)
        by_place[file.parent, file.stem].append(file)

    def of(file: Path) -> list[Path]:
        beside = by_place[file.parent, file.stem]
        return beside if len(beside) > 1 else by_name[file.stem]

    return {file: of(file) for file in files}


def answer_for(classifier: Classifier, files: Sequence[Path]) -> Answer:
    """Of a picture or a clip, a sound, or one of each. A long recording gets the mean of its pieces."""
    image, sound = image_and_sound(files)
    if not ((image and classifier.sees) or (sound and classifier.hears)):
        takes = "pictures" if sound else "sound"
        raise BadValueError(f"{image or sound}: this {classifier.model.card.model} model takes only {takes}.")
    pieces = (piece.usable() for piece in read_pieces(image, sound, (classifier.hearing or Hearing()).clip_s))
    each = [
        classifier(one.frame, one.sound, one.motion)
        for one in pieces
        if classifier.takes(one.frame, one.sound)
    ]
    if not each:
        return Answer({}, unusable="dark" if image and classifier.sees else "silent")
    probabilities = {label: fmean(one.probabilities[label] for one in each) for label in classifier.labels}
    known = [one.familiar for one in each if one.familiar is not None]
    return Answer(probabilities, fmean(known) > 0.5 if known else None)
