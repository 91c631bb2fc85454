"""A tank as `status`, MQTT and the page show it."""

from typing import TYPE_CHECKING, Any

from feedctl.control.records import Kind, Moment
from feedctl.store.views import alarm_view, meal_view, rounded, stamp

if TYPE_CHECKING:
    from feedctl.service.tank import Tank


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
    models = {name: (trust.active, trust.count, trust.errors) for name, trust in tank.advisers.trust.items()}
    scores = plan.expectation.scores
    errors = (
        (sum(s[0] for s in scores) / len(scores), sum(s[1] for s in scores) / len(scores)) if scores else None
    )
    models["ration"] = plan.expectation.active, len(scores), errors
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
        "models": {
            name: {
                "mode": "active" if active else "shadow",
                "scored": count,
                "error": errors and rounded(errors[0], 3),
                "baseline_error": errors and rounded(errors[1], 3),
            }
            for name, (active, count, errors) in models.items()
        },
        "alarms": [alarm_view(alarm, zone) for alarm in tank.station.alarms.active(tank.name)],
    }
