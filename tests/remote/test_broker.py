"""The daemon against a real Mosquitto."""

import asyncio
import signal
import sqlite3
import time

import pytest

from feedctl.remote import outbox
from feedctl.remote.adapters import ADAPTERS
from feedctl.remote.mqtt import bridge, link
from feedctl.store.ledger import OutboxMessage, read_ledger
from harness import Harness, LiveHarness, in_real_time, until
from remote.peers import UNIT, Broker, harness_on, make_certificate, messages

USERS = {"shed-a": "pike-perch-7731", "reader": "roach"}


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(bridge, "RETRY_S", (0.1,))
    monkeypatch.setattr(bridge, "REFUSED_RETRY_S", 0.1)


@in_real_time
async def test_a_meal_is_told_from_start_to_end_and_a_stop_says_offline(tmp_path):
    broker = Broker(tmp_path).start()
    peer = await broker.listen()
    harness = await harness_on(tmp_path, mqtt=broker.settings())
    await peer.online()
    meal = await harness.ask("feed", tank="t1")
    await until(lambda: any(one["meal_g"] for one in peer.data("t1/telemetry")))
    await harness.stop()
    await until(lambda: peer.texts("availability") == ["online", "offline"])
    (told,) = peer.data("t1/meal")
    assert (told["id"], told["reason"], told["grams"]) == (meal["id"], "shut down", harness.meals()[0].grams)
    assert peer.data("t1/alarm")[0]["kind"] == "meal_cut"
    assert read_ledger(harness.state_dir, OutboxMessage) == []
    for kind in "state", "telemetry", "meal", "alarm":
        for data in peer.data(f"t1/{kind}"):
            assert data["time"].endswith("+08:00")
            assert not any(isinstance(value, dict | list) for value in data.values())
    late = await broker.listen(f"{UNIT}/#")
    await until(lambda: len(late.heard) == 3)
    assert late.texts("availability") == ["offline"]
    assert late.data("t1/state")[0]["fed_today_g"] == pytest.approx(told["grams"], abs=0.06)


@in_real_time
async def test_meals_outlast_an_outage_and_a_restart_over_tls_with_a_password(tmp_path):
    broker = Broker(tmp_path, USERS, tls=True)
    harness = await harness_on(tmp_path, mqtt=broker.settings("shed-a"))
    await until(lambda: messages(harness, "broker"))
    await harness.ask("feed", tank="t1", grams=0.5, fixed=True)
    await harness.meal_ends(every_s=0.05)
    for grams in 1, 2:
        await harness.ask("hand-feed", tank="t1", grams=grams)
        await harness.restart()
    await harness.ask("hand-feed", tank="t1", grams=3)
    await asyncio.sleep(0.3)
    (tmp_path / "password").unlink()  # holds the daemon back until we are listening
    peer = await broker.start().listen(user="reader")
    broker.settings("shed-a")
    await until(lambda: len(peer.data("t1/meal")) == 4)
    assert [one["id"] for one in peer.data("t1/meal")] == [meal.id for meal in harness.meals()]
    await until(lambda: not read_ledger(harness.state_dir, OutboxMessage) and not messages(harness, "broker"))


