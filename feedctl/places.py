"""Where the config and the state are. Light enough for the commands that only talk to the daemon."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from feedctl.errors import BadValueError

MAX_CONFIG_CHARS = 1_000_000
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


def read_toml(path: Path) -> dict[str, Any]:
    try:
        text = read_text(path)
        if not _DEEP_KEY.search(text):  # the parser's memory grows with the square of a key's parts
            with suppress(RecursionError):
                return tomllib.loads(text)
    except FileNotFoundError:
        raise BadValueError(
            f"no config at {path}; pass --config FILE, or write one with `feedctl init`"
        ) from None
    except BadValueError:
        raise
    except ValueError as error:  # a number of thousands of digits is not a TOMLDecodeError
        raise BadValueError(
            f"{path} is not valid TOML: {error}.\n"
            'Write key = "text" in straight quotes, and numbers like 1.5. If the line was pasted, type it again'
        ) from None
    raise BadValueError(f"{path} is nested far deeper than any config; is it the right file?")


def state_dir_of(config: Path) -> Path:
    """Reads that one key, so that `stop` still works while the rest of the file is being edited."""
    folder = read_toml(config).get("state_dir")
    return (
        default_state_dir() if folder is None else config.absolute().parent / Path(str(folder)).expanduser()
    )


@contextmanager
def socket_path(state_dir: Path) -> Iterator[str]:
    """The daemon's socket, named through the open folder: a socket's path may hold only 107 bytes."""
    folder = os.open(state_dir, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/feedctl.sock"
    finally:
        os.close(folder)
