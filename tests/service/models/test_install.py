"""`feedctl models install`, `list` and `rollback`, against the real daemon."""

import asyncio
import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

from feedctl.errors import FeedctlError
from feedctl.inference.session import identity_of, load_model, shipped
from feedctl.service.commands import Origin
from feedctl.service.events import Topic
from feedctl.store import models
from harness import LiveHarness, hurried, in_real_time, until
from service.models.model_files import Shed, dawdling, followed_by, like_shipped, shelve, times

SHIPPED = models.shipped_file("vibration").id


def cardless():
    model = onnx.load(shipped("vibration"))
    del model.metadata_props[:]
    return model.SerializeToString()


def with_another_input():
    def change(graph):
        graph.input.append(helper.make_tensor_value_info("wind", onnx.TensorProto.FLOAT, [1, 3]))

    return like_shipped(
        "vibration", change=change, inputs=load_model("vibration").card.inputs | {"wind": (3,)}
    )


def nan_in_still_water():
    nodes = [
        helper.make_node("ReduceSum", ["recent"], ["sum"], keepdims=0),
        helper.make_node("Div", ["sum", "sum"], ["one"]),
        helper.make_node("Mul", ["x", "one"], ["y"]),
    ]
    return like_shipped("vibration", change=followed_by(*nodes))


TWO_ANSWERS = followed_by(helper.make_node("Concat", ["x", "x"], ["y"], axis=1))
BAD = {
    "truncated": ("vibration", lambda: like_shipped("vibration")[:-5000], "damaged or is not an ONNX"),
    "cardless": ("vibration", cardless, "no feedctl model card"),
    "of another kind": ("vibration", lambda: like_shipped("ration"), "is a ration model"),
    "other inputs": ("vibration", with_another_input, "but feedctl gives"),
    "other outputs": ("ration", lambda: like_shipped("ration", change=TWO_ANSWERS), r"shape \(2,\)"),
    "not a number": ("ration", lambda: like_shipped("ration", change=times(np.nan)), "not numbers"),
    "not a number in still water": ("vibration", nan_in_still_water, "not numbers"),
    "too few labels": ("hunger", lambda: like_shipped("hunger", labels=("a", "b")), "each label"),
    "slow": (
        "vibration",
        lambda: like_shipped("vibration", change=dawdling(100_000)),
        "too slow for this board: it takes",
    ),
    "endless": ("vibration", lambda: like_shipped("vibration", change=dawdling(2**62)), "gave no answer"),
}


async def shed_of(folder, *tanks, **keys):
    shed = Shed(folder)
    for tank in tanks or ["t1"]:
        shed.add_tank(tank, **keys)
    await shed.start()
    return shed


async def forecasts_of_a_meal(shed):
    shed.events.clear()
    await shed.ask("feed", tank="t1", grams=20, again=True)
    await until(lambda: not shed.daemon.farm.feeding, 600, 1)
    return {event.data["forecast_um"] for event in shed.events if event.topic is Topic.TELEMETRY} - {None}


@hurried
async def test_a_bad_file_is_refused_and_the_old_one_keeps_running(tmp_path):
    old = shelve(tmp_path / "state", "vibration", like_shipped("vibration", 7))
    shed = await shed_of(tmp_path)
    stored = {path: path.read_bytes() for path in (shed.state_dir / "models").iterdir()}
    for fault, (name, make, words) in BAD.items():
        with pytest.raises(FeedctlError, match=words):
            await shed.cli("models", "install", name, shed.file(make(), f"{fault}.onnx"))
        assert {path: path.read_bytes() for path in (shed.state_dir / "models").iterdir()} == stored
        assert (await shed.files("vibration"), shed.alarms()) == ([old], set())
    assert max(await forecasts_of_a_meal(shed)) > 0


@in_real_time
async def test_an_install_delays_no_tick_of_a_meal(tmp_path):
    harness = LiveHarness(tmp_path)
    screw = harness.add_tank(policy="timer", daily_ration_g=900, appetite_g=900).feeder
    harness.add_tank("t2")
    (tmp_path / "mine.onnx").write_bytes(like_shipped("ration"))
    await harness.start()
    await harness.cli("feed", "t1")
    await until(lambda: screw.running)
    tanks = (await harness.json("models", "install", "ration", tmp_path / "mine.onnx"))["tanks"]
    assert [tanks[name]["source"] for name in ("t1", "t2")] == ["shipped", "mine.onnx"]
    assert (screw.running, screw.starts) == (True, 1)  # a late tick would have let the lease run out


