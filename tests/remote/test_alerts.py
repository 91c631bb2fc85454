"""The webhook, the heartbeat, and the commands that try them and the broker."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from feedctl.config import load_config
from feedctl.errors import BadValueError
from feedctl.remote import webhook
from feedctl.remote.checks import remote_findings
from harness import Devices, LiveHarness, free_port, in_real_time, until
from remote.peers import Broker, WebServer, harness_on, messages

SECRET = "tench-4471"


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(webhook, "RETRY_S", (0.05,))


def config_with(folder, **settings):
    devices = Devices(folder, **settings)
    devices.add_tank()
    return load_config(devices.write_config())


async def findings_of(config):
    return {one.what: (one.result, one.words) for one in await asyncio.to_thread(remote_findings, config)}


@in_real_time
async def test_alarms_wait_for_the_webhook_through_a_restart_and_its_address_stays_secret(tmp_path, capsys):
    server = await WebServer().start()
    server.status = 503
    harness = await harness_on(tmp_path, alarms={"webhook_url": f"{server.url}/{SECRET}?key={SECRET}"})
    await harness.ask("refill", tank="t1", grams=10)
    (message,) = await until(lambda: messages(harness, "webhook"))
    assert "The webhook at 127.0.0.1 answered 503" in message
    await harness.restart()
    await harness.ask("refill", tank="t1", grams=5000)
    server.status = 200
    await until(lambda: len(server.got) == 2 and not messages(harness, "webhook"))
    told = [json.loads(body) for *_, body in server.got]
    assert [(one["kind"], one["state"]) for one in told] == [
        ("hopper_low", "raised"),
        ("hopper_low", "cleared"),
    ]
    assert "tank t1, 2027-03-01 07:00: About 10 g is left" in told[0]["text"]
    assert SECRET not in str(capsys.readouterr()) + str(harness.events) + str(await harness.ask("status"))


@in_real_time
async def test_the_heartbeat_beats_while_the_daemon_runs(tmp_path):
    server = await WebServer().start()
    harness = await harness_on(
        tmp_path, alarms={"heartbeat_url": f"{server.url}/ping", "heartbeat_min": 0.002}
    )
    await until(lambda: len(server.got) >= 3)
    server.status = 301
    assert "The heartbeat at 127.0.0.1 answered 301" in (await until(lambda: messages(harness, "webhook")))[0]
    server.status = 200
    await until(lambda: not messages(harness, "webhook"))


@in_real_time
async def test_a_test_alarm_goes_every_way_and_a_failure_is_named(tmp_path):
    server, broker = await WebServer().start(), Broker(tmp_path).start()
    peer = await broker.listen()
    alarms = {"webhook_url": server.url.replace("//", "//me:p%40ss@") + "/鱼", "webhook_format": "text"}
    alarms["heartbeat_url"] = f"http://127.0.0.1:{free_port()}/{SECRET}"
    harness = LiveHarness(tmp_path, alarms=alarms, mqtt=broker.settings())
    harness.add_tank()
    harness.write_config()
    status, output, errors = await harness.cli("test-alarm")
    ((path, headers, body),) = server.got
    assert (path, headers["Title"], headers["Authorization"]) == (
        "/鱼",
        "feedctl: test",
        "Basic bWU6cEBzcw==",
    )
    assert body.startswith("shed-a, ")
    assert (await until(lambda: peer.data("_board/alarm")))[0]["kind"] == "test"
    assert status == 1
    assert "FAIL  heartbeat: The heartbeat at 127.0.0.1 cannot be reached (Connection refused)" in output
    assert SECRET not in output + errors


@in_real_time
async def test_check_warns_when_alarms_reach_nobody(tmp_path):
    assert await findings_of(config_with(tmp_path)) == {"alarms": ("warn", "Alarms reach nobody.")}


@pytest.mark.parametrize(("user", "anonymous"), [(None, True), ("shed-a", True), ("shed-a", False)])
@in_real_time
async def test_check_warns_of_commands_on_an_anonymous_broker_and_leaves_the_daemon_online(
    tmp_path, user, anonymous
):
    broker = Broker(tmp_path, {"shed-a": SECRET}, extra="allow_anonymous true" * anonymous).start()
    peer = await broker.listen(user="shed-a")
    harness = await harness_on(tmp_path, mqtt=broker.settings(user, allow_commands=True))
    await peer.online()
    findings = await findings_of(harness.daemon.farm.config)
    assert (findings["broker"][0], "commands" in findings) == ("pass", anonymous)
    await peer.ask("stop")
    assert (peer.texts("availability"), harness.meals()) == (["online"], [])
    if user:
        (tmp_path / "password").write_text("bream")
        result, words = (await findings_of(harness.daemon.farm.config))["broker"]
        assert (result, "refused the password" in words) == ("fail", True)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"mqtt": {"host": "mqtt://broker"}}, "bare name"),
        ({"mqtt": {"host": "broker:1883"}}, "bare name"),
        ({"mqtt": {"host": "a..b"}}, "bare name"),
        ({"mqtt": {"username": "a", "password": SECRET}}, "password_file"),
        ({"mqtt": {"ca_file": "ca.crt", "tls": False}}, "remove tls = false"),
        ({"page": {"host": "0.0.0.0"}}, "add a token_file"),
        ({"page": {"host": "shed.local"}}, "add a token_file"),
        ({"alarms": {"webhook_url": f"ntfy.example/{SECRET}"}}, "https://"),
        ({"alarms": {"webhook_url": f"https://me:{SECRET}/x"}}, "https://"),
    ],
)
@in_real_time
async def test_a_bad_setting_names_its_fix_and_no_secret(tmp_path, settings, named):
    with pytest.raises(BadValueError, match=named) as refusal:
        config_with(tmp_path, **settings)
    assert SECRET not in str(refusal.value)


@in_real_time
async def test_fleet_shows_every_board_and_marks_the_silent_ones(tmp_path):
    broker = Broker(tmp_path).start()
    peer = await broker.listen()
    harness = LiveHarness(tmp_path, mqtt=broker.settings())
    harness.add_tank()
    await harness.start()
    await peer.online()
    long_ago = (datetime.now(UTC) - timedelta(hours=1)).isoformat()
    left = {
        "dead/availability": "offline",
        "dead/t1/state": {"state": "idle\x1b[2J", "fed_today_g": 12, "alarm_kinds": "jam"},
        "dead/t2/state": "not JSON",
        "no-will/availability": "online",
        "no-will/board": {"time": long_ago},
    }
    for topic, payload in left.items():
        peer.send(f"feedctl/{topic}", payload, retain=True)
    rows = await harness.json("fleet")
    assert [(row["unit"], row["status"], row["alarms"]) for row in rows] == [
        ("dead", "offline", ["t1: jam"]),
        ("no-will", "silent", []),
        ("shed-a", "online", []),
    ]
    assert (rows[2]["tanks"], rows[2]["ration_today_g"]) == ({"t1": "idle"}, 140)
    _, table, _ = await harness.cli("fleet", "--host", "127.0.0.1", "--port", broker.port)
    assert "SILENT" in table
    assert "\x1b" not in table
    assert peer.texts("availability") == ["online"]


@in_real_time
async def test_a_weekly_summary_is_sent_once_on_its_day_or_as_soon_after_as_the_daemon_runs(tmp_path):
    server = await WebServer().start()
    harness = await harness_on(tmp_path, alarms={"webhook_url": server.url, "weekly_summary": "Tuesday"})
    await harness.ask("hand-feed", tank="t1", grams=120)
    await harness.ask("stock", tank="t1", change="deaths", count=2)

    def summaries():
        return [one for *_, body in server.got if (one := json.loads(body))["kind"] == "weekly_summary"]

    for when, count in ("03-02T06:50", 0), ("03-02T07:10", 1), ("03-03T09:00", 1), ("03-11T09:00", 2):
        await harness.stop()
        harness.host.set_clock(f"2027-{when}+08:00")
        await harness.start()
        await until(lambda count=count: len(summaries()) >= count)
    assert [one["id"] for one in summaries()] == ["summary-2027-03-02", "summary-2027-03-09"]
    assert summaries()[0]["message"].startswith(
        "2027-02-23 to 2027-03-01: 120 g fed, 2 deaths.\nt1: 120 g fed"
    )
