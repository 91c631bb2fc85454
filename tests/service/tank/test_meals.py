"""Meals through the whole daemon, measured by what the virtual feeder really dispensed."""

import asyncio
import math

import pytest

from feedctl.control.records import Reason
from feedctl.errors import FeedctlError
from feedctl.service.commands import Origin
from feedctl.service.events import Topic
from feedctl.sim.tank import Conditions
from harness import Harness, hurried, until


@pytest.mark.parametrize("policy", ["adaptive", "two-declines", "timer"])
@pytest.mark.parametrize("baud", [None, 115200])
@hurried
async def test_the_ledger_is_at_or_just_over_what_was_dispensed(tmp_path, policy, baud):
    harness = Harness(tmp_path)
    rig = harness.add_tank(policy=policy, appetite_g=120)
    harness.ports["t1-feeder"].line.baud = baud
    harness.ports["t1-float"].line.baud = baud and 9600
    await harness.start()
    await harness.ask("feed", tank="t1")
    meal = await harness.meal_ends()
    assert meal.reason in (Reason.FULL, Reason.DECLINED, Reason.RATION, Reason.CAP)
    assert 20 < rig.feeder.grams <= 1.3 * 140
    assert rig.feeder.grams <= meal.grams <= 1.02 * rig.feeder.grams
    assert not rig.feeder.running
    assert harness.alarms() == set()
    (event,) = [event.data for event in harness.events if event.topic is Topic.MEAL]
    assert (event["id"], event["grams"]) == (meal.id, meal.grams)
    assert (await harness.status())["fed_today_g"] == pytest.approx(meal.grams, abs=0.051)


@hurried
async def test_the_first_write_is_a_stop_and_no_lease_passes_the_rate_or_the_reservation(tmp_path):
    harness = Harness(tmp_path)
    rig = harness.add_tank(policy="timer", daily_ration_g=30)
    harness.host.disk_delay_s = 0.7
    await harness.start()
    await harness.ask("feed", tank="t1")
    assert rig.feeder.writes[0] == (0, 0)
    while not (meal := harness.meals()[0]).ended_s:
        leased_g = rig.feeder.rate_g_s * (rig.feeder.stopped_s - asyncio.get_running_loop().time())
        assert rig.feeder.grams + leased_g <= meal.grams + 1e-9
        assert rig.feeder.rate_g_s <= 2
        await asyncio.sleep(0.05)
    assert rig.feeder.grams == pytest.approx(30, rel=0.02)
    assert max(write[2] for write in rig.feeder.writes if len(write) == 3) <= 600


@hurried
async def test_grams_only_lowers_the_cap(tmp_path):
    harness = Harness(tmp_path)
    rig = harness.add_tank(appetite_g=500)
    await harness.start()
    assert (await harness.ask("feed", tank="t1", grams=12))["cap_g"] == 12
    await harness.meal_ends()
    assert 11.5 < rig.feeder.grams <= 12
    assert (await harness.ask("feed", tank="t1", grams=9000, again=True))["cap_g"] == 182


@pytest.mark.parametrize("grams", [0, -5, math.nan, math.inf, 1e30, True, "lots", [3]])
@hurried
async def test_a_senseless_amount_is_refused(tmp_path, grams):
    harness = Harness(tmp_path)
    rig = harness.add_tank()
    await harness.start()
    with pytest.raises(FeedctlError, match="grams"):
        await harness.ask("feed", tank="t1", grams=grams)
    await asyncio.sleep(5)
    assert rig.feeder.grams == 0


