"""What the devices' manuals and their libraries' sources ask of a driver."""

import asyncio
import math
import ssl
import struct
import subprocess
import sys
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from pydantic import ValidationError

from feedctl.config.devices import FeederConfig, ProbeConfig, VibrationConfig
from feedctl.config.remote import MqttConfig
from feedctl.devices import microphone, vibration
from feedctl.devices.bus import Bus, DeviceError
from feedctl.devices.camera import Camera
from feedctl.devices.port import PortInUseError, open_port
from feedctl.devices.probe import read_probe
from feedctl.errors import FeedctlError
from feedctl.remote.mqtt.connect import connect
from feedctl.service.capture.protocol import Question, Setup
from feedctl.service.capture.worker import Capture
from feedctl.sim.devices import VirtualDevice, VirtualProbe
from harness import Harness, hurried, in_real_time, until
from remote.peers import Broker


async def bus_to(harness, device):
    bus = Bus(harness.port("bus", device), 9600, 0.06, open_port)
    await bus.start_opening()
    return bus


@hurried
async def test_a_mega_that_a_power_dip_left_in_its_bootloader_is_reset_and_feeds_again(tmp_path):
    harness = Harness(tmp_path)
    screw = harness.add_tank(policy="timer").feeder
    await harness.start()
    await asyncio.sleep(3)

    async def open_and_reset(name, baud):
        screw.silent = False
        return await open_port(name, baud)

    harness.daemon.farm.tank("t1").feeder.driver.bus._open_port = open_and_reset
    screw.silent = True
    await until(lambda: harness.alarms() == {"feeder"})
    await until(lambda: not harness.alarms())
    await harness.ask("feed", tank="t1", grams=3)
    assert (await harness.meal_ends()).grams == pytest.approx(3, abs=0.2)


@in_real_time
async def test_a_gateway_serves_one_feedctl_at_a_time_under_any_of_its_names():
    calls = []
    async with await asyncio.start_server(lambda _, writer: calls.append(writer), "127.0.0.1", 0) as gateway:
        number = gateway.sockets[0].getsockname()[1]
        first = await open_port(f"tcp://127.0.0.1:{number}", 9600)
        with pytest.raises(PortInUseError, match="second feedctl"):
            await open_port(f"tcp://localhost:{number}", 9600)
        first.close()
        (await open_port(f"tcp://127.0.0.1:{number}", 9600)).close()
        await asyncio.sleep(0.1)
        assert len([call.close() for call in calls]) == 2


def test_a_relay_channel_or_a_sensor_address_that_cannot_work_is_refused():
    assert FeederConfig(port="x", driver="relay", channel=8)
    with pytest.raises(ValidationError, match="channel from 1 to 8"):
        FeederConfig(port="x", driver="relay", channel=12)
    with pytest.raises(ValidationError, match="127"):
        VibrationConfig(port="x", address=0x80)


@hurried
async def test_slow_waves_that_leave_the_displacement_at_zero_show_in_the_acceleration(tmp_path):
    harness = Harness(tmp_path)
    sensor = harness.add_tank().sensors[0]
    harness.settings["tanks"]["t1"]["vibration"][0]["measure"] = "acceleration"
    sensor.sample, still = lambda: (0, 0, 0), sensor.registers
    await harness.start()
    await asyncio.sleep(4)
    sensors = harness.daemon.farm.tank("t1").sensors
    assert sensors.recent[-1] == [(0, 0, 0)]
    wave = lambda: round((1 + 0.05 * math.sin(math.tau * sensor.now_s())) / vibration.G_PER_COUNT)  # noqa: E731
    sensor.registers = lambda: still() | {vibration.ACCELERATION + 2: wave()}
    heard = await harness.ask("listen", tank="t1", seconds=5)
    assert set(heard["displacement"]) == {(0, 0, 0)}
    assert max(tick[0][2] for tick in list(sensors.recent)[-10:]) == pytest.approx(50, abs=4)


@pytest.mark.parametrize(
    ("keys", "mg_l"), [({}, 9.08), ({"salinity_ppt": 35}, 7.38), ({"altitude_m": 1000}, 8.06)]
)
@hurried
async def test_an_older_y504_is_started_and_its_oxygen_is_worked_out_from_its_saturation(
    tmp_path, keys, mg_l
):
    probe = ProbeConfig.model_validate({"preset": "yosemitech-y504", "port": "x", **keys})
    device, registers = VirtualDevice(1), dict.fromkeys([0x2500, *range(0x2600, 0x2606)], 0)
    measured = dict(enumerate(struct.unpack(">4H", struct.pack("<2f", 20, 0.8)), 0x2600))
    device.registers = lambda: registers
    device.was_read = lambda read: registers.update(measured if 0x2500 in read else {})
    bus = await bus_to(Harness(tmp_path), device)
    with pytest.raises(DeviceError, match="not started"):
        await read_probe(bus, probe)
    assert await read_probe(bus, probe) == pytest.approx(
        {"water_temp_c": 20, "do_mg_l": 0.8 * mg_l}, abs=0.03
    )


