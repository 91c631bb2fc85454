"""No meal is served twice, and none is missed in silence."""

import asyncio
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from feedctl.control.records import Reason
from feedctl.errors import FeedctlError
from harness import Harness, hurried

HOUR = 3600


def small(harness, meals, name="t1", **keys):
    return harness.add_tank(name, meals=meals, policy="timer", daily_ration_g=8, **keys)


def served(harness):
    zone = ZoneInfo(harness.settings["timezone"])
    return [f"{datetime.fromtimestamp(m.started_s, zone):%d %H}" for m in harness.meals() if m.grams]


@hurried
async def test_each_meal_is_served_once_with_its_share_through_restarts(tmp_path):
    harness = Harness(tmp_path, start="2027-03-01T07:59+08:00")
    small(harness, ["16:00", "08:00"], shares=[1, 3])
    await harness.start()
    for _ in range(3):
        await harness.pass_time(1000)
        await harness.restart()
    await harness.pass_time(24 * HOUR, step_s=900)
    assert served(harness) == ["01 08", "01 16", "02 08"]
    assert [meal.grams for meal in harness.meals()] == pytest.approx([6, 2, 6], rel=0.02)
    assert harness.alarms() == set()


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2027-03-27T12:00+01:00", ["28 03", "29 02"]),  # 02:30 never shows
        ("2027-10-30T12:00+02:00", ["31 02", "01 02"]),  # 02:30 shows twice
    ],
)
@hurried
async def test_a_meal_in_the_changing_hour_is_served_once(tmp_path, start, expected):
    harness = Harness(tmp_path, start, timezone="Europe/Berlin")
    small(harness, ["02:30"])
    await harness.start()
    await harness.pass_time(46 * HOUR, step_s=900)
    assert served(harness) == expected
    assert harness.alarm_events("not_fed") == []


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        (["09:30", "16:00"], ["01 08", "01 16"]),
        (["08:00", "12:00", "16:00"], ["01 08", "01 12", "01 16"]),
        (["06:00", "08:00", "16:00"], ["01 08", "01 16"]),
        (["16:00"], ["01 08", "01 16"]),
        (["10:00", "17:00"], ["01 08", "01 17"]),
    ],
)
@hurried
async def test_editing_the_times_neither_repeats_nor_drops_a_meal(tmp_path, edited, expected):
    harness = Harness(tmp_path, start="2027-03-01T07:59+08:00")
    small(harness, ["08:00", "16:00"])
    await harness.start()
    await harness.pass_time(2400)
    harness.settings["tanks"]["t1"]["meals"] = edited
    await harness.restart()
    await harness.pass_time(11 * HOUR, step_s=900)
    assert served(harness) == expected


@hurried
async def test_downtime_gives_one_late_meal_and_a_reason_for_each_of_the_others(tmp_path):
    harness = Harness(tmp_path)
    small(harness, ["08:00", "16:00"])
    await harness.start()
    await asyncio.sleep(2)
    await harness.restart(down_s=25.5 * HOUR)
    await harness.meal_ends(3)
    assert [(m.reason, m.served) for m in harness.meals()] == [(Reason.MISSED, False)] * 2 + [
        (Reason.RATION, True)
    ]
    assert harness.alarm_events("meal_missed") == ["raised", "cleared"]


@hurried
async def test_a_new_tank_is_not_owed_the_meals_from_before_it_was_set_up(tmp_path):
    harness = Harness(tmp_path, start="2027-03-01T12:00+08:00")
    small(harness, ["08:00", "16:00"])
    await harness.start()
    await asyncio.sleep(5)
    assert (harness.meals(), harness.alarms()) == ([], set())
    assert (await harness.status())["next_meal"].startswith("2027-03-01T16:00")


@hurried
async def test_a_forward_jump_does_not_replay_the_schedule(tmp_path):
    harness = Harness(tmp_path)
    small(harness, ["08:00", "08:40", "09:20"])
    await harness.start()
    await asyncio.sleep(2)
    harness.host.set_clock("2027-03-04T09:25+08:00")
    await harness.pass_time(2 * HOUR)
    assert served(harness) == ["04 09"]


@hurried
async def test_a_small_backward_jump_does_not_serve_a_meal_again(tmp_path):
    harness = Harness(tmp_path, start="2027-03-01T07:59+08:00")
    small(harness, ["08:00"])
    await harness.start()
    await harness.pass_time(3 * HOUR)
    harness.host.set_clock("2027-03-01T07:50+08:00")
    await harness.pass_time(2 * HOUR)
    assert served(harness) == ["01 08"]


@pytest.mark.parametrize("restart", [False, True])
@hurried
async def test_a_clock_that_goes_back_does_not_call_the_meals_of_earlier_days_missed(tmp_path, restart):
    harness = Harness(tmp_path)
    small(harness, ["08:00"])
    await harness.start()
    await harness.pass_time(56 * HOUR, step_s=3000)
    if restart:
        await harness.stop()
    harness.host.offset_s -= 3 * HOUR
    await (harness.start() if restart else asyncio.sleep(2))
    await harness.restart()
    await asyncio.sleep(2)
    assert [meal.reason for meal in harness.meals()] == [Reason.RATION] * 3


