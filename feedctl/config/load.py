"""From a file to a checked config."""

from pathlib import Path

from pydantic import ValidationError

from feedctl.config.farm import Config
from feedctl.config.fields import first_problem
from feedctl.errors import BadValueError
from feedctl.places import parse_toml, read_config


def load_config(path: Path) -> Config:
    return parse_config(read_config(path), path)


def parse_config(text: str, path: Path) -> Config:
    try:
        context = {"folder": path.absolute().parent, "file": path.absolute()}
        return Config.model_validate(parse_toml(text, path), context=context)
    except ValidationError as error:
        raise BadValueError(f"{path}: {first_problem(error)}") from None
