"""The real capture process, on a virtual network camera and a pipe of sound."""

import asyncio
import os
import signal
import time
from contextlib import asynccontextmanager
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import structlog

from feedctl.control.models.labels import MediaEstimate
from feedctl.devices.stream import InputState, without_secrets
from feedctl.inference.card import CARD_KEY
from feedctl.inference.media import Sound
from feedctl.inference.session import load_model, shipped
from feedctl.service.capture.protocol import Setup
from feedctl.service.capture.supervisor import CaptureSupervisor, Pace
from feedctl.sim.look import Look, Voice
from feedctl.sim.media import VirtualMedia
from feedctl.sim.scene import Scene

PATIENT_MS = 5000  # a busy test machine makes results late


async def until(condition, limit_s=40):
    async with asyncio.timeout(limit_s):
        while not condition():
            await asyncio.sleep(0.02)


@asynccontextmanager
async def running(setup, pace=Pace.FEEDING, **changes):
    senses = CaptureSupervisor("t1", setup.model_copy(update={"budget_ms": PATIENT_MS, **changes}))
    senses.set_pace(pace)
    task = asyncio.create_task(senses.run())
    try:
        yield senses
    finally:
        task.cancel()
        await asyncio.wait([task])


@asynccontextmanager
async def feeding_tank(folder):
    async def play():
        for tick in range(10**6):
            media.show(Scene(tick / 10, 0.9, 0.8))
            await asyncio.sleep(0.03)

    async with VirtualMedia(folder, Look.draw(-1), Voice.draw(-1)) as media:
        task = asyncio.create_task(play())
        yield media
        task.cancel()


def states(senses):
    return senses.latest.camera, senses.latest.microphone


def sees_and_hears(senses):
    return states(senses) == (InputState.OK, InputState.OK) and None not in vars(senses.estimate()).values()


def test_frames_and_sound_become_answers_and_a_picture(tmp_path):
    async def check():
        async with feeding_tank(tmp_path) as media, running(media.setup) as senses:
            await until(lambda: sees_and_hears(senses))
            assert senses.estimate().hunger > 0.5
            assert senses.estimate().feeding > 0.45
            assert cv2.imdecode(np.frombuffer(senses.latest.jpeg, np.uint8), 1).shape == (192, 256, 3)
            assert not senses.latest.clip

            senses.set_pace(Pace.RESTING)
            await until(lambda: not media.camera.viewers)
            senses.set_pace(Pace.FEEDING)
            await until(lambda: media.camera.viewers and sees_and_hears(senses))
            assert senses.restarts == 0
        await until(lambda: not Path(f"/proc/{senses.pid}").exists())

    asyncio.run(check())


def test_the_process_gives_way_to_the_daemon():
    async def check():
        async with running(Setup()) as senses:
            await until(lambda: senses.age_s < 1)
            assert os.getpriority(os.PRIO_PROCESS, senses.pid) == min(os.nice(0) + 10, 19)
            assert os.getsid(senses.pid) == os.getsid(0)  # Linux weighs niceness only within a session
            assert os.getpgid(senses.pid) != os.getpgid(0)

    asyncio.run(check())


def test_a_hung_process_says_nothing_and_is_replaced(tmp_path):
    async def check():
        async with feeding_tank(tmp_path) as media, running(media.setup) as senses:
            await until(lambda: sees_and_hears(senses))
            os.kill(hung := senses.pid, signal.SIGSTOP)
            await until(lambda: senses.estimate() == MediaEstimate())
            assert senses.pid == hung
            await until(lambda: sees_and_hears(senses))
            assert not Path(f"/proc/{hung}").exists()

    asyncio.run(check())


def test_a_picture_alone_does_not_speak_for_a_lost_microphone(tmp_path):
    async def check():
        async with (
            feeding_tank(tmp_path) as media,
            running(media.setup, microphone=f"{tmp_path}/gone") as senses,
        ):
            await until(lambda: senses.estimate().hunger)
            assert "audiovisual" in senses.latest.probabilities
            assert senses.estimate().feeding is None

    asyncio.run(check())


def test_late_results_are_dropped_and_counted(tmp_path):
    async def check():
        async with feeding_tank(tmp_path) as media, running(media.setup, budget_ms=0.01) as senses:
            await until(lambda: senses.late >= 2)
            assert senses.latest.model_ms
            assert senses.estimate() == MediaEstimate()

    asyncio.run(check())


