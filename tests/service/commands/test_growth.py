"""Growth, weighings, feed tables and the plan, through the running daemon."""

import json

import pytest
from typer.testing import CliRunner

from feedctl import project_weight
from feedctl.cli import build_app
from feedctl.errors import DoubtError, FeedctlError
from harness import Devices, Harness, hurried

TROUT = {"species": "rainbow-trout", "fish_count": 1000, "fish_weight_g": 100, "daily_ration_g": None}
TABLE = [[50, [[8, 1.0], [16, 2.0]]], [150, [[8, 0.8], [16, 1.6]]]]


async def trout_farm(folder, **keys):
    harness = Harness(folder, feeds={"grower": {"pellet_mm": 4}})
    for name in ("t1", "t2"):
        harness.add_tank(name, **TROUT | {"water_temp_c": 12, "pellet_mm": None, "feed": "grower"} | keys)
    await harness.start()
    return harness


async def weight_g(harness, tank="t1"):
    return (await harness.status(tank))["fish_weight_g"]


@hurried
async def test_fish_grow_by_each_days_feed_and_not_by_feed_that_is_undone(tmp_path):
    harness = await trout_farm(tmp_path)
    for day in range(2, 6):
        fed = await harness.ask("hand-feed", tank="t1", grams=1500)
        harness.host.set_clock(f"2027-03-0{day}T07:00+08:00")
    grown_g = round(project_weight("rainbow-trout", 100, 6, 4, 12), 1)
    assert (await weight_g(harness), await weight_g(harness, "t2")) == (grown_g, 100)
    await harness.restart()
    assert await weight_g(harness) == grown_g
    await harness.ask("undo", id=fed["id"])
    assert await weight_g(harness) == round(project_weight("rainbow-trout", 100, 4.5, 4, 12), 1)


@hurried
async def test_a_weighing_is_a_mean_a_bulk_weight_or_single_fish(tmp_path):
    harness = await trout_farm(tmp_path)
    weigh = lambda **sample: harness.ask("stock", tank="t1", change="weighing", **sample)  # noqa: E731
    assert (await weigh(total_kg=6.1, count=50))["fish_weight_g"] == 122
    assert {"fish_weight_g": 120, "cv_pct": 10}.items() <= (await weigh(weights_g=[108, 120, 132])).items()
    with pytest.raises(DoubtError, match="One fish of 1,200 g"):
        await weigh(weights_g=[110] * 30 + [1200])
    with pytest.raises(FeedctlError, match="needs the count"):
        await weigh(total_kg=6.1)
    with pytest.raises(FeedctlError, match="in one way"):
        await weigh(weight_g=120, total_kg=6.1, count=50)
    assert [one["cv_pct"] for one in (await harness.ask("list-stock"))["records"]] == [None, 10]


@hurried
async def test_grading_out_heavy_fish_lowers_the_mean_of_the_rest(tmp_path):
    harness = await trout_farm(tmp_path)
    with pytest.raises(DoubtError, match="leaves 400 fish"):
        await harness.ask("stock", tank="t1", change="move", to="t2", count=600, weight_g=160)
    await harness.ask("stock", tank="t1", change="move", to="t2", count=250, total_kg=32.5)
    assert (await weight_g(harness), await weight_g(harness, "t2")) == (90, 106)


@hurried
async def test_undoing_a_wrong_weighing_mends_the_fish_that_have_moved_since(tmp_path):
    harness = await trout_farm(tmp_path)
    wrong = await harness.ask("stock", tank="t1", change="weighing", weight_g=200)
    await harness.ask("stock", tank="t1", change="move", to="t2", count=1000)
    assert await weight_g(harness, "t2") == 150
    await harness.ask("undo", id=wrong["id"])
    assert await weight_g(harness, "t2") == 100


@hurried
async def test_a_feeds_table_sizes_the_ration_until_it_is_undone(tmp_path):
    harness = await trout_farm(tmp_path)
    usual_g = (await harness.status())["ration_today_g"]
    with pytest.raises(DoubtError, match="t1: The table gives"):
        await harness.ask("feed-table", feed="grower", rows=[[100, [[12, 13.5]]]])
    table = await harness.ask("feed-table", feed="grower", rows=TABLE)
    assert table["tanks"][0] == {"tank": "t1", "ration_today_g": 1350, "ration_source": "the feed's table"}
    await harness.restart()
    assert (await harness.status("t2"))["ration_today_g"] == 1350
    await harness.ask("undo", id=table["id"])
    assert (await harness.status())["ration_today_g"] == usual_g


@hurried
async def test_any_species_is_fed_by_its_own_table_and_limits(tmp_path):
    harness = await trout_farm(tmp_path, species="Arctic charr", min_do_mg_l=6, min_temp_c=1, max_temp_c=17)
    assert (await harness.status())["ration_source"] == "a general table"
    await harness.ask("feed-table", feed="grower", rows=TABLE)
    assert (await harness.status())["ration_today_g"] == 1350
    del harness.settings["tanks"]["t1"]["max_temp_c"]
    with pytest.raises(FeedctlError, match="other species needs min_do_mg_l"):
        await harness.restart()


def test_the_plan_follows_a_sheet_a_fast_and_a_change_of_feed(tmp_path):
    feeds = {"small": {"pellet_mm": 3, "to_g": 110}, "large": {"pellet_mm": 5, "from_g": 110}}
    tank = TROUT | {"feed": "small", "meals": [], "feeder": {"port": "none"}, "water_temp_c": 12}
    devices = Devices(tmp_path, feeds=feeds, tanks={"t1": tank | {"volume_m3": 4, "target_weight_g": 120}})
    Devices.open.remove(devices)

    def run(*words):
        arguments = [*map(str, words), "--config", str(devices.write_config())]
        return CliRunner().invoke(build_app(words[0]), arguments, catch_exceptions=False).stdout

    for feed, percent in (("small", 1), ("large", 2)):
        (tmp_path / "t.csv").write_text(f"Weight (g),8,16\n10-500,{percent},{percent}\n")
        assert "from 10 to 500 g" in run("feeds", "table", feed, tmp_path / "t.csv")
    run("refill", "t1", "--grams", 2500)
    plan = json.loads(run("plan", "--json"))
    (t1,), (small, large) = plan["tanks"], plan["feeds"]
    today, *_, last = t1["ahead"]
    assert (today["density_kg_m3"], t1["hopper_days"]) == (25, 2.5)
    assert small["need_kg"] + large["need_kg"] == pytest.approx(t1["need_kg"], abs=0.02)
    assert 8 < small["need_kg"] < 12 < 40 < large["need_kg"]
    assert last["fish_weight_g"] == pytest.approx(
        project_weight("rainbow-trout", 100, t1["need_kg"], 30, 12), 0.01
    )
    assert t1["target_on"] in run("plan", "t1")
    run("fast", "t1", "--until", t1["ahead"][1]["date"])
    assert json.loads(run("plan", "--json"))["tanks"][0]["target_on"] > t1["target_on"]
