"""`init`, `calibrate` and `prime`, through the daemon's guard, against a screw with a dead band and a bend."""

import asyncio
import itertools
import random
from contextlib import suppress

import pytest

from feedctl.analysis.calibration import Run, doubtful, fit_curve, next_run
from feedctl.cli.calibrate_feeder import from_measured
from feedctl.config import load_config
from feedctl.config.devices import ProbeConfig
from feedctl.control.quantities import Quantity
from feedctl.errors import FeedctlError
from feedctl.sim.devices import VirtualProbe, VirtualScrew, VirtualSensor
from harness import FEEDCTL, Harness, LiveHarness, hurried, in_real_time
from virtual_relay import VirtualRelay


def bent(speed, dead=35, full=5.5, bend=1.3):
    return full * (max(0, speed - dead) / (255 - dead)) ** bend


@pytest.mark.parametrize("seed", range(40))
def test_the_runs_stay_under_the_top_rate_and_their_curve_doses_within_3_percent(seed):
    rng = random.Random(seed)
    dead, full, bend, top = rng.uniform(0, 70), rng.uniform(2, 9), rng.uniform(0.7, 1.5), rng.uniform(1, 3)

    def truth(speed):
        return bent(speed, dead, full, bend)

    runs = []
    while planned := next_run(runs, top, 5.0):
        runs.append(Run(planned.speed, truth(planned.speed) * rng.gauss(1, 0.004)))
    assert len(runs) <= 14
    assert max(run.rate_g_s for run in runs) <= 1.08 * top
    assert doubtful(runs) is None
    curve, dead_band = fit_curve(runs)
    assert abs(dead_band - dead) < 8
    assert curve.fastest_g_s >= 0.85 * min(top, full)
    for rate in (share * min(top, full) for share in (0.25, 0.5, 0.75, 1)):
        speed = curve.speed_for(rate)
        assert curve.rate_g_s(speed) == pytest.approx(truth(speed), rel=0.03)


@pytest.mark.parametrize(("index", "slip"), [*itertools.product(range(6), [10, 0.1, 1.4]), (3, 0)])
def test_a_mistyped_weight_is_questioned_and_not_stored(index, slip):
    speeds = range(60, 151, 18)
    measured = [
        f"{speed},10,{10 * bent(speed) * (slip if n == index else 1):.2f}" for n, speed in enumerate(speeds)
    ]
    with pytest.raises(FeedctlError, match=f"speed {speeds[index]} came to"):
        from_measured(measured, on_off=False)


def test_a_first_run_of_nothing_is_the_dead_band():
    curve, dead_band = from_measured(
        [f"{speed},10,{10 * bent(speed):.2f}" for speed in range(30, 151, 24)], False
    )
    assert (curve.points[0][0], dead_band) == (54, 35)


async def guided(harness, motor, *options, slips=()):
    """Plays the technician: reads each question, and types what the cup holds."""
    pipe = asyncio.subprocess.PIPE
    command = [*FEEDCTL, "calibrate", "feeder", "t1", "--config", str(harness.config_path), *options]
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=pipe)
    said, weighed_g, slips = "", None, dict(slips)
    with suppress(asyncio.IncompleteReadError):
        for count in range(99):
            said += (await process.stderr.readuntil(b"Grams in the cup: ")).decode()
            grams = motor.grams - (motor.primed_g if weighed_g is None else weighed_g)
            weighed_g = motor.grams
            process.stdin.write(f"{grams * slips.get(count, 1):.3f} g\n".encode())
    return await process.wait(), said


def cupped(motor):
    """Notes what the first run, which only fills the screw, gave."""
    turn = motor.turn

    def turning(rate_g_s, for_s):
        turn(rate_g_s, for_s)
        if not for_s and motor.grams and not hasattr(motor, "primed_g"):
            motor.primed_g = motor.grams

    motor.turn = turning
    return motor


@in_real_time
async def test_guided_calibration_beside_the_daemon_questions_a_slip_and_is_not_counted_as_eaten(tmp_path):
    harness = LiveHarness(tmp_path)
    screw = harness.add_tank(motor=cupped(VirtualScrew(bent)), policy="timer").feeder
    del harness.settings["tanks"]["t1"]["feeder"]["full_speed_g_s"]
    await harness.start()
    assert "full_speed_g_s" in (await harness.cli("feed", "t1"))[2]
    status, said = await guided(harness, screw, "--seconds", "1", slips={4: 10})
    assert (status, said.count("Once more")) == (0, 1), said
    state = (await harness.json("status"))["tanks"]["t1"]
    assert (state["fed_today_g"], state["alarm_kinds"]) == (0, "meal_missed")
    assert [meal["served"] for meal in await harness.json("history")] == [False]  # the feed that was refused
    before_g, count = screw.grams, len(harness.meals())
    await harness.cli("feed", "t1", "--grams", 6, "--fixed")
    await harness.meal_ends(count + 1, within_s=20)
    assert screw.grams - before_g == pytest.approx(6, rel=0.03)


@in_real_time
async def test_an_on_off_feeder_is_calibrated_with_the_daemon_down(tmp_path):
    harness = LiveHarness(tmp_path)
    relay = harness.add_tank(motor=cupped(VirtualRelay(on_g_s=3.0))).feeder
    harness.write_config()
    status, said = await guided(harness, relay, "--seconds", "1.5")
    assert status == 0, said
    before_g = relay.grams
    dose = await harness.json("prime", "t1", "--seconds", 2)
    assert dose["expected_g"] == pytest.approx(relay.grams - before_g, rel=0.03)


