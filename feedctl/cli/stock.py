"""`feedctl stock`: the records that say how many fish a tank holds, and what they weigh."""

from pathlib import Path
from typing import Annotated, Any

import typer

from feedctl.cli.client import ask
from feedctl.cli.common import (
    DEFAULT_CONFIG,
    AnyTank,
    ConfigOption,
    JsonOption,
    Note,
    Tank,
    answer,
    print_json,
    print_table,
)
from feedctl.cli.records import Sure, ask_to_record, holds, undo, way_back

stock = typer.Typer(help="Record weighings, deaths, harvests, restocking and moves.")

Fish = Annotated[int, typer.Argument(help="How many fish.")]
WeightG = Annotated[float, typer.Argument(help="The mean weight of one fish, in grams.")]
Day = Annotated[str | None, typer.Option("--date", metavar="YYYY-MM-DD", help="Today, if not given.")]


def _record(config: Path, as_json: bool, sure: bool = False, **record: Any) -> None:
    reply = ask_to_record(config, "stock", sure, **record)
    answer(reply, as_json, f"{holds(reply)} {way_back(reply)}")


def _add_head_count(change: str, words: str) -> None:
    @stock.command(change, help=words)
    def command(
        tank: Tank,
        count: Fish,
        sure: Sure = False,
        day: Day = None,
        note: Note = "",
        config: ConfigOption = DEFAULT_CONFIG,
        json: JsonOption = False,
    ) -> None:
        _record(config, json, sure, tank=tank, change=change, count=count, day=day, note=note)


_add_head_count("deaths", "Fish that died.")
_add_head_count("harvest", "Fish that were taken out. An empty tank neither feeds nor alarms.")
_add_head_count("count", "How many fish the tank holds, whatever the records said before.")


@stock.command()
def weigh(
    tank: Tank,
    weight_g: WeightG,
    sure: Sure = False,
    day: Day = None,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Record a weighing. With three or more, a growth curve estimates the weight on other days."""
    _record(config, json, tank=tank, change="weighing", weight_g=weight_g, sure=sure, day=day, note=note)


@stock.command()
def restock(
    tank: Tank,
    count: Fish,
    weight_g: WeightG,
    sure: Sure = False,
    day: Day = None,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Record fish that were put in."""
    _record(
        config, json, sure, tank=tank, change="restock", count=count, weight_g=weight_g, day=day, note=note
    )


@stock.command()
def move(
    tank: Tank,
    to: Tank,
    count: Fish,
    day: Day = None,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Record fish that were moved from one tank to another."""
    _record(config, json, tank=tank, change="move", to=to, count=count, day=day, note=note)


@stock.command()
def handled(
    tank: Tank,
    day: Day = None,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Record netting or grading, so that a poor appetite in the next days raises no alarm."""
    _record(config, json, tank=tank, change="handled", day=day, note=note)


stock.command()(undo)


@stock.command("list")
def list_records(
    tank: AnyTank = None, config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False
) -> None:
    """List the stock records, oldest first."""
    records = ask(config, "list-stock", "ledger", tank=tank)["records"]
    if json:
        print_json(records)
        return
    columns = ["id", "date", "tank", "change", "count", "weight_g", "note"]
    print_table(
        [*columns, ""], ([*(one[key] for key in columns), "undone" * one["undone"]] for one in records)
    )
