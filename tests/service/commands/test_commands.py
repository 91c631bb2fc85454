"""Commands that wait, cross or are refused."""

import asyncio

import pytest

from feedctl.config import load_config
from feedctl.control.records import Reason
from feedctl.errors import FeedctlError
from harness import Harness, hurried, until
from virtual_relay import VirtualRelay


@pytest.mark.parametrize("verb", ["stop", "pause"])
@pytest.mark.parametrize(
    "order", [{"verb": "feed"}, {"verb": "dispense", "seconds": 2}], ids=["feed", "dispense"]
)
@hurried
async def test_a_stop_cancels_a_command_that_is_waiting_for_a_feeder_to_boot(tmp_path, order, verb):
    harness = Harness(tmp_path)
    screw = harness.add_tank(policy="timer").feeder
    screw.silent = True
    await harness.start()
    waiting = asyncio.create_task(harness.ask(**order, tank="t1"))
    await asyncio.sleep(1)
    await harness.ask(verb)
    await harness.ask("resume")
    screw.silent = False
    with pytest.raises(FeedctlError, match="A stop or a pause came"):
        await waiting
    await asyncio.sleep(5)
    assert screw.grams == 0


WAYS_OUT = {
    "stop": lambda harness: harness.ask("stop"),
    "pause": lambda harness: harness.ask("pause"),
    "fast": lambda harness: harness.ask("treat", tank="t1", percent=0, until="2027-03-01"),
    "harvest": lambda harness: harness.ask("stock", tank="t1", change="harvest", count=40),
    "fed by hand": lambda harness: harness.ask("hand-feed", tank="t1", grams=210),
    "shutdown": lambda harness: harness.stop(),
    "time limit": lambda harness: _set(harness.daemon.farm.tanks["t1"].meal_run.meal, "_ticks", 27_000),
    "error": lambda harness: _set(harness.daemon.farm.tanks["t1"].meal_run.meal, "advance", None),
    "full disk": lambda harness: _set(harness.host, "disk_error", OSError("full")),
}


async def _set(*arguments):
    setattr(*arguments)


@pytest.mark.parametrize("way", WAYS_OUT)
@hurried
async def test_every_way_out_of_a_meal_stops_the_screw(tmp_path, way):
    harness = Harness(tmp_path)
    screw = harness.add_tank(policy="timer").feeder
    await harness.start()
    await harness.ask("feed", tank="t1")
    await until(lambda: screw.grams > 3)
    await WAYS_OUT[way](harness)
    await until(lambda: not harness.daemon.farm.feeding, within_s=2, every_s=0.01)
    assert (screw.running, screw.writes[-1]) == (False, (0, 0))  # and not by the end of its lease


@hurried
async def test_a_pause_outlives_a_reload_on_a_slow_disk(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank(hopper_g=500)
    await harness.start()
    await asyncio.sleep(2)
    farm, harness.host.disk_delay_s = harness.daemon.farm, 4.5
    refill = asyncio.create_task(harness.ask("refill", tank="t1"))
    await asyncio.sleep(0.1)
    harness.settings["clock"] = "battery"
    harness.daemon.reload(lambda: load_config(harness.write_config()))
    await asyncio.gather(refill, harness.ask("pause"))
    await until(lambda: harness.daemon.farm is not farm)
    assert (await harness.status())["paused"]


@hurried
async def test_too_little_for_one_pulse_is_not_called_a_feeder_fault(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank(motor=VirtualRelay())
    await harness.start()
    with pytest.raises(FeedctlError, match="shortest pulse gives more"):
        await harness.ask("feed", tank="t1", grams=2)
    await harness.ask("hand-feed", tank="t1", grams=206)
    with pytest.raises(FeedctlError, match=r"cap for the day\. Less than its shortest pulse"):
        await harness.ask("feed", tank="t1")
    assert harness.alarms() == set()


@hurried
async def test_a_refusal_that_leaves_the_fish_unfed_is_one_record_and_one_alarm(tmp_path):
    async def refused(times, words):
        for _ in range(times):
            with pytest.raises(FeedctlError, match=words):
                await harness.ask("feed", tank="t1")
        await asyncio.sleep(1)

    harness = Harness(tmp_path)
    harness.add_tank(policy="timer", daily_ration_g=5)
    await harness.start()
    await harness.ask("pause")
    await refused(3, "paused")
    assert [(meal.served, meal.grams, meal.reason) for meal in harness.meals()] == [(False, 0, Reason.PAUSED)]
    await harness.ask("resume")
    await harness.ask("feed", tank="t1")
    await harness.meal_ends(2)
    await refused(1, "too recent")
    assert len(harness.meals()) == 2
    assert harness.alarm_events("meal_missed") == []
