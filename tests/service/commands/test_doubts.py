"""A figure that may be a slip is stored only once a person has confirmed it, by whichever route it came."""

import asyncio
import os
import pty
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from feedctl.config import load_config
from feedctl.errors import FeedctlError
from feedctl.store.readings import daily_figures
from harness import FEEDCTL, Harness, LiveHarness, Written, hurried, in_real_time, until

TODAY = date(2027, 3, 1)
FIGURES = ("fish_count", "fish_weight_g", "ration_today_g", "fed_today_g", "hopper_left_g")


async def farm_of_1000(folder, **keys):
    harness = Harness(folder)
    harness.sure = False
    harness.add_tank(**{"fish_count": 1000, "daily_ration_g": None, "hopper_g": 5000} | keys)
    await harness.start()
    return harness


async def figures(harness):
    status = await harness.status()
    return [status[key] for key in FIGURES]


async def reload(harness, **keys):
    harness.settings["tanks"]["t1"] |= keys
    harness.daemon.reload(lambda: load_config(harness.write_config()))
    await asyncio.sleep(5)


def log(*rows):
    return {"stock": [{"day": TODAY - timedelta(age), "change": c, "value": v} for age, c, v in rows]}


SLIPS = [
    ("stock", {"change": "count", "count": 78_000}, "from 3,300 g to 257.4 kg"),
    ("stock", {"change": "count", "count": 100}, "from 3,300 g to 330 g"),
    ("stock", {"change": "weighing", "weight_g": 1500}, "10 times the 150 g"),
    ("stock", {"change": "weighing", "weight_g": 15}, "1/10 of the 150 g"),
    ("stock", {"change": "deaths", "count": 300}, "30% of the 1,000 fish"),
    ("stock", {"change": "harvest", "count": 900}, "leaves 100 of the 1,000"),
    ("stock", {"change": "restock", "count": 500, "weight_g": 1500}, "6 times the biomass"),
    ("hand-feed", {"grams": 8000}, "leave nothing of the day's cap"),
    ("hand-feed", {"grams": 6000}, "leave 600 g of the day's cap"),
    ("hand-feed", {"grams": 1.5}, "1/2,200 of the day's ration"),
    ("refill", {"grams": 50_000}, "10 times the 5,000 g that the hopper holds"),
    ("refill", {"grams": 5}, "1/1,000 of the 5,000 g"),
    ("treat", {"percent": 0.5, "until": TODAY}, "to 16.5 g"),
    ("take-import", log((0, "count", 30), (0, "weighing", 160)), "The count is 30 fish"),
    ("take-import", log((9, "count", 1000), (2, "count", 0)), "from 3,300 g to 0 g"),
    ("take-import", log((9, "weighing", 150), (2, "weighing", 150_000)), "1,000 times"),
    ("take-import", log((9, "weighing", 150), (5, "weighing", 1500), (2, "weighing", 155)), "On 2027-02-24"),
    ("take-import", log((100, "weighing", 15)), "1/10 of the 150 g"),
    ("take-import", log((0, "harvest", 1500)), "1,500 fish would leave"),
]


@hurried
async def test_a_slip_shows_its_effect_is_stored_only_when_sure_and_can_be_undone(tmp_path):
    harness = await farm_of_1000(tmp_path)
    before = await figures(harness)
    for count, (verb, record, words) in enumerate(SLIPS):
        with pytest.raises(FeedctlError, match=words):
            await harness.ask(verb, tank="t1", **record)
        assert (await figures(harness), len((await harness.ask("list-records"))["records"])) == (
            before,
            count,
        )
        await harness.ask("undo", id=(await harness.ask(verb, tank="t1", sure=True, **record))["id"])
        assert await figures(harness) == before


@hurried
async def test_a_farms_ordinary_work_is_never_questioned(tmp_path):
    harness = await farm_of_1000(tmp_path)
    grown = [(age, "weighing", 150 * 0.975**age) for age in range(120, 0, -30)]
    thinned = [(90, "count", 5000), (30, "count", 1020)]
    await harness.ask("take-import", tank="t1", **log(*grown, (1, "weighing", 150), *thinned))
    for record in (
        {"change": "deaths", "count": 40},
        {"change": "count", "count": 900},
        {"change": "harvest", "count": 450},
        {"change": "harvest", "count": 442},
        {"change": "count", "count": 8},
        {"change": "harvest", "count": 8},
        {"change": "restock", "count": 20_000, "weight_g": 2},
        {"change": "restock", "count": 20_000, "weight_g": 2.5},
    ):
        await harness.ask("stock", tank="t1", **record)
    await harness.restart(down_s=30 * 86400)
    await harness.ask("stock", tank="t1", change="weighing", weight_g=14)
    await harness.ask("hand-feed", tank="t1", grams=(await harness.status())["ration_today_g"])
    await harness.ask("refill", tank="t1", grams=5200)
    assert (await figures(harness))[:2] == [40_000, 14]


