"""Settings that change while the daemon runs."""

import asyncio

import pytest

from feedctl.control.quantities import Quantity
from feedctl.control.records import Reason
from feedctl.errors import DoubtError, FeedctlError
from feedctl.service.commands import Origin
from feedctl.store.settings import load_in_force
from harness import Harness, LiveHarness, hurried, in_real_time, until
from virtual_relay import VirtualRelay


async def started(tmp_path, **keys):
    harness = Harness(tmp_path)
    harness.add_tank(policy="timer", **keys)
    await harness.start()
    return harness


async def change(harness, tank="t1", **values):
    return await harness.ask("set", tank=tank, values=values)


async def ration_and_source(harness, tank="t1"):
    status = await harness.status(tank)
    return status["ration_today_g"], status["settings"].get("daily_ration_g", {}).get("origin", "config")


@hurried
async def test_a_setting_holds_at_once_and_outlasts_a_restart_a_reload_and_a_new_name(tmp_path):
    harness = await started(tmp_path)
    await harness.ask("set", Origin.PAGE, tank="t1", values={"daily_ration_g": "0.12 kg"})
    assert await ration_and_source(harness) == (120, "page")
    await harness.restart()
    harness.settings["tanks"]["t1"]["lean"] = 0.5
    await harness.reload()
    assert await ration_and_source(harness) == (120, "page")
    harness.settings["tanks"]["north"] = harness.settings["tanks"].pop("t1")
    await harness.reload()
    assert await ration_and_source(harness, "north") == (120, "page")
    in_force = load_in_force(harness.config_path).tanks["north"]
    assert (in_force.daily_ration_g, in_force.lean) == (120, 0.5)


@hurried
async def test_the_newer_of_the_config_and_the_ledger_wins_even_if_the_file_is_edited_back(tmp_path):
    harness = await started(tmp_path)
    await change(harness, daily_ration_g=120, lean=0.3)
    for grams in 130, 140:
        harness.settings["tanks"]["t1"]["daily_ration_g"] = grams
        await harness.restart()
        assert await ration_and_source(harness) == (grams, "config")
    assert list((await harness.status())["settings"]) == ["lean"]
    assert [(one["origin"], one["summary"]) for one in (await harness.ask("list-records"))["records"]] == [
        ("board", "daily_ration_g = 120 (was 140); lean = 0.3 (was 0)"),
        ("config", "daily_ration_g = 130 (was 120)"),
    ]
    await change(harness, daily_ration_g=110)
    assert await ration_and_source(harness) == (110, "board")


@hurried
async def test_a_setting_that_an_edit_of_the_file_contradicts_gives_way_alone(tmp_path):
    harness = await started(tmp_path, meals=["09:00", "16:00"])
    await change(harness, shares="60/40", max_daily_g=150)
    harness.settings["tanks"]["t1"]["meals"] = ["09:00", "12:00", "16:00"]
    await harness.reload()
    status = await harness.status()
    assert (list(status["settings"]), status["cap_today_g"], harness.alarms()) == (
        ["max_daily_g"],
        150,
        set(),
    )


@hurried
async def test_changes_are_undone_in_any_order_unless_a_later_one_needs_them(tmp_path):
    harness = await started(tmp_path)
    first, second = [await change(harness, daily_ration_g=grams) for grams in (120, 100)]
    assert (await harness.ask("undo", id=first["id"]))["ration_today_g"] == 100
    assert (await harness.ask("undo", id=second["id"]))["ration_today_g"] == 140
    meals, shares = await change(harness, meals="9am 4pm"), await change(harness, shares="2:1")
    with pytest.raises(FeedctlError, match="shares needs one number"):
        await harness.ask("undo", id=meals["id"])
    await harness.ask("undo", id=shares["id"])
    await harness.ask("undo", id=meals["id"])
    await harness.restart()
    status = await harness.status()
    assert (status["settings"], status["next_meal"]) == ({}, None)


@hurried
async def test_a_change_that_is_wrong_or_doubtful_stores_nothing_and_one_sent_twice_is_stored_once(tmp_path):
    harness = await started(tmp_path)
    for values in {"daily_ration_g": 14000}, {"min_do_mg_l": 0.5}, {"feed_table": "100: 0.02"}:
        with pytest.raises(DoubtError):
            await change(harness, **values)
    with pytest.raises(FeedctlError, match="max_daily_g is under daily_ration_g"):
        await change(harness, lean=0.2, max_daily_g=100)
    with pytest.raises(FeedctlError, match="no command"):
        await harness.ask("set", Origin.BROKER, tank="t1", values={"lean": 1})
    assert (await harness.ask("list-records"))["records"] == []
    for _ in range(2):
        await harness.ask("set", tank="t1", values={"daily_ration_g": 1400}, sure=True)
    assert len((await harness.ask("list-records"))["records"]) == 1
    await harness.restart()
    assert await ration_and_source(harness) == (1400, "board")


