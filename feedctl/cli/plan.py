"""`feedctl plan`: the look ahead."""

from typing import Annotated, Any

import typer

from feedctl.cli.client import ask
from feedctl.cli.common import DEFAULT_CONFIG, AnyTank, ConfigOption, JsonOption, print_json, print_table


def plan(
    tank: AnyTank = None,
    days: Annotated[int, typer.Option(help="How far to look ahead.")] = 30,
    target_g: Annotated[float | None, typer.Option(help="In place of each tank's target_weight_g.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Look ahead at each tank's weight, density, harvest day and hopper, and at the feed that is needed."""
    reply = ask(config, "plan", "ledger", tank=tank, days=days, target_g=target_g)
    if json:
        print_json(reply)
        return
    header = ["Tank", "Fish", "Weight, g", "kg/m³", "Target", "Hopper, days", "Feed, kg"]
    print_table(header, map(_tank_row, reply["tanks"]), f"Today → in {days} days")
    if tank and (weeks := reply["tanks"][0]["ahead"]):
        print_table(["Date", "Weight, g", "Biomass, kg", "kg/m³"], (list(week.values()) for week in weeks))
    keys = ["feed", "need_kg", "left_kg", "runs_out_on", "order_kg", "order_by"]
    print_table(
        ["Feed", "Need, kg", "Left, kg", "Runs out", "Order, kg", "By"],
        ([one[key] for key in keys] for one in reply["feeds"]),
    )
    if any(one["left_kg"] is None for one in reply["feeds"]):
        print("To plan a feed's orders, record what you have with `feedctl feeds stocktake`.")
    for one in reply["tanks"]:
        if one["in_withdrawal"]:
            print(f"{one['tank']} is in withdrawal. {one['withdrawal']}")
    if unknown := [
        one["tank"] for one in reply["tanks"] if one["fish_count"] and one["water_temp_c"] is None
    ]:
        print(f"The best temperature is assumed for {', '.join(unknown)}: add a probe, or set water_temp_c.")


def _size(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _tank_row(one: dict[str, Any]) -> list[object]:
    def change(key: str) -> str | None:
        ends = [week[key] for week in one["ahead"]]
        return None if not ends or ends[0] is None else f"{_size(ends[0])} → {_size(ends[-1])}"

    target = (
        one["target_g"] and one["ahead"] and f"{one['target_g']:g} g: {one['target_on'] or 'not in 3 years'}"
    )
    changes = change("fish_weight_g"), change("density_kg_m3")
    return [one["tank"], one["fish_count"], *changes, target or None, one["hopper_days"], one["need_kg"]]
