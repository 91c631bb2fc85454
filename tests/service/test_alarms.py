"""An alarm says what is true now, and tells of each new failure or worse state without nagging."""

import asyncio

import pytest
from daemon.test_water import HOUR, OXYGEN, TEMP, pond

from feedctl.control.alarms import Alarm
from feedctl.control.records import Reason
from feedctl.service.events import Topic
from feedctl.store.ledger import read_ledger
from harness import Yard, hurried


def told(yard, kind):
    alarms = [event.data for event in yard.events if event.topic is Topic.ALARM]
    return [alarm for alarm in alarms if alarm["kind"] == kind and alarm["active"]]


async def shown(yard, kind):
    (alarm,) = (one for one in (await yard.status())["alarms"] if one["kind"] == kind)
    return alarm


async def without_a_feeder(tmp_path, meals):
    yard = Yard(tmp_path, start="2027-03-01T00:00+08:00")
    yard.add_tank(policy="timer", meals=meals, vibration=[])
    yard.ports["t1-feeder"].unplug()
    await yard.start()
    return yard


@hurried
async def test_a_miss_after_an_acknowledged_one_is_told_under_a_new_id_even_across_a_restart(tmp_path):
    yard = await without_a_feeder(tmp_path, ["01:00", "04:00"])
    await yard.pass_time(3 * HOUR, step_s=1200)
    await yard.ask("acknowledge")
    await yard.restart()
    await yard.pass_time(3 * HOUR, step_s=1200)
    first, second = told(yard, "meal_missed")
    assert (first["alarm"], first["since"]) == (second["alarm"], second["since"])
    assert first["id"] != second["id"]
    assert first["time"] < second["time"]
    assert await shown(yard, "meal_missed") == second
    assert not second["acknowledged"]
    assert "04:00" in second["message"]


@hurried
async def test_a_day_of_misses_with_one_cause_is_told_a_few_times_and_counted_in_full(tmp_path):
    yard = await without_a_feeder(tmp_path, [f"{hour:02}:30" for hour in range(16)])
    await yard.pass_time(23 * HOUR, step_s=900)
    notices = told(yard, "meal_missed")
    assert 3 <= len(notices) <= 7
    assert f"That makes {len(yard.meals())} since" in notices[-1]["message"]


@hurried
async def test_an_old_cut_does_not_hide_one_with_another_cause(tmp_path):
    yard = Yard(tmp_path)
    yard.add_tank(policy="timer")
    await yard.start()
    await yard.ask("feed", tank="t1")
    await yard.restart()
    await yard.ask("feed", tank="t1", again=True)
    await asyncio.sleep(2)
    asyncio.get_running_loop().skip(20)
    await yard.meal_ends(2)
    first, second = told(yard, "meal_cut")
    assert ("shut down" in first["message"], "A crash" in second["message"]) == (True, True)


@hurried
async def test_the_water_alarm_follows_the_reading_and_is_told_and_stored_only_when_clearly_worse(tmp_path):
    yard, probe = pond(tmp_path, meals=[], vibration=[])

    async def after(values):
        probe.values |= values
        await asyncio.sleep(7)
        return await shown(yard, "water")

    await yard.start()
    await after({OXYGEN: 3.9})
    await yard.ask("acknowledge")
    alarm = await after({OXYGEN: 3.5})
    assert ("3.5 mg/L" in alarm["message"], alarm["acknowledged"]) == (True, True)
    assert "3.9 mg/L" in read_ledger(yard.state_dir, Alarm)[0].detail
    for mg_l in 1.2, 3.5, 1.2, 3.5:
        alarm = await after({OXYGEN: mg_l})
        assert (f"{mg_l} mg/L" in alarm["message"], alarm["acknowledged"]) == (True, False)
    assert [one["message"][:13] for one in told(yard, "water")] == ["Oxygen is 3.9", "Oxygen is 1.2"]
    await yard.pass_time(1.1 * HOUR)
    assert "34.0 °C" in (await after({TEMP: 34}))["message"]
    assert len(told(yard, "water")) == 3
    assert "only just inside" in (await after({OXYGEN: 4.1, TEMP: 27}))["message"]


@pytest.mark.parametrize(("verb", "reason"), [("stop", Reason.STOPPED), ("pause", Reason.PAUSED)])
@hurried
async def test_a_stop_that_a_person_asked_for_is_recorded_and_is_no_alarm(tmp_path, verb, reason):
    yard = Yard(tmp_path)
    yard.add_tank(policy="timer")
    await yard.start()
    await yard.ask("feed", tank="t1")
    await asyncio.sleep(2)
    await yard.ask(verb)
    assert ((await yard.meal_ends()).reason, yard.alarms()) == (reason, set())


@hurried
async def test_tastes_that_nothing_ate_are_not_feeding_and_each_further_day_is_told(tmp_path):
    yard = Yard(tmp_path)
    yard.add_tank(meals=["08:00"]).sensors[0].sample = lambda: (0, 0, 0)
    await yard.start()
    await yard.pass_time(52 * HOUR, step_s=1800)
    assert [meal.reason for meal in yard.meals()] == [Reason.NO_RESPONSE] * 3
    assert len(told(yard, "no_response")) == 3
    first, second = told(yard, "not_fed")
    assert ("for a day" in first["message"], "for 2 days" in second["message"]) == (True, True)


@hurried
async def test_only_fish_that_answer_clear_no_response(tmp_path):
    yard = Yard(tmp_path)
    sensor = yard.add_tank(policy="two-declines").sensors[0]
    afloat, sensor.sample = sensor.sample, lambda: (0, 0, 0)
    await yard.start()
    await yard.ask("feed", tank="t1", grams=4)
    await yard.meal_ends()
    await yard.ask("feed", tank="t1", grams=4, fixed=True, again=True)
    assert ((await yard.meal_ends(2)).reason, yard.alarms()) == (Reason.RATION, {"no_response"})
    sensor.sample = afloat
    await asyncio.sleep(40)
    await yard.ask("feed", tank="t1", grams=30, again=True)
    await yard.meal_ends(3)
    assert yard.alarms() == set()
