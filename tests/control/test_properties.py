"""Seeded properties of the guard, the schedule and the meter."""

from datetime import date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from feedctl.control import guard
from feedctl.control.dosing import FeederCurve
from feedctl.control.guard import Conditions, DayCap, Limits, Refusal
from feedctl.control.records import Kind, MealRecord, Moment
from feedctl.control.schedule import open_slots, timetable_of
from feedctl.control.water import Water, WaterVerdict
from feedctl.devices.meter import Meter

seeded = settings(derandomize=True, deadline=None, max_examples=150)
HOUR, START_S = 3600, 1_800_000_000

FIT = Conditions(WaterVerdict(Water.FIT), False, False, False, False, None)


def moment(wall_s, run_s, zone="UTC"):
    return Moment(wall_s, run_s, datetime.fromtimestamp(wall_s, ZoneInfo(zone)).date())


def ended(now, grams, **fields):
    return MealRecord(
        "", "t", Kind.COMMAND, now.day, now.wall_s, now.run_s, grams, ended_s=now.wall_s, **fields
    )


@seeded
@given(st.floats(), st.floats(0.01, 100), st.floats())
def test_no_asked_rate_passes_the_top_rate_or_the_cap(asked, top, left):
    rate = guard.allowed_rate_g_s(asked, top, left)
    assert 0 <= rate <= top
    assert rate == 0 or rate * 0.1 <= left * (1 + 1e-12)


@seeded
@given(
    st.lists(
        st.tuples(st.integers(0, 6 * HOUR), st.sampled_from([0, 0, 0, -50, -3, 3, 24, 9000])), max_size=40
    )
)
def test_the_cap_over_20_hours_and_the_gap_hold_however_the_clock_jumps(steps):
    meals, now = [], moment(START_S, 0)
    for passed_s, jump_h in steps:
        now = moment(now.wall_s + passed_s + jump_h * HOUR, now.run_s + passed_s)
        limits = Limits(70, 91, [DayCap(210, meals)], 1800, FIT)
        if not isinstance(cap_g := guard.admit(limits, meals, now), Refusal):
            meals.append(ended(now, cap_g))
    assert all(0 < meal.grams <= 91 for meal in meals)
    assert all(later.run_s - earlier.run_s >= 1800 for earlier, later in pairwise(meals))
    for first in meals:
        assert sum(meal.grams for meal in meals if 0 <= meal.run_s - first.run_s < 20 * HOUR) <= 210


@seeded
@given(
    st.sets(st.builds(time, st.integers(0, 23), st.sampled_from([0, 30])), min_size=1, max_size=5),
    st.sampled_from(["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata"]),
    st.sampled_from(
        [date(2027, 3, 26), date(2027, 4, 2), date(2027, 9, 3), date(2027, 10, 1), date(2027, 10, 29)]
    ),
)
def test_each_slot_falls_due_exactly_once_across_changes_of_the_clocks(times, zone, first):
    times, meals = sorted(times), []
    timetable = timetable_of(tuple(times))
    start_s = datetime.combine(first, time(), ZoneInfo(zone)).timestamp()
    for run_s in range(0, 5 * 86400, 4 * HOUR):
        now = moment(start_s + run_s, run_s, zone)
        for slot in open_slots(timetable, ZoneInfo(zone), meals, now):
            if start_s <= slot.due_s <= now.wall_s:
                meals.append(ended(now, 1, slot_day=slot.day, slot=slot.at, timetable=timetable.text))
    days = [first + timedelta(offset) for offset in range(4)]
    assert sorted((m.slot_day, m.slot) for m in meals if m.slot_day in days) == [
        (d, at) for d in days for at in times
    ]


@seeded
@given(st.lists(st.sets(st.integers(1, 8), min_size=3, max_size=3), min_size=8, max_size=8))
@example([{1, 4, 8}, *[{2, 3, 8}] * 2, {3, 4, 7}, *[{1, 4, 8}] * 4])
def test_moving_the_meal_times_again_and_again_adds_no_meal_to_the_day(hours_at_each_hour):
    meals, zone = [], "Asia/Kolkata"
    start_s = datetime(2027, 3, 1, tzinfo=ZoneInfo(zone)).timestamp()
    for hour, hours in enumerate(hours_at_each_hour, 1):
        timetable = timetable_of(tuple(map(time, sorted(hours))))
        now = moment(start_s + hour * HOUR, hour * HOUR, zone)
        for slot in open_slots(timetable, ZoneInfo(zone), meals, now):
            if slot.due_s == now.wall_s:
                meals.append(ended(now, 1, slot_day=slot.day, slot=slot.at, timetable=timetable.text))
    assert len(meals) <= 3


@seeded
@given(
    st.lists(st.tuples(st.floats(0.01, 0.9), st.floats(0.1, 5), st.booleans(), st.booleans()), max_size=30)
)
def test_the_meter_is_never_under_the_truth_when_leases_or_their_answers_are_lost(steps):
    meter, now_s, true_g, true_rate, true_until_s = Meter(), 0.0, 0.0, 0.0, 0.0
    for passed_s, rate, arrives, answered in steps:
        meter.sent(now_s, rate, now_s + 0.6)
        if arrives:
            true_rate, true_until_s = rate, now_s + 0.6
            if answered:
                meter.acknowledged(now_s, rate, now_s + 0.6)
        true_g += true_rate * max(0, min(passed_s, true_until_s - now_s))
        now_s += passed_s
        assert meter.grams(now_s) >= true_g - 1e-9


@seeded
@given(st.lists(st.tuples(st.floats(0.05, 0.5), st.floats(0.1, 5), st.booleans()), min_size=1, max_size=6))
def test_the_meter_is_never_under_the_truth_when_the_screw_ran_for_only_some_of_its_leases(steps):
    meter, now_s, true_g, ran_s = Meter(), 0.0, 0.0, 0.0
    for passed_s, rate, turns in steps:
        meter.acknowledged(now_s, rate, now_s + 0.6)
        now_s, true_g, ran_s = now_s + passed_s, true_g + turns * rate * passed_s, ran_s + turns * passed_s
    meter.settle(now_s, ran_s)
    assert true_g - 1e-9 <= meter.grams(now_s) <= ran_s * max(rate for _, rate, _ in steps) + 1e-9


@seeded
@given(
    st.lists(st.tuples(st.floats(0.1, 0.5), st.floats(0.03, 5), st.floats(0, 0.1)), min_size=1, max_size=6)
)
def test_the_meter_is_never_under_the_truth_when_its_counts_come_late(steps):
    meter, now_s, counted_s = Meter(), 0.0, 0.0
    for passed_s, rate, late_s in steps:
        meter.acknowledged(now_s, rate, now_s + 0.6)
        now_s += passed_s
        meter.settle(now_s, now_s - late_s - counted_s, running=True)
        counted_s = now_s - late_s
    meter.settle(now_s + 0.1, now_s - counted_s)  # it stopped 0.1 s before it said so
    assert meter.grams(now_s + 0.1) >= sum(passed_s * rate for passed_s, rate, _ in steps) - 1e-9


@seeded
@given(st.floats(0.5, 50), st.floats(0, 60))
def test_the_speed_for_a_rate_is_the_fastest_that_does_not_pass_it(full, rate):
    curve = FeederCurve.straight(full)
    speed = curve.speed_for(rate)
    assert curve.rate_g_s(speed) == pytest.approx(full * speed / 255)
    assert speed == 1 or curve.rate_g_s(speed) <= rate + 1e-8
    assert speed == 255 or curve.rate_g_s(speed + 1) > rate
