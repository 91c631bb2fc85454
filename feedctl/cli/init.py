"""`feedctl init`: from plugged-in devices to a commented config."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from feedctl.cli.common import DEFAULT_CONFIG, ConfigOption
from feedctl.cli.prompts import number, question, say
from feedctl.errors import FeedctlError

if TYPE_CHECKING:
    from feedctl.devices.scan import Found

HEAD = """\
# feedctl's config. After a change: `feedctl check`, then `systemctl reload feedctl`.
timezone = {timezone}
{state_dir}# clock = "battery"  # the board has a battery clock and no time server

# Alarms must reach a person. Set one of these up, then try it with `feedctl test-alarm`.
# [alarms]
# webhook_url = "https://ntfy.sh/a-long-secret-name"
# webhook_format = "text"
# [mqtt]
# host = "192.168.1.10"
"""
TANK = """
[tanks.{name}]
species = {species}
fish_count = {fish_count}  # opening figures: keep them up with `feedctl stock`
fish_weight_g = {fish_weight_g}
pellet_mm = {pellet_mm}
meals = {meals}
probes = {probes}  # low oxygen or a temperature out of range postpones a meal
# daily_ration_g = 140  # your own figure, in place of the species table
# lean = 0  # from -1 for thrift to 1 for growth
"""
FEEDER = """\
max_rate_g_s = 2.0
# Nothing is fed until `feedctl calibrate feeder` has run, or this is given:
# full_speed_g_s = 5.0
"""


def init(
    port: Annotated[
        list[str] | None, typer.Option(help="A port to look on; else every serial adapter.")
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Find the devices by reading only, ask a few questions, and write a config."""
    from feedctl.config import load_config

    if config.exists():
        raise FeedctlError(f"{config} exists; edit it, or pass --config with a new name")
    config.parent.mkdir(parents=True, exist_ok=True)
    found = _find(port or sorted(map(str, Path("/dev/serial/by-path").glob("*"))))
    feeders = [one for one in found if one.kind in ("screw", "relay")]
    sensors = [one for one in found if one.kind == "vibration"]
    probes = {f"probe{n}": one for n, one in enumerate((o for o in found if o not in feeders + sensors), 1)}
    if not feeders:
        raise FeedctlError(
            "no feeder answered; check its power and cable, stop the service, or name it with --port"
        )

    state_dir = "" if config == DEFAULT_CONFIG else 'state_dir = "state"  # beside this file\n'
    text = HEAD.format(timezone=_toml(_ask_timezone()), state_dir=state_dir)
    tanks: dict[str, dict[str, Any]] = {}
    for feeder in feeders:
        say(f"\nThe tank with the {_described(feeder)}:")
        name, tank = _ask_tank(tanks, feeder)
        tanks[name] = tank | {
            "probes": _choose("Probes in its water", {k: _described(v) for k, v in probes.items()})
        }
        text += TANK.format(name=_toml(name), **{key: _toml(value) for key, value in tanks[name].items()})
        free = {str(n): one for n, one in enumerate(sensors, 1)}
        for key in _choose("Its vibration sensors", {key: _described(one) for key, one in free.items()}):
            sensors.remove(free[key])
            text += f"\n[[tanks.{_toml(name)}.vibration]]\n{_wiring(free[key])}"
        text += f"\n[tanks.{_toml(name)}.feeder]\ndriver = {_toml(feeder.kind)}\n{_wiring(feeder)}{FEEDER}"
    for name, probe in probes.items():
        if any(name in tank["probes"] for tank in tanks.values()):
            text += f"\n[probes.{name}]\npreset = {_toml(probe.kind)}\n{_wiring(probe)}"
    config.write_text(text, "utf-8")
    load_config(config)
    print(f"Wrote {config}. Next: `feedctl calibrate feeder TANK`, then `feedctl check`.")


def _find(ports: Sequence[str]) -> list["Found"]:
    import asyncio

    from feedctl.devices.scan import scan

    async def scan_all() -> list[Any]:
        return await asyncio.gather(*map(scan, ports))

    # udev gives an adapter more than one name by path.
    ports = list(
        {
            Path(port).resolve(): port if "://" in port else str(Path(port).absolute()) for port in ports
        }.values()
    )
    say(f"Looking on {len(ports)} ports. Nothing is written to any device.")
    found = []
    for port, result in zip(ports, asyncio.run(scan_all()), strict=True):
        devices = result if isinstance(result, list) else []
        for words in [_described(one) for one in devices] or [f"{port}: {result or 'nothing answered'}"]:
            say(f"  {words}")
        found += devices
    return found


def _ask_timezone() -> str:
    from feedctl.config.farm import zone_named

    here = str(Path("/etc/localtime").resolve()).partition("zoneinfo/")[2]
    return question("The farm's time zone", zone_named, "" if here.endswith("UTC") else here).key


def _ask_tank(tanks: dict[str, Any], feeder: "Found") -> tuple[str, dict[str, Any]]:
    from pydantic import ValidationError

    from feedctl.config.fields import checked_name, first_problem
    from feedctl.config.tank import TankConfig
    from feedctl.control.species import SPECIES

    def new_name(text: str) -> str:
        if text in tanks:
            raise ValueError("Another tank has that name.")
        return checked_name(text)

    def field(key: str, words: str, parse: Callable[[str], object], default: str = "") -> None:
        def checked(text: str) -> object:
            try:
                TankConfig.model_validate(known | {key: parse(text), "feeder": {"port": feeder.port}})
            except ValidationError as error:
                raise ValueError(first_problem(error)) from None
            return parse(text)

        known[key] = question(words, checked, default)

    name = question("Its name", new_name, f"t{len(tanks) + 1}")
    known: dict[str, Any] = {"fish_count": 1, "fish_weight_g": 1, "pellet_mm": 1, "meals": []}
    field("species", f"Species ({', '.join(SPECIES)})", str, next((t["species"] for t in tanks.values()), ""))
    field("fish_count", "How many fish", lambda text: round(number(text)))
    field("fish_weight_g", "The weight of one, in grams", number)
    field("pellet_mm", "Pellet size in mm", number)
    field("meals", "Meal times, or none", _words, "08:00 16:00")
    return name, known


def _choose(words: str, choices: dict[str, str]) -> list[str]:
    def known(text: str) -> list[str]:
        if not set(_words(text)) <= set(choices):
            raise ValueError(f"Choose from {', '.join(choices)}, or none.")
        return list(dict.fromkeys(_words(text)))

    for key, described in choices.items():
        say(f"  {key}: {described}")
    return question(f"{words}, or none", known, next(iter(choices))) if choices else []


def _words(text: str) -> list[str]:
    return [] if text.lower() == "none" else text.replace(",", " ").split()


def _described(found: "Found") -> str:
    kind = {"vibration": "vibration sensor", "screw": "screw feeder", "relay": "relay"}.get(found.kind)
    return f"{kind or f'{found.kind} probe'} on {found.port}, address {found.address}"


def _wiring(found: "Found") -> str:
    return f"port = {_toml(found.port)}\naddress = {found.address}\nbaud = {found.baud}\n"


def _toml(value: object) -> str:
    """JSON's strings, numbers and lists are TOML's too."""
    return json.dumps(value, ensure_ascii=False)
