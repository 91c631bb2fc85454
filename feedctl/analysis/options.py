"""What a user can say about a table where the file itself leaves doubt. Light enough for `--help`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from zoneinfo import ZoneInfo

from feedctl.control.quantities import Quantity
from feedctl.errors import BadValueError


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
    YEAR = "year"
    MONTH = "month"
    HOUR = "hour"
    MINUTE = "minute"
    TANK = "tank"
    CYCLE = "cycle"
    IGNORE = "ignore"


class Repeats(StrEnum):
    MERGE = "merge"
    ADD = "add"


@dataclass(frozen=True)
class Doubt:
    """Something that a file leaves open, and that only its owner can settle."""

    cause: str
    advice: str  # names the option that settles it
    question: str
    choices: Sequence[str]
    lasting: bool = True  # the answer holds for the next file with this header


@dataclass(frozen=True)
class Heading:
    """How one column is read."""

    name: str
    example: str
    use: Quantity | Role | None  # None for a column that feedctl does not know
    unit: str = ""


class Asker:
    """Puts doubts to the user. This one has nobody to ask."""

    def name_columns(self, headings: Sequence[Heading]) -> Mapping[str, Quantity | Role]:
        """What the unknown columns hold, by their names."""
        return {}

    def answer(self, doubt: Doubt) -> str | None:
        return None

    def settle(self, doubt: Doubt) -> str:
        """One of the choices. Without an answer, the file is refused."""
        if (answer := self.answer(doubt)) is None:
            raise BadValueError(f"{doubt.cause} {doubt.advice}")
        return answer


NOBODY = Asker()


@dataclass(frozen=True)
class LogOptions:
    timezone: ZoneInfo  # the farm's
    tank: str | None = None  # picks its own rows from a file of several tanks
    source_tank: str | None = None  # the file's name for that tank, if it has another
    cycle: str | None = None  # picks one crop's rows from a file of several
    start: date | None = None  # day 0, for a file of day numbers
    file_timezone: ZoneInfo | None = None  # where the logger's clock is not the farm's
    dates: DateOrder | None = None
    decimal: Decimal | None = None
    sheet: str | None = None
    repeats: Repeats | None = None
    columns: Mapping[str, Quantity | Role] = field(default_factory=dict)  # by the column's name
    units: Mapping[str, str] = field(default_factory=dict)  # by the column's name
    wanted: frozenset[Quantity] = frozenset(Quantity)
    asker: Asker = field(default=NOBODY, compare=False, repr=False)


# For a log that belongs to no farm: times are read as written, and day numbers count from any one date.
AS_WRITTEN = LogOptions(ZoneInfo("UTC"), start=date(2000, 1, 1))