@pytest.mark.parametrize(
    ("edit", "ration_g"),
    [
        ({"fish_count": 10_000}, 33_000),
        ({"fish_weight_g": 15}, 645),
        ({"daily_ration_g": 330}, 330),
        ({"feed_table": [[100, 0.02]]}, 30),
    ],
)
@hurried
async def test_a_doubtful_edit_leaves_the_fish_on_their_old_ration_until_it_is_confirmed(
    tmp_path, edit, ration_g
):
    harness = await farm_of_1000(tmp_path)
    await reload(harness, **edit)
    assert (await figures(harness))[:3] == [1000, 150, 3300]
    await harness.restart()
    assert ((await figures(harness))[:3], "doubt" in harness.alarms()) == ([1000, 150, 3300], True)
    written = load_config(harness.config_path).tanks["t1"].figures
    await harness.ask("check-figures", tanks={"t1": written}, sure=True)
    assert ((await figures(harness))[2], "doubt" in harness.alarms()) == (ration_g, False)
    await harness.restart()
    assert ((await figures(harness))[2], "doubt" in harness.alarms()) == (ration_g, False)


@pytest.mark.parametrize(
    ("slip", "meanwhile_g", "mended", "ration_g"),
    [
        ({"fish_count": Written("5.000")}, 16.5, {"fish_count": 5000}, 16_500),
        ({"feed_table": [[100, 0.02]]}, 3300, {"feed_table": [[100, 2]]}, 3000),
        ({"daily_ration_g": 33_000}, 33_000, {"daily_ration_g": 3000}, 3000),
    ],
)
@hurried
async def test_a_slip_in_a_first_config_is_an_alarm_and_mending_it_needs_no_confirming(
    tmp_path, slip, meanwhile_g, mended, ration_g
):
    harness = await farm_of_1000(tmp_path, **slip)
    assert ((await figures(harness))[2], "doubt" in harness.alarms()) == (meanwhile_g, True)
    await reload(harness, **mended)
    await until(lambda: "doubt" not in harness.alarms())
    assert (await figures(harness))[2] == ration_g


async def on_a_terminal(harness, typed, *arguments):
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    command = [*FEEDCTL, *map(str, arguments), "--config", str(harness.config_path)]
    process = await asyncio.create_subprocess_exec(*command, stdin=theirs, stderr=asyncio.subprocess.PIPE)
    _, errors = await process.communicate()
    os.close(ours)
    os.close(theirs)
    return process.returncode, errors.decode()


@in_real_time
async def test_the_command_line_asks_a_person_and_tells_a_script_of_the_flag(tmp_path):
    harness = LiveHarness(tmp_path)
    harness.add_tank(fish_weight_g=2, fish_count=5000, daily_ration_g=None)
    await harness.start()
    today = datetime.now(ZoneInfo(harness.settings["timezone"])).date()
    (sheet := tmp_path / "sold.csv").write_text(f"date,weight,Water temp (C)\n{today},260,21\n")
    status, _, errors = await harness.cli("import", "t1", sheet, typed="yes\n")
    assert (status, "130 times" in errors, "add --sure" in errors) == (1, True, True)
    assert daily_figures(harness.state_dir, "t1") == {}
    assert (await on_a_terminal(harness, "\n", "stock", "count", "t1", 50))[0] == 1
    status, asked = await on_a_terminal(harness, "yes\n", "import", "t1", sheet)
    assert (status, "The day's ration would go from 750 g" in asked) == (0, True)
    (entry,) = await harness.json("records")
    assert (await harness.json("undo", entry["id"]))["fish_weight_g"] == 2
    assert daily_figures(harness.state_dir, "t1") == {}


@in_real_time
async def test_check_fails_on_a_doubtful_edit_before_it_is_loaded_until_it_is_confirmed(tmp_path):
    harness = LiveHarness(tmp_path)
    harness.add_tank(fish_count=5000, daily_ration_g=None)
    await harness.start()
    harness.settings["tanks"]["t1"]["fish_count"] = Written("5.000")
    harness.write_config()
    status, output, _ = await harness.cli("check")
    assert (status, "FAIL  t1 figures: fish_count has a decimal point" in output) == (1, True)
    assert "t1 figures" not in (await harness.cli("check", "--sure"))[1]
    await harness.stop()
    await harness.start()
    assert (await harness.json("status"))["tanks"]["t1"]["fish_count"] == 5
