"""`feedctl run` feeds simulated fish through the real firmware, in real time."""

import asyncio
import math
import os
import signal
from contextlib import closing

import pytest

from deploy.rig import BOOT_ADDRESS, Rig, behind_bootloader
from feedctl.devices.screw import Flag
from harness import LiveHarness, in_real_time, until

FULL_SPEED_G_S = 5.0


class Screw:
    """What the fish get: feed in proportion to the time that the motor pin is high."""

    address, stopped_s = 1, math.inf

    def __init__(self, rig):
        self.rig = rig

    @property
    def grams(self):
        return FULL_SPEED_G_S * self.rig.high_s


@pytest.fixture
def port(rig, tmp_path):
    with rig.live(tmp_path / "arduino") as path:
        yield path


async def started(rig, port, **keys):
    harness = LiveHarness(port.parent)
    harness.add_tank(motor=Screw(rig))
    # An emulator on a busy machine answers later than a chip would.
    harness.settings["tanks"]["t1"]["feeder"] |= {"port": str(port), "reply_ms": 300} | keys
    await harness.start()
    return harness


async def feed(harness, rig, grams):
    await harness.json("feed", "t1", "--fixed", "--again", "--grams", grams)
    await until(lambda: rig.running, every_s=0.01)


@in_real_time
async def test_the_ledger_matches_the_pin_and_a_passing_jam_holds_until_resume(rig, port):
    harness = await started(rig, port, boot_ms=0)
    assert rig.high_s == 0
    await feed(harness, rig, 6)
    meal = await harness.meal_ends(within_s=30, every_s=0.1)
    assert meal.grams == pytest.approx(Screw(rig).grams, rel=0.02)
    assert meal.grams == pytest.approx(6, rel=0.05)

    await feed(harness, rig, 60)
    jammed_s = rig.now_s
    rig.set_input(Flag.JAM, True)
    await until(lambda: rig.now_s > jammed_s + 0.05, every_s=0.005)
    rig.set_input(Flag.JAM, False)  # as a stall detector does once the motor is off
    await harness.meal_ends(2, within_s=10, every_s=0.1)
    status, _, errors = await harness.cli("feed", "t1", "--again")
    assert (status, "jammed" in errors) == (1, True)
    assert rig.last_high_s - jammed_s < 0.1

    await harness.json("resume", "t1")
    await feed(harness, rig, 2)


@in_real_time
async def test_the_pin_drops_within_a_second_of_a_frozen_or_killed_daemon(rig, port):
    harness = await started(rig, port, boot_ms=0)
    for count, how in enumerate([signal.SIGSTOP, signal.SIGKILL], 1):
        await feed(harness, rig, 40)
        await asyncio.sleep(0.7)  # longer than one lease, so it has been renewed
        await until(lambda: rig.running, every_s=0.01)
        lost_s = rig.now_s
        harness.process.send_signal(how)
        await until(lambda lost_s=lost_s: rig.now_s > lost_s + 1.5)
        assert 0 < rig.last_high_s - lost_s < 1
        if how == signal.SIGSTOP:
            harness.process.send_signal(signal.SIGCONT)
            await harness.json("stop", "t1")
            await harness.meal_ends(count, within_s=10, every_s=0.1)
    assert await harness.cli("halt") == (0, "t1: stopped\n", "")
    assert sum(meal.grams for meal in harness.meals()) >= 0.99 * Screw(rig).grams


@pytest.mark.parametrize("start", range(int(os.environ.get("FEEDCTL_STARTS", "1"))))
@in_real_time
async def test_a_mega_that_is_reset_into_its_bootloader_by_the_port_feeds_and_halts(built, tmp_path, start):
    rig = Rig(behind_bootloader(built, built.image), boot_address=BOOT_ADDRESS)
    with closing(rig), rig.on_usb(tmp_path / "arduino") as port:
        harness = await started(rig, port)
        await feed(harness, rig, 2)
        meal = await harness.meal_ends(within_s=30, every_s=0.1)
        assert (meal.reason, Screw(rig).grams) == ("ration given", pytest.approx(2, rel=0.1))
        await harness.stop()
        assert await harness.cli("halt") == (0, "t1: stopped\n", "")