def test_a_frozen_region_and_a_silent_file_are_reported_and_not_classified(tmp_path, save, frame_of):
    async def check():
        still, muted = save(tmp_path / "still.mp4", [frame_of(0.9)]), Sound(np.zeros(16_000), 16_000)
        setup = Setup(
            camera=str(still), region=(0.25, 0, 0.75, 0.5), microphone=str(save(tmp_path / "a.wav", muted))
        )
        async with running(setup) as senses:
            await until(lambda: states(senses) == (InputState.FROZEN, InputState.SILENT))
            assert senses.latest.probabilities == {}
            assert cv2.imdecode(np.frombuffer(senses.latest.jpeg, np.uint8), 1).shape == (120, 160, 3)

    asyncio.run(check())


def test_a_sound_card_serves_alone_in_the_dark(tmp_path, save, frame_of, sound_at, monkeypatch):
    """Through PortAudio, from an ALSA device that plays a pipe."""
    os.mkfifo(pipe := tmp_path / "card.raw")
    (tmp_path / ".asoundrc").write_text(
        f'pcm.card {{ type file slave.pcm null file "/dev/null" infile "{pipe}" format raw }}\n'
        'pcm.hydrophone { type plug slave { pcm card format S16_LE rate 44100 channels 1 } hint.description "x" }\n'
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    samples = (sound_at(0.8, rate_hz=44_100).samples * 32767).astype("<i2").tobytes()
    night = save(tmp_path / "night.mp4", [frame_of(0.9, seed=n) // 30 for n in range(5)])

    async def check():
        async with running(Setup(camera=str(night), microphone="hydrophone")) as senses:
            end_s, place = time.monotonic() + 40, 0
            with os.fdopen(os.open(pipe, os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as card:
                while (senses.estimate().feeding or 0) < 0.45 or senses.latest.camera is not InputState.DARK:
                    assert time.monotonic() < end_s, senses.latest
                    place = (place + (card.write(samples[place:]) or 0)) % len(samples)
                    await asyncio.sleep(0.02)
            assert senses.estimate().hunger is None

    asyncio.run(check())


def test_a_model_with_other_labels_is_on_watch_and_a_damaged_one_is_named(tmp_path):
    graph, card = onnx.load(shipped("audiovisual")), load_model("audiovisual").card
    insects = card.model_copy(update={"labels": ("background", "lacewing", "wasp", "cricket")})
    onnx.helper.set_model_props(graph, {CARD_KEY: insects.model_dump_json()})
    onnx.save(graph, tmp_path / "insects.onnx")
    (tmp_path / "cut.onnx").write_bytes(shipped("hunger").read_bytes()[:1000])
    models = {"audiovisual_model": tmp_path / "insects.onnx", "hunger_model": tmp_path / "cut.onnx"}

    async def check():
        async with feeding_tank(tmp_path) as media, running(media.setup, Pace.RESTING, **models) as senses:
            await until(lambda: senses.detections["audiovisual"].present == "cricket")
            assert senses.detections["audiovisual"].counts == {"cricket": 1}
            assert senses.estimate() == MediaEstimate()
            assert "damaged" in senses.troubles["hunger"]

    asyncio.run(check())


def test_a_cameras_password_is_never_shown(capfd):
    async def check():
        server = await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", 0)
        host = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        setup = Setup(camera=f"rtsp://admin:hunter2@{host}/live?password=hunter2")
        async with server, running(setup) as senses:
            await until(lambda: senses.pid)
            command = Path(f"/proc/{senses.pid}/cmdline").read_text()
            await until(lambda: senses.troubles)
            assert senses.troubles["camera"].startswith(f"rtsp://{host} cannot be opened")
            return command, setup, senses.latest

    with structlog.testing.capture_logs() as logs:
        shown = asyncio.run(check())
    assert logs
    assert "hunter2" not in repr((shown, logs, capfd.readouterr()))


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://admin:hunter2@cam/live",
        "rtsp://admin:hun@ter2@cam",
        "rtsp://admin:hun/ter2@cam/live",
        "rtsp://cam:554/user=admin&password=hun@ter2&channel=1",
        "http://cam?pwd=hun@ter2",
        "http://cam/video.cgi?pwd=hunter2",
    ],
)
def test_an_address_is_shown_without_any_part_of_its_password(source):
    assert "hun" not in without_secrets(source)
    assert "ter2" not in without_secrets(source)
