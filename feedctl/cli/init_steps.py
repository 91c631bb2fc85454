"""The steps of `feedctl init`: from plugged-in devices to a commented config."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import time
from pathlib import Path

from pydantic import ValidationError

from feedctl.cli.init_media import MediaQuestions
from feedctl.cli.init_scan import Found, scan
from feedctl.cli.prompts import number, optional_question, question, say
from feedctl.config.devices import PRESETS
from feedctl.config.farm import zone_named
from feedctl.config.fields import Json, checked_name, first_problem
from feedctl.config.meals import EXAMPLE
from feedctl.config.tank import TankConfig
from feedctl.control.capacity import shortfall, suggested_rate_g_s
from feedctl.control.ration.species import SPECIES
from feedctl.devices.drivers import FEEDERS, SENSORS
from feedctl.devices.port import PortError
from feedctl.errors import FeedctlError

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
species = "{tank.species}"
fish_count = {tank.fish_count}  # opening figures: keep them up with `feedctl stock`
fish_weight_g = {tank.fish_weight_g:g}
pellet_mm = {tank.pellet_mm:g}
meals = {meals}  # times, or windows like "every 15 min from 06:00 to 22:00"
probes = {probes}  # low oxygen or a temperature out of range postpones a meal
# daily_ration_g = 140  # your own figure, in place of the species table
# lean = 0  # from -1 for thrift to 1 for growth
"""
SENSOR = """
[[tanks.{name}.vibration]]
{wiring}
"""
FEEDER = """
[tanks.{name}.feeder]
driver = "{kind}"
{wiring}
max_rate_g_s = {rate_g_s:g}
# Nothing is fed until `feedctl calibrate feeder` has run, or this is given:
# full_speed_g_s = 5.0
"""
PROBE = """
[probes.{name}]
preset = "{kind}"
{wiring}
"""
KINDS = {name: driver.spec.name for name, driver in (SENSORS | FEEDERS).items()}


def find_devices(names: Sequence[str]) -> list[Found]:
    # udev gives an adapter more than one name by path.
    ports = {Path(name).resolve(): name if "://" in name else str(Path(name).absolute()) for name in names}

    async def scan_all() -> list[list[Found] | PortError]:
        return await asyncio.gather(*map(scan, ports.values()))

    if not ports:
        raise FeedctlError("no serial adapter is plugged in; check the cables, or name a port with --port")
    say(f"Looking on {len(ports)} ports. Nothing is written to any device.")
    found = []
    for port, result in zip(ports.values(), asyncio.run(scan_all()), strict=True):
        devices = result if isinstance(result, list) else []
        for words in [_described(one) for one in devices] or [f"{port}: {result or 'nothing answered'}"]:
            say(f"  {words}")
        found += devices
    return found


def interview(found: Sequence[Found], own_state_dir: bool) -> str:
    """The config's text, with a tank for each feeder."""
    sensors = {str(n): one for n, one in enumerate((one for one in found if one.kind in SENSORS), 1)}
    probes = {f"probe{n}": one for n, one in enumerate((one for one in found if one.kind in PRESETS), 1)}
    feeders = [one for one in found if one not in (*sensors.values(), *probes.values())]
    if not feeders:
        raise FeedctlError(
            "no feeder answered; check its power and cable, stop the service, or name it with --port"
        )
    state_dir = 'state_dir = "state"  # beside this file\n' if own_state_dir else ""
    text = HEAD.format(timezone=_toml(_ask_timezone()), state_dir=state_dir)
    names: list[str] = []
    tanks: list[tuple[str, TankConfig, Found]] = []  # each with its sections, but for the feeder's
    used_probes: dict[str, Found] = {}
    species = ""
    for feeder in feeders:
        say(f"\nThe tank with the {_described(feeder)}:")
        names.append(_ask_name(names))
        name, tank = _toml(names[-1]), _ask_tank(feeder, species)
        species, own_probes = tank.species, _choose("Probes in its water", probes)
        used_probes |= {key: probes[key] for key in own_probes}
        meals = [f"{meal:%H:%M}" if isinstance(meal, time) else str(meal) for meal in tank.meals]
        sections = TANK.format(name=name, tank=tank, meals=_toml(meals), probes=_toml(own_probes))
        for key in _choose("Its vibration sensors", sensors):
            sections += _section(SENSOR, name, sensors.pop(key))
        tanks.append((sections, tank, feeder))
    rates_g_s = [_ask_rate(name, tank) for name, (_, tank, _) in zip(names, tanks, strict=True)]
    media = MediaQuestions()
    for name, (sections, _, feeder), rate_g_s in zip(map(_toml, names), tanks, rates_g_s, strict=True):
        text += sections + _section(FEEDER, name, feeder, rate_g_s=rate_g_s) + media.sections(name)
    return text + "".join(_section(PROBE, key, probe) for key, probe in used_probes.items())


