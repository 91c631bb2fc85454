"""An alarm says what is true now, and tells of each new failure or worse state without nagging."""

import asyncio

import pytest

from feedctl.control.alarms import Alarm, AlarmKind
from feedctl.control.records import Reason
from feedctl.service.alarms import Alarms
from feedctl.service.events import Topic
from feedctl.store.ledger import read_ledger
from harness import Harness, hurried
from service.test_water import HOUR, OXYGEN, TEMP, pond


def told(harness, kind):
    alarms = [event.data for event in harness.events if event.topic is Topic.ALARM]
    return [alarm for alarm in alarms if alarm["kind"] == kind and alarm["active"]]


async def shown(harness, kind):
    (alarm,) = (one for one in (await harness.status())["alarms"] if one["kind"] == kind)
    return alarm


async def without_a_feeder(tmp_path, meals):
    harness = Harness(tmp_path, start="2027-03-01T00:00+08:00")
    harness.add_tank(policy="timer", meals=meals, vibration=[])
    harness.ports["t1-feeder"].unplug()
    await harness.start()
    return harness


@hurried
async def test_a_miss_after_an_acknowledged_one_is_told_under_a_new_id_even_across_a_restart(tmp_path):
    harness = await without_a_feeder(tmp_path, ["01:00", "04:00"])
    await harness.pass_time(3 * HOUR, step_s=1200)
    await harness.ask("acknowledge")
    await harness.restart()
    await harness.pass_time(3 * HOUR, step_s=1200)
    first, second = told(harness, "meal_missed")
    assert (first["alarm"], first["since"]) == (second["alarm"], second["since"])
    assert first["id"] != second["id"]
    assert first["time"] < second["time"]
    assert await shown(harness, "meal_missed") == second
    assert not second["acknowledged"]
    assert "04:00" in second["message"]


@hurried
async def test_a_day_of_misses_with_one_cause_is_told_a_few_times_and_counted_in_full(tmp_path):
    harness = await without_a_feeder(tmp_path, [f"{hour:02}:30" for hour in range(16)])
    await harness.pass_time(23 * HOUR, step_s=900)
    notices = told(harness, "meal_missed")
    assert 3 <= len(notices) <= 7
    assert f"That makes {len(harness.meals())} since" in notices[-1]["message"]


@hurried
async def test_a_repeat_that_waits_for_its_holdoff_is_still_told_after_a_restart(tmp_path):
    harness = await without_a_feeder(tmp_path, [])
    alarms = harness.daemon.farm.context.alarms
    for _ in range(2):
        alarms.report("t1", AlarmKind.MEAL_CUT, "A meal was cut short.")
    await harness.restart()
    await harness.pass_time(60)
    assert len(told(harness, "meal_cut")) == 1
    await harness.pass_time(HOUR)
    assert ["That makes 2" in one["message"] for one in told(harness, "meal_cut")] == [False, True]


@hurried
async def test_an_old_cut_does_not_hide_one_with_another_cause(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank(policy="timer")
    await harness.start()
    await harness.ask("feed", tank="t1")
    await harness.restart()
    await harness.ask("feed", tank="t1", again=True)
    await asyncio.sleep(2)
    asyncio.get_running_loop().skip(20)
    await harness.meal_ends(2)
    first, second = told(harness, "meal_cut")
    assert ("shut down" in first["message"], "A crash" in second["message"]) == (True, True)


@hurried
async def test_the_water_alarm_follows_the_reading_and_is_told_and_stored_only_when_clearly_worse(tmp_path):
    harness, probe = pond(tmp_path, meals=[], vibration=[])

    async def after(values):
        probe.values |= values
        await asyncio.sleep(7)
        return await shown(harness, "water")

    await harness.start()
    await after({OXYGEN: 3.9})
    await harness.ask("acknowledge")
    alarm = await after({OXYGEN: 3.5})
    assert ("3.5 mg/L" in alarm["message"], alarm["acknowledged"]) == (True, True)
    assert "3.9 mg/L" in read_ledger(harness.state_dir, Alarm, "kind = 'water'")[0].detail
    for mg_l in 1.2, 3.5, 1.2, 3.5:
        alarm = await after({OXYGEN: mg_l})
        assert (f"{mg_l} mg/L" in alarm["message"], alarm["acknowledged"]) == (True, False)
    assert [one["message"][:13] for one in told(harness, "water")] == ["Oxygen is 3.9", "Oxygen is 1.2"]
    await harness.pass_time(1.1 * HOUR)
    assert "34.0 °C" in (await after({TEMP: 34}))["message"]
    assert len(told(harness, "water")) == 3
    assert "only just inside" in (await after({OXYGEN: 4.1, TEMP: 27}))["message"]


@pytest.mark.parametrize(("verb", "reason"), [("stop", Reason.STOPPED), ("pause", Reason.PAUSED)])
@hurried
async def test_a_stop_that_a_person_asked_for_is_recorded_and_is_no_alarm(tmp_path, verb, reason):
    harness = Harness(tmp_path)
    harness.add_tank(policy="timer")
    await harness.start()
    await harness.ask("feed", tank="t1")
    await asyncio.sleep(2)
    await harness.ask(verb)
    assert ((await harness.meal_ends()).reason, harness.alarms()) == (reason, set())


@hurried
async def test_tastes_that_nothing_ate_are_not_feeding_and_each_further_day_is_told(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank(meals=["08:00"]).sensors[0].sample = lambda: (0, 0, 0)
    await harness.start()
    await harness.pass_time(52 * HOUR, step_s=1800)
    assert [meal.reason for meal in harness.meals()] == [Reason.NO_RESPONSE] * 3
    assert len(told(harness, "no_response")) == 3
    first, second = told(harness, "not_fed")
    assert ("for a day" in first["message"], "for 2 days" in second["message"]) == (True, True)


@hurried
async def test_only_fish_that_answer_clear_no_response(tmp_path):
    harness = Harness(tmp_path)
    sensor = harness.add_tank(policy="two-declines").sensors[0]
    afloat, sensor.sample = sensor.sample, lambda: (0, 0, 0)
    await harness.start()
    await harness.ask("feed", tank="t1", grams=4)
    await harness.meal_ends()
    await harness.ask("feed", tank="t1", grams=4, fixed=True, again=True)
    assert ((await harness.meal_ends(2)).reason, harness.alarms()) == (Reason.RATION, {"no_response"})
    sensor.sample = afloat
    await asyncio.sleep(40)
    await harness.ask("feed", tank="t1", grams=30, again=True)
    await harness.meal_ends(3)
    assert harness.alarms() == set()


@hurried
async def test_an_acknowledged_cause_is_told_again_though_another_came_between():
    notices = []
    alarms = Alarms(lambda: 0.0, lambda alarm: None, notices.append)
    alarms.report("t1", AlarmKind.MEAL_CUT, "Rain.")
    alarms.acknowledge(notices[-1])
    for cause in "A jam.", "Rain.", "Rain.":
        alarms.report("t1", AlarmKind.MEAL_CUT, cause)
    assert [one.detail for one in notices] == ["Rain.", "A jam.", "Rain."]
