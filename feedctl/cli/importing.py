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
    CycleOption,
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
from feedctl.cli.records import Sure, ask_to_record, holds, way_back
from feedctl.control.quantities import Quantity

if TYPE_CHECKING:
    from feedctl.analysis.logs import Log
    from feedctl.config import Config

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
    cycle: CycleOption = None,
    start: StartOption = None,
    timezone: TimezoneOption = None,
    dates: DatesOption = None,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    repeats: RepeatsOption = None,
    column: ColumnOption = None,
    unit: UnitOption = None,
    ask_again: Annotated[
        bool, typer.Option("--ask-again", help="Forget what you said about files with this header.")
    ] = False,
    sure: Sure = False,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Load a log. Importing it again changes nothing."""
    from feedctl.analysis.logs import read_log
    from feedctl.cli.log_questions import Questions
    from feedctl.config import load_config
    from feedctl.store.files import become_owner_of

    farm = load_config(config)
    farm.require_tank(tank)
    questions = Questions(farm.state_dir, ask_again)
    options = log_options(
        farm.timezone,
        tank=tank,
        source_tank=source_tank,
        cycle=cycle,
        start=start,
        timezone=timezone,
        dates=dates,
        decimal=decimal,
        sheet=sheet,
        repeats=repeats,
        column=column,
        unit=unit,
        asker=questions,
    )
    log = read_log(file, options)
    become_owner_of(farm.state_dir)
    stock = _store(config, farm, tank, file, log, sure)
    questions.remember()
    import_id = stock.pop("id")

    summary = log.summary()
    lines = [f"Read {log.rows} rows from {summary['first']} to {summary['last']}, and skipped {log.skipped}."]
    lines += [f"  {quantity}: mean {series.mean:.5g}" for quantity, series in log.series.items()]
    lines += log.notes
    if log.series.keys() & STOCK.keys():
        lines.append(f"By its records, {holds(stock)} See `feedctl stock list`.")
    lines.append(way_back({"id": import_id}) if import_id else "All of it was stored already.")
    answer(summary | {"stock": stock}, json, "\n".join(lines))


def _store(config: Path, farm: "Config", tank: str, file: Path, log: "Log", sure: bool) -> Any:
    """The readings are written from here, so that a long log never holds up the daemon."""
    from feedctl.store.ledger import new_id
    from feedctl.store.readings import add_readings, undo_readings

    today, import_id = datetime.now(farm.timezone).date(), new_id()
    records = list(_stock_records(log, today))
    ask_to_record(config, "check-import", sure, _hint(log), tank=tank, stock=records)
    series = {quantity: (one.time_s, one.values) for quantity, one in log.series.items()}
    changed = add_readings(farm.state_dir, tank, farm.timezone, series, import_id)
    entry = {"id": import_id, "file": file.name, "readings": changed}
    try:
        return ask(config, "take-import", "ledger", 300, tank=tank, stock=records, sure=True, **entry)
    except BaseException:
        undo_readings(farm.state_dir, import_id)
        raise


def _hint(log: "Log") -> str:
    """A sheet's count may be of the fish that were netted, and its weight may be of them all."""
    read = [f"{log.series[one].columns[0]!r} as {one}" for one in STOCK if one in log.series]
    return f" It read {', '.join(read)}; --column 'NAME=ignore' leaves one out." if read else ""


def _stock_records(log: "Log", today: date) -> Iterator[dict[str, object]]:
    """A count or a weight that is only repeated down a column is recorded once."""
    for quantity, change in STOCK.items():
        if quantity not in log.series:
            continue
        # If the count stays the same despite deaths, the dead fish were replaced.
        every_day = quantity is Quantity.COUNT and Quantity.DEATHS in log.series
        no_news = 0.0 if quantity.adds_up else None
        for day, value in zip(*(column.tolist() for column in log.daily(quantity)), strict=True):
            if day <= today and (every_day or value != no_news):
                yield {"day": day.isoformat(), "change": change, "value": value}
            if not quantity.adds_up:
                no_news = value
