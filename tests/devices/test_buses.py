"""Shared buses, gateways, and Modbus peers that others wrote."""

import asyncio
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymodbus.framer import FramerRTU

from feedctl.config.devices import PRESETS, ProbeConfig
from feedctl.control.quantities import Quantity
from feedctl.control.records import Reason
from feedctl.devices import modbus, vibration
from feedctl.devices.bus import Bus, DeviceError, Priority
from feedctl.devices.port import open_port
from feedctl.devices.probe import read_probe
from feedctl.sim.devices import VirtualDevice, VirtualProbe, VirtualScrew, VirtualSensor
from feedctl.sim.line import Line
from feedctl.sim.rig import Rig
from feedctl.sim.tank import Stock, Tank
from harness import TANK, Harness, LiveHarness, hurried, in_real_time, until


async def bus_to(harness, *devices, baud=9600):
    bus = Bus(harness.port("bus", *devices, baud=baud), baud, 0.06, open_port)
    assert await bus.start_opening() is None
    return bus


def test_requests_match_the_frames_in_the_makers_manuals():
    assert modbus.read_registers(0x50, 0x41, 3).frame.hex(" ") == "50 03 00 41 00 03 58 5e"
    assert modbus.write_register(0x50, 0x69, 0xB588).frame.hex(" ") == "50 06 00 69 b5 88 22 a1"
    assert modbus.write_coil(1, 0x200, 7).frame.hex(" ") == "01 05 02 00 00 07 8d b0"
    assert modbus.read_coils(1, 0, 8).frame.hex(" ") == "01 01 00 00 00 08 3d cc"


@settings(derandomize=True, deadline=None)
@given(st.binary(max_size=40), st.binary(min_size=6, max_size=6), st.binary(max_size=40), st.integers(0, 87))
def test_a_reply_is_found_in_noise_and_never_once_a_bit_is_flipped(before, data, after, bit):
    request, reply = modbus.read_registers(7, 0, 3), modbus.seal(b"\x07\x03\x06" + data)
    assert reply[-2:] == FramerRTU.compute_CRC(reply[:-2]).to_bytes(2, "big")
    assert request.find_reply(before + reply + after) == reply
    assert request.find_reply((int.from_bytes(reply) ^ 1 << bit).to_bytes(11)) is None


def test_the_sensors_clock_acceleration_and_temperature_are_decoded():
    registers = "031b 1702 3b05 03e7" + " f800 0400 0000" + " 0000" * 9 + " ff06 0001 0100 ffff"
    reading = vibration.decode(vibration.CLOCK, bytes.fromhex(registers))
    assert reading.clock.isoformat() == "2027-03-02T23:05:59.999000"
    assert (reading.acceleration_g, reading.chip_temp_c) == ((-1, 0.5, 0), -2.5)
    assert reading.displacement_um == (1, 256, 65535)


@hurried
async def test_a_late_reply_is_not_taken_for_the_next_requests(tmp_path):
    harness, counter = Harness(tmp_path), iter(range(99))
    bus = await bus_to(harness, VirtualSensor(lambda: (next(counter), 0, 0)), baud=115200)
    sensor = vibration.VibrationSensor(bus, 0x50)
    harness.ports["bus"].line.late_s = 0.08
    with pytest.raises(DeviceError, match="does not answer"):
        await sensor.read()
    harness.ports["bus"].line.late_s = 0.03
    assert (await sensor.read()).displacement_um[0] == 1


@hurried
async def test_a_request_that_is_cancelled_midway_holds_the_bus_no_longer_than_one_that_is_not(tmp_path):
    bus, now_s, took_s = await bus_to(Harness(tmp_path), VirtualSensor()), asyncio.get_running_loop().time, []
    for cancelled in False, True:
        await asyncio.sleep(1)
        from_s, first = now_s(), asyncio.create_task(bus.ask(modbus.read_registers(0x50, 0x41, 3)))
        await asyncio.sleep(0.005)
        if cancelled:
            first.cancel()
        await bus.ask(modbus.read_registers(0x50, 0x41, 3))
        took_s.append(now_s() - from_s)
        assert first.cancelled() == cancelled
    assert took_s[1] == pytest.approx(took_s[0], abs=0.002)


@hurried
async def test_a_stop_goes_to_the_front_of_the_bus(tmp_path):
    screw = VirtualScrew()
    bus = await bus_to(Harness(tmp_path), screw, VirtualSensor())
    await bus.ask(modbus.read_registers(1, 0x10, 1))
    polls = [asyncio.create_task(bus.ask(modbus.read_registers(0x50, 0x33, 17))) for _ in range(10)]
    await asyncio.sleep(0.01)
    await bus.ask(modbus.write_register(1, 0, 0), Priority.STOP)
    assert sum(poll.done() for poll in polls) == 1
    await asyncio.gather(*polls)


