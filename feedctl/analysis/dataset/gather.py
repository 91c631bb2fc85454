"""Brings boards' recordings into a data set's folder, and labels all that it then holds."""

import json
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from feedctl.analysis.dataset.days import count_days, write_logs
from feedctl.analysis.dataset.folder import (
    CURRENT,
    INDEX_FILE,
    LOGS,
    MEALS,
    SHEET_FILE,
    Dataset,
    Index,
    RecordedMeal,
    Still,
)
from feedctl.analysis.dataset.labels import TAUGHT_BY_MEALS, Felt, Labeller, LeftOut, left_out, spoilt
from feedctl.analysis.dataset.sheet import contact_sheet
from feedctl.control.meal_plan import TICK_S
from feedctl.errors import BadValueError, FeedctlError
from feedctl.inference.card import MODEL_NAMES
from feedctl.store.backup import unpack
from feedctl.store.models import file_in_use
from feedctl.store.recordings import (
    ACTIVITY_FILE,
    CLIP_TIMES,
    CLIPS_FILE,
    FACTS_FILE,
    RECORDINGS,
    TRACE_FILE,
    MealFacts,
)

_CLIP_FILE = re.compile(r"\d+\.(jpg|png|npy|flac)")
_DAMAGE = (ValueError, zipfile.BadZipFile, zlib.error, EOFError, KeyError)


def build_dataset(sources: Sequence[Path], folder: Path) -> Dataset:
    """Adds to what `folder` holds, so meals that a board has since dropped stay, with their corrections."""
    if folder.exists() and any(folder.iterdir()) and not (folder / MEALS).is_dir():
        raise BadValueError(f"{folder} holds other files. Give a new folder, or a data set to add to.")
    for source in sources:
        with _opened(source, folder) as state_dir:
            if not _take_board(state_dir, folder):
                raise BadValueError(
                    f"{source} holds no recordings with a {FACTS_FILE}. Give a board's state folder, or the file that "
                    "`feedctl backup --recordings` wrote there."
                )
    tanks = sorted((folder / MEALS).glob("*/"))
    index = Index(
        meals=[meal for tank in tanks for meal in _label_tank(tank)],
        ration_days={tank.name: count_days(folder / LOGS / tank.name) for tank in tanks},
    )
    (folder / INDEX_FILE).write_text(index.model_dump_json(), "utf-8")
    dataset = Dataset.open(folder)
    (folder / SHEET_FILE).write_text(contact_sheet(dataset), "utf-8")
    return dataset


@contextmanager
def _opened(source: Path, folder: Path) -> Iterator[Path]:
    if source.is_dir():
        yield source.resolve().parent if source.resolve().name == RECORDINGS else source
        return
    (folder / MEALS).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:  # a board keeps /tmp in memory
        try:
            with zipfile.ZipFile(source) as archive:
                unpack(archive, Path(scratch))
        except _DAMAGE as error:
            raise BadValueError(
                f"{source} is neither a folder nor a whole feedctl backup ({error})."
            ) from None
        yield Path(scratch)


def _recordings(tank: Path) -> dict[Path, MealFacts]:
    """Oldest first."""
    found = {}
    for file in tank.glob(f"*/{FACTS_FILE}"):
        with _unless_damaged(file.parent):
            found[file.parent] = MealFacts.model_validate_json(file.read_bytes())
    return dict(sorted(found.items(), key=lambda pair: pair[1].meal.started_s))


@contextmanager
def _unless_damaged(recording: Path) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, FileNotFoundError):  # a power cut, a cut copy, or the quota took it just now
        print(f"Skipped the damaged recording {recording.parent.name}/{recording.name}.", file=sys.stderr)


