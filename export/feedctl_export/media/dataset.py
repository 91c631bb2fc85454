"""Examples for the camera and sound models from files."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from feedctl.analysis.media_files import read_motion, read_picture, read_pieces
from feedctl.control.models.labels import Scale
from feedctl.errors import BadValueError, FeedctlError
from feedctl.inference.media import Hearing, Inputs, Pixels, Preprocessor, Sound, shrink
from feedctl.inference.motion import Maps
from feedctl_export.examples import Array, Examples, stack
from feedctl_export.manifest import Row
from feedctl_export.media.layouts import find_rows

_SYNONYMS = {"middle": "medium"}


@dataclass(frozen=True)
class Form:
    """What a network takes."""

    side_px: int
    hearing: Hearing | None = None
    motion: bool = False

    def example(self, frame: Pixels | None, sound: Sound | None, motion: Maps | None = None) -> Inputs:
        inputs = Preprocessor(self.side_px, self.hearing, self.motion)(frame, sound, motion)
        return inputs | {"sound": inputs["sound"].astype(np.float16)} if self.hearing else inputs


def from_files(path: Path, scale: Scale, form: Form) -> Examples:
    """Labels that belong to `scale` take its spelling and order, so that the model can do its job."""
    hearing = form.hearing
    rows = [row for row in find_rows(path) if hearing or "image" in row.files]
    masked = any("mask" in row.files for row in rows)
    if (
        hearing
        and any(_is_spectrogram(row) for row in rows)
        and not vars(Hearing()).items() <= vars(hearing).items()
    ):
        raise BadValueError(
            "This network needs the sound itself, and these recordings keep the shipped model's spectrograms. "
            'Set sound = "audio" under [recording], and record again.'
        )
    examples, sources = [], []
    for row in tqdm(rows, "reading", unit="file", disable=None):
        try:
            read = list(_read(row, form, masked))
        except (FeedctlError, OSError) as error:
            tqdm.write(f"Skipped: {error}", sys.stderr)
            continue
        examples += read
        sources += [row] * len(read)

    names = [row.label for row in sources]
    known = [_SYNONYMS.get(name.lower(), name.lower()) for name in names]
    if set(known) <= set(scale.labels):
        names, labels = known, scale.labels
    else:
        spellings = {name.casefold(): name for name in sorted(set(names))}
        names, labels = [spellings[name.casefold()] for name in names], tuple(sorted(spellings.values()))
    if (found := len(set(names))) < 2:
        kind = "pictures, videos or sounds" if hearing else "pictures or videos"
        raise BadValueError(f"{path} has readable {kind} for {found} label(s). Training needs two or more.")
    groups = np.array([row.group.casefold() for row in sources])
    if len(set(groups)) == len(sources):
        print(
            "Every file is a group of its own. If several come from one meal, day or recording, the score will "
            "be too high: put them in one folder inside their class, or give a `group` in a manifest.",
            file=sys.stderr,
        )
    inputs = stack(examples)
    if form.motion and not inputs["motion"].any():  # a network that never met motion must not be given any
        del inputs["motion"]
    return Examples(
        inputs,
        np.array([labels.index(name) for name in names]),
        groups,
        f"{len(examples)} examples from files, in {len(set(groups))} groups",
        simulated=False,
        labels=labels,
        parts=None if sources[0].part is None else np.array([row.part for row in sources]),
    )


def _read(row: Row, form: Form, masked: bool) -> Iterator[Inputs]:
    side_px, hearing = form.side_px, form.hearing
    mask = np.full((1, side_px, side_px), 255, np.uint8)
    if "mask" in row.files:
        mask *= shrink(read_picture(row.files["mask"]), side_px).any(axis=0)
    sound = row.files.get("sound") if hearing else None
    level = _read_spectrogram(sound, hearing) if hearing and sound and _is_spectrogram(row) else None
    recorded = read_motion(row.files["motion"]) if form.motion and "motion" in row.files else None
    clip_s = (hearing or Hearing()).clip_s
    for piece in read_pieces(row.files.get("image"), sound if level is None else None, clip_s):
        example = form.example(piece.frame, piece.sound, piece.motion if recorded is None else recorded)
        if level is not None:
            example["sound"], example["present"][1] = level, 1
        yield example | {"image": np.concatenate([example["image"], mask])} if masked else example


def _is_spectrogram(row: Row) -> bool:
    return "sound" in row.files and row.files["sound"].suffix == ".npy"


def _read_spectrogram(path: Path, hearing: Hearing) -> Array:
    try:
        return np.asarray(np.load(path), np.float16).reshape(1, hearing.bands, hearing.frames)
    except (ValueError, EOFError) as error:
        raise FeedctlError(f"{path} is damaged or is not a recorded spectrogram.") from error
