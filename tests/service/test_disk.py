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
from harness import Yard, hurried, until

FULL = sqlite3.OperationalError("database or disk is full")


@hurried
async def test_a_hung_disk_stops_the_feed_at_the_reservation_and_never_delays_a_stop(tmp_path):
    yard = Yard(tmp_path)
    screw = yard.add_tank(policy="timer").feeder
    other = yard.add_tank("t2", policy="timer").feeder
    await yard.start()
    await yard.ask("feed", tank="t1")
    await yard.ask("feed", tank="t2")
    await asyncio.sleep(5)
    yard.host.disk_delay_s = 60
    await asyncio.sleep(1.5)
    async with asyncio.timeout(0.05):
        await yard.ask("stop", tank="t2")
    assert not other.running
    await asyncio.sleep(15)
    assert not screw.running
    assert screw.grams <= yard.meals("t1")[0].grams
    assert "ledger" in yard.alarms()
    yard.host.disk_delay_s = 0
    await yard.meal_ends(2)
    assert yard.meals("t1")[0].reason is Reason.LEDGER_FAULT


@hurried
async def test_a_meal_that_a_slow_disk_left_well_short_is_not_passed_off_as_whole(tmp_path):
    yard = Yard(tmp_path)
    screw = yard.add_tank(policy="timer", daily_ration_g=16).feeder
    await yard.start()
    await yard.ask("feed", tank="t1")
    yard.host.disk_delay_s = 4.9
    meal = await yard.meal_ends()
    assert (meal.reason, yard.alarms()) == (Reason.LEDGER_FAULT, {"meal_cut"})
    assert screw.grams < 10.5


@hurried
async def test_a_full_disk_gives_no_feed_raises_alarms_and_loses_no_record(tmp_path):
    yard = Yard(tmp_path)
    screw = yard.add_tank(policy="timer", meals=["08:00", "16:00"], daily_ration_g=8).feeder
    await yard.start()
    yard.host.disk_error = FULL
    await yard.pass_time(3 * 3600)
    assert screw.grams == 0
    assert yard.alarms() == {"ledger", "meal_missed"}
    yard.host.disk_error = None
    assert (await yard.meal_ends()).reason is Reason.LEDGER_FAULT
    assert yard.alarm_events("ledger") == ["raised", "cleared"]


@hurried
async def test_a_ledger_that_cannot_be_opened_is_an_alarm_and_is_tried_again(tmp_path):
    yard = Yard(tmp_path)
    yard.add_tank()
    yard.host.disk_error = FULL
    await yard.start()
    await asyncio.sleep(30)
    assert yard.alarm_events("ledger") == ["raised"]
    assert "WATCHDOG=1" in yard.host.notices
    with pytest.raises(FeedctlError, match="cannot be opened"):
        await yard.ask("feed", tank="t1")
    yard.host.disk_error = None
    await until(lambda: yard.daemon.farm.tanks, 30)
    await yard.ask("feed", tank="t1")
    assert yard.alarm_events("ledger") == ["raised", "cleared"]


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
    yard = Yard(tmp_path)
    screw = yard.add_tank(policy="timer", meals=["08:00"], daily_ration_g=8).feeder
    await yard.start()
    await yard.stop()
    ledger = yard.state_dir / "ledger.sqlite3"
    ledger.write_bytes(damaged := damage(ledger.read_bytes()))
    await yard.start()
    await yard.restart()
    assert (yard.state_dir / "ledger.sqlite3.damaged-1").read_bytes() == damaged
    assert yard.alarm_events("ledger_lost") == ["raised"]
    await yard.pass_time(12 * 3600, step_s=1200)
    assert screw.grams == 0
    await yard.pass_time(14 * 3600, step_s=1200)
    assert screw.grams > 7.9
    assert yard.alarms() == set()


def delete_ledger(yard, parts="*"):
    for file in yard.state_dir.glob(f"ledger.sqlite3{parts}"):
        file.unlink()


@pytest.mark.parametrize("recorded", [False, True])
@hurried
async def test_a_ledger_that_has_gone_by_the_start_is_a_loss_and_today_counts_as_fed(tmp_path, recorded):
    yard = Yard(tmp_path, start="2027-03-01T08:00+08:00", recording={"enabled": recorded})
    screw = yard.add_tank(policy="timer", meals=["08:00"], daily_ration_g=8).feeder
    await yard.start()
    assert yard.alarms() == set()
    await yard.meal_ends()
    await yard.stop()
    delete_ledger(yard)
    if recorded:  # as in a folder of the first release
        (yard.state_dir / "in-use").unlink(missing_ok=True)
    await yard.start()
    await yard.pass_time(2 * 3600)
    assert screw.grams < 8.1
    assert yard.alarm_events("ledger_lost") == ["raised"]


