"""The kinds of value that a config, or a command, is made of."""

import re
from collections.abc import Iterable
from datetime import time
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

MAX_SHOWN = 60
_CLOCK = re.compile(r"(\d{1,2})(?:[:.\N{FULLWIDTH COLON}](\d\d)(?::(\d\d))?)? ?(am|pm)?")


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, data: object) -> object:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key[:MAX_SHOWN]!r}; {suggestion(key, cls.model_fields)}")
        return data


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a sentence that offers the nearest choice, or all of them."""
    by_lower = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(word.lower(), by_lower, 1):
        return f"did you mean {by_lower[near[0]]}?"
    return f"choose from {', '.join(by_lower.values())}" if by_lower else "there are none"


# What a value should be, by the start of pydantic's name for its fault. The first match is used.
_WANTED = {
    "greater_than_equal": "be {ge:,g} or more",
    "greater_than": "be over {gt:,g}",
    "less_than_equal": "be {le:,.10g} at most",
    "less_than": "be under {lt:,.10g}",
    "int_": "be a whole number",
    "float_": "be a number",
    "finite_": "be a number",
    "bool_": "be true or false",
    "date_": "be a date like 2024-05-31",
    "literal_": "be {expected}",
    "enum": "be {expected}",
    "string_too_short": "have some text",
    "string_too_long": "have {max_length} characters at most",
    "string_": "be text in quotes",
    "path_": "be a path in quotes",
    "too_short": "hold {min_length} or more",
    "too_long": "hold {max_length} at most",
    "tuple_": "be a list in square brackets",
    "list_": "be a list in square brackets",
    "dict_": "be a section with keys",
    "model_": "be a section with keys",
    "": "be written another way",
}


def first_problem(error: ValidationError) -> str:
    """One line that names the key and the fix, in none of the validator's own words."""
    problem = error.errors()[0]
    kind, limits = problem["type"], problem.get("ctx", {})
    parts = [f"[{part + 1}]" if isinstance(part, int) else f".{part[:MAX_SHOWN]}" for part in problem["loc"]]
    key = "".join(parts).removesuffix(".[key]").lstrip(".")
    if kind == "missing":
        return f"{key} is missing: add it"
    if kind == "value_error":
        return f"{key}: {limits['error']}".removeprefix(": ")
    if kind == "json_invalid":
        return "it is not whole JSON"
    wanted = next(words for start, words in _WANTED.items() if kind.startswith(start)).format_map(limits)
    given = limits.get("actual_length", problem["input"])
    return f"{key} should {wanted}, not {repr(given)[:MAX_SHOWN]}".strip()


def _not_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number, not true or false")
    return value


def _keyword(value: object) -> object:
    return re.sub(r"[ _]+", "-", value.strip().lower()) if isinstance(value, str) else value


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def checked_name(name: str) -> str:
    if not (re.fullmatch(r"[^\W_][\w .-]{0,39}", name) and name.isprintable()):
        raise ValueError("a name is up to 40 letters, digits, spaces, dots and dashes; rename it")
    return name


def time_of_day(value: object) -> time:
    if isinstance(value, time) and value.tzinfo is None:
        return value
    match = isinstance(value, str) and _CLOCK.fullmatch(value.strip().lower())
    if match and (match[2] or match[4]):  # a bare 4 could be either half of the day
        hour, minute, second = (int(part or 0) for part in match.groups()[:3])
        if match[4] and 1 <= hour <= 12:
            hour = hour % 12 + 12 * (match[4] == "pm")
        if hour < 24 and minute < 60 and second < 60:
            return time(hour, minute, second)
    raise ValueError(f'{value!r} is not a time of day; write it like "08:00" or "16:30"')


def beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def _port(name: str, info: ValidationInfo) -> str:
    if "://" not in name:
        return str(beside_config(Path(name), info))
    url = urlsplit(name)
    if url.scheme not in ("tcp", "socket") or not url.hostname or not url.port:
        raise ValueError("write a gateway as tcp://HOST:PORT")
    return f"tcp://{url.netloc}"


def _topic(topic: str) -> str:
    if not topic.isprintable() or set(topic) & set("+#"):
        raise ValueError("give one whole topic, without + or #")
    return topic


NotBool = BeforeValidator(_not_bool)
Keyword = BeforeValidator(_keyword)  # any letter case, with spaces or dashes
OneOrMany = BeforeValidator(_listed)

Number = Annotated[float, NotBool]
Positive = Annotated[float, Field(gt=0, le=1e8), NotBool]
Count = Annotated[int, Field(ge=0, le=10**8), NotBool]
Name = Annotated[str, AfterValidator(checked_name)]
TimeOfDay = Annotated[time, BeforeValidator(time_of_day)]
LocalPath = Annotated[Path, AfterValidator(beside_config)]
PortName = Annotated[str, Field(min_length=1), AfterValidator(_port)]
Topic = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_topic)]
Json = dict[str, Any]
