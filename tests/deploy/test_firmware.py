"""The motor pin of the real binary, in simavr."""

import random
from contextlib import closing

import pytest

from deploy.master import UPTIME_S, lease, read, run_ms, status
from deploy.rig import BOOT_ADDRESS, ROOT, RS485, USB, Rig, behind_bootloader, run
from feedctl.devices import modbus
from feedctl.devices.screw import IDENTITY, SPEED, Flag

LEASE = modbus.write_registers(1, SPEED, [255, 600]).frame


def test_the_pin_is_never_high_from_power_on_or_through_a_reset(rig):
    rig.wait(1)
    rig.reset()
    rig.wait(1)
    assert rig.high_s == 0


@pytest.mark.parametrize("speed", [16, 128, 255])
def test_the_speed_is_the_pins_duty(rig, speed):
    lease(rig, 500, speed)
    rig.wait(1)
    assert rig.high_s / 0.5 == pytest.approx(speed / 255, abs=0.01)


@pytest.mark.parametrize("lease_ms", [1, 600, 1000])
def test_the_pin_is_high_for_the_lease_and_then_stays_low(rig, lease_ms):
    sent_s = rig.now_s
    lease(rig, lease_ms, 255)
    rig.wait(3)
    assert rig.high_s == pytest.approx(lease_ms / 1000, abs=0.002)
    assert rig.last_high_s - sent_s < lease_ms / 1000 + 0.005  # the frame and its gap take 3 ms


@pytest.mark.parametrize("fault", [Flag.JAM, Flag.EMERGENCY_STOP])
def test_a_fault_drops_the_pin_within_25_ms(rig, fault):
    rig.ask(LEASE)
    pressed_s = rig.now_s
    rig.set_input(fault, True)
    for _ in range(20):
        rig.ask(LEASE)
    assert 0 < rig.last_high_s - pressed_s < 0.025


def test_no_lease_slips_in_at_power_on_under_a_pressed_stop_button(built):
    with closing(Rig(built)) as rig:
        rig.set_input(Flag.EMERGENCY_STOP, True)
        for _ in range(20):
            rig.send(LEASE)
            rig.wait(0.008)
        assert rig.received()
        assert rig.high_s == 0


def test_a_spike_on_an_input_is_not_a_jam(rig):
    rig.ask(LEASE)
    for on in [True, False] * 10:
        rig.set_input(Flag.JAM, on)
        rig.wait(0.005)
    assert status(rig) == Flag.RUNNING


def test_garbage_on_both_ports_neither_starts_the_motor_nor_keeps_it_going(rig):
    rng = random.Random(0)

    def flood(seconds):
        for rig.uart in USB, RS485:
            rig.send(rng.randbytes(int(11520 * seconds)))
        rig.wait(seconds + 0.1)

    flood(0.5)
    assert rig.high_s == 0
    rig.ask(LEASE)
    flood(0.8)
    assert rig.high_s == pytest.approx(0.6, abs=0.002)
    assert read(rig, UPTIME_S) == [1]  # it was not the watchdog that stopped it


def test_well_formed_nonsense_never_starts_the_motor_or_crashes_the_chip(rig):
    rng = random.Random(0)
    for _ in range(400):
        body = bytes([1, rng.choice([3, 6, 16, rng.randrange(256)])])
        body += bytes(
            rng.choices([0, 0, 0, 1, 2, 4, 0x10, 0x80, 0xFF], k=rng.choice([0, 3, 4, 4, 7, 9, 28, 60]))
        )
        if not body.startswith(LEASE[:7]):
            assert modbus.crc(rig.ask(modbus.seal(body)) or b"\xff\xff") == 0
    assert rig.high_s == 0
    assert read(rig, UPTIME_S) == [int(rig.now_s)]


@pytest.mark.parametrize("before_wrap_ms", [30, 320, 625])
def test_a_lease_across_the_wrap_of_millis_lasts_its_time(rig, before_wrap_ms):
    rig.set_millis(2**32 - before_wrap_ms)
    (uptime_s,) = read(rig, UPTIME_S)
    rig.ask(LEASE)
    rig.wait(2.96)
    assert rig.high_s == pytest.approx(0.6, abs=0.002)
    assert run_ms(rig) == pytest.approx(600, abs=2)
    assert read(rig, UPTIME_S) == [(uptime_s + 3) % 2**16]


def test_the_watchdog_stops_the_motor_when_the_program_hangs(rig):
    lease(rig, 1000, 255)
    hung_s = rig.now_s
    rig.hang()
    rig.wait(0.5)
    assert 0.1 < rig.last_high_s - hung_s < 0.3
    assert (status(rig), run_ms(rig)) == (Flag(0), 0)


def test_a_lease_right_behind_a_neighbours_reply_is_heard(rig):
    rig.uart = RS485
    neighbour = modbus.seal(bytes([0x50, 3, 34, *range(34)]))
    for turn in range(30):
        rig.wait(turn * 37e-6)  # at every phase of the chip's millisecond
        rig.send(neighbour)
        rig.wait(len(neighbour) / 11520 + 0.00175)
        assert rig.ask(LEASE) == modbus.seal(LEASE[:6])


def test_mbpoll_reads_the_firmware_and_runs_its_motor(rig, tmp_path):
    def mbpoll(*options, values=()):
        command = ["mbpoll", "-m", "rtu", "-b", "115200", "-P", "none", "-0", "-1", "-o", "5", *options]
        return run(*command, port, *values)

    with rig.live(tmp_path / "feeder") as port:
        assert "0xFEED" in mbpoll("-t", "4:hex", "-r", "16")
        mbpoll("-r", "0", values=["255", "200"])
        mbpoll("-r", "23", values=["7"])
        assert "0xFEED" in mbpoll("-a", "7", "-t", "4:hex", "-r", "16")
    rig.wait(0.3)
    assert rig.high_s == pytest.approx(0.2, abs=0.002)


def test_make_flash_loads_a_blank_mega_through_its_bootloader(built, tmp_path):
    blank = behind_bootloader(built, b"")
    with closing(Rig(blank, boot_address=BOOT_ADDRESS)) as rig:
        with rig.live(tmp_path / "arduino") as port:
            run("make", "-C", ROOT / "deploy/firmware", "flash", f"BUILD={built.folder}", f"PORT={port}")
        rig.wait(0.1)
        assert read(rig, IDENTITY) == [0xFEED]
        assert rig.high_s == 0
