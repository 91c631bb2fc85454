"""Who may use the page, over plain HTTP."""

import asyncio
import socket

from aiohttp import ClientSession

from feedctl.remote.page import server
from feedctl.service.commands import COMMANDS
from harness import in_real_time, until
from remote.page.manager import TOKEN, is_served, open_page
from remote.peers import harness_on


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
    verbs = [*COMMANDS, "report", "read-sheet"]
    async with ClientSession() as web:
        for method, path in (
            ("GET", "overview"),
            ("GET", "frame"),
            ("GET", "trace"),
            *(("POST", verb) for verb in verbs),
        ):
            for shown in "", "Bearer ", f"Bearer {TOKEN[:-1]}", "Bearer 鱼":
                async with web.request(
                    method, f"{url}/api/{path}", json={}, headers={"Authorization": shown}
                ) as reply:
                    assert reply.status == 401
        async with web.get(f"{url}/report/guess", allow_redirects=False) as reply:
            assert (reply.status, await reply.read()) == (302, b"")


@in_real_time
async def test_a_taken_port_or_a_short_token_keeps_only_the_page_down(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(server, "RETRY_S", 0.05)
    (tmp_path / "token").write_text(TOKEN)
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        harness = await harness_on(tmp_path, page={"port": port, "token_file": "token"})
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
