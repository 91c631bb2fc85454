"""Stock records, imports, treatments and watched meals, and what each does to the day's figures."""

import asyncio
from datetime import date, timedelta

import pytest

from feedctl.control.records import Reason
from feedctl.errors import FeedctlError
from feedctl.store.readings import daily_figures
from harness import Harness, LiveHarness, hurried, in_real_time

HOUR = 3600


async def figures(harness, tank="t1"):
    status = await harness.status(tank)
    return status["fish_count"], status["fish_weight_g"], status["ration_today_g"]


@hurried
async def test_records_override_the_config_size_the_ration_and_can_be_undone(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank(daily_ration_g=None)
    harness.add_tank("t2", daily_ration_g=None, fish_count=10, fish_weight_g=50)
    await harness.start()
    assert await figures(harness) == (40, 150, 132)
    await harness.ask("stock", tank="t1", change="deaths", count=10, day="2027-02-27")
    await harness.ask("stock", tank="t1", change="weighing", weight_g=300)
    move = await harness.ask("stock", tank="t1", change="move", to="t2", count=10)
    await harness.restart()
    assert await figures(harness) == (20, 300, 102)
    assert (await figures(harness, "t2"))[:2] == (20, 175)
    await harness.ask("undo", id=move["id"])
    assert ((await figures(harness))[0], (await figures(harness, "t2"))[0]) == (30, 10)
    harness.settings["tanks"]["t1"]["fish_count"] = 28  # the farmer's newest word, not 28 less the deaths
    await harness.restart()
    assert (await figures(harness))[:2] == (28, 300)


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"change": "deaths", "count": 41}, "held only 40 fish"),
        ({"change": "deaths", "count": -1}, "count should be 0 or more"),
        ({"change": "deaths", "count": 1, "day": "2027-03-02"}, "in the future"),
        ({"change": "weighing", "weight_g": 6000}, "the mean of one fish"),
        ({"change": "weighing", "weight_g": 0.15}, "the mean of one fish"),
        ({"change": "move", "count": 1, "to": "t9"}, "no tank 't9'"),
        ({"change": "restock", "count": 5}, "needs weight_g"),
    ],
)
@hurried
async def test_a_record_that_cannot_be_right_is_refused_and_changes_nothing(tmp_path, record, words):
    harness = Harness(tmp_path)
    harness.add_tank()
    await harness.start()
    with pytest.raises(FeedctlError, match=words):
        await harness.ask("stock", tank="t1", **record)
    assert (await harness.ask("list-stock"))["records"] == []


@hurried
async def test_a_treatment_holds_meals_to_a_share_and_a_dose_is_exact_within_the_caps(tmp_path):
    harness = Harness(tmp_path)
    screw = harness.add_tank(appetite_g=500, daily_ration_g=40).feeder
    await harness.start()
    with pytest.raises(FeedctlError, match="52 g at most"):
        await harness.ask("feed", tank="t1", grams=60, fixed=True)
    await harness.ask("feed", tank="t1", grams=45, fixed=True)
    assert not (await harness.meal_ends()).ordinary
    assert screw.grams == pytest.approx(45, rel=0.005)
    await harness.ask("treat", tank="t1", percent=25, until="2027-03-01", note="salt bath")
    assert (await harness.ask("feed", tank="t1", again=True))["cap_g"] == 10
    assert (await harness.meal_ends(2)).note == "salt bath"
    await harness.pass_time(24 * HOUR, step_s=2 * HOUR)
    assert (await harness.ask("feed", tank="t1"))["cap_g"] == 52


@hurried
async def test_feed_given_by_hand_counts_toward_the_day_even_in_mid_meal(tmp_path):
    harness = Harness(tmp_path)
    screw = harness.add_tank(policy="timer", daily_ration_g=40).feeder
    await harness.start()
    await harness.ask("feed", tank="t1")
    await harness.ask("hand-feed", tank="t1", grams=45)
    await harness.meal_ends(2)
    assert 14 < screw.grams <= 15
    assert harness.meals()[0].reason is Reason.DAY_CAP


