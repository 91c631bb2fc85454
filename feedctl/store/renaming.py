"""Moves all that is stored under one tank's name to another. A move that was cut short can be done again."""

import json
import shutil
import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from feedctl.store import models
from feedctl.store.files import is_damaged, move_rows
from feedctl.store.readings import READINGS_FILE
from feedctl.store.recordings import FACTS_FILE, RECORDINGS, tank_key

Move = tuple[str, str]  # from one name to another
SPARE_NAME = "_swap"  # no tank can have it


def in_order(new_names: Mapping[str, str]) -> list[Move]:
    """Orders the moves so that each name is free before another tank takes it."""
    waiting, moves = dict(new_names), []
    while waiting:
        if old := next((old for old, new in waiting.items() if new not in waiting), None):
            moves.append((old, waiting.pop(old)))
        else:
            old = next(iter(waiting))
            moves.append((old, SPARE_NAME))
            waiting[SPARE_NAME] = waiting.pop(old)
    return moves


def move_files(state_dir: Path, old: str, new: str) -> None:
    """Moves everything but the ledger's rows. A damaged file has its own alarm, and is left as it is."""
    if (readings := state_dir / READINGS_FILE).exists() and not is_damaged(readings):
        with closing(sqlite3.connect(readings)) as db, db:
            move_rows(db, old, new)
    with suppress(models.DamagedIndexError):
        _move_models(state_dir, old, new)
    _move_recordings(state_dir, old, new)


def _move_models(state_dir: Path, old: str, new: str) -> None:
    if not models.read_index(state_dir):
        return
    names = {old: new, tank_key(state_dir, old): tank_key(state_dir, new)}
    with models.lock_models(state_dir):
        index = [
            replace(
                entry,
                tank=new if entry.tank == old else entry.tank,
                passed_on=tuple(names.get(key, key) for key in entry.passed_on),
                not_on=tuple(names.get(name, name) for name in entry.not_on),
            )
            for entry in models.read_index(state_dir)
        ]
        models.write_index(state_dir, index)


def _move_recordings(state_dir: Path, old: str, new: str) -> None:
    source, target = state_dir / RECORDINGS / old, state_dir / RECORDINGS / new
    for recording in sorted(source.glob("*/")):
        with suppress(FileNotFoundError, ValueError, LookupError, TypeError):  # its facts are damaged
            facts = json.loads((recording / FACTS_FILE).read_bytes())
            facts["tank"], facts["meal"]["tank"] = tank_key(state_dir, new), new
            draft = recording / f"{FACTS_FILE}.new"
            draft.write_text(json.dumps(facts, indent=1))
            draft.replace(recording / FACTS_FILE)
        target.mkdir(exist_ok=True)
        shutil.rmtree(target / recording.name, ignore_errors=True)  # the same meal, from a backup
        recording.rename(target / recording.name)
    with suppress(OSError):
        source.rmdir()