@in_real_time
async def test_a_dead_broker_is_one_alarm_and_one_log_line_and_a_killed_daemon_leaves_its_will(tmp_path):
    broker = Broker(tmp_path, USERS)
    harness = LiveHarness(tmp_path, mqtt=broker.settings(username="shed-a"))
    harness.add_tank()
    (tmp_path / "mqtt-password").write_text(USERS["shed-a"])
    await harness.start(CREDENTIALS_DIRECTORY=str(tmp_path))
    await asyncio.sleep(1.7)  # three attempts
    (line,) = [line for line in harness.log() if "broker" in str(line)]
    assert "cannot be reached (Connection refused)" in line["message"]
    peer = await (await broker.start().listen(user="reader")).online()
    await until(lambda: [one["state"] for one in peer.data("_board/alarm")] == ["raised", "cleared"])
    await harness.stop(signal.SIGKILL)
    await until(lambda: peer.texts("availability") == ["online", "offline"], 2)
    assert USERS["shed-a"] not in harness.log_path.read_text() + str([one.payload for one in peer.heard])


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ("password", "refused the password of 'shed-a'"),
        ("no password", "refused to connect without a password"),
        ("authority", "certificate that is not trusted (self"),
        ("host", "certificate that is not trusted (Hostname mismatch"),
        ("not pem", "is not PEM"),
        ("no tls", "set tls = true"),
    ],
)
@in_real_time
async def test_a_wrong_password_or_certificate_is_named(tmp_path, fault, named):
    broker = Broker(tmp_path, USERS, tls=True).start()
    (tmp_path / "wrong").write_text("bream")
    changes = {
        "password": {"password_file": "wrong"},
        "no password": {"username": None, "password_file": None},
        "authority": {"ca_file": str(make_certificate(tmp_path, "other")[0])},
        "host": {"host": "localhost"},
        "not pem": {"ca_file": "wrong"},
        "no tls": {"ca_file": None},
    }
    harness = await harness_on(tmp_path, mqtt=broker.settings("shed-a", **changes[fault]))
    (message,) = await until(lambda: messages(harness, "broker"))
    assert named in message
    assert "bream" not in message


@in_real_time
async def test_a_meal_that_the_acl_refuses_is_kept_until_the_acl_is_mended(tmp_path):
    acl = tmp_path / "acl"
    acl.write_text(f"topic readwrite #\ntopic deny {UNIT}/t1/meal\n")
    broker = Broker(tmp_path, acl=acl).start()
    peer = await broker.listen()
    harness = await harness_on(tmp_path, mqtt=broker.settings())
    await harness.ask("hand-feed", tank="t1", grams=5)
    (message,) = await until(lambda: messages(harness, "broker"))
    assert f"publish to {UNIT}/t1/meal (Not authorized); check its ACL" in message
    await asyncio.sleep(0.3)
    acl.write_text("topic readwrite #\n")
    broker.process.send_signal(signal.SIGHUP)
    await until(lambda: peer.data("t1/meal") and not messages(harness, "broker"))
    assert harness.alarm_events("broker") == ["raised", "cleared"]
    assert peer.texts("availability") == ["online"]


@in_real_time
async def test_an_alarm_gets_out_when_the_disk_has_failed(tmp_path):
    broker = Broker(tmp_path).start()
    peer = await broker.listen()
    harness = await harness_on(tmp_path, mqtt=broker.settings())
    await peer.online()
    harness.host.disk_error = sqlite3.OperationalError("disk I/O error")
    harness.daemon.farm.tanks["t1"].state.set_hopper(100)
    await until(lambda: [one["kind"] for one in peer.data("_board/alarm")] == ["ledger"])
    await until(lambda: peer.data("board")[-1]["alarm_kinds"] == "ledger")
    harness.host.disk_error = None


