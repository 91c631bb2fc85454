"""A tank's profile, and what a person saw of a meal, through the whole daemon."""

import asyncio

import pytest

from feedctl.control.records import Reason, Response
from feedctl.errors import FeedctlError
from feedctl.service.commands import Origin
from harness import Harness, hurried


async def feed(harness, appetite_g=None, **more):
    """Serves a meal to fish that want so much, and returns its record."""
    tank = harness.rigs["t1"].tank
    tank.next_meal(tank.appetite_g if appetite_g is None else appetite_g, tank.conditions, 0)
    await asyncio.sleep(30)
    count = len(harness.meals())
    await harness.ask("feed", tank="t1", again=True, **more)
    return await harness.meal_ends(count + 1)


def stop_the_feed_after(rig, grams):
    """The screw turns on, as it does under an empty hopper."""
    tank = rig.tank
    tank.step = lambda dropped_g=0.0: type(tank).step(tank, min(dropped_g, grams - tank.given_g))


@hurried
async def test_the_profile_outlives_a_restart_and_shortens_the_next_meal(tmp_path):
    harness = Harness(tmp_path)
    rig = harness.add_tank(appetite_g=55, daily_ration_g=70, max_daily_g=400)
    await harness.start()
    first = await feed(harness)
    await harness.stop()
    await harness.start()
    profile = (await harness.status())["profile"]
    assert (profile["meals"], profile["trusted"]) == (1, True)
    second = await feed(harness)
    assert (second.reason, second.response) == (Reason.FULL, Response.FADED)
    assert second.lasted_s < 0.65 * first.lasted_s
    assert second.grams == pytest.approx(55, rel=0.1)
    assert harness.alarms() == set()

    stop_the_feed_after(rig, 20)
    assert (await feed(harness)).reason is Reason.CUT_OFF
    assert harness.alarms() == {"feed_stopped"}


@hurried
async def test_a_timed_meal_that_never_fell_is_an_alarm_until_one_is_eaten(tmp_path):
    harness = Harness(tmp_path)
    rig = harness.add_tank(policy="timer", appetite_g=80, max_daily_g=400)
    await harness.start()
    stop_the_feed_after(rig, 0)
    lost = await feed(harness)
    assert (lost.reason, lost.response, lost.was_feeding) == (Reason.RATION, Response.NONE, False)
    assert harness.alarms() == {"no_response"}
    del rig.tank.step
    await feed(harness)
    last = (await harness.status())["last_meal"]
    assert last["response"] == "faded"
    assert 20 < last["likely_waste_g"] < 75  # 60 g was left, and without a profile the estimate is rough
    assert harness.alarms() == set()


@hurried
async def test_a_first_meal_that_never_fades_asks_for_a_look_and_a_person_settles_it(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank(appetite_g=200, daily_ration_g=50, max_daily_g=400)
    await harness.start()
    with pytest.raises(FeedctlError, match="no recent meal"):
        await harness.ask("saw", tank="t1", saw="about-right")
    first = await feed(harness)
    assert (first.reason, first.keen_at_cap, first.ordinary) == (Reason.CAP, False, False)
    assert harness.alarms() == {"needs_look"}
    with pytest.raises(FeedctlError, match="wanted-more"):
        await harness.ask("saw", tank="t1", saw="hungry")
    await harness.ask("saw", Origin.BROKER, tank="t1", saw="wanted-more")
    assert harness.alarms() == set()
    assert harness.meals()[0].saw == "wanted-more"
    second = await feed(harness)
    assert (second.reason, second.keen_at_cap, second.ordinary) == (Reason.CAP, True, True)


@hurried
async def test_what_a_person_saw_moves_the_lean_once_and_can_be_undone(tmp_path):
    async def lean():
        return (await harness.status())["profile"]["lean"]

    harness = Harness(tmp_path)
    harness.add_tank(appetite_g=40, daily_ration_g=50, max_daily_g=400, hopper_g=1000)
    await harness.start()
    await harness.ask("refill", tank="t1")
    first = await feed(harness)
    hopper_g = (await harness.status())["hopper_left_g"]
    for word, then in ("wanted-more", 0.25), ("wanted-more", 0.25), ("left-over", -0.25):
        reply = await harness.ask("saw", tank="t1", saw=word)
        assert await lean() == reply["lean"] == then
    assert (await harness.status())["hopper_left_g"] == hopper_g
    records = (await harness.ask("list-records"))["records"]
    assert [one["summary"] for one in records if one["kind"] == "saw"] == ["watched a meal: left over"]
    await feed(harness)
    assert await lean() == -0.25
    await harness.ask("undo", id=reply["id"])
    assert (await lean(), harness.meals()[0].saw) == (0, None)
    await harness.ask("saw", tank="t1", saw="wanted-more", meal=first.id)
    assert await lean() == 0.25
