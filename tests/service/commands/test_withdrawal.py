"""A withdrawal follows the fish, errs toward a longer wait, and stands between them and any harvest."""

import asyncio
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from feedctl.control.quantities import Quantity
from feedctl.errors import DoubtError, FeedctlError
from feedctl.service.events import Topic
from feedctl.store.readings import add_readings
from harness import Harness, hurried

ZONE = ZoneInfo("Asia/Shanghai")
BATH = {"tank": "t1", "medicine": "Drug A", "since": "2027-03-01", "days": 2}


async def started(folder, **withdrawal):
    harness = Harness(folder)
    for name in "t1", "t2", "t3":
        harness.add_tank(name, water_temp_c=25)
    await harness.start()
    await harness.ask("course", **BATH, **withdrawal)
    return harness


async def on_march(harness, day, **temps_c):
    """Each tank's temperatures are by the day of the month."""
    await harness.stop()
    for tank, days in temps_c.items():
        times = [datetime(2027, 3, one, 12, tzinfo=ZONE).timestamp() for one in days]
        series = np.array(times, np.int64), np.array([*days.values()], float)
        add_readings(harness.state_dir, tank, ZONE, {Quantity.WATER_TEMP: series})
    harness.host.set_clock(f"2027-03-{day:02}T07:00+08:00")
    await harness.start()


async def withheld(harness):
    return {name for name, tank in (await harness.ask("status"))["tanks"].items() if tank["in_withdrawal"]}


@hurried
async def test_it_follows_the_fish_through_moves_and_a_tank_that_is_taken_away(tmp_path):
    harness = await started(tmp_path, withdrawal_days=5)
    await on_march(harness, 4)
    move = await harness.ask("stock", tank="t1", change="move", to="t2", count=1)
    assert await withheld(harness) == {"t1", "t2"}
    state = [event.data for event in harness.events if (event.topic, event.tank) == (Topic.STATE, "t2")][-1]
    assert state["withdrawal"] == "Drug A: no harvest before 2027-03-08."
    await harness.ask("undo", id=move["id"])
    assert await withheld(harness) == {"t1"}
    await harness.ask("stock", tank="t1", change="move", to="t2", count=40)
    await harness.ask("stock", tank="t2", change="move", to="t3", count=80)
    await harness.ask("stock", tank="t2", change="restock", count=40, weight_g=150)
    assert await withheld(harness) == {"t3"}
    del harness.settings["tanks"]["t1"]
    await on_march(harness, 7)
    assert await withheld(harness) == {"t3"}
    assert [tank["in_withdrawal"] for tank in (await harness.ask("plan"))["tanks"]] == [False, True]
    await on_march(harness, 8)
    assert await withheld(harness) == set()


@hurried
async def test_degree_days_count_only_measured_whole_days_in_the_colder_tank(tmp_path):
    harness = await started(tmp_path, withdrawal_degree_days=50)
    await on_march(harness, 6, t1={2: 30, 3: 20, 5: 10, 6: 20})
    assert (await harness.status())["withdrawal"] == (
        "Drug A: 20 degree-days to go, to about 2027-03-08. No temperature was measured on 1 day, which added none."
    )
    await harness.ask("stock", tank="t1", change="move", to="t2", count=10)
    await on_march(harness, 7, t2={3: 30, 4: 30, 5: 30, 6: 19})
    assert await withheld(harness) == {"t2"}


@hurried
async def test_a_course_from_before_the_records_began_still_binds(tmp_path):
    harness = await started(tmp_path, withdrawal_days=0)
    await harness.ask("course", **BATH | {"tank": "t2", "since": "2027-02-10"}, withdrawal_days=30)
    assert (await harness.status("t2"))["withdrawal_clear_on"] == "2027-03-14"


@pytest.mark.parametrize(
    ("verb", "figures"),
    [
        ("stock", {"change": "harvest", "count": 40}),
        ("stock", {"change": "harvest", "count": 5, "day": "2027-03-03"}),
        ("stock", {"change": "count", "count": 30}),
        ("take-import", {"stock": [{"day": "2027-03-03", "change": "harvest", "value": 5}]}),
    ],
)
@hurried
async def test_a_harvest_inside_it_needs_a_confirmation_that_stays_on_record(tmp_path, verb, figures):
    harness = await started(tmp_path, withdrawal_days=5)
    await on_march(harness, 4)
    with pytest.raises(DoubtError, match=r"inside a withdrawal.*no harvest before 2027-03-08"):
        await harness.ask(verb, tank="t1", **figures)
    assert (await harness.status())["fish_count"] == 40
    await harness.ask(verb, tank="t2", **figures)
    await harness.ask(verb, tank="t1", **figures, sure=True)
    (kept,) = [one for one in (await harness.ask("list-records"))["records"] if one["kind"] == "confirmation"]
    assert (kept["tank"], kept["origin"], "Drug A" in kept["summary"]) == ("t1", "board", True)
    with pytest.raises(FeedctlError, match="stays on record"):
        await harness.ask("undo", id=kept["id"])


@hurried
async def test_emptying_the_tank_in_the_config_needs_that_confirmation_too(tmp_path):
    harness = await started(tmp_path, withdrawal_days=5)
    harness.sure, harness.settings["tanks"]["t1"]["fish_count"] = False, 0
    await harness.restart()
    status = await harness.status()
    assert status["fish_count"] == 40
    assert "inside a withdrawal" in status["alarms"][0]["message"]
    harness.sure = True
    await harness.restart()
    kinds = [one["kind"] for one in (await harness.ask("list-records", tank="t1"))["records"]]
    assert (sorted(kinds), (await harness.status())["fish_count"]) == (["confirmation", "course", "stock"], 0)


@hurried
async def test_a_trace_has_every_lot_and_medicine_of_a_batch_and_no_others(tmp_path):
    harness = await started(tmp_path, withdrawal_days=5, lot="M9")
    for lot in "ABC":
        await harness.ask("delivery", feed="5 mm", kg=5, lot=lot)
    await harness.ask("stock", tank="t2", change="harvest", count=40)
    await harness.ask("refill", tank="t1", grams=500)
    await harness.ask("feed", tank="t1", grams=5, fixed=True)
    await harness.meal_ends()
    await on_march(harness, 4)
    await harness.ask("stock", tank="t1", change="move", to="t2", count=40)
    await harness.ask("hand-feed", tank="t2", grams=50, lot="B")
    await harness.ask("hand-feed", tank="t3", grams=50, lot="C")
    await harness.ask("course", **BATH | {"tank": "t3", "medicine": "Drug B"}, withdrawal_days=1)
    await harness.ask("stock", tank="t2", change="harvest", count=10, sure=True)
    await on_march(harness, 9)
    await harness.ask("stock", tank="t2", change="harvest", count=30)
    await asyncio.sleep(1)
    trace = await harness.ask("trace", batch="t1-2027-03-01")
    assert [(one["lot"], one["tanks"]) for one in trace["lots"]] == [("A", "t1"), ("B", "t2")]
    assert [(one["medicine"], one["lot"]) for one in trace["medicines"]] == [("Drug A", "M9")]
    assert [(one["in_withdrawal"], one["confirmed_on"]) for one in trace["harvests"]] == [
        (True, "board"),
        (False, None),
    ]
