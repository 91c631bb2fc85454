"""A meal through `feedctl.start_meal`: its limits, and what it does when the sensor or the forecast fails."""

import math
from dataclasses import replace
from itertools import groupby
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import feedctl
from feedctl.control.guard import MEAL_LIMIT_S
from feedctl.control.meal_plan import TICK_S, MealPlan
from feedctl.control.models.forecast import FORECAST_GATE
from feedctl.control.models.gate import Mode, PromotionGate
from feedctl.control.policy.base import POLICIES, Step
from feedctl.control.records import Reason
from feedctl.errors import BadValueError
from feedctl.meal import DoseMeal, Meal
from feedctl.sim.tank import Conditions
from feedctl.sim.trials import Kind, draw_trial, serve

TANK = {"ration_g": 144, "max_rate_g_s": 2, "fish_count": 40, "fish_weight_g": 150, "pellet_mm": 5}


def start(**changes):
    return feedctl.start_meal(**{"forecast": False, **TANK, **changes})


def run(meal, level_at):
    """The rate at each tick, with `level_at(seconds)` on every axis."""
    rates = []
    while not meal.finished:
        rates.append(meal.step(*[level_at(meal.elapsed_s)] * 3))
    return rates


def feed(meal, tank, heard=lambda seconds, samples: samples):
    rate_g_s = 0.0
    while not meal.finished:
        tank.step(rate_g_s * TICK_S)
        rate_g_s = meal.tick(heard(meal.elapsed_s, tank.samples))
    return tank.given_g / tank.appetite_g


class Fixed:
    def __init__(self, answer):
        self.answer, self.ticks = answer, 0

    def add(self, sum_um, rate_g_s):
        self.ticks += 1

    def forecast_um(self):
        return self.answer(self.ticks * TICK_S)


def test_the_documented_loop_feeds_a_tank_with_the_shipped_forecast():
    tank, plan = draw_trial(Kind.ORDINARY, 1)
    meal = feedctl.start_meal(
        plan.ration_g, plan.max_rate_g_s, plan.fish_count, plan.fish_weight_g, plan.pellet_mm
    )
    rate_g_s = 0.0
    while not meal.finished:
        rate_g_s = meal.step(*tank.step(rate_g_s * TICK_S))
    assert meal.reason is Reason.FULL
    assert meal.grams == pytest.approx(tank.given_g)
    assert meal.grams == pytest.approx(tank.appetite_g, rel=0.15)
    assert meal.forecast_um is not None
    assert meal.step(1, 1, 1) == 0


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[(name, value) for name in TANK for value in (0, -1, math.nan, math.inf, "5", None, True, 10**400)],
        ("fish_count", 2.5),
        ("policy", "greedy"),
        ("policy", None),
        ("lean", 1.5),
        ("expected_g", 0),
        ("noise_floor_um", -1),
        ("max_run_s", 0),
    ],
    ids=lambda value: str(value)[:14],
)
def test_a_bad_argument_is_refused_by_name(name, value):
    with pytest.raises(BadValueError, match=name):
        start(**{name: value})


def test_the_timer_gives_the_ration_or_the_usual_meal_without_a_sensor():
    for expected_g, grams in (None, 144), (100, 100), (500, 1.3 * 144):
        meal = start(policy="timer", expected_g=expected_g)
        assert max(run(meal, lambda _: None)) == 2
        assert (meal.reason, meal.blind, meal.grams) == (Reason.RATION, False, pytest.approx(grams))


def test_the_papers_rule_holds_the_rate_until_two_cycles_have_fallen():
    meal = start(policy="two-declines")
    cycles_um = [100, 200, 190, 300, 280, 270, 260]  # one fall alone does not stop it
    rates = run(meal, lambda seconds: cycles_um[int((seconds - 0.05) / 5)] if seconds else 10)
    assert set(rates[:-1]) == {2}
    assert (meal.reason, meal.elapsed_s) == (Reason.DECLINED, pytest.approx(30, abs=0.2))


