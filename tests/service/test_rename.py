"""A tank keeps its history under a new name."""

import asyncio
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from feedctl.analysis.dataset.gather import build_dataset
from feedctl.control.quantities import Quantity
from feedctl.errors import FeedctlError
from feedctl.inference.session import shipped
from feedctl.service.models.install import install
from feedctl.sim.devices import VirtualScrew
from feedctl.store.ledger import StateRow, read_ledger
from feedctl.store.models import read_index
from feedctl.store.readings import add_readings, daily_figures
from feedctl.store.recordings import FACTS_FILE, folder_of, tank_key
from harness import Harness, hurried, until
from virtual_relay import VirtualRelay

MOTORS = pytest.mark.parametrize("motor", [VirtualScrew, VirtualRelay])


async def after_breakfast(tmp_path, motor=VirtualScrew, **second):
    """t1 has eaten, and t2 is fasting."""
    harness = Harness(tmp_path, start="2027-03-01T07:59:50+08:00")
    for name, keys in {"t1": {}, "t2": second}.items():
        harness.add_tank(name, motor=motor(), policy="timer", meals=["08:00"], daily_ration_g=8, **keys)
    await harness.start()
    await harness.ask("treat", tank="t2", percent=0, until="2027-03-02")
    await harness.meal_ends(2)
    await asyncio.sleep(1)
    return harness


def rename(harness, **new_names):
    harness.settings["tanks"] = {
        new_names.get(name, name): one for name, one in harness.settings["tanks"].items()
    }


async def assert_kept(harness, fed, fasting):
    await asyncio.sleep(20)
    first, second = await harness.status(fed), await harness.status(fasting)
    assert (first["fed_today_g"], first["treatment"]) == (pytest.approx(8, abs=0.5), None)
    assert (second["fed_today_g"], second["treatment"]["percent"]) == (0, 0)
    assert "paused" not in (first["state"], second["state"])
    assert [rig.feeder.grams for rig in harness.rigs.values()] == pytest.approx([8, 0], abs=0.5)
    assert harness.alarms() == set()


async def assert_held(harness, *tanks):
    await asyncio.sleep(20)
    for tank in tanks:
        assert "renamed" in harness.alarms(tank)
        with pytest.raises(FeedctlError, match="was not fed"):
            await harness.ask("feed", tank=tank, again=True)
    assert [rig.feeder.grams for rig in harness.rigs.values()] == pytest.approx([8, 0], abs=0.5)


async def as_the_first_release_left_it(harness):
    await harness.stop()
    with closing(sqlite3.connect(harness.state_dir / "ledger.sqlite3")) as db, db:
        db.execute("DELETE FROM memos WHERE id = '_tanks'")


@MOTORS
@pytest.mark.parametrize("apply", [Harness.reload, Harness.restart])
@hurried
async def test_a_renamed_tank_is_not_fed_again_and_keeps_its_fast(tmp_path, motor, apply):
    harness = await after_breakfast(tmp_path, motor)
    rename(harness, t1="北 1", t2="south")
    await apply(harness)
    await assert_kept(harness, "北 1", "south")


@hurried
async def test_all_that_is_stored_of_a_tank_goes_with_it(tmp_path):
    harness = await after_breakfast(tmp_path)
    state_dir, zone = harness.state_dir, harness.daemon.farm.config.timezone
    await harness.ask("stock", tank="t1", change="deaths", count=1)
    await harness.ask("pause", tank="t1")
    add_readings(state_dir, "t1", zone, {Quantity.OXYGEN: (np.array([1_800_000_000]), np.array([7.0]))})
    install(state_dir, "ration", shipped("ration").read_bytes(), "t1")
    harness.ports["t1-float"].unplug()
    await until(lambda: harness.alarms("t1"))
    await harness.ask("acknowledge", tank="t1")
    figures, rows = daily_figures(state_dir, "t1"), [row.id for row in read_ledger(state_dir, StateRow)]
    build_dataset([state_dir], tmp_path / "set")
    rename(harness, t1="north")
    await harness.reload()
    await asyncio.sleep(5)
    status, (meal,) = await harness.status("north"), harness.meals("north")
    assert (status["fish_count"], harness.daemon.farm.tanks["north"].state.saved.paused) == (39, True)
    assert [alarm["acknowledged"] for alarm in status["alarms"]] == [True]
    assert harness.alarm_events("sensor") == ["raised"]
    assert "t1/2027-03-01" in rows
    assert {row.id for row in read_ledger(state_dir, StateRow)} == {
        one.replace("t1", "north") for one in rows
    }
    assert daily_figures(state_dir, "north") == figures != {}
    assert [entry.tank for entry in read_index(state_dir)] == ["north"]
    facts = json.loads((folder_of(state_dir, meal) / FACTS_FILE).read_text())
    assert (facts["tank"], facts["meal"]["tank"]) == (tank_key(state_dir, "north"), "north")
    build_dataset([state_dir], tmp_path / "set")
    assert len(list((tmp_path / "set").rglob(FACTS_FILE))) == 1


