"""The options that settle what a log file leaves in doubt, for every command that reads one."""

from datetime import date
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from feedctl.analysis.options import NOBODY, Asker, DateOrder, Decimal, LogOptions, Repeats, Role
from feedctl.control.quantities import Quantity
from feedctl.errors import BadValueError

SourceTankOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The tank to read, as a file of several names it.")
]
CycleOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The crop to read from a file of several, or `all`.")
]
StartOption = Annotated[
    str | None, typer.Option(metavar="YYYY-MM-DD", help="The date of day 0, for a file of day numbers.")
]
TimezoneOption = Annotated[
    str | None, typer.Option(metavar="ZONE", help="The zone of the file's times, if not the farm's.")
]
DatesOption = Annotated[DateOrder | None, typer.Option(case_sensitive=False, help="For dates like 1/2/24.")]
DecimalOption = Annotated[Decimal | None, typer.Option(case_sensitive=False, help="The decimal mark.")]
SheetOption = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook to read.")]
RepeatsOption = Annotated[
    Repeats | None, typer.Option(case_sensitive=False, help="For lines or figures that repeat.")
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=USE", help="What a column holds: a quantity, date, time, day, tank, cycle or ignore."
    ),
]
UnitOption = Annotated[list[str] | None, typer.Option(metavar="NAME=UNIT", help="The unit of a column.")]

USES: dict[str, Role | Quantity] = {use: use for use in Role} | {use: use for use in Quantity}


def log_options(
    farm_timezone: ZoneInfo,
    *,
    tank: str | None = None,
    source_tank: str | None = None,
    cycle: str | None = None,
    start: str | None = None,
    timezone: str | None = None,
    dates: DateOrder | None = None,
    decimal: Decimal | None = None,
    sheet: str | None = None,
    repeats: Repeats | None = None,
    column: list[str] | None = None,
    unit: list[str] | None = None,
    asker: Asker = NOBODY,
) -> LogOptions:
    return LogOptions(
        farm_timezone,
        tank=tank,
        source_tank=source_tank,
        cycle=cycle,
        start=_day_0(start) if start else None,
        file_timezone=_zone(timezone) if timezone else None,
        dates=dates,
        decimal=decimal,
        sheet=sheet,
        repeats=repeats,
        columns={name: use_named(use) for name, use in pairs("--column", column).items()},
        units=pairs("--unit", unit),
        asker=asker,
    )


def _day_0(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise BadValueError(f"--start {text!r} is not a date. Write it like 2024-05-31.") from None


def _zone(name: str) -> ZoneInfo:
    from feedctl.config.farm import zone_named

    try:
        return zone_named(name)
    except ValueError as error:
        raise BadValueError(f"--timezone {error}") from None


def use_named(text: str) -> Role | Quantity:
    if use := USES.get(text.strip().lower()):
        return use
    raise BadValueError(f"--column does not know {text!r}. Give one of: {', '.join(USES)}.")


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    parts = [text.rpartition("=") for text in given or []]
    if not all(name and value for name, _, value in parts):
        raise BadValueError(f"{option} takes a column's name, then = and a value, as in --help.")
    return {name: value for name, _, value in parts}
