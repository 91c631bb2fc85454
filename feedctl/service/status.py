"""A tank as `status`, MQTT and the page show it."""

from datetime import tzinfo
from typing import TYPE_CHECKING, Any

from feedctl.control.records import Kind, Moment
from feedctl.service.models.deployment import Seat
from feedctl.store.views import alarm_view, meal_view, rounded, stamp

if TYPE_CHECKING:
    from feedctl.service.tank.loop import Tank


def _activity(tank: "Tank", now: Moment) -> str:
    book, watch = tank.book, tank.watch
    if tank.serving:
        return "calibrating" if tank.serving.record.kind is Kind.CALIBRATION else "feeding"
    states = {
        "empty": not book.stock.fish_count,
        "watching": watch is None,
        "paused": book.memory.paused,
        "fasting": book.fasting_on(now.day),
        "fault": watch and watch.known.is_set() and (watch.fault or watch.curve is None),
        "waiting": tank.timetable.waiting,
    }
    return next((name for name, holds in states.items() if holds), "idle")


def state_of(tank: "Tank", now: Moment) -> dict[str, Any]:
    """What changes seldom, apart from the grams during a meal."""
    zone, book, serving = tank.station.config.timezone, tank.book, tank.serving
    plan, slot, waiting = tank.ration.today(now), tank.timetable.next_slot(), tank.timetable.waiting
    eating_g = serving.grams if serving and serving.record.kind is not Kind.CALIBRATION else 0.0
    alarms = tank.station.alarms.active(tank.name)
    return {
        "time": stamp(now.wall_s, zone),
        "state": _activity(tank, now),
        "paused": book.memory.paused,
        "fed_today_g": rounded(book.fed_today_g(now) + eating_g),
        "ration_today_g": rounded(plan.ration_g),
        "cap_today_g": rounded(plan.cap_g),
        "expected_today_g": rounded(plan.expectation.grams),
        "next_meal": stamp(slot.due_s if slot else None, zone),
        "waiting_for": waiting and waiting.words,
        "fish_count": book.stock.fish_count,
        "fish_weight_g": rounded(book.fish_weight_g(now.day)),
        "hopper_left_g": rounded(book.memory.hopper_left_g),
        "alarm_count": len(alarms),
        "alarm_kinds": " ".join(sorted({alarm.kind for alarm in alarms})),
        **{
            f"{name}_{key}": value
            for name, seat in tank.advisers.seats.items()
            for key, value in _in_brief(seat).items()
        },
    }


def _in_brief(seat: Seat) -> dict[str, Any]:
    return {
        "mode": "active" if seat.active else "shadow",
        "why": seat.why,
        "file": seat.file and seat.file.id,
    }


def _in_full(seat: Seat, zone: tzinfo) -> dict[str, Any]:
    standing, entry = seat.standing, seat.file.entry if seat.file else None
    return {
        **_in_brief(seat),
        "source": seat.file and seat.file.source,
        "installed": stamp(entry.installed_s if entry else None, zone),
        "own": bool(entry and entry.tank),
        "scored": standing.scored,
        "needed": standing.needed,
        "error": standing.errors and rounded(standing.errors[0], 3),
        "baseline_error": standing.errors and rounded(standing.errors[1], 3),
        "words": standing.words,
    }


def models_of(tank: "Tank", now: Moment) -> dict[str, Any]:
    """Each model's standing. `next` is that of a file which waits for the end of the meal."""
    tank.ration.today(now)  # which scores the ration model
    zone = tank.station.config.timezone
    coming = {name: _in_full(seat, zone) for name, seat in tank.advisers.next_seats().items()}
    return {
        name: _in_full(seat, zone) | {"next": coming.get(name)} for name, seat in tank.advisers.seats.items()
    }


def telemetry_of(tank: "Tank", now: Moment) -> dict[str, Any]:
    serving = tank.serving
    last_second = [sample for tick in list(tank.floats.recent)[-10:] for sample in tick if sample]
    water = tank.farm.water.levels(tank.name)
    return {
        "time": stamp(now.wall_s, tank.station.config.timezone),
        "vibration_um": rounded(sum(map(sum, last_second)) / len(last_second)) if last_second else None,
        "forecast_um": rounded(serving.meal.forecast_um) if serving else None,
        "rate_g_s": rounded(serving.rate_g_s if serving else 0.0, 2),
        "meal_g": rounded(serving.grams) if serving else None,
        "meal_s": rounded(serving.meal.elapsed_s) if serving else None,
        **{quantity.value: rounded(value, 2) for quantity, value in water.items()},
        **tank.advisers.telemetry(),
    }


def status_of(tank: "Tank", now: Moment) -> dict[str, Any]:
    """All of the above, with where each figure came from."""
    zone, book, serving = tank.station.config.timezone, tank.book, tank.serving
    plan, treatment = tank.ration.today(now), book.treatment_on(now.day)
    ended = [meal for meal in book.meals[-20:] if meal.reason and meal.kind is not Kind.CALIBRATION]
    return {
        **telemetry_of(tank, now),
        **state_of(tank, now),
        "ration_source": plan.source,
        "cap_source": plan.cap_source,
        "expected_source": plan.expectation.source,
        "model_expected_g": rounded(plan.expectation.model_g),
        "weighed_on": book.stock.weighed_on.isoformat(),
        "water": tank.farm.water.verdict(tank.name).detail,
        "feed": tank.station.config.feed_of(tank.name)[0],
        "hopper_g": tank.config.hopper_g,
        "treatment": treatment
        and {"percent": treatment.percent, "until": treatment.until.isoformat(), "note": treatment.note},
        "meal": serving
        and {
            "id": serving.record.id,
            "cap_g": rounded(serving.cap_g),
            "doing": serving.meal.decisions[-1].words
            if serving.meal.decisions
            else "Listening to the water.",
        },
        "last_meal": meal_view(ended[-1], zone) if ended else None,
        "models": models_of(tank, now),
        "alarms": [alarm_view(alarm, zone) for alarm in tank.station.alarms.active(tank.name)],
    }
