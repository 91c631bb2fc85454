"""Meals that a camera or a microphone runs, in the real daemon and its capture process."""

import asyncio
import time
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

import numpy as np
import pytest

from feedctl.analysis.dataset.gather import build_dataset
from feedctl.config import load_config
from feedctl.control.activity.channels import Source
from feedctl.errors import FeedctlError
from feedctl.sim.look import Look, Voice
from feedctl.sim.media import VirtualCamera, VirtualMedia
from feedctl.sim.scene import scene_of
from feedctl.sim.tank import Conditions
from footage_files import Shoal
from harness import Harness, LiveHarness, hurried, in_real_time, until
from sensed_tank import SensedTank

FEEDING_SPEED = 2.05


def test_the_shoal_moves_the_picture_under_twice_as_much_when_it_feeds():
    def difference(speed):
        shoal = Shoal()
        return np.abs(np.diff([shoal.frame(speed).astype(int) for _ in range(50)], axis=0)).mean()

    assert 1.6 < difference(FEEDING_SPEED) / difference(1) < 1.9


@in_real_time
async def test_a_camera_alone_feeds_on_when_the_fish_answer_and_stops_when_they_do_not(tmp_path):
    harness = LiveHarness(tmp_path)

    async def film(camera, feeder, answers):
        shoal, ran_s = Shoal((192, 128)), []
        while True:
            ran_s += [time.monotonic()] * bool(feeder.running)
            feeding = answers and any(1 < time.monotonic() - each < 4 for each in ran_s)
            camera.show(shoal.frame(FEEDING_SPEED if feeding else 1))
            await asyncio.sleep(0.1)

    async with AsyncExitStack() as stack:
        for name in ("hungry", "sick"):
            stack.callback((camera := VirtualCamera()).close)
            rig = harness.add_tank(
                name, vibration=None, camera={"source": await camera.start()}, signals=["camera"]
            )
            stack.callback(asyncio.create_task(film(camera, rig.feeder, name == "hungry")).cancel)
        await harness.start()
        await asyncio.gather(*(harness.cli("feed", name) for name in harness.rigs))
        refused = await harness.meal_ends(within_s=120)
        assert (refused.tank, refused.reason) == ("sick", "no response")
        assert refused.grams < 10
        await until(lambda: harness.rigs["hungry"].feeder.grams > 12, 90)
        assert "camera: Runs the meals." in (await harness.cli("status", "hungry"))[1]


async def is_heard(harness):
    await until(lambda: harness.daemon.farm.tanks["t1"].models.telemetry()["microphone"] == "ok", 300)


@asynccontextmanager
async def heard(harness, hear=lambda scene: scene, **keys):
    """A tank with a microphone and nothing else."""
    async with VirtualMedia(harness.folder, Look.draw(-1), replace(Voice.draw(-1), knocks_per_s=0)) as media:
        rig = harness.add_tank(vibration=None, microphone={"device": media.setup.microphone}, **keys)

        def play(tank, now_s, dropped_g):
            media.show(hear(scene_of(tank, now_s, dropped_g)))
            media.microphone.wait_until_read()  # the clock hurries, and the capture process does not

        rig.on_step = play
        stepping = asyncio.create_task(until(lambda: not rig.tank, 10**6, 0.1))  # no float looks at the water
        await harness.start()
        await is_heard(harness)
        yield rig
        stepping.cancel()
        await harness.stop()


@hurried
async def test_a_microphone_feeds_sinking_feed_to_appetite_and_labels_its_own_recordings(tmp_path):
    harness = Harness(tmp_path, feeds={"sinker": {"pellet_mm": 5, "sinks": True}})
    keys = {"feed": "sinker", "pellet_mm": None, "signals": "sound", "conditions": Conditions(sinking=True)}
    async with heard(harness, appetite_g=80, **keys) as rig:
        await harness.ask("feed", tank="t1")
        meal = await harness.meal_ends()
        await asyncio.sleep(65)
        assert (await harness.status())["signals"]["sound"]["clarity"] == "clear"
    assert meal.reason == "fish full"
    assert 0.8 * 80 < rig.tank.eaten_g <= meal.grams < 1.15 * rig.tank.eaten_g
    (recorded,) = build_dataset([harness.state_dir], tmp_path / "set").index.meals
    assert recorded.left_out == {"vibration": "sinking feed"}
    labels = Counter(still.labels.get("audiovisual") for still in recorded.stills)
    assert min(labels["none"], labels["weak"] + labels["medium"]) > 10


@hurried
async def test_a_microphone_that_is_moved_away_loses_its_say_with_an_alarm(tmp_path):
    proving = SensedTank(-1, [Source.SOUND])
    for _ in range(3):
        proving.serve(0.7)
    harness = Harness(tmp_path)
    async with heard(harness, lambda scene: replace(scene, intensity=0, landing_per_s=0)):
        harness.daemon.farm.tanks["t1"].state.set_sources(proving.sources.state())
        await harness.restart()
        await is_heard(harness)
        for count in range(1, 7):  # three silent meals take the say, but noise can spare a meal
            if not (await harness.status())["signals"]["sound"]["runs_meals"]:
                assert count > 3
                break
            await harness.ask("feed", tank="t1", again=True)
            assert (await harness.meal_ends(count)).grams <= 140 / 2  # a timed meal would give it all
            await asyncio.sleep(50)
        status = await harness.status()
    assert not status["signals"]["sound"]["runs_meals"]
    assert any("lost its say. Move the microphone" in alarm["message"] for alarm in status["alarms"])


@hurried
async def test_watch_only_mode_hears_the_farms_meal_without_a_float(tmp_path):
    harness, fed_s = Harness(tmp_path), []

    def by_hand(scene):
        return replace(scene, intensity=0.5 * any(0 < time_s() - each < 40 for each in fed_s))

    time_s = asyncio.get_running_loop().time
    async with heard(harness, by_hand, feeder=None, watch_only={"meal_g": 140, "rate_g_s": 2}):
        fed_s.append(time_s() + 30)
        meal = await harness.meal_ends(within_s=200)
    assert meal.kind == "watched"
    assert meal.saved_g == pytest.approx(50, abs=12)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"signals": ["sound"]}, "no microphone section"),
        ({"signals": ["float"]}, "vibration"),
        ({"signals": []}, "signals"),
        ({"camera": {"source": 0, "sound": True}, "microphone": {"device": "1"}}, "not both"),
    ],
)
@hurried
async def test_signals_that_the_tank_cannot_have_are_refused(tmp_path, keys, words):
    harness = Harness(tmp_path)
    harness.add_tank(**keys)
    with pytest.raises(FeedctlError, match=words):
        load_config(harness.write_config())
