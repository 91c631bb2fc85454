"""What the two models may do to feeding. Most meals here are watched by an eye that is never wrong."""

from collections import deque
from dataclasses import replace
from datetime import time
from random import Random
from statistics import fmean

import pytest

from feedctl.control.meal_plan import TICK_S
from feedctl.control.models.gate import PromotionGate
from feedctl.control.models.hunger import PUT_OFF_S, HungerTrigger, ScatterRule, within
from feedctl.control.models.labels import Detections, MediaEstimate
from feedctl.control.models.scoring import MEDIA_GATE, MealNotes
from feedctl.control.records import Reason
from feedctl.meal import Meal
from feedctl.sim.moments import CLIP_TICKS, feeding_of
from feedctl.sim.scene import scene_of
from feedctl.sim.tank import FishModel
from feedctl.sim.trials import Kind, draw_trial, settle

BOTH = ("hunger", "audiovisual")


def truth(clip):
    return MediaEstimate(min(clip[-1].hunger, 0.7), min(feeding_of(clip), 0.65))


def serve(seed, eye=truth, kind=Kind.ORDINARY, policy="adaptive", notes=None):
    """With `notes` both models are in shadow, and otherwise `hunger` is active."""
    tank, plan = draw_trial(kind, seed, list(FishModel)[seed % 2])
    meal, clip, rate_g_s = Meal(replace(plan, policy=policy)), deque(maxlen=CLIP_TICKS), 0.0
    scatter = ScatterRule(meal.plan)
    while not meal.finished:
        tank.step(rate_g_s * TICK_S)
        clip.append(scene_of(tank, meal.elapsed_s, rate_g_s * TICK_S))
        rate_g_s = meal.tick(tank.samples)
        if notes:
            notes.add(meal.level, meal.grams, eye(clip))
        elif scatter.ends(eye(clip).hunger, meal.grams, meal.decisions):
            meal.end(Reason.SCATTERED)
    settle(tank)
    return meal, tank


def waste_and_met(meals):
    tanks = [tank for _, tank in meals]
    return fmean(t.uneaten_g / t.given_g for t in tanks), fmean(t.eaten_g / t.appetite_g for t in tanks)


def test_a_timed_meal_ends_when_the_fish_scatter():
    meals = [serve(seed, kind=Kind.POOR, policy="timer") for seed in range(10)]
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
        meal, _ = serve(seed, eye, notes=(notes := MealNotes()))
        for name, score in notes.scores(meal.plan, meal.reason).items():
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