@hurried
async def test_the_gap_holds_across_a_restart_and_only_the_board_may_waive_it(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank(policy="timer")
    await harness.start()
    await harness.ask("feed", tank="t1", grams=4)
    with pytest.raises(FeedctlError, match="running now"):
        await harness.ask("feed", tank="t1", again=True)
    await harness.meal_ends()
    await harness.restart()
    with pytest.raises(FeedctlError, match="gap between meals ends in 30 min"):
        await harness.ask("feed", tank="t1")
    for origin in Origin.PAGE, Origin.BROKER:
        with pytest.raises(FeedctlError, match="only a person on the board"):
            await harness.ask("feed", origin, tank="t1", again=True)
    await harness.pass_time(1800)
    await harness.ask("feed", Origin.BROKER, tank="t1")


@hurried
async def test_the_days_cap_holds_through_again_and_through_a_clock_jump(tmp_path):
    harness = Harness(tmp_path)
    rig = harness.add_tank(policy="timer", daily_ration_g=20)
    await harness.start()
    for count in 1, 2:
        await harness.ask("feed", tank="t1", again=True)
        meal = await harness.meal_ends(count)
    assert 29.5 < rig.feeder.grams <= 30
    assert meal.reason is Reason.DAY_CAP
    for clock in "2027-03-01T09:00+08:00", "2027-03-09T09:00+08:00", "2026-03-01T09:00+08:00":
        harness.host.set_clock(clock)
        with pytest.raises(FeedctlError, match="cap for the day"):
            await harness.ask("feed", tank="t1", again=True)


@hurried
async def test_days_are_the_farms(tmp_path):
    harness = Harness(tmp_path, start="2027-03-01T07:50+08:00")  # ten minutes before midnight in UTC
    harness.add_tank(policy="timer")
    await harness.start()
    await harness.ask("feed", tank="t1", grams=6)
    await harness.pass_time(3600)
    assert (await harness.status())["fed_today_g"] == pytest.approx(6, abs=0.1)
    await harness.pass_time(16 * 3600, step_s=3600)
    assert (await harness.status())["fed_today_g"] == 0


@hurried
async def test_a_live_sensor_with_no_response_ends_the_meal_and_names_the_causes(tmp_path):
    harness = Harness(tmp_path)
    rig = harness.add_tank()
    rig.sensors[0].sample = lambda: (0, 0, 0)
    await harness.start()
    await harness.ask("feed", tank="t1")
    assert (await harness.meal_ends()).reason is Reason.NO_RESPONSE
    assert rig.feeder.grams < 0.05 * 140
    (alarm,) = (await harness.status())["alarms"]
    assert all(cause in alarm["message"] for cause in ("off their feed", "empty hopper", "stranded float"))


@pytest.mark.parametrize(("appetite_g", "reason"), [(0, Reason.NO_RESPONSE), (60, Reason.CAP)])
@hurried
async def test_a_meal_that_reaches_its_cap_in_seconds_still_listens_for_the_fish(
    tmp_path, appetite_g, reason
):
    harness = Harness(tmp_path)
    harness.add_tank(policy="two-declines", appetite_g=appetite_g, daily_ration_g=6)
    await harness.start()
    await asyncio.sleep(20)
    await harness.ask("feed", tank="t1")
    assert (await harness.meal_ends()).reason is reason


@pytest.mark.parametrize("fault", ["silent", "clock_stopped"])
@hurried
async def test_a_lost_sensor_gives_a_slow_blind_meal_of_half_the_last_sensed_one(tmp_path, fault):
    harness = Harness(tmp_path)
    rig = harness.add_tank(appetite_g=100)
    await harness.start()
    await harness.ask("feed", tank="t1")
    sensed = await harness.meal_ends()
    setattr(rig.sensors[0], fault, True)
    await harness.pass_time(1900)
    await harness.ask("feed", tank="t1")
    blind = await harness.meal_ends(2)
    assert blind.reason is Reason.BLIND
    assert blind.grams == pytest.approx(sensed.grams / 2, rel=0.05)
    assert blind.grams / blind.lasted_s < 1
    assert harness.alarms() == {"sensor", "meal_blind"}
    setattr(rig.sensors[0], fault, False)
    await asyncio.sleep(4)
    assert harness.alarm_events("sensor") == ["raised", "cleared"]


@hurried
async def test_losing_one_of_two_sensors_does_not_end_the_meal(tmp_path):
    harness = Harness(tmp_path)
    rig = harness.add_tank(appetite_g=120, conditions=Conditions(sensors=2))
    await harness.start()
    await harness.ask("feed", tank="t1")
    await until(lambda: rig.feeder.grams > 25, 300)
    harness.ports["t1-float"].unplug()
    assert (await harness.meal_ends()).reason is Reason.FULL
    assert rig.tank.eaten_g > 0.75 * 120
    assert harness.alarms() == {"sensor"}


@hurried
async def test_a_frozen_loop_ends_the_meal_and_nothing_catches_up(tmp_path):
    harness = Harness(tmp_path)
    rig = harness.add_tank(policy="timer")
    await harness.start()
    await harness.ask("feed", tank="t1")
    await asyncio.sleep(5.03)
    asyncio.get_running_loop().skip(20)
    grams = rig.feeder.grams
    meal = await harness.meal_ends()
    assert (meal.reason, rig.feeder.grams) == (Reason.INTERRUPTED, grams)
    assert meal.grams >= grams
    assert harness.alarms() == {"meal_cut"}


@hurried
async def test_an_error_in_the_loop_stops_the_screw_and_the_tank_goes_on(tmp_path):
    harness = Harness(tmp_path)
    rig = harness.add_tank(policy="timer")
    await harness.start()
    await harness.ask("feed", tank="t1")
    await until(lambda: rig.feeder.running)
    harness.daemon.farm.tanks["t1"].meal_run.meal.advance = lambda *_: 1 / 0
    await asyncio.sleep(0.2)
    assert not rig.feeder.running
    assert "control" in harness.alarms()
    await harness.ask("feed", tank="t1", again=True, grams=2)
    assert (await harness.meal_ends(2)).reason is Reason.RATION


@hurried
async def test_sinking_feed_gets_timed_meals(tmp_path):
    harness = Harness(tmp_path, feeds={"sinker": {"pellet_mm": 5, "sinks": True}})
    rig = harness.add_tank(
        feed="sinker", pellet_mm=None, daily_ration_g=30, conditions=Conditions(sinking=True)
    )
    await harness.start()
    await harness.ask("feed", tank="t1")
    assert (await harness.meal_ends()).reason is Reason.RATION
    assert rig.feeder.grams == pytest.approx(30, rel=0.02)
