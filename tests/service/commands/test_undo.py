"""Any record and any whole import can be listed and undone, in any order."""

import random
from datetime import UTC

import numpy as np
import pytest

from feedctl.control.quantities import Quantity
from feedctl.errors import FeedctlError
from feedctl.store import readings
from harness import Harness, hurried


async def started(folder, **keys):
    harness = Harness(folder)
    harness.add_tank(**keys)
    await harness.start()
    return harness


@hurried
async def test_undoing_a_hand_feed_gives_back_the_meals_that_it_withheld(tmp_path):
    harness = await started(tmp_path)
    slip = await harness.ask("hand-feed", tank="t1", grams=350, sure=True)
    with pytest.raises(FeedctlError, match="cap"):
        await harness.ask("feed", tank="t1")
    await harness.ask("undo", id=slip["id"])
    await harness.restart()
    (listed,) = (await harness.ask("list-records", tank="t1"))["records"]
    assert (listed["summary"], listed["origin"], listed["undone"]) == ("hand feed, 350 g", "board", True)
    assert (await harness.ask("feed", tank="t1"))["cap_g"] == 182


@hurried
async def test_undoing_a_refill_counts_the_hopper_down_from_the_one_before(tmp_path):
    harness = await started(tmp_path)
    first, second = [await harness.ask("refill", tank="t1", grams=grams) for grams in (500, 900)]
    await harness.ask("feed", tank="t1", grams=10, fixed=True)
    await harness.meal_ends()
    await harness.ask("undo", id=second["id"])
    assert (await harness.status())["hopper_left_g"] == pytest.approx(490, abs=0.3)
    await harness.ask("undo", id=first["id"])
    assert (await harness.status())["hopper_left_g"] is None


@hurried
async def test_undoing_a_fast_brings_back_the_treatment_that_it_replaced(tmp_path):
    harness = await started(tmp_path)
    made = [await harness.ask("treat", tank="t1", percent=part, until="2027-03-05") for part in (50, 25, 0)]
    for undone in made[1], made[2], made[2]:
        await harness.ask("undo", id=undone["id"])
    assert (await harness.ask("feed", tank="t1"))["cap_g"] == 70


@hurried
async def test_undoing_an_import_brings_back_the_records_that_it_replaced(tmp_path):
    harness = await started(tmp_path)

    async def imported(weight_g):
        stock = [{"day": "2027-03-01", "change": "weighing", "value": weight_g}]
        return (await harness.ask("take-import", tank="t1", stock=stock))["id"]

    first, second, third, repeat = [await imported(weight_g) for weight_g in (160, 170, 180, 180)]
    assert (repeat, len((await harness.ask("list-stock"))["records"])) == (None, 1)
    await harness.restart()
    weights_g = [(await harness.ask("undo", id=key))["fish_weight_g"] for key in (second, third, first)]
    assert weights_g == [180, 160, 150]
    assert await imported(160)


@pytest.mark.parametrize("seed", range(5))
def test_readings_are_as_the_imports_that_stand_left_them_whatever_the_order_of_undoing(tmp_path, seed):
    rng, imports = random.Random(seed), {}
    for name in "live", *"abcde":
        imports[name] = {20_000 * step: rng.random() for step in sorted(rng.sample(range(20), 8))}
        series = np.array(list(imports[name])), np.array(list(imports[name].values()))
        readings.add_readings(
            tmp_path, "t1", UTC, {Quantity.OXYGEN: series}, None if name == "live" else name
        )
    for name in rng.sample("abcde", 5):
        readings.undo_readings(tmp_path, name)
        del imports[name]
        times, values = readings.read_series(tmp_path, "t1", Quantity.OXYGEN)
        expected = {time: value for one in imports.values() for time, value in one.items()}
        assert dict(zip(times, values, strict=True)) == expected
