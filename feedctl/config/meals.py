"""Meal times and meal windows, as a farmer writes them."""

import re
from datetime import time
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

from feedctl.config.fields import MAX_SHOWN, time_of_day
from feedctl.control.schedule import MealWindow

MAX_MEALS = 288
EVERY_MIN = range(2, 721)
EXAMPLE = "every 15 min from 06:00 to 22:00"

_EVERY = re.compile(r"every ?(\d{1,4}(?:\.\d{1,3})?)? ?(m|mins?|minutes?|h|hrs?|hours?)\b")
_SPAN = re.compile(r"(?:from |between )?(.+?) ?(?:-|–|—|~|to|until|till|and) ?(.+)")


def _meal(value: object) -> time | MealWindow:
    if isinstance(value, MealWindow):
        return value
    text = " ".join(value[:200].lower().replace(",", " , ").split()) if isinstance(value, str) else ""
    if not (isinstance(value, dict) or "every" in text or re.search(r"\d.*[-–].*\d", text)):
        return time_of_day(value)
    every = _EVERY.search(text)
    rest = _EVERY.sub("", text, 1).strip(" ,")
    span = _SPAN.fullmatch(rest or "00:00-00:00")
    if not (every and span):
        raise ValueError(f'{repr(value)[:MAX_SHOWN]} is not a meal window; write it like "{EXAMPLE}"')
    minutes = float(every[1] or 1) * (60 if every[2].startswith("h") else 1)
    if minutes not in EVERY_MIN:
        raise ValueError(f"a window's meals are a whole number of minutes apart, from 2 to {EVERY_MIN[-1]}")
    first, last = (time() if end in ("24:00", "midnight") else time_of_day(end) for end in span.groups())
    if first.second or last.second:
        raise ValueError("a window starts and ends on a whole minute")
    window = MealWindow(first, last, int(minutes))
    if len(window.times) < 2:
        raise ValueError(f'"{window}" holds only one meal; lengthen it, or give that time alone')
    return window


Meal = Annotated[time | MealWindow, PlainValidator(_meal), PlainSerializer(str, when_used="always")]
