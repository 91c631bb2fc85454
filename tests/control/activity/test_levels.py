"""The levels that need no training, under what real cameras and microphones do to them."""

import io

import cv2
import numpy as np
import pytest

from feedctl.control.activity.bursts import burst_levels
from feedctl.control.activity.channels import BANDS_HZ, Channel
from feedctl.control.activity.motion import MotionMeter
from feedctl.service.capture.protocol import Question, Setup
from feedctl.service.capture.worker import Capture
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.look import Look
from feedctl.sim.scene import Scene
from footage_files import RATE_HZ, Shoal, bursts, serving, write
from harness import in_real_time, until

ROWS = np.arange(64)[:, None]
SPOILERS = {
    "exposure": lambda grey, n, rng: grey * (0.5 + 0.7 * (n % 2)),
    "flicker": lambda grey, n, rng: grey * (1 + 0.15 * np.sin(ROWS / 4 + 2 * n)),
    "glare": lambda grey, n, rng: np.where((ROWS < 8) & (np.arange(96) < 12), rng.choice([90, 255]), grey),
    "compression": lambda grey, n, rng: compressed(grey),
    "dropped frames": lambda grey, n, rng: None if rng.random() < 0.3 else grey,
    "night vision": lambda grey, n, rng: 0.35 * grey + rng.normal(0, 0.4, grey.shape),
}


def compressed(grey):
    jpeg = cv2.imencode(".jpg", cv2.resize(grey, (640, 480)), [cv2.IMWRITE_JPEG_QUALITY, 25])[1]
    return cv2.resize(cv2.imdecode(jpeg, 0), (96, 64), interpolation=cv2.INTER_AREA)


def level(frames, channel=Channel.MOTION):
    meter = MotionMeter()
    for n, grey in enumerate(frames):
        if grey is not None:
            meter.add(grey.clip(0, 255).astype(np.uint8), n / 10)
    return meter.take()[channel]


def swimming(speed, spoil=lambda grey, n, rng: grey):
    shoal = Shoal()
    return level(spoil(shoal.frame(speed)[..., 0].copy(), n, shoal.rng) for n in range(40))


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_motion_tells_feeding_from_rest_through(spoiler):
    rest, feeding = (swimming(speed, SPOILERS[spoiler]) for speed in (1, 3))
    assert feeding > 1.8 * rest
    assert feeding == pytest.approx(swimming(3), rel=0.25)


def test_a_repeated_frame_is_not_still_water():
    shoal = Shoal()
    frames = [shoal.frame(3)[..., 0] for _ in range(20)]
    assert level(frame for frame in frames for _ in range(2)) > 0.6 * level(frames)


def test_splash_rises_with_feeding_and_hardly_with_rain():
    def splash(**scene):
        cameras = (FrameRenderer(Look.draw(seed), (96, 72)) for seed in range(-4, 0))
        scenes = [Scene(n / 10, 0.5, **scene) for n in range(20)]
        return sum(level((each.render(x)[..., 1] for x in scenes), Channel.SPLASH) for each in cameras)

    rest = splash()
    assert splash(intensity=0.6) - rest > max(rest, 3 * (splash(rain=1) - rest))


@pytest.mark.parametrize("band", BANDS_HZ)
def test_bursts_stand_over_a_louder_hum_in_their_own_band(band):
    rng = np.random.default_rng(0)
    quiet, feeding = (burst_levels(bursts(1, per_s, BANDS_HZ[band], rng), RATE_HZ) for per_s in (0, 20))
    assert max(feeding, key=feeding.get) is band
    assert feeding[band] > 3 * quiet[band]


def test_a_noise_that_swells_and_ebbs_is_not_taken_for_bursts():
    rng = np.random.default_rng(0)
    swell = 1 + 0.8 * np.sin(2 * np.pi * 2 * np.arange(RATE_HZ // 2) / RATE_HZ)
    waves = (0.03 * swell * rng.normal(size=len(swell))).astype(np.float32)
    strikes = bursts(0.5, 20, (5000, 15_000), rng)
    quiet, feeding = (burst_levels(each, RATE_HZ)[Channel.TOP_BAND] for each in (waves, waves + strikes))
    assert feeding > 3 * quiet


def test_a_band_that_the_sample_rate_cannot_hold_is_left_out():
    assert Channel.TOP_BAND not in burst_levels(np.zeros(4000, np.float32), 8000)


async def reading_with(setup, *channels):
    capture, question = Capture(setup), Question(then_rest=False, clip=False)
    readings = []

    def found():
        readings.append(capture.answer(question))
        return readings[-1].faults or set(channels) <= readings[-1].levels.keys()

    await until(found)
    return readings[-1]


@in_real_time
async def test_a_camera_that_serves_single_pictures_gives_motion():
    shoal = Shoal()
    async with serving("image/jpeg", lambda: cv2.imencode(".jpg", shoal.frame(3))[1].tobytes()) as address:
        reading = await reading_with(Setup(camera=address), Channel.MOTION, Channel.SPLASH)
    assert (reading.camera, reading.faults) == ("ok", {})
    assert reading.levels[Channel.MOTION] > 5


@pytest.mark.parametrize("has_sound", [True, False])
@in_real_time
async def test_a_network_cameras_sound_comes_from_its_stream(has_sound):
    shoal = Shoal()
    sound = bursts(30, 20, (2000, 3500), shoal.rng) if has_sound else None
    stream = write(io.BytesIO(), (shoal.frame(3) for _ in range(300)), sound, container="mpegts", g="10")
    async with serving("video/mp2t", stream.getvalue, 15) as address:
        reading = await reading_with(
            Setup(camera=address, camera_sound=True), Channel.MOTION, Channel.HIGH_BAND
        )
    if has_sound:
        assert (reading.camera, reading.microphone) == ("ok", "ok")
        assert reading.levels[Channel.HIGH_BAND] > 5 * reading.levels[Channel.TOP_BAND]
    else:
        assert "sends no sound" in reading.faults["microphone"]
