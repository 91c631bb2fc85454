"""Feed that no meal ordered is counted, and the alarm says what to do about it."""

import asyncio
import math

import pytest

from feedctl.errors import FeedctlError
from feedctl.sim.devices import VirtualRelay
from harness import Yard, hurried, until


async def with_relay(tmp_path, **keys):
    yard = Yard(tmp_path)
    relay = yard.add_tank(policy="timer", motor=VirtualRelay(), **keys).feeder
    await yard.start()
    await asyncio.sleep(2)
    return yard, relay


def messages(yard):
    return " ".join(alarm.message for alarm in yard.daemon.farm.station.alarms.active())


@pytest.mark.parametrize("in_meal", [True, False])
@hurried
async def test_a_relay_that_is_stuck_on_is_counted_and_the_alarm_says_to_cut_the_power(tmp_path, in_meal):
    yard, relay = await with_relay(tmp_path)
    if in_meal:
        await yard.ask("feed", tank="t1")
        await until(lambda: relay.running)
    relay.stick()
    await asyncio.sleep(30)
    assert "Cut the power" in messages(yard)
    assert "by hand" not in messages(yard)
    assert sum(meal.grams for meal in yard.meals()) == pytest.approx(relay.grams, abs=6)
    with pytest.raises(FeedctlError, match="stuck on"):
        await yard.ask("feed", tank="t1", again=True)
    relay.release()
    await asyncio.sleep(8)
    assert relay.grams <= sum(meal.grams for meal in yard.meals() if meal.ended_s) <= relay.grams + 11
    assert yard.alarms() - {"meal_cut", "meal_missed"} == {"unasked_run"}


@hurried
async def test_a_stuck_relay_counts_no_more_than_its_hopper_and_stays_an_alarm_with_its_power_cut(tmp_path):
    yard, relay = await with_relay(tmp_path, hopper_g=100)
    relay.stick()
    await asyncio.sleep(60)
    relay.silent = True
    assert (await yard.meal_ends(within_s=10)).grams == 100
    await yard.restart()
    await asyncio.sleep(5)
    assert yard.alarms() & {"stuck_on", "feeder"} == {"stuck_on"}


@hurried
async def test_a_relay_that_comes_on_unasked_is_switched_off_recorded_and_told(tmp_path):
    yard, relay = await with_relay(tmp_path)
    relay.turn(5, math.inf)
    meal = await yard.meal_ends(within_s=10)
    assert (relay.running, meal.kind, yard.alarms()) == (False, "unasked", {"unasked_run"})
    assert 0 < relay.grams <= meal.grams <= 5.5
    await yard.pass_time(24.5 * 3600, step_s=3600)
    assert "unasked_run" not in yard.alarms()