@pytest.mark.parametrize("preset", PRESETS)
@hurried
async def test_each_probe_preset_reads_its_registers(tmp_path, preset):
    probe = ProbeConfig.model_validate({"preset": preset, "port": "x"})
    raw = {
        "renke-rs-ldo": (
            0,
            "3f6a eb52 40e2 48b0 41e5 85c5",
            {"do_pct": 91.77, "do_mg_l": 7.071, "water_temp_c": 28.69},
        ),
        "dfrobot-sen0680": (
            0,
            "3f00 0000 4080 0000 41a0 0000",
            {"do_pct": 50, "do_mg_l": 4, "water_temp_c": 20},
        ),
        "seeed-s-rjy-01": (0x100, "00fd 02bc", {"water_temp_c": 25.3, "do_mg_l": 7}),
        "yosemitech-y504": (0x2600, "0000 a041 0000 003f 0000 8040", {"water_temp_c": 20, "do_mg_l": 4}),
        "dfrobot-sen0708": (0, "0316 fff6", {"ph": 7.9, "water_temp_c": -1}),
    }
    start, words, expected = raw[preset]
    device = VirtualDevice(probe.address)
    device.registers = lambda: {at: int(word, 16) for at, word in enumerate(words.split(), start)}
    assert await read_probe(await bus_to(Harness(tmp_path), device), probe) == pytest.approx(
        expected, abs=0.005
    )


@in_real_time
async def test_mbpoll_reads_and_drives_the_virtual_devices(tmp_path):
    screw = VirtualScrew()
    probe = VirtualProbe(
        ProbeConfig.model_validate({"preset": "seeed-s-rjy-01", "port": "x"}), {Quantity.OXYGEN: 6.5}
    )
    port = LiveHarness(tmp_path).port("bus", VirtualSensor(lambda: (11, 22, 33)), screw, probe)

    async def mbpoll(address, register, *more):
        command = ["mbpoll", "-m", "rtu", "-P", "none", "-0", "-1", "-a", address, "-r", register, *more]
        process = await asyncio.create_subprocess_exec(*map(str, command), stdout=asyncio.subprocess.PIPE)
        lines = (await process.communicate())[0].decode().splitlines()
        assert process.returncode == 0
        return [int(line.split()[1]) for line in lines if line.startswith("[")]

    assert await mbpoll(0x50, 0x41, "-c", 3, port) == [11, 22, 33]
    assert await mbpoll(1, 0x10, "-c", 2, port) == [0xFEED, 1]
    assert await mbpoll(55, 0x101, port) == [650]
    await mbpoll(1, 0, port, 255, 200)
    await until(lambda: not screw.running)
    assert screw.grams == pytest.approx(1)


@hurried
async def test_twelve_tanks_feed_at_once_on_three_buses_with_one_sensor_and_one_feeder_dead(tmp_path):
    harness, polls_s = Harness(tmp_path), []
    for n in range(12):
        screw = VirtualScrew(address=2 + n % 4)
        rig = harness.rigs[f"t{n}"] = Rig(lambda n=n: Tank(Stock(40, 150, 5, 100), n), screw)
        rig.sensors[0].address = 0x51 + n % 4
        port = harness.port(f"bus{n // 4}", screw, *rig.sensors, baud=115200)
        harness.settings["tanks"][f"t{n}"] = TANK | {
            "meals": ["07:00"],
            "policy": "timer" if n % 2 else "adaptive",
            "daily_ration_g": 60,
            "vibration": {"port": port, "address": 0x51 + n % 4, "baud": 115200},
            "feeder": {"port": port, "address": screw.address, "full_speed_g_s": 5},
        }
    harness.rigs["t0"].sensors[0].silent = harness.rigs["t7"].feeder.silent = True
    watched = harness.rigs["t1"].sensors[0]
    watched.sample = lambda sample=watched.sample: (
        polls_s.append(asyncio.get_running_loop().time()) or sample()
    )
    await harness.start()
    await asyncio.sleep(random.Random(1).uniform(20, 21))
    assert all(harness.rigs[f"t{n}"].feeder.starts == 1 for n in (1, 3, 5, 9, 11))  # no lease ran out
    assert len(polls_s) >= 0.95 * 10 * (polls_s[-1] - polls_s[0])
    async with asyncio.timeout(0.4):
        stopping = asyncio.create_task(harness.ask("stop"))
        await asyncio.sleep(0.2)
        assert not any(rig.feeder.running for rig in harness.rigs.values())
        await stopping
    await harness.meal_ends(11)
    for meal in harness.meals():
        assert meal.reason is Reason.STOPPED
        assert (
            0
            < harness.rigs[meal.tank].feeder.grams
            <= meal.grams
            <= 1.02 * harness.rigs[meal.tank].feeder.grams + 0.1
        )
    status = (await harness.ask("status"))["tanks"]
    assert (status["t0"]["alarm_kinds"], status["t7"]["alarm_kinds"]) == ("sensor", "feeder")


@in_real_time
async def test_a_tank_feeds_through_a_tcp_gateway_and_finds_it_again(tmp_path):
    harness = LiveHarness(tmp_path)
    rig = harness.add_tank(policy="timer")
    line, connections = Line(rig.feeder, *rig.sensors), []

    async def gateway(reader, writer):
        connections.append(writer)
        while data := await reader.read(256):
            line.hear(data, writer.write)

    async with await asyncio.start_server(gateway, "127.0.0.1", 0) as server:
        url = f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        harness.settings["tanks"]["t1"]["vibration"] = {"port": url, "baud": 115200}
        harness.settings["tanks"]["t1"]["feeder"]["port"] = url
        await harness.start()
        connections[0].close()
        await until(lambda: len(connections) == 2)
        await asyncio.sleep(2.2)
        assert json.loads((await harness.cli("feed", "t1", "--grams", 3, "--json"))[1])["cap_g"] == 3
        await harness.meal_ends(within_s=20)
        assert 2.8 < rig.feeder.grams <= 3.05
        await harness.stop()