@hurried
async def test_a_new_feed_asks_for_calibration_and_the_old_one_keeps_its_curve(tmp_path):
    harness = Harness(tmp_path, feeds={"starter": {"pellet_mm": 3}, "grower": {"pellet_mm": 5}})
    harness.add_tank(feed="starter", pellet_mm=None, policy="timer")
    await harness.start()
    await harness.ask("set-curve", tank="t1", points=[(40, 0.2), (140, 2.0)])
    for feed, alarms in ("grower", {"calibration"}), ("starter", set()):
        harness.settings["tanks"]["t1"]["feed"] = feed
        await harness.restart()
        assert harness.alarms() == alarms
    assert (await harness.ask("dispense", tank="t1", seconds=2))["speed"] == 140


@hurried
async def test_a_run_into_a_cup_is_under_the_guard(tmp_path):
    harness = Harness(tmp_path)
    screw = harness.add_tank().feeder
    await harness.start()
    with pytest.raises(FeedctlError, match="max_rate_g_s"):
        await harness.ask("dispense", tank="t1", seconds=5, speed=255, rate_g_s=5)
    running = asyncio.create_task(harness.ask("dispense", tank="t1", seconds=60))
    await asyncio.sleep(3)
    running.cancel()  # the technician's terminal has gone
    await asyncio.sleep(0.1)
    assert not screw.running


@in_real_time
async def test_the_tap_test_names_a_dead_axis(tmp_path):
    harness = LiveHarness(tmp_path)
    sensor = harness.add_tank().sensors[0]
    sensor.sample = lambda: (1, 2, 0)
    await harness.start()
    pipe = asyncio.subprocess.PIPE
    command = [*FEEDCTL, "calibrate", "sensor", "t1", "--seconds", "1", "--config", str(harness.config_path)]
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=pipe)
    await process.stderr.readuntil(b"X axis")
    sensor.sample = lambda: (300, 2, 150)
    output, errors = await process.communicate()
    assert (
        output.decode()
        == "The quiet level is 3 µm.\nX: answers\nY: NO ANSWER\nZ: answers\nSlow waves: felt\n"
    )
    assert (process.returncode, b"axis Y did not answer" in errors) == (1, True)


@hurried
async def test_new_devices_are_given_the_configs_address_and_baud(tmp_path):
    harness = Harness(tmp_path)
    rig = harness.add_tank()
    harness.settings["tanks"]["t1"]["vibration"][0] |= {"address": 0x53, "baud": 115200}
    harness.settings["tanks"]["t1"]["feeder"]["address"] = 4
    await harness.start()
    await harness.ask("set-sensor", tank="t1")
    await harness.ask("set-feeder", tank="t1")
    sensor = rig.sensors[0]
    assert (sensor.address, sensor.baud, sensor.saved, rig.feeder.address) == (0x53, 115200, True, 4)
    await asyncio.sleep(5)
    assert harness.alarms() == set()


@in_real_time
async def test_init_finds_the_devices_by_reading_only_and_writes_a_config_that_loads(tmp_path):
    harness = LiveHarness(tmp_path)
    water = {Quantity.OXYGEN: 7, Quantity.WATER_TEMP: 26, Quantity.SATURATION: 90}
    probe = VirtualProbe(ProbeConfig.model_validate({"preset": "renke-rs-ldo", "port": "x"}), water)
    devices = {"a": VirtualSensor(), "b": VirtualScrew(), "c": probe}
    ports = [word for name, device in devices.items() for word in ("--port", harness.port(name, device))]
    answers = [  # to each question, those that are asked again and then the one that is taken
        "asia/kolkata\nAsia/Kolkata",
        'bad"name\nNorth pond',
        "Tilapia",
        "many\n1.200\n12.5\n1200",
        "1,080\n80,5 g",
        "3 mm",
        "7:00, 7:10\n7 am, 3:30 PM",
        "",
        "",
        "0\n0.2 g/s",
    ]
    status, _, said = await harness.cli(
        "init", *ports, "--port", tmp_path / "absent", typed="\n".join(answers) + "\n"
    )
    assert status == 0, said
    assert all(not device.writes for device in devices.values())
    config = load_config(harness.config_path)
    tank = config.tanks["North pond"]
    assert (config.timezone.key, tank.species) == ("Asia/Kolkata", "tilapia")
    assert (tank.fish_count, tank.fish_weight_g, tank.pellet_mm) == (1200, 80.5, 3)
    assert [str(meal) for meal in tank.meals] == ["07:00:00", "15:30:00"]
    assert (tank.vibration[0].port, tank.feeder.port, config.probes[tank.probes[0]].port) == tuple(
        ports[1::2]
    )
    assert tank.feeder.max_rate_g_s == 0.2
    assert "in grams a second [8]" in said
    assert "meals are cut at 45 min" in said
    assert "exists" in (await harness.cli("init"))[2]


@in_real_time
async def test_halt_fails_unless_every_feeder_confirms_its_stop(tmp_path):
    harness = LiveHarness(tmp_path)
    harness.add_tank()
    harness.add_tank("t2")
    harness.settings["tanks"]["t2"]["feeder"]["port"] = "unplugged"
    harness.write_config()
    status, output, errors = await harness.cli("halt")
    assert (status, output.splitlines()[0]) == (1, "t1: stopped")
    assert "cut the power of t2" in errors
