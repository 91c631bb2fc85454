"""A farm's own model files, under state_dir/models, and the index that says which tank runs which.

A file is named after its contents and never changes. Replacing the index is the one step that puts it in use.
"""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from feedctl.errors import FeedctlError
from feedctl.inference.session import identity_of, sealed_name, shipped
from feedctl.store.files import make_state_dir, opened, replace_durably

MODELS_FOLDER = "models"
INDEX_FILE = "index.json"
KEPT = 5  # files of each model, for the farm and for each tank


class DamagedIndexError(FeedctlError):
    pass


@dataclass(frozen=True)
class Entry:
    """One install."""

    model: Annotated[str, Field(pattern="^[a-z]+$")]
    id: Annotated[str, Field(pattern="^[0-9a-f]+$")]
    tank: str | None  # None is the whole farm
    source: str  # the name that the file came with
    installed_s: float
    labels: tuple[str, ...] = ()
    passed_on: tuple[str, ...] = ()  # the tanks on whose own held-out days it passed
    not_on: tuple[str, ...] = ()  # the tanks on which the farm's file has been rolled back

    @property
    def file_name(self) -> str:
        return sealed_name(self.model, self.id)

    @property
    def scope(self) -> tuple[str, str | None]:
        return self.model, self.tank


INDEX_JSON = TypeAdapter(list[Entry])


@dataclass(frozen=True)
class ModelFile:
    id: str
    path: Path
    entry: Entry | None = None  # None for the shipped one

    @property
    def source(self) -> str:
        return self.entry.source if self.entry else "shipped"

    @property
    def whole(self) -> bool:
        try:
            return identity_of(self.path.read_bytes()) == self.id
        except OSError:
            return False


@cache
def shipped_file(model: str) -> ModelFile:
    try:
        return ModelFile(identity_of(shipped(model).read_bytes()), shipped(model))
    except OSError:  # opening it says what is wrong
        return ModelFile("", shipped(model))


def read_index(state_dir: Path) -> list[Entry]:
    """Oldest first."""
    path = state_dir / MODELS_FOLDER / INDEX_FILE
    try:
        return INDEX_JSON.validate_json(path.read_bytes())
    except FileNotFoundError:
        return []
    except OSError as error:
        raise FeedctlError(f"{path} cannot be read ({error.strerror}).") from None
    except ValidationError:
        raise DamagedIndexError(
            f"{path} is damaged. Install the models again, or clear it with `feedctl models rollback`."
        ) from None


def _in_line(index: Sequence[Entry], model: str, tank: str | None) -> list[Entry]:
    entries = [one for one in reversed(index) if one.model == model and tank not in one.not_on]
    return [one for scope in dict.fromkeys([tank, None]) for one in entries if one.tank == scope]


def files_for(state_dir: Path, index: Sequence[Entry], model: str, tank: str | None) -> list[ModelFile]:
    """Lists a tank's files in order of preference: its own, newest first, then the farm's, then the shipped one."""
    folder = state_dir / MODELS_FOLDER
    installed = [ModelFile(one.id, folder / one.file_name, one) for one in _in_line(index, model, tank)]
    return [*installed, shipped_file(model)]


def first_whole(state_dir: Path, index: Sequence[Entry], model: str, tank: str | None) -> ModelFile:
    return next(file for file in files_for(state_dir, index, model, tank) if file.entry is None or file.whole)


def file_in_use(state_dir: Path, model: str, tank: str | None = None) -> ModelFile:
    """Returns the file that `tank` runs, or with no tank, the file of the tanks that have none of their own."""
    return first_whole(state_dir, read_index(state_dir), model, tank)


def with_entry(index: Sequence[Entry], entry: Entry) -> list[Entry]:
    earlier = [one for one in index if one.scope == entry.scope and one.id != entry.id][1 - KEPT :]
    return [*(one for one in index if one.scope != entry.scope or one in earlier), entry]


def latest(index: Sequence[Entry], model: str | None, tank: str | None) -> Entry | None:
    """The newest install of `model`, or of any, that `tank` runs. Without a tank, the newest anywhere."""
    matches = [one for one in index if model in (None, one.model)]
    if tank is not None:
        matches = [one for one in matches if [one] == _in_line(index, one.model, tank)[:1]]
    return matches[-1] if matches else None


def without_entry(index: Sequence[Entry], entry: Entry, tank: str | None) -> list[Entry]:
    """Removes an install. Given a `tank`, a file of the whole farm stays in use on the other tanks."""
    if tank is None or tank == entry.tank:
        return [one for one in index if one != entry]
    return [replace(one, not_on=(*one.not_on, tank)) if one == entry else one for one in index]


@contextmanager
def lock_models(state_dir: Path) -> Iterator[None]:
    """Makes the folder, and waits for any other writer. Readers need no lock."""
    make_state_dir(state_dir)
    umask = os.umask(0o007)  # the service's group must be able to write to what any of its members makes
    try:
        (state_dir / MODELS_FOLDER).mkdir(exist_ok=True)
    finally:
        os.umask(umask)
    with opened(state_dir) as parent, opened(state_dir / MODELS_FOLDER) as folder:
        os.fsync(parent)
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield


def write_file(state_dir: Path, name: str, content: bytes) -> None:
    draft = state_dir / MODELS_FOLDER / "draft"
    draft.unlink(missing_ok=True)  # it may be another operator's
    try:
        draft.write_bytes(content)
        draft.chmod(0o660)
        replace_durably(draft, draft.with_name(name))
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise FeedctlError(f"{draft.parent} cannot be written ({error.strerror}).") from None


def write_index(state_dir: Path, index: list[Entry]) -> None:
    write_file(state_dir, INDEX_FILE, INDEX_JSON.dump_json(index, indent=1))


def remove_unlisted(state_dir: Path, index: Sequence[Entry]) -> None:
    listed = {one.file_name for one in index}
    for path in (state_dir / MODELS_FOLDER).glob(sealed_name("*", "*")):
        if path.name not in listed:
            path.unlink()
