"""Little and often: meal windows keep the promises that single meals do."""

import asyncio
import io
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from feedctl.cli import init_steps
from feedctl.config.tank import TankConfig
from feedctl.control.ration.intake import Day, Served
from feedctl.control.records import DAY_S, Kind, MealRecord, Moment, Reason
from feedctl.control.schedule import open_slots, slots_of
from feedctl.service.state.recent_meals import RecentMeals
from feedctl.store.ledger import Ledger
from harness import TANK, Harness, hurried

HOUR = 3600
WINDOW = "every 15 min from 06:00 to 22:00"
DAY = date(2027, 3, 1)


def tank(meals, **keys):
    return TankConfig.model_validate(TANK | {"meals": meals, "feeder": {"port": "x"}} | keys)


@pytest.mark.parametrize(
    "text",
    [
        WINDOW,
        "Every 15 minutes, 6am to 10 pm",
        "06:00–22:00 every 15m",
        "every 0.25 h between 6:00 and 22:00",
    ],
)
def test_a_window_reads_the_same_however_it_is_written(text):
    config = tank(text)
    assert (str(config.meals[0]), len(config.timetable.shares), config.gap_s) == (WINDOW, 65, 300)


@pytest.mark.parametrize(
    ("text", "count"),
    [("every 5 min", 288), ("every 5 min from 00:00 to 24:00", 288), ("every hour from 22:00 to 02:30", 5)],
)
def test_a_window_may_last_all_day_or_pass_midnight(text, count):
    assert len(tank(text).timetable.shares) == count


@pytest.mark.parametrize(
    ("meals", "keys", "words"),
    [
        ("every 4 min", {}, "360 meals a day"),
        ("every 0 min", {}, "from 2 to 720"),
        ("06:00-22:00", {}, "write it like"),
        ("every 15 min from 6 to 10", {}, "not a time of day"),
        ("every 2 h from 06:00 to 07:00", {}, "only one meal"),
        ([WINDOW, "12:02"], {}, "12:00 and 12:02"),
        ([WINDOW, WINDOW], {}, "minutes apart"),
        (WINDOW, {"gap_min": 30}, "lower gap_min"),
        (WINDOW, {"shares": [1] * 65}, "times and windows"),
        (WINDOW, {"min_meal_g": 3}, "195 g a day"),
    ],
)
def test_a_window_that_cannot_work_is_refused_with_the_cause(meals, keys, words):
    with pytest.raises(ValidationError, match=words):
        tank(meals, **keys)


def test_a_windows_share_is_spread_over_its_meals_and_windows_may_meet():
    shares = tank(
        ["every 30 min from 06:00 to 12:00", "every hour from 12:00 to 15:00"], shares=[3, 1]
    ).timetable.shares
    assert (len(shares), shares[time(11, 30)], shares[time(12)]) == (
        16,
        pytest.approx(1 / 16),
        pytest.approx(1 / 16),
    )


def test_init_takes_a_window_among_the_meal_times(monkeypatch):
    answers = "tilapia\n900\n80\n3\n7 am 8:00, every 20 minutes from 9:00 to 11:00; 3:30 PM\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(answers))
    meals = init_steps._ask_tank(SimpleNamespace(port="x"), "").meals
    assert list(map(str, meals)) == ["07:00:00", "08:00:00", "every 20 min from 09:00 to 11:00", "15:30:00"]


def record(slot, timetable, **fields):
    own = {
        "slot_day": slot.day,
        "slot": slot.at,
        "share": timetable.shares[slot.at],
        "timetable": timetable.text,
    }
    meal = MealRecord(
        str(slot), "t1", Kind.SCHEDULED, slot.day, slot.due_s, slot.due_s, 1, ended_s=slot.due_s
    )
    return replace(meal, **own | fields)


def owed(timetable, meals, day=DAY, zone="Asia/Shanghai"):
    noon_s = datetime.combine(day, time(12), ZoneInfo(zone)).timestamp()
    slots = open_slots(timetable, ZoneInfo(zone), meals, Moment(noon_s, noon_s, day))
    return [slot for slot in slots if slot.day == day]


@pytest.mark.parametrize(("day", "count"), [(date(2027, 3, 28), 276), (date(2027, 10, 31), 288)])
def test_a_change_of_the_clocks_neither_crowds_nor_repeats_portions(day, count):
    slots = owed(tank("every 5 min").timetable, [], day, "Europe/Berlin")
    assert (len(slots), min(slot.next_due_s - slot.due_s for slot in slots)) == (count, 300)


