"""Puts a model on a board, and takes it off. This runs outside the daemon, which only ever reads the result."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from feedctl.config.fields import suggestion
from feedctl.errors import BadValueError, FeedctlError
from feedctl.inference.card import MODEL_NAMES
from feedctl.inference.session import identity_of
from feedctl.inference.validate import Question, ValidationResult, validate_model
from feedctl.store import models
from feedctl.store.models import DamagedIndexError, Entry


def require_model(name: str) -> None:
    if name not in MODEL_NAMES:
        raise BadValueError(f"there is no model {name[:40]!r}; {suggestion(name[:40], MODEL_NAMES)}")


class Installer:
    """Installs and rolls back models. Get one from `installer`, which allows only one at a time."""

    def __init__(self, state_dir: Path, tanks: Sequence[str]) -> None:
        self._state_dir, self._tanks, self._damaged = state_dir, tanks, False
        try:
            self._index = models.read_index(state_dir)
        except DamagedIndexError:
            self._index, self._damaged = [], True

    def install(
        self, model: str, graph: bytes, tank: str | None, source: str
    ) -> tuple[Entry, ValidationResult]:
        """A file that is refused changes nothing."""
        require_model(model)
        reached: Sequence[str | None] = [tank] if tank or not self._tanks else self._tanks
        beside = {other: self._paths(other, reached) for other in MODEL_NAMES if other != model}
        result = validate_model(
            Question(model=model, source=source, beside=beside, tanks=len(reached)), graph
        )
        assert result.card
        passed_on = result.card.lesson.passed_on if result.card.lesson else ()
        entry = Entry(model, identity_of(graph), tank, source, time.time(), result.card.labels, passed_on)
        models.write_file(self._state_dir, entry.file_name, graph)
        self._write(models.with_entry(self._index, entry))
        models.remove_unlisted(self._state_dir, self._index)
        return entry, result

    def roll_back(self, model: str | None, tank: str | None) -> Entry | None:
        """Returns the undone install, or None for a damaged index. Its file is kept, as a meal may be using it."""
        if model is not None:
            require_model(model)
        if self._damaged:
            self._write([])
            return None
        if (entry := models.latest(self._index, model, tank)) is None:
            shipped = f"the shipped {model} model" if model else "the shipped models"
            raise FeedctlError(f"there is nothing to roll back: {tank or 'every tank'} runs {shipped}")
        self._write(models.without_entry(self._index, entry, tank))
        return entry

    def _paths(self, model: str, tanks: Sequence[str | None]) -> list[Path]:
        files = (models.first_whole(self._state_dir, self._index, model, tank) for tank in tanks)
        return sorted({file.path.absolute() for file in files})

    def _write(self, index: list[Entry]) -> None:
        models.write_index(self._state_dir, index)
        self._index, self._damaged = index, False


@contextmanager
def installer(state_dir: Path, tanks: Sequence[str] = ()) -> Iterator[Installer]:
    with models.lock_models(state_dir):
        yield Installer(state_dir, tanks)


def install(state_dir: Path, model: str, graph: bytes, tank: str | None = None, source: str = "") -> Entry:
    """Installs a model from Python. A running daemon loads the file within a minute."""
    with installer(state_dir) as one:
        return one.install(model, graph, tank, source or f"{model}.onnx")[0]
