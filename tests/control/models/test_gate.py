import json
import math
from random import Random

import pytest

from feedctl.control.models.gate import Mode, Trust, TrustRule


def score(trust, model_error, cases, rng):
    """Against a baseline whose error averages 1. Returns whether the model was active after each case."""
    states = []
    for _ in range(cases):
        trust.score(rng.expovariate(1 / model_error), rng.expovariate(1))
        states.append(trust.active)
    return states


def test_a_good_model_is_promoted_but_not_on_a_few_cases():
    states = score(Trust(TrustRule()), 0.2, 60, Random(0))
    assert states[-1]
    assert not any(states[:19])


def test_a_model_that_guesses_is_never_promoted():
    rng = Random(0)
    for _ in range(20):
        trust = Trust(TrustRule())
        for _ in range(300):
            truth = rng.choice([0, 1, 1, 2])
            trust.score(abs(rng.choice([0, 1, 1, 2]) - truth), abs(1 - truth))
            assert not trust.active


def test_a_model_that_stops_agreeing_goes_back_once():
    trust, rng = Trust(TrustRule()), Random(0)
    score(trust, 0.2, 60, rng)
    changes = [trust.score(2, 1) for _ in range(60)]
    assert changes.count(True) == 1
    assert not trust.active


@pytest.mark.parametrize("starts_active", [True, False])
def test_a_model_that_is_barely_better_stays_where_it_is(starts_active):
    trust = Trust(TrustRule(starts_active))
    assert not any(trust.score(0.99, 1) for _ in range(100))


def test_a_model_that_gives_no_number_loses_its_place():
    trust = Trust(TrustRule(starts_active=True))
    for _ in range(20):
        trust.score(math.nan, 1)
    assert not trust.active


def test_the_config_overrides_the_score():
    assert all(score(Trust(TrustRule(), Mode.ACTIVE), 5, 60, Random(0)))
    held = Trust(TrustRule(), Mode.SHADOW)
    assert not any(score(held, 0.1, 60, Random(0)))
    assert held.earned


def test_the_state_survives_json_and_a_damaged_one_is_ignored():
    trust, again = Trust(TrustRule()), Trust(TrustRule())
    score(trust, 0.2, 60, Random(0))
    for damaged in (
        None,
        [],
        {"earned": True},
        *({"earned": True, "scores": [pair]} for pair in ([1], ["a", 1], [-1, 1])),
    ):
        again.restore(damaged)
        assert not again.active
    again.restore(json.loads(json.dumps(trust.state())))
    assert (again.active, again.errors) == (True, trust.errors)
