"""The commands that record refills and feed by hand, and that list and undo any record."""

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
from feedctl.cli.prompts import confirm
from feedctl.control.records import Seen
from feedctl.errors import DoubtError, FeedctlError

Sure = Annotated[bool, typer.Option("--sure", help="Take a figure that looks like a slip, without asking.")]
Lot = Annotated[str | None, typer.Option(help="The lot number on the bag.")]


def ask_to_record(config: Path, verb: str, sure: bool, hint: str = "", **record: Any) -> Any:
    try:
        return ask(config, verb, "ledger", sure=sure, **record)
    except DoubtError as doubt:
        if not confirm(f"{doubt}{hint}\nIs that right?"):
            raise FeedctlError(f"{doubt}{hint}\nNothing was stored. If it is right, add --sure.") from None
    return ask(config, verb, "ledger", sure=True, **record)


def way_back(reply: dict[str, Any]) -> str:
    return f"To take it back: feedctl undo {reply['id']}"


def holds(reply: dict[str, Any]) -> str:
    return f"{reply['tank']} now holds {reply['fish_count']} fish of {reply['fish_weight_g']:g} g."


def records(
    tank: AnyTank = None,
    last: Annotated[int, typer.Option(help="How many of the newest.")] = 50,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """List what was recorded or imported, oldest first."""
    found = ask(config, "list-records", "ledger", tank=tank, last=last)["records"]
    print_records(found, ["id", "date", "tank", "summary", "note"], json)


def undo(
    record: Annotated[str, typer.Argument(help="Its id, from `feedctl records`.")],
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Take back a record, or a whole import."""
    reply = ask(config, "undo", "ledger", id=record)
    if "tank" not in reply:
        answer(reply, json, f"Undone: {reply['undone']}.")
        return
    ration = f"The day's ration is {reply['ration_today_g']:.10g} g."
    answer(reply, json, f"Undone: {reply['undone']}. {holds(reply)} {ration}")


def refill(
    tank: Tank,
    grams: Annotated[
        float | None, typer.Option(help="What the hopper holds now; hopper_g if not given.")
    ] = None,
    add: Annotated[float | None, typer.Option(help="Or the grams that were poured in.")] = None,
    lot: Lot = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
    sure: Sure = False,
) -> None:
    """Record a refill, from which the hopper is counted down."""
    reply = ask_to_record(config, "refill", sure, tank=tank, grams=grams, added_g=add, lot=lot)
    answer(reply, json, f"The hopper of {tank} holds {reply['hopper_left_g']:g} g. {way_back(reply)}")


def saw(
    tank: Tank,
    what: Annotated[Seen, typer.Argument(help="How the fish took it.")],
    meal: Annotated[
        str | None, typer.Option(help="Its id, from `feedctl history`. The last, if not given.")
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Say what you saw of a meal. It corrects how the tank is fed."""
    reply = ask(config, "saw", "ledger", tank=tank, saw=what, meal=meal)
    answer(reply, json, f"{reply['message']} {way_back(reply)}")


def hand_feed(
    tank: Tank,
    grams: Annotated[float, typer.Option(help="How much was given.")],
    lot: Lot = None,
    medicated: Annotated[
        bool, typer.Option("--medicated", help="Part of the day's dose of a course.")
    ] = False,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
    sure: Sure = False,
) -> None:
    """Record feed given by hand. It counts toward the day's cap."""
    reply = ask_to_record(
        config, "hand-feed", sure, tank=tank, grams=grams, lot=lot, medicated=medicated, note=note
    )
    answer(reply, json, f"{tank} has had {reply['fed_today_g']:g} g today. {way_back(reply)}")
