"""A slow, full or damaged disk."""

import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest

from feedctl.control.records import Reason
from feedctl.errors import FeedctlError
from feedctl.store.files import StateInUseError, lock_state
from feedctl.store.recordings import TRACE_FILE, folder_of
from harness import Harness, hurried, until

FULL = sqlite3.OperationalError("database or disk is full")


@hurried
async def test_a_hung_disk_stops_the_feed_at_the_reservation_and_never_delays_a_stop(tmp_path):
    harness = Harness(tmp_path)
    screw = harness.add_tank(policy="timer").feeder
    other = harness.add_tank("t2", policy="timer").feeder
    await harness.start()
    await harness.ask("feed", tank="t1")
    await harness.ask("feed", tank="t2")
    await asyncio.sleep(5)
    harness.host.disk_delay_s = 60
    await asyncio.sleep(1.5)
    async with asyncio.timeout(0.05):
        await harness.ask("stop", tank="t2")
    assert not other.running
    await asyncio.sleep(15)
    assert not screw.running
    assert screw.grams <= harness.meals("t1")[0].grams
    assert "ledger" in harness.alarms()
    harness.host.disk_delay_s = 0
    await harness.meal_ends(2)
    assert harness.meals("t1")[0].reason is Reason.LEDGER_FAULT


@hurried
async def test_a_meal_that_a_slow_disk_left_well_short_is_not_passed_off_as_whole(tmp_path):
    harness = Harness(tmp_path)
    screw = harness.add_tank(policy="timer", daily_ration_g=19).feeder
    await harness.start()
    await harness.ask("feed", tank="t1")
    harness.host.disk_delay_s = 4.9
    meal = await harness.meal_ends()
    assert (meal.reason, harness.alarms()) == (Reason.LEDGER_FAULT, {"meal_cut"})
    assert screw.grams < 14


@hurried
async def test_a_full_disk_gives_no_feed_raises_alarms_and_loses_no_record(tmp_path):
    harness = Harness(tmp_path)
    screw = harness.add_tank(policy="timer", meals=["08:00", "16:00"], daily_ration_g=8).feeder
    await harness.start()
    harness.host.disk_error = FULL
    await harness.pass_time(3 * 3600)
    assert screw.grams == 0
    assert harness.alarms() == {"ledger", "meal_missed"}
    harness.host.disk_error = None
    assert (await harness.meal_ends()).reason is Reason.LEDGER_FAULT
    assert harness.alarm_events("ledger") == ["raised", "cleared"]


@hurried
async def test_a_ledger_that_cannot_be_opened_is_an_alarm_and_is_tried_again(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank()
    harness.host.disk_error = FULL
    await harness.start()
    await asyncio.sleep(30)
    assert harness.alarm_events("ledger") == ["raised"]
    assert "WATCHDOG=1" in harness.host.notices
    with pytest.raises(FeedctlError, match="cannot be opened"):
        await harness.ask("feed", tank="t1")
    harness.host.disk_error = None
    await until(lambda: harness.daemon.farm.tanks, 30)
    await harness.ask("feed", tank="t1")
    assert harness.alarm_events("ledger") == ["raised", "cleared"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: b"junk" * 3000,
        lambda whole: whole[:9000],
        lambda whole: whole[:4096] + b"\xff" * 8192 + whole[12288:],
    ],
)
@hurried
async def test_a_damaged_ledger_is_kept_and_today_counts_as_fed(tmp_path, damage):
    harness = Harness(tmp_path)
    screw = harness.add_tank(policy="timer", meals=["08:00"], daily_ration_g=8).feeder
    await harness.start()
    await harness.stop()
    ledger = harness.state_dir / "ledger.sqlite3"
    ledger.write_bytes(damaged := damage(ledger.read_bytes()))
    await harness.start()
    await harness.restart()
    assert (harness.state_dir / "ledger.sqlite3.damaged-1").read_bytes() == damaged
    assert harness.alarm_events("ledger_lost") == ["raised"]
    await harness.pass_time(12 * 3600, step_s=1200)
    assert screw.grams == 0
    await harness.pass_time(14 * 3600, step_s=1200)
    assert screw.grams > 7.9
    assert harness.alarms() == set()


def delete_ledger(harness, parts="*"):
    for file in harness.state_dir.glob(f"ledger.sqlite3{parts}"):
        file.unlink()


@pytest.mark.parametrize("recorded", [False, True])
@hurried
async def test_a_ledger_that_has_gone_by_the_start_is_a_loss_and_today_counts_as_fed(tmp_path, recorded):
    harness = Harness(tmp_path, start="2027-03-01T08:00+08:00", recording={"enabled": recorded})
    screw = harness.add_tank(policy="timer", meals=["08:00"], daily_ration_g=8).feeder
    await harness.start()
    assert harness.alarms() == set()
    await harness.meal_ends()
    await harness.stop()
    delete_ledger(harness)
    if recorded:  # as in a folder of the first release
        (harness.state_dir / "in-use").unlink(missing_ok=True)
    await harness.start()
    await harness.pass_time(2 * 3600)
    assert screw.grams < 8.1
    assert harness.alarm_events("ledger_lost") == ["raised"]


