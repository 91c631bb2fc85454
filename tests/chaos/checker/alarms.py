"""Promise 5: an alarm says what is true now, each new failure is told, and no one fault stops the farm."""

import math
from itertools import pairwise

from chaos.checker.facts import (
    ASKED_FOR,
    BY_APPETITE,
    HOUR_S,
    MEAL_ALARMS,
    NO_MEALS,
    WHOLE,
    eaten,
    grams,
    promise,
)

REPEAT_S = 6 * HOUR_S  # the longest wait before a failure that nobody has acknowledged is told again
NOTICE_S = 2.5  # a relay is read once a second, and a pulse may have been about to end


def _ended(facts, tank):
    """The tank's "meal over" entries, of meals that it ordered for the fish."""
    apart = {meal.id for meal in facts.meals_of(tank) if meal.kind in NO_MEALS}
    return [one for one in facts.of(tank.name, "meal over") if one.data["id"] not in apart]


def _failed(ended):
    return ended.data["reason"] not in WHOLE | ASKED_FOR


def _acknowledged(facts, from_s, to_s):
    return any(
        ask.data["verb"] == "acknowledge" and from_s <= ask.at_s <= to_s for ask in facts.asks.values()
    )


@promise(5)
def each_new_failure_is_told(facts, tank):
    """At once, unless the farmer has been told of the same cause and has not yet acknowledged it."""
    alarms = [one for one in facts.of(tank.name, "alarm") if one.data["kind"] in MEAL_ALARMS]
    for ended in filter(_failed, _ended(facts, tank)):
        at_s, why = ended.at_s, ended.data["why"]
        told = [one for one in alarms if one.data["active"] and why in one.data["message"]]
        if any(at_s <= one.at_s <= facts.after_running(at_s, 1.5) for one in told):
            continue
        last = next((one for one in reversed(told) if one.at_s < at_s), None)
        if last is None or _acknowledged(facts, last.at_s + 1e-6, at_s - 1e-6):
            yield at_s, f"nobody was told of a meal that ended as {ended.data['reason']!r}"
        elif (by_s := facts.after_running(at_s + REPEAT_S, 2.2)) < facts.end_s:
            # One cause may both cut a meal and miss the next, and those are two alarms.
            kinds = {one.data["kind"] for one in told if one.at_s < at_s}
            alike = told + [one for one in alarms if one.data["kind"] in kinds]
            heard = any(at_s <= one.at_s <= by_s for one in alike)
            if not (heard or _acknowledged(facts, at_s, by_s) or facts.happened("ledger lost", at_s, by_s)):
                yield by_s, f"a second meal that ended as {ended.data['reason']!r} was never told"


@promise(5)
def a_meals_alarm_names_the_latest_failure(facts, tank):
    ended = _ended(facts, tank)
    for status in facts.of(tank.name, "status"):
        last = next((one for one in reversed(ended) if one.at_s <= status.at_s), None)
        if (
            last
            and last.at_s < status.at_s
            and _failed(last)
            and not facts.happened("down", last.at_s, status.at_s)
        ):
            shown = [message for kind, _, message in status.data["alarms"] if kind in MEAL_ALARMS]
            if not any(last.data["why"] in message for message in shown):
                yield (
                    status.at_s,
                    f"after a meal that ended as {last.data['reason']!r}, the status said {shown}",
                )


@promise(5)
def what_a_person_asked_for_is_no_alarm(facts, tank):
    ended = _ended(facts, tank)
    for alarm in facts.of(tank.name, "alarm"):
        if alarm.data["active"] and alarm.data["kind"] in MEAL_ALARMS:
            for one in ended:
                asked_for = one.at_s == alarm.at_s and one.data["reason"] in ASKED_FOR
                if asked_for and one.data["why"] in alarm.data["message"]:
                    yield alarm.at_s, f"an alarm for {one.data['reason']!r}"


@promise(5)
def no_response_clears_only_when_the_fish_answer(facts, tank):
    for alarm in facts.of(tank.name, "alarm"):
        if alarm.data["kind"] == "no_response" and not alarm.data["active"]:
            meals = [meal for meal in eaten(facts, tank) if meal.over_s == alarm.at_s]
            heard = any(meal.response in ("faded", "keen to the end") for meal in meals)
            sensed = any(meal.reason in (*BY_APPETITE, "meal cap reached") for meal in meals)
            if meals and not (heard or sensed):
                yield alarm.at_s, f"no_response was cleared by a {meals[0].kind} meal ({meals[0].reason})"


