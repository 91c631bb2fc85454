"""`feedctl run` as a process of its own, in real time, driven from the shell and by signals."""

import asyncio
import signal
import time

import pytest

from harness import LiveHarness, in_real_time, until
from virtual_relay import VirtualRelay


async def feeding(tmp_path, **keys):
    harness = LiveHarness(tmp_path)
    motor = harness.add_tank(policy="timer", **keys).feeder
    await harness.start()
    if not keys.get("meals"):
        assert (await harness.cli("feed", "t1"))[0] == 0
    await until(lambda: motor.grams > 2 and motor.running)
    return harness, motor


async def seconds_to_stop(motor, since_s):
    await until(lambda: not motor.running, 5, 0.01)
    await asyncio.sleep(0.7)
    assert not motor.running
    return motor.stopped_s - since_s


@in_real_time
async def test_after_sigkill_the_screw_stops_and_the_meal_is_neither_lost_nor_served_again(tmp_path):
    harness, screw = await feeding(
        tmp_path, meals=[time.strftime("%H:%M", time.gmtime(time.time() + 8 * 3600))], gap_min=1
    )
    killed_s = time.monotonic()
    await harness.stop(signal.SIGKILL)
    assert await seconds_to_stop(screw, killed_s) < 1
    grams = screw.grams
    (open_meal,) = await harness.json("history")
    assert open_meal["ended"] is None
    await harness.start()
    status, _, error = await harness.cli("feed", "t1")
    assert (status, error.count("\n")) == (1, 1)
    (meal,) = await harness.json("history")
    assert (meal["reason"], meal["id"]) == ("interrupted", open_meal["id"])
    assert grams == screw.grams <= meal["grams"] <= grams + 4 * 2
    assert "meal_cut" in (await harness.json("status"))["tanks"]["t1"]["alarm_kinds"]


@in_real_time
async def test_after_sigstop_the_screw_stops_and_after_sigcont_nothing_catches_up(tmp_path):
    harness, screw = await feeding(tmp_path)
    frozen_s = time.monotonic()
    harness.process.send_signal(signal.SIGSTOP)
    assert await seconds_to_stop(screw, frozen_s) < 1
    grams, beats = screw.grams, len(harness.notices)
    await asyncio.sleep(1.2)
    assert len(harness.notices) == beats
    harness.process.send_signal(signal.SIGCONT)
    assert (await harness.meal_ends(within_s=10)).reason == "interrupted"
    assert screw.grams == grams
    await until(lambda: harness.notices[beats:] and harness.notices[-1] == "WATCHDOG=1")


@in_real_time
async def test_stop_and_sigterm_each_stop_the_screw_within_200_ms(tmp_path):
    from feedctl.cli.client import ask

    harness, screw = await feeding(tmp_path)
    asked_s = time.monotonic()
    await asyncio.to_thread(ask, harness.config_path, "stop")
    assert await seconds_to_stop(screw, asked_s) < 0.2
    await harness.cli("feed", "t1", "--again")
    await until(lambda: screw.running)
    asked_s = time.monotonic()
    assert await harness.stop() == 0
    assert await seconds_to_stop(screw, asked_s) < 0.2
    meals = await harness.json("history")
    assert [meal["reason"] for meal in meals] == ["stopped by hand", "shut down"]
    assert screw.grams <= sum(meal["grams"] for meal in meals) <= screw.grams + 0.3


@in_real_time
async def test_a_relay_stops_at_the_end_of_its_pulse_and_halt_stops_it_sooner(tmp_path):
    harness, relay = await feeding(tmp_path, motor=VirtualRelay())
    killed_s = time.monotonic()
    await harness.stop(signal.SIGKILL)
    assert await seconds_to_stop(relay, killed_s) <= 3.05
    relay.turn(5, 100)
    assert await harness.cli("halt") == (0, "t1: stopped\n", "")
    assert not relay.running


@in_real_time
async def test_a_second_daemon_on_the_same_state_or_port_is_refused_and_the_first_goes_on(tmp_path):
    harness, screw = await feeding(tmp_path)
    status, _, error = await harness.cli("run")
    assert (status, "already running" in error, error.count("\n")) == (1, True, 1)
    harness.settings["state_dir"] = "other"
    harness.write_config()
    status, _, error = await harness.cli("run")
    assert (status, "already running" in error, error.count("\n")) == (1, True, 1)
    assert screw.running
    assert screw.starts == 1


