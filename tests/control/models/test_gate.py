import json
import math
from random import Random

import pytest

from feedctl.control.models.gate import GateRule, Mode, PromotionGate


def score(gate, model_error, cases, rng):
    """Against a baseline whose error averages 1. Returns whether the model was active after each case."""
    states = []
    for _ in range(cases):
        gate.score(rng.expovariate(1 / model_error), rng.expovariate(1))
        states.append(gate.active)
    return states


def test_a_good_model_is_promoted_but_not_on_a_few_cases():
    states = score(PromotionGate(GateRule()), 0.2, 60, Random(0))
    assert states[-1]
    assert not any(states[:19])


def test_a_model_that_guesses_is_never_promoted():
    rng = Random(0)
    for _ in range(20):
        gate = PromotionGate(GateRule())
        for _ in range(300):
            truth = rng.choice([0, 1, 1, 2])
            gate.score(abs(rng.choice([0, 1, 1, 2]) - truth), abs(1 - truth))
            assert not gate.active


def test_a_model_that_stops_agreeing_goes_back_once():
    gate, rng = PromotionGate(GateRule()), Random(0)
    score(gate, 0.2, 60, rng)
    changes = [gate.score(2, 1) for _ in range(60)]
    assert changes.count(True) == 1
    assert not gate.active


@pytest.mark.parametrize("starts_active", [True, False])
def test_a_model_that_is_barely_better_stays_where_it_is(starts_active):
    gate = PromotionGate(GateRule(starts_active))
    assert not any(gate.score(0.99, 1) for _ in range(100))


def test_a_model_that_gives_no_number_loses_its_place():
    gate = PromotionGate(GateRule(starts_active=True))
    for _ in range(20):
        gate.score(math.nan, 1)
    assert not gate.active


def test_the_config_overrides_the_score():
    assert all(score(PromotionGate(GateRule(), Mode.ACTIVE), 5, 60, Random(0)))
    held = PromotionGate(GateRule(), Mode.SHADOW)
    assert not any(score(held, 0.1, 60, Random(0)))
    assert held.earned


def test_the_state_survives_json_and_a_damaged_one_is_ignored():
    gate, again = PromotionGate(GateRule()), PromotionGate(GateRule())
    score(gate, 0.2, 60, Random(0))
    for damaged in (
        None,
        [],
        {"earned": True},
        *({"earned": True, "scores": [pair]} for pair in ([1], ["a", 1], [-1, 1])),
    ):
        again.restore(damaged)
        assert not again.active
    again.restore(json.loads(json.dumps(gate.state())))
    assert (again.active, again.errors) == (True, gate.errors)
