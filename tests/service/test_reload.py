"""A reload touches only what has changed, and leaves nothing behind."""

import asyncio
import gc
import weakref

import pytest

from feedctl.config import load_config
from feedctl.control.records import Reason
from harness import Harness, free_port, hurried, until


async def reload(harness):
    ready = harness.host.notices.count("READY=1")
    harness.daemon.reload(lambda: load_config(harness.write_config()))
    await until(lambda: harness.host.notices.count("READY=1") > ready)


@hurried
async def test_a_tanks_new_settings_wait_for_its_own_meal_and_hold_up_no_other_tank(tmp_path):
    harness = Harness(tmp_path)
    screws = [harness.add_tank(name, policy="timer", daily_ration_g=40).feeder for name in ("t1", "t2", "t3")]
    await harness.start()
    await harness.ask("feed", tank="t1")
    for name in ("t1", "t2"):
        harness.settings["tanks"][name]["daily_ration_g"] = 50
    harness.daemon.reload(lambda: load_config(harness.write_config()))
    await asyncio.sleep(4)
    assert [(await harness.status(name))["ration_today_g"] for name in ("t1", "t2", "t3")] == [40, 50, 40]
    await harness.ask("feed", tank="t2")
    await harness.ask("feed", tank="t3")
    await harness.meal_ends(3)
    assert [screw.grams for screw in screws] == pytest.approx([40, 50, 40], abs=0.5)
    assert {meal.reason for meal in harness.meals()} == {Reason.RATION}
    assert ((await harness.status("t1"))["ration_today_g"], harness.alarms()) == (50, set())


@hurried
async def test_a_changed_token_starts_the_farm_again_though_the_config_is_the_same(tmp_path):
    token = tmp_path / "token"
    token.write_text("a" * 32)
    harness = Harness(tmp_path, page={"port": free_port(), "token_file": str(token)})
    harness.add_tank()
    await harness.start()
    farm = harness.daemon.farm
    await reload(harness)
    assert harness.daemon.farm is farm
    token.write_text("b" * 32)
    await reload(harness)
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
            await reload(harness)
        assert len(sessions) <= 1
    finally:
        gc.enable()
