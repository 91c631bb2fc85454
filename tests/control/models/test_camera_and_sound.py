"""What the two models may do to feeding. Most meals here are watched by an eye that is never wrong."""

from collections import deque
from dataclasses import replace
from datetime import time
from random import Random
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feedctl.control.models.gate import PromotionGate
from feedctl.control.models.hunger import PUT_OFF_S, HungerTrigger, within
from feedctl.control.models.labels import Detections, MediaEstimate
from feedctl.control.models.scoring import MEDIA_GATE
from feedctl.control.records import Reason
from feedctl.inference.classifier import Classifier
from feedctl.meal import AudiovisualMeal
from feedctl.sim.look import Look, Voice
from feedctl.sim.moments import CLIP_TICKS, feeding_of
from feedctl.sim.tank import Conditions, FishModel
from feedctl.sim.trials import Kind, draw_trial, settle
from media_models import MediaModels, serve_watched

BOTH = ("hunger", "audiovisual")


def truth(clip):
    return MediaEstimate(min(clip[-1].hunger, 0.7), min(feeding_of(clip), 0.65))


def serve(seed, eye=truth, active=BOTH, kind=Kind.ORDINARY, sinks=False, policy="adaptive", **more):
    tank, plan = draw_trial(kind, seed, list(FishModel)[seed % 2], Conditions(sinking=sinks))
    clip = deque(maxlen=CLIP_TICKS)
    look, show = (
        (eye.estimate, eye.show) if isinstance(eye, MediaModels) else (lambda: eye(clip), clip.append)
    )
    meal = AudiovisualMeal(replace(plan, policy=policy), look=look, active=active, sinks=sinks)
    serve_watched(meal, tank, show, **more)
    settle(tank)
    return meal, tank


def waste_and_met(meals):
    tanks = [tank for _, tank in meals]
    return fmean(t.uneaten_g / t.given_g for t in tanks), fmean(t.eaten_g / t.appetite_g for t in tanks)


def test_the_shipped_model_wastes_far_less_sinking_feed_than_the_timer():
    model, seeds = Classifier.load("audiovisual"), range(-4, 0)
    eyes = {seed: MediaModels(Look.draw(seed), Voice.draw(seed), {"audiovisual": model}) for seed in seeds}
    waste, met = waste_and_met(serve(seed, eye, sinks=True) for seed, eye in eyes.items())
    timer_waste, _ = waste_and_met(serve(seed, active=(), sinks=True, policy="timer") for seed in seeds)
    assert waste < 0.6 * timer_waste
    assert met > 0.8


def test_models_in_shadow_change_nothing():
    rng = Random(0)
    wild, _ = serve(1, lambda _: MediaEstimate(rng.random(), rng.random()), active=(), float_lost_s=60)
    unseen, _ = serve(1, lambda _: MediaEstimate(), float_lost_s=60)
    assert wild.decisions == unseen.decisions


def test_audiovisual_stands_in_for_a_lost_float():
    meals = [serve(seed, float_lost_s=30) for seed in range(6)]
    assert all(not meal.blind and "audiovisual" in meal.steered_by and not meal.scores() for meal, _ in meals)
    assert waste_and_met(meals)[1] > 0.85


def test_a_stand_in_that_is_lost_too_leaves_a_blind_meal_and_not_a_full_one():
    meal, _ = serve(0, lambda clip: truth(clip) if clip[-1].time_s < 25 else MediaEstimate(), sinks=True)
    assert meal.reason is Reason.BLIND
    assert meal.grams == pytest.approx(meal.plan.blind_g, rel=0.02)


def test_sinking_feed_that_nobody_takes_is_stopped_early():
    meal, _ = serve(0, kind=Kind.OFF_FEED, sinks=True)
    assert meal.reason is Reason.NO_RESPONSE
    assert meal.grams < 0.08 * meal.plan.ration_g


def test_in_rain_the_fish_are_fed_and_little_is_lost():
    meals = [serve(seed, active=["audiovisual"], kind=Kind.RAIN) for seed in range(10)]
    assert not any(meal.reason is Reason.DISTURBED for meal, _ in meals)
    assert fmean(tank.uneaten_g / meal.plan.ration_g for meal, tank in meals) < 0.1
    assert waste_and_met(meals)[1] > 0.85


