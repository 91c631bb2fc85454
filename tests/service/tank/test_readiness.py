"""What `status` says of a tank is what a meal then finds."""

import pytest

from feedctl.errors import FeedctlError
from harness import Harness, hurried, until


async def started(folder, start="2027-03-01T07:00+08:00", **keys):
    harness = Harness(folder, start)
    harness.add_tank(**{"policy": "timer", "meals": ["08:00", "16:00"], "daily_ration_g": 20} | keys)
    await harness.start()
    await until(harness.daemon.farm.tanks["t1"].feeder.known.is_set)
    return harness


async def outlook(harness):
    status = await harness.status()
    return status["held_by"], *(status[key] and status[key][5:16] for key in ("held_until", "next_meal"))


@hurried
async def test_a_pause_a_fast_and_a_cut_show_in_the_next_meal_and_the_target(tmp_path):
    harness = await started(tmp_path)
    assert await outlook(harness) == (None, None, "03-01T08:00")
    await harness.ask("pause")
    assert await outlook(harness) == ("paused", None, None)
    await harness.ask("resume")
    await harness.ask("treat", tank="t1", percent=50, until="2027-03-09")
    status = await harness.status()
    assert (status["ration_today_g"], status["target_today_g"], status["held_by"]) == (20, 10, None)
    await harness.ask("treat", tank="t1", percent=0, until="2027-03-05")
    assert await outlook(harness) == ("planned fast", "03-06T00:00", "03-06T08:00")
    assert (await harness.status())["target_today_g"] == 0


@hurried
async def test_the_gap_puts_the_next_meal_off_and_it_is_served_when_status_said(tmp_path):
    harness = await started(tmp_path, "2027-03-01T07:45+08:00")
    await harness.ask("feed", tank="t1", grams=2)
    await harness.meal_ends()
    assert await outlook(harness) == ("too soon", "03-01T08:16", "03-01T08:16")
    await harness.pass_time(32 * 60, step_s=30)
    assert (await harness.status())["last_meal"]["started"][5:16] in ("03-01T08:15", "03-01T08:16")


@hurried
async def test_a_cap_that_outlasts_midnight_says_until_when(tmp_path):
    harness = await started(tmp_path, "2027-03-01T22:00:30+08:00")
    await harness.ask("hand-feed", tank="t1", grams=30, sure=True)
    await harness.pass_time(3 * 3600, step_s=3600)
    assert await outlook(harness) == ("day cap reached", "03-02T18:01", "03-03T08:00")
    status = await harness.status()
    assert status["fed_today_g"] == 0
    assert "so yesterday's feed counts" in status["held"]


@hurried
async def test_a_stop_stays_unconfirmed_until_the_feeder_is_seen_at_rest(tmp_path):
    harness = await started(tmp_path, daily_ration_g=140)
    await harness.ask("feed", tank="t1")
    await until(lambda: harness.rigs["t1"].feeder.running)
    line = harness.ports["t1-feeder"].line
    devices, line.devices = line.devices, []
    for _ in range(2):
        with pytest.raises(FeedctlError, match="t1 did not confirm the stop"):
            await harness.ask("stop")
    assert (await harness.status())["stop_unconfirmed"]
    line.devices = devices
    await harness.pass_time(5, step_s=1)
    assert not (await harness.status())["stop_unconfirmed"]
    assert await harness.ask("stop") == {"stopped": []}
