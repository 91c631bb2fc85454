"""`feedctl records` and `feedctl undo`, and the question that every record asks about a doubtful figure."""

from pathlib import Path
from typing import Annotated, Any

import typer

from feedctl.cli.client import ask
from feedctl.cli.common import (
    DEFAULT_CONFIG,
    AnyTank,
    ConfigOption,
    JsonOption,
    answer,
    print_json,
    print_table,
)
from feedctl.cli.prompts import confirm
from feedctl.errors import DoubtError, FeedctlError

Sure = Annotated[bool, typer.Option("--sure", help="Take a figure that looks like a slip, without asking.")]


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
    if json:
        print_json(found)
        return
    columns = ["id", "date", "tank", "summary", "note"]
    print_table([*columns, ""], ([*(one[key] for key in columns), "undone" * one["undone"]] for one in found))


def undo(
    record: Annotated[str, typer.Argument(help="Its id, from `feedctl records`.")],
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Take back a record, or a whole import."""
    reply = ask(config, "undo", "ledger", id=record)
    ration = f"The day's ration is {reply['ration_today_g']:.10g} g."
    answer(reply, json, f"Undone: {reply['undone']}. {holds(reply)} {ration}")
