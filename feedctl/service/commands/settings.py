"""Changes a tank's settings while it runs, and lists them."""

import asyncio
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import structlog
from pydantic import Field

from feedctl.config.fields import Json
from feedctl.config.settings import (
    STOCK_KEYS,
    key_named,
    settable,
    values_of,
    with_alternatives_cleared,
    with_values,
)
from feedctl.config.tank import TankConfig
from feedctl.config.typed import parsed
from feedctl.control.ration import plausibility
from feedctl.errors import BadValueError
from feedctl.service.commands.base import Command, Note, Record, RefusedError
from feedctl.service.commands.stock import RecordStock
from feedctl.service.farm import Farm
from feedctl.service.state.config_figures import config_question
from feedctl.service.tank.loop import Tank
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.settings import FROM_THE_FILE, newest_by_key, values_in
from feedctl.store.views import rounded, stamp

log = structlog.get_logger()

DESCRIBING = ("type", "minimum", "maximum")


class Set(Record):
    """One change, of one key or of several that must agree. A key that would stay as it is makes no entry."""

    values: Annotated[dict[str, Any], Field(min_length=1, max_length=100)]
    note: Note = ""

    async def run(self, farm: Farm) -> Json:
        schemas = await asyncio.to_thread(settable)
        named = {key_named(key): value for key, value in self.values.items()}
        values = {key: parsed(key, schemas[key], value) for key, value in named.items()}
        if values.keys() & STOCK_KEYS:
            return await self._record_stock(farm, values)
        state, written = farm.tank(self.tank).state, farm.context.written
        if self.tank in farm.leaving:
            raise RefusedError(f"{self.tank} is taking a new config; try again when its meal has ended")
        values = with_alternatives_cleared(values)
        old = state.config  # without any figure of the file that is in doubt
        new = with_values(written, self.tank, values_in(state.settings.sources) | values)
        before, after, in_file = values_of(old), values_of(new), values_of(written.tanks[self.tank])
        keys = [key for key in values if after[key] != before[key]]
        figures = {
            name: {key: source[key] for key in keys}
            for name, source in (("values", after), ("was", before), ("written", in_file))
        }
        entry = None
        if keys:
            sizes_ration = not vars(new.figures).keys().isdisjoint(keys)
            self.stop_unless_sure(*_questions(farm.tank(self.tank), new, sizes_ration))
            entry = state.enter(EntryKind.SETTING, self._origin, figures, self.note)
            if sizes_ration:
                state.confirm_figures(new.figures)
            farm.follow_settings(farm.tank(self.tank))
            log.info("setting changed", tank=self.tank, origin=self._origin, change=entry.summary)
        await farm.context.writer.commit()
        if farm.tank(self.tank).is_outdated:
            await farm.restart_outdated()
        tank = farm.tank(self.tank)
        tank.update(now := farm.context.now())
        return {
            "id": entry and entry.id,
            "tank": tank.name,
            "values": figures["values"],
            "was": figures["was"],
            "summary": entry and entry.summary,
            "waits": tank.is_outdated and farm.on_duty,
            "ration_today_g": rounded(tank.ration.today.ration_g),
            "cap_today_g": rounded(tank.ration.today.cap_g),
            "next_meal": stamp(tank.readiness(now).next_meal_s, farm.config.timezone),
        }

    async def _record_stock(self, farm: Farm, values: Json) -> Json:
        """A count or a weight goes out of date by itself, so it is a stock record."""
        (key, value), *others = values.items()
        if others or value is None:
            raise BadValueError("fish_count and fish_weight_g are stock records; give one number, on its own")
        farm.context.written.require_tank(self.tank)
        checked = getattr(with_values(farm.context.written, self.tank, values), key)
        figure = {"change": "count", "count": checked}
        if key == "fish_weight_g":
            figure = {"change": "weighing", "weight_g": checked}
        record = RecordStock(tank=self.tank, sure=self.sure, note=self.note, **figure)
        record._origin = self._origin
        return await record.run(farm)


def _questions(tank: Tank, new: TankConfig, sizes_ration: bool) -> list[str | None]:
    before = tank.state.basis
    if sizes_ration:
        ration = config_question(tank.context, tank.state, new.figures)
    else:
        after = replace(
            before, rules=replace(before.rules, species=new.rules.species), temp_c=new.water_temp_c
        )
        ration = plausibility.question(plausibility.ration_doubts(before, after), before, after)
    usual = new.model_copy(update=dict.fromkeys(vars(new.water_limits))).water_limits
    return [ration, new.water_limits.question(tank.config.water_limits, usual)]


async def retract_setting(tank: Tank, entry: Entry) -> None:
    """Each key goes back to the change before this one, or to the file."""
    state, written, undone = tank.state, tank.context.written, replace(entry, undone=True)
    if tank.name not in written.tanks:
        raise RefusedError(f"{tank.name} has left the config")
    rest = [undone if one.id == entry.id else one for one in state.setting_entries]
    try:
        new = with_values(written, tank.name, values_in(newest_by_key(rest)))
    except BadValueError as error:
        first = "edit the config" if entry.origin == FROM_THE_FILE else "undo any later change"
        raise RefusedError(f"without that change, {error}. Use `feedctl set`, or {first} first") from None
    values, in_no_doubt = values_of(new), state.saved.accepted == state.settings.tank.figures
    if in_no_doubt and entry.figures["was"].items() <= values.items():  # these figures have been fed before
        state.confirm_figures(new.figures)
    state.write_entry(undone)
    tank.follow_settings()


class ListSettings(Command):
    changes: ClassVar[bool] = False
    tank: str

    async def run(self, farm: Farm) -> Json:
        schemas, tank, settings = await asyncio.to_thread(settable), farm.tank(self.tank), {}
        views = tank.state.settings.views(farm.config.timezone, schemas)
        worked_out = vars(tank.config.water_limits) | {  # what holds where the key is not set
            "gap_min": tank.config.gap_s / 60,
            "max_daily_g": tank.ration.today.cap_g,
            "pellet_mm": tank.state.feed.pellet_mm,
        }
        for key, schema in schemas.items():
            if key in views and key not in STOCK_KEYS:
                choices = (
                    list(farm.config.feeds) if key == "feed" else schema.get("items", schema).get("enum")
                )
                settings[key] = views[key] | {name: schema[name] for name in DESCRIBING if name in schema}
                settings[key] |= {} if choices is None else {"choices": choices}
                settings[key] |= {"in_force": rounded(worked_out[key])} if key in worked_out else {}
        return {"tank": tank.name, "settings": settings}


COMMANDS: dict[str, type[Command]] = {"set": Set, "list-settings": ListSettings}