@hurried
async def test_an_install_in_mid_meal_waits_on_that_tank_and_then_gives_the_forecasts(tmp_path):
    shed, mute = await shed_of(tmp_path, "t1", "t2"), like_shipped("vibration", change=times(0))
    await shed.ask("feed", tank="t1", grams=20)
    said = await shed.cli("models", "install", "vibration", shed.file(mute))
    assert f"t1: mine.onnx ({identity_of(mute)}) takes effect after the meal." in said
    assert f"t2: mine.onnx ({identity_of(mute)}) is in use." in said
    await asyncio.sleep(12)
    assert (await shed.status())["forecast_um"] > 0
    assert await shed.files("vibration") == [SHIPPED, identity_of(mute)]
    assert "takes effect after the meal" in await shed.cli("status")
    await shed.meal_ends()
    await asyncio.sleep(1)
    assert await forecasts_of_a_meal(shed) == {0}
    assert [e.data for e in shed.events if e.topic is Topic.STATE][-1]["vibration_file"] == identity_of(mute)


@hurried
async def test_a_tanks_own_file_outranks_the_farms_and_rollback_ends_at_the_shipped_one(tmp_path):
    first = shelve(tmp_path / "state", "vibration", like_shipped("vibration", 1))
    shed = await shed_of(tmp_path, "t1", "t2")
    install = "models", "install", "vibration"
    own = (await shed.json(*install, shed.file(like_shipped("vibration", 2)), "--tank", "t2"))["file"]
    assert await shed.files("vibration") == [first, own]
    reply = await shed.json(*install, shed.file(like_shipped("vibration", 3), "[b]魚\n.onnx"))
    assert "It keeps its own" in reply["notes"][1]
    last = reply["file"]
    assert await shed.files("vibration") == [last, own]
    assert "vibration ([b]魚?.onnx, the farm's): Active" in await shed.cli("models", "list")
    for arguments, files in [
        (["vibration", "--tank", "t2"], [last, last]),
        (["--tank", "t1"], [first, last]),
        ([], [first, first]),
        (["vibration"], [SHIPPED, SHIPPED]),
    ]:
        await shed.cli("models", "rollback", *arguments)
        assert await shed.files("vibration") == files
    with pytest.raises(FeedctlError, match="nothing to roll back"):
        await shed.cli("models", "rollback")


def test_any_run_of_installs_keeps_a_bounded_history_that_rolls_back_in_order(tmp_path):
    rng, index, wanted = random.Random(0), [], {None: [], "t1": [], "t2": []}
    for step in range(500):
        tank, file = rng.choice(list(wanted)), f"{rng.randrange(9):012x}"
        if rng.random() < 0.7:
            index = models.with_entry(index, models.Entry("ration", file, tank, "", step))
            wanted[tank] = [file, *(one for one in wanted[tank] if one != file)][: models.KEPT]
        elif tank and wanted[tank]:
            index = models.without_entry(index, models.latest(index, "ration", tank), tank)
            del wanted[tank][0]
        *installed, last = models.files_for(tmp_path, index, "ration", "t1")
        assert ([one.id for one in installed], last.path) == (wanted["t1"] + wanted[None], shipped("ration"))


@hurried
async def test_two_installs_at_once_with_the_daemon_down_both_hold_and_a_backup_brings_them_back(tmp_path):
    shed = await shed_of(tmp_path)
    await shed.stop()
    graphs = {name: like_shipped(name) for name in ("vibration", "ration")}
    done = await asyncio.gather(
        *(shed.process("models", "install", name, shed.file(graph, name)) for name, graph in graphs.items())
    )
    assert [(one.returncode, one.stderr) for one in done] == [(0, "")] * 2
    (shed.state_dir / "board-id").write_text("a1b2c3")
    await shed.cli("backup", tmp_path / "backup.zip")
    shed.state_dir.rename(tmp_path / "lost")
    assert (await shed.process("restore", tmp_path / "backup.zip")).returncode == 0
    await shed.start()
    for name, graph in graphs.items():
        assert await shed.files(name) == [identity_of(graph)]
    assert (shed.state_dir / "board-id").read_text() == "a1b2c3"


