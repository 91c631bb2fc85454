"""The guard at each of its edges. These take no fixtures, so that test_guard_mutants.py can call them."""

import math
from dataclasses import FrozenInstanceError, replace
from datetime import UTC, datetime

import pytest

from feedctl.control import guard
from feedctl.control.records import Kind, MealRecord, Moment, Reason
from feedctl.control.water import Water, WaterVerdict

HOUR, MIDNIGHT_S = 3600, 1_800_057_600


def at(run_s, clock_h=0):
    wall_s = MIDNIGHT_S + run_s + clock_h * HOUR
    return Moment(wall_s, run_s, datetime.fromtimestamp(wall_s, UTC).date())


def meal(now, grams, kind=Kind.COMMAND):
    return MealRecord("", "t", kind, now.day, now.wall_s, now.run_s, grams, ended_s=now.wall_s, cap_g=91)


def admit(meals, now, water=Water.FIT, loop=(), meal_cap_g=91):
    day_caps = [guard.DayCap(200, meals), *loop]
    return guard.admit(guard.Limits(50, meal_cap_g, day_caps, 1800, WaterVerdict(water, "Why.")), meals, now)


def test_a_meal_gets_the_least_of_its_own_cap_the_tanks_and_the_loops():
    assert admit([], at(0)) == 91
    assert admit([meal(at(0), 150)], at(HOUR)) == 50
    assert admit([], at(HOUR), loop=[guard.DayCap(300, [meal(at(0), 280)])]) == 20


def test_unfit_water_refuses_a_meal_and_stale_water_halves_its_ration():
    assert admit([], at(0), Water.UNFIT).words == "The water was not fit for feeding. Why."
    assert admit([], at(0), Water.STALE) == 25
    assert admit([], at(0), Water.STALE, meal_cap_g=10) == 10


def test_a_day_with_2_percent_of_a_ration_left_has_reached_its_cap():
    assert admit([meal(at(0), 198.99)], at(HOUR)) == pytest.approx(1.01)
    refusal = guard.Refusal(Reason.DAY_CAP, "The cap for this tank is 200 g a day.")
    assert admit([meal(at(0), 199)], at(HOUR)) == refusal
    assert "loop ras is 9 g" in admit([], at(0), loop=[guard.DayCap(9, [meal(at(0), 9)], "loop ras")]).detail


def test_a_cap_that_is_not_a_number_refuses_the_meal():
    assert admit([], at(0), loop=[guard.DayCap(math.nan, [])]).reason is Reason.DAY_CAP


def test_the_cap_holds_over_the_whole_date_and_over_20_hours_across_midnight():
    early, late = guard.DayCap(200, [meal(at(0), 150)]), guard.DayCap(200, [meal(at(10 * HOUR), 150)])
    assert [early.left_g(at(seconds)) for seconds in (24 * HOUR - 1, 24 * HOUR)] == [50, 200]
    assert [late.left_g(at(seconds)) for seconds in (30 * HOUR - 1, 30 * HOUR)] == [50, 200]


def test_a_date_that_a_wrong_clock_showed_days_ago_does_not_count_when_it_really_comes():
    ahead = guard.DayCap(200, [meal(at(0, clock_h=72), 150)])
    assert ahead.left_g(at(72 * HOUR)) == 200


def test_a_meal_keeps_its_date_when_the_clock_is_set_back_over_midnight():
    meals = [meal(at(0), 150), meal(at(24 * HOUR), 20)]
    assert guard.DayCap(200, meals).left_g(at(24.25 * HOUR, clock_h=-0.5)) == 50


def test_a_running_meal_counts_at_its_cap():
    assert guard.DayCap(200, [replace(meal(at(0), 8), ended_s=None)]).left_g(at(5)) == 109


def test_the_gap_runs_from_the_end_of_the_latest_meal_and_is_told_in_whole_minutes():
    meals = [meal(at(HOUR), 5), meal(at(0), 5)]
    assert admit(meals, at(HOUR + 1800)) == 91
    for since_s, minutes in (1799.5, 1), (1740, 1), (1739, 2), (0, 30):
        refusal = guard.Refusal(Reason.TOO_SOON, f"The gap between meals ends in {minutes} min.")
        assert admit(meals, at(HOUR + since_s)) == refusal


def test_no_gap_follows_a_missed_meal_a_calibration_or_feed_by_hand():
    for earlier in meal(at(0), 0), meal(at(0), 5, Kind.CALIBRATION), meal(at(0), 5, Kind.HAND):
        assert admit([earlier], at(1)) == 91


def test_calibration_has_an_allowance_of_its_own():
    meals = [meal(at(0), 1150, Kind.CALIBRATION), meal(at(0), 30, Kind.HAND)]
    assert guard.DayCap(200, meals).left_g(at(0)) == 170
    assert guard.admit_calibration(50, 2, meals, at(0)) == 50
    refusal = guard.Refusal(Reason.DAY_CAP, "Calibration and priming may use 1200 g in 20 hours.")
    assert guard.admit_calibration(51, 2, meals, at(0)) == refusal
    assert guard.admit_calibration(1200, 2, meals, at(20 * HOUR)) == 1200


def test_a_ticks_rate_is_the_least_of_what_is_asked_the_top_rate_and_what_is_left():
    assert guard.allowed_rate_g_s(0.5, 2, 9) == 0.5
    assert guard.allowed_rate_g_s(math.inf, 2, 9) == 2
    assert guard.allowed_rate_g_s(2, 2, 0.1) == 1


def test_a_senseless_rate_or_remainder_gives_no_feed():
    for senseless in math.nan, -0.5, 0:
        assert guard.allowed_rate_g_s(senseless, 2, 9) == guard.allowed_rate_g_s(1, 2, senseless) == 0


def test_no_meal_may_last_over_45_minutes():
    assert guard.MEAL_LIMIT_S == 2700


def test_a_refusal_without_a_detail_is_its_reason_alone():
    assert guard.Refusal(Reason.PAUSED).words == "Feeding was paused."


def test_nothing_can_change_a_limit_or_a_refusal_once_it_is_made():
    day_cap = guard.DayCap(200, [])
    for made in (
        day_cap,
        guard.Limits(50, 91, [day_cap], 1800, WaterVerdict(Water.FIT)),
        guard.Refusal(Reason.CAP),
    ):
        with pytest.raises(FrozenInstanceError):
            made.cap_g = 1e9
