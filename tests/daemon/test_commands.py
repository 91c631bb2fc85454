"""Commands that wait, cross or are refused."""

import asyncio

import pytest

from farmyard import Yard, hurried
from feedctl.control.reasons import Reason
from feedctl.errors import FeedctlError


@pytest.mark.parametrize("verb", ["stop", "pause"])
@pytest.mark.parametrize(
    "order", [{"verb": "feed"}, {"verb": "dispense", "seconds": 2}], ids=["feed", "dispense"]
)
@hurried
async def test_a_stop_cancels_a_command_that_is_waiting_for_a_feeder_to_boot(tmp_path, order, verb):
    yard = Yard(tmp_path)
    screw = yard.add_tank(policy="timer").feeder
    screw.silent = True
    await yard.start()
    waiting = asyncio.create_task(yard.ask(**order, tank="t1"))
    await asyncio.sleep(1)
    await yard.ask(verb)
    await yard.ask("resume")
    screw.silent = False
    with pytest.raises(FeedctlError, match="A stop or a pause came"):
        await waiting
    await asyncio.sleep(5)
    assert screw.grams == 0


@hurried
async def test_a_refusal_that_leaves_the_fish_unfed_is_one_record_and_one_alarm(tmp_path):
    async def refused(times, words):
        for _ in range(times):
            with pytest.raises(FeedctlError, match=words):
                await yard.ask("feed", tank="t1")
        await asyncio.sleep(1)

    yard = Yard(tmp_path)
    yard.add_tank(policy="timer", daily_ration_g=5)
    await yard.start()
    await yard.ask("pause")
    await refused(3, "paused")
    assert [(meal.served, meal.grams, meal.reason) for meal in yard.meals()] == [(False, 0, Reason.PAUSED)]
    await yard.ask("resume")
    await yard.ask("feed", tank="t1")
    await yard.meal_ends(2)
    await refused(1, "too recent")
    assert len(yard.meals()) == 2
    assert yard.alarm_events("meal_missed") == ["raised", "cleared"]
