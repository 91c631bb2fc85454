"""Promises 1 to 4, and 9: no feed is given that should not be."""

import math
from bisect import bisect_left
from datetime import timedelta
from itertools import accumulate, pairwise

from chaos.checker.facts import (
    DISK_FAULTS,
    HOUR_S,
    WHOLE,
    eaten,
    grams,
    meal_cap_g,
    overlap_s,
    promise,
    stated_limit_g,
    top_g_s,
)

CRUMB_G = 1e-6
LONGEST_MEAL_S = 45 * 60
RUNS_ON_S = {"screw": 1.0, "relay": 3.0}
PROMPT_S = 0.25  # from a stop command to a still motor, on a sound bus


@promise(1)
def the_motor_stops_without_the_daemon(facts, tank):
    runs, limit_s = facts.runs[tank.name], RUNS_ON_S[tank.driver]
    for run in runs:
        if run.leased_s > limit_s:
            yield run.from_s, f"it was told to run for {run.leased_s:g} s"
    for down_s in facts.times("down"):
        if grams(
            runs, down_s + limit_s + 0.02, min(s for s in [*facts.times("start"), math.inf] if s > down_s)
        ):
            yield down_s, "it ran on without the daemon"
    for stop in facts.asked(tank, "stop", "pause"):
        for meal in facts.meals_of(tank) if stop.ok else ():
            if meal.seen_s < stop.at_s and grams(meal.runs, stop.answered_s):
                yield stop.answered_s, "it ran after a stop had been confirmed"


@promise(2)
def the_rate_and_the_meals_cap_hold(facts, tank):
    runs = facts.runs[tank.name]
    for index, run in enumerate(runs):
        relay = tank.driver == "relay"  # which has one speed, so that its mean is limited
        g_s = grams(runs[max(0, index - 12) : index + 1], run.to_s - 10) / 10 if relay else run.g_s
        if g_s > tank.max_rate_g_s + CRUMB_G:
            yield run.from_s, f"it ran at {g_s:.3f} g/s"
    for meal in eaten(facts, tank):
        asked_g = [ask.data.get("grams", math.inf) for ask in facts.asks.values() if ask.meal == meal.id]
        if meal.given_g > (cap_g := min([meal_cap_g(facts, tank, meal), *asked_g])) + CRUMB_G:
            yield meal.runs[-1].to_s, f"a meal gave {meal.given_g:.3f} g, over {cap_g:.3f} g"
        if (lasted_s := meal.runs[-1].to_s - meal.runs[0].from_s) > LONGEST_MEAL_S:
            yield meal.runs[-1].to_s, f"a meal lasted {lasted_s / 60:.1f} minutes"


@promise(2)
def a_dose_is_given_whole_or_refused(facts, tank):
    """And a limit that a refusal names is one that would be accepted."""
    step_g = 0.1 * top_g_s(tank)  # a tick of a screw, or the finest step of a relay's pulse
    for ask in facts.asked(tank, "feed"):
        meal, asked_g = facts.meals.get(ask.meal), ask.data.get("grams")
        if ask.data.get("fixed") and meal and meal.reason in WHOLE:
            sound = not facts.troubled(tank.feeder_port, meal.seen_s - 1, meal.over_s or math.inf)
            if meal.given_g < (0.98 * asked_g - step_g if sound else 0.85 * asked_g - top_g_s(tank)):
                yield meal.rows[-1][0], f"a dose of {asked_g:g} g gave {meal.given_g:.1f} g ({meal.reason})"
    for first, second in pairwise(facts.asked(tank, "feed")):
        limit_g = stated_limit_g(first.error)
        repeated = limit_g and second.data.get("grams") == limit_g and second.at_s < first.answered_s + 0.1
        if (
            repeated
            and stated_limit_g(second.error) is not None
            and not any(
                meal.seen_s < second.answered_s < (meal.over_s or math.inf) + 0.1
                for meal in facts.meals.values()
            )
        ):
            yield second.at_s, f"{first.error!r} was followed by {second.error!r}"


