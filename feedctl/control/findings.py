"""One line of `feedctl check`."""

from dataclasses import dataclass
from enum import StrEnum


class Result(StrEnum):
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"


@dataclass(frozen=True)
class Finding:
    what: str
    result: Result
    words: str
    fix: str = ""

    @classmethod
    def of(cls, what: str, passed: bool, words: str, fix: str) -> "Finding":
        return cls(what, Result.PASS, words) if passed else cls(what, Result.FAIL, words, fix)
