"""Commands that operate the running daemon."""

from typing import Annotated, Any

import typer

from feedctl.cli.client import ask
from feedctl.cli.common import (
    DEFAULT_CONFIG,
    AnyTank,
    ConfigOption,
    JsonOption,
    Tank,
    answer,
    print_json,
    print_table,
    to_the_minute,
)
from feedctl.cli.models import standing_lines
from feedctl.cli.settings import source_of

WATER_UNITS = {"do_mg_l": "mg/L O₂", "water_temp_c": "°C", "ph": "pH"}


def feed(
    tank: Tank,
    grams: Annotated[float | None, typer.Option(help="Lower the meal's cap to this.")] = None,
    fixed: Annotated[
        bool, typer.Option("--fixed", help="Give exactly --grams, as for medicated feed.")
    ] = False,
    again: Annotated[bool, typer.Option("--again", help="Waive the gap since the last meal.")] = False,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Start a meal. Appetite ends it."""
    meal = ask(config, "feed", tank=tank, grams=grams, fixed=fixed, again=again)
    answer(meal, json, f"Feeding {tank}, up to {meal['cap_g']:g} g.")


def stop(tank: AnyTank = None, config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """End the running meal. Later meals are still served."""
    reply = ask(config, "stop", tank=tank)
    answer(
        reply, json, f"Stopped {', '.join(reply['stopped'])}." if reply["stopped"] else "No meal was running."
    )


def pause(tank: AnyTank = None, config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """End the running meal, and serve none until `resume`."""
    reply = ask(config, "pause", "ledger", tank=tank)
    answer(reply, json, f"Paused {', '.join(reply['paused'])}.")


def resume(
    tank: AnyTank = None,
    new_feeder: Annotated[bool, typer.Option("--new-feeder", help="The tank's feeder was replaced.")] = False,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """End a pause, and clear a jam."""
    reply = ask(config, "resume", "devices", tank=tank, new_feeder=new_feeder)
    faults = [f"{name} still cannot be fed: {fault}" for name, fault in reply["faults"].items()]
    answer(reply, json, "\n".join([f"Resumed {', '.join(reply['resumed'])}.", *faults]))


def acknowledge(
    tank: AnyTank = None, config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False
) -> None:
    """Mark alarms as seen. Each clears when its cause has gone."""
    reply = ask(config, "acknowledge", tank=tank)
    answer(reply, json, f"Alarms acknowledged: {len(reply['acknowledged'])}.")


def status(tank: AnyTank = None, config: ConfigOption = DEFAULT_CONFIG, json: JsonOption = False) -> None:
    """Show each tank, where today's figures came from, and the alarms."""
    reply = ask(config, "status", tank=tank)
    if json:
        print_json(reply)
        return
    tanks = reply["tanks"]
    print_table(
        ["Tank", "State", "Fed", "Target", "Cap", "Next meal", "Water"],
        (
            [
                name,
                one["state"],
                *(f"{one[f'{key}_today_g']:.0f} g" for key in ("fed", "target", "cap")),
                to_the_minute(one["next_meal"], year=False),
                _water(one),
            ]
            for name, one in tanks.items()
        ),
    )
    for name, one in tanks.items():
        print(f"{name}:", *_details(one), sep="\n  ")
    for alarm in reply["alarms"] + [alarm for one in tanks.values() for alarm in one["alarms"]]:
        print(f"ALARM {alarm['tank'].lstrip('_')}{' (seen)' * alarm['acknowledged']}: {alarm['message']}")


def _water(tank: dict[str, Any]) -> str:
    return ", ".join(f"{tank[key]:.1f} {unit}" for key, unit in WATER_UNITS.items() if key in tank)


def _details(tank: dict[str, Any]) -> list[str]:
    expected = "" if tank["expected_today_g"] is None else f"{tank['expected_today_g']:.0f} g, from "
    lines = [
        f"{tank['fish_count']} fish of {tank['fish_weight_g']:g} g, on {tank['feed']} feed",
        f"Ration from {tank['ration_source']}; cap is {tank['cap_source']}",
        *(f"{key} = {one['text']}: {source_of(one)}" for key, one in tank["settings"].items()),
        f"Expected intake: {expected}{tank['expected_source']}",
    ]
    if tank["feed_due"] not in (None, tank["feed"]):
        lines.append(f"Fish of this weight are due for {tank['feed_due']}, {tank['pellet_due_mm']:g} mm")
    lines += [f"{one['kind'].capitalize()} {one['id']}: {one['summary']}" for one in tank["treatments"]]
    if tank["in_withdrawal"]:
        lines.append(f"IN WITHDRAWAL. {tank['withdrawal']}")
    if course := tank["course"]:
        lines.append(f"Today's dose: {course['given_today_g']:.0f} of {course['dose_g']:.0f} g given")
    if meal := tank["meal"]:
        lines.append(f"Now: {tank['meal_g']:g} g of up to {meal['cap_g']:g} g. {meal['doing']}")
    elif last := tank["last_meal"]:
        lines.append(
            f"Last meal: {to_the_minute(last['started'], year=False)}, "
            f"{'at most ' * (last['reason'] == 'interrupted')}{last['grams']:.0f} g. {last['why']}"
        )
    if tank["held"] and not tank["waiting_for"]:
        until = tank["held_until"] and f" until {to_the_minute(tank['held_until'], year=False)}"
        lines.append(f"Cannot be fed{until or ''}: {tank['held']}")
    if tank["stop_unconfirmed"]:
        lines.append("The feeder has not confirmed its last stop: go and look")
    if tank["waiting_for"]:
        lines.append(f"A meal is waiting: {tank['waiting_for']}")
    if signals := tank["signals"]:
        lines.append(f"Profile: {tank['profile']['message']}")
        lines += ["Signals:", *(f"  {source}: {each['message']}" for source, each in signals.items())]
    return [*lines, "Models:", *(f"  {line}" for line in standing_lines(tank["models"]))]
