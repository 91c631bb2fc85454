"""Deliveries, refills and stocktakes, through the daemon."""

import pytest

from feedctl.errors import DoubtError, FeedctlError
from feedctl.service.commands import Origin
from harness import Harness, hurried


async def stocked(folder):
    harness = Harness(folder, feeds={"Grower": {"pellet_mm": 5}})
    harness.add_tank(pellet_mm=None, feed="Grower")
    await harness.start()
    await harness.ask("delivery", feed="grower", kg=1, lot="A1", day="2027-02-20")
    await harness.ask("delivery", feed="Grower", kg=25, lot="B2", best_before="2027-09-01")
    return harness


async def grower(harness):
    return (await harness.ask("list-feeds"))["feeds"][0]


@hurried
async def test_feed_is_followed_from_the_store_through_the_hopper_and_an_undo_puts_it_back(tmp_path):
    harness = await stocked(tmp_path)
    await harness.ask("refill", tank="t1", grams=900)
    await harness.ask("feed", tank="t1", grams=10, fixed=True)
    await harness.meal_ends()
    second = await harness.ask("refill", tank="t1", added_g=500)
    await harness.ask("hand-feed", tank="t1", grams=40, lot="b2")
    await harness.restart()
    feed, refills = await grower(harness), (await harness.ask("list-feeds"))["refills"]
    assert refills[1]["lots"] == [{"lot": "A1", "kg": 0.1}, {"lot": "B2", "kg": 0.4}]
    assert [feed[key] for key in ("delivered_kg", "fed_kg", "hoppers_kg")] == [26, 0.05, 1.39]
    assert feed["lots"] == [{"lot": "B2", "kg": 24.56, "date": "2027-03-01", "best_before": "2027-09-01"}]
    await harness.ask("undo", id=second["id"])
    assert (await grower(harness))["store_kg"] == 25.06
    count = await harness.ask("stocktake", feed="Grower", kg=20)
    assert (count["store_kg"], (await grower(harness))["corrected_kg"]) == (20, -5.06)
    assert (await harness.ask("undo", id=count["id"]))["undone"] == "stocktake, 20 kg of Grower"
    assert (await grower(harness))["store_kg"] == 25.06
    assert (await harness.ask("list-records"))["records"][0]["summary"] == "delivery, 1 kg of Grower, lot A1"


@hurried
async def test_a_slip_in_the_store_is_questioned_or_refused_and_changes_nothing(tmp_path):
    harness = await stocked(tmp_path)
    for error, words, verb, figures in [
        (DoubtError, "whole farm for", "delivery", {"feed": "Grower", "kg": 25_000}),
        (DoubtError, "already recorded", "delivery", {"feed": "Grower", "kg": 25, "lot": "b2"}),
        (DoubtError, "books have 26.0 kg", "stocktake", {"feed": "Grower", "kg": 260}),
        (FeedctlError, "did you mean Grower", "delivery", {"feed": "Growr", "kg": 25}),
        (FeedctlError, "in the future", "delivery", {"feed": "Grower", "kg": 25, "day": "2027-03-02"}),
        (FeedctlError, "choose from A1, B2", "refill", {"tank": "t1", "grams": 900, "lot": "C3"}),
    ]:
        with pytest.raises(error, match=words):
            await harness.ask(verb, **figures)
    assert (await grower(harness))["store_kg"] == 26


@hurried
async def test_the_plan_orders_each_feed_in_time_and_follows_the_pellet_that_is_due(tmp_path):
    small = {"pellet_mm": 3, "to_g": 170, "lead_days": 2, "bag_kg": 0.5}
    harness = Harness(
        tmp_path, feeds={"small": small, "large": {"pellet_mm": 5, "from_g": 170, "bag_kg": 25}}
    )
    harness.add_tank(pellet_mm=None, feed="small", daily_ration_g=100)
    await harness.start()
    await harness.ask("delivery", feed="small", kg=0.55)
    await harness.ask("refill", tank="t1", grams=300)
    first, second = (await harness.ask("plan", days=20))["feeds"]
    assert (first["left_kg"], first["runs_out_on"], first["order_by"]) == (0.55, "2027-03-06", "2027-03-03")
    assert first["order_kg"] % 0.5 == 0
    assert 0 <= first["order_kg"] + first["left_kg"] - first["need_kg"] < 0.5
    assert (second["feed"], second["left_kg"], second["order_kg"]) == ("large", None, None)
    await harness.ask("stocktake", feed="large", kg=0)
    assert (await harness.ask("plan", days=20))["feeds"][1]["order_kg"] == 25
    await harness.ask("stock", tank="t1", change="weighing", weight_g=171)
    status = await harness.status()
    assert (status["feed"], status["feed_due"], status["pellet_due_mm"]) == ("small", "large", 5)


@hurried
async def test_the_page_can_fetch_a_tidy_table(tmp_path):
    harness = await stocked(tmp_path)
    await harness.ask("hand-feed", tank="t1", grams=40, note="=1+1")
    reply = await harness.ask("csv", Origin.PAGE, table="meals")
    assert reply["name"] == "feedctl-meals-2027-01-31-to-2027-03-01.csv"
    assert reply["text"].splitlines()[1].endswith(',"Grower","","\'=1+1"')


@hurried
async def test_a_late_or_undone_record_of_months_ago_still_changes_what_is_left(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank()
    await harness.start()

    async def deliver(day, kg):
        return await harness.ask("delivery", feed="5 mm", kg=kg, day=day, sure=True)

    assert (await deliver("2026-10-01", 20))["store_kg"] == 20
    late = await deliver("2026-11-01", 5)
    assert (late["store_kg"], (await deliver("2027-03-01", 1))["store_kg"]) == (25, 26)
    await harness.ask("undo", id=late["id"])
    assert (await harness.ask("list-feeds"))["feeds"][0]["store_kg"] == 21
