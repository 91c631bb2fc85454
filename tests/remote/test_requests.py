"""Requests over a real Mosquitto: what feeds, and all that must not."""

import asyncio
import json
import signal
import time
from datetime import datetime
from pathlib import Path

import pytest

from feedctl.remote.mqtt import requests, transactions
from feedctl.store.ledger import Transaction, read_ledger
from harness import LiveHarness, in_real_time, until
from remote.peers import UNIT, Broker, harness_on, make_certificate, old_broker_before

DEPLOY = Path(__file__).parents[2] / "deploy" / "mosquitto"
NEVER_FEED = [
    "{",
    "20",
    "null",
    "[]",
    "ON",
    b"\xff\xfe\x00",
    "[" * 2000,
    json.dumps({"grams": 5}) + " " * 5000,
    *(f'{{"grams": {grams}}}' for grams in ("0", "-5", "NaN", "1e999", "true", '"lots"')),
    {"gram": 5},
    {"again": True},
    {"tank": "t2"},
    {"transaction": {"a": 1}},
    {"time": "2027-03-01T06:58:00+08:00"},
    {"time": "soon"},
]


async def open_harness(folder, tanks=("t1",), **keys):
    broker = Broker(folder).start()
    peer = await broker.listen()
    harness = await harness_on(folder, tanks, mqtt=broker.settings(**{"allow_commands": True} | keys))
    return harness, await peer.online()


@in_real_time
async def test_commands_are_off_until_configured(tmp_path):
    harness, peer = await open_harness(tmp_path, allow_commands=None)
    response = await peer.ask("feed", {"transaction": "abc"})
    assert (response["status"], response["transaction"]) == ("error", "abc")
    assert "allow_commands" in response["error"]
    assert harness.meals() == []


@in_real_time
async def test_feed_stop_pause_and_resume(tmp_path):
    harness, peer = await open_harness(tmp_path, ("t1", "t2", "t3"))
    now = datetime.fromtimestamp(harness.host.wall_s(), harness.daemon.farm.config.timezone)
    fed = await peer.ask("feed", {"grams": 20, "transaction": "abc", "time": now.isoformat()})
    assert (fed["status"], fed["error"], fed["transaction"], fed["cap_g"]) == ("ok", None, "abc", 20)
    assert (await peer.ask("feed", "PRESS", "t2"))["status"] == "ok"
    await until(lambda: harness.rigs["t1"].feeder.running and harness.rigs["t2"].feeder.running)
    assert (await peer.ask("stop", "{not even JSON"))["status"] == "ok"
    assert (harness.rigs["t1"].feeder.running, harness.rigs["t2"].feeder.running) == (False, True)
    await peer.ask("pause", tank="t3")
    assert "paused" in (await peer.ask("feed", tank="t3"))["error"]
    await peer.ask("resume", tank="t3")
    assert (await peer.ask("feed", tank="t3"))["status"] == "ok"
    assert "no tank 't9'" in (await peer.ask("feed", tank="t9"))["error"]
    assert "no command 'hand-feed'" in (await peer.ask("hand-feed", {"grams": 5}))["error"]


@in_real_time
async def test_malformed_stale_and_oversized_requests_never_feed(tmp_path):
    harness, peer = await open_harness(tmp_path, ("t1", "t2"))
    peer.send(f"{UNIT}/t1/request/feed", "{}" + " " * 2_000_000)
    for payload in NEVER_FEED:
        assert (await peer.ask("feed", payload))["status"] == "error", payload
    assert harness.meals() == []
    assert peer.texts("availability") == ["online"]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
@in_real_time
async def test_a_retained_request_never_feeds_nor_does_clearing_it(tmp_path, protocol):
    broker = Broker(tmp_path).start()
    peer = await broker.listen()
    port = broker.port if protocol == "5" else await old_broker_before(broker)
    await asyncio.to_thread(peer.send(f"{UNIT}/t1/request/feed", "{}", retain=True).wait_for_publish)
    harness = await harness_on(tmp_path, mqtt=broker.settings(allow_commands=True, port=port))
    await peer.online()
    for payload in {"grams": 9}, "":
        assert "retained" in (await peer.ask("feed", payload, retain=True))["error"]
    assert harness.meals() == []
    peer.send(f"{UNIT}/t1/request/resume", "{}")
    await peer.ask("pause")
    await until(lambda: peer.data("t1/response/resume"))
    assert (await harness.status())["paused"]  # the later of the two stands
    await peer.ask("resume", "{}")
    assert (await peer.ask("feed", {"grams": 9}))["status"] == "ok"


