"""Dates and times of day as people and loggers write them."""

import math
import re
import unicodedata
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
from numpy.typing import NDArray

from feedctl.analysis.options import DateOrder, Doubt
from feedctl.analysis.table.cells import LONGEST_NAME, Numeral, key
from feedctl.analysis.table.columns import Column, Floats
from feedctl.control.records import DAY_S
from feedctl.errors import BadValueError

EPOCH = date(1970, 1, 1)

_SPANS = {"", "s", "ms", "d", "day", "days"}
_DATE = re.compile(r"(?:[a-z]{3,9}\.?,? )?(\d{1,4})\s*([-/. _年])\s*(\d\d?)\s*[-/. _月]\s*(\d{1,4})[.日]?")
# As a header states them: Date (MM/DD/YYYY).
_STATED_ORDERS = {DateOrder.DAY_FIRST: "d+m+y", DateOrder.MONTH_FIRST: "m+d+y", DateOrder.YEAR_FIRST: "y+m+d"}
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_CLOCK = re.compile(
    r"(?P<h>\d\d?)(?:[:.h](?P<m>\d\d)(?::(?P<s>\d\d?)(?:[.,:](?P<part>\d+))?)?|(?= ?[ap]\.?m))"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<zone>[a-z]{1,5})?\s*"
    r"(?:(?P<sign>[+-])(?P<zone_h>\d\d?):?(?P<zone_m>\d\d)?)?"
)


@dataclass(frozen=True)
class Stamps:
    """The parts of each cell of a column. NaN where a cell lacks the part, or cannot be read."""

    day: Floats  # since 1970
    clock_s: Floats
    utc_offset_s: NDArray[np.float32]
    zones: frozenset[str]  # abbreviations that do not fix an offset: IST is India, Ireland and Israel


def holds_numbers(column: Column) -> bool:
    sample = column.sample()
    numerals = [numeral for cell in sample if (numeral := Numeral.of(cell))]
    plain = [n for n in numerals if n.unit in _SPANS and (n.decimal or n.digits.count(".") < 2)]
    return 2 * len(plain) > len(sample)


def holds_written_dates(column: Column) -> bool:
    """Whether most of its first cells are whole dates, whatever its name."""
    texts = [_tidy(re.sub(r"\d\d?:\d\d.*", "", cell[:LONGEST_NAME])) for cell in column.sample(20)]
    return 2 * sum(any(_date(text, order) for order in DateOrder) for text in texts) > len(texts)


def holds_written_times(column: Column) -> bool:
    """Whether most of its first cells have a time of day, with or without a date."""
    sample = column.sample(20)
    return 2 * sum(bool(re.search(r"\d:\d\d\b", cell)) for cell in sample) > len(sample)


def _tidy(date_text: str) -> str:
    return unicodedata.normalize("NFKC", date_text[:LONGEST_NAME]).lower().strip().rstrip("t_,@ ")


def read_stamps(column: Column, order: DateOrder | None = None) -> Stamps:
    dates: dict[str, int] = {}
    zones: set[str] = set()
    codes = np.empty(len(column.table), np.int32)
    clock_s = np.empty(len(codes))
    offset_s = np.empty(len(codes), np.float32)
    clocks: dict[str, tuple[float, float]] = {"": (math.nan, math.nan)}
    end = 0
    for cells in column.cells():
        if len(clocks) > DAY_S + 1:  # times with fractions of a second never repeat
            clocks = {"": clocks[""]}
        # The hour is the two characters before the first colon.
        cuts = [max(colon - 2, 0) if (colon := cell.find(":")) >= 0 else len(cell) for cell in cells]
        tails = [cell[cut:] for cell, cut in zip(cells, cuts, strict=True)]
        clocks.update({tail: _clock(tail, zones) for tail in set(tails) if tail not in clocks})
        block = slice(end, end := end + len(cells))
        codes[block] = [dates.setdefault(c[:cut], len(dates)) for c, cut in zip(cells, cuts, strict=True)]
        clock_s[block], offset_s[block] = zip(*[clocks[tail] for tail in tails], strict=True)

    texts = [_tidy(text) for text in dates]
    day = np.array(_days(texts, order or _order(texts, column, codes)), np.float64)[codes]
    for code, text in enumerate(texts):  # times of day without a colon: 8 am, 08.30, 8h30, 0830
        text = re.sub(r"^(\d\d?)(\d\d)$", r"\1:\2", text)
        if _CLOCK.fullmatch(text):
            clock_s[codes == code] = _clock(text, zones)[0]
    unreadable = np.isinf(clock_s)
    day[unreadable] = clock_s[unreadable] = math.nan
    return Stamps(day, clock_s, offset_s, frozenset(zones))