@in_real_time
async def test_a_dead_sensor_and_a_dead_feeder_are_one_log_line_each_and_recover(tmp_path):
    harness = LiveHarness(tmp_path)
    harness.add_tank()
    await harness.start()
    for port in harness.ports.values():
        port.unplug()
    await until(lambda: len(harness.log()) == 3)
    status, output, _ = await harness.cli("check")
    assert status == 1
    assert "FAIL  t1 vibration" in output
    assert "FAIL  t1 feeder" in output
    for port in harness.ports.values():
        port.plug()
    await until(lambda: len(harness.log()) == 5)
    assert sorted((line["event"], line["kind"]) for line in harness.log()[1:]) == [
        ("alarm", "feeder"),
        ("alarm", "sensor"),
        ("alarm cleared", "feeder"),
        ("alarm cleared", "sensor"),
    ]
    assert (await harness.json("check"))["ok"]


@in_real_time
async def test_sighup_takes_a_new_config_without_ending_the_meal_and_keeps_the_old_over_a_bad_one(tmp_path):
    harness, screw = await feeding(tmp_path)

    async def reload(**keys):
        harness.settings["tanks"]["t1"] |= keys
        harness.write_config()
        harness.process.send_signal(signal.SIGHUP)
        await asyncio.sleep(1.5)

    await reload(fish_cuont=3)
    status = await harness.json("status")  # the commands work with the bad file in place
    assert "did you mean fish_count?" in status["alarms"][0]["message"]
    await reload(fish_cuont=None, daily_ration_g=99)
    assert (await harness.json("status"))["tanks"]["t1"]["ration_today_g"] == 99
    assert (screw.running, screw.starts) == (True, 1)
    await harness.cli("stop")
    await until(lambda: harness.notices.count("READY=1") == 2)
    status = await harness.json("status")
    assert (status["tanks"]["t1"]["ration_today_g"], status["alarms"]) == (99, [])
    assert status["tanks"]["t1"]["fed_today_g"] == pytest.approx(screw.grams, rel=0.02)


@in_real_time
async def test_a_backup_taken_in_mid_meal_restores_and_that_day_counts_as_fed(tmp_path):
    harness, _ = await feeding(tmp_path)
    await harness.cli("stock", "deaths", "t1", 3)
    assert (await harness.cli("backup", tmp_path / "b.zip"))[0] == 0
    assert "already running" in (await harness.cli("restore", tmp_path / "b.zip"))[2]
    await harness.cli("stock", "deaths", "t1", 10)
    await harness.stop()
    (tmp_path / "cut.zip").write_bytes((tmp_path / "b.zip").read_bytes()[:900])
    assert "nothing was changed" in (await harness.cli("restore", tmp_path / "cut.zip"))[2]
    assert (await harness.cli("restore", tmp_path / "b.zip"))[0] == 0
    assert (harness.state_dir / "ledger.sqlite3.replaced-1").exists()
    await harness.start()
    assert (await harness.json("status"))["tanks"]["t1"]["fish_count"] == 37
    assert [meal["reason"] for meal in await harness.json("history")] == ["interrupted"]
    assert "today counts as fed" in (await harness.cli("feed", "t1", "--again"))[2]


@in_real_time
async def test_with_the_daemon_down_records_and_pauses_still_work_and_feed_says_why_not(tmp_path):
    deep = tmp_path / ("a folder with a long name " * 5)
    deep.mkdir()
    harness = LiveHarness(deep)
    harness.add_tank("池 1")
    harness.write_config()
    assert await harness.json("history") == []
    assert "not running" in (await harness.cli("feed", "池 1"))[2]
    assert (await harness.cli("pause"))[1] == "Paused 池 1.\n"
    await harness.cli("hand-feed", "池 1", "--grams", 20, "--note", "[bold]x")
    assert "[bold]x" in (await harness.cli("history"))[1]
    await harness.start()
    output = (await harness.cli("status"))[1]
    assert all(words in output for words in ("paused", "20 g", "Ration from your figure"))
    assert "did you mean 池 1?" in (await harness.cli("feed", "池1"))[2]