@hurried
async def test_a_probe_may_take_200_ms_to_answer(tmp_path):
    harness, probe = Harness(tmp_path), ProbeConfig.model_validate({"preset": "dfrobot-sen0708", "port": "x"})
    bus = await bus_to(harness, VirtualProbe(probe, {"ph": 7.5}))
    harness.ports["bus"].line.late_s = 0.21
    assert (await read_probe(bus, probe))["ph"] == 7.5


def test_a_sound_card_is_named_as_alsa_names_it_and_a_name_that_fits_two_is_refused(tmp_path, monkeypatch):
    card = (
        " {} [Mic{}    ]: USB-Audio - USB Audio Device\n      USB Audio Device at usb-xhci-{}, full speed\n"
    )
    (tmp_path / "cards").write_text(card.format(1, 1, "1.2") + card.format(2, 2, "1.2.1"))
    (tmp_path / "pcm").write_text("".join(f"0{n}-00: USB Audio : USB Audio : capture 1\n" for n in (1, 2)))
    monkeypatch.setattr(microphone, "ALSA", tmp_path, raising=False)

    def opened(device, **_):
        raise FeedctlError(f"opened {device}")

    free = [{"name": "USB Audio Device: - (hw:2,0)", "max_input_channels": 1}]  # card 1 is in use
    sounddevice = SimpleNamespace(query_devices=lambda: free, InputStream=opened, PortAudioError=OSError)
    monkeypatch.setitem(sys.modules, "sounddevice", sounddevice)
    for name, words in {
        "USB Audio": "name one of usb-xhci-1.2, usb-xhci-1.2.1",
        "usb-xhci-1.2": "in use",
        "1": "in use",
        "usb-xhci-1.2.1": "opened .*hw:2",
        "2": "opened .*hw:2",
    }.items():
        with pytest.raises(FeedctlError, match=words):
            microphone.Microphone(name, 1)._read()


def test_a_usb_camera_is_asked_for_mjpg_and_a_failure_keeps_its_cause(monkeypatch):
    for source, words in ("/dev/video-none", "No such file"), ("/dev/null", "not a camera"):
        with pytest.raises(FeedctlError, match=words):
            Camera(source, (0, 0, 1, 1))._open()
    asked = []
    monkeypatch.setattr(av, "open", lambda path, *_, options: asked.append((path, options["input_format"])))
    Camera("0", (0, 0, 1, 1))._open()
    assert asked == [("/dev/video0", "mjpeg")]


@pytest.mark.parametrize(("keys", "files"), [({}, []), ({"region": (0, 0, 1, 1)}, [".jpg"])])
@in_real_time
async def test_no_picture_is_recorded_until_a_region_is_set(tmp_path, keys, files):
    video = cv2.VideoWriter(path := str(tmp_path / "tank.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (64, 48))
    for seed in range(5):
        video.write(np.random.default_rng(seed).integers(60, 200, (48, 64, 3), np.uint8))
    video.release()
    capture = Capture(Setup(camera=path, **keys))
    await until(lambda: capture.answer(Question(then_rest=False, clip=False)).camera == "ok")
    reading = capture.answer(Question(then_rest=True, clip=True))
    assert (list(reading.clip)[:1], bool(reading.jpeg)) == (files, True)


@in_real_time
async def test_an_authority_that_python_3_13_rejects_is_explained(tmp_path, monkeypatch):
    broker, usual = Broker(tmp_path, tls=True), ssl.create_default_context
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for command in (
        f"req -x509 {key} -subj /CN=ca -keyout ca.key -out ca.crt",
        f"req -x509 {key} -subj /CN=b -addext subjectAltName=IP:127.0.0.1 -CA ca.crt -CAkey ca.key "
        "-keyout broker.key -out broker.crt",
    ):
        subprocess.run(["openssl", *command.split()], check=True, capture_output=True, cwd=tmp_path)

    def strict(**keys):
        context = usual(**keys)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    config = MqttConfig.model_validate(broker.start().settings(ca_file=str(tmp_path / "ca.crt"), tls=True))
    with pytest.raises(FeedctlError, match=r"Python 3\.13.*keyUsage"):
        connect(config, "test")
