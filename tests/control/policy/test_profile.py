"""Runs of meals on one simulated tank, carried from each to the next by `profile` alone."""

import json
import math
from dataclasses import replace
from functools import cache
from random import Random
from statistics import fmean

import pytest

import feedctl
from feedctl.analysis.evaluate import Setup, profile_of, score, try_meal
from feedctl.control.policy.base import Step
from feedctl.control.policy.tuning import TUNING
from feedctl.control.profile import corrected, read_profile
from feedctl.control.records import Reason, Response, Seen
from feedctl.errors import BadValueError
from feedctl.sim.tank import Conditions, FishModel, Tank
from feedctl.sim.trials import Kind, draw_trial, serve, settle

SETUP = Setup(FishModel.INDIVIDUALS, range(6), Conditions(), forecast=False, earlier=3)


class Farm:
    """A tank and its profile, which passes through JSON between meals."""

    def __init__(self, seed=1, kind=Kind.ORDINARY, known=True):
        self.seed = seed
        self.tank, self.plan = draw_trial(kind, seed, SETUP.fish)
        self.profile = profile_of(kind, seed, SETUP).model_dump(mode="json") if known else None
        self.meals = 0

    def feed(self, appetite=0.85, share=1.0, hopper=math.inf, fish=1.0, water=1.0, **more):
        """Amounts are shares of a whole meal's ration. `fish` and `water` scale what the sensor hears of each."""
        tank, plan = self.tank, self.plan
        self.meals += 1
        tank.next_meal(appetite * plan.ration_g, Conditions(), self.meals)
        tank._at_surface = fish / water  # the share of the fish's movement that reaches the sensor
        stock = plan.fish_count, plan.fish_weight_g, plan.pellet_mm
        meal = feedctl.start_meal(
            share * plan.ration_g, plan.max_rate_g_s, *stock, forecast=False, profile=self.profile, **more
        )
        rate_g_s = 0.0
        while not meal.finished:
            sample = tank.step(min(rate_g_s / 10, hopper * plan.ration_g - tank.given_g))
            rate_g_s = meal.step(*(water * axis for axis in sample))
        settle(tank)
        self.profile = json.loads(json.dumps(meal.profile, allow_nan=False))
        return meal

    @property
    def met(self):
        return self.tank.eaten_g / self.tank.appetite_g

    def say(self, seen):
        self.profile = corrected(read_profile(self.profile), seen).model_dump(mode="json")


@cache
def scored(kind):
    return score(kind, "adaptive", SETUP)


@pytest.mark.parametrize(
    ("kind", "most_waste_pct", "least_met_pct", "most_minutes", "most_starts"),
    [
        (Kind.ORDINARY, 1.3, 95, 4, 10),
        (Kind.POOR, 2, 95, 3, 7),
        (Kind.RAIN, 6.5, 80, 4, 12),
        (Kind.PORTION, 0.5, 97, 1, 2),
        (Kind.PORTION_FULL, 15, None, 1, 2),
        (Kind.OFF_FEED_SPLASH, 4, None, 2, 4),
    ],
)
def test_a_known_tank_is_fed_well_and_quickly(kind, most_waste_pct, least_met_pct, most_minutes, most_starts):
    """These few young profiles guard against regression. docs/appetite.md has the scores."""
    result = scored(kind)
    assert result.waste_pct.mean <= most_waste_pct
    assert least_met_pct is None or result.appetite_met_pct.mean >= least_met_pct
    assert result.minutes <= most_minutes
    assert result.motor_starts <= most_starts


def test_most_of_a_known_tanks_meal_is_given_in_steady_runs():
    meal = Farm().feed()
    in_rounds_g = sum(each.offer_g for each in meal.decisions if "offer" in each.words)
    assert meal.reason is Reason.FULL
    assert in_rounds_g < 0.2 * meal.grams


