"""Promises 5 to 8: no feed is withheld in silence, or on the word of what cannot be trusted."""

import math
from collections import Counter
from datetime import timedelta

from chaos.checker.facts import (
    ASKED_FOR,
    BY_APPETITE,
    DISK_FAULTS,
    HOUR_S,
    MEAL_ALARMS,
    NO_MEALS,
    WHOLE,
    eaten,
    grams,
    meal_cap_g,
    overlap_s,
    promise,
    share_of,
    top_g_s,
)
from chaos.layout import PORTION_MIN


@promise(5)
def each_meal_has_its_record_and_its_alarm(facts, tank):
    meals, told = facts.meals_of(tank), {entry.data["id"] for entry in facts.entries["published"]}
    edited = facts.spans(["meal times edited"])  # under a wrong clock, an edit has no date
    recorded = Counter()
    for meal in meals:  # portions that were missed together have one record
        if meal.kind == "scheduled":
            recorded[meal.slot_day] += round(meal.share * len(tank.meals)) if tank.window else 1
    day = facts.date(0) + timedelta(1)
    while (settled_s := facts.due_s(day + timedelta(1), tank.meals[0]) + 4 * HOUR_S) < facts.end_s:
        from_s = facts.due_s(day, "00:00")
        lost = facts.happened("ledger lost", from_s, math.inf)
        right = facts.clock_was_right(from_s, settled_s)
        put_right = facts.clock_was_right(facts.before_running(facts.end_s, 5), facts.end_s) and not edited
        short_day = (
            facts.due_s(day + timedelta(1), "12:00") - facts.due_s(day - timedelta(1), "12:00") < 48 * HOUR_S
        )
        skipped = 60 // PORTION_MIN if tank.window and short_day else 0
        if (right or put_right) and not lost and recorded[str(day)] < len(tank.meals) - skipped:
            yield from_s, f"{day} has records of only {recorded[str(day)]} of its meals"
        day += timedelta(1)
    for meal in meals:
        if meal.lost_s or meal.kind in NO_MEALS:
            continue
        if meal.reason is None or meal.over_s is None:
            yield meal.seen_s, "a meal was never ended"
            continue
        if facts.layout.broker and meal.id not in told:
            yield meal.over_s, "a meal never reached the broker"
        timed_g = min(meal.cap_g, meal.ration_g / 2 if tank.may_raise else meal.ration_g)
        claimed_g = {"meal cap reached": meal.cap_g, "ration given": timed_g}.get(meal.reason, 0)
        meant_g = max(meal.grams, claimed_g)
        whole = meal.reason in WHOLE and meal.given_g >= 0.75 * meant_g - top_g_s(tank)
        raised = facts.alarms_during(tank.name, meal.over_s, facts.after_running(meal.over_s, 1.5))
        if not (whole or meal.reason in ASKED_FOR or raised & MEAL_ALARMS):
            yield meal.over_s, f"no alarm for {meal.given_g:.1f} g of {meant_g:.1f} g ({meal.reason})"


@promise(5)
def a_day_without_feed_is_an_alarm(facts, tank):
    """A board that has lost the time cannot know of one, and says that."""
    fed_s = [0.0, *facts.times("ledger lost"), *(ask.at_s for ask in facts.asked(tank, "hand-feed"))]
    fed_s += [  # with a new ledger, that day counts as fed
        alarm.at_s
        for alarm in facts.entries["alarm"]
        if alarm.data["kind"] == "ledger_lost" and alarm.data["active"]
    ]
    meals = [meal for meal in facts.meals_of(tank) if meal.kind != "calibration" and meal.grams]
    # A taste that nothing answers is no feeding.
    meals = [meal for meal in meals if meal.reason != "no response"]
    for from_s, to_s in facts.awake:
        excused_s = [at_s for at_s in fed_s if at_s < to_s]
        excused_s += [meal.rows[-1][0] for meal in meals if meal.seen_s < to_s]
        fasts = [ask for ask in facts.asked(tank, "treat") if not ask.data["percent"]]
        excused_s += [ask.at_s + 25 * HOUR_S for ask in fasts if ask.at_s < to_s]
        if to_s - from_s > 1.1 and from_s - max(excused_s) > 26.1 * HOUR_S:
            raised = facts.alarms_during(tank.name, from_s, to_s)
            lost_the_time = not facts.clock_was_right(max(excused_s) - 3 * HOUR_S, to_s)
            says_so = raised & MEAL_ALARMS or "clock" in facts.alarms_during("_board", from_s, to_s)
            awaits_a_time_server = facts.happened("ready", from_s - 601, from_s)
            if not ("not_fed" in raised or (lost_the_time and (says_so or awaits_a_time_server))):
                yield to_s, f"no alarm after {(to_s - max(excused_s)) / HOUR_S:.1f} h without feed"
                return