@hurried
async def test_a_meal_that_fell_in_a_power_cut_is_written_down_after_a_boot_in_1970(tmp_path):
    harness = Harness(tmp_path)
    small(harness, ["08:00"])
    await harness.start()
    await asyncio.sleep(2)
    await harness.stop()
    harness.host.set_clock("1970-01-01T12:00+08:00")
    harness.host.synced = False
    await harness.start()
    await asyncio.sleep(20)
    harness.host.set_clock("2027-03-01T13:00+08:00")
    harness.host.synced = True
    assert (await harness.meal_ends(within_s=5)).reason is Reason.MISSED


@pytest.mark.parametrize("ahead", ["2031-06-01T08:00+08:00", "2027-03-02T08:00+08:00"])
@hurried
async def test_meals_under_a_clock_that_was_ahead_do_not_block_feeding_once_it_is_right(tmp_path, ahead):
    harness = Harness(tmp_path, start="2027-03-01T09:30+08:00")
    small(harness, ["08:00", "16:00"])
    await harness.start()
    await asyncio.sleep(2)
    harness.host.set_clock(ahead)
    await harness.pass_time(600)
    harness.host.set_clock("2027-03-01T09:40+08:00")
    await harness.restart()
    await harness.pass_time(24 * HOUR, step_s=900)
    assert served(harness)[1:] == ["01 16", "02 08"]


@hurried
async def test_a_board_that_boots_in_1970_raises_an_alarm_and_feeds_within_the_caps(tmp_path):
    harness = Harness(tmp_path, start="1970-01-02T07:59+08:00")
    harness.host.synced = False
    rig = small(harness, ["08:00"])
    await harness.start()
    await harness.meal_ends()
    assert harness.alarms() == {"clock"}
    harness.host.synced = True
    harness.host.set_clock("2027-03-01T07:59+08:00")
    await harness.pass_time(2 * HOUR)
    assert 8 <= rig.feeder.grams <= 12
    assert harness.alarm_events("clock") == ["raised", "cleared"]
    assert Reason.MISSED not in [meal.reason for meal in harness.meals()]


@pytest.mark.parametrize(
    ("synced", "clock", "counts"),
    [(True, "network", True), (False, "network", False), (False, "battery", True)],
)
@hurried
async def test_downtime_counts_toward_the_gap_only_between_trusted_clocks(tmp_path, synced, clock, counts):
    harness = Harness(tmp_path, clock=clock)
    harness.host.synced = synced
    small(harness, [])
    await harness.start()
    await harness.ask("feed", tank="t1", grams=2)
    await harness.meal_ends()
    await harness.restart(down_s=HOUR)
    if counts:
        await harness.ask("feed", tank="t1")
    else:
        with pytest.raises(FeedctlError, match="gap"):
            await harness.ask("feed", tank="t1")


@hurried
async def test_a_pause_survives_a_restart_and_a_forgotten_one_raises_alarms(tmp_path):
    harness = Harness(tmp_path)
    rig = small(harness, ["08:00"])
    await harness.start()
    await harness.ask("pause")
    await harness.restart()
    await harness.pass_time(27 * HOUR, step_s=1200)
    assert rig.feeder.grams == 0
    assert [meal.reason for meal in harness.meals()] == [Reason.PAUSED] * 2
    assert (harness.alarm_events("meal_missed"), harness.alarm_events("not_fed")) == ([], ["raised"])
    await harness.ask("resume")
    await harness.pass_time(24 * HOUR, step_s=1200)
    assert (served(harness), harness.alarms()) == (["03 08"], set())


@hurried
async def test_a_planned_fast_is_written_down_and_raises_no_alarm(tmp_path):
    harness = Harness(tmp_path)
    small(harness, ["08:00"])
    await harness.start()
    await harness.ask("treat", tank="t1", percent=0, until="2027-03-02")
    with pytest.raises(FeedctlError, match="planned fast"):
        await harness.ask("feed", tank="t1")
    await harness.pass_time(50 * HOUR, step_s=1200)
    assert [meal.reason for meal in harness.meals()] == [Reason.FASTING, Reason.FASTING, Reason.RATION]
    assert [event for event in harness.events if event.topic == "alarm"] == []


@hurried
async def test_an_empty_tank_neither_feeds_nor_alarms(tmp_path):
    harness = Harness(tmp_path)
    small(harness, ["08:00"])
    await harness.start()
    await harness.ask("stock", tank="t1", change="harvest", count=40)
    harness.ports["t1-float"].unplug()  # the gear is taken out for cleaning
    harness.ports["t1-feeder"].unplug()
    await harness.pass_time(50 * HOUR, step_s=HOUR)
    assert (harness.meals(), harness.alarms(), (await harness.status())["state"]) == ([], set(), "empty")
    harness.ports["t1-feeder"].plug()
    await harness.ask("stock", tank="t1", change="restock", count=30, weight_g=50)
    await harness.pass_time(24 * HOUR, step_s=1200)
    assert [meal.reason for meal in harness.meals()] == [Reason.RATION]
    assert harness.alarms() == {"sensor"}