def test_the_papers_rule_reads_the_forecast_only_while_it_is_trusted():
    for mode, reason in (Mode.AUTO, Reason.DECLINED), (Mode.SHADOW, Reason.CAP):
        plan = start(policy="two-declines").plan
        meal = Meal(plan, Fixed(lambda seconds: 1000 - seconds), PromotionGate(FORECAST_GATE, mode))
        run(meal, lambda seconds: 10 + 10 * seconds)
        assert meal.reason is reason
        assert meal.forecast_um is not None


def test_a_forecast_that_does_worse_than_the_measured_signal_is_set_aside():
    gate = PromotionGate(FORECAST_GATE)
    tank, plan = draw_trial(Kind.BIG, 1)
    feed(Meal(plan, Fixed(lambda _: 1e6), gate), tank)
    assert not gate.active


@pytest.mark.parametrize("answer", [math.nan, -5, math.inf, 1e300, 0, "many", ZeroDivisionError])
def test_a_hostile_forecast_can_neither_overfeed_nor_starve(answer):
    tank, plan = draw_trial(Kind.BIG, 2)
    meal = Meal(plan, Fixed(lambda _: 1 / 0 if answer is ZeroDivisionError else answer))
    assert 0.85 < feed(meal, tank) < 1.08
    assert bool(meal.forecast_fault) == (answer in ("many", ZeroDivisionError))


@pytest.mark.parametrize("policy", ["adaptive", "two-declines"])
@pytest.mark.parametrize("sample", [None, math.nan, math.inf])
def test_without_a_sensor_the_meal_is_slow_and_half_the_ration(policy, sample):
    meal = start(policy=policy)
    assert 0 < max(run(meal, lambda _: sample)) <= 1
    assert (meal.reason, meal.blind, meal.grams) == (Reason.BLIND, True, pytest.approx(72))


@pytest.mark.parametrize("lost_s", [50, 220])
def test_a_sensor_lost_in_mid_meal_is_topped_up_to_half_and_no_further(lost_s):
    tank, plan = draw_trial(Kind.ORDINARY, 1)
    meal, then_g = Meal(plan), []

    def heard(seconds, samples):
        if seconds < lost_s:
            return samples
        then_g.append(meal.grams)
        return [None]

    feed(meal, tank, heard)
    assert meal.reason is Reason.BLIND
    assert (then_g[0] < plan.blind_g) == (lost_s == 50)
    assert meal.grams == pytest.approx(max(plan.blind_g, then_g[20]))


@pytest.mark.parametrize("gap_from_s", [5, 15, 17, 100])
def test_missing_samples_and_a_short_gap_are_ridden_out(gap_from_s):
    tank, plan = draw_trial(Kind.ORDINARY, 1)
    meal, rng = Meal(plan), Random(0)

    def heard(seconds, samples):
        return [None] if rng.random() < 0.2 or 0 < seconds - gap_from_s < 8 else samples

    assert 0.85 < feed(meal, tank, heard) < 1.08
    assert meal.reason is Reason.FULL


@pytest.mark.parametrize("policy", ["adaptive", "two-declines"])
@pytest.mark.parametrize("level_um", [0, 37])
def test_a_live_sensor_that_never_moves_means_no_response(policy, level_um):
    meal = start(policy=policy)
    run(meal, lambda _: level_um)
    assert (meal.reason, meal.blind) == (Reason.NO_RESPONSE, False)
    assert meal.grams < (0.3 if policy != "adaptive" else 0.03 if level_um else 0.05) * 144


@pytest.mark.parametrize("seed", range(6))
def test_noise_that_ignores_the_feed_is_not_read_as_hunger(seed):
    rng, meal = Random(seed), start()
    run(meal, lambda seconds: rng.lognormvariate(0, 0.6) * (300 if seed % 2 and seconds > 16 else 30))
    assert meal.reason in (Reason.NO_RESPONSE, Reason.DISTURBED)
    assert meal.grams < 0.15 * 144


def test_a_fixed_noise_floor_hides_what_is_under_it():
    tank, plan = draw_trial(Kind.ORDINARY, 1)
    meal = Meal(replace(plan, noise_floor_um=50_000))
    feed(meal, tank)
    assert meal.reason is Reason.NO_RESPONSE


