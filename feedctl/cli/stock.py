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
    print_records,
)
from feedctl.cli.records import Sure, ask_to_record, holds, undo, way_back

stock = typer.Typer(help="Record weighings, deaths, harvests, restocking and moves.")

Fish = Annotated[int, typer.Argument(help="How many fish.")]
WeightG = Annotated[float | None, typer.Argument(help="The mean weight of one fish, in grams.")]
MeanG = Annotated[float | None, typer.Option("--weight-g", help="Their mean weight, in grams.")]
TotalKg = Annotated[float | None, typer.Option("--kg", help="Their weight all together.")]
Day = Annotated[str | None, typer.Option("--date", metavar="YYYY-MM-DD", help="Today, if not given.")]


def _record(config: Path, as_json: bool, sure: bool = False, **record: Any) -> None:
    reply = ask_to_record(config, "stock", sure, **record)
    spread = "" if reply["cv_pct"] is None else f" The sample's spread (CV) is {reply['cv_pct']:g}%."
    answer(reply, as_json, f"{holds(reply)}{spread} {way_back(reply)}")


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
_add_head_count("count", "How many fish the tank holds, whatever the records said before.")


@stock.command()
def harvest(
    tank: Tank,
    count: Fish,
    weight_g: MeanG = None,
    total_kg: TotalKg = None,
    sure: Sure = False,
    day: Day = None,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Fish that were taken out. An empty tank neither feeds nor alarms."""
    fish = {"count": count, "weight_g": weight_g, "total_kg": total_kg}
    _record(config, json, sure, tank=tank, change="harvest", day=day, note=note, **fish)


@stock.command()
def weigh(
    tank: Tank,
    grams: Annotated[
        list[float] | None, typer.Argument(help="The mean weight of one fish, or each single fish.")
    ] = None,
    total_kg: TotalKg = None,
    count: Annotated[int | None, typer.Option(help="How many fish --kg is for.")] = None,
    sure: Sure = False,
    day: Day = None,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Record a weighing: a mean, single fish, or --kg with --count. It corrects the fish's daily growth."""
    sample: dict[str, Any] = {"total_kg": total_kg, "count": count}
    if grams:
        sample |= {"weight_g": grams[0]} if len(grams) == 1 else {"weights_g": grams}
    _record(config, json, sure, tank=tank, change="weighing", day=day, note=note, **sample)


@stock.command()
def restock(
    tank: Tank,
    count: Fish,
    weight_g: WeightG = None,
    total_kg: TotalKg = None,
    batch: Annotated[str | None, typer.Option(help="A name for them; else the tank's and the date.")] = None,
    supplier: Annotated[str | None, typer.Option(help="Where they came from.")] = None,
    sure: Sure = False,
    day: Day = None,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Record fish that were put in."""
    fish = {"count": count, "weight_g": weight_g, "total_kg": total_kg, "batch": batch, "supplier": supplier}
    _record(config, json, sure, tank=tank, change="restock", day=day, note=note, **fish)


@stock.command()
def move(
    tank: Tank,
    to: Tank,
    count: Fish,
    weight_g: MeanG = None,
    total_kg: TotalKg = None,
    sure: Sure = False,
    day: Day = None,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Record fish that were moved from one tank to another. Give the weight of fish that were graded."""
    fish = {"count": count, "weight_g": weight_g, "total_kg": total_kg}
    _record(config, json, sure, tank=tank, change="move", to=to, day=day, note=note, **fish)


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
    print_records(records, ["id", "date", "tank", "change", "count", "weight_g", "note"], json)


def batches(
    batch: Annotated[str | None, typer.Argument(help="One batch, with its tanks and harvests.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """List the batches of fish, each with its growth and feed conversion."""
    found = ask(config, "list-batches", "ledger", batch=batch)["batches"]
    columns = ["batch", "stocked_on", "tanks", "fish_count", "fish_weight_g", "deaths", "harvested_kg", "fcr"]
    print_records(found, columns, json)
    if batch and not json:
        for rows in filter(None, (found[0]["stays"], found[0]["harvests"])):
            print_records(rows, list(rows[0]), json)
