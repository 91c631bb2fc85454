"""The commands for fasts, cuts in the ration and courses of medicine."""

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
from feedctl.cli.records import Lot, Sure, ask_to_record, way_back

Since = Annotated[str | None, typer.Option("--from", metavar="YYYY-MM-DD", help="Today, if not given.")]
Until = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The last day of it.")]


def fast(
    tank: Tank,
    since: Since = None,
    until: Until = None,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
    sure: Sure = False,
) -> None:
    """Give no feed through a date, and raise no alarm about it. `feedctl end` ends it early."""
    treat(tank, 0, since, until, note, config, json, sure)


def _share_words(share: dict[str, Any]) -> str:
    what = f"gets {share['percent']:g}% of its ration" if share["percent"] else "fasts"
    return f"{what} from {share['since']} through {share['until']}"


def treat(
    tank: Tank,
    percent: Annotated[
        float, typer.Option(help="Of the ration; 100 ends every fast and cut that has begun.")
    ],
    since: Since = None,
    until: Until = None,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
    sure: Sure = False,
) -> None:
    """Hold each meal to a percentage of its ration through a date. Where two overlap, the smaller holds."""
    reply = ask_to_record(
        config, "treat", sure, tank=tank, percent=percent, since=since, until=until, note=note
    )
    words = f"{tank} {_share_words(reply) if reply['until'] else 'is back on its whole ration'}."
    if (today := reply["today"]) and today["percent"] != percent:
        words += f" It also {_share_words(today)}, which holds today."
    answer(reply, json, f"{words} {way_back(reply)}")


def course(
    tank: Tank,
    medicine: Annotated[str, typer.Argument(help="As the prescription names it.")],
    days: Annotated[int, typer.Option(help="For how many days it is given.")],
    dose_g: Annotated[
        float | None,
        typer.Option(help="Grams of medicated feed a day. Leave it out for a bath or an injection."),
    ] = None,
    withdrawal_days: Annotated[int | None, typer.Option(help="From the prescription.")] = None,
    withdrawal_degree_days: Annotated[float | None, typer.Option(help="From the prescription.")] = None,
    since: Since = None,
    lot: Lot = None,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
    sure: Sure = False,
) -> None:
    """Record a course of medicine and its withdrawal. The feeder gives its daily dose, and nothing else."""
    withdrawal = {"withdrawal_days": withdrawal_days, "withdrawal_degree_days": withdrawal_degree_days}
    figures = {"medicine": medicine, "days": days, "dose_g": dose_g, "since": since, "lot": lot}
    reply = ask_to_record(config, "course", sure, "", tank=tank, note=note, **figures, **withdrawal)
    hopper = f" Its hopper must hold the medicated feed from {reply['since']}." if dose_g else ""
    answer(reply, json, f"{tank} has a {reply['summary']}.{hopper} {way_back(reply)}")


def treatments(tank: AnyTank = None, config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """List the fasts, cuts and courses that are running or planned."""
    found = ask(config, "list-treatments", "ledger", tank=tank)["treatments"]
    print_records(found, ["id", "tank", "since", "until", "summary", "note"], json)


def end(
    treatment: Annotated[str, typer.Argument(help="Its id, from `feedctl treatments`.")],
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """End one fast, cut or course now. Any others go on, and so does a withdrawal."""
    reply = ask(config, "end-treatment", "ledger", id=treatment, note=note)
    answer(reply, json, f"Ended in {reply['tank']}: {reply['ended']}. {way_back(reply)}")
