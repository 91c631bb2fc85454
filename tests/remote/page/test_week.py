"""A manager's whole week without a shell: in Chinese on a phone, and in English on a desktop."""

import csv
import re

import pytest
from playwright.async_api import expect

from harness import in_real_time, until
from remote.browser import DESKTOP, PHONE, browser_tab
from remote.page.manager import MARKUP, TOKEN, Manager, open_page

NORTH, SOUTH, POND = "Raceway No. 1 in the north shed", "Raceway No. 2 in the south shed", "三号育苗池 靠东墙"
FEEDS = {"Grower": {"pellet_mm": 5, "lead_days": 7}}
TABLE = "Fish weight (g),10 °C,20 °C,30 °C\n100,1.5,2.4,2.6\n500,1.0,1.6,1.8\n"


@pytest.mark.parametrize(
    ("device", "locale"), [(PHONE, "zh-CN"), (DESKTOP, "en-GB")], ids=["phone", "desktop"]
)
@in_real_time
async def test_a_week_from_grading_to_ordering_feed(tmp_path, device, locale):
    each = {"feed": "Grower", "pellet_mm": None, "fish_count": 400, "daily_ration_g": None, "hopper_g": 20000}
    harness, url = await open_page(tmp_path, (NORTH, SOUTH, POND), TOKEN, each, feeds=FEEDS)
    in_chinese = locale == "zh-CN"

    async def on(day):
        harness.host.set_clock(f"2027-03-0{day}T07:1{day}+08:00")  # the day before, by the browser's clock
        await me.go("All tanks")
        await expect(tab.locator("header time")).to_have_text(f"07:1{day}")

    async with browser_tab(**device, locale=locale, timezone_id="America/Lima") as tab:
        me = Manager(tab, locale[:2])
        await tab.goto(url)
        await me.submit(token="guess")
        await expect(me.problem).to_have_text(
            "口令缺失或不正确。" if in_chinese else "The token is missing or wrong."
        )
        await me.record(None, token=TOKEN)

        # Monday: a delivery, a refill from it, and the grading.
        await me.go("Store")
        await me.record("Delivery", kg="60 kg", lot=MARKUP)
        await me.go("Tanks", NORTH)
        await me.record("Refill")
        await me.record("Weighing", way="each", weights_g="148 152,5 160 139.5")
        await me.record("Move or grade", count="100", to=SOUTH, way="total", total_kg="18")
        assert (await harness.status(SOUTH))["fish_count"] == 500

        # Tuesday: 30 deaths typed for 3, seen in the timeline, and undone.
        await on(2)
        await me.go(NORTH)
        await me.press("Deaths")
        await me.submit(count="3000")
        await expect(me.problem).to_contain_text("当时只有 300 尾；" if in_chinese else "held only 300 fish;")
        await me.submit(count="130", note=MARKUP)
        await expect(me.problem).to_contain_text(
            "死亡 130 尾，占 300 尾的 43%" if in_chinese else "130 deaths are 43%"
        )
        assert bool(re.search("[a-z]{2}", await me.problem.inner_text())) != in_chinese
        await me.record(None)
        await me.go("Timeline")
        slip = tab.locator(".item", has_text=MARKUP).first
        await me.record("Undo", slip)
        await expect(slip).to_have_class(re.compile("undone"))
        await me.go("Today")
        await me.record("Deaths", count="3")
        assert (await harness.status(NORTH))["fish_count"] == 297

        # Wednesday: a meal, what was seen of it, and a course of medicine.
        await on(3)
        await me.go(SOUTH)
        await me.record("Feed", grams="3")
        await me.press("Say what you saw", me.region("This meal"))
        await tab.get_by_label(me.say("About right")).check()
        await me.record(None)
        await me.record("Medicine", medicine="florfenicol", days="2", withdrawal_days="10")
        await me.record("Hand feed", grams="0.5 kg")

        # Friday: a fast before the harvest, which a withdrawal questions elsewhere.
        await on(5)
        await me.go(SOUTH)
        await me.press("Harvest")
        await me.submit(count="50")
        await expect(me.problem).to_contain_text(
            "florfenicol：2027-03-15 之前不得出鱼" if in_chinese else "no harvest before"
        )
        await me.press("Cancel")
        await me.go("All tanks", POND)
        await me.record("Fast or cut", percent="0")
        await me.record("Count", count="396")
        await me.record("Harvest", count="396", way="mean", weight_g="155")
        await me.record("End")

        # Saturday: new fish, on new meal times and their feed's own table.
        await on(6)
        await me.go(POND)
        await me.record("Restock", count="1,000", weight_g="120", batch=MARKUP)
        await me.go("Settings")
        await me.press("Change", me.region("Meals"))
        await me.submit(meals="09:00, 09:10")
        await expect(me.problem).to_contain_text("调低 两餐间隔" if in_chinese else "lower Gap between meals")
        window = "09:00 至 17:00 每 120 分钟" if in_chinese else "every 120 min from 09:00 to 17:00"
        await me.record(None, meals=window)
        await expect(me.region("Meals")).to_contain_text(window)
        await me.record("Change", me.region("Water"), min_do_mg_l="5,5")
        assert (await harness.status(POND))["next_meal"].startswith("2027-03-06T09:00")
        await me.go("All tanks", "Store")
        await me.press("Table")
        sheet = {"name": "投饵率.csv", "mimeType": "text/csv", "buffer": TABLE.encode()}
        await tab.locator("[name=sheet]").set_input_files(sheet)
        await me.record(None)
        assert (await harness.status(POND))["ration_source"] == "the feed's table"

        # Sunday: the trends, the order, and the files.
        await me.go("Tanks", SOUTH)
        await on(7)
        await me.go(SOUTH, "Trends")
        await expect(me.region("The picked day")).to_contain_text(me.say("Today"))
        for _ in range(4):
            await me.press("The day before")
        await expect(me.region("The picked day")).to_contain_text(re.compile(r"503\sg.*florfenicol"))
        await me.go("All tanks", "Plan")
        order = (await harness.ask("plan"))["feeds"][0]["order_kg"]
        await expect(me.region("Feed to order")).to_contain_text(
            f"{order:.0f}" if order >= 100 else f"{order:g}"
        )
        await me.go("Reports")
        await me.press("List the batches")
        await me.press("Open", tab.locator(".batch", has_text=SOUTH).last)
        await expect(tab.locator(".opened")).to_contain_text("florfenicol")
        async with tab.expect_download() as download:
            await me.record("Meals")
        with (await (await download.value).path()).open(encoding="utf-8-sig") as file:
            fed = [(row["tank"], round(float(row["feed_g"]))) for row in csv.DictReader(file)]
        assert [meal for meal in fed if meal[1]] == [(SOUTH, 3), (SOUTH, 500)]
        assert await tab.title() != "run"
        assert TOKEN not in await tab.content()
        if not in_chinese:  # drawing it takes seconds, so once is enough
            await me.press("Choose the days")
            await me.submit()
            await tab.wait_for_url("**/report/*", timeout=90_000)
            await expect(tab.locator("body")).to_contain_text(SOUTH)
            await tab.go_back()
            await expect(me.region("CSV files")).to_be_visible()
    await until(lambda: not harness.daemon.farm.feeding)
    origins = {record["origin"] for record in (await harness.ask("list-records"))["records"]}
    assert origins == {"page"}