@MOTORS
@hurried
async def test_names_that_are_swapped_with_their_figures_take_their_histories_along(tmp_path, motor):
    harness = await after_breakfast(tmp_path, motor, fish_count=41)
    rename(harness, t1="t2", t2="t1")
    await harness.reload()
    await assert_kept(harness, "t2", "t1")
    assert folder_of(harness.state_dir, harness.meals("t2")[0]).exists()


@MOTORS
@hurried
async def test_like_tanks_whose_names_are_swapped_are_held_until_the_key_settles_it_once(tmp_path, motor):
    harness = await after_breakfast(tmp_path, motor)
    rename(harness, t1="t2", t2="t1")
    await harness.reload()
    await harness.restart()
    await assert_held(harness, "t1", "t2")
    for name, old in (("t1", "t2"), ("t2", "t1")):
        harness.settings["tanks"][name]["renamed_from"] = old
    await harness.reload()
    await harness.restart()
    await assert_kept(harness, "t2", "t1")


@MOTORS
@hurried
async def test_cables_that_are_swapped_in_the_config_too_leave_each_history_under_its_name(tmp_path, motor):
    harness = await after_breakfast(tmp_path, motor)
    await harness.stop()
    one, other = (harness.ports[f"{name}-feeder"].line for name in ("t1", "t2"))
    one.devices, other.devices = other.devices, one.devices
    one, other = harness.settings["tanks"].values()
    one["feeder"], other["feeder"] = other["feeder"], one["feeder"]
    await harness.start()
    if motor is VirtualRelay:  # which cannot say whose it is
        await assert_held(harness, "t1", "t2")
        await harness.ask("resume")
        await harness.restart()
    await assert_kept(harness, "t1", "t2")


@pytest.mark.parametrize(("motor", "fish_count"), [(VirtualScrew, 40), (VirtualRelay, 41)])
@hurried
async def test_a_ledger_that_stored_no_ports_is_followed_by_serial_or_by_figures(tmp_path, motor, fish_count):
    harness = await after_breakfast(tmp_path, motor, fish_count=fish_count)
    await as_the_first_release_left_it(harness)
    rename(harness, t1="north", t2="south")
    await harness.start()
    await assert_kept(harness, "north", "south")


@hurried
async def test_like_relay_tanks_of_a_ledger_that_stored_no_ports_are_held_until_they_are_named(tmp_path):
    harness = await after_breakfast(tmp_path, VirtualRelay)
    await as_the_first_release_left_it(harness)
    rename(harness, t1="north", t2="south")
    await harness.start()
    await assert_held(harness, "north", "south")
    await harness.ask("pause", tank="north")
    for name, old in (("north", "t1"), ("south", "t2")):
        harness.settings["tanks"][name]["renamed_from"] = old
    await harness.reload()
    assert [(await harness.status(name))["paused"] for name in ("north", "south")] == [True, False]
    await harness.ask("resume", tank="north")
    await assert_kept(harness, "north", "south")


@hurried
async def test_a_tank_on_other_devices_is_new_and_a_copied_key_robs_no_tank(tmp_path):
    harness = await after_breakfast(tmp_path)
    del harness.settings["tanks"]["t2"]
    harness.add_tank("t3", renamed_from="t1")
    await harness.reload()
    await asyncio.sleep(10)
    assert (harness.meals("t3"), len(harness.meals("t1")), len(harness.meals("t2"))) == ([], 1, 1)
    assert ((await harness.status("t3"))["state"], harness.alarms()) == (
        (await harness.status("t1"))["state"],
        set(),
    )


@hurried
async def test_the_name_of_a_tank_that_has_gone_can_be_taken_and_its_history_is_set_aside(tmp_path):
    harness = await after_breakfast(tmp_path)
    del harness.settings["tanks"]["t2"]
    await harness.reload()
    rename(harness, t1="t2")
    await harness.reload()
    assert {meal.tank: round(meal.grams) for meal in harness.meals()} == {"t2": 8, "t2.1": 0}
    assert (await harness.status("t2"))["treatment"] is None
