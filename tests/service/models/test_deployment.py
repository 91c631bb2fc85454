"""Trust belongs to one file on one tank: how it is shown, kept, lost, and given by hand."""

import asyncio
from datetime import timedelta

import numpy as np
import pytest
from onnx import helper

from feedctl.control.models.labels import FEEDING, HUNGER
from feedctl.control.models.scoring import MEDIA_GATE
from feedctl.control.ration.intake import RATION_GATE
from feedctl.control.records import DAY_S, Kind, Reason
from feedctl.errors import FeedctlError
from feedctl.inference.ration import RationModel
from feedctl.service.capture.supervisor import CaptureSupervisor
from feedctl.sim.look import Look, Voice
from feedctl.sim.media import VirtualMedia
from feedctl.sim.scene import scene_of
from feedctl.store.recordings import tank_key
from harness import hurried, until
from service.models.model_files import Shed, followed_by, lesson, like_shipped, shelve, times

SINKING = {"feed": "sinker", "pellet_mm": None}


@pytest.fixture
def no_capture(monkeypatch):
    monkeypatch.setattr(CaptureSupervisor, "run", lambda _: asyncio.sleep(0))


def with_camera(folder, **keys):
    shed = Shed(folder, feeds={"sinker": {"pellet_mm": 5, "sinks": True}})
    shed.add_tank(**{"camera": {"source": "tank.mp4"}} | keys)
    return shed


async def status(shed, name):
    await asyncio.sleep(1.1)
    model = await shed.model(name)
    return model["mode"], model["why"]


def score(shed, name, meals, error):
    deployment = shed.daemon.farm.tanks["t1"].models.deployments[name]
    for _ in range(meals):
        deployment.gate.score(error, 0.5)
        deployment.save()


@hurried
async def test_a_new_file_earns_its_own_trust_and_a_rollback_brings_back_the_old_ones(tmp_path, no_capture):
    shed = with_camera(tmp_path)
    await shed.start()
    score(shed, "hunger", 6, 0.2)
    progress = f"6 of {MEDIA_GATE.least} meals scored: error 0.2, against the baseline's 0.5."
    assert f"hunger (shipped): In shadow, until it beats the baseline. {progress}" in await shed.cli("status")
    score(shed, "hunger", MEDIA_GATE.window, 0.2)
    assert await status(shed, "hunger") == ("active", "earned")
    said = await shed.cli("models", "install", "hunger", shed.file(like_shipped("hunger")))
    assert "was active. Now no meal is put off" in said
    await shed.restart()
    assert (*await status(shed, "hunger"), (await shed.model("hunger"))["scored"]) == (
        "shadow",
        "unproven",
        0,
    )
    await shed.cli("models", "rollback")
    assert (await status(shed, "hunger"), shed.alarms()) == (("active", "earned"), set())


@pytest.mark.parametrize("remedy", ["agrees again", "replaced", "config", "camera gone"])
@hurried
async def test_a_demotion_is_one_alarm_through_restarts_until_its_cause_has_gone(
    tmp_path, no_capture, remedy
):
    shed = with_camera(tmp_path)
    await shed.start()
    score(shed, "hunger", MEDIA_GATE.window, 0.2)
    score(shed, "hunger", MEDIA_GATE.window, 0.9)
    await asyncio.sleep(1.1)
    await shed.restart()
    assert (await status(shed, "hunger"), shed.alarm_events("model")) == (("shadow", "demoted"), ["raised"])
    if remedy == "agrees again":
        score(shed, "hunger", 2 * MEDIA_GATE.window, 0.2)
    elif remedy == "replaced":
        shelve(shed.state_dir, "hunger", like_shipped("hunger"), labels=HUNGER.labels)
    else:
        shed.settings["tanks"]["t1"] |= (
            {"models": {"hunger": "shadow"}} if remedy == "config" else {"camera": None}
        )
    await shed.restart()
    await asyncio.sleep(1.1)
    assert shed.alarm_events("model") == ["raised", "cleared"]


@hurried
async def test_a_farms_forecast_that_does_worse_is_set_aside_with_an_alarm(tmp_path):
    shelve(tmp_path / "state", "vibration", like_shipped("vibration", change=times(9)))
    shed = Shed(tmp_path)
    shed.add_tank(appetite_g=140, daily_ration_g=900)
    await shed.start()
    assert await status(shed, "vibration") == ("active", "default")
    while not shed.model_alarms():
        await shed.ask("feed", tank="t1", again=True)
        await until(lambda: not shed.daemon.farm.feeding, 900, 1)
    await shed.restart()
    assert await status(shed, "vibration") == ("shadow", "demoted")
    await shed.cli("models", "rollback")
    assert (await status(shed, "vibration"), shed.model_alarms()) == (("active", "default"), [])


