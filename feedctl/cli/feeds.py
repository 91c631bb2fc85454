"""`feedctl feeds`: deliveries, stocktakes, feed tables, and what is left."""

from pathlib import Path
from typing import Annotated, Any

import typer

from feedctl.cli.client import ask
from feedctl.cli.common import DEFAULT_CONFIG, ConfigOption, JsonOption, Note, answer, print_json, print_table
from feedctl.cli.log_options import DecimalOption, SheetOption
from feedctl.cli.records import Lot, Sure, ask_to_record, way_back
from feedctl.cli.stock import Day

feeds = typer.Typer(help="Record deliveries, stocktakes and feed tables, and show what feed is left.")

Feed = Annotated[str, typer.Argument(help="The feed's name in the config.")]
Kg = Annotated[float, typer.Argument(help="In kilograms.")]
BALANCE = ["delivered", "unexplained", "corrected", "fed", "hoppers", "store"]


def _store_holds(reply: dict[str, Any]) -> str:
    return f"The store holds {reply['store_kg']:,.10g} kg of {reply['feed']}. {way_back(reply)}"


@feeds.command()
def delivery(
    feed: Feed,
    kg: Kg,
    lot: Lot = None,
    best_before: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD")] = None,
    day: Day = None,
    note: Note = "",
    sure: Sure = False,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Feed that came into the store."""
    reply = ask_to_record(
        config, "delivery", sure, feed=feed, kg=kg, lot=lot, best_before=best_before, day=day, note=note
    )
    answer(reply, json, _store_holds(reply))


@feeds.command()
def stocktake(
    feed: Feed,
    kg: Kg,
    lot: Lot = None,
    day: Day = None,
    note: Note = "",
    sure: Sure = False,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """What the store really holds of a feed, or of one lot, without the hoppers."""
    reply = ask_to_record(config, "stocktake", sure, feed=feed, kg=kg, lot=lot, day=day, note=note)
    answer(reply, json, _store_holds(reply))


@feeds.command("list")
def list_feeds(
    refills: Annotated[int, typer.Option(help="How many of the latest refills to show.")] = 10,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Each feed's balance, the lots in the store, and what the latest refills came from."""
    reply = ask(config, "list-feeds", "ledger", refills=refills)
    if json:
        print_json(reply)
        return
    print_table(
        ["Feed, kg", *(name.capitalize() for name in BALANCE)],
        ([one["feed"], *(one[f"{name}_kg"] for name in BALANCE)] for one in reply["feeds"]),
    )
    lots = [
        [one["feed"], lot["lot"] or "unknown", lot["kg"], lot["date"], lot["best_before"]]
        for one in reply["feeds"]
        for lot in one["lots"]
    ]
    if lots:
        print_table(["Feed", "Lot", "Left, kg", "Delivered", "Best before"], lots)
    drawn = [
        [one["date"], one["tank"], one["feed"], lot["lot"] or "unknown", lot["kg"]]
        for one in reply["refills"]
        for lot in one["lots"]
    ]
    if drawn:
        print_table(["Refilled", "Tank", "Feed", "Lot", "Added, kg"], drawn)


@feeds.command()
def table(
    feed: Feed,
    file: Annotated[Path, typer.Argument(help="A CSV file or a workbook.")],
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    sure: Sure = False,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Give a feed its maker's table of percent of body weight a day, by weight and temperature."""
    from feedctl.analysis.feed_sheet import read_feed_table

    rows = read_feed_table(file, sheet, decimal).rows
    reply = ask_to_record(config, "feed-table", sure, feed=feed, rows=rows, file=file.name)
    temps_c = [temp_c for _, row in rows for temp_c, _ in row]
    covers = f"from {rows[0][0]:g} to {rows[-1][0]:g} g, and from {min(temps_c):g} to {max(temps_c):g} °C"
    lines = [
        f"{one['tank']}: {one['ration_today_g']:,.10g} g today, by {one['ration_source']}."
        for one in reply["tanks"]
    ]
    answer(reply, json, "\n".join([f"{reply['feed']} now has a table {covers}.", *lines, way_back(reply)]))
