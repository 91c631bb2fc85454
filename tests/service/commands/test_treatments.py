"""Fasts, cuts and courses of medicine, through the daemon."""

import asyncio

import pytest

from feedctl.errors import DoubtError, FeedctlError
from harness import Harness, hurried

COURSE = {"tank": "t1", "medicine": "Drug A", "days": 2, "dose_g": 30, "withdrawal_days": 5}
HOUR_S = 3600


async def started(folder, **keys):
    harness = Harness(folder, start="2027-03-01T07:58+08:00")
    harness.add_tank(**{"daily_ration_g": 60} | keys)
    await harness.start()
    return harness


async def percent_after(harness, days):
    asyncio.get_running_loop().skip(days * 24 * HOUR_S)
    treatment = (await harness.status())["treatment"]
    return treatment["percent"] if treatment else 100


@hurried
async def test_a_short_fast_that_starts_later_leaves_a_longer_treatment_standing(tmp_path):
    harness = await started(tmp_path)
    await harness.ask("treat", tank="t1", percent=50, until="2027-03-04")
    await harness.ask("treat", tank="t1", percent=0, since="2027-03-02", until="2027-03-02")
    await harness.restart()
    assert [await percent_after(harness, days) for days in (0, 1, 1, 2)] == [50, 0, 50, 100]


@hurried
async def test_one_treatment_can_be_ended_and_the_whole_ration_ends_only_those_that_have_begun(tmp_path):
    harness = await started(tmp_path)
    fast = await harness.ask("treat", tank="t1", percent=0, until="2027-03-09")
    assert (await harness.ask("treat", tank="t1", percent=50, until="2027-03-04"))["today"]["percent"] == 0
    await harness.ask("treat", tank="t1", percent=25, since="2027-03-02", until="2027-03-02")
    ended = await harness.ask("end-treatment", id=fast["id"])
    assert await percent_after(harness, 0) == 50
    with pytest.raises(FeedctlError, match="running or planned"):
        await harness.ask("end-treatment", id=fast["id"])
    await harness.ask("undo", id=ended["id"])
    assert await percent_after(harness, 0) == 0
    await harness.ask("treat", tank="t1", percent=100)
    (left,) = (await harness.ask("list-treatments"))["treatments"]
    assert left["summary"] == "25% of the ration from 2027-03-02 through 2027-03-02"
    assert [await percent_after(harness, days) for days in (0, 1)] == [100, 25]


@hurried
async def test_a_daily_dose_is_given_whole_to_fish_with_no_appetite_and_nothing_more(tmp_path):
    harness = await started(tmp_path, meals=["08:00", "09:00", "10:00"], appetite_g=1, trial_group="B")
    await harness.ask("course", **COURSE)
    await harness.pass_time(2 * HOUR_S + 300, step_s=1200)
    await harness.meal_ends(3)
    assert [(meal.medicine, meal.trial_group, round(meal.grams)) for meal in harness.meals()] == [
        ("Drug A", "B", 10)
    ] * 3
    assert harness.rigs["t1"].feeder.grams == pytest.approx(30, rel=0.02)
    with pytest.raises(FeedctlError, match="dose of medicated feed has been given"):
        await harness.ask("feed", tank="t1", again=True)
    assert not harness.alarms("t1")


@hurried
async def test_a_dose_that_the_caps_keep_short_raises_an_alarm_until_the_rest_is_given_by_hand(tmp_path):
    harness = await started(tmp_path, meals=["08:00", "10:00"])
    await harness.ask("course", **COURSE | {"dose_g": 50})
    await harness.ask("pause")
    await harness.pass_time(HOUR_S + 600, step_s=1200)
    await harness.ask("resume")
    assert "dose_short" not in harness.alarms()
    await harness.pass_time(HOUR_S, step_s=1200)
    await harness.meal_ends(2)
    await asyncio.sleep(2)
    (alarm,) = (await harness.status())["alarms"]
    assert alarm["message"].startswith("On 2027-03-01, 39 g of the 50 g dose of Drug A was given.")
    with pytest.raises(DoubtError, match="where the dose is 50 g"):
        await harness.ask("hand-feed", tank="t1", grams=20, medicated=True)
    await harness.ask("hand-feed", tank="t1", grams=11, medicated=True)
    await asyncio.sleep(2)
    assert not harness.alarms("t1")


@hurried
async def test_a_course_that_was_given_can_be_ended_or_corrected_but_not_just_undone(tmp_path):
    harness = await started(tmp_path)
    slip = await harness.ask("course", **COURSE | {"dose_g": 6})
    await harness.ask("feed", tank="t1")
    await harness.meal_ends()
    with pytest.raises(FeedctlError, match="withdrawal must stand"):
        await harness.ask("undo", id=slip["id"])
    await harness.ask("end-treatment", id=slip["id"])
    assert (await harness.status())["medicine"] is None
    await harness.ask("course", **COURSE)
    await harness.ask("undo", id=slip["id"])
    assert (await harness.ask("feed", tank="t1", again=True))["cap_g"] == pytest.approx(24, abs=0.2)


@hurried
async def test_a_course_that_cannot_work_is_questioned_or_refused(tmp_path):
    harness = await started(tmp_path, meals=["06:00", "18:00"])
    await harness.ask("course", **COURSE, since="2027-03-10")
    for error, words, figures in [
        (FeedctlError, "prescription's withdrawal", {"withdrawal_days": None}),
        (FeedctlError, "one medicated feed at a time", {"since": "2027-03-09"}),
        (FeedctlError, "from 2026-03-01 to 2028-02-29", {"since": "2020-01-01"}),
        (DoubtError, "not of the drug", {"dose_g": 0.5}),
        (DoubtError, "only 78 g a day", {"dose_g": 300}),
        (DoubtError, "still give only 39 g", {"dose_g": 55}),
    ]:
        with pytest.raises(error, match=words):
            await harness.ask("course", **COURSE | figures)
    with pytest.raises(DoubtError, match="No dose of Drug A is given during the fast, from 2027-03-10"):
        await harness.ask("treat", tank="t1", percent=0, until="2027-03-20")


@hurried
async def test_a_move_during_a_course_is_questioned_since_its_doses_stay_behind(tmp_path):
    harness = await started(tmp_path)
    harness.add_tank("t2")
    await harness.restart()
    await harness.ask("course", **COURSE)
    with pytest.raises(DoubtError, match="Doses do not follow the fish"):
        await harness.ask("stock", tank="t1", change="move", to="t2", count=20)


@hurried
async def test_a_meal_records_its_policy_and_trial_group(tmp_path):
    harness = await started(tmp_path, policy="timer", trial_group="control")
    await harness.ask("feed", tank="t1", grams=4)
    meal = await harness.meal_ends()
    assert (meal.policy, meal.trial_group, meal.medicine) == ("timer", "control", "")