def _take_board(state_dir: Path, folder: Path) -> bool:
    newest: dict[str, MealFacts] = {}
    for recorded in sorted(state_dir.glob(f"{RECORDINGS}/*/")):
        for recording, facts in _recordings(recorded).items():
            with _unless_damaged(recording):
                to, board = folder / MEALS / facts.tank / recording.name, facts.tank.rpartition("-")[2]
                # A meal that was taken before its tank was renamed stays where its corrections name it.
                if next((folder / MEALS).glob(f"*-{board}/{recording.name}"), to) == to:
                    _take_meal(recording, to)
                newest[facts.tank] = facts
    for tank, facts in newest.items():
        known = _recordings(folder / MEALS / tank).values()
        outdated = any(other.meal.started_s > facts.meal.started_s for other in known)
        write_logs(state_dir, facts, folder / LOGS / tank, outdated)
        (folder / CURRENT / tank).mkdir(parents=True, exist_ok=True)
        for model in () if outdated else MODEL_NAMES:
            in_use = file_in_use(state_dir, model, facts.meal.tank).path
            shutil.copyfile(in_use, folder / CURRENT / tank / f"{model}.onnx")
    return bool(newest)


def _take_meal(recording: Path, to: Path) -> None:
    """The files that mark a part as whole are written last."""
    to.mkdir(parents=True, exist_ok=True)
    if (recording / CLIPS_FILE).exists() and not (to / CLIP_TIMES).exists():
        with zipfile.ZipFile(recording / CLIPS_FILE) as archive:
            archive.extractall(to, [*filter(_CLIP_FILE.fullmatch, archive.namelist()), CLIP_TIMES])
    for name in (TRACE_FILE, ACTIVITY_FILE, FACTS_FILE):
        if (recording / name).exists():
            shutil.copyfile(recording / name, to / name)


def _label_tank(tank: Path) -> Iterator[RecordedMeal]:
    found = _recordings(tank)
    felt: dict[Path, Felt] = {}
    whys: dict[Path, dict[str, LeftOut]] = {}
    for folder in found:
        try:
            if sensed := Felt.read(folder, found[folder]):
                felt[folder] = sensed
            whys[folder] = left_out(found[folder], felt.get(folder))
        except FeedctlError:  # also a trace in which the float never answered
            why = LeftOut.BLIND if found[folder].blind else LeftOut.DAMAGED
            whys[folder] = dict.fromkeys(TAUGHT_BY_MEALS, why)
    sound = [folder for folder in felt if not spoilt(found[folder], felt[folder])]
    labellers = dict(zip(sound, Labeller.each_of([felt[folder] for folder in sound]), strict=True))
    for folder in found:
        traced_s = len(felt[folder].given_g) * TICK_S if folder in felt else 0.0
        lead_s = max(0.0, traced_s - found[folder].meal.lasted_s)
        stills = []
        with _unless_damaged(folder):
            stills = list(_stills(folder, lead_s, labellers.get(folder), whys[folder]))
        name = f"{tank.name}/{folder.name}"
        yield RecordedMeal(
            name=name, facts=found[folder], lead_s=lead_s, left_out=whys[folder], stills=stills
        )


def _stills(
    folder: Path, lead_s: float, labeller: Labeller | None, whys: dict[str, LeftOut]
) -> Iterator[Still]:
    if not (folder / CLIP_TIMES).exists():
        return
    files: dict[str, dict[str, str]] = defaultdict(dict)
    for file in folder.iterdir():
        if _CLIP_FILE.fullmatch(file.name):
            files[file.stem][file.suffix] = file.name
    for number, time_s in enumerate(json.loads((folder / CLIP_TIMES).read_bytes())):
        name = f"{number:04}"
        said = (
            {"hunger": labeller.hunger(time_s), "audiovisual": labeller.audiovisual(time_s)}
            if labeller
            else {}
        )
        labels = {model: label for model, label in said.items() if label and model not in whys}
        image, motion, sound, audio = map(files[name].get, (".jpg", ".png", ".npy", ".flac"))
        time_s = round(time_s - lead_s, 1)
        yield Still(name=name, time_s=time_s, image=image, sound=sound or audio, motion=motion, labels=labels)
