"""A tank as `status`, MQTT and the page show it."""

from datetime import tzinfo
from typing import Any

from feedctl.control.books.feed_store import usual_pellet_mm
from feedctl.control.models.labels import UNFAMILIAR_WORDS
from feedctl.control.records import Kind, Moment
from feedctl.service.models.deployment import Deployment
from feedctl.service.tank.loop import Tank
from feedctl.store.books.medicine import withdrawal_view
from feedctl.store.books.treatments import course_view, treatment_view
from feedctl.store.views import alarm_view, meal_view, rounded, stamp


def state_of(tank: Tank, now: Moment) -> dict[str, Any]:
    """Returns the tank's figures that seldom change, apart from the grams during a meal."""
    zone, state, meal_run = tank.context.config.timezone, tank.state, tank.meal_run
    plan, ready, waiting = tank.ration.today, tank.readiness(now), tank.scheduler.waiting
    eating_g = meal_run.grams if meal_run and meal_run.record.kind is not Kind.CALIBRATION else 0.0
    alarms = tank.context.alarms.active(tank.name)
    course = state.treatments.course_on(now.day)
    return {
        "time": stamp(now.wall_s, zone),
        "state": tank.machine.phase.value,
        "paused": state.saved.paused,
        "fed_today_g": rounded(state.fed_today_g(now) + eating_g),
        "ration_today_g": rounded(plan.ration_g),
        "target_today_g": rounded(state.treatments.target_g(now.day, plan.ration_g)),
        "cap_today_g": rounded(plan.cap_g),
        "expected_today_g": rounded(plan.expectation.grams),
        "next_meal": stamp(ready.next_meal_s, zone),
        "held_by": ready.refusal and ready.refusal.reason,
        "held_until": stamp(ready.until_s, zone),
        "stop_unconfirmed": bool(tank.feeder and tank.feeder.stop_unconfirmed),
        "waiting_for": waiting and waiting.words,
        "fish_count": state.stock.fish_count,
        "fish_weight_g": rounded(state.fish_weight_g(now.day)),
        "hopper_left_g": rounded(state.saved.hopper_left_g),
        "medicine": course and course.medicine,
        **withdrawal_view(tank.context.withdrawals.of(tank.name, now.day)),
        "alarm_count": len(alarms),
        "alarm_kinds": " ".join(sorted({alarm.kind for alarm in alarms})),
        **{
            f"{name}_{key}": value
            for name, deployment in tank.models.deployments.items()
            for key, value in _in_brief(deployment).items()
        },
    }


def _in_brief(deployment: Deployment) -> dict[str, Any]:
    return {
        "mode": "active" if deployment.active else "shadow",
        "why": deployment.why,
        "file": deployment.file and deployment.file.id,
    }


def _in_full(deployment: Deployment, zone: tzinfo) -> dict[str, Any]:
    status, entry = deployment.status, deployment.file.entry if deployment.file else None
    return {
        **_in_brief(deployment),
        "source": deployment.file and deployment.file.source,
        "installed": stamp(entry.installed_s if entry else None, zone),
        "own": bool(entry and entry.tank),
        "scored": status.scored,
        "needed": status.needed,
        "error": status.errors and rounded(status.errors[0], 3),
        "baseline_error": status.errors and rounded(status.errors[1], 3),
        "words": status.words,
    }


def models_of(tank: Tank) -> dict[str, Any]:
    """Returns each model's status. `next` is the status of a file that waits for the meal to end."""
    zone = tank.context.config.timezone
    coming = {name: _in_full(deployment, zone) for name, deployment in tank.models.next_deployments().items()}
    return {
        name: _with_scene(_in_full(deployment, zone), tank, name) | {"next": coming.get(name)}
        for name, deployment in tank.models.deployments.items()
    }


def _with_scene(standing: dict[str, Any], tank: Tank, name: str) -> dict[str, Any]:
    familiar = tank.models.capture.supervisor.familiar(name) if tank.models.capture else None
    note = f" {UNFAMILIAR_WORDS}, so it moves no feed. `feedctl teach` teaches it this tank."
    return standing | {"familiar": familiar, "words": standing["words"] + note * (familiar is False)}


