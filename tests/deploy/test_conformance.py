"""The `screw` protocol. The firmware, on both its ports, and the virtual feeder must all pass."""

import asyncio
import random
from contextlib import closing

import pytest

from deploy.master import UPTIME_S, lease, read, refusal, run_ms, status, stop, write
from deploy.rig import RS485, USB
from feedctl.devices import modbus
from feedctl.devices.screw import ADDRESS, IDENTITY, LEASE, SERIAL, SPEED, Flag
from feedctl.sim.devices import BAD_FUNCTION, BAD_REGISTER, BAD_VALUE, VirtualScrew
from feedctl.sim.line import Line

IDLE = Flag(0)


class Virtual(asyncio.SelectorEventLoop):
    """The virtual feeder on a clock that moves only in `wait`, as the rig's does."""

    now_s = 0.0

    def __init__(self):
        super().__init__()

        async def make():
            self.screw = VirtualScrew()
            self.line = Line(self.screw)

        self.run_until_complete(make())
        self.set_input, self.reset = self.screw.set_input, self.screw.reset

    def time(self):
        return self.now_s

    def wait(self, seconds):
        self.now_s += seconds

    @property
    def running(self):
        return self.screw.running

    def ask(self, frame):
        replies = []
        self.line.hear(frame, replies.append)
        self.wait(0.021)
        return b"".join(replies)


@pytest.fixture(params=["firmware on USB", "firmware on RS485", "virtual"])
def feeder(request):
    if request.param == "virtual":
        with closing(Virtual()) as virtual:
            yield virtual
    else:
        rig = request.getfixturevalue("rig")
        rig.uart = USB if "USB" in request.param else RS485
        yield rig


def press(feeder, flag, on=True):
    feeder.set_input(flag, on)
    feeder.wait(0.03)


def test_a_new_feeder_is_at_rest_and_says_what_it_is(feeder):
    assert read(feeder, IDENTITY, 8) == [0xFEED, 1, 0, 0, 0, 0, 0, 1]
    assert read(feeder, SPEED, 2) == [0, 0]
    assert not feeder.running


def test_a_lease_runs_the_motor_until_it_runs_out(feeder):
    lease(feeder, 600, speed=90)
    assert (read(feeder, SPEED, 2), status(feeder)) == ([90, 600], Flag.RUNNING)
    feeder.wait(0.5)
    assert feeder.running
    feeder.wait(0.06)
    assert not feeder.running
    assert (read(feeder, SPEED), status(feeder)) == ([0], Flag.LEASE_RAN_OUT)
    assert run_ms(feeder) == pytest.approx(600, abs=3)
    lease(feeder)
    assert status(feeder) == Flag.RUNNING


def test_a_renewal_replaces_the_lease_and_does_not_add_to_it(feeder):
    for _ in range(5):
        lease(feeder, 600)
        feeder.wait(0.18)
        assert feeder.running
    lease(feeder, 100)
    feeder.wait(1)
    assert run_ms(feeder) == pytest.approx(1100, abs=10)


@pytest.mark.parametrize("values", [(0,), (0, 600), (200, 0)])
def test_a_zero_stops_the_motor_at_once(feeder, values):
    lease(feeder)
    assert write(feeder, SPEED, *values) is None
    assert not feeder.running
    feeder.wait(1)
    assert status(feeder) == IDLE