EDITS = [
    WINDOW,
    "every 5 min from 06:00 to 22:00",
    "every 20 min from 06:00 to 22:00",
    "every 15 min from 06:05 to 22:05",
    "every 30 min from 06:00 to 22:00",
    ["08:10", "16:10"],
]


@pytest.mark.parametrize("before", EDITS)
@pytest.mark.parametrize("after", EDITS)
def test_an_edit_at_noon_leaves_the_day_with_one_ration(before, after):
    old, new = tank(before).timetable, tank(after).timetable
    meals = [record(slot, old) for slot in owed(old, []) if slot.at < time(12)]
    left = owed(new, meals)
    whole = sum(meal.share for meal in meals) + sum(new.shares[slot.at] for slot in left)
    assert whole == pytest.approx(1, abs=min(0.25, max(new.shares.values())))


@hurried
async def test_a_window_is_served_once_through_a_restart_and_a_clock_that_goes_back(tmp_path):
    harness = Harness(tmp_path, start="2027-03-01T05:59+08:00")
    harness.add_tank(meals="every 10 min from 06:00 to 08:00", policy="timer", daily_ration_g=26)
    await harness.start()
    await harness.pass_time(HOUR, step_s=200)
    await harness.restart()
    harness.host.offset_s -= 1500
    await harness.pass_time(2 * HOUR, step_s=200)
    assert [(meal.slot, meal.reason) for meal in harness.meals()] == [
        (time(6 + n // 6, n % 6 * 10), Reason.RATION) for n in range(13)
    ]
    assert [event for event in harness.events if event.topic == "alarm"] == []


@hurried
async def test_days_of_downtime_are_one_record_a_day_and_one_alarm(tmp_path):
    harness = Harness(tmp_path, start="2027-03-01T05:00+08:00")
    harness.add_tank(meals="every 5 min from 06:00 to 22:00", policy="timer", daily_ration_g=193)
    await harness.start()
    await asyncio.sleep(2)
    await harness.restart(down_s=55 * HOUR)
    await harness.meal_ends(4)
    await harness.restart()
    await asyncio.sleep(3)
    runs = [(meal.reason, len(slots_of(meal))) for meal in harness.meals()]
    assert runs == [(Reason.MISSED, 193), (Reason.MISSED, 193), (Reason.MISSED, 72), (Reason.RATION, 1)]
    assert harness.alarm_events("meal_missed") == ["raised"]
    await harness.pass_time(1.2 * HOUR, step_s=250)
    assert harness.alarm_events("meal_missed")[-1] == "cleared"


def test_appetite_is_judged_across_a_days_portions():
    def day(keen, passed_over):
        portion = Served(1.3, 0.01, Reason.CAP, keen_at_cap=True, portion=True)
        return Day(
            DAY,
            40,
            150,
            [portion] * keen + [Served(0.1, 0.01, Reason.NO_RESPONSE, portion=True)] * passed_over,
        )

    assert (day(50, 50).intake_g, day(50, 50).keen_at_cap) == (pytest.approx(65), False)
    assert day(90, 10).keen_at_cap
    assert day(0, 100).intake_g is None


@pytest.mark.parametrize("reason", [Reason.FULL, Reason.RATION])
def test_old_portions_are_kept_as_totals_that_a_restart_finds_again(tmp_path, reason):
    timetable = tank("every hour").timetable
    slots = [slot for number in range(30) for slot in owed(timetable, [], DAY + timedelta(number))]
    meals = [record(slot, timetable, reason=reason, ordinary=True, policy="adaptive") for slot in slots]
    running = RecentMeals([], [], Moment(0, 0, DAY))
    for meal in meals:
        running.put(meal, now := Moment(meal.run_s, meal.run_s, meal.day))
    Ledger.create(tmp_path / "ledger", meals)
    ledger = Ledger(tmp_path / "ledger")
    for recent in running, RecentMeals.read(ledger, "t1", now):
        assert (len(recent.all), len(recent.last_day)) == (9 * 24, 27)
        assert [Day(day, 40, 150, totals).intake_g for day, totals in recent.totals.items()] == pytest.approx(
            [24] * 21
        )
        assert now.run_s - recent.all[0].run_s > 8 * DAY_S
    ledger.close()
