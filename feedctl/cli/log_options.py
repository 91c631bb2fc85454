"""The options that settle what a log file leaves in doubt. `import` and `growth` share them."""

from datetime import date
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from feedctl.errors import BadValueError

if TYPE_CHECKING:
    from feedctl.analysis.logs import LogOptions

Choice = TypeVar("Choice", bound=StrEnum)

SourceTankOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The tank to read, as a file of several names it.")
]
StartOption = Annotated[
    str | None, typer.Option(metavar="YYYY-MM-DD", help="The date of day 0, for a file of day numbers.")
]
TimezoneOption = Annotated[
    str | None, typer.Option(metavar="ZONE", help="The zone of the file's times, if not the farm's.")
]
DatesOption = Annotated[
    str | None, typer.Option(metavar="ORDER", help="day-first, month-first or year-first.")
]
DecimalOption = Annotated[str | None, typer.Option(metavar="MARK", help="The decimal mark: point or comma.")]
SheetOption = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook to read.")]
RepeatsOption = Annotated[
    str | None, typer.Option(metavar="HOW", help="Identical lines: merge them, or add them up.")
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=USE", help="What a column holds: a quantity, date, time, day, tank or ignore."
    ),
]
UnitOption = Annotated[list[str] | None, typer.Option(metavar="NAME=UNIT", help="The unit of a column.")]


def log_options(
    farm_timezone: ZoneInfo,
    *,
    tank: str | None = None,
    source_tank: str | None = None,
    start: str | None = None,
    timezone: str | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    repeats: str | None = None,
    column: list[str] | None = None,
    unit: list[str] | None = None,
) -> "LogOptions":
    from feedctl.analysis.logs import LogOptions, Repeats, Role
    from feedctl.analysis.table import Decimal
    from feedctl.analysis.table.times import DateOrder
    from feedctl.control.quantities import Quantity

    try:
        day_0 = date.fromisoformat(start) if start else None
    except ValueError:
        raise BadValueError(f"--start {start!r} is not a date. Write it like 2024-05-31.") from None
    try:
        file_timezone = ZoneInfo(timezone) if timezone else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise BadValueError(f"--timezone {timezone!r} is not a zone. Name one like Asia/Kolkata.") from None
    uses: list[Quantity | Role] = [*Role, *Quantity]
    return LogOptions(
        farm_timezone,
        tank=tank,
        source_tank=source_tank,
        start=day_0,
        file_timezone=file_timezone,
        dates=_choose("--dates", dates, list(DateOrder)) if dates else None,
        decimal=_choose("--decimal", decimal, list(Decimal)) if decimal else None,
        sheet=sheet,
        repeats=_choose("--repeats", repeats, list(Repeats)) if repeats else None,
        columns={name: _choose("--column", use, uses) for name, use in _pairs("--column", column).items()},
        units=_pairs("--unit", unit),
    )


def _choose(option: str, given: str, choices: list[Choice]) -> Choice:
    for choice in choices:
        if choice == given.strip().lower():
            return choice
    raise BadValueError(f"{option} does not know {given!r}. Give one of: {', '.join(choices)}.")


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    pairs = [text.rpartition("=") for text in given or []]
    if not all(name and value for name, _, value in pairs):
        raise BadValueError(f"{option} takes a column's name, then = and a value, as in --help.")
    return {name: value for name, _, value in pairs}