def test_only_the_write_of_both_registers_starts_or_lengthens_a_run(feeder):
    def try_the_others():
        for register, value in (LEASE, 1000), (SPEED, 255):
            assert write(feeder, register, value) is None
            assert refusal(feeder, modbus.write_registers(1, register, [value])) is None

    try_the_others()
    assert run_ms(feeder) == 0
    lease(feeder, 300, speed=50)
    try_the_others()
    assert read(feeder, SPEED) == [50]
    feeder.wait(1.1)
    assert run_ms(feeder) == pytest.approx(300, abs=3)


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        (modbus.write_registers(1, SPEED, [200, 1001]), BAD_VALUE),
        (modbus.write_registers(1, SPEED, [256, 600]), BAD_VALUE),
        (modbus.write_registers(1, SPEED, []), BAD_VALUE),
        (modbus.write_registers(1, SPEED, [200, 600, 0]), BAD_REGISTER),
        (modbus.write_registers(1, 0xFFFF, [0, 200, 600]), BAD_REGISTER),
        (modbus.write_registers(1, SERIAL, [7, 248]), BAD_VALUE),
        (modbus.write_register(1, ADDRESS, 0), BAD_VALUE),
        (modbus.write_register(1, IDENTITY, 0), BAD_REGISTER),
        (modbus.read_registers(1, SPEED, 3), BAD_REGISTER),
        (modbus.read_registers(1, IDENTITY, 9), BAD_REGISTER),
        (modbus.read_registers(1, IDENTITY, 0), BAD_VALUE),
        (modbus.write_coil(1, 0, 0xFF00), BAD_FUNCTION),
    ],
)
def test_a_bad_request_is_refused_and_changes_nothing(feeder, request_, code):
    assert refusal(feeder, request_) == code
    assert (run_ms(feeder), read(feeder, SERIAL, 2)) == (0, [0, 1])


def test_frames_for_others_and_damaged_frames_get_no_answer(feeder):
    good = modbus.write_registers(1, SPEED, [200, 600]).frame
    flipped = [(int.from_bytes(good) ^ 1 << bit).to_bytes(len(good)) for bit in range(8 * len(good))]
    others = [modbus.write_registers(address, SPEED, [200, 600]).frame for address in (0, 2, 0x50)]
    for frame in [*flipped, *others, *(good[:size] for size in range(1, len(good)))]:
        assert feeder.ask(frame) == b""
    assert run_ms(feeder) == 0


def test_it_answers_again_after_noise(feeder):
    for size in 1, 7, 33, 100:
        assert feeder.ask(random.Random(size).randbytes(size)) == b""
        assert status(feeder) == IDLE


@pytest.mark.parametrize("fault", [Flag.JAM, Flag.EMERGENCY_STOP])
def test_a_fault_stops_the_motor_and_no_lease_starts_it(feeder, fault):
    lease(feeder)
    press(feeder, fault)
    assert not feeder.running
    assert status(feeder) == fault
    stop(feeder)
    lease(feeder)
    assert not feeder.running
    assert status(feeder) == fault


def test_a_passing_jam_holds_until_it_has_been_read_and_then_a_stop_is_sent(feeder):
    press(feeder, Flag.JAM)
    press(feeder, Flag.JAM, on=False)
    stop(feeder)
    for _ in range(2):
        lease(feeder)
        assert status(feeder) == Flag.JAM
    stop(feeder)
    lease(feeder)
    assert status(feeder) == Flag.RUNNING


def test_a_passing_emergency_stop_holds_until_it_has_been_read(feeder):
    lease(feeder)
    press(feeder, Flag.EMERGENCY_STOP)
    press(feeder, Flag.EMERGENCY_STOP, on=False)
    lease(feeder)
    assert [status(feeder), status(feeder)] == [Flag.EMERGENCY_STOP, IDLE]
    lease(feeder)
    assert feeder.running


def test_a_low_hopper_is_reported_and_does_not_stop_the_meal(feeder):
    press(feeder, Flag.HOPPER_LOW)
    lease(feeder)
    assert status(feeder) == Flag.HOPPER_LOW | Flag.RUNNING
    press(feeder, Flag.HOPPER_LOW, on=False)
    assert status(feeder) == Flag.RUNNING


def test_a_reset_stops_the_motor_and_zeroes_the_counters(feeder):
    feeder.wait(2.2)
    assert read(feeder, UPTIME_S) == [2]
    lease(feeder)
    feeder.reset()
    assert not feeder.running
    assert (status(feeder), run_ms(feeder), read(feeder, UPTIME_S)) == (IDLE, 0, [0])


def test_the_serial_number_and_the_address_outlive_a_reset(feeder):
    assert write(feeder, SERIAL, 0xFFFF) is None
    assert write(feeder, ADDRESS, 12) is None  # acknowledged from the old address
    feeder.reset()
    assert read(feeder, SERIAL, 2, address=12) == [0xFFFF, 12]
    assert feeder.ask(modbus.read_registers(1, IDENTITY, 1).frame) == b""