@hurried
async def test_the_ration_model_is_promoted_and_demoted_by_the_days_and_passes_nothing_on(
    tmp_path, monkeypatch
):
    def eaten_g(day):
        return 60 + 60 * (day.toordinal() % 2)

    ahead = 0
    monkeypatch.setattr(
        RationModel, "forecast_g", lambda _, days, today: eaten_g(today.date + timedelta(ahead))
    )
    shed = Shed(tmp_path)
    shed.add_tank()
    await shed.start()

    async def live_until(why):
        for days in range(2 * RATION_GATE.window):
            if (await status(shed, "ration"))[1] == why:
                return days
            tank, now = shed.daemon.farm.tanks["t1"], shed.daemon.farm.context.now()
            meal = {"grams": eaten_g(now.day), "share": 1, "reason": Reason.FULL, "ordinary": True}
            tank.state.write(tank.state.new_meal(Kind.COMMAND, now, ended_s=now.wall_s, **meal))
            asyncio.get_running_loop().skip(DAY_S)
        raise AssertionError(f"it is never {why}")

    assert await live_until("earned") >= RATION_GATE.least
    await shed.restart()
    assert await status(shed, "ration") == ("active", "earned")
    ahead = 1
    await live_until("demoted")
    await shed.restart()
    assert await status(shed, "ration") == ("shadow", "demoted")
    assert shed.alarm_events("model") == ["raised"]
    shelve(shed.state_dir, "ration", like_shipped("ration"))
    await shed.ask("take-models")
    assert (await status(shed, "ration"), shed.model_alarms()) == (("shadow", "unproven"), [])


@pytest.mark.parametrize(
    ("keys", "passed_on", "labels", "words"),
    [
        (SINKING, None, None, "shipped audiovisual model, which has only seen simulated"),
        (SINKING, (), FEEDING.labels, "passed on no tank"),
        (
            SINKING,
            ("t2-a1b2c3", "t1-ffffff"),
            FEEDING.labels,
            "only on t2-a1b2c3, t1-ffffff, and this is t1-a1b2c3",
        ),
        (SINKING, ("t1-a1b2c3",), ("wasp", "none"), "on watch"),
        (SINKING | {"models": {"audiovisual": "shadow"}}, ("t1-a1b2c3",), FEEDING.labels, "the config sets"),
        ({}, ("t1-a1b2c3",), FEEDING.labels, "has to earn its place"),
    ],
    ids=["shipped", "untaught", "another tank's", "other labels", "overridden", "scored live"],
)
@hurried
async def test_nothing_else_can_be_activated(tmp_path, no_capture, keys, passed_on, labels, words):
    shed = with_camera(tmp_path, **keys)
    await shed.start()
    (shed.state_dir / "board-id").write_text("a1b2c3")
    if labels:
        shelve(shed.state_dir, "audiovisual", like_shipped("audiovisual"), None, labels, passed_on)
    with pytest.raises(FeedctlError, match=words):
        await shed.cli("models", "activate", "audiovisual", "--tank", "t1")
    assert (await status(shed, "audiovisual"))[0] == "shadow"


@hurried
async def test_an_activation_holds_for_that_file_alone_until_it_is_undone(tmp_path, no_capture):
    shed, here = with_camera(tmp_path, **SINKING), ("audiovisual", "--tank", "t1")
    await shed.start()
    taught = [
        like_shipped("audiovisual", seed, lesson=lesson(tank_key(shed.state_dir, "t1"))) for seed in (1, 2)
    ]
    assert "models activate" in await shed.cli("models", "install", *here, shed.file(taught[0]))
    assert await status(shed, "audiovisual") == ("shadow", "unscored")
    await shed.stop()
    assert (await shed.process("models", "activate", *here)).returncode == 0
    await shed.start()
    assert await status(shed, "audiovisual") == ("active", "activated")
    assert shed.daemon.farm.tanks["t1"].signals.can_sense
    assert "Now meals are timed" in await shed.cli("models", "install", *here, shed.file(taught[1]))
    assert not shed.daemon.farm.tanks["t1"].signals.can_sense
    await shed.cli("models", "rollback")
    assert await status(shed, "audiovisual") == ("active", "activated")
    await shed.cli("models", "deactivate", *here)
    await shed.restart()
    assert (await status(shed, "audiovisual"), shed.alarms()) == (("shadow", "unscored"), set())


@hurried
async def test_the_capture_process_takes_a_new_file_up_but_not_in_the_minute_before_a_meal(tmp_path):
    leaning = followed_by(helper.make_node("Add", ["x", "lean"], ["y"]), lean=np.float32([99, 0, 0]))
    labels = ("heron", "otter", "none")
    async with VirtualMedia(tmp_path, Look.draw(-2), Voice.draw(-2), (160, 120)) as media:
        shed = with_camera(tmp_path, camera={"source": media.setup.camera}, meals=["07:01"], daily_ration_g=5)
        shed.rigs["t1"].on_step = lambda tank, now_s, dropped_g: media.show(scene_of(tank, now_s, dropped_g))
        shed.host.set_clock("2027-03-01T07:00:55+08:00")
        await shed.start()
        await asyncio.sleep(2)
        shelve(shed.state_dir, "hunger", like_shipped("hunger", change=leaning, labels=labels), labels=labels)
        assert (await shed.ask("take-models"))["tanks"]["t1"]["hunger"]["next"]["why"] == "on watch"
        await until(lambda: shed.daemon.farm.feeding)
        await shed.ask("stop")
        await until(
            lambda: shed.daemon.farm.tanks["t1"].models.telemetry()["hunger_label"] == "heron", 900, 1
        )
        assert await status(shed, "hunger") == ("shadow", "on watch")
        await shed.stop()