@pytest.mark.parametrize(
    "lose",
    [
        delete_ledger,
        lambda harness: delete_ledger(harness, ""),
        lambda harness: delete_ledger(harness, "-wal"),
        lambda harness: shutil.rmtree(harness.state_dir),
    ],
)
@hurried
async def test_a_ledger_that_goes_in_mid_meal_is_an_alarm_and_is_written_again_whole(tmp_path, lose):
    harness = Harness(tmp_path, start="2027-03-01T08:00+08:00")
    screw = harness.add_tank(policy="timer", meals=["08:00", "09:00"], daily_ration_g=16).feeder
    harness.add_tank("t2")
    await harness.start()
    await harness.ask("pause", tank="t2")
    await until(lambda: screw.grams > 1)
    lose(harness)
    await until(lambda: "ledger_lost" in harness.alarms(), 3)
    with pytest.raises(StateInUseError), lock_state(harness.state_dir):
        pass
    await harness.meal_ends()
    await harness.restart()
    await harness.pass_time(2 * 3600)
    assert [meal.grams for meal in harness.meals()] == pytest.approx([8, 8], abs=0.2)
    assert screw.grams == pytest.approx(16, abs=0.3)
    assert (await harness.status("t2"))["state"] == "paused"
    assert harness.alarm_events("ledger_lost") == ["raised"]


@pytest.mark.parametrize("boots_in_1970", [False, True])
@pytest.mark.parametrize("at", ["08:00", "23:40"])
@hurried
async def test_a_lost_ledger_does_not_serve_a_meal_again_past_midnight_or_a_wrong_clock(
    tmp_path, at, boots_in_1970
):
    harness = Harness(tmp_path, start=f"2027-03-01T{at}+08:00")
    screw = harness.add_tank(policy="timer", meals=[at], daily_ration_g=8).feeder
    await harness.start()
    await harness.meal_ends()
    await harness.stop()
    (harness.state_dir / "ledger.sqlite3").write_bytes(b"junk")
    right_s = harness.host.offset_s
    harness.host.offset_s, harness.host.synced = (9000, False) if boots_in_1970 else (right_s, True)
    await harness.start()
    await asyncio.sleep(30)
    harness.host.offset_s, harness.host.synced = right_s, True
    await harness.pass_time(2 * 3600)
    assert screw.grams < 8.1


@hurried
async def test_a_ledger_from_a_newer_version_is_refused_untouched(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank()
    await harness.start()
    await harness.stop()
    with closing(sqlite3.connect(harness.state_dir / "ledger.sqlite3")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(FeedctlError, match="newer feedctl"):
        await harness.start()
    assert not list(harness.state_dir.glob("*damaged*"))


@hurried
async def test_the_ledger_syncs_every_commit(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank()
    await harness.start()
    assert harness.daemon.farm.context.writer.ledger._db.execute("PRAGMA synchronous").fetchone()[0] == 2


@hurried
async def test_a_recorded_trace_replays_and_a_disk_that_refuses_recordings_ends_no_meal(tmp_path):
    from feedctl.analysis.trace import read_trace

    harness = Harness(tmp_path)
    harness.add_tank(policy="timer")
    await harness.start()
    await harness.ask("feed", tank="t1", grams=20)
    meal = await harness.meal_ends()
    await asyncio.sleep(1)
    assert read_trace(folder_of(harness.state_dir, meal) / TRACE_FILE).rate_g_s.sum() / 10 == pytest.approx(
        20, rel=0.05
    )
    (harness.state_dir / "recordings").rename(tmp_path / "gone")
    (harness.state_dir / "recordings").touch()
    await harness.ask("feed", tank="t1", grams=4, again=True)
    assert (await harness.meal_ends(2)).reason is Reason.RATION
    assert harness.alarms() == set()


@hurried
async def test_a_later_migration_keeps_the_meals_and_one_that_fails_changes_nothing(tmp_path, monkeypatch):
    from feedctl.store import ledger

    harness = Harness(tmp_path)
    harness.add_tank(policy="timer")
    await harness.start()
    await harness.ask("feed", tank="t1", grams=2)
    meal = await harness.meal_ends()
    await harness.stop()
    released, adding = ledger._migrations(), "ALTER TABLE meals ADD COLUMN extra TEXT;"
    monkeypatch.setattr(ledger, "_migrations", lambda: [*released, f"{adding} DELETE FROM meals; NOT SQL;"])
    with pytest.raises(FeedctlError, match="cannot be read"):
        harness.meals()
    monkeypatch.setattr(ledger, "_migrations", lambda: [*released, adding])
    assert harness.meals() == harness.meals() == [meal]


@hurried
async def test_the_gap_after_a_crash_runs_from_the_last_feed_and_not_from_the_last_reservation(tmp_path):
    harness = Harness(tmp_path)
    rig = harness.add_tank(daily_ration_g=14)  # so small that one reservation covers minutes of a blind meal
    rig.sensors[0].silent = True
    await harness.start()
    await harness.ask("feed", tank="t1")
    await until(lambda: rig.feeder.grams > 4, within_s=200)
    harness.host.disk_error = OSError("no power")
    await harness.stop()
    harness.host.disk_error = None
    await harness.start()
    await harness.pass_time(rig.feeder.stopped_s + 1795 - rig.feeder.now_s())
    with pytest.raises(FeedctlError, match="too recent"):
        await harness.ask("feed", tank="t1")
    await asyncio.sleep(40)
    await harness.ask("feed", tank="t1")