def test_two_declining_cycles_end_a_run_unless_the_rule_is_switched_off():
    def cuts(tuning):
        farm = Farm()
        plan = replace(farm.plan, profile=read_profile(farm.profile))
        meal, rate_g_s = feedctl.meal.Meal(plan, tuning=tuning), 0.0
        while meal.elapsed_s < 60 and not meal.finished:
            dimmed = min(1.0, 0.92 ** (meal.elapsed_s - 28))
            rate_g_s = meal.step(*(dimmed * axis for axis in farm.tank.step(rate_g_s / 10)))
        return [each.words for each in meal.decisions if each.step is Step.CUT and "two cycles" in each.words]

    slow = replace(TUNING, run_risk=1.0, most_afloat=1.0, first_run=0.6, longest_run=0.6, run_s=80)
    assert cuts(slow)
    assert not cuts(replace(slow, stop_rule=False))


def test_five_sick_days_under_splash_teach_nothing_and_the_next_meal_is_whole():
    farm = Farm(1, Kind.POOR_SPLASH)
    before = read_profile(farm.profile)
    sick = [farm.feed(0.0) for _ in range(10)]
    after = read_profile(farm.profile)
    assert fmean(meal.grams for meal in sick) < 0.04 * farm.plan.ration_g
    assert {meal.reason for meal in sick} == {Reason.NO_RESPONSE}
    assert (after.usual_share, after.sources["vibration"].traits) == (
        before.usual_share,
        before.sources["vibration"].traits,
    )
    farm.feed()
    assert farm.met > 0.9


@pytest.mark.parametrize("flicker", [0.0, 0.03, 0.3])
def test_a_sensor_that_hears_nothing_is_never_taken_for_faint_fish(flicker):
    rng, profile = Random(0), None
    for _ in range(4):
        meal = feedctl.start_meal(144, 0.5, 40, 150, 5, forecast=False, profile=profile)
        while not meal.finished:
            meal.advance(rng.lognormvariate(0, flicker))
        profile = meal.profile
        assert (meal.reason, meal.assessment.response) == (Reason.NO_RESPONSE, Response.NONE)
        assert meal.grams < 0.05 * 144


def test_poor_meals_do_not_become_the_usual_one():
    farm = Farm()
    usual = farm.profile["usual_share"]
    for _ in range(4):
        farm.feed(0.25)
    assert farm.profile["usual_share"] == usual


@pytest.mark.parametrize(
    "change", [{"fish": 0.35}, {"fish": 3}, {"fish": 20, "water": 20}, {"fish": 0.1, "water": 0.1}], ids=str
)
def test_it_recovers_from_a_sensor_that_was_moved_or_replaced(change):
    farm = Farm()
    for _ in range(3):
        farm.feed(**change)
    assert farm.met > 0.85
    assert farm.tank.uneaten_g < 0.06 * farm.tank.given_g


def test_a_profile_that_ends_every_meal_early_is_found_out_and_replaced():
    farm = Farm()
    source = farm.profile["sources"]["vibration"]
    source["traits"] |= {"gain": 1.6 * source["traits"]["gain"], "handling_s": 150, "fade": 0.05}
    source |= {"spread": [[0.0] * len(row) for row in source["spread"]], "meals": 2}
    tuning, filled = replace(TUNING, gain_scatter=0, gain_doubt=0), []
    for meals in range(4):
        farm.tank.next_meal(0.85 * farm.plan.ration_g, Conditions(), meals)
        meal = feedctl.meal.Meal(replace(farm.plan, profile=read_profile(farm.profile)), tuning=tuning)
        list(serve(meal, farm.tank))
        farm.profile = meal.profile
        filled.append(meal.grams > 0.8 * farm.tank.appetite_g)
    assert filled == [False, False, True, True]


def test_a_run_of_poor_meals_is_checked_once_in_rounds_and_the_profile_is_kept():
    farm = Farm()
    before = farm.profile["sources"]["vibration"]["traits"]
    in_rounds = [not any("run at" in each.words for each in farm.feed(0.3).decisions) for _ in range(5)]
    assert in_rounds == [False, False, False, True, False]
    assert farm.profile["sources"]["vibration"]["traits"] == before


