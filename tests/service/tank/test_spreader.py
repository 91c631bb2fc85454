"""A spreader: long pulses of feed on one relay channel, onto a spinner on another."""

import asyncio
from itertools import pairwise

import pytest

from feedctl.config import load_config
from feedctl.control.records import Reason
from feedctl.errors import FeedctlError
from harness import Harness, hurried, until
from virtual_relay import VirtualRelay

SPREADER = {"max_pulse_s": 20, "spinner_channel": 2}


def spreader(harness, meal_g, name="t1", **keys):
    """Returns the relay, and a list that gets each pulse of feed as (from, to, grams by its end, in the ledger)."""
    relay, pulses = VirtualRelay(100), []
    tank = {"policy": "timer", "fish_count": 5000, "fish_weight_g": 500, "daily_ration_g": meal_g}
    harness.add_tank(name, motor=relay, **tank)
    harness.settings["tanks"][name]["feeder"] |= {"full_speed_g_s": 100, "max_rate_g_s": 100} | keys
    turn = relay.turn

    def witnessed(rate_g_s, for_s):
        if for_s:
            now_s = relay.now_s()
            pulses.append((now_s, now_s + for_s, relay.grams + rate_g_s * for_s, harness.meals()[-1].grams))
        turn(rate_g_s, for_s)

    relay.turn = witnessed
    return relay, pulses


@pytest.mark.parametrize("dose", [{}, {"grams": 12_000, "fixed": True}])
@hurried
async def test_long_pulses_are_written_down_first_and_fall_on_a_running_spinner(tmp_path, dose):
    harness = Harness(tmp_path)
    relay, pulses = spreader(harness, 12_000, **SPREADER)
    await harness.start()
    await harness.ask("feed", tank="t1", **dose)
    meal = await harness.meal_ends()
    assert (meal.reason, relay.grams) == (Reason.RATION, pytest.approx(12_000, rel=0.02))
    assert relay.grams <= meal.grams
    assert relay.starts <= 7
    assert pulses[0][0] - relay.spins_s[0][0] >= 2
    for from_s, to_s, given_g, written_g in pulses:
        assert to_s - from_s <= 20.001
        assert given_g <= written_g
        assert any(on_s <= from_s and min(to_s, relay.stopped_s) <= off_s for on_s, off_s in relay.spins_s)
    assert all(later[0] - earlier[1] < 0.2 for earlier, later in pairwise(relay.spins_s))
    assert (relay.spinning, relay.overlaps) == (False, 0)


@hurried
async def test_the_feed_and_the_spinner_stop_by_themselves_when_the_cable_is_cut(tmp_path):
    harness = Harness(tmp_path)
    relay, _ = spreader(harness, 12_000, **SPREADER)
    await harness.start()
    await harness.ask("feed", tank="t1")
    await until(lambda: relay.running)
    harness.ports["t1-feeder"].unplug()
    await asyncio.sleep(20.1)
    assert not relay.running
    await asyncio.sleep(40)
    assert not relay.spinning
    assert (await harness.meal_ends()).grams >= relay.grams


@hurried
async def test_no_feed_falls_when_the_spinner_does_not_start(tmp_path):
    harness = Harness(tmp_path)
    relay, _ = spreader(harness, 12_000, **SPREADER)
    relay.spinner_works = False
    await harness.start()
    await harness.ask("feed", tank="t1")
    meal = await harness.meal_ends()
    assert (meal.reason, relay.grams) == (Reason.FEEDER_FAULT, 0)
    assert "spinner did not start" in meal.note


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"max_pulse_s": 21}, "20 at most"),
        ({"spinner_channel": 1}, "a channel of its own"),
        ({"spinner_channel": 9}, "above channel 8"),
        ({"spinner_lead_s": 3}, "add spinner_channel"),
        ({"driver": "screw", "max_pulse_s": 9}, "are for driver"),
        ({"spinner_channel": 3}, "port or channel"),
    ],
)
@hurried
async def test_a_spreader_that_cannot_work_is_refused(tmp_path, keys, words):
    harness = Harness(tmp_path)
    spreader(harness, 12_000, **keys)
    spreader(harness, 12_000, "t2", channel=3, port=harness.port("t1-feeder"))
    with pytest.raises(FeedctlError, match=words):
        load_config(harness.write_config())
