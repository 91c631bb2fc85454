"""`feedctl history`. It reads the ledger itself, so it works with the daemon down."""

from typing import Annotated

import typer

from feedctl.cli.common import (
    DEFAULT_CONFIG,
    AnyTank,
    ConfigOption,
    JsonOption,
    print_json_lines,
    print_table,
    to_the_minute,
)

TABLE_ROWS = 40


def history(
    tank: AnyTank = None,
    last: Annotated[int | None, typer.Option(min=1, help=f"Only so many; {TABLE_ROWS} in a table.")] = None,
    calibration: Annotated[bool, typer.Option("--calibration", help="Show runs into a cup too.")] = False,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """List meals, oldest first, with the missed ones and why each ended."""
    from json import loads

    from feedctl.config import load_config
    from feedctl.control.records import Kind
    from feedctl.store.history.meal_rows import AS_JSON, select_meals

    farm = load_config(config)
    where = "kind != ?1" + (" AND tank = ?2" if tank else "")
    values = ["" if calibration else Kind.CALIBRATION, *([tank] if tank else [])]
    if tank and not any(select_meals(farm, "1", where, *values, then="LIMIT 1")):
        farm.require_tank(tank)
    if last or not json:
        newest = f"SELECT rowid FROM meals WHERE {where} ORDER BY rowid DESC LIMIT {min(last or TABLE_ROWS, 10**9)}"
        where = f"rowid IN ({newest})"
    lines = (line for (line,) in select_meals(farm, AS_JSON, where, *values))
    if json:
        print_json_lines(lines)
        return
    views = map(loads, lines)
    print_table(
        ["Started", "Tank", "Kind", "Grams", "Why it ended"],
        (
            [
                to_the_minute(meal["started"]),
                meal["tank"],
                meal["kind"],
                f"{meal['grams']:.1f}",
                f"{meal['why'] or 'Still running.'} {meal['note']}",
            ]
            for meal in views
        ),
    )