@pytest.mark.parametrize("lost", range(3))
def test_losing_one_of_several_sensors_does_not_change_the_meal(lost):
    tank, plan = draw_trial(Kind.ORDINARY, 1, conditions=Conditions(sensors=3))
    meal = Meal(plan)

    def heard(seconds, samples):
        louder = [tuple(axis * 30**n for axis in sample) for n, sample in enumerate(samples)]
        return [None if n == lost and seconds > 100 else sample for n, sample in enumerate(louder)]

    assert 0.88 < feed(meal, tank, heard) < 1.05
    assert (meal.reason, meal.blind) == (Reason.FULL, False)


def test_samples_from_before_the_meal_spare_it_the_first_listen():
    plan = start().plan
    assert Meal(plan, before=[[(3, 4, 5)]] * 200).tick([(3, 4, 5)]) > 0
    assert Meal(plan).tick([(3, 4, 5)]) == 0


def test_the_cap_holds_on_the_feeders_count_and_on_the_commanded_one():
    for real_share, most_ticks in (2.0, 470), (0.0, 940):
        meal, real_g, ticks = start(policy="timer", expected_g=1000), 0.0, 0
        while not meal.finished:
            real_g += real_share * TICK_S * meal.tick([], real_g)
            ticks += 1
        assert meal.grams == real_g <= 1.3 * 144 + 0.4
        assert ticks <= most_ticks


def test_a_meal_ends_at_the_time_limit_and_keeps_its_first_reason():
    meal = start(policy="timer", max_rate_g_s=0.01)
    run(meal, lambda _: 5)
    meal.end(Reason.STOPPED)
    assert (meal.reason, meal.elapsed_s) == (Reason.TOO_LONG, pytest.approx(MEAL_LIMIT_S))
    assert [decision.step for decision in meal.decisions] == [Step.OFFER, Step.END]


@pytest.mark.parametrize("on_g_s", [2, 7])
@pytest.mark.parametrize("policy", POLICIES)
def test_a_relay_runs_in_whole_pulses_within_the_mean_rate(policy, on_g_s):
    tank, plan = draw_trial(Kind.ORDINARY, 1)
    plan = replace(plan, policy=policy, max_rate_g_s=2, min_rate_g_s=on_g_s, min_run_s=1, max_run_s=3)
    meal = Meal(plan)
    rates = list(serve(meal, tank))
    spells = [(rate, len(list(ticks))) for rate, ticks in groupby(rates)][1:-1]
    assert set(rates) == {0, on_g_s}
    assert all(10 <= ticks <= (30 if rate else math.inf) for rate, ticks in spells)
    assert max(sum(rates[tick : tick + 100]) for tick in range(len(rates))) <= 200 + 1e-6
    assert 0.1 * plan.ration_g < meal.grams <= plan.cap_g


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.sampled_from(list(POLICIES)),
    st.floats(0.001, 300),
    st.floats(1, 50),
    st.lists(st.one_of(st.none(), st.floats(), st.integers(), st.floats(0, 500)), min_size=1, max_size=12),
    st.integers(1, 60),
    st.booleans(),
)
def test_no_samples_break_the_rate_or_the_cap(policy, ration_g, max_rate_g_s, levels, ticks_each, two):
    meal, rates = start(policy=policy, ration_g=ration_g, max_rate_g_s=max_rate_g_s), []
    while not meal.finished:
        place = len(rates) // ticks_each
        rates.append(meal.tick([[levels[(place + n) % len(levels)]] * 3 for n in range(1 + two)]))
    assert all(0 <= rate <= max_rate_g_s for rate in rates)
    assert sum(rates) * TICK_S == pytest.approx(meal.grams)
    assert meal.grams <= 1.3 * ration_g


def test_a_dose_goes_on_when_the_feeders_count_is_corrected_downward():
    meal = DoseMeal(MealPlan(20, 20, 0, 2, 40, 150, 5, policy="timer"))
    meal.add_baseline([10.0] * 100)
    rates_g_s = [meal.advance(10.0, tick / 10 - 2 * (tick > 120)) for tick in range(160)]
    assert rates_g_s == [2] * 160
