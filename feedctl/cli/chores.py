"""The day's chores: refills, feed given by hand, fasts and treatments."""

from typing import Annotated

import typer

from feedctl.cli.common import DEFAULT_CONFIG, ConfigOption, JsonOption, Note, Tank, answer
from feedctl.cli.records import Sure, ask_to_record, way_back

Until = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The last day of it.")]


def refill(
    tank: Tank,
    grams: Annotated[
        float | None, typer.Option(help="What the hopper holds now; hopper_g if not given.")
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
    sure: Sure = False,
) -> None:
    """Record a refill, from which the hopper is counted down."""
    reply = ask_to_record(config, "refill", sure, tank=tank, grams=grams)
    answer(reply, json, f"The hopper of {tank} holds {reply['hopper_left_g']:g} g. {way_back(reply)}")


def hand_feed(
    tank: Tank,
    grams: Annotated[float, typer.Option(help="How much was given.")],
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
    sure: Sure = False,
) -> None:
    """Record feed given by hand. It counts toward the day's cap."""
    reply = ask_to_record(config, "hand-feed", sure, tank=tank, grams=grams, note=note)
    answer(reply, json, f"{tank} has had {reply['fed_today_g']:g} g today. {way_back(reply)}")


def fast(
    tank: Tank,
    until: Until = None,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Give no feed through a date, and raise no alarm about it. `treat --percent 100` ends it early."""
    treat(tank, 0, until, note, config, json)


def treat(
    tank: Tank,
    percent: Annotated[float, typer.Option(help="Of the ration; 100 ends a treatment or a fast.")],
    until: Until = None,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
    sure: Sure = False,
) -> None:
    """Hold each meal to a percentage of its ration through a date."""
    reply = ask_to_record(config, "treat", sure, tank=tank, percent=percent, until=until, note=note)
    limited = f"{tank} gets {percent:g}% of its ration through {reply['until']}."
    if not percent:
        limited = f"{tank} fasts through {reply['until']}."
    words = limited if reply["until"] else f"{tank} is back on its whole ration."
    answer(reply, json, f"{words} {way_back(reply)}")
