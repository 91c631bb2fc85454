"""A quick slice of the fault simulation, and the proof that its parts do what they say."""

import asyncio
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from random import Random

import pytest

import chaos
from chaos.checker import check
from chaos.disk import Disk
from chaos.layout import Layout, Tank
from chaos.story import Outcome, calm_down, live, run, simulate

FOLDER = Path(chaos.__file__).parent


@pytest.mark.parametrize("seed", range(4, 10))
def test_days_of_faults_break_no_promise(seed):
    outcome = simulate(seed)
    assert outcome.breaches == [], f"replay it with `PYTHONPATH=tests python -m chaos {seed}`"
    assert any(entry.what == "motor" for entry in outcome.timeline)


def test_a_seed_gives_the_same_timeline_in_any_process():
    command = [sys.executable, "-m", "chaos", "8", "--days", "2"]
    first, second = (
        subprocess.check_output(
            command, cwd=FOLDER.parent, env=os.environ | {"PYTHONHASHSEED": salt}, text=True
        )
        for salt in "12"
    )
    assert first == second
    assert first.count(" fault ") > 20


def test_the_digest_changes_with_what_the_motors_do_and_with_nothing_else():
    def digest(tank, **layout):
        world = run(partial(live, days=0.1), Layout((tank,), **layout))
        return Outcome(world.layout, world.timeline, [], world.struck, world.fired).digest

    assert digest(Tank()) == digest(Tank(), allow_commands=False) != digest(Tank(ration_g=41))


def test_the_checker_imports_nothing_from_feedctl():
    code = "import sys, chaos.checker, chaos.layout; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], cwd=FOLDER.parent, text=True).split()
    assert "chaos.checker.feed" in imported
    assert [name for name in imported if name.partition(".")[0] == "feedctl"] == []


async def meal_with_a_crash(step, how, world):
    """The daemon dies at that step of a scheduled meal, and then lives through the rest of its hour."""
    await asyncio.sleep(3.5)
    world.crash = world.steps + step, how
    await asyncio.sleep(1.5)
    await calm_down(world, quiet_s=3)
    for _ in range(2):
        await world.skip(1900)
        await calm_down(world, quiet_s=1.2)


@pytest.mark.parametrize("how", ["kill", "power cut"])
@pytest.mark.parametrize("driver", ["screw", "relay"])
def test_a_crash_at_any_step_of_a_meal_breaks_no_promise(driver, how):
    tank = Tank(driver=driver, meals=("08:00",), ration_g=7, day_cap_g=30, full_speed_g_s=2)
    layout, endings = Layout((tank,), start="2027-03-01T07:59:56"), set()
    for step in range(1, 1000):
        world = run(partial(meal_with_a_crash, step, how), layout, step)
        assert check(layout, world.timeline) == [], f"at step {step}"
        rows = {entry.data["id"]: entry.data["reason"] for entry in world.timeline if entry.what == "row"}
        assert len(rows) == 1, f"at step {step}"
        endings |= set(rows.values())
        published_s = min(entry.at_s for entry in world.timeline if entry.what == "published")
        if all(entry.at_s > published_s + 0.5 for entry in world.timeline if entry.what == "down"):
            break
    print(f"{step} steps")
    assert endings == {"interrupted", "ration given"}


@pytest.mark.parametrize(("synchronous", "kept"), [("FULL", {1}), ("NORMAL", {0, 1})])
def test_the_card_forgets_what_was_not_synced_and_nothing_else(tmp_path, synchronous, kept):
    def rows_after_a_power_cut(seed):
        path, powered = tmp_path / f"{seed}.sqlite3", True
        with Disk(lambda _: 0 if powered else sqlite3.SQLITE_IOERR).mounted() as disk:
            with closing(sqlite3.connect(path)) as db:
                db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE meals (grams)")
                db.executescript(f"PRAGMA synchronous = {synchronous}; INSERT INTO meals VALUES (5)")
                powered = False
            disk.lose_power(Random(seed))
            powered = True
            with closing(sqlite3.connect(path)) as db:
                return db.execute("SELECT count(*) FROM meals").fetchone()[0]

    assert set(map(rows_after_a_power_cut, range(12))) == kept


def test_a_days_writes_to_the_ledger_are_bounded():
    """Idle time is skipped in steps that are shorter than the time between two checkpoints."""
    layout = Layout((Tank(ration_g=500, day_cap_g=750),))
    world = run(partial(live, days=1, idle_s=600), layout)
    assert world.motors["t1"].grams > 490
    assert world.disk.bytes_written < 1_000_000
