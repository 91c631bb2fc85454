"""The config file, and a copy of the last one that ran, which stands in while the file is broken."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from feedctl.config import Config
from feedctl.config.load import parse_config
from feedctl.errors import BadValueError, FeedctlError
from feedctl.places import LAST_GOOD_FILE, last_good_heading, last_state_dir, read_config, state_pointers
from feedctl.store.files import write_durably


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._loaded: tuple[Config, str] | None = None

    def load(self) -> Config:
        """Raises FeedctlError and nothing else."""
        with _as_bad_value(self.path):
            text = read_config(self.path)
            self._loaded = parse_config(text, self.path), text
        return self._loaded[0]

    def last_good(self) -> Config | None:
        with suppress(FeedctlError), _as_bad_value(self.path):
            if state_dir := last_state_dir(self.path):
                config = parse_config(read_config(state_dir / LAST_GOOD_FILE), self.path)
                return config.model_copy(update={"state_dir": state_dir})
        return None

    def load_or_last_good(self) -> tuple[Config, str | None]:
        """A config, and what is wrong with the file if it is the last good one."""
        try:
            return self.load(), None
        except FeedctlError as error:
            if config := self.last_good():
                return config, str(error)
            raise

    def keep(self, config: Config) -> None:
        """Stores `config` as the last good one. Call it once that config is running. Raises OSError."""
        loaded, text = self._loaded or (None, "")
        if config is not loaded:
            return
        mode = self.path.stat().st_mode & 0o640  # it may hold a webhook's address
        write_durably(config.state_dir / LAST_GOOD_FILE, last_good_heading(self.path) + text, mode)
        for pointer in state_pointers(self.path):
            with suppress(OSError):  # the service may not write beside its config
                write_durably(pointer, str(config.state_dir.absolute()), 0o644)
                return


@contextmanager
def _as_bad_value(path: Path) -> Iterator[None]:
    try:
        yield
    except FeedctlError:
        raise
    except OSError as error:
        raise BadValueError(f"{error.filename or path} cannot be read ({error.strerror})") from error
    except Exception as error:
        raise BadValueError(f"{path} cannot be used ({repr(error)[:200]})") from error