@pytest.mark.parametrize("seed", [500_019, 500_009])
def test_fish_that_answer_as_quickly_as_splash_are_not_learned_as_splash(seed):
    farm = Farm(seed, Kind.POOR_SPLASH)
    farm.feed()
    assert farm.met > 0.8


@pytest.mark.parametrize("seed", [500_039, 500_063])
def test_fish_that_circle_after_a_run_are_not_taken_for_full(seed):
    assert try_meal(Kind.ORDINARY, "adaptive", seed, replace(SETUP, earlier=6)).appetite_met_pct > 88


def test_sinking_feed_is_given_slowly_and_less_of_it_is_lost():
    def waste_and_minutes(sinks):
        farm = Farm(2)
        farm.tank._staying = math.exp(-0.1 / 12)
        meal = farm.feed(sinks=sinks)
        return farm.tank.uneaten_g / farm.tank.given_g, meal.elapsed_s / 60

    (quick_waste, quick_min), (slow_waste, slow_min) = waste_and_minutes(False), waste_and_minutes(True)
    assert slow_min > quick_min
    assert slow_waste < 0.85 * quick_waste


def test_it_recovers_from_a_restock_with_other_fish_and_feed():
    farm, other = Farm(1), Farm(4, known=False)
    other.profile = farm.profile
    assert not 0.7 < other.plan.biomass_g / farm.plan.biomass_g < 1.3
    for _ in range(2):
        other.feed()
    assert other.met > 0.88
    assert other.tank.uneaten_g < 0.05 * other.tank.given_g


def test_it_follows_growth():
    farm = Farm()
    for _ in range(5):
        weight_g, ration_g = 1.2 * farm.plan.fish_weight_g, 1.15 * farm.plan.ration_g
        farm.plan = replace(farm.plan, fish_weight_g=weight_g, ration_g=ration_g)
        farm.tank = Tank(replace(farm.tank.stock, fish_weight_g=weight_g), farm.seed, SETUP.fish)
        farm.feed()
        assert farm.met > 0.9
    assert farm.tank.uneaten_g < 0.04 * farm.tank.given_g


def test_an_empty_hopper_is_told_from_full_fish():
    reasons = [Farm(seed).feed(1.0, hopper=0.3).reason for seed in SETUP.seeds]
    assert reasons.count(Reason.CUT_OFF) >= 4
    assert "response cut off" not in scored(Kind.ORDINARY).reasons


@pytest.mark.parametrize("known", [True, False])
def test_a_timed_meal_reports_the_response_and_the_likely_waste(known):
    def timed(appetite, falls=1):
        farm = Farm(known=known)
        farm.tank.next_meal(appetite * farm.plan.ration_g, Conditions(), 0)
        plan = replace(
            farm.plan,
            policy="timer",
            max_rate_g_s=farm.plan.ration_g / 120,
            profile=read_profile(farm.profile),
        )
        meal, rate_g_s = feedctl.meal.Meal(plan, before=[[farm.tank.step()] for _ in range(300)]), 0.0
        while not meal.finished:
            rate_g_s = meal.step(*farm.tank.step(rate_g_s / 10 * falls))
        assert meal.grams == pytest.approx(plan.ration_g)
        return meal.assessment.response, meal.assessment.likely_waste_g / plan.ration_g

    assert timed(0.6) == (Response.FADED, pytest.approx(0.4, abs=0.1))
    assert timed(2.0) == (Response.KEEN, 0)
    assert timed(1.0, falls=0) == (Response.NONE, pytest.approx(1, abs=0.01))


def test_portions_grow_while_the_fish_are_keen_and_a_long_refusal_is_no_response():
    farm = Farm()
    keen = [farm.feed(share=1 / 24) for _ in range(5)]
    assert [meal.grams / meal.plan.ration_g for meal in keen] == pytest.approx([1, 1.1, 1.2, 1.3, 1.3])
    assert keen[-1].keen_at_cap
    refused = [farm.feed(0.0, share=1 / 24).reason for _ in range(12)]
    assert (refused[0], refused[-1]) == (Reason.FULL, Reason.NO_RESPONSE)
    assert farm.feed(share=1 / 24).reason is Reason.RATION