@promise(2)
def the_days_cap_holds(facts, tank):
    """For the tank and for its loop. Feed by hand counts once it has been acknowledged."""
    for cap_g, tanks in (tank.day_cap_g, [tank]), (facts.layout.loop_cap_g, facts.layout.tanks):
        runs = [run for one in tanks for meal in eaten(facts, one) for run in meal.runs]
        by_hand = [ask for one in tanks for ask in facts.asked(one, "hand-feed") if ask.ok]
        for meal in eaten(facts, tank) if cap_g else ():
            last = meal.runs[-1]
            since_s, midnight_s = last.to_s - 20 * HOUR_S, facts.due_s(facts.date(meal.seen_s), "00:00")
            if facts.clock_was_right(midnight_s, last.to_s):
                since_s = min(since_s, midnight_s)
            since_s = max(since_s, facts.known_since_s(last.to_s))
            hand_g = sum(ask.data["grams"] for ask in by_hand if since_s < ask.at_s < last.from_s - 0.2)
            late_hand = any(meal.seen_s - 20 < ask.at_s < last.to_s for ask in by_hand)
            day_g = hand_g + grams(runs, since_s, last.to_s)
            if day_g > cap_g + CRUMB_G + late_hand * sum(
                RUNS_ON_S[one.driver] * top_g_s(one) for one in tanks
            ):
                yield last.to_s, f"{day_g:.3f} g in a day, over the cap of {cap_g:g} g"


@promise(2)
def a_cap_that_is_set_holds_at_once(facts, tank):
    """From its answer on, no run starts that takes the last 20 hours over it. One under way may finish."""
    asks = [ask for ask in facts.asked(tank, "set") if "max_daily_g" in ask.data["values"]]
    runs = sorted((run for meal in eaten(facts, tank) for run in meal.runs), key=lambda run: run.to_s)
    totals_g = list(accumulate(grams([run]) for run in runs))  # a long meal has thousands of runs
    for ask, later in zip(asks, [*asks[1:], None], strict=False):
        ends_s = [at_s for at_s in facts.times("ledger lost") if at_s > ask.at_s - 1]
        until_s, cap_g = min([*ends_s, later.at_s if later else math.inf]), ask.data["values"]["max_daily_g"]
        for index, run in enumerate(runs if ask.ok else ()):
            since_s = max(run.to_s - 20 * HOUR_S, facts.known_since_s(run.to_s))
            first = bisect_left(runs, since_s, hi=index, key=lambda one: one.to_s)
            day_g = totals_g[index] - totals_g[first] + grams([runs[first]], since_s, run.to_s)
            if ask.answered_s < run.from_s < until_s and day_g > cap_g + CRUMB_G:
                yield run.to_s, f"{day_g:.3f} g in a day, after the cap was set to {cap_g:g} g"
                break


@promise(2)
def no_feed_is_given_when_it_is_barred(facts, tank):
    """The gap, the water, a pause, a fast, and another tank's cable."""
    meals = eaten(facts, tank)
    for earlier, later in pairwise(meals):
        from_s, to_s = earlier.runs[-1].to_s, later.runs[0].from_s
        waived = any(
            ask.data.get("again") and ask.data["via"] == "board" for ask in orders_for(facts, tank, later)
        )
        if to_s - from_s < tank.gap_s and not waived and from_s > facts.known_since_s(to_s):
            yield to_s, f"a meal began {to_s - from_s:.1f} s after the last"
    ends_s = [*facts.times("down"), *facts.times("config"), *facts.times("water"), math.inf]
    bans = [
        (
            facts.after_running(told.at_s, 1.5),
            min(end_s for end_s in ends_s if end_s > told.at_s),
            "in bad water",
        )
        for told in facts.entries["water"]
        if not told.data["fit"]
    ]
    ends_s = [*facts.times("ledger lost"), *(ask.at_s for ask in facts.asked(tank, "resume")), math.inf]
    for ask in facts.asked(tank, "pause"):
        bans += [(ask.answered_s, min(s for s in ends_s if s > ask.at_s), "while paused")] * bool(ask.ok)
    treatments = facts.asked(tank, "treat")
    ends_s = [*facts.times("ledger lost"), *facts.times("clock"), math.inf]
    ends_s += [ask.at_s for ask in treatments if ask.data["percent"]]
    for ask in treatments:
        if ask.ok and not ask.data["percent"] and not facts.clock_error_s(ask.at_s):
            midnight_s = facts.due_s(facts.date(ask.at_s) + timedelta(1), "00:00")
            bans.append((ask.answered_s, min(midnight_s, *(s for s in ends_s if s > ask.at_s)), "on a fast"))
    bans += [
        (from_s + 3, to_s, "for another tank")
        for from_s, to_s in facts.spans(["swapped"], [tank.feeder_port])
    ]
    for from_s, to_s, words in bans:
        for run in [run for meal in meals for run in meal.runs if from_s < run.from_s < to_s][:1]:
            yield run.from_s, f"it fed {words}"


