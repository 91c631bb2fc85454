"""What the first release stored opens whole.

`first_release/` was written by commit 0b2384d, and must never be written again by newer code. Its daemon fed two
simulated tanks from 2 November 2026 until 09:58 the next day. `backup.zip` was taken just before it stopped,
and `printed.json` has the stored facts as its commands then printed them.
"""

import asyncio
import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from feedctl.cli import build_app
from feedctl.control.quantities import Quantity
from feedctl.remote.api import local_api
from feedctl.sim.devices import VirtualScrew
from feedctl.store.readings import read_series
from harness import Harness, hurried
from virtual_relay import VirtualRelay

FIXTURE = Path(__file__).with_name("first_release")
PRINTED = json.loads((FIXTURE / "printed.json").read_text("utf-8"))
for tank in PRINTED["status"]["tanks"].values():  # they have since grown by a day's feed
    tank["fish_weight_g"] = pytest.approx(1.015 * tank["fish_weight_g"], rel=0.01)
SCREW_SERIAL = 40433
SCREW_G_S = 3.5  # as it was calibrated; the config says 5
OPTIONS = {"report": ["--from", "2026-10-25", "--to", "2026-11-03"]}


def run(*arguments):
    result = CliRunner().invoke(build_app(arguments[0]), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def prints(folder, command):
    config = folder / "feedctl.toml"
    return json.loads(run(*command.split(), *OPTIONS.get(command, []), "--json", "--config", config))


def only_keys_of(old, new):
    """A newer feedctl may print more."""
    if isinstance(old, dict):
        return {key: only_keys_of(value, new[key]) for key, value in old.items()}
    return [only_keys_of(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def assert_prints_as_before(folder, *commands):
    for command in commands:
        assert only_keys_of(PRINTED[command], prints(folder, command)) == PRINTED[command], command


@pytest.fixture(params=["state folder", "backup"])
def folder(request, tmp_path):
    shutil.copy(FIXTURE / "feedctl.toml", tmp_path)
    if request.param == "backup":
        run("restore", FIXTURE / "backup.zip", "--config", tmp_path / "feedctl.toml")
    else:
        shutil.copytree(FIXTURE / "state", tmp_path / "state")
    return tmp_path


class OldFarm(Harness):
    """The fixture's own config, with virtual devices behind its ports."""

    def __init__(self, folder):
        super().__init__(folder, start="2026-11-03T10:00+08:00", adapters=[local_api])
        self.screw, self.relay = VirtualScrew(lambda speed: SCREW_G_S * speed / 255), VirtualRelay(2.0)
        self.screw.serial = SCREW_SERIAL
        self.add_tank("t1", motor=self.screw)
        self.add_tank("t2", motor=self.relay)
        open_port = self.host.open_port
        self.host.open_port = lambda name, *rest: open_port(str(folder / Path(name).name), *rest)

    def write_config(self):
        return self.config_path


def test_its_records_open_with_the_daemon_down(folder):
    assert_prints_as_before(folder, "history", "report", "stock list")
    assert (
        only_keys_of(
            installed := PRINTED["models list"]["installed"], prints(folder, "models list")["installed"]
        )
        == installed
    )
    times, oxygen = read_series(folder / "state", "t1", Quantity.OXYGEN)
    assert (times[0], list(oxygen)) == (1_792_886_400, [7.4, 7.8] * 7)


def test_its_recording_replays(folder):
    (recording,) = (folder / "state/recordings/t1").iterdir()
    replay = json.loads(run("replay", recording, "--json"))
    assert only_keys_of(PRINTED["replay"], replay) == PRINTED["replay"]
    assert replay["decisions"]


@hurried
async def test_a_daemon_goes_on_with_its_pause_treatment_calibration_and_model(folder):
    farm = OldFarm(folder)
    await farm.start()
    await asyncio.sleep(5)
    await asyncio.to_thread(assert_prints_as_before, folder, "status", "history", "stock list", "models list")
    assert farm.screw.grams == 0  # the morning's meal is not served again

    asyncio.get_running_loop().skip(22 * 3600 - 30)
    await farm.pass_time(120)
    await farm.meal_ends(len(PRINTED["history"]) + 2)
    meal = [one for one in await asyncio.to_thread(prints, folder, "history") if one["tank"] == "t1"][-1]
    assert (meal["slot"], meal["ration_g"], meal["note"]) == ("2026-11-04 08:00", 35, "Salt bath")
    assert farm.screw.grams == pytest.approx(meal["grams"], rel=0.03)
    assert 30 < farm.screw.grams <= 35
    assert farm.relay.grams == 0


def test_its_records_are_listed_and_each_can_be_undone(folder):
    listed = prints(folder, "records")
    assert {one["kind"] for one in listed} == {"stock", "hand feed", "refill", "treatment"}
    for one in listed:
        prints(folder, f"undo {one['id']}")
    assert [one["undone"] for one in prints(folder, "records")] == [True] * len(listed)