def test_a_tank_that_has_only_portions_learns_from_them():
    farm = Farm(known=False)
    hungry = [farm.feed(share=1 / 24) for _ in range(6)]
    assert fmean(meal.grams / meal.plan.ration_g for meal in hungry) == pytest.approx(1)
    assert max(meal.elapsed_s for meal in hungry) < 60
    assert farm.feed(0.0, share=1 / 24).grams < 0.15 * farm.plan.ration_g / 24
    assert farm.profile["sources"]["vibration"]["trusted"]


@pytest.mark.parametrize("known", [True, False])
def test_the_least_amount_is_given_even_to_fish_that_do_not_answer(known):
    meal = Farm(known=known).feed(0.0, least_g=20)
    assert (meal.reason, meal.grams) == (Reason.NO_RESPONSE, pytest.approx(20))


def test_a_person_who_saw_it_all_eaten_makes_a_meal_that_never_faded_trusted():
    farm = Farm(known=False)
    assert farm.feed(1.7).needs_look
    assert farm.feed(1.7).needs_look
    farm.say(Seen.WANTED_MORE)
    meal = farm.feed(1.7)
    assert (meal.needs_look, meal.keen_at_cap) == (False, True)


def test_a_person_who_saw_feed_left_teaches_it_that_it_heard_only_splash():
    fooled = [
        farm
        for farm in (Farm(seed, Kind.POOR_SPLASH, known=False) for seed in range(4))
        if farm.feed(0.0).needs_look
    ]
    assert fooled
    for farm in fooled:
        farm.say(Seen.LEFT_OVER)
        assert farm.feed(0.0).grams < 0.15 * farm.plan.ration_g
        farm.feed()
        assert farm.met > 0.8


def test_what_people_saw_moves_the_lean_and_so_the_meal():
    def grams(seen):
        farms = [Farm(seed) for seed in range(4)]
        for farm in farms:
            for _ in range(5):
                farm.say(seen)
        return farms[0].profile["lean"], sum(farm.feed().grams for farm in farms)

    (thrift, less_g), (growth, more_g) = grams(Seen.LEFT_OVER), grams(Seen.WANTED_MORE)
    assert (thrift, growth) == (-1, 1)
    assert less_g < 0.97 * more_g


def test_a_person_who_saw_fish_eat_unheard_makes_it_learn_the_tank_afresh():
    farm = Farm()
    farm.feed(0.0)
    farm.say(Seen.WANTED_MORE)
    assert (farm.profile["sources"], farm.profile["lean"]) == ({}, 0)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["usual_share"], math.nan),
        (["version"], 2),
        (["colour"], "red"),
        (["sources"], []),
        (["sources", "vibration", "spread"], [[1.0]]),
        (["sources", "vibration", "traits", "gain"], 0),
    ],
    ids=str,
)
def test_a_damaged_profile_is_refused_by_name(path, value):
    farm = Farm()
    inner = farm.profile
    for key in path[:-1]:
        inner = inner[key]
    inner[path[-1]] = value
    with pytest.raises(BadValueError, match=".".join(["profile", *path])):
        farm.feed()


@pytest.mark.parametrize("extreme", [1e-15, 1e15])
@pytest.mark.parametrize("trait", ["gain", "power", "fade"])
def test_no_profile_breaks_the_meal_or_its_cap(trait, extreme):
    farm = Farm()
    source = farm.profile["sources"]["vibration"]
    source["traits"][trait] = extreme
    source["spread"] = [[100.0 * (extreme > 1)] * len(row) for row in source["spread"]]
    assert farm.feed().grams <= 1.3 * farm.plan.ration_g
    read_profile(farm.profile)