@promise(5)
def the_water_alarm_follows_the_water(facts, tank):
    readings = facts.entries["water"]
    for status in facts.of(tank.name, "status"):
        last = next((one for one in reversed(readings) if one.at_s <= status.at_s), None)
        if last and not last.data["fit"] and facts.after_running(last.at_s, 1.1) <= status.at_s:
            shown = [message for kind, _, message in status.data["alarms"] if kind == "water"]
            sure = not facts.troubled("probe", last.at_s, status.at_s)
            sure &= not facts.happened("config", last.at_s, status.at_s)
            if sure and not any(f"{last.data['mg_l']:.1f} mg/L" in message for message in shown):
                yield status.at_s, f"with {last.data['mg_l']} mg/L of oxygen, the status said {shown}"
    for before, after in pairwise(readings):
        if after.data["mg_l"] < before.data["mg_l"] / 2:
            by_s, words = facts.after_running(after.at_s, 1.1), f"{after.data['mg_l']:.1f} mg/L"
            told = facts.told(tank.name, after.at_s - HOUR_S, by_s, words)
            if not (told or facts.happened("config", before.at_s, by_s) or by_s > after.at_s + 2):
                yield by_s, f"nobody was told that the oxygen had fallen to {words}"


@promise(5)
def no_fault_stops_the_farm_or_goes_untold(facts, tank):
    for entry in facts.entries["gave up"] if tank is facts.layout.tanks[0] else ():
        yield entry.at_s, f"the daemon gave up: {entry.data['error']}"
    ports = ["cut wire", "unplugged", "port held"]
    owed = [(span, tank.name, "feeder") for span in facts.spans(ports, [tank.feeder_port])]
    if tank is facts.layout.tanks[0]:
        owed += [(span, "_board", "config") for span in facts.spans(["typo in the config"])]
        losses_s = facts.times("ledger lost") + facts.times("ledger deleted")
        owed += [((at_s, math.inf), "_board", "ledger_lost") for at_s in losses_s]
    for (from_s, to_s), where, kind in owed:
        by_s = facts.after_a_run_of(from_s, 10)
        raised = facts.alarms_during(where, from_s, by_s)
        if by_s < to_s and kind not in raised and "ledger" not in facts.alarms_during("_board", from_s, by_s):
            yield by_s, f"no {kind} alarm after 10 s"


@promise(5)
def no_feeder_is_kept_in_its_bootloader(facts, tank):
    """The daemon knows when it opens a port. Of a dip in the power it learns only by the silence."""
    feeder = f"{tank.name} feeder"
    for held in facts.of(feeder, "held in its bootloader"):
        if any(0 <= held.at_s - reset.at_s < 1 for reset in facts.of(feeder, "reset by its port")):
            dipped = any(0 <= held.at_s - at_s < 1 for at_s, _ in facts.spans(["feeder reset"], [feeder]))
            if not dipped:
                yield held.at_s, "a frame just after its port opened held the feeder in its bootloader"
    for from_s, to_s in facts.spans(["booting"], [feeder]):
        if (by_s := facts.after_a_run_of(from_s, 30)) < to_s:
            yield by_s, "the feeder was still in its bootloader after 30 s"


@promise(3)
def feed_that_a_relay_poured_is_counted(facts, tank):
    """One that comes on unasked is switched off. For one that is stuck, the alarm says to cut the power."""
    for kind in "relay stuck on", "relay comes on":
        for from_s, to_s in facts.spans([kind], [f"{tank.name} feeder"]):
            if not facts.undisturbed(tank, from_s, to_s + 5):
                continue
            if kind == "relay comes on" and to_s - from_s > 3 + NOTICE_S:
                yield to_s, f"a relay that came on ran for {to_s - from_s:.0f} s"
            if to_s - from_s > 3 + 2 * NOTICE_S and not facts.told(tank.name, from_s, to_s, "power"):
                yield to_s, "no alarm said to cut the power of a relay that was stuck on"
            meals = [
                meal for meal in facts.meals_of(tank) if meal.seen_s < to_s + 5 and meal.rows[-1][0] > from_s
            ]
            counted_g = sum(meal.grams - grams(meal.runs) for meal in meals)
            poured_g = tank.full_speed_g_s * (to_s - from_s)
            if counted_g < poured_g - NOTICE_S * tank.full_speed_g_s:
                yield to_s, f"the ledger has {counted_g:.0f} g of the {poured_g:.0f} g that the relay poured"
            elif kind == "relay comes on" and to_s - from_s < 2 and not meals:
                yield to_s, "a relay that came on was switched off with no record"
