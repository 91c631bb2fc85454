"""A tank's meals, entries and alarms as one list, newest first."""

from collections.abc import Collection
from datetime import tzinfo
from enum import StrEnum
from typing import Any

from feedctl.control.alarms import Alarm
from feedctl.control.records import Kind, MealRecord
from feedctl.store.entries import Entry, entry_view
from feedctl.store.ledger import Ledger
from feedctl.store.views import alarm_view, meal_view, stamp


class Item(StrEnum):
    MEAL = "meal"
    RECORD = "record"
    ALARM = "alarm"


# Feed by hand is shown by its entry, which can be undone.
_MEALS = f"ended_s IS NOT NULL AND kind NOT IN ('{Kind.CALIBRATION}', '{Kind.HAND}')"


def timeline(
    ledger: Ledger, tank: str, zone: tzinfo, items: Collection[Item], before_s: float, last: int
) -> list[dict[str, Any]]:
    """Each is as its own listing shows it, with `item` for which it is, and `at` for its place in the list."""
    found: list[tuple[float, Item, dict[str, Any]]] = []
    if Item.MEAL in items:
        meals = ledger.select(
            MealRecord, f"tank = ? AND started_s < ? AND {_MEALS}", tank, before_s, last=last
        )
        found += [(one.started_s, Item.MEAL, meal_view(one, zone)) for one in meals]
    if Item.RECORD in items:
        entries = ledger.select(Entry, "tank = ? AND entered_s < ?", tank, before_s, last=last)
        found += [(one.entered_s, Item.RECORD, entry_view(one, zone)) for one in entries]
    if Item.ALARM in items:
        for one in ledger.select(Alarm, "tank = ? AND raised_s < ?", tank, before_s, last=last):
            found.append((one.raised_s, Item.ALARM, alarm_view(one, zone) | {"message": one.detail}))
    found.sort(key=lambda one: one[0])
    return [view | {"item": item, "at": stamp(at_s, zone)} for at_s, item, view in reversed(found[-last:])]
