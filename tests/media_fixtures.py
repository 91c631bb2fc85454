"""Simulated frames and sounds, and files that hold them."""

import os

import cv2
import numpy as np
import pytest
import soundfile

from feedctl.sim.frames import FrameRenderer
from feedctl.sim.look import Look, Voice
from feedctl.sim.moments import CLIP_TICKS, sound_of
from feedctl.sim.scene import Scene
from feedctl.sim.sound import SoundRenderer

os.environ.setdefault("OMP_NUM_THREADS", "1")  # torch's threads only fight over networks this small

UNSEEN = -5000  # training never uses a negative seed


@pytest.fixture(scope="session")
def frame_of():
    def frame_of(hunger, intensity=0.0, seed=0, size=(320, 240)):
        return FrameRenderer(Look.draw(UNSEEN + seed), size).render(Scene(seed, hunger, intensity))

    return frame_of


@pytest.fixture(scope="session")
def sound_at():
    def sound_at(intensity, seed=0, rate_hz=32_000):
        renderer = SoundRenderer(Voice.draw(UNSEEN + seed), rate_hz)
        return sound_of([Scene(0, 1, intensity)] * CLIP_TICKS, renderer)

    return sound_at


@pytest.fixture(scope="session")
def save():
    """Writes a picture, a list of pictures as a video at 5 frames a second, or a Sound."""

    def save(path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 5, content[0].shape[1::-1])
            for frame in content:
                video.write(frame)
            video.release()
        elif isinstance(content, np.ndarray):
            path.write_bytes(cv2.imencode(path.suffix, content)[1])
        else:
            soundfile.write(path, content.samples, content.rate_hz)
        return path

    return save