@pytest.mark.parametrize(
    "lose",
    [
        delete_ledger,
        lambda yard: delete_ledger(yard, ""),
        lambda yard: delete_ledger(yard, "-wal"),
        lambda yard: shutil.rmtree(yard.state_dir),
    ],
)
@hurried
async def test_a_ledger_that_goes_in_mid_meal_is_an_alarm_and_is_written_again_whole(tmp_path, lose):
    yard = Yard(tmp_path, start="2027-03-01T08:00+08:00")
    screw = yard.add_tank(policy="timer", meals=["08:00", "09:00"], daily_ration_g=16).feeder
    yard.add_tank("t2")
    await yard.start()
    await yard.ask("pause", tank="t2")
    await until(lambda: screw.grams > 1)
    lose(yard)
    await until(lambda: "ledger_lost" in yard.alarms(), 3)
    with pytest.raises(StateInUseError), lock_state(yard.state_dir):
        pass
    await yard.meal_ends()
    await yard.restart()
    await yard.pass_time(2 * 3600)
    assert [meal.grams for meal in yard.meals()] == pytest.approx([8, 8], abs=0.2)
    assert screw.grams == pytest.approx(16, abs=0.3)
    assert (await yard.status("t2"))["state"] == "paused"
    assert yard.alarm_events("ledger_lost") == ["raised"]


@pytest.mark.parametrize("boots_in_1970", [False, True])
@pytest.mark.parametrize("at", ["08:00", "23:40"])
@hurried
async def test_a_lost_ledger_does_not_serve_a_meal_again_past_midnight_or_a_wrong_clock(
    tmp_path, at, boots_in_1970
):
    yard = Yard(tmp_path, start=f"2027-03-01T{at}+08:00")
    screw = yard.add_tank(policy="timer", meals=[at], daily_ration_g=8).feeder
    await yard.start()
    await yard.meal_ends()
    await yard.stop()
    (yard.state_dir / "ledger.sqlite3").write_bytes(b"junk")
    right_s = yard.host.offset_s
    yard.host.offset_s, yard.host.synced = (9000, False) if boots_in_1970 else (right_s, True)
    await yard.start()
    await asyncio.sleep(30)
    yard.host.offset_s, yard.host.synced = right_s, True
    await yard.pass_time(2 * 3600)
    assert screw.grams < 8.1


@hurried
async def test_a_ledger_from_a_newer_version_is_refused_untouched(tmp_path):
    yard = Yard(tmp_path)
    yard.add_tank()
    await yard.start()
    await yard.stop()
    with closing(sqlite3.connect(yard.state_dir / "ledger.sqlite3")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(FeedctlError, match="newer feedctl"):
        await yard.start()
    assert not list(yard.state_dir.glob("*damaged*"))


@hurried
async def test_the_ledger_syncs_every_commit(tmp_path):
    yard = Yard(tmp_path)
    yard.add_tank()
    await yard.start()
    assert yard.daemon.farm.station.journal.ledger._db.execute("PRAGMA synchronous").fetchone()[0] == 2


@hurried
async def test_a_recorded_trace_replays_and_a_disk_that_refuses_recordings_ends_no_meal(tmp_path):
    from feedctl.analysis.trace import read_trace

    yard = Yard(tmp_path)
    yard.add_tank(policy="timer")
    await yard.start()
    await yard.ask("feed", tank="t1", grams=20)
    meal = await yard.meal_ends()
    await asyncio.sleep(1)
    assert read_trace(folder_of(yard.state_dir, meal) / TRACE_FILE).rate_g_s.sum() / 10 == pytest.approx(
        20, rel=0.05
    )
    (yard.state_dir / "recordings").rename(tmp_path / "gone")
    (yard.state_dir / "recordings").touch()
    await yard.ask("feed", tank="t1", grams=4, again=True)
    assert (await yard.meal_ends(2)).reason is Reason.RATION
    assert yard.alarms() == set()


@hurried
async def test_a_later_migration_keeps_the_meals_and_one_that_fails_changes_nothing(tmp_path, monkeypatch):
    from feedctl.store import ledger

    yard = Yard(tmp_path)
    yard.add_tank(policy="timer")
    await yard.start()
    await yard.ask("feed", tank="t1", grams=2)
    meal = await yard.meal_ends()
    await yard.stop()
    released, adding = ledger._migrations(), "ALTER TABLE meals ADD COLUMN extra TEXT;"
    monkeypatch.setattr(ledger, "_migrations", lambda: [*released, f"{adding} DELETE FROM meals; NOT SQL;"])
    with pytest.raises(FeedctlError, match="cannot be read"):
        yard.meals()
    monkeypatch.setattr(ledger, "_migrations", lambda: [*released, adding])
    assert yard.meals() == yard.meals() == [meal]


@hurried
async def test_the_gap_after_a_crash_runs_from_the_last_feed_and_not_from_the_last_reservation(tmp_path):
    yard = Yard(tmp_path)
    rig = yard.add_tank(daily_ration_g=14)  # so small that one reservation covers minutes of a blind meal
    rig.sensors[0].silent = True
    await yard.start()
    await yard.ask("feed", tank="t1")
    await until(lambda: rig.feeder.grams > 4, within_s=200)
    yard.host.disk_error = OSError("no power")
    await yard.stop()
    yard.host.disk_error = None
    await yard.start()
    await yard.pass_time(rig.feeder.stopped_s + 1795 - rig.feeder.now_s())
    with pytest.raises(FeedctlError, match="too recent"):
        await yard.ask("feed", tank="t1")
    await asyncio.sleep(40)
    await yard.ask("feed", tank="t1")