def telemetry_of(tank: Tank, now: Moment) -> dict[str, Any]:
    meal_run = tank.meal_run
    last_second = [sample for tick in list(tank.sensors.recent)[-10:] for sample in tick if sample]
    water = tank.water.levels(tank.name)
    return {
        "time": stamp(now.wall_s, tank.context.config.timezone),
        "vibration_um": rounded(sum(map(sum, last_second)) / len(last_second)) if last_second else None,
        "forecast_um": rounded(meal_run.meal.forecast_um) if meal_run else None,
        "activity_level": rounded(meal_run.meal.level, 3) if meal_run else None,
        "rate_g_s": rounded(meal_run.rate_g_s if meal_run else 0.0, 2),
        "meal_g": rounded(meal_run.grams) if meal_run else None,
        "meal_s": rounded(meal_run.meal.elapsed_s) if meal_run else None,
        **{quantity.value: rounded(value, 2) for quantity, value in water.items()},
        **tank.models.telemetry(),
    }


def pellet_due(tank: Tank, now: Moment) -> dict[str, Any]:
    """By the weights that the config gives its feeds, else by our estimate, with no `feed_due`."""
    config, weight_g = tank.context.config, tank.state.fish_weight_g(now.day)
    feed = config.all_feeds[name := config.feed_due(tank.name, weight_g)]
    if feed.is_for(tank.config.species, weight_g):
        return {"feed_due": name, "pellet_due_mm": feed.pellet_mm}
    return {"feed_due": None, "pellet_due_mm": usual_pellet_mm(weight_g)}


def profile_of(tank: Tank) -> dict[str, Any]:
    """What the tank's meals have taught, for the source that would run the next one."""
    profile = tank.state.profile
    known = profile.sources.get(tank.signals.profile_source)
    lean = min(1.0, max(-1.0, tank.config.lean + profile.lean))
    if tank.config.policy != "adaptive":
        message = f"Policy {tank.config.policy} does not feed by it."
    elif known is None:
        message = "No meal has taught it yet."
    elif not known.trusted:
        message = "The response has not been seen to fade yet, so it is not trusted."
    else:
        meals = f"{known.meals} meal{'s' * (known.meals != 1)}"
        message = f"Learned from {meals}. The fish usually take {profile.usual_share:.0%} of the ration."
    return {
        "meals": known.meals if known else 0,
        "trusted": bool(known and known.trusted),
        "usual_share": rounded(profile.usual_share, 2),
        "lean": rounded(lean, 2),
        "message": message + f" The lean is {lean:+.2g}." * bool(profile.lean),
    }


def status_of(tank: Tank, now: Moment) -> dict[str, Any]:
    """All of the above, with where each figure came from."""
    zone, state, meal_run = tank.context.config.timezone, tank.state, tank.meal_run
    plan, treatment = tank.ration.today, state.treatment_on(now.day)
    course = state.treatments.course_on(now.day)
    refusal = tank.readiness(now).refusal
    ended = [meal for meal in state.meals[-20:] if meal.reason and meal.kind is not Kind.CALIBRATION]
    return {
        **telemetry_of(tank, now),
        **state_of(tank, now),
        "ration_source": plan.source,
        "cap_source": plan.cap_source,
        "expected_source": plan.expectation.source,
        "model_expected_g": rounded(plan.expectation.model_g),
        "weighed_on": state.stock.weighed_on.isoformat(),
        "water": tank.water.verdict(tank.name).detail,
        "readings": {
            quantity.value: {"value": rounded(value, 2), "age_s": rounded(age_s, 0)}
            for quantity, (value, age_s) in tank.water.last_readings(tank.name).items()
        },
        "held": refusal and refusal.words,
        "feed": tank.state.feed_name,
        **pellet_due(tank, now),
        "settings": state.settings.views(zone),
        "hopper_g": tank.config.hopper_g,
        "treatment": treatment and treatment_view(treatment),
        "course": course
        and course_view(course) | {"given_today_g": rounded(course.given_g(state.recent.last_day, now.day))},
        "treatments": state.treatments.ahead(now.day),
        "trial_group": tank.config.trial_group,
        "meal": meal_run
        and {
            "id": meal_run.record.id,
            "kind": meal_run.record.kind,
            "medicine": meal_run.record.medicine,
            "cap_g": rounded(meal_run.allowance.cap_g),
            "doing": meal_run.meal.decisions[-1].words
            if meal_run.meal.decisions
            else "Listening to the water.",
        },
        "last_meal": meal_view(ended[-1], zone) if ended else None,
        "profile": profile_of(tank),
        "signals": tank.signals.status(),
        "models": models_of(tank),
        "alarms": [alarm_view(alarm, zone) for alarm in tank.context.alarms.active(tank.name)],
    }
