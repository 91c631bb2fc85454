"""Records as people and other programs see them: flat JSON, with units in the names."""

from datetime import datetime, tzinfo
from typing import Any

from feedctl.control.alarms import Alarm
from feedctl.control.ration.stock import StockRecord
from feedctl.control.records import MealRecord
from feedctl.control.schedule import slots_of


def stamp(wall_s: float | None, zone: tzinfo) -> str | None:
    return None if wall_s is None else datetime.fromtimestamp(wall_s, zone).isoformat(timespec="milliseconds")


def rounded(value: float | None, digits: int = 1) -> float | None:
    return None if value is None else round(value, digits)


def meal_view(meal: MealRecord, zone: tzinfo) -> dict[str, Any]:
    return {
        "id": meal.id,
        "tank": meal.tank,
        "time": stamp(meal.ended_s or meal.started_s, zone),
        "started": stamp(meal.started_s, zone),
        "ended": stamp(meal.ended_s, zone),
        "grams": round(meal.grams, 2),
        "reason": meal.reason,
        "why": meal.reason and meal.reason.words,
        "note": meal.note,
        "kind": meal.kind,
        "served": meal.served,
        "slot": f"{meal.slot_day} {meal.slot:%H:%M}" if meal.slot is not None else None,
        "slots": len(slots_of(meal)),
        "ration_g": rounded(meal.ration_g),
        "cap_g": rounded(meal.cap_g),
        "feed": meal.feed,
        "policy": meal.policy,
        "trial_group": meal.trial_group,
        "medicine": meal.medicine,
        "saved_g": rounded(meal.saved_g),
        "response": meal.response,
        "likely_waste_g": rounded(meal.likely_waste_g),
        "saw": meal.saw,
    }


def alarm_view(alarm: Alarm, zone: tzinfo) -> dict[str, Any]:
    active = alarm.cleared_s is None
    notice = alarm.id if alarm.notices == 1 else f"{alarm.id}-{alarm.notices}"
    return {
        "id": notice if active else f"{alarm.id}-cleared",
        "alarm": alarm.id,
        "tank": alarm.tank,
        "time": stamp(alarm.cleared_s or alarm.told_s or alarm.raised_s, zone),
        "since": stamp(alarm.raised_s, zone),
        "kind": alarm.kind,
        "state": "raised" if active else "cleared",
        "active": active,
        "acknowledged": alarm.acknowledged,
        "message": alarm.message if active else f"Cleared: {alarm.detail}",
    }


def stock_view(record: StockRecord) -> dict[str, Any]:
    return {
        "id": record.id,
        "tank": record.tank,
        "date": record.day.isoformat(),
        "change": record.change,
        "count": record.count,
        "weight_g": rounded(record.weight_g),
        "cv_pct": record.cv_pct,
        "batch": record.batch,
        "note": record.note,
        "undone": record.undone,
    }
