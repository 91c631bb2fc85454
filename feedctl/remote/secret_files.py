"""Passwords and tokens, which live in files so that the config can be shown to anyone."""

import os
from pathlib import Path

from feedctl.config.remote import MqttConfig, PageConfig
from feedctl.errors import BadValueError
from feedctl.places import read_text

SERVICE_CREDENTIALS = "/run/credentials/feedctl.service"  # for `sudo feedctl check` while the service runs
LEAST_TOKEN_CHARS = 16


def _read_secret(key: str, file: Path | None, credential: str | None = None) -> str | None:
    """From the file that the config's `key` names, else from the systemd credential if there is one."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY", SERVICE_CREDENTIALS)
    if file is None and credential and os.access(Path(folder, credential), os.R_OK):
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


def broker_password(config: MqttConfig) -> str | None:
    return _read_secret("password_file", config.password_file, "mqtt-password")


def page_token(config: PageConfig) -> str | None:
    token = _read_secret("token_file", config.token_file)
    if token is not None and not (
        len(token) >= LEAST_TOKEN_CHARS and token.isascii() and token.isprintable()
    ):
        raise BadValueError(
            f"token_file {config.token_file} must hold {LEAST_TOKEN_CHARS} or more ASCII characters; "
            "make a token with `openssl rand -hex 16`"
        )
    return token
