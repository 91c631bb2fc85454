"""Feed that no meal ordered is counted, and the alarm says what to do about it."""

import asyncio
import math

import pytest

from feedctl.errors import FeedctlError
from harness import Harness, hurried, until
from virtual_relay import VirtualRelay


async def with_relay(tmp_path, **keys):
    harness = Harness(tmp_path)
    relay = harness.add_tank(policy="timer", motor=VirtualRelay(), **keys).feeder
    await harness.start()
    await asyncio.sleep(2)
    return harness, relay


def messages(harness):
    return " ".join(alarm.message for alarm in harness.daemon.farm.context.alarms.active())


@pytest.mark.parametrize("in_meal", [True, False])
@hurried
async def test_a_relay_that_is_stuck_on_is_counted_and_the_alarm_says_to_cut_the_power(tmp_path, in_meal):
    harness, relay = await with_relay(tmp_path)
    if in_meal:
        await harness.ask("feed", tank="t1")
        await until(lambda: relay.running)
    relay.stick()
    await asyncio.sleep(30)
    assert "Cut the power" in messages(harness)
    assert "by hand" not in messages(harness)
    assert sum(meal.grams for meal in harness.meals()) == pytest.approx(relay.grams, abs=6)
    with pytest.raises(FeedctlError, match="stuck on"):
        await harness.ask("feed", tank="t1", again=True)
    relay.release()
    await asyncio.sleep(8)
    assert relay.grams <= sum(meal.grams for meal in harness.meals() if meal.ended_s) <= relay.grams + 11
    assert harness.alarms() - {"meal_cut", "meal_missed"} == {"unasked_run"}


@hurried
async def test_a_stuck_relay_counts_no_more_than_its_hopper_and_stays_an_alarm_with_its_power_cut(tmp_path):
    harness, relay = await with_relay(tmp_path, hopper_g=100)
    relay.stick()
    await asyncio.sleep(60)
    relay.silent = True
    assert (await harness.meal_ends(within_s=10)).grams == 100
    await harness.restart()
    await asyncio.sleep(5)
    assert harness.alarms() & {"stuck_on", "feeder"} == {"stuck_on"}


@hurried
async def test_a_relay_that_comes_on_unasked_is_switched_off_recorded_and_told(tmp_path):
    harness, relay = await with_relay(tmp_path)
    relay.turn(5, math.inf)
    meal = await harness.meal_ends(within_s=10)
    assert (relay.running, meal.kind, harness.alarms()) == (False, "unasked", {"unasked_run"})
    assert 0 < relay.grams <= meal.grams <= 5.5
    await harness.pass_time(24.5 * 3600, step_s=3600)
    assert "unasked_run" not in harness.alarms()
