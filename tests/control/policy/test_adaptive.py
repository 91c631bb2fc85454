"""The adaptive policy on simulated tanks. Each bound is just beyond what these seeds score."""

from dataclasses import replace
from statistics import fmean

import pytest

from feedctl.analysis.evaluate import Setup, score
from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.base import Interval, Step
from feedctl.control.policy.tuning import TUNING
from feedctl.control.policy.two_declines import Cycles
from feedctl.control.records import Reason
from feedctl.meal import Meal
from feedctl.sim.tank import Conditions, FishModel, Stock, Tank
from feedctl.sim.trials import Kind, draw_trial, serve, settle

SETUP = Setup(FishModel.INDIVIDUALS, range(8), Conditions(), forecast=False)


def fed(tank, plan):
    meal = Meal(plan)
    for _ in serve(meal, tank):
        pass
    return meal


@pytest.mark.parametrize(
    ("kind", "most_waste_pct", "least_met_pct"),
    [
        (Kind.ORDINARY, 0.7, 98),
        (Kind.BIG, 2.3, 98),
        (Kind.KNOCKS, 2.6, 81),
        (Kind.FAINT, 1.4, 84),
        (Kind.POOR, 1.1, 96),
        (Kind.RAIN, 3.2, 79),
    ],
)
def test_the_fish_are_filled_with_little_waste(kind, most_waste_pct, least_met_pct):
    result = score(kind, "adaptive", SETUP)
    assert result.waste_pct.mean <= most_waste_pct
    assert result.appetite_met_pct.mean >= least_met_pct


def test_fish_off_their_feed_get_a_taste_and_no_more():
    result = score(Kind.OFF_FEED, "adaptive", replace(SETUP, seeds=range(30)))
    assert result.waste_pct.mean < 3.5
    assert result.reasons["no response"] >= 28


@pytest.mark.parametrize("seed", [1, 2, 5, 7])
def test_fish_that_leave_off_after_a_few_pellets_are_not_called_full(seed):
    meal = fed(Tank(Stock(40, 150, 5, 4), seed), MealPlan(140, 182, 70, 2, 40, 150, 5))
    assert meal.reason is Reason.NO_RESPONSE


def test_a_relay_feeder_fills_the_fish_too():
    result = score(Kind.ORDINARY, "adaptive", replace(SETUP, relay=True))
    assert result.waste_pct.mean < 0.4
    assert result.appetite_met_pct.mean > 95.5


def test_the_sensors_scale_changes_nothing():
    def grams(scale):
        tank, plan = draw_trial(Kind.ORDINARY, 3)
        meal, rate_g_s = Meal(plan), 0.0
        while not meal.finished:
            rate_g_s = meal.step(*(scale * axis for axis in tank.step(rate_g_s / 10)))
        return meal.grams

    assert [grams(2**-10), grams(2**10)] == pytest.approx([grams(1)] * 2, rel=1e-3)


def test_a_sensor_that_reads_zero_on_quiet_water_gives_much_the_same_meal():
    zero = replace(SETUP, conditions=Conditions(zero_when_quiet=True))
    usual_g = score(Kind.ORDINARY, "adaptive", SETUP).grams
    assert score(Kind.ORDINARY, "adaptive", zero).grams == pytest.approx(usual_g, rel=0.08)


def test_leaning_to_growth_feeds_more_than_leaning_to_thrift():
    thrift, growth = (
        score(Kind.ORDINARY, "adaptive", replace(SETUP, seeds=range(20), lean=lean)) for lean in (-1, 1)
    )
    assert thrift.grams < 0.97 * growth.grams


@pytest.mark.parametrize("wrong", [{"ration_g": 2.5}, {"expected_g": 0.2}, {"expected_g": 3}], ids=str)
def test_a_wrong_ration_or_usual_meal_does_not_decide_the_amount(wrong):
    shares = []
    for seed in range(4):
        tank, plan = draw_trial(Kind.ORDINARY, seed)
        fed(
            tank,
            replace(plan, cap_g=4 * plan.ration_g, **{key: by * plan.ration_g for key, by in wrong.items()}),
        )
        shares.append(tank.given_g / tank.appetite_g)
    assert 0.88 < fmean(shares) < 1.08


def test_a_first_meal_that_never_fades_asks_for_a_look_and_raises_no_ration():
    meal = fed(Tank(Stock(40, 150, 5, 400), 0), MealPlan(100, 130, 50, 2, 40, 150, 5))
    assert (meal.reason, meal.grams) == (Reason.CAP, pytest.approx(130))
    assert (meal.needs_look, meal.keen_at_cap) == (True, False)


def test_a_cap_that_is_reached_before_any_answer_does_not_call_the_fish_keen():
    meal = fed(Tank(Stock(40, 150, 5, 0), 0), MealPlan(100, 1, 1, 2, 40, 150, 5))
    assert (meal.reason, meal.keen_at_cap) == (Reason.CAP, False)


def test_two_declining_cycles_end_a_round_but_not_the_meal():
    meal = Meal(MealPlan(5000, 6500, 2500, 2, 400, 500, 7), before=[[(10, 10, 10)]] * 200)
    level_um, rate_g_s = 10.0, 0.0
    while len(meal.decisions) < 3:
        level_um += 0.04 * (10 + rate_g_s * (250 - 9 * meal.elapsed_s) - level_um)
        rate_g_s = meal.step(level_um, level_um, level_um)
    assert [decision.step for decision in meal.decisions] == [Step.OFFER, Step.CUT, Step.OFFER]
    assert meal.decisions[1].time_s == pytest.approx(20, abs=0.6)


def cycles_of(means_um, flicker_um, forecast_um=None):
    cycles = Cycles(TUNING)
    for mean_um in means_um:
        for interval in range(10):
            cycles.add(Interval(0, mean_um + flicker_um * (-1) ** interval, 1, 1, True, lambda: forecast_um))
    return cycles


def test_a_decline_within_the_noise_does_not_end_a_round():
    assert cycles_of([300, 280, 260], 5).fell_beyond_noise()
    assert not cycles_of([300, 280, 260], 60).fell_beyond_noise()


def test_the_forecast_may_stand_for_the_second_decline_but_not_the_first():
    assert cycles_of([300, 250], 5, forecast_um=200).fell_beyond_noise()
    assert not cycles_of([300, 250], 5).fell_beyond_noise()
    assert not cycles_of([300, 300], 5, forecast_um=0).fell_beyond_noise()


@pytest.mark.parametrize("model", FishModel)
def test_simulated_fish_eat_their_appetite_and_leave_the_rest(model):
    tanks = [Tank(Stock(40, 150, 5, 100), 5, model) for _ in range(2)]
    first, again = ([tank.step(0.1) for _ in range(2000)] for tank in tanks)
    settle(tanks[0])
    assert first == again
    assert tanks[0].eaten_g == pytest.approx(100, rel=0.02)
    assert tanks[0].uneaten_g == pytest.approx(tanks[0].afloat_g)
    assert fmean(map(sum, first[100:300])) > 3 * fmean(map(sum, first[-200:]))


def test_sinking_feed_barely_moves_the_surface():
    def level_um(sinking):
        tank = Tank(Stock(40, 150, 5, 140), 5, conditions=Conditions(sinking=sinking))
        return fmean(sum(tank.step(0.2)) for _ in range(300))

    assert level_um(sinking=True) < 0.4 * level_um(sinking=False)