@in_real_time
async def test_a_repeat_gets_the_first_answer_even_after_a_restart_and_the_gap(tmp_path, monkeypatch):
    monkeypatch.setattr(transactions, "MAX_KEPT", 3)
    harness, peer = await open_harness(tmp_path)
    request = {"grams": 0.5, "transaction": "\ud800 ponte"}
    for _ in range(3):
        peer.send(f"{UNIT}/t1/request/feed", request)
    first, *repeats = await until(lambda: len(seen := peer.data("t1/response/feed")) == 3 and seen)
    assert (first["status"], repeats) == ("ok", [first, first])
    refused = [await peer.ask("feed", {"transaction": number}) for number in range(8)]
    await harness.stop()
    assert len(read_ledger(harness.state_dir, Transaction)) == 4
    harness.host.offset_s += 7200
    await harness.start()
    await until(lambda: peer.texts("availability").count("online") == 2)
    assert await peer.ask("feed", request) == first
    assert await peer.ask("feed", {"transaction": 7}) == refused[7]
    assert len(harness.meals()) == 1
    assert (await peer.ask("feed", {"transaction": "new"}))["status"] == "ok"


@in_real_time
async def test_a_transaction_is_on_disk_with_its_meals_first_reservation(tmp_path):
    harness, peer = await open_harness(tmp_path)
    commits, on_disk = [], harness.host.on_disk

    async def watched(work):
        result = await on_disk(work)
        commits.append((len(harness.meals()), len(read_ledger(harness.state_dir, Transaction))))
        return result

    harness.host.on_disk = watched
    await peer.ask("feed", {"transaction": "abc"})
    assert (1, 1) in commits
    assert (1, 0) not in commits


@in_real_time
async def test_a_flood_feeds_once_and_a_pause_gets_through_it(tmp_path):
    harness, peer = await open_harness(tmp_path)
    for number in range(1000):
        verb = "feed" if number < 600 else "stop"
        if number == 600:
            await until(harness.meals)  # or the stops would cancel the feed while its feeder starts
        peer.send(f"{UNIT}/t1/request/{verb}", {"transaction": number}, qos=0)
        if number % 100 == 0:
            await asyncio.sleep(0.1)
    for number in range(100):
        peer.send(f"{UNIT}/t1/request/pause", {"transaction": number}, qos=0)
    await until(lambda: any(one["transaction"] == 99 for one in peer.data("t1/response/pause")))
    assert [meal.reason for meal in harness.meals()] == ["stopped by hand"]
    assert len(peer.data("t1/response/feed")) < 100
    assert (await harness.status())["paused"]


@in_real_time
async def test_a_stop_on_the_board_cancels_a_request_that_waits_for_the_ledger(tmp_path, monkeypatch):
    asked, readable = asyncio.Event(), asyncio.Event()

    async def slowly(event, _timeout_s):
        asked.set()
        await readable.wait()
        return event.is_set()

    harness, peer = await open_harness(tmp_path)
    monkeypatch.setattr(requests, "wait_for", slowly)
    answer = asyncio.create_task(peer.ask("feed", {"transaction": "abc"}))
    await asked.wait()
    await harness.ask("stop")
    readable.set()
    assert "a stop or a pause came" in (await answer)["error"]
    assert harness.meals() == []


@in_real_time
async def test_a_request_that_waited_out_a_freeze_does_not_feed(tmp_path):
    broker = Broker(tmp_path).start()
    peer = await broker.listen()
    harness = LiveHarness(tmp_path, mqtt=broker.settings(allow_commands=True))
    harness.add_tank()
    await harness.start()
    await peer.online()
    harness.process.send_signal(signal.SIGSTOP)
    asyncio.get_running_loop().call_later(5.5, harness.process.send_signal, signal.SIGCONT)
    assert "stale" in (await peer.ask("feed"))["error"]
    assert harness.meals() == []


@in_real_time
async def test_the_example_broker_lets_each_user_do_only_its_own_job(tmp_path):
    users = {
        name: f"{name}-{time.time_ns()}"
        for name in ("shed-a", "shed-b", "homeassistant", "viewer", "sensors")
    }
    broker = Broker(tmp_path, users)
    broker.cert, _ = make_certificate(tmp_path, "broker")
    example = (DEPLOY / "feedctl.conf").read_text().replace("8883", f"{broker.port} 127.0.0.1")
    for installed, here in {
        "certs": tmp_path,
        "feedctl.passwords": tmp_path / "passwords",
        "feedctl.acl": DEPLOY / "feedctl.acl",
    }.items():
        example = example.replace(f"/etc/mosquitto/{installed}", str(here))
    (tmp_path / "mosquitto.conf").write_text(f"user root\n{example}")
    broker.start()
    peers = {name: await broker.listen(user=name) for name in users if name != "shed-a"}
    harness = await harness_on(tmp_path, mqtt=broker.settings("shed-a", allow_commands=True))
    home = await peers["homeassistant"].online()
    await until(lambda: sum(one.topic.endswith("/config") for one in home.heard) == 2)
    for name in "shed-b", "viewer", "sensors":
        peers[name].send(f"{UNIT}/t1/request/feed")
        peers[name].send("homeassistant/device/feedctl_shed-a_t1/config", "{}")
        await until(lambda: len(peers[name].refused) == 2)  # noqa: B023
    assert harness.meals() == []
    assert (await home.ask("feed", "PRESS"))["status"] == "ok"
    await until(lambda: peers["viewer"].data("t1/state")[-1:] and peers["viewer"].data("t1/response/feed"))
    assert peers["shed-b"].heard == peers["sensors"].heard == []
    assert "broker" not in harness.alarms()
