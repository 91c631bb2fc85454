"""Stores what was sensed at each meal, within a quota. The oldest recordings are deleted first."""

import io
import json
import re
import secrets
import shutil
import threading
import time
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from feedctl.control.meal_plan import TICK_S
from feedctl.control.records import MealRecord
from feedctl.store import space
from feedctl.store.files import write_durably

RECORDINGS = "recordings"
TRACE_FILE = "trace.csv"
ACTIVITY_FILE = "activity.csv"  # the level that ran a meal, where no float had a say
FACTS_FILE = "meal.json"
CLIPS_FILE = "glimpses.zip"
CLIP_TIMES = "times_s.json"  # in the zip, beside files named by their place in it, such as 0012.jpg
BOARD_FILE = "board-id"
BOARD_ID = re.compile(rb"[\w .-]{1,64}")
RESCAN_S = 3600.0

# Each tick's samples, and the screw's rate where feedctl ran it.
Trace = Sequence[tuple[Sequence[Sequence[float] | None], float | None]]

_one_writer = threading.Lock()


class MealFacts(BaseModel):
    """What training needs to know of a recorded meal besides its trace, since it has no access to the ledger."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    tank: Annotated[str, Field(pattern=r"^\w[\w .-]*$")]  # its `tank_key`, which names a folder
    meal: MealRecord
    timezone: str
    species: str
    fish_count: int
    fish_weight_g: float
    pellet_mm: float
    sinks: bool = False
    blind: bool = False
    steered_by: tuple[str, ...] = ()  # the camera and sound models that changed its course
    simulated: bool = False


@dataclass(frozen=True)
class Clip:
    """A frame and the sound that led up to it, as the contents of files, by suffix."""

    time_s: float
    files: dict[str, bytes] = field(repr=False)


def tank_key(state_dir: Path, tank: str) -> str:
    """A name that tells this tank from one of the same name on another board. A damaged id is replaced."""
    path = state_dir / BOARD_FILE
    with _one_writer:
        if not (path.exists() and BOARD_ID.fullmatch(path.read_bytes().strip())):
            write_durably(path, secrets.token_hex(3), 0o666)
    return f"{tank}-{path.read_bytes().strip().decode()}"


def folder_of(state_dir: Path, meal: MealRecord) -> Path:
    return state_dir / RECORDINGS / meal.tank / f"{meal.day}_{meal.id}"


def save_meal(
    state_dir: Path, facts: MealFacts, trace: Trace, quota_bytes: float, levels: Sequence[float | None] = ()
) -> None:
    """`levels` has one for each tick of the trace, or none."""
    files = {TRACE_FILE: _as_csv(trace)} if trace and trace[0][0] else {}
    if levels:
        rows = (
            f"{tick * TICK_S:.1f},{'' if level is None else f'{level:.5g}'},{rate_g_s or 0:.4g}\n"
            for tick, (level, (_, rate_g_s)) in enumerate(zip(levels, trace, strict=True))
        )
        files[ACTIVITY_FILE] = "".join(["time_s,level,rate_g_s\n", *rows]).encode()
    _save(state_dir, facts.meal, files | {FACTS_FILE: facts.model_dump_json(indent=1).encode()}, quota_bytes)


def save_clips(state_dir: Path, meal: MealRecord, clips: Sequence[Clip], quota_bytes: float) -> None:
    """Saves a meal's clips, timed on the meal's trace."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(CLIP_TIMES, json.dumps([round(each.time_s, 2) for each in clips]))
        for number, clip in enumerate(clips):
            for suffix, contents in clip.files.items():
                archive.writestr(f"{number:04}{suffix}", contents)
    _save(state_dir, meal, {CLIPS_FILE: packed.getvalue()}, quota_bytes)


def _as_csv(trace: Trace) -> bytes:
    """Formats the trace as `feedctl replay` reads it, from the sensor that missed the fewest samples."""
    best = min(zip(*(samples for samples, _ in trace), strict=True), key=lambda samples: samples.count(None))
    lines = ["time_s,x_um,y_um,z_um" + ",rate_g_s" * (trace[0][1] is not None)]
    for tick, (sample, (_, rate_g_s)) in enumerate(zip(best, trace, strict=True)):
        x, y, z = sample or ("", "", "")
        lines.append(f"{tick * TICK_S:.1f},{x},{y},{z}" + ("" if rate_g_s is None else f",{rate_g_s:.4g}"))
    return "\n".join([*lines, ""]).encode()


def _save(state_dir: Path, meal: MealRecord, files: dict[str, bytes], quota_bytes: float) -> None:
    folder, wanted_bytes = folder_of(state_dir, meal), sum(map(len, files.values()))
    if wanted_bytes > quota_bytes or space.free_mb(state_dir) < space.NO_RECORDING_MB:
        return
    with _one_writer:
        index = _index_of(state_dir, int(time.monotonic() // RESCAN_S))
        if index.delete_oldest(wanted_bytes + index.total_bytes - quota_bytes, spared=folder):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                for name, contents in files.items():
                    draft = folder / f"{name}.new"
                    draft.write_bytes(contents)
                    draft.replace(folder / name)
            finally:
                index.measure(folder)


def delete_oldest(state_dir: Path, wanted_bytes: float) -> None:
    with _one_writer:
        _index_of.cache_clear()
        _Index(state_dir).delete_oldest(wanted_bytes)


class _Index:
    """The size of each recording, in the order of writing. A farm that feeds in portions has tens of thousands."""

    def __init__(self, state_dir: Path) -> None:
        self.total_bytes = 0
        self._sizes: dict[str, int] = {}
        for folder in sorted(
            (state_dir / RECORDINGS).glob("*/*/"), key=lambda folder: folder.stat().st_mtime
        ):
            self.measure(folder)

    def measure(self, folder: Path) -> None:
        size = sum(file.stat().st_size for file in folder.iterdir())
        self.total_bytes += size - self._sizes.get(str(folder), 0)
        self._sizes[str(folder)] = size

    def delete_oldest(self, wanted_bytes: float, spared: Path | None = None) -> bool:
        """Whether that freed the bytes."""
        for folder in sorted(self._sizes, key=_day_of) if wanted_bytes > 0 else ():
            if folder != str(spared):
                shutil.rmtree(folder, ignore_errors=True)
                size = self._sizes.pop(folder)
                self.total_bytes -= size
                if (wanted_bytes := wanted_bytes - size) <= 0:
                    break
        return wanted_bytes <= 0


@lru_cache(maxsize=1)
def _index_of(state_dir: Path, period: int) -> _Index:
    """The folders are read again in each new `period`, to find what a person has added or deleted."""
    return _Index(state_dir)


def _day_of(folder: str) -> str:
    """The meal's day comes before the folder's own time, which a restore or a copy renews."""
    return folder.rpartition("/")[2].partition("_")[0]
