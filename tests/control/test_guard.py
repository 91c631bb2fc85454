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


def conditions(water=Water.FIT, **holds):
    return replace(guard.Conditions(WaterVerdict(water, "Why."), False, False, False, False, None), **holds)


def admit(meals, now, water=Water.FIT, loop=(), meal_cap_g=91, **holds):
    limits = guard.Limits(50, meal_cap_g, [guard.DayCap(200, meals), *loop], 1800, conditions(water, **holds))
    return guard.admit(limits, meals, now)


def allowance(**fields):
    return replace(guard.Allowance(1000, 1000, 2, 3, False), **fields)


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
    assert [guard.is_out_of_time(seconds) for seconds in (2699.9, 2700, 2701)] == [False, True, True]


def test_a_fast_a_pause_the_ledger_and_the_feeder_each_refuse_a_meal_in_that_order():
    holds = {
        "fasting": True,
        "paused": True,
        "ledger_fault": True,
        "ledger_lost_today": True,
        "feeder_fault": "Jam.",
    }
    reasons = [Reason.FASTING, Reason.PAUSED, Reason.LEDGER_FAULT, Reason.DAY_CAP, Reason.FEEDER_FAULT]
    for first, reason in enumerate(reasons):
        assert admit([], at(0), Water.UNFIT, **dict(list(holds.items())[first:])).reason is reason


def test_a_fast_a_pause_and_unfit_water_end_a_meal_but_not_a_run_into_a_cup():
    for now, reason in [
        (conditions(fasting=True), Reason.FASTING),
        (conditions(paused=True), Reason.PAUSED),
        (conditions(Water.UNFIT), Reason.WATER),
    ]:
        assert guard.interrupt(now, Kind.SCHEDULED).reason is reason
        assert guard.interrupt(now, Kind.CALIBRATION) is None
    assert guard.interrupt(conditions(Water.STALE, ledger_lost_today=True), Kind.SCHEDULED) is None


def test_under_five_seconds_of_feed_are_reserved_but_four_beyond_the_margin_and_never_past_the_cap():
    assert allowance().to_reserve_g(100) == pytest.approx(109.6)
    assert allowance().to_reserve_g(892) == pytest.approx(901.8)
    assert allowance(longest_pulse_s=1).to_reserve_g(892) == pytest.approx(901.8)
    assert allowance(is_dose=True).to_reserve_g(892) == pytest.approx(901.6)
    assert allowance().to_reserve_g(995) == 1000


def test_a_long_pulse_is_reserved_whole_and_ends_within_its_reservation():
    spreader = allowance(is_dose=True, longest_pulse_s=15, reserved_g=40, reserved_s=0)
    assert (spreader.to_reserve_g(0), replace(spreader, longest_pulse_s=1).to_reserve_g(0)) == (40, 9.6)
    assert [spreader.leasable_g(0, now_s, now_s) for now_s in (14, 14.1)] == [40, 0]


def test_a_reservation_is_renewed_with_three_seconds_of_its_feed_or_a_quarter_of_its_time_left():
    dose = allowance(is_dose=True, reserved_g=108, reserved_s=50)
    assert [dose.needs_top_up(given_g, 50) for given_g in (101, 102, 102.1)] == [False, False, True]
    assert [dose.needs_top_up(100, now_s) for now_s in (69, 69.5, 69.6)] == [False, False, True]


def test_a_lease_covers_only_what_is_reserved_and_under_the_cap():
    assert allowance().leasable_g(0, 0, 0) == allowance(reserved_g=9).leasable_g(0, 0, 0) == 0
    assert allowance(reserved_s=0).leasable_g(0, 0, 0) == 0
    assert allowance(reserved_g=501, reserved_s=0).leasable_g(492, 0, 0) == pytest.approx(8)
    assert allowance(reserved_g=900, reserved_s=0, cap_g=501).leasable_g(492, 0, 0) == pytest.approx(8)


def test_nothing_is_leased_on_an_old_reservation_or_after_a_freeze():
    dose = allowance(is_dose=True, reserved_g=8, reserved_s=50)
    assert [dose.leasable_g(0, now_s, now_s) for now_s in (76, 76.1)] == [8, 0]
    assert [dose.leasable_g(0, now_s, 60) for now_s in (61, 61.05)] == [8, 0]


def test_feed_by_hand_lowers_a_running_meals_cap_and_nothing_raises_it():
    running = replace(meal(at(0), 8), ended_s=None)
    caps = [guard.DayCap(500, [running]), guard.DayCap(200, [running, meal(at(0), 150, Kind.HAND)])]
    lowered = allowance(admitted_g=91, cap_g=91).within(caps, at(5))
    assert lowered.cap_g == lowered.within(caps[:1], at(5)).cap_g == 50


def test_a_lowered_cap_ends_a_meal_within_a_tick_of_it_and_a_dose_at_once():
    lowered = allowance(cap_g=502, top_g_s=10)
    assert [lowered.is_at_lowered_cap(given_g) for given_g in (499.9, 500, 600)] == [False, True, True]
    assert replace(lowered, is_dose=True).is_at_lowered_cap(0)
    assert not allowance().is_at_lowered_cap(1000)


def test_the_ledger_errs_toward_fed_but_not_past_what_was_admitted():
    assert allowance(top_g_s=203).to_record_g(500) == 501.21
    assert [allowance().to_record_g(given_g) for given_g in (0, 999.5, 1003)] == [0, 1000, 1003]


def test_a_refusal_without_a_detail_is_its_reason_alone():
    assert guard.Refusal(Reason.PAUSED).words == "Feeding was paused."


def test_nothing_can_change_a_limit_or_a_refusal_once_it_is_made():
    day_cap = guard.DayCap(200, [])
    limits = guard.Limits(50, 91, [day_cap], 1800, conditions())
    for made in day_cap, limits, conditions(), allowance(), guard.Refusal(Reason.CAP):
        with pytest.raises(FrozenInstanceError):
            made.cap_g = 1e9
