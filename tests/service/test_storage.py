"""A disk that is filling, a damaged readings file, and a backup that holds too much."""

import asyncio
import shutil
import zipfile
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from feedctl.control.quantities import Quantity
from feedctl.errors import FeedctlError
from feedctl.store.backup import back_up, restore_from
from feedctl.store.readings import add_readings, daily_figures
from harness import Harness, hurried, until


@pytest.fixture
def disk(monkeypatch):
    usage = SimpleNamespace(free=10e9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    return usage


async def fed_yard(folder, meals=1):
    harness = Harness(folder)
    harness.add_tank(policy="timer")
    await harness.start()
    for count in range(1, meals + 1):
        await feed(harness, count)
    return harness


async def feed(harness, count):
    await harness.ask("feed", tank="t1", grams=2, again=True)
    await harness.meal_ends(count)
    await asyncio.sleep(1)


def recorded(harness):
    return len(list(harness.state_dir.glob("recordings/*/*")))


async def told(harness):
    await harness.pass_time(310)
    return " ".join(alarm["message"] for alarm in (await harness.ask("status"))["alarms"])


@hurried
async def test_a_filling_disk_is_told_early_and_recordings_go_only_for_the_ledgers_sake(tmp_path, disk):
    harness = await fed_yard(tmp_path, meals=3)
    disk.free = 450e6
    assert "under 500 MB free" in await told(harness)
    disk.free = 154e6
    await feed(harness, 4)
    assert "not being recorded" in await told(harness)
    assert recorded(harness) == 3
    disk.free = 10e6
    assert "being deleted" in await told(harness)
    assert recorded(harness) == 0
    disk.free = 2e9
    assert await told(harness) == ""


def log_oxygen(state_dir):
    times = 1_800_000_000 + 900 * np.arange(5000)
    add_readings(state_dir, "t1", ZoneInfo("UTC"), {Quantity.OXYGEN: (times, np.full(5000, 7.0))})


DAMAGE = [lambda whole: b"junk" * 3000, lambda whole: whole[:8192] + b"\xff" * (len(whole) - 8192)]


@pytest.mark.parametrize("damage", DAMAGE)
@hurried
async def test_damaged_readings_are_told_and_kept_and_block_no_backup(tmp_path, disk, damage):
    harness = await fed_yard(tmp_path)
    await harness.stop()
    log_oxygen(harness.state_dir)
    readings = harness.state_dir / "readings.sqlite3"
    readings.write_bytes(damaged := damage(readings.read_bytes()))

    assert back_up(harness.state_dir, harness.config_path, tmp_path / "b.zip", False) == [readings]
    with zipfile.ZipFile(tmp_path / "b.zip") as archive:
        assert "ledger.sqlite3" in archive.namelist()
        assert "readings.sqlite3" not in archive.namelist()

    await harness.start()
    await until(lambda: "readings" in harness.alarms())
    assert (harness.state_dir / "readings.sqlite3.damaged-1").read_bytes() == damaged
    log_oxygen(harness.state_dir)
    assert len(daily_figures(harness.state_dir, "t1")) == 53


@pytest.mark.parametrize(
    ("name", "size", "words"),
    [
        ("models/hunger-0.onnx", 1.6e9, "over the limit of 500 MB"),
        ("models/index.json", 1.6e9, "over the limit of 500 MB"),
        ("readings.sqlite3", 3e9, "needs 3,000 MB"),
    ],
)
@hurried
async def test_a_backup_that_holds_too_much_is_refused_before_it_is_unpacked(
    tmp_path, disk, name, size, words
):
    harness = await fed_yard(tmp_path)
    await harness.stop()
    back_up(harness.state_dir, harness.config_path, tmp_path / "b.zip", False)
    with zipfile.ZipFile(tmp_path / "b.zip", "a") as archive:
        archive.writestr(name, b"")
        archive.getinfo(name).file_size = int(size)
    disk.free = 2e9
    with zipfile.ZipFile(tmp_path / "b.zip") as archive, pytest.raises(FeedctlError, match=words):
        restore_from(archive, harness.state_dir)
    assert len(harness.meals()) == 1