def _ask_timezone() -> str:
    here = str(Path("/etc/localtime").resolve()).partition("zoneinfo/")[2]
    return question("The farm's time zone", zone_named, "" if here.endswith("UTC") else here).key


def _ask_name(taken: Sequence[str]) -> str:
    def new_name(text: str) -> str:
        if text in taken:
            raise ValueError("Another tank has that name.")
        return checked_name(text)

    return question("Its name", new_name, f"t{len(taken) + 1}")


def _ask_tank(feeder: Found, usual_species: str) -> TankConfig:
    """Each answer is checked at once, in a tank whose later figures are placeholders."""
    keys: Json = {"fish_count": 1, "fish_weight_g": 1, "pellet_mm": 1, "meals": []}
    keys["feeder"] = {"port": feeder.port}

    def ask(key: str, words: str, parse: Callable[[str], object], default: str = "") -> TankConfig:
        def checked(text: str) -> TankConfig:
            keys[key] = parse(text)
            try:
                return TankConfig.model_validate(keys)
            except ValidationError as error:
                raise ValueError(first_problem(error)) from None

        return question(words, checked, default)

    ask("species", f"Species ({', '.join(SPECIES)})", str, usual_species)
    ask("fish_count", "How many fish", lambda text: _figure(text, "fish"))
    ask("fish_weight_g", "The weight of one, in grams", lambda text: _figure(text, "g"))
    ask("pellet_mm", "Pellet size in mm", lambda text: _figure(text, "mm"))
    return ask("meals", f'Meal times, a window like "{EXAMPLE}", or none', _meals, "08:00 16:00")


def _ask_rate(name: str, tank: TankConfig) -> float:
    ration_g = tank.rules.species.daily_g(tank.fish_count, tank.fish_weight_g)
    rate_g_s = suggested_rate_g_s(ration_g, tank.timetable.shares)

    def positive(text: str) -> float:
        if not (figure := _figure(text, "g/s")):
            raise ValueError("The rate must be over 0.")
        return figure

    say(f"\nBy the species table, {name} needs about {ration_g:,.0f} g a day.")
    words = "The most that its feeder may give, in grams a second"
    rate_g_s = optional_question(words, positive, f"{rate_g_s:g}")
    if short := shortfall(ration_g, tank.timetable.shares, tank.gap_s, lambda g: g / rate_g_s, listens=True):
        say(f"{short.words} {short.fix}")
    return rate_g_s


def _figure(text: str, unit: str) -> float:
    if re.match(r"[1-9]\d{0,2}[., ]\d{3}(?!\d)", text):
        raise ValueError("That can be read in two ways. Type it like 1200 or 1.2.")
    return number(text, unit)


def _choose(words: str, choices: Mapping[str, Found]) -> list[str]:
    def known(text: str) -> list[str]:
        if not set(_words(text)) <= set(choices):
            raise ValueError(f"Choose from {', '.join(choices)}, or none.")
        return list(dict.fromkeys(_words(text)))

    for key, device in choices.items():
        say(f"  {key}: {_described(device)}")
    return question(f"{words}, or none", known, next(iter(choices))) if choices else []


def _words(text: str) -> list[str]:
    """`4 pm` is one word."""
    return [word for word in re.findall(r"[^\s,;]+(?: [ap]m)?", text.lower()) if word != "none"]


def _meals(text: str) -> list[str]:
    """A window has spaces in it, so only a comma or a semicolon parts it from other meals."""
    parts = re.split(r"[,;]", text.lower().replace('"', ""))
    return [meal for part in parts for meal in ([part] if "every" in part else _words(part))]


def _described(found: Found) -> str:
    return f"{KINDS.get(found.kind, f'{found.kind} probe')} on {found.port}, address {found.address}"


def _section(template: str, name: str, device: Found, **fields: float) -> str:
    wiring = f"port = {_toml(device.port)}\naddress = {device.address}\nbaud = {device.baud}"
    if device.kind in list(SENSORS)[1:]:  # the first is the default
        wiring = f"driver = {_toml(device.kind)}\n{wiring}"
    return template.format(name=name, kind=device.kind, wiring=wiring, **fields)


def _toml(value: object) -> str:
    """Formats a value as TOML. JSON's strings and lists are valid TOML."""
    return json.dumps(value, ensure_ascii=False)
