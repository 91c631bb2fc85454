"""The page says only what is true, on a bad day and a poor link too."""

import asyncio
import re

from playwright.async_api import expect

from feedctl.control.quantities import Quantity
from feedctl.remote.adapters import ADAPTERS
from feedctl.sim.look import Look, Voice
from feedctl.sim.media import VirtualMedia
from feedctl.sim.scene import scene_of
from harness import Harness, free_port, in_real_time, until
from remote.browser import DESKTOP, PHONE, browser_tab
from remote.page.manager import MARKUP, TOKEN, Manager, open_page
from service.models.model_files import like_shipped, shelve

STOP_ALL = "Stop all feeding"


async def feed(harness, *tanks, **how):
    for tank in tanks:
        await harness.ask("feed", tank=tank, again=True, **how)
    await until(lambda: all(harness.rigs[tank].feeder.running for tank in tanks))


@in_real_time
async def test_stop_says_no_more_and_no_less_than_the_board_has_confirmed(tmp_path):
    harness, url = await open_page(tmp_path, ("t1", "t2", "t3"))
    async with browser_tab(**PHONE) as tab:
        me, stopped, red = Manager(tab), tab.locator("#stopped"), tab.locator("#unconfirmed")
        asked = []
        tab.on("request", lambda request: asked.append(request.url))
        await tab.goto(f"{url}/#/t2")
        await feed(harness, "t2", "t3", grams=60, fixed=True)
        await expect(me.region("This meal").locator("path.line")).to_have_attribute("d", re.compile("M.*L"))
        await me.press("Deaths")
        await me.press(STOP_ALL)
        async with tab.expect_response("**/api/stop"):
            await me.press(STOP_ALL)
        await expect(stopped).to_have_text("Stopped t2, t3.")
        await expect(stopped).to_be_in_viewport(ratio=1)
        await tab.go_back()  # closes the form, and no more
        await expect(tab.locator("#sheet")).to_be_hidden()
        await expect(me.region("This meal")).to_contain_text(
            re.compile(r"Dose, \d+ of 60\sg.*Someone stopped the meal")
        )
        await expect(me.region("This meal")).to_contain_text(re.compile(r"\d+ s before"))
        await expect(me.region("Today")).to_contain_text(re.compile(r"too recent. It can be fed from 07:3\d"))
        for button in await tab.get_by_role("button").all():
            assert (await button.bounding_box())["height"] >= 56

        await feed(harness, "t1")
        line = harness.ports["t1-feeder"].line
        devices, line.devices = line.devices, []
        for _ in range(2):
            async with tab.expect_response("**/api/stop"):
                await me.press(STOP_ALL)
            await red.click()
        await expect(red).to_contain_text("The stop is not confirmed. The feeder of t1 does not answer.")
        line.devices = devices
        await expect(red).to_be_hidden()

        held = asyncio.Queue()
        await tab.route("**/api/stop", held.put, times=1)
        await feed(harness, "t3")
        await me.press(STOP_ALL)
        route = await held.get()
        await expect(stopped).to_have_text("Stopping…")
        await route.abort()  # and the page sends it again by itself
        await expect(stopped).to_contain_text("t3")
        assert not harness.rigs["t3"].feeder.running

        await harness.stop()
        await me.press(STOP_ALL)
        await expect(red).to_contain_text("The board did not answer")
        top = (await tab.locator("h1").bounding_box())["y"]
        await expect(tab.locator("#stale")).to_contain_text("No contact with the board")
        assert (await tab.locator("h1").bounding_box())["y"] == top
        await harness.start()
        await expect(tab.locator("#stale, #unconfirmed")).to_have_count(0)
    assert asked[:2] == [f"{url}/", f"{url}/api/overview"]
    assert all(one.startswith(f"{url}/api/") for one in asked[1:])


