"""`feedctl csv` and `feedctl summary`. Both work with the daemon down."""

import sys
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from feedctl.cli.client import ask
from feedctl.cli.common import DEFAULT_CONFIG, AnyTank, ConfigOption, JsonOption, answer, spare_cpu
from feedctl.cli.report import DATES
from feedctl.errors import BadValueError


def csv(
    table: Annotated[Literal["meals", "water", "stock", "days"], typer.Argument(help="Which table.")],
    tank: AnyTank = None,
    first: Annotated[datetime | None, typer.Option("--from", formats=DATES, help="The first day.")] = None,
    last: Annotated[datetime | None, typer.Option("--to", formats=DATES, help="The last day.")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="A name that ends in .csv.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Write meals, water, stock records or daily totals as tidy CSV, for R or a spreadsheet."""
    spare_cpu()

    from feedctl.store.history.tidy import Selection, Table, rows_of, write_csv
    from feedctl.store.settings import load_in_force

    if out and out.suffix.lower() != ".csv":
        raise BadValueError(f"{out}: the name must end in .csv")
    days = first.date() if first else date.min, last.date() if last else date.max
    rows = rows_of(Table(table), Selection(load_in_force(config), tank, *days))
    if out is None:
        write_csv(sys.stdout, rows)
        return
    with out.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the byte order mark
        write_csv(file, rows)
    print(f"Wrote {out}")


def summary(config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Sum up the last seven days in a few lines, as the webhook is sent them each week."""
    reply = ask(config, "summary", "ledger")
    answer(reply, json, reply["message"])
