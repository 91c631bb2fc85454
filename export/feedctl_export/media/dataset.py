"""Examples for the camera and sound models, from files or from the simulator."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from feedctl.analysis.media_files import read_picture, read_pieces
from feedctl.control.models.labels import Scale
from feedctl.errors import BadValueError, FeedctlError
from feedctl.inference.media import Hearing, Inputs, model_inputs, shrink
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.look import Look, Voice
from feedctl.sim.moments import Clip, is_clear, moments, sound_of
from feedctl.sim.sound import SoundRenderer
from feedctl_export.examples import Array, Examples, Source, stack
from feedctl_export.manifest import Row
from feedctl_export.media.layouts import find_rows

CLIPS_A_LABEL = 4  # from each simulated tank
_EDGE_PX = 64  # larger pictures come from fewer tanks, so that they fit in the same memory
_TANKS_A_SEED = 10**6
_SYNONYMS = {"middle": "medium"}


def simulate(
    source: Source,
    tanks: int,
    scale: Scale,
    measure: Callable[[Clip], float],
    side_px: int,
    hearing: Hearing | None,
) -> Examples:
    """A few moments from each of many tanks, every one with its own look and sound."""
    tanks, first = source.count or round(tanks * min(1, _EDGE_PX / side_px) ** 2), source.seed * _TANKS_A_SEED
    rows, values, groups = [], [], []
    for seed in tqdm(range(first, first + tanks), "simulating", unit="tank", disable=None):
        camera = FrameRenderer(Look.draw(seed), (2 * side_px, 2 * side_px))
        microphone = SoundRenderer(Voice.draw(seed)) if hearing else None
        for clip in moments(seed, scale, measure, CLIPS_A_LABEL):
            rows.append(
                model_inputs(
                    camera.render(clip[-1]),
                    sound_of(clip, microphone) if microphone else None,
                    side_px,
                    hearing,
                )
            )
            values.append(measure(clip))
            groups.append(seed)
    return Examples(
        stack(rows),
        np.array([scale.index(value) for value in values]),
        np.array(groups),
        f"{len(rows)} moments of meals in {tanks} simulated tanks",
        simulated=True,
        labels=scale.labels,
        extras={"clear": np.array([is_clear(value, scale) for value in values])},
    )


def from_files(path: Path, scale: Scale, side_px: int, hearing: Hearing | None) -> Examples:
    """Labels that belong to `scale` take its spelling and order, so that the model can do its job."""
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
            read = list(_read(row, side_px, hearing, masked))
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
    return Examples(
        stack(examples),
        np.array([labels.index(name) for name in names]),
        groups,
        f"{len(examples)} examples from files, in {len(set(groups))} groups",
        simulated=False,
        labels=labels,
        parts=None if sources[0].part is None else np.array([row.part for row in sources]),
    )


def _read(row: Row, side_px: int, hearing: Hearing | None, masked: bool) -> Iterator[Inputs]:
    mask = np.full((1, side_px, side_px), 255, np.uint8)
    if "mask" in row.files:
        mask *= shrink(read_picture(row.files["mask"]), side_px).any(axis=0)
    sound = row.files.get("sound") if hearing else None
    level = _read_spectrogram(sound, hearing) if hearing and sound and _is_spectrogram(row) else None
    clip_s = (hearing or Hearing()).clip_s
    for piece in read_pieces(row.files.get("image"), sound if level is None else None, clip_s):
        example = model_inputs(piece.frame, piece.sound, side_px, hearing)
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


def clear_cases(test: Examples) -> dict[str, Examples]:
    """Simulated examples without the borderline ones, which a person labelling them would leave out."""
    return {"clear cases": test.take(test.extras["clear"])} if np.any(test.extras.get("clear")) else {}