@in_real_time
async def test_a_tank_shows_every_state_that_holds_and_what_it_will_really_get(tmp_path):
    names = [f"t{number}" for number in range(1, 8)]
    harness, url = await open_page(tmp_path, names, each={"meals": ["08:00"]})
    async with browser_tab(**DESKTOP) as tab:
        me = Manager(tab)
        await tab.goto(url)
        await harness.ask("pause", tank="t6")
        await harness.ask("refill", tank="t6", grams=20, sure=True)
        needy = me.region("Need a person").get_by_role("link")
        await expect(needy).to_have_text([re.compile("t6PausedHopper low.*None until resumed")])
        await needy.click()

        await tab.route("**/api/acknowledge", lambda route: route.abort(), times=1)
        await me.press("Acknowledge")
        await expect(tab.locator("#unacknowledged")).to_be_visible()
        await me.press("Acknowledge")
        await expect(tab.locator(".alarm.seen")).to_be_visible()
        assert not await tab.locator("#unacknowledged").count()

        await me.record("Resume")
        await me.record("Fast or cut", percent="50%", until="2027-03-04", note=MARKUP)
        await expect(tab.locator("header")).to_contain_text("50% ration")
        await expect(me.region("Today")).to_contain_text(re.compile(r"of 70\sg today"))
        await expect(me.region("Today")).to_contain_text(MARKUP)
        await me.press("Hand feed")
        await me.submit(grams="1,250")
        await expect(me.problem).to_contain_text("could be read in two ways")

        async def lose_the_answer(route):
            await route.fetch()
            await route.abort()

        await tab.route("**/api/hand-feed", lose_the_answer, times=1)
        await me.submit(grams="82,5")
        await expect(me.problem).to_contain_text("The board did not answer")
        await me.record(None, note="added after")
        await expect(tab.locator("#done")).to_contain_text("already been saved as you first sent it")
        await expect(me.region("Today")).to_contain_text(re.compile(r"13\sg over"))
        assert (await harness.status("t6"))["fed_today_g"] == 82.5
        await me.record("End")
        await me.record("Fast or cut", percent="0", until="2027-03-04")
        await expect(me.region("Today")).to_contain_text(re.compile(r"Next meal5\sMar 08:00"))

        await me.press("Deaths")
        await me.submit(count="2.5")
        await expect(me.problem).to_have_text("Dead fish taken out: Type a whole number.")
        await me.press("Cancel")

        await harness.ask("feed", tank="t1")
        shelve(harness.state_dir, "vibration", like_shipped("vibration"), "t1", source=MARKUP)
        await harness.ask("take-models")
        await me.go("All tanks", "t1")
        await expect(me.region("Models")).to_contain_text(f"{MARKUP} takes effect after the meal.")
        await expect(me.region("What senses appetite")).to_contain_text("FloatNot yet knownRuns the meals.")
        assert await tab.title() != "run"


@in_real_time
async def test_a_slow_link_is_steady_and_an_old_reading_shows_its_age(tmp_path):
    probe = {"do_mg_l": "shed/oxygen"}
    broker = {"host": "127.0.0.1", "port": free_port()}
    harness, url = await open_page(tmp_path, each={"probes": ["p"]}, mqtt=broker, mqtt_probes={"p": probe})
    async with browser_tab(**PHONE, locale="zh-CN") as tab:

        async def slowly(route):
            await asyncio.sleep(1.8)
            await route.continue_()

        await tab.route("**/api/overview", slowly)
        harness.daemon.farm.water.report("p", Quantity.OXYGEN, 1.2)
        await tab.goto(f"{url}/#/t1")
        await expect(tab.locator(".alarm")).to_contain_text("溶氧为 1.2 mg/L，低于")
        await expect(tab.locator("path.dips")).to_have_attribute("d", re.compile("M27.5"))
        assert not re.findall(r"[a-z]{4,}", await tab.locator("main").inner_text())
        harness.daemon.farm.context.running_time._offset_s += 300
        for _ in range(30):
            assert not await tab.locator("#stale").count()
            await asyncio.sleep(0.2)
        await expect(tab.locator("span.old")).to_contain_text("5 分钟前")
        await tab.unroute_all(behavior="ignoreErrors")


@in_real_time
async def test_the_cameras_region_is_drawn_on_its_whole_picture(tmp_path):
    port = free_port()
    (tmp_path / "token").write_text(TOKEN)
    async with VirtualMedia(tmp_path, Look.draw(1), Voice.draw(1)) as media, browser_tab(**DESKTOP) as tab:
        harness, me = (
            Harness(tmp_path, adapters=ADAPTERS, page={"port": port, "token_file": "token"}),
            Manager(tab),
        )
        source = media.setup.camera.replace("//", "//admin:barbel-12@")
        rig = harness.add_tank(camera={"source": source, "region": [0, 0, 0.5, 0.5]})
        rig.on_step = lambda tank, now_s, dropped_g: media.show(scene_of(tank, now_s, dropped_g))
        await harness.start()
        await tab.goto(f"http://127.0.0.1:{port}/#token={TOKEN}")
        await me.go("Open")
        await expect(tab.locator(".camera img")).to_have_js_property("naturalWidth", 128)
        await expect(tab.locator(".camera figcaption")).to_contain_text("seconds ago")
        await me.go("Settings")
        await me.press("Change", me.region("Camera"))
        picture = tab.locator(".region img")
        await expect(picture).to_have_js_property("naturalWidth", 256)
        box = await picture.bounding_box()
        await tab.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 0.8 * box["height"])
        await tab.mouse.down()
        await tab.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + 0.2 * box["height"])
        await tab.mouse.up()
        await me.record(None)
        assert harness.daemon.farm.config.tanks["t1"].camera.region == (0.3, 0.2, 0.9, 0.8)
        for path, body in ("overview", None), ("list-settings", {"tank": "t1"}):
            reply = await tab.request.fetch(
                f"http://127.0.0.1:{port}/api/{path}",
                method="POST" if body else "GET",
                data=body,
                headers={"Authorization": f"Bearer {TOKEN}"},
            )
            assert reply.ok
            assert "barbel" not in await reply.text()
        await harness.stop()
