"""Questions for a person at a terminal, or for a script that answers a line at a time."""

import re
import sys
from collections.abc import Callable
from typing import TypeVar

from feedctl.errors import FeedctlError

T = TypeVar("T")


def say(words: str) -> None:
    print(words, file=sys.stderr, flush=True)


def question(words: str, parse: Callable[[str], T], default: str = "") -> T:
    """Asks until `parse` raises no ValueError."""
    while True:
        print(f"{words} [{default}]: " if default else f"{words}: ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            say("")
            raise FeedctlError("the answers ran out, so nothing was stored")
        if not sys.stdin.isatty():
            say(line.strip())
        try:
            return parse(line.strip() or default)
        except ValueError as error:
            say(str(error))


def optional_question(words: str, parse: Callable[[str], T], default: str) -> T:
    """A script whose answers have ended takes the default."""
    try:
        return question(words, parse, default)
    except FeedctlError:
        if sys.stdin.isatty():
            raise
        return parse(default)


def confirm(words: str) -> bool:
    """Only a person at a terminal can say yes, and only by typing it."""
    return sys.stdin.isatty() and question(f"{words} (yes or no)", str.lower, "no") in ("y", "yes")


def wait_for_person(words: str) -> None:
    if sys.stdin.isatty():
        question(f"{words}, then press Enter", str)


def number(text: str, unit: str = "g") -> float:
    """Parses a number as people type it: 12.5, 12,5 or 12.5 g."""
    if not (match := re.fullmatch(rf"(\d{{1,7}}(?:\.\d+|,\d{{1,2}})?)\s*(?:{unit})?", text.lower())):
        raise ValueError("Type a number, like 12.5.")
    return float(match[1].replace(",", "."))
