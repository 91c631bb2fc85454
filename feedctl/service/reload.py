"""Takes a new config, and touches only what has changed.

Settings, feeds and loops hold at once. A tank that is added, removed, renamed or rewired is replaced between its own
meals. Only the sections that all tanks share restart the whole farm.
"""

import asyncio
from contextlib import suppress
from pathlib import Path

from feedctl.config import Config
from feedctl.config.tank import TankConfig
from feedctl.service.context import CHANGE_IN_PLACE
from feedctl.service.farm import Farm

BUS_KEYS = {"driver", "port", "address", "channel", "baud", "reply_ms", "boot_ms"}


def shared_part(config: Config) -> object:
    """While this stays the same, the farm and its adapters go on running."""
    sections = {name: getattr(config, name) for name in Config.model_fields if name not in CHANGE_IN_PLACE}
    topics = {name: loop.inhibit_topic for name, loop in config.loops.items() if loop.inhibit_topic}
    files = {}  # a token, a password or a certificate is read only as the farm starts
    for key, value in (*config.page, *(config.mqtt or ())):
        if isinstance(value, Path):
            with suppress(OSError):
                files[key] = value.stat().st_ctime_ns
    return sections, topics, files


def _wiring_of(tank: TankConfig) -> object:
    """What the buses and the roster know of a tank."""
    feeder = tank.feeder and tank.feeder.model_dump(include=BUS_KEYS)
    return feeder, tank.vibration, bool(tank.watch_only), tank.renamed_from


def _settings_of(config: Config, tank: TankConfig) -> object:
    return tank, config.feeds.get(tank.feed or ""), config.loops.get(tank.loop or "")


async def begin(farm: Farm, written: Config) -> None:
    """Applies all that need not wait. `written` has the same `shared_part` as the farm's config."""
    before = {
        name: _settings_of(farm.config, tank.state.settings.written) for name, tank in farm.tanks.items()
    }
    farm.context.written = written
    farm.config.feeds.update(written.feeds)  # those that have gone stay until no tank uses them
    farm.config.loops.update(written.loops)
    farm.leaving |= {
        name
        for name, tank in farm.tanks.items()
        if name not in written.tanks or _wiring_of(tank.config) != _wiring_of(written.tanks[name])
    }
    if farm.leaving or farm.roster.needs_reload or written.tanks.keys() != farm.tanks.keys():
        # The roster will be read again, and may then give these another history.
        farm.leaving |= {
            name
            for name, tank in farm.tanks.items()
            if farm.roster.is_in_doubt(name) or tank.config.renamed_from in farm.leaving
        }
    for name, tank in farm.tanks.items():
        if name not in farm.leaving and _settings_of(written, written.tanks[name]) != before[name]:
            farm.roster.follow(name)
            farm.follow_settings(tank)
            await asyncio.sleep(0)  # a tick that is due does not wait for the whole farm


async def finish(farm: Farm) -> bool:
    """Applies the rest. Returns False while some tank must wait for a meal to end, or for the ledger."""
    written = farm.context.written
    if farm.leaving or written.tanks.keys() != farm.tanks.keys():
        if any(farm.tanks[name].meal_run for name in farm.leaving) or not farm.context.writer.is_written:
            return False
        await farm.replace_leaving()
    for section in CHANGE_IN_PLACE:
        in_force = getattr(farm.config, section)
        kept = {name: in_force[name] for name in getattr(written, section)}
        in_force.clear()
        in_force.update(kept)
    for tell in farm.on_new_config:
        tell()
    return True
