"""`feedctl history`. It reads the ledger itself, so it works with the daemon down."""

from typing import Annotated

import typer

from feedctl.cli.common import DEFAULT_CONFIG, AnyTank, ConfigOption, JsonOption, print_json, print_table

TABLE_ROWS = 40


def history(
    tank: AnyTank = None,
    last: Annotated[int | None, typer.Option(min=1, help=f"Only so many; {TABLE_ROWS} in a table.")] = None,
    calibration: Annotated[bool, typer.Option("--calibration", help="Show runs into a cup too.")] = False,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """List meals, oldest first, with the missed ones and why each ended."""
    from feedctl.config import load_config
    from feedctl.control.records import Kind, MealRecord
    from feedctl.store.ledger import read_ledger
    from feedctl.store.views import meal_view

    farm = load_config(config)
    where = "kind != ?" + (" AND tank = ?" if tank else "")
    values = ["" if calibration else Kind.CALIBRATION, *([tank] if tank else [])]
    meals = read_ledger(farm.state_dir, MealRecord, where, *values, last=last or (-1 if json else TABLE_ROWS))
    if tank and not meals:
        farm.require_tank(tank)
    views = [meal_view(meal, farm.timezone) for meal in meals]
    if json:
        print_json(views)
        return
    print_table(
        ["Started", "Tank", "Kind", "Grams", "Why it ended"],
        (
            [
                meal["started"][:16].replace("T", " "),
                meal["tank"],
                meal["kind"],
                f"{meal['grams']:.1f}",
                f"{meal['why'] or 'Still running.'} {meal['note']}",
            ]
            for meal in views
        ),
    )
