"""The command that changes a tank's settings."""

from typing import Annotated, Any

import typer

from feedctl.cli.client import ask
from feedctl.cli.common import (
    DEFAULT_CONFIG,
    ConfigOption,
    JsonOption,
    Note,
    Tank,
    answer,
    print_json,
    print_table,
    to_the_minute,
)
from feedctl.cli.records import Sure, ask_to_record, holds, way_back
from feedctl.errors import BadValueError


def set_(
    tank: Tank,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY VALUE]...", help="A config key and its value; none clears it."),
    ] = None,
    note: Note = "",
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
    sure: Sure = False,
) -> None:
    """Change a tank's settings, at once and for good. With no key, list them.

    Give keys that must agree in one command: feedctl set t1 meals 08:00 16:00 shares 60 40
    """
    if not words:
        settings = ask(config, "list-settings", "ledger", tank=tank)["settings"]
        if json:
            print_json(settings)
        else:
            print_table(
                ["key", "value", "from"],
                ([key, one["text"], source_of(one)] for key, one in settings.items()),
            )
        return
    reply = ask_to_record(config, "set", sure, tank=tank, values=_values(words), note=note)
    if "fish_count" in reply:
        answer(reply, json, f"{holds(reply)} {way_back(reply)}")
    elif reply["id"] is None:
        answer(reply, json, f"{tank} has that setting already.")
    else:
        figures = f"The day's ration is {reply['ration_today_g']:.10g} g, and its cap {reply['cap_today_g']:.10g} g."
        waits = " Its devices and models take the change when this meal ends." * reply["waits"]
        answer(reply, json, f"{tank}: {reply['summary']}.\n{figures}{waits} {way_back(reply)}")


def source_of(setting: dict[str, Any]) -> str:
    if setting["source"] == "config":
        return "the config"
    when = to_the_minute(setting["time"])
    return f"set on the {setting['origin']}, {when}; the config has {setting['config_text']}"


def _values(words: list[str]) -> dict[str, str]:
    """A value runs up to the next key, so that a list needs no quotes. KEY=VALUE is taken too."""
    from feedctl.config.settings import key_named, settable

    values: dict[str, list[str]] = {}
    key = None
    for word in words:
        if word.startswith("--"):
            raise BadValueError(f"there is no option {word[:60]} (see --help)")
        name, equals, value = word.partition("=")
        is_key = name.lower().replace("-", "_") in settable() or "_" in name
        if key is None or (values[key] and is_key):
            if (key := key_named(name)) in values:
                raise BadValueError(f"{key} is given twice; give it once")
            values[key] = [value] if equals and value else []
        elif word != "=":
            values[key].append(word)
    if key and not values[key]:
        raise BadValueError(f"{key} needs a value; write none to clear it")
    return {key: " ".join(parts) for key, parts in values.items()}
