"""A reload touches only what has changed, and leaves nothing behind."""

import asyncio
import gc
import weakref

import pytest

from feedctl.config import load_config
from feedctl.control.records import Reason
from harness import Harness, free_port, hurried


@hurried
async def test_a_tanks_new_settings_hold_at_once_and_hold_up_no_other_tank(tmp_path):
    harness = Harness(tmp_path)
    screws = [harness.add_tank(name, policy="timer", daily_ration_g=40).feeder for name in ("t1", "t2", "t3")]
    await harness.start()
    await harness.ask("feed", tank="t1")
    for name in ("t1", "t2"):
        harness.settings["tanks"][name]["daily_ration_g"] = 50
    harness.daemon.reload(lambda: load_config(harness.write_config()))
    await asyncio.sleep(4)
    assert [(await harness.status(name))["ration_today_g"] for name in ("t1", "t2", "t3")] == [50, 50, 40]
    await harness.ask("feed", tank="t2")
    await harness.ask("feed", tank="t3")
    await harness.meal_ends(3)
    assert [screw.grams for screw in screws] == pytest.approx([40, 50, 40], abs=0.5)
    assert {meal.reason for meal in harness.meals()} == {Reason.RATION}
    assert ((await harness.status("t1"))["ration_today_g"], harness.alarms()) == (50, set())


@hurried
async def test_feeds_loops_and_the_list_of_tanks_change_while_another_tank_goes_on_feeding(tmp_path):
    harness = Harness(tmp_path, feeds={"old": {"pellet_mm": 5}}, loops={"a": {}})
    tanks = harness.settings["tanks"]
    busy = harness.add_tank("busy", policy="timer", loop="a").feeder
    for name in "old", "gone":
        harness.add_tank(name, policy="timer", daily_ration_g=30, pellet_mm=None, feed="old")
    await harness.start()
    await harness.ask("hand-feed", tank="old", grams=5)
    await harness.ask("feed", tank="busy")
    harness.add_tank("added", policy="timer", daily_ration_g=30, fish_count=35)
    harness.settings |= {"feeds": {"new": {"pellet_mm": 5}}, "loops": {"a": {"max_daily_g": 100}}}
    tanks["renamed"] = tanks.pop("old") | {"feed": "new"}
    del tanks["gone"]
    await harness.reload()
    now = (await harness.ask("status"))["tanks"]
    assert (list(now), now["busy"]["state"]) == (["busy", "added", "renamed"], "feeding")
    assert (now["renamed"]["fed_today_g"], now["renamed"]["feed"]) == (5, "new")
    await harness.ask("resume", tank="added")  # it might have been the tank that has gone
    for name in "added", "renamed":
        await harness.ask("feed", tank=name)
    await harness.meal_ends(4)
    assert [meal.reason for meal in harness.meals("busy")] == [Reason.DAY_CAP]
    assert busy.grams == pytest.approx(99.5, abs=0.5)
    assert [harness.meals(name)[-1].reason for name in ("added", "renamed")] == [Reason.RATION] * 2


@pytest.mark.parametrize("edit", ["the tank leaves", "a shared section changes"])
@hurried
async def test_no_tank_is_refused_while_a_reload_waits_for_anothers_meal(tmp_path, edit):
    harness = Harness(tmp_path)
    for name in "t1", "t2":
        harness.add_tank(name, policy="timer", daily_ration_g=30)
    await harness.start()
    await harness.ask("feed", tank="t1")
    if edit == "the tank leaves":
        del harness.settings["tanks"]["t1"]
    else:
        harness.settings["recording"] = {"quota_mb": 50}
    reloading = asyncio.create_task(harness.reload())
    await asyncio.sleep(4)
    assert not reloading.done()
    await harness.ask("feed", tank="t2")
    await reloading
    await harness.meal_ends(2)
    assert [meal.reason for meal in harness.meals()] == [Reason.RATION] * 2


@hurried
async def test_a_changed_token_starts_the_farm_again_though_the_config_is_the_same(tmp_path):
    token = tmp_path / "token"
    token.write_text("a" * 32)
    harness = Harness(tmp_path, page={"port": free_port(), "token_file": str(token)})
    harness.add_tank()
    await harness.start()
    farm = harness.daemon.farm
    await harness.reload()
    assert harness.daemon.farm is farm
    token.write_text("b" * 32)
    await harness.reload()
    assert harness.daemon.farm is not farm


@hurried
async def test_reloads_free_the_models_of_the_farms_before(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank()
    await harness.start()
    sessions = weakref.WeakSet()
    gc.disable()  # an idle daemon goes for days without a full collection
    try:
        for quota_mb in range(100, 105):
            sessions.add(harness.daemon.farm.tanks["t1"].models.deployments["vibration"].loaded.model.session)
            harness.settings["recording"] = {"quota_mb": quota_mb}
            await harness.reload()
        assert len(sessions) <= 1
    finally:
        gc.enable()
