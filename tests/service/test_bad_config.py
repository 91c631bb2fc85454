"""A typo in the config, or one port that is taken, does not stop the farm."""

import asyncio
import signal

import pytest
import serial

from feedctl.cli.client import ask
from feedctl.cli.run import halt
from feedctl.errors import FeedctlError
from harness import Harness, LiveHarness, hurried, in_real_time, until
from virtual_relay import VirtualRelay

HALF_EDITS = [
    lambda text: text + "[tanks.",
    lambda text: text.replace('"state"', '"sta'),
    lambda text: text.replace('"state"', '"sta"'),
    lambda text: text.replace("state_dir", "state_dri"),
    lambda text: text.replace('"state"', "[1]"),
    lambda text: "",
]


@hurried
async def test_a_port_that_another_program_holds_is_that_tanks_alarm_and_the_others_feed(tmp_path):
    harness = Harness(tmp_path, start="2027-03-01T08:00+08:00")
    held, free = (
        harness.add_tank(name, policy="timer", meals=["08:00"], daily_ration_g=8).feeder
        for name in ("t1", "t2")
    )
    with serial.Serial(str(tmp_path / "t1-feeder"), exclusive=True):
        await harness.start()
        await harness.meal_ends()
        await until(lambda: harness.alarms())
        assert (held.grams, free.grams) == pytest.approx((0, 8), abs=0.2)
        (alarm,) = (await harness.status())["alarms"]
        assert "in use by another program" in alarm["message"]
    await harness.meal_ends(2)
    assert held.grams == pytest.approx(8, abs=0.2)


@hurried
async def test_a_second_daemon_on_all_the_same_ports_does_not_start(tmp_path):
    first = Harness(tmp_path)
    first.add_tank()
    await first.start()
    second = Harness(tmp_path, tanks=first.settings["tanks"], state_dir="other")
    with pytest.raises(FeedctlError, match="second feedctl"):
        await second.start()


@pytest.mark.parametrize("error", [RecursionError, MemoryError, KeyError])
@hurried
async def test_whatever_loading_a_config_throws_is_an_alarm_and_the_daemon_goes_on(tmp_path, error):
    def load():
        raise error

    harness = Harness(tmp_path)
    harness.add_tank()
    await harness.start()
    harness.daemon.reload(load)
    await until(lambda: harness.alarms() == {"config"})
    await harness.ask("feed", tank="t1")


@in_real_time
async def test_with_a_half_edited_config_the_daemon_is_still_obeyed_and_starts_on_the_last_good(tmp_path):
    harness = LiveHarness(tmp_path)
    relay = harness.add_tank(policy="timer", motor=VirtualRelay()).feeder
    await harness.start()
    path, good = harness.config_path, harness.config_path.read_text()
    for edit in HALF_EDITS:
        path.write_text(edit(good))
        for verb in ("status", "stop", "pause", "resume"):
            assert await asyncio.to_thread(ask, path, verb)
    await asyncio.to_thread(ask, path, "feed", tank="t1")
    await until(lambda: relay.running)
    await asyncio.to_thread(halt, path)
    assert not relay.running

    await harness.stop(signal.SIGKILL)
    path.unlink()
    relay.turn(30, 100)
    await asyncio.to_thread(halt, path)
    assert not relay.running
    assert (await harness.cli("pause"))[:2] == (0, "Paused t1.\n")

    harness.settings["tanks"]["t1"]["fish_cuont"] = 3
    await harness.start()
    status = await asyncio.to_thread(ask, path, "status")
    assert "did you mean fish_count?" in status["alarms"][0]["message"]
    assert status["tanks"]["t1"]["state"] == "paused"


def test_a_broken_config_that_never_ran_is_refused_and_takes_no_other_files_copy(tmp_path):
    from feedctl.store.last_good import ConfigFile

    tank = 'species = "largemouth-bass"\nfish_count = 40\nfish_weight_g = 150\npellet_mm = 5\nmeals = []\n'
    text = f'timezone = "UTC"\nstate_dir = "."\n[tanks.t1]\n{tank}feeder.port = "{tmp_path}/feeder"\n'
    ran, other = ConfigFile(tmp_path / "ran.toml"), ConfigFile(tmp_path / "other.toml")
    ran.path.write_text(text)
    ran.keep(ran.load())
    for file in (ran, other):
        file.path.write_text(text + "[")
    assert list(ran.load_or_last_good()[0].tanks) == ["t1"]
    with pytest.raises(FeedctlError, match="not valid TOML"):
        other.load_or_last_good()
