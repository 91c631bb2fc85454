"""Water that postpones, halves, stops and refuses meals."""

import asyncio
from datetime import datetime

import pytest

from feedctl.config.devices import ProbeConfig
from feedctl.control.quantities import Quantity
from feedctl.control.records import Kind, Reason
from feedctl.errors import FeedctlError
from feedctl.sim.devices import VirtualProbe
from harness import Harness, hurried, until

OXYGEN, TEMP = Quantity.OXYGEN, Quantity.WATER_TEMP
HOUR = 3600


def pond(tmp_path, tanks=("t1",), loop=None, **keys):
    harness = Harness(tmp_path, start="2027-03-01T07:40+08:00")
    probe = VirtualProbe(
        ProbeConfig.model_validate({"preset": "renke-rs-ldo", "port": "x"}), {OXYGEN: 7, TEMP: 27}
    )
    harness.settings["probes"] = {"do": {"preset": "renke-rs-ldo", "port": harness.port("probe", probe)}}
    harness.settings["loops"] = {"a": {"probes": ["do"]} | (loop or {})}
    for name in tanks:
        harness.add_tank(
            name, **{"policy": "timer", "meals": ["08:00", "16:00"], "daily_ration_g": 16, "loop": "a"} | keys
        )
    return harness, probe


def minutes_after_eight(meal):
    return (meal.started_s - datetime.fromisoformat("2027-03-01T08:00+08:00").timestamp()) / 60


@pytest.mark.parametrize("bad", [{OXYGEN: 3.9}, {OXYGEN: 0}, {TEMP: 34}, {TEMP: 9}])
@hurried
async def test_bad_water_refuses_commands_and_postpones_the_meal_past_its_hour(tmp_path, bad):
    harness, probe = pond(tmp_path)
    good = dict(probe.values)
    probe.values |= bad
    await harness.start()
    await harness.pass_time(2 * HOUR)
    await harness.restart()
    await asyncio.sleep(2)
    with pytest.raises(FeedctlError, match="not fit"):
        await harness.ask("feed", tank="t1", again=True)
    assert (await harness.meal_ends()).kind is Kind.COMMAND  # the refusal; the scheduled meal still waits
    probe.values = good
    meal = await harness.meal_ends(2)
    assert (meal.reason, round(meal.grams)) == (Reason.RATION, 8)
    assert harness.alarm_events("water") == ["raised", "cleared"]


@hurried
async def test_a_postponed_meal_is_given_up_one_gap_before_the_next(tmp_path):
    harness, probe = pond(tmp_path)
    probe.values[OXYGEN] = 2
    await harness.start()
    await harness.pass_time(8.1 * HOUR)
    (meal,) = harness.meals()
    assert (meal.reason, meal.served) == (Reason.WATER, False)
    assert 450 <= minutes_after_eight(meal) <= 456


@hurried
async def test_falling_oxygen_stops_a_meal_under_way(tmp_path):
    harness, probe = pond(tmp_path, daily_ration_g=200)
    await harness.start()
    await asyncio.sleep(1)
    await harness.ask("feed", tank="t1")
    await asyncio.sleep(3)
    probe.values[OXYGEN] = 3
    meal = await harness.meal_ends(within_s=7)
    assert (meal.reason, meal.note) == (Reason.WATER, "Oxygen is 3.0 mg/L, under 4.")


@pytest.mark.parametrize("fault", ["silent", "fault value"])
@hurried
async def test_a_stale_good_reading_waits_its_hour_and_then_gives_half(tmp_path, fault):
    harness, probe = pond(tmp_path)
    await harness.start()
    await asyncio.sleep(2)
    probe.silent, probe.values[TEMP] = fault == "silent", -127
    await harness.pass_time(1.6 * HOUR)
    (meal,) = harness.meals()
    assert 58 < minutes_after_eight(meal) < 66
    assert meal.grams == pytest.approx(4, abs=0.1)
    assert not meal.ordinary
    assert {"water_unknown", "probe"} <= harness.alarms()


@pytest.mark.parametrize("last", [None, 2.0])
@hurried
async def test_a_stale_bad_reading_or_none_gives_nothing(tmp_path, last):
    harness, probe = pond(tmp_path)
    probe.silent, probe.values[OXYGEN] = last is None, last or 7
    await harness.start()
    await asyncio.sleep(2)
    probe.silent = True
    await harness.restart()
    await harness.pass_time(8.1 * HOUR, step_s=600)
    assert [(meal.reason, meal.grams) for meal in harness.meals()] == [(Reason.WATER, 0)]
    assert "meal_missed" in harness.alarms()


@hurried
async def test_a_reading_that_hovers_on_the_limit_is_one_alarm(tmp_path):
    harness, probe = pond(tmp_path)
    await harness.start()
    for oxygen in [3.95, 4.05] * 3 + [5]:
        probe.values[OXYGEN] = oxygen
        await asyncio.sleep(7)
    assert harness.alarm_events("water") == ["raised", "cleared"]


@hurried
async def test_late_meals_on_one_loop_are_staggered(tmp_path):
    harness, probe = pond(tmp_path, tanks=("t1", "t2", "t3"))
    probe.values[OXYGEN] = 2
    await harness.start()
    await harness.pass_time(1.5 * HOUR)
    probe.values[OXYGEN] = 7
    await harness.pass_time(900, step_s=30)
    first, second, third = (minutes_after_eight(meal) for meal in harness.meals())
    assert 5 <= second - first < 6
    assert 5 <= third - second < 6


@hurried
async def test_a_loops_cap_holds_over_meals_that_run_at_once(tmp_path):
    harness, _ = pond(tmp_path, tanks=("t1", "t2", "t3"), loop={"max_daily_g": 14})
    await harness.start()
    await harness.pass_time(1.5 * HOUR)
    assert 13.5 < sum(rig.feeder.grams for rig in harness.rigs.values()) <= 14
    assert Reason.DAY_CAP in [meal.reason for meal in harness.meals()]


@hurried
async def test_live_readings_are_kept_and_the_temperature_sizes_the_species_ration(tmp_path):
    from feedctl.store.readings import daily_figures

    harness, probe = pond(tmp_path, daily_ration_g=None, meals=["09:00"])
    probe.values[TEMP] = 15
    await harness.start()
    await harness.pass_time(1.4 * HOUR)
    await until(lambda: not harness.daemon.farm.feeding, 100)
    assert harness.meals()[0].ration_g == pytest.approx(40 * 150 * 0.022 * 0.37)
    (figures,) = daily_figures(harness.state_dir, "t1").values()
    assert (figures[OXYGEN], figures[TEMP]) == (7, 15)


@hurried
async def test_a_postponed_meal_whose_time_is_edited_away_next_day_is_recorded_as_missed(tmp_path):
    harness, probe = pond(tmp_path)
    probe.values[OXYGEN] = 2
    harness.host.set_clock("2027-03-01T15:50+08:00")
    await harness.start()
    await harness.pass_time(10 * HOUR, step_s=1200)
    assert harness.meals() == []
    await harness.ask("set", tank="t1", values={"meals": ["09:00", "17:00"]})
    await harness.pass_time(5)
    assert [(str(meal.slot), meal.reason) for meal in harness.meals()] == [("16:00:00", Reason.WATER)]