@in_real_time
async def test_a_full_outbox_drops_its_oldest(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_MESSAGES", 3)
    harness = await harness_on(tmp_path, mqtt=Broker(tmp_path).settings())
    await until(lambda: messages(harness, "broker"))
    given = [(await harness.ask("hand-feed", tank="t1", grams=1))["id"] for _ in range(5)]
    assert [one.id for one in read_ledger(harness.state_dir, OutboxMessage)] == [
        f"mqtt/{key}" for key in given[2:]
    ]


@in_real_time
async def test_a_frozen_broker_holds_up_neither_a_stop_nor_a_start(tmp_path):
    broker = Broker(tmp_path).start()
    peer = await broker.listen()
    harness = await harness_on(tmp_path, mqtt=broker.settings())
    await peer.online()
    broker.process.send_signal(signal.SIGSTOP)
    await harness.ask("hand-feed", tank="t1", grams=5)
    started_s = time.monotonic()
    await harness.restart()
    await harness.stop()
    assert time.monotonic() - started_s < 4  # one attempt to connect would take 5 s
    assert len(read_ledger(harness.state_dir, OutboxMessage)) == 1


@in_real_time
async def test_a_broker_that_leaves_a_meal_unanswered_is_an_alarm_until_it_takes_it(tmp_path, monkeypatch):
    broker = Broker(tmp_path).start()
    peer = await broker.listen()
    harness = await harness_on(tmp_path, mqtt=broker.settings(discovery=False))
    await peer.online()
    monkeypatch.setattr(link, "ANSWER_S", 0.3)  # well before the link is given up as dead
    broker.process.send_signal(signal.SIGSTOP)
    await harness.ask("hand-feed", tank="t1", grams=5)
    assert "does not answer when we publish" in (await until(lambda: messages(harness, "broker")))[0]
    broker.process.send_signal(signal.SIGCONT)
    await until(lambda: peer.data("t1/meal") and not messages(harness, "broker"))
    await until(lambda: not read_ledger(harness.state_dir, OutboxMessage))


@in_real_time
async def test_two_boards_of_one_name_are_told_so(tmp_path):
    broker = Broker(tmp_path).start()
    harnesses = []
    for name in "ab":
        (tmp_path / name).mkdir()
        harnesses.append(await harness_on(tmp_path / name, mqtt=broker.settings()))
    assert "another board also called 'shed-a'" in (await until(lambda: messages(harnesses[0], "broker")))[0]


@pytest.mark.parametrize("apply", ["restart", "reload"])
@in_real_time
async def test_a_tank_that_leaves_the_config_leaves_the_broker_and_a_new_one_is_announced(tmp_path, apply):
    broker = Broker(tmp_path).start()
    peer = await broker.listen()
    harness = await harness_on(tmp_path, ("t1", "t2"), mqtt=broker.settings())
    await until(lambda: any("_t2/config" in one.topic for one in peer.heard))
    del harness.settings["tanks"]["t2"]
    harness.add_tank("t3", fish_count=35)
    await getattr(harness, apply)()
    await until(lambda: any("_t3/config" in one.topic for one in peer.heard) and peer.data("t3/state"))
    await until(lambda: sum(not one.payload and "t2" in one.topic for one in peer.heard) == 2)


@in_real_time
async def test_water_and_inhibits_come_from_the_broker(tmp_path):
    broker = Broker(tmp_path).start()
    peer = await broker.listen()
    peer.send("pond/do", "7.9", retain=True)
    probe = {
        "do_mg_l": "pond/do",
        "water_temp_c": {"topic": "tele/pond/SENSOR", "key": "DS18B20.Temperature"},
    }
    loop = {"probes": ["pond"], "inhibit_topic": "stat/pump/POWER", "inhibit_when": "off"}
    harness = Harness(
        tmp_path, adapters=ADAPTERS, mqtt=broker.settings(), mqtt_probes={"pond": probe}, loops={"a": loop}
    )
    harness.add_tank(loop="a")
    await harness.start()
    await peer.online()
    water = harness.daemon.farm.water
    peer.send("tele/pond/SENSOR", {"Time": "2027-03-01T07:00:00", "DS18B20": {"Temperature": 24.5}})
    assert await until(lambda: water.levels("t1")) == {"water_temp_c": 24.5}  # the stored oxygen is stale
    peer.send("pond/do", "7,5", retain=True)
    await until(lambda: water.levels("t1").get("do_mg_l") == 7.5)
    for payload, inhibited in ("OFF", True), ("unavailable", True), ({"state": "ON"}, False), ("0", True):
        peer.send("stat/pump/POWER", payload)
        peer.send("pond/do", "unavailable")
        await asyncio.sleep(0.15)
        await until(lambda: ("inhibited" in water.verdict("t1").detail) == inhibited)  # noqa: B023
    assert water.levels("t1")["do_mg_l"] == 7.5