@hurried
async def test_the_average_sets_the_expectation_and_a_poor_appetite_is_an_alarm(tmp_path):
    from feedctl.sim.tank import Stock, Tank

    harness, appetites = Harness(tmp_path, start="2027-03-01T07:59+08:00"), iter([40, 40, 40, 40, 10, 10])
    rig = harness.add_tank(meals=["08:00"], daily_ration_g=50, appetite_g=40)
    rig._new_tank = lambda: Tank(Stock(40, 150, 5, next(appetites)), 1)
    await harness.start()
    await harness.pass_time(4 * 24 * HOUR + HOUR, step_s=1500)
    status = await harness.status()
    assert status["expected_today_g"] == pytest.approx(40, rel=0.2)
    assert (status["expected_source"], status["models"]["ration"]["mode"]) == (
        "the average of recent days",
        "shadow",
    )
    assert status["model_expected_g"] == pytest.approx(40, rel=0.4)
    assert harness.alarms() == set()
    await harness.restart()
    await harness.pass_time(24 * HOUR, step_s=1500)
    assert harness.alarms() == {"poor_appetite"}
    assert harness.meals()[-1].cap_g == 65  # it does not fall because the fish ate less


@hurried
async def test_watch_only_moves_no_feed_and_says_what_it_would_have_saved(tmp_path):
    harness = Harness(tmp_path)
    rig = harness.add_tank(appetite_g=70, meals=["07:00"], watch_only={"meal_g": 140, "rate_g_s": 1})
    await harness.start()
    with pytest.raises(FeedctlError, match="watch_only"):
        await harness.ask("feed", tank="t1")
    await asyncio.sleep(90)
    rig.feeder.turn(1, 140)  # the farm's own timer
    meal = await harness.meal_ends()
    assert (meal.reason, rig.feeder.writes) == (Reason.WATCHED, [])
    assert 0.4 * rig.tank.uneaten_g < meal.saved_g < 1.3 * rig.tank.uneaten_g
    assert "would have stopped" in meal.note


@in_real_time
async def test_an_import_reaches_the_running_daemon_and_a_second_changes_nothing(tmp_path):
    harness = LiveHarness(tmp_path)
    harness.add_tank(daily_ration_g=None)
    await harness.start()
    today = date.fromisoformat((await harness.json("status"))["time"][:10])
    rows = [
        f"{today - timedelta(age)};0,12;{200 if age > 2 else 210};2;{-127 if age == 3 else 26}"
        for age in range(6, 0, -1)
    ]
    log = tmp_path / "log.csv"
    log.write_text("\n".join(["Date;Feed (kg);Weight (g);Deaths;Water temp (°C)", *rows]))

    async def imported():
        summary = await harness.json("import", "t1", log)
        return summary, daily_figures(harness.state_dir, "t1"), await harness.json("stock", "list")

    first = await imported()
    assert (first[0]["rows"], first[0]["means"]["feed_g"], first[0]["means"]["water_temp_c"]) == (6, 120, 26)
    assert await imported() == first
    status = (await harness.json("status"))["tanks"]["t1"]
    # The config's count is newer than those deaths, and already allows for them.
    assert (status["fish_count"], status["expected_today_g"]) == (40, 120)
    assert 210 < status["fish_weight_g"] < 210 + 2 * 120 / 40  # grown by the log's feed since the weighing


@pytest.mark.parametrize(("last", "expected"), [("2027-01-10", (90, 700)), ("2026-09-01", (40, 150))])
@hurried
async def test_a_log_of_an_earlier_batch_does_not_change_todays_fish(tmp_path, last, expected):
    harness = Harness(tmp_path)
    harness.add_tank()
    await harness.start()
    first = date.fromisoformat(last) - timedelta(100)
    log = [{"day": first, "change": "count", "value": 90}, {"day": last, "change": "weighing", "value": 700}]
    await harness.ask("take-import", tank="t1", stock=log, sure=True)
    assert (await figures(harness))[:2] == expected