def test_a_timed_meal_ends_when_the_fish_scatter():
    meals = [serve(seed, active=["hunger"], kind=Kind.POOR, policy="timer") for seed in range(10)]
    cut = [(meal, tank) for meal, tank in meals if meal.reason is Reason.SCATTERED]
    assert len(cut) >= 5
    assert all(tank.appetite_g < meal.grams < meal.plan.ration_g for meal, tank in cut)


def test_a_camera_that_never_sees_a_crowd_cancels_nothing():
    meal, _ = serve(2, lambda _: MediaEstimate(0.02), policy="timer")
    assert meal.reason is Reason.RATION


def test_a_camera_knocked_aside_does_not_end_a_meal_that_the_fish_are_keen_on():
    meals = [
        serve(seed, lambda clip: MediaEstimate(0.7 if clip[-1].time_s < 20 else 0.02)) for seed in range(6)
    ]
    assert waste_and_met(meals)[1] > 0.75


@settings(max_examples=8, deadline=None, derandomize=True)
@given(
    st.lists(st.builds(MediaEstimate, *[st.none() | st.floats(0, 1)] * 2), min_size=1, max_size=8),
    st.booleans(),
)
def test_no_answers_take_a_meal_past_its_cap(glances, sinks):
    meal, tank = serve(0, lambda clip: glances[int(clip[-1].time_s / 3) % len(glances)], sinks=sinks)
    assert tank.given_g <= meal.plan.cap_g + 1e-6


@pytest.mark.parametrize(
    ("eye", "promoted"),
    [
        (truth, True),
        (lambda _: MediaEstimate(0.2, 0.3), False),
        (lambda clip: MediaEstimate(*(Random(clip[-1].time_s).uniform(0, 0.7) for _ in BOTH)), False),
        (lambda clip: MediaEstimate(0.7, 0.65 * fmean(scene.landing_per_s > 0 for scene in clip)), False),
    ],
    ids=["right", "constant", "random", "hears only the feeder"],
)
def test_only_a_model_that_follows_the_fish_earns_trust(eye, promoted):
    trusts = {name: PromotionGate(MEDIA_GATE) for name in BOTH}
    for seed in range(12):
        for name, score in serve(seed, eye, active=())[0].scores().items():
            trusts[name].score(*score)
    assert [(gate.count >= MEDIA_GATE.least, gate.active) for gate in trusts.values()] == [
        (True, promoted)
    ] * 2


def gathering_at(level, hunger_trigger=None, from_s=0):
    hunger_trigger = hunger_trigger or HungerTrigger()
    for now_s in range(from_s, from_s + 40, 2):
        hunger_trigger.add(now_s, level)
    return hunger_trigger


def test_scattered_fish_put_a_meal_off_but_not_for_ever_nor_on_old_looks():
    assert gathering_at(0.03).puts_off(40, late_s=0)
    assert not gathering_at(0.03).puts_off(40, late_s=PUT_OFF_S)
    assert not gathering_at(0.03).puts_off(100, late_s=0)
    assert not gathering_at(0.2).puts_off(40, late_s=0)


def test_a_crowd_that_took_no_feed_must_break_up_before_it_asks_again():
    hunger_trigger = gathering_at(0.7)
    assert hunger_trigger.asks_for_feed(40)
    hunger_trigger.meal_ended(eaten=False)
    assert not gathering_at(0.7, hunger_trigger, 100).asks_for_feed(140)
    assert not gathering_at(0.1, hunger_trigger, 200).asks_for_feed(240)
    assert gathering_at(0.7, hunger_trigger, 300).asks_for_feed(340)


def test_a_window_may_run_past_midnight():
    assert [within([(time(22), time(2))], time(hour)) for hour in (21, 22, 1, 2)] == [
        False,
        True,
        True,
        False,
    ]


def test_a_visitor_that_stays_is_counted_once():
    detections = Detections()
    for sure in (0.9, 0.95, 0.6, 0.9, 0.1, 0.1, 0.1, 0.9):
        detections.add({"cricket": sure, "background": 1 - sure})
    assert detections.counts == {"cricket": 2}
