"""Meals shaped by SQLite itself, where there are too many to make a record of each."""

from collections.abc import Callable, Iterator
from datetime import time
from functools import lru_cache, partial
from typing import Any

from feedctl.config import Config
from feedctl.control.records import NOT_OWED, Reason
from feedctl.control.schedule import times_between
from feedctl.store.queries import query
from feedctl.store.views import stamp

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
SLOTS = "CASE WHEN last_slot IS NULL THEN slot IS NOT NULL ELSE slots(timetable, slot, last_slot) END"
MISSED = f"NOT served AND reason NOT IN {tuple(reason.value for reason in NOT_OWED)}"
MISSED_SLOTS = f"sum(CASE WHEN {MISSED} THEN max(1, {SLOTS}) ELSE 0 END)"

# The same as `meal_view`, to which a test holds it.
_VIEW = {
    "id": "id",
    "tank": "tank",
    "time": "stamp(coalesce(ended_s, started_s))",
    "started": "stamp(started_s)",
    "ended": "stamp(ended_s)",
    "grams": "round(grams, 2)",
    "reason": "reason",
    "why": "words(reason)",
    "note": "note",
    "kind": "kind",
    "served": "CASE WHEN served THEN json('true') ELSE json('false') END",
    "slot": "slot_day || ' ' || substr(slot, 1, 5)",
    "slots": SLOTS,
    "ration_g": "round(ration_g, 1)",
    "cap_g": "round(cap_g, 1)",
    "feed": "feed",
    "policy": "policy",
    "trial_group": "trial_group",
    "medicine": "medicine",
    "saved_g": "round(saved_g, 1)",
    "response": "response",
    "likely_waste_g": "round(likely_waste_g, 1)",
    "saw": "saw",
}
AS_JSON = f"json_object({', '.join(f'{key!r}, {value}' for key, value in _VIEW.items())})"


def as_text(typed: str) -> str:
    """Text that a spreadsheet would run as a formula is led by an apostrophe."""
    return f"'{typed}" if typed.lstrip(" ").startswith(FORMULA_STARTS) else typed


def _slots(timetable: str, first: str, last: str) -> int:
    return len(times_between(timetable, time.fromisoformat(first), time.fromisoformat(last)))


def select_meals(
    config: Config, columns: str, where: str, *values: object, then: str = "ORDER BY rowid"
) -> Iterator[Any]:
    functions: dict[str, Callable[..., Any]] = {
        "stamp": lru_cache(2)(partial(stamp, zone=config.timezone)),
        "words": {reason.value: reason.words for reason in Reason}.get,
        "as_text": lru_cache(256)(as_text),
        "slots": _slots,
    }
    sql = f"SELECT {columns} FROM meals WHERE {where} {then}"
    return query(config.state_dir, sql, *values, functions=functions)
