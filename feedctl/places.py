"""Where the config and the state are. Light enough for the commands that only talk to the daemon."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from feedctl.errors import BadValueError, FeedctlError

MAX_CONFIG_CHARS = 1_000_000
SOCKET_FILE = "feedctl.sock"
LAST_GOOD_FILE = "last-good.toml"
_STATE_DIR_LINE = re.compile(r"^[ \t]*+state_dir\b.*", re.MULTILINE)
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){32}""")


def default_state_dir() -> Path:
    return Path(os.environ.get("STATE_DIRECTORY", "/var/lib/feedctl"))


def read_text(path: Path) -> str:
    """A small file that a person typed: a config, a password or a token."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CONFIG_CHARS + 1)
    except UnicodeDecodeError:
        raise BadValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_CONFIG_CHARS:
        raise BadValueError(f"{path} is over the limit of 1 MB; is it the right file?")
    return text


def read_config(path: Path) -> str:
    try:
        return read_text(path)
    except FileNotFoundError:
        raise BadValueError(
            f"no config at {path}; pass --config FILE, or write one with `feedctl init`"
        ) from None


class MaybeThousands(float):
    """A number written like 5.000, which in much of the world is five thousand."""


def _number(text: str) -> float:
    return MaybeThousands(text) if text[-4:-3] == "." else float(text)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        if not _DEEP_KEY.search(text):  # the parser's memory grows with the square of a key's parts
            with suppress(RecursionError):
                return tomllib.loads(text, parse_float=_number)
    except ValueError as error:  # a number of thousands of digits is not a TOMLDecodeError
        raise BadValueError(
            f"{path} is not valid TOML: {error}.\n"
            'Write key = "text" in straight quotes, and numbers like 1.5. If the line was pasted, type it again'
        ) from None
    raise BadValueError(f"{path} is nested far deeper than any config; is it the right file?")


def state_dir_of(config: Path) -> Path:
    """Reads that one key, whatever is wrong with the rest of the file."""
    text = read_config(config)
    try:
        folder = parse_toml(text, config).get("state_dir")
    except BadValueError:
        if not (line := _STATE_DIR_LINE.search(text)):
            raise
        folder = parse_toml(line[0].strip(), config).get("state_dir")
    if folder is None:
        return default_state_dir()
    if not isinstance(folder, str) or not folder.isprintable():
        raise BadValueError(f"{config}: state_dir should be a path in quotes")
    return config.absolute().parent / os.path.expanduser(folder)  # noqa: PTH111 (it never raises)


def state_pointers(config: Path) -> list[Path]:
    """The daemon writes its state folder's path in the first of these files that it can."""
    name = f".{config.name}.state"
    return [config.absolute().parent / name, default_state_dir() / name]


def last_good_heading(config: Path) -> str:
    return f"# The last good copy of {json.dumps(str(config.parent.resolve() / config.name))}\n"


def last_state_dir(config: Path) -> Path | None:
    """Where the daemon last ran on this file, whatever the file says now."""
    folders = []
    for pointer in state_pointers(config):
        with suppress(FeedctlError, OSError):
            folders.append(Path(read_text(pointer)))
    with suppress(FeedctlError, OSError):
        folders.append(state_dir_of(config))
    for folder in folders:
        with suppress(ValueError, OSError):
            if read_text(folder / LAST_GOOD_FILE).startswith(last_good_heading(config)):
                return folder
    return None


@contextmanager
def socket_path(state_dir: Path) -> Iterator[str]:
    """The daemon's socket, named through the open folder: a socket's path may hold only 107 bytes."""
    folder = os.open(state_dir, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_FILE}"
    finally:
        os.close(folder)
