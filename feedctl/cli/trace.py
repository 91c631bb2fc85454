"""`feedctl trace`: every lot and medicine that a batch had."""

from typing import Annotated, Any

import typer

from feedctl.cli.client import ask
from feedctl.cli.common import DEFAULT_CONFIG, ConfigOption, JsonOption, print_json, print_table


def trace(
    batch: Annotated[str, typer.Argument(help="Its name, from `feedctl batches`.")],
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """List every lot of feed and every medicine that a batch had, and its harvests."""
    reply = ask(config, "trace", "ledger", batch=batch)
    if json:
        print_json(reply)
        return
    supplier = f" from {reply['supplier']}" if reply["supplier"] else ""
    print(f"{reply['batch']}: {reply['stocked']:,} fish{supplier}, stocked on {reply['stocked_on']}")
    print_table(
        ["Feed", "Lot", "From", "To", "Tanks"],
        (
            [one["feed"], one["lot"] or "unknown", one["from"], one["to"], one["tanks"]]
            for one in reply["lots"]
        ),
    )
    if reply["medicines"]:
        keys = ["medicine", "lot", "tank", "since", "until", "note"]
        print_table(
            ["Medicine", "Lot", "Tank", "From", "To", "Note"],
            ([one[key] for key in keys] for one in reply["medicines"]),
        )
    else:
        print("No medicine is recorded for it.")
    if reply["harvests"]:
        print_table(
            ["Harvested", "Tank", "Fish", "Withdrawal"],
            ([one["date"], one["tank"], one["count"], _standing(one)] for one in reply["harvests"]),
        )


def _standing(harvest: dict[str, Any]) -> str:
    if not harvest["in_withdrawal"]:
        return "clear"
    confirmed = f"Confirmed on {harvest['confirmed'][:10]}." if harvest["confirmed"] else "Not confirmed."
    return f"INSIDE. {harvest['withdrawal']} {confirmed}"
