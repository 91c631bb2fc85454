"""The real daemon, its capture process and the shipped models, on a simulated tank."""

import asyncio
from contextlib import asynccontextmanager

import numpy as np
import pytest

from feedctl.config import load_config
from feedctl.errors import FeedctlError
from feedctl.service.capture import monitor as monitor
from feedctl.service.events import Topic
from feedctl.sim.look import Look, Voice
from feedctl.sim.media import VirtualMedia
from feedctl.sim.scene import scene_of
from feedctl.sim.tank import Conditions
from harness import Harness, LiveHarness, hurried, in_real_time, until

ACTIVE = {"hunger": "active", "audiovisual": "active"}


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy test machine would make results late."""
    setup_of = monitor.setup_of
    monkeypatch.setattr(
        monitor, "setup_of", lambda *given: setup_of(*given).model_copy(update={"budget_ms": 5000})
    )


@asynccontextmanager
async def watched(harness, **keys):
    async with VirtualMedia(harness.folder, Look.draw(-2), Voice.draw(-2), (160, 120)) as media:
        devices = {"camera": {"source": media.setup.camera}, "microphone": {"device": media.setup.microphone}}
        rig = harness.add_tank(**devices | keys)
        rig.on_step = lambda tank, now_s, dropped_g: media.show(scene_of(tank, now_s, dropped_g))
        await harness.start()
        yield rig, media
        await harness.stop()


@hurried
async def test_gathering_fish_ask_for_sinking_feed_and_get_it_by_sight_and_sound(tmp_path):
    harness = Harness(tmp_path, feeds={"sinker": {"pellet_mm": 5, "sinks": True}})
    keys = {"feed": "sinker", "pellet_mm": None, "on_demand": "07:00-09:00", "models": ACTIVE}
    async with watched(harness, appetite_g=80, conditions=Conditions(sinking=True), **keys) as (rig, _):
        meal = await harness.meal_ends()
    assert (meal.kind, meal.reason in ("fish full", "fish scattered")) == ("on demand", True)
    assert 0.7 * 80 < rig.tank.eaten_g <= meal.grams < 1.4 * 80
    assert "strong" in {
        event.data["hunger_label"] for event in harness.events if event.topic is Topic.TELEMETRY
    }


@pytest.mark.parametrize("mode", ["active", "auto"])
@hurried
async def test_only_a_trusted_camera_puts_a_meal_off(tmp_path, mode):
    harness = Harness(tmp_path)
    async with watched(harness, appetite_g=0, meals=["07:02"], models={"hunger": mode}) as (rig, _):
        await asyncio.sleep(160)
        status = await harness.status()
    assert (status["state"] == "waiting", rig.feeder.grams == 0) == (mode == "active",) * 2
    assert status["hunger_label"] == "weak"


@hurried
async def test_an_unfamiliar_scene_puts_no_meal_off_and_status_says_why(tmp_path):
    harness = Harness(tmp_path)
    async with watched(harness, appetite_g=0, meals=["07:02"], models={"hunger": "active"}) as (rig, media):
        board = np.kron(np.indices((6, 8)).sum(0) % 2, np.ones((20, 20)))[..., None] * [60, 120, 200]
        rng = np.random.default_rng(0)
        rig.on_step = lambda *_: media.camera.show((board + rng.integers(20, size=board.shape)).astype("u1"))
        await asyncio.sleep(160)
        status = await harness.status()
    assert rig.feeder.grams > 0
    assert (status["camera"], status["hunger_familiar"], status["hunger_level"]) == ("ok", False, None)
    assert "unlike all that this model was trained on" in status["models"]["hunger"]["words"]


@in_real_time
async def test_a_hung_camera_and_a_lost_microphone_delay_no_tick_and_both_come_back(tmp_path):
    harness = LiveHarness(tmp_path)

    async def inputs_become(*states):
        async with asyncio.timeout(60):
            while True:
                status = (await harness.json("status"))["tanks"]["t1"]
                if (status["camera"], status["microphone"]) == states:
                    return
                await asyncio.sleep(0.5)

    async with watched(harness, policy="timer", daily_ration_g=300, appetite_g=300) as (rig, media):
        await harness.cli("feed", "t1")
        await inputs_become("ok", "ok")
        media.camera.hung = True
        media.microphone.unplug()
        await inputs_become("lost", "lost")
        media.camera.hung = False
        media.microphone.plug_in()
        await inputs_become("ok", "ok")
        await until(lambda: rig.feeder.running, 1)
        assert rig.feeder.starts == 1  # a late tick would have let the lease run out


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"camera": {"source": 0, "region": [0, 0, 640, 480]}}, "not in pixels"),
        ({"camera": {"source": ["rtsp://admin:hunter2@cam"]}}, "one line of text"),
        ({"camera": "rtsp://admin:hunter2@cam"}, "source"),
        ({"camera": {"source": 0}, "on_demand": ["9"]}, "09:00-17:00"),
    ],
)
@hurried
async def test_a_bad_camera_section_is_explained_without_its_password(tmp_path, keys, words):
    harness = Harness(tmp_path)
    harness.add_tank(**keys)
    with pytest.raises(FeedctlError, match=words) as refusal:
        load_config(harness.write_config())
    assert "hunter2" not in str(refusal.value)
