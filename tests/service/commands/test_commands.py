"""Commands that wait, cross or are refused."""

import asyncio

import pytest

from feedctl.config import load_config
from feedctl.control.records import Reason
from feedctl.errors import FeedctlError
from feedctl.sim.devices import VirtualRelay
from harness import Yard, hurried, until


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


WAYS_OUT = {
    "stop": lambda yard: yard.ask("stop"),
    "pause": lambda yard: yard.ask("pause"),
    "fast": lambda yard: yard.ask("treat", tank="t1", percent=0, until="2027-03-01"),
    "harvest": lambda yard: yard.ask("stock", tank="t1", change="harvest", count=40),
    "fed by hand": lambda yard: yard.ask("hand-feed", tank="t1", grams=210),
    "shutdown": lambda yard: yard.stop(),
    "time limit": lambda yard: _set(yard.daemon.farm.tanks["t1"].serving.meal, "_ticks", 27_000),
    "error": lambda yard: _set(yard.daemon.farm.tanks["t1"].serving.meal, "tick", None),
    "full disk": lambda yard: _set(yard.host, "disk_error", OSError("full")),
}


async def _set(*arguments):
    setattr(*arguments)


@pytest.mark.parametrize("way", WAYS_OUT)
@hurried
async def test_every_way_out_of_a_meal_stops_the_screw(tmp_path, way):
    yard = Yard(tmp_path)
    screw = yard.add_tank(policy="timer").feeder
    await yard.start()
    await yard.ask("feed", tank="t1")
    await until(lambda: screw.grams > 3)
    await WAYS_OUT[way](yard)
    await until(lambda: not yard.daemon.farm.feeding, within_s=2, every_s=0.01)
    assert (screw.running, screw.writes[-1]) == (False, (0, 0))  # and not by the end of its lease


@hurried
async def test_a_pause_outlives_a_reload_on_a_slow_disk(tmp_path):
    yard = Yard(tmp_path)
    yard.add_tank(hopper_g=500)
    await yard.start()
    await asyncio.sleep(2)
    farm, yard.host.disk_delay_s = yard.daemon.farm, 4.5
    refill = asyncio.create_task(yard.ask("refill", tank="t1"))
    await asyncio.sleep(0.1)
    yard.settings["clock"] = "battery"
    yard.daemon.reload(lambda: load_config(yard.write_config()))
    await asyncio.gather(refill, yard.ask("pause"))
    await until(lambda: yard.daemon.farm is not farm)
    assert (await yard.status())["paused"]


@hurried
async def test_too_little_for_one_pulse_is_not_called_a_feeder_fault(tmp_path):
    yard = Yard(tmp_path)
    yard.add_tank(motor=VirtualRelay())
    await yard.start()
    with pytest.raises(FeedctlError, match="shortest pulse gives more"):
        await yard.ask("feed", tank="t1", grams=2)
    await yard.ask("hand-feed", tank="t1", grams=206)
    with pytest.raises(FeedctlError, match=r"cap for the day\. Only 4 g"):
        await yard.ask("feed", tank="t1")
    assert yard.alarms() == set()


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
    assert yard.alarm_events("meal_missed") == []
