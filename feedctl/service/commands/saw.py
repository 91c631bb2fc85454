"""Records what a person saw of a meal, which is the only ground truth that a farm has."""

from dataclasses import replace
from typing import ClassVar

from feedctl.config.fields import Json
from feedctl.control.records import Kind, MealRecord, Seen
from feedctl.service.commands.base import Command, Origin, Record, RefusedError
from feedctl.service.farm import Farm
from feedctl.service.state import outcomes
from feedctl.service.status import profile_of
from feedctl.service.tank.loop import Tank
from feedctl.store.entries import Entry, EntryKind

NOT_SERVED_BY_FEEDCTL = (Kind.CALIBRATION, Kind.HAND, Kind.UNASKED)


class Saw(Record):
    """A second word on the same meal takes the place of the first."""

    origin: ClassVar[Origin] = Origin.BROKER
    saw: Seen
    meal: str | None = None  # its id; the last meal, if not given

    async def run(self, farm: Farm) -> Json:
        tank = farm.tank(self.tank)
        meal = _meal_of(tank, self.meal)
        _note(tank, meal, self.saw)
        figures = {"meal": meal.id, "saw": self.saw}
        entry = tank.state.enter(EntryKind.SAW, self._origin, figures, id=f"{meal.id}-saw", day=meal.day)
        await farm.context.writer.commit()
        profile = profile_of(tank)
        return {"id": entry.id, "meal": meal.id, "lean": profile["lean"], "message": profile["message"]}


async def retract_seen(tank: Tank, entry: Entry) -> None:
    _note(tank, _meal_of(tank, entry.figures["meal"]), None)


def _meal_of(tank: Tank, meal_id: str | None) -> MealRecord:
    if tank.meal_run:
        raise RefusedError(f"{tank.name} is being fed; say what you saw once the meal has ended")
    given = (one for one in reversed(tank.state.meals) if one.grams and one.kind not in NOT_SERVED_BY_FEEDCTL)
    if meal := next((one for one in given if meal_id in (None, one.id)), None):
        return meal
    which = f" {meal_id[:60]!r}" if meal_id else ""
    raise RefusedError(f"{tank.name} has had no recent meal{which}; see `feedctl history`")


def _note(tank: Tank, meal: MealRecord, seen: Seen | None) -> None:
    tank.state.note_seen(replace(meal, saw=seen), was=meal.saw)
    outcomes.alarm_if_untrusted(tank.state, tank.context.alarms, needs_look=False)


COMMANDS: dict[str, type[Command]] = {"saw": Saw}
