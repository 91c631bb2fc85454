"""What a user can say about a table where the file itself leaves doubt. Light enough for `--help`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from zoneinfo import ZoneInfo

from feedctl.control.quantities import Quantity


class Decimal(StrEnum):
    POINT = "point"
    COMMA = "comma"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"
    YEAR_FIRST = "year-first"


class Role(StrEnum):
    """What a column that holds no quantity is for."""

    DATE = "date"
    TIME = "time"
    DAY = "day"
    TANK = "tank"
    IGNORE = "ignore"


class Repeats(StrEnum):
    MERGE = "merge"
    ADD = "add"


@dataclass(frozen=True)
class LogOptions:
    timezone: ZoneInfo  # the farm's
    tank: str | None = None  # picks its own rows from a file of several tanks
    source_tank: str | None = None  # the file's name for that tank, if it has another
    start: date | None = None  # day 0, for a file of day numbers
    file_timezone: ZoneInfo | None = None  # where the logger's clock is not the farm's
    dates: DateOrder | None = None
    decimal: Decimal | None = None
    sheet: str | None = None
    repeats: Repeats | None = None
    columns: Mapping[str, Quantity | Role] = field(default_factory=dict)  # by the column's name
    units: Mapping[str, str] = field(default_factory=dict)  # by the column's name
    wanted: frozenset[Quantity] = frozenset(Quantity)


# For a log that belongs to no farm: times are read as written, and day numbers count from any one date.
AS_WRITTEN = LogOptions(ZoneInfo("UTC"), start=date(2000, 1, 1))