def _clock(text: str, zones: set[str]) -> tuple[float, float]:
    """Seconds since midnight (infinite if unreadable) and the offset from UTC."""
    match = _CLOCK.fullmatch(text.lower().strip().lstrip("t_"))
    if not match:
        return math.inf, math.nan
    hour, minute, second = int(match["h"]), int(match["m"] or 0), int(match["s"] or 0)
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"] == "p")
    seconds = hour * 3600 + minute * 60 + second + float(f"0.{match['part'] or 0}")
    if minute > 59 or second > 60 or seconds > DAY_S:
        return math.inf, math.nan
    if match["sign"]:
        offset_s = int(match["zone_h"]) * 3600 + int(match["zone_m"] or 0) * 60
        return seconds, -offset_s if match["sign"] == "-" else offset_s
    if match["zone"] in ("z", "utc", "gmt"):
        return seconds, 0
    if match["zone"]:
        zones.add(match["zone"].upper())
    return seconds, math.nan


def _order(texts: list[str], column: Column, codes: NDArray[np.int32]) -> DateOrder:
    """Whether the day or the month comes first, as some date in the column proves."""
    proofs: dict[DateOrder, int] = {}
    doubt = None
    for code, text in enumerate(texts):
        if not (match := _DATE.fullmatch(text)) or len(match[1]) > 2 or match[2] == "年":
            continue
        first, second = int(match[1]), int(match[3])
        if first > 12 >= second or (match[2] == "." and second <= 12):  # nobody writes month.day.year
            proofs.setdefault(DateOrder.DAY_FIRST, code)
        elif second > 12 >= first:
            proofs.setdefault(DateOrder.MONTH_FIRST, code)
        elif first != second and doubt is None:
            doubt = code
    if len(proofs) == 1:
        order = next(iter(proofs))
        if order is DateOrder.MONTH_FIRST or (doubt := _year_may_be_first(texts)) is None:
            return order
    elif proofs:
        one, other = (int(np.argmax(codes == code)) for code in proofs.values())
        raise BadValueError(
            f"{column.table.where(other)}: {column.cell(other)!r} has day and month the other way round from "
            f"{column.cell(one)!r} on line {column.table.lines[one]}. Write all the dates one way."
        )
    if doubt is None:
        return DateOrder.DAY_FIRST
    for order, pattern in _STATED_ORDERS.items():
        if re.search(pattern, key(column.name + column.unit)):
            return order
    row = int(np.argmax(codes == doubt))
    cause = f"{column.table.where(row)}: the date {column.cell(row)!r} can be read in more than one order."
    advice = "Give --dates day-first, month-first or year-first."
    question = Doubt(cause, advice, "Which comes first in a date?", list(DateOrder))
    return DateOrder(column.table.asker.settle(question))


def _year_may_be_first(texts: list[str]) -> int | None:
    """24-05-01, 24-05-02 are more likely days of one year than the 24th of May in successive years."""
    short = {i: m for i, text in enumerate(texts) if (m := _DATE.fullmatch(text)) and len(m[1] + m[4]) <= 4}
    firsts, lasts = ({int(match[part]) for match in short.values()} for part in (1, 4))
    return next(iter(short)) if len(lasts) > len(firsts) else None


def _days(texts: list[str], order: DateOrder) -> list[float]:
    return [math.nan if (day := _date(text, order)) is None else (day - EPOCH).days for text in texts]


def _date(text: str, order: DateOrder) -> date | None:
    try:
        if match := _COMPACT.fullmatch(text):
            return date(int(match[1]), int(match[2]), int(match[3]))
        if match := _DATE.fullmatch(text):
            a, b, c = int(match[1]), int(match[3]), int(match[4])
            if len(match[1]) > 2 or match[2] == "年" or (order is DateOrder.YEAR_FIRST and c < 32):
                year, month, day = a, b, c
            else:
                year, month, day = (c, a, b) if order is DateOrder.MONTH_FIRST else (c, b, a)
            return date(year + 2000 if year < 70 else year + 1900 if year < 100 else year, month, day)
        if len(text) < 40 and re.search(r"\d", text) and re.search("[a-z]{3}", text):
            from dateutil.parser import parse

            # A part that the text lacks comes from the default, so two defaults expose it.
            one, other = (
                parse(text, default=default, yearfirst=order is DateOrder.YEAR_FIRST, ignoretz=True).date()
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            )
            return one if one == other else None
    except (ValueError, OverflowError):
        pass
    return None
