"""The page, in Chromium and over plain HTTP."""

import asyncio
import re
import socket
from contextlib import closing

import pytest
from aiohttp import ClientSession
from playwright.async_api import expect

from feedctl.remote.adapters import ADAPTERS
from feedctl.remote.page import server
from feedctl.sim.look import Look, Voice
from feedctl.sim.media import VirtualMedia
from feedctl.sim.scene import scene_of
from harness import Harness, free_port, in_real_time, until
from remote.browser import DESKTOP, PHONE, browser_tab
from remote.peers import yard_on
from service.models.model_files import like_shipped, shelve

TOKEN = "0f6c1d52a9b44e7c8a31"
MARKUP = "<img src=x onerror=\"document.title='run'\"><b>&amp;"

expect.set_options(timeout=20_000)


def is_served(port):
    with closing(socket.socket()) as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def open_page(folder, tanks=("t1",), token=None):
    port = free_port()
    (folder / "token").write_text(f"\ufeff{token}\r\n")
    harness = await yard_on(folder, tanks, page={"port": port, "token_file": token and "token"})
    await until(lambda: is_served(port))
    return harness, f"http://127.0.0.1:{port}"


def press(tab, name):
    return tab.get_by_role("button", name=name, exact=True).first.click()


@pytest.mark.parametrize("device", [PHONE, DESKTOP], ids=["phone", "desktop"])
@in_real_time
async def test_feed_watch_stop_lose_the_connection_and_get_it_back(tmp_path, device):
    harness, url = await open_page(tmp_path, ("t1", "池塘 2.5", "a long name for a tank in the north shed"))
    async with browser_tab(**device) as tab:
        asked = []
        tab.on("request", lambda request: asked.append(request.url))
        await tab.goto(url)
        card = tab.get_by_role("article", name="池塘 2.5")
        await expect(card).to_contain_text("0 g of 140 g today")
        assert await tab.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]
        await card.get_by_role("link", name="Open").click()
        await press(tab, "Feed")
        await press(tab, "Feed now")
        await until(lambda: harness.rigs["池塘 2.5"].feeder.running)
        live = tab.get_by_role("region", name="This meal")
        await expect(live.locator("path.line")).to_have_attribute("d", re.compile("M.*L"))
        await press(tab, "Deaths")  # even with a form open
        await expect(tab.locator("#stop")).to_be_in_viewport(ratio=1)
        await press(tab, "Stop all feeding")
        await expect(tab.locator("#toast")).to_have_text("Stopped 池塘 2.5.")
        assert not harness.rigs["池塘 2.5"].feeder.running
        await press(tab, "Cancel")
        await expect(tab.locator("div.meal")).to_contain_text("Someone stopped the meal.")
        await expect(tab.locator("div.meal path.screw")).to_be_visible()
        for button in await tab.get_by_role("button").all():
            assert (await button.bounding_box())["height"] >= 56

        await harness.stop()
        await press(tab, "Stop all feeding")
        await expect(tab.locator("#toast")).to_contain_text("The stop is not confirmed")
        await expect(tab.locator("#stale")).to_contain_text("No contact with the board")
        await harness.start()
        await harness.ask("pause")
        await expect(tab.locator("#stale")).to_be_hidden()
        await expect(tab.locator("header")).to_contain_text("Paused")
    assert asked[:2] == [f"{url}/", f"{url}/api/overview"]
    assert all(one.startswith(f"{url}/api/") for one in asked[1:])


@in_real_time
async def test_the_days_chores_work_behind_a_token_and_notes_stay_text(tmp_path):
    harness, url = await open_page(tmp_path, token=TOKEN)
    async with browser_tab(**PHONE) as tab:

        async def chore(name, submit="Save", **fields):
            if name:
                await press(tab, name)
            for key, value in fields.items():
                await tab.fill(f"[name={key}]", value)
            await press(tab, submit)

        await tab.goto(f"{url}/#/t1")
        await chore(None, "Unlock", token="guess")
        await expect(tab.locator(".problem")).to_have_text("The token is missing or wrong.")
        await chore(None, "Unlock", token=TOKEN)
        await chore("Hand feed", grams="1,250", note=MARKUP)
        await expect(tab.locator(".problem")).to_contain_text("could be read in two ways")
        await chore(None, grams="12,5")
        await expect(tab.locator("div.meal")).to_contain_text(f"Given by hand. {MARKUP}")
        await chore("Deaths", count="41")
        await expect(tab.locator(".problem")).to_contain_text("t1 held only 40 fish")

        async def lose_the_answer(route):
            await route.fetch()
            await route.abort()

        await tab.route("**/api/stock", lose_the_answer, times=1)
        await chore(None, count="2")
        await expect(tab.locator(".problem")).to_contain_text("The board did not answer")
        await chore(None)
        await chore("Deaths", count="30")
        await expect(tab.locator(".problem")).to_contain_text("30 deaths are 79% of the 38 fish")
        await chore(None, count="18")  # a new figure is asked about afresh
        await expect(tab.locator(".problem")).to_contain_text("18 deaths")
        assert (await harness.status())["fish_count"] == 38
        await chore(None, "Yes, that is right")
        await expect(tab.locator("#sheet")).to_be_hidden()
        await chore("Refill", grams="20")
        await press(tab, "Acknowledge")
        await expect(tab.locator(".alarm.seen")).to_contain_text("Hopper low")
        await chore("Fast or cut", percent="50", until="2027-03-04", note=MARKUP)
        await expect(tab.locator(".notes")).to_contain_text(f"50% of the ration through 4 Mar. {MARKUP}")
        await chore("Pause", "Pause now")
        await until(lambda: harness.daemon.farm.tanks["t1"].state.saved.paused)
        await chore("Resume", "Resume now")
        await expect(tab.locator("header")).to_contain_text("Ready")
        assert await tab.title() != "run"
        assert TOKEN not in await tab.content()
    status = await harness.status()
    assert (status["fed_today_g"], status["fish_count"], status["hopper_left_g"]) == (12.5, 20, 20)


