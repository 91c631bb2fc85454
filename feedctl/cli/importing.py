"""`feedctl import`."""

from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from feedctl.cli.client import ask
from feedctl.cli.common import DEFAULT_CONFIG, ConfigOption, JsonOption, Tank, answer
from feedctl.cli.log_options import (
    ColumnOption,
    DatesOption,
    DecimalOption,
    RepeatsOption,
    SheetOption,
    SourceTankOption,
    StartOption,
    TimezoneOption,
    UnitOption,
    log_options,
)
from feedctl.cli.stock import holds
from feedctl.control.quantities import Quantity
from feedctl.errors import BadValueError

if TYPE_CHECKING:
    from feedctl.analysis.logs import Log, Series

STOCK = {
    Quantity.DEATHS: "deaths",
    Quantity.HARVESTED: "harvest",
    Quantity.WEIGHT: "weighing",
    Quantity.COUNT: "count",
}


def import_(
    tank: Tank,
    file: Annotated[
        Path, typer.Argument(help="A log of feed, weight, stock, water or weather: CSV or xlsx.")
    ],
    source_tank: SourceTankOption = None,
    start: StartOption = None,
    timezone: TimezoneOption = None,
    dates: DatesOption = None,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    repeats: RepeatsOption = None,
    column: ColumnOption = None,
    unit: UnitOption = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Load a log. Importing it again changes nothing."""
    from feedctl.analysis.logs import read_log
    from feedctl.config import load_config
    from feedctl.store.files import become_owner_of
    from feedctl.store.readings import add_readings

    farm = load_config(config)
    farm.require_tank(tank)
    options = log_options(
        farm.timezone,
        tank=tank,
        source_tank=source_tank,
        start=start,
        timezone=timezone,
        dates=dates,
        decimal=decimal,
        sheet=sheet,
        repeats=repeats,
        column=column,
        unit=unit,
    )
    log = read_log(file, options)
    become_owner_of(farm.state_dir)
    if (
        log.series.keys() == {Quantity.WEIGHT, Quantity.COUNT}
        and Quantity.COUNT not in options.columns.values()
    ):
        _refuse_a_sample(
            log.series[Quantity.COUNT], tank, ask(config, "take-import", "ledger", tank=tank, stock=[])
        )
    add_readings(
        farm.state_dir, tank, farm.timezone, {q: (one.time_s, one.values) for q, one in log.series.items()}
    )
    records = list(_stock_records(log, datetime.now(farm.timezone).date()))
    stock = ask(config, "take-import", "ledger", tank=tank, stock=records)

    summary = log.summary()
    lines = [f"Read {log.rows} rows from {summary['first']} to {summary['last']}, and skipped {log.skipped}."]
    lines += [f"  {quantity}: mean {series.mean:.5g}" for quantity, series in log.series.items()]
    lines += [*log.notes, *([f"By its records, {holds(stock)} See `feedctl stock list`."] if records else [])]
    answer(summary | {"stock": stock}, json, "\n".join(lines))


def _refuse_a_sample(counts: "Series", tank: str, stock: dict[str, Any]) -> None:
    """On a weighing sheet, the number of fish may be those that were netted. Taken as all, it would starve the rest."""
    if (count := counts.values[-1]) < stock["fish_count"] / 2:
        name = counts.columns[0]
        raise BadValueError(
            f"{name!r} ends at {count:.0f} fish, and {tank} holds {stock['fish_count']}. If those are the fish "
            f"that were weighed, add --column '{name}=ignore'; if they are all, --column '{name}=fish_count'."
        )


def _stock_records(log: "Log", today: date) -> Iterator[dict[str, object]]:
    """A count or a weight that is only repeated down a column is recorded once."""
    for quantity, change in STOCK.items():
        if quantity not in log.series:
            continue
        # Beside deaths, a count that stays the same says that they were made up for.
        every_day = quantity is Quantity.COUNT and Quantity.DEATHS in log.series
        no_news = 0.0 if quantity.adds_up else None
        for day, value in zip(*(column.tolist() for column in log.daily(quantity)), strict=True):
            if day <= today and (every_day or value != no_news):
                yield {"day": day.isoformat(), "change": change, "value": value}
            if not quantity.adds_up:
                no_news = value