@hurried
async def test_a_kill_at_any_step_of_an_install_leaves_one_whole_model(tmp_path):
    (folder := tmp_path / "farm").mkdir()
    for seed in range(models.KEPT):  # so that the oldest is removed too
        old = shelve(folder / "state", "vibration", like_shipped("vibration", seed))
    shed, graph = await shed_of(folder), like_shipped("vibration", 99)
    await shed.stop()
    killer = [sys.executable, Path(__file__).with_name("killer.py"), folder, shed.file(graph)]
    await asyncio.to_thread(subprocess.run, killer, check=True, capture_output=True)
    left = []
    for copy in sorted(tmp_path.glob("farm-*"), key=lambda path: int(path.name[5:])):
        index = models.read_index(copy / "state")
        assert all(file.whole for file in models.files_for(copy / "state", index, "vibration", "t1"))
        shed.settings["state_dir"] = str(copy / "state")
        await shed.restart()
        left += await shed.files("vibration")
        assert shed.alarms() == set()
        shelve(copy / "state", "ration", b"whatever was left does not stand in the next one's way")
    assert left == [old] * left.count(old) + [identity_of(graph)] * left.count(identity_of(graph))
    assert min(left.count(old), left.count(identity_of(graph))) > 5
    assert len(list((copy / "state/models").glob("vibration*"))) == models.KEPT


@hurried
async def test_a_file_that_is_damaged_later_gives_way_with_an_alarm_until_it_is_mended(tmp_path):
    shed, graph = await shed_of(tmp_path), like_shipped("vibration", 2)
    older = shelve(shed.state_dir, "vibration", like_shipped("vibration", 1))
    newer = shelve(shed.state_dir, "vibration", graph)
    await asyncio.sleep(62)  # nobody has told the daemon
    assert await shed.files("vibration") == [newer]
    path = models.file_in_use(shed.state_dir, "vibration").path
    path.write_bytes(graph[:100_000] + bytes([graph[100_000] ^ 1]) + graph[100_001:])
    with pytest.raises(FeedctlError, match="damaged"):  # as a capture process would find it
        load_model("vibration", path)
    await asyncio.sleep(62)
    assert await shed.files("vibration") == [older]
    assert "own.onnx is damaged" in shed.model_alarms()[0]
    findings = (await shed.ask("try-devices"))["findings"]
    assert [one["what"] for one in findings if one["result"] == "fail"] == ["t1 vibration model"]
    await shed.restart()
    assert max(await forecasts_of_a_meal(shed)) > 0
    await shed.cli("models", "install", "vibration", shed.file(graph))
    await asyncio.sleep(2)
    assert (await shed.files("vibration"), shed.alarm_events("model")) == ([newer], ["cleared"])


@pytest.mark.parametrize("index", ["", "[{", json.dumps([{"model": "../x"}])])
@hurried
async def test_a_damaged_index_leaves_the_shipped_models_and_an_alarm(tmp_path, index):
    shelve(tmp_path / "state", "vibration", like_shipped("vibration"))
    (tmp_path / "state/models/index.json").write_text(index)
    shed = await shed_of(tmp_path)
    await asyncio.sleep(2)
    assert await shed.files("vibration") == [SHIPPED]
    assert "index.json is damaged" in shed.model_alarms()[0]
    await shed.cli("models", "rollback")
    await asyncio.sleep(2)
    assert shed.alarms() == set()


@hurried
async def test_slips_are_named_and_nothing_here_is_offered_to_the_page_or_the_broker(tmp_path):
    shed, file = await shed_of(tmp_path), shipped("ration")
    for arguments, words in [
        (["install", "Ration", file], "did you mean ration"),
        (["install", "ration", file, "--tank", "T1"], "did you mean t1"),
        (["install", "ration", tmp_path], "not a file"),
        (["install", "ration", tmp_path / "gone.onnx"], "No such file"),
        (["rollback", "hungry"], "did you mean hunger"),
        (["list", "--tank", "t9"], "no tank 't9'"),
        (["activate", "ration", "--tank", "t1"], "choose hunger or audiovisual"),
        (["activate", "hunger", "--tank", "t1"], "has no camera"),
    ]:
        with pytest.raises(FeedctlError, match=words):
            await shed.cli("models", *arguments)
    for verb in "take-models", "activate-model", "deactivate-model":
        for origin in Origin.PAGE, Origin.BROKER:
            with pytest.raises(FeedctlError, match="no command"):
                await shed.ask(verb, origin)