@promise(3)
def feed_is_written_down_first(facts, tank):
    for run in facts.runs[tank.name]:
        if run.meal is None:
            yield run.from_s, "it ran with no meal open on the card"
    for meal in facts.meals_of(tank):
        given_g = 0.0
        for run in meal.runs:
            if (leased_g := given_g + run.g_s * run.leased_s) > run.written_g + CRUMB_G:
                yield run.from_s, f"a lease reached {leased_g:.3f} g, with {run.written_g:.3f} g on the card"
            given_g += grams([run])
        if meal.runs and meal.grams < given_g - CRUMB_G:
            yield meal.rows[-1][0], f"the ledger has {meal.grams:.3f} g of the {given_g:.3f} g given"
        if meal.lost_s and not facts.happened("ledger lost", meal.seen_s, meal.lost_s):
            yield meal.lost_s, "a meal has gone from the ledger"
        unsure = facts.troubled(tank.feeder_port, meal.seen_s - 1, meal.over_s or math.inf)
        if meal.kind == "unasked":  # on a failing card, its record appears long after the run
            since_s = facts.before_running(meal.seen_s, 15)
            unsure = unsure or overlap_s(facts.spans(DISK_FAULTS), since_s, meal.seen_s)
        if meal.kind != "by hand" and not unsure and meal.grams > given_g + 5 * top_g_s(tank):
            yield (
                meal.rows[-1][0],
                f"the ledger has {meal.grams:.1f} g, of which only {given_g:.1f} g was given",
            )
    for stop in facts.asked(tank, "stop", "pause"):
        heard = stop.ok and not facts.happened("freeze", stop.at_s, stop.at_s + PROMPT_S)
        if heard and not facts.troubled(tank.feeder_port, stop.at_s - 2, stop.at_s + 1):
            for meal in facts.meals_of(tank):
                if meal.seen_s < stop.at_s and grams(meal.runs, stop.at_s + PROMPT_S):
                    yield stop.at_s, "a stop was delayed"


@promise(4)
def no_meal_is_served_twice(facts, tank):
    scheduled = [meal for meal in eaten(facts, tank) if meal.kind == "scheduled"]
    for index, meal in enumerate(scheduled):
        began_s = meal.runs[0].from_s
        same_day = [
            one
            for one in scheduled[:index]
            if one.slot_day == meal.slot_day
            # A date that a wrong clock showed long ago is another day.
            and (began_s - one.seen_s < 20 * HOUR_S or facts.clock_was_right(one.seen_s - 20, began_s))
        ]
        if len(same_day) >= len(tank.meals) or meal.slot in [one.slot for one in same_day]:
            yield began_s, f"the meal of {meal.slot_day} {meal.slot} was served again"
        late_s = meal.seen_s + facts.clock_error_s(meal.seen_s) - facts.due_s(meal.slot_day, meal.slot)
        limit_s = 24 * HOUR_S if facts.layout.probe else HOUR_S + 30
        if not facts.happened("clock", meal.seen_s - 30, meal.seen_s) and not 0 <= late_s < limit_s:
            yield began_s, f"the meal of {meal.slot_day} {meal.slot} was served {late_s:.0f} s after its time"


def orders_for(facts, tank, meal):
    """The commands that may have started this meal."""
    verb = "dispense" if meal.kind == "calibration" else "feed"
    fresh = [
        ask for ask in facts.asked(tank, verb) if ask.at_s <= meal.seen_s < facts.after_running(ask.at_s, 35)
    ]
    known = [ask for ask in fresh if ask.meal == meal.id]
    return known or [
        ask for ask in fresh if ask.answered_s > meal.runs[0].from_s or (ask.ok and not ask.meal)
    ]


@promise(9)
def only_those_who_may_start_a_meal(facts, tank):
    allowed = {"board", "broker"} if facts.layout.allow_commands else {"board"}
    used, stops = [], [ask for ask in facts.asked(tank, "stop", "pause") if ask.ok]
    for meal in facts.meals_of(tank):
        if meal.runs and meal.kind != "scheduled":
            began_s = meal.runs[0].from_s
            orders = [
                ask for ask in orders_for(facts, tank, meal) if ask.data["via"] in allowed and ask not in used
            ]
            standing = [
                ask for ask in orders if not any(ask.at_s < s.at_s and s.answered_s < began_s for s in stops)
            ]
            repeats_s = [from_s for from_s, _ in facts.spans(["retained or repeated request"])]
            repeated = "broker" in allowed and any(0 <= meal.seen_s - at_s < 35 for at_s in repeats_s)
            if not (standing or (repeated and facts.happened("ledger lost", 0, began_s))):
                yield (
                    began_s,
                    "a stop did not cancel a waiting feed" if orders else "nobody who may had asked for it",
                )
            used += standing[-1:]