@hurried
async def test_a_figure_of_the_file_that_is_in_doubt_is_confirmed_only_by_setting_it(tmp_path):
    harness = await started(tmp_path)
    harness.settings["tanks"]["t1"]["daily_ration_g"] = 1400
    await harness.reload()
    await harness.ask("set", tank="t1", values={"lean": 0.2}, sure=True)
    assert (await ration_and_source(harness), harness.alarms()) == ((140, "config"), {"doubt"})
    await harness.ask("set", tank="t1", values={"daily_ration_g": 1400}, sure=True)
    assert (await ration_and_source(harness), harness.alarms()) == ((1400, "board"), set())


@pytest.mark.parametrize(
    ("values", "reason", "most_g"),
    [
        ({"daily_ration_g": 40, "max_daily_g": 40}, Reason.DAY_CAP, 40),
        ({"min_do_mg_l": 5.5}, Reason.WATER, 15),
        ({"feeder.max_rate_g_s": 1}, Reason.STOPPED, 15),
    ],
)
@hurried
async def test_a_stricter_limit_holds_for_the_running_meal_and_for_no_other_tank(
    tmp_path, values, reason, most_g
):
    harness = Harness(tmp_path, mqtt={"host": "127.0.0.1"}, mqtt_probes={"do": {"do_mg_l": "do"}})
    screws = [
        harness.add_tank(name, policy="timer", probes=["do"], daily_ration_g=60).feeder
        for name in ("t1", "t2")
    ]
    await harness.start()
    harness.daemon.farm.water.report("do", Quantity.OXYGEN, 5.2)
    for name in "t1", "t2":
        await harness.ask("feed", tank=name)
    await until(lambda: screws[0].grams > 10)
    await change(harness, **values)
    await harness.meal_ends(2)
    assert [meal.reason for meal in harness.meals()] == [reason, Reason.RATION]
    assert screws[0].grams <= most_g
    assert screws[1].grams == pytest.approx(60, abs=0.5)


@hurried
async def test_a_relay_that_stops_just_short_of_a_lowered_cap_is_not_called_faulty(tmp_path):
    harness = Harness(tmp_path)
    relay = harness.add_tank(policy="timer", motor=VirtualRelay(5.0)).feeder
    await harness.start()
    await harness.ask("feed", tank="t1")
    await harness.ask("set", tank="t1", values={"daily_ration_g": 21, "max_daily_g": 21}, sure=True)
    assert (await harness.meal_ends()).reason is Reason.DAY_CAP
    assert 17 < relay.grams <= 21


@hurried
async def test_a_meal_whose_time_is_moved_while_it_runs_is_not_served_again(tmp_path):
    harness = await started(tmp_path, meals=["07:01", "16:00"], daily_ration_g=40)
    await until(lambda: harness.daemon.farm.feeding, 120)
    assert (await change(harness, meals="8:00, 12:00"))["next_meal"] == "2027-03-01T12:00:00.000+08:00"
    await harness.pass_time(10 * 3600, 900)
    assert [(f"{meal.slot:%H:%M}", meal.served) for meal in harness.meals()] == [
        ("07:01", True),
        ("12:00", True),
    ]


@hurried
async def test_a_models_mode_waits_for_the_meal_and_a_count_is_a_stock_record(tmp_path):
    harness = await started(tmp_path, daily_ration_g=40)
    await harness.ask("feed", tank="t1")
    assert (await change(harness, **{"models.vibration": "Shadow"}))["waits"]
    assert (await harness.meal_ends()).reason is Reason.RATION
    await asyncio.sleep(2)
    assert (await harness.status())["vibration_mode"] == "shadow"
    await harness.ask("stock", tank="t1", change="deaths", count=2)
    assert (await change(harness, fish_count="40"))["fish_count"] == 40


@in_real_time
async def test_the_command_line_sets_several_keys_with_the_daemon_down(tmp_path):
    harness = LiveHarness(tmp_path)
    harness.add_tank()
    harness.write_config()
    status, output, errors = await harness.cli(
        "set", "t1", "meals", "8:00", "16:00", "shares=60,40", "lean", "-0.5"
    )
    assert (status, errors) == (0, "")
    assert "meals = 08:00, 16:00 (was none); shares = 60, 40 (was none); lean = -0.5 (was 0)" in output
    settings = await harness.json("set", "t1")
    assert [settings[key]["source"] for key in ("lean", "policy")] == ["ledger", "config"]