@in_real_time
async def test_the_cameras_frame_is_shown_to_a_link_that_carries_the_token(tmp_path):
    port = free_port()
    (tmp_path / "token").write_text(TOKEN)
    async with VirtualMedia(tmp_path, Look.draw(1), Voice.draw(1)) as media, browser_tab(**DESKTOP) as tab:
        harness = Harness(tmp_path, adapters=ADAPTERS, page={"port": port, "token_file": "token"})
        rig = harness.add_tank(camera={"source": media.setup.camera.replace("//", "//admin:barbel-12@")})
        rig.on_step = lambda tank, now_s, dropped_g: media.show(scene_of(tank, now_s, dropped_g))
        await harness.start()
        await tab.goto(f"http://127.0.0.1:{port}/#token={TOKEN}")
        await tab.get_by_role("link", name="Open").click()
        await expect(tab.locator(".camera img")).to_have_js_property("naturalWidth", 256)
        overview = await tab.request.get(
            f"{tab.url.partition('#')[0]}api/overview", headers={"Authorization": f"Bearer {TOKEN}"}
        )
        assert "barbel" not in await overview.text()
        await harness.stop()


@in_real_time
async def test_each_models_standing_is_shown_and_a_files_name_stays_text(tmp_path):
    harness, url = await open_page(tmp_path)
    async with browser_tab(**PHONE) as tab:
        await tab.goto(f"{url}/#/t1")
        card = tab.get_by_role("region", name="Models")
        await expect(card).to_contain_text(
            "RationShadowThe shipped file. In shadow, until it beats the baseline. 0 of 21"
        )
        await harness.ask("feed", tank="t1")
        shelve(harness.state_dir, "vibration", like_shipped("vibration"), "t1", source=MARKUP)
        await harness.ask("take-models")
        await expect(card).to_contain_text(f"{MARKUP} takes effect after the meal.")
        await harness.ask("stop")
        await expect(card).to_contain_text(f"VibrationActive{MARKUP}, for this tank. Active")


@in_real_time
async def test_no_other_site_and_no_late_request_can_feed(tmp_path):
    harness, url = await open_page(tmp_path)
    async with ClientSession() as web:

        async def post(verb, headers, **arguments):
            async with web.post(
                f"{url}/api/{verb}", json={"tank": "t1", **arguments}, headers=headers
            ) as reply:
                return reply.status

        assert await post("feed", {"Origin": "http://elsewhere.example"}) == 403
        assert await post("feed", {"Origin": "http://127.0.0.1:1"}) == 403
        assert await post("feed", {"Origin": "null"}) == 403
        assert await post("feed", {"Host": "rebound.example", "Origin": "http://rebound.example"}) == 403
        assert await post("feed", {"X-Forwarded-For": "192.0.2.7"}) == 403
        assert await post("feed", {"Content-Type": "text/plain"}) == 415
        assert await post("feed", {}, again=True) == 409
        assert await post("take-import", {}, stock=[]) == 409
        async with web.get(f"{url}/api/overview") as reply:
            seen = (await reply.json())["seen"]
            assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]
        late = {"Feedctl-Seen": str(seen - 60)}
        assert (await post("feed", late), await post("stop", late)) == (412, 200)
        assert harness.meals() == []
        assert await post("feed", {"Origin": url, "Feedctl-Seen": str(seen)}) == 200


@in_real_time
async def test_nothing_is_shown_or_done_without_the_token(tmp_path):
    _, url = await open_page(tmp_path, token=TOKEN)
    async with ClientSession() as web:
        for method, path in ("GET", "overview"), ("GET", "frame"), ("GET", "trace"), ("POST", "stop"):
            for shown in "", "Bearer ", f"Bearer {TOKEN[:-1]}", "Bearer 鱼":
                async with web.request(
                    method, f"{url}/api/{path}", json={}, headers={"Authorization": shown}
                ) as reply:
                    assert reply.status == 401


@in_real_time
async def test_a_taken_port_or_a_short_token_keeps_only_the_page_down(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(server, "RETRY_S", 0.05)
    (tmp_path / "token").write_text(TOKEN)
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        harness = await yard_on(tmp_path, page={"port": port, "token_file": "token"})
        await harness.ask("feed", tank="t1")
        await asyncio.sleep(0.2)
        (tmp_path / "token").write_text("1234")
    await asyncio.sleep(0.2)
    assert not is_served(port)
    (tmp_path / "token").write_text(TOKEN)
    await until(lambda: is_served(port))
    assert str(capsys.readouterr()).count("the page is not served") == 2


@in_real_time
async def test_forgotten_connections_make_way_and_a_garbled_request_logs_no_token(
    tmp_path, monkeypatch, caplog, capsys
):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 3)
    _, url = await open_page(tmp_path, token=TOKEN)
    links = []
    for _ in range(5):
        links.append(await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2])))
        await asyncio.sleep(0.02)
    assert await asyncio.wait_for(links[0][0].read(), 10) == b""
    reader, writer = links[-1]
    writer.write(f"GET / HTTP/1.1\r\nAuthorization : Bearer {TOKEN}\r\n\r\n".encode())
    assert b" 400 " in await reader.readline()
    assert TOKEN not in caplog.text + str(capsys.readouterr())
