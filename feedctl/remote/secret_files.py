"""Passwords and tokens, which live in files so that the config can be shown to anyone."""

import os
from pathlib import Path

from feedctl.errors import BadValueError
from feedctl.places import read_text


def read_secret(key: str, file: Path | None, credential: str | None = None) -> str | None:
    """From the file that the config's `key` names, else from the systemd credential if there is one."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if file is None and credential and folder and Path(folder, credential).exists():
        file = Path(folder, credential)
    if file is None:
        return None
    try:
        lines = read_text(file).strip().splitlines()
    except OSError as error:
        raise BadValueError(f"{key} {file} cannot be read ({error.strerror})") from None
    if len(lines) != 1:
        raise BadValueError(f"{key} {file} must hold one line, with the secret and nothing else")
    return lines[0]
