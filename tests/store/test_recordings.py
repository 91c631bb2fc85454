"""What the daemon keeps of a meal, and what it lets go."""

import asyncio
import io
import json
import zipfile
from dataclasses import replace
from datetime import date

import cv2
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from feedctl.analysis.dataset.folder import MEALS
from feedctl.analysis.dataset.gather import build_dataset
from feedctl.analysis.media_files import read_motion
from feedctl.control.records import Kind, MealRecord
from feedctl.inference.motion import STILL
from feedctl.service.capture.clips import AROUND_S, BETWEEN_KEPT, MOST_KEPT, ClipBuffer
from feedctl.sim.look import Look, Voice
from feedctl.sim.media import VirtualMedia
from feedctl.sim.scene import scene_of
from feedctl.store.recordings import CLIP_TIMES, CLIPS_FILE, Clip, folder_of, save_clips
from harness import Harness, hurried, until

WORKER = (255, 0, 255)  # a colour that no simulated tank has


async def record_a_meal(harness, **keys):
    """With someone in magenta standing at the left of the picture, outside the tank's region."""
    async with VirtualMedia(harness.folder, Look.draw(-2), Voice.draw(-2), (160, 120)) as media:
        show = media.camera.show
        media.camera.show = lambda frame: show(cv2.rectangle(frame, (0, 0), (12, 120), WORKER, -1))
        camera = {"source": media.setup.camera, "region": [0.15, 0, 1, 1]}
        rig = harness.add_tank(camera=camera, microphone={"device": media.setup.microphone}, **keys)
        rig.on_step = lambda tank, now_s, dropped_g: media.show(scene_of(tank, now_s, dropped_g))
        await harness.start()
        await until(
            lambda: harness.daemon.farm.tanks["t1"].models.capture.supervisor.latest.microphone == "ok", 3000
        )
        await harness.ask("feed", tank="t1")
        meal = await harness.meal_ends()
        await asyncio.sleep(AROUND_S + 5)
        await harness.stop()
    return meal


@hurried
async def test_a_meal_is_kept_as_cropped_frames_and_spectrograms_from_which_a_data_set_is_made(tmp_path):
    harness = Harness(tmp_path)
    meal = await record_a_meal(harness, daily_ration_g=70)
    with zipfile.ZipFile(folder_of(harness.state_dir, meal) / CLIPS_FILE) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    times_s = json.loads(files.pop(CLIP_TIMES))
    assert {name[-4:] for name in files} == {".jpg", ".png", ".npy"}
    assert min(np.diff(times_s)) > 0.5
    for name, contents in files.items():
        if name.endswith(".jpg"):
            frame = cv2.imdecode(np.frombuffer(contents, np.uint8), cv2.IMREAD_COLOR)
            assert frame.shape == (128, 128, 3)
            assert np.abs(frame - np.array(WORKER)).sum(axis=2).min() > 100
        elif name.endswith(".npy"):
            assert np.load(io.BytesIO(contents)).shape == (1, 32, 128)

    dataset = build_dataset([harness.state_dir], tmp_path / "dataset")
    (recorded,) = dataset.index.meals
    assert (recorded.facts.meal, recorded.left_out) == (meal, {})
    assert recorded.stills[-1].time_s == pytest.approx(meal.lasted_s + AROUND_S, abs=20)
    moved = [dataset.folder / MEALS / recorded.name / each.motion for each in recorded.stills if each.motion]
    assert min(read_motion(path).max() for path in moved) > STILL
    hunger = [each.label for each in dataset.labelled("hunger")]
    assert (hunger[0], hunger[-1]) == ("strong", "weak")
    assert list(dataset.index.ration_days.values()) == [1]


@hurried
async def test_sound_itself_and_larger_frames_are_kept_when_asked_for(tmp_path):
    harness = Harness(tmp_path, recording={"sound": "audio", "frame_px": 256})
    meal = await record_a_meal(harness, policy="timer", daily_ration_g=20)
    with zipfile.ZipFile(folder_of(harness.state_dir, meal) / CLIPS_FILE) as archive:
        last = {name[-4:]: archive.read(name) for name in archive.namelist()}
    assert cv2.imdecode(np.frombuffer(last[".jpg"], np.uint8), cv2.IMREAD_COLOR).shape == (256, 256, 3)
    assert soundfile.info(io.BytesIO(last["flac"])).duration == pytest.approx(2)


@hurried
async def test_with_recording_off_nothing_is_kept(tmp_path):
    harness = Harness(tmp_path, recording={"enabled": False})
    await record_a_meal(harness, policy="timer", daily_ration_g=5)
    assert not (harness.state_dir / "recordings").exists()


def meal_on(day, tank="t1"):
    return MealRecord(f"{day:x}", tank, Kind.SCHEDULED, date(2027, 1, day), 0, 0)


def noise(size):
    return [Clip(0, {".jpg": np.random.default_rng(0).bytes(size)})]


def kept(state_dir):
    return sorted(folder.name for folder in state_dir.glob("recordings/*/*"))


def test_the_oldest_recordings_of_any_tank_go_first_and_nothing_else_does(tmp_path):
    (tmp_path / "ledger.sqlite3").write_bytes(bytes(500_000))
    for day in (3, 1, 2, 4, 5):
        save_clips(tmp_path, meal_on(day, f"t{day % 2}"), noise(30_000), quota_bytes=100_000)
    assert kept(tmp_path) == ["2027-01-03_3", "2027-01-04_4", "2027-01-05_5"]
    assert (tmp_path / "ledger.sqlite3").stat().st_size == 500_000


def test_a_recording_that_could_never_fit_pushes_none_out(tmp_path):
    save_clips(tmp_path, meal_on(1), noise(30_000), quota_bytes=100_000)
    save_clips(tmp_path, meal_on(2), noise(200_000), quota_bytes=100_000)
    assert kept(tmp_path) == ["2027-01-01_1"]


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.sampled_from([0.5, 2, 30]), st.integers(0, 48), st.integers(10, 3600))
def test_glimpses_in_memory_are_bounded_and_span_the_whole_meal(pace_s, idle_h, meal_s):
    clips, one = ClipBuffer(), Clip(0, {})
    start_s = 3600 * idle_h
    for now_s in np.arange(0, start_s, max(pace_s, 20)):
        clips.add(replace(one, time_s=now_s), now_s)
    clips.hold()
    for now_s in np.arange(start_s, start_s + meal_s, pace_s):
        if clips.wanted(now_s):
            clips.add(replace(one, time_s=now_s), now_s)
    times_s = [each.time_s for each in clips.take(start_s)]
    around = [time_s for time_s in times_s if time_s > -AROUND_S - 30]
    assert times_s == sorted(times_s)
    assert len(times_s) - len(around) == pytest.approx(min(2 * idle_h, BETWEEN_KEPT), abs=1)
    assert len(around) <= MOST_KEPT
    assert around[-1] >= 0.85 * meal_s - pace_s - 2
    assert clips.take(0) == []