@promise(5)
def each_reason_is_true(facts, tank):
    """So that no tank is kept from its feed by a fault that has gone."""
    feeder = [f"{tank.name} feeder"]
    for meal in facts.meals_of(tank):
        if not (to_s := meal.over_s):
            continue
        from_s = facts.before_running(min(meal.seen_s, to_s), 20)
        on_the_buses = facts.buses_troubled(tank, from_s, to_s)
        down = facts.happened("down", from_s, to_s) or facts.happened("freeze", from_s, to_s)
        treated = any(ask.data["percent"] and ask.at_s < to_s for ask in facts.asked(tank, "treat"))
        under_a_pulse = (  # half a small meal is less than a relay's shortest pulse, of 1 s
            tank.driver == "relay"
            and treated
            and not meal.served
            and tank.ration_g * share_of(facts, tank, meal) / 2 < tank.full_speed_g_s
        )
        causes = {
            "feeder fault": on_the_buses
            or under_a_pulse
            or overlap_s(facts.spans(["jam", "seized motor"], feeder), 0, to_s),
            "ledger fault": overlap_s(facts.spans(DISK_FAULTS), facts.before_running(from_s, 30), to_s)
            or down,
            "bad water": overlap_s(facts.spans(["bad water"]), from_s, to_s)
            or facts.troubled("probe", from_s, to_s)
            or down,
            "interrupted": down or on_the_buses,
            "paused": facts.asked(tank, "pause"),
            "stopped by hand": facts.asked(tank, "stop", "treat"),
            "planned fast": facts.asked(tank, "treat"),
        }
        if not causes.get(meal.reason, True):
            yield to_s, f"nothing had happened that would explain {meal.reason!r}"


@promise(6)
def a_lost_sensor_is_not_read_as_appetite(facts, tank):
    sensor = [f"{tank.name} sensor"]
    lost = facts.spans(["dead device", "sensor's clock stops"], sensor)
    lost += facts.spans(["cut wire", "unplugged", "port held"], [tank.sensor_port])
    for meal in eaten(facts, tank) if tank.policy != "timer" else ():
        if meal.kind == "dose" or not meal.over_s:
            continue
        for from_s, to_s in lost:
            if meal.reason in (*BY_APPETITE, "no response") and from_s + 3 < meal.over_s < to_s:
                yield meal.over_s, f"a lost sensor was read as {meal.reason!r}"
            ration_g = share_of(facts, tank, meal) * (tank.day_cap_g if tank.may_raise else tank.ration_g)
            if (blind_s := max(from_s, meal.seen_s) + 12) < min(to_s, meal.runs[-1].from_s):
                if meal.reason in WHOLE:
                    yield meal.over_s, f"a blind meal ended as {meal.reason!r}"
                if meal.given_g > min(ration_g, meal_cap_g(facts, tank, meal) / 2 + top_g_s(tank)):
                    yield meal.over_s, f"a blind meal was topped up to {meal.given_g:.1f} g"
                slow_g = (meal.runs[-1].to_s - blind_s) * tank.max_rate_g_s / 2 + 3 * top_g_s(tank)
                if grams(meal.runs, blind_s) > slow_g:
                    yield meal.over_s, "a blind meal was not slow"
        for from_s, to_s in facts.spans(["stranded float", "empty hopper"], [*sensor, f"{tank.name} feeder"]):
            deaf = from_s < meal.seen_s and meal.over_s < to_s
            if (
                deaf
                and meal.reason in WHOLE
                and meal.given_g > 0.5 * tank.ration_g * share_of(facts, tank, meal)
            ):
                yield meal.over_s, f"noise was given {meal.given_g:.1f} g, and ended as {meal.reason!r}"


def _restarted_by_set(facts, tank, from_s, to_s):
    """A tank restarts as soon as the command, or the meal that it arrived in, has ended and is on the disk."""
    for ask in facts.asked(tank, "set"):
        ends_s = [
            one.over_s for one in facts.meals_of(tank) if one.seen_s < ask.at_s + 1 < (one.over_s or 0) + 1
        ]
        for start_s, end_s in sorted(facts.spans(DISK_FAULTS)):
            if start_s <= max([ask.at_s, *ends_s]) and ask.at_s <= end_s:
                ends_s.append(end_s + 6)  # a write that began during the fault is still slow
        if (
            "models.hunger" in ask.data["values"]
            and ask.at_s <= to_s
            and from_s <= max([ask.answered_s, *ends_s])
        ):
            return True
    return False


@promise(7)
def no_tick_is_late(facts, tank):
    for late in facts.entries["late poll"]:
        if (late.where, late.data["address"]) == (tank.sensor_port, tank.sensor_address):
            since_s = facts.before_running(late.at_s, late.data["gap_s"] + 2)
            feeding = any(one.seen_s < late.at_s < (one.over_s or 0) for one in facts.meals_of(tank))
            reloaded = not feeding and (
                facts.happened("ready", since_s, late.at_s + 0.2)
                or _restarted_by_set(facts, tank, since_s, late.at_s)
            )
            if not (reloaded or facts.buses_troubled(tank, since_s, late.at_s)):
                yield late.at_s, f"{late.data['gap_s']:.2f} s passed between two polls on sound buses"


@promise(8)
def unproven_models_stay_in_shadow(facts, tank):
    """See also `check_twins`. No run is long enough for the ration model to prove itself."""
    absurd = facts.spans(["model gives 1e30"])
    for entry in facts.entries["model"]:
        if entry.where != tank.name or entry.data["mode"] == "shadow":
            continue
        if entry.data["name"] != "vibration" or tank.shadow:
            yield entry.at_s, f"the {entry.data['name']} model is active"
        for meal in eaten(facts, tank) if entry.data["scored"] >= 60 and tank.policy != "timer" else ():
            over_s = meal.over_s or 0
            lied = overlap_s(absurd, max(meal.seen_s, over_s - 60), over_s) > 25
            heard = meal.reason in BY_APPETITE and not facts.troubled(tank.sensor_port, meal.seen_s, over_s)
            if lied and heard and 0 < entry.at_s - over_s < 60:
                yield entry.at_s, "an absurd forecast was not set aside"
