"""Feeders that die, jam, reset, echo, lie or change places."""

import asyncio
import itertools
import random
from contextlib import suppress
from pathlib import Path

import pytest

from feedctl.control.records import Reason
from feedctl.devices.screw import Flag
from feedctl.errors import FeedctlError
from feedctl.sim.devices import VirtualSensor
from harness import Harness, hurried, until
from virtual_relay import VirtualRelay


async def feeding(tmp_path, **keys):
    harness = Harness(tmp_path)
    rig = harness.add_tank(**{"policy": "timer", "daily_ration_g": 40} | keys)
    await harness.start()
    await harness.ask("feed", tank="t1")
    await until(lambda: rig.feeder.grams > 5)
    return harness, rig.feeder


@hurried
async def test_an_unplugged_feeder_is_one_alarm_and_comes_back_without_feeding(tmp_path):
    harness, screw = await feeding(tmp_path)
    harness.ports["t1-feeder"].unplug()
    meal = await harness.meal_ends()
    assert meal.reason is Reason.FEEDER_FAULT
    assert screw.grams <= meal.grams < screw.grams + 2 * 2  # leases that got no answer count as fed
    await asyncio.sleep(30)
    with pytest.raises(FeedctlError, match="No such file"):
        await harness.ask("feed", tank="t1", again=True)
    screw.reset()
    screw.writes.clear()
    harness.ports["t1-feeder"].plug()  # under another pseudo-terminal's name, behind the same path
    await asyncio.sleep(10)
    assert screw.writes == [(0, 0)]
    assert harness.alarm_events("feeder") == ["raised", "cleared"]
    await harness.ask("feed", tank="t1", again=True)


@hurried
async def test_a_scheduled_meal_waits_for_a_feeder_that_is_missing_at_the_start(tmp_path):
    harness = Harness(tmp_path, start="2027-03-01T08:00+08:00")
    harness.add_tank(policy="timer", meals=["08:00"], daily_ration_g=5)
    other = harness.add_tank("t2", policy="timer", meals=["08:00"], daily_ration_g=5)
    harness.ports["t1-feeder"].unplug()
    await harness.start()
    await harness.pass_time(900)
    assert other.feeder.grams > 4.9
    assert harness.meals("t1") == []
    harness.ports["t1-feeder"].plug()
    assert (await harness.meal_ends(2)).reason is Reason.RATION


@hurried
async def test_a_port_that_hangs_as_it_opens_holds_up_no_other_tank(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank()
    other, opener = harness.add_tank("t2", policy="timer").feeder, harness.host.open_port
    harness.host.open_port = lambda name, baud: (
        asyncio.Future() if "t1-" in Path(name).name else opener(name, baud)
    )
    async with asyncio.timeout(1.5 + 2):  # its own feeder takes 2 s to boot
        await harness.start()
        await harness.ask("feed", tank="t2")
        await until(lambda: other.running)
    await until(lambda: harness.alarms("t1") == {"feeder", "sensor"}, within_s=5)


@hurried
async def test_a_jam_latches_through_a_reset_and_a_restart_until_someone_clears_it(tmp_path):
    harness, screw = await feeding(tmp_path)
    screw.set_input(Flag.JAM, True)
    assert (await harness.meal_ends()).reason is Reason.FEEDER_FAULT
    screw.reset()
    await harness.restart()
    with pytest.raises(FeedctlError, match="jammed"):
        await harness.ask("feed", tank="t1", again=True)
    assert (await harness.ask("resume", tank="t1"))["faults"] == {}
    await harness.ask("feed", tank="t1", again=True)
    assert harness.alarm_events("jam") == ["raised", "cleared"]


@hurried
async def test_resume_does_not_clear_a_screw_that_is_still_jammed(tmp_path):
    harness, screw = await feeding(tmp_path)
    screw.set_input(Flag.JAM, True)
    await harness.meal_ends()
    assert "jammed" in (await harness.ask("resume"))["faults"]["t1"]


@hurried
async def test_a_screw_that_does_not_turn_is_an_alarm_and_is_not_counted(tmp_path):
    harness, screw = await feeding(tmp_path)
    screw.seized = True
    meal = await harness.meal_ends()
    assert meal.reason is Reason.FEEDER_FAULT
    assert meal.grams == pytest.approx(screw.grams, rel=0.02)
    assert any("did not turn" in alarm["message"] for alarm in (await harness.status())["alarms"])


@hurried
async def test_a_short_freeze_at_any_point_of_an_exchange_is_not_taken_for_a_jam(tmp_path):
    harness, screw = await feeding(tmp_path, daily_ration_g=140)
    answer, frames = screw.answer, itertools.count()

    def answer_and_freeze(frame):
        if next(frames) % 8 == 0:
            asyncio.get_running_loop().call_soon(asyncio.get_running_loop().skip, 0.75)
        return answer(frame)

    screw.answer = answer_and_freeze
    assert (await harness.meal_ends()).grams >= screw.grams > 100
    assert harness.alarms() == set()


@hurried
async def test_an_emergency_stop_ends_the_meal_and_its_release_feeds_nothing(tmp_path):
    harness, screw = await feeding(tmp_path)
    screw.set_input(Flag.EMERGENCY_STOP, True)
    grams = screw.grams
    await harness.meal_ends()
    screw.set_input(Flag.EMERGENCY_STOP, False)
    await asyncio.sleep(10)
    assert (screw.grams, harness.alarm_events("emergency_stop")) == (grams, ["raised", "cleared"])


@hurried
async def test_a_reset_in_mid_meal_loses_no_grams(tmp_path):
    harness, screw = await feeding(tmp_path)
    screw.reset()
    meal = await harness.meal_ends()
    assert screw.grams <= meal.grams < screw.grams + 1.5


@hurried
async def test_swapped_cables_feed_neither_tank(tmp_path):
    harness = Harness(tmp_path)
    one, two = harness.add_tank().feeder, harness.add_tank("t2").feeder
    await harness.start()
    await asyncio.sleep(2)
    assert 0 != one.serial != two.serial != 0
    await harness.stop()
    harness.ports["t1-feeder"].line.devices, harness.ports["t2-feeder"].line.devices = [two], [one]
    await harness.start()
    await harness.ask("resume", tank="t1", new_feeder=True)
    with pytest.raises(FeedctlError, match="belongs to tank t2"):
        await harness.ask("feed", tank="t1")
    assert one.grams == two.grams == 0


@hurried
async def test_a_replaced_feeder_is_taken_on_only_when_a_person_says_so(tmp_path):
    harness = Harness(tmp_path)
    screw = harness.add_tank().feeder
    harness.add_tank("t2")
    await harness.start()
    await asyncio.sleep(2)
    screw.serial = 0
    await harness.restart()
    await harness.ask("resume")
    with pytest.raises(FeedctlError, match="not the one that fed this tank"):
        await harness.ask("feed", tank="t1")
    await harness.ask("resume", tank="t1", new_feeder=True)
    await harness.ask("feed", tank="t1")


@hurried
async def test_nothing_is_written_to_a_device_that_is_not_a_feeder(tmp_path):
    harness = Harness(tmp_path)
    harness.add_tank()
    stranger = VirtualSensor(address=1)
    stranger.registers = lambda: dict.fromkeys(range(0x100), 7)
    harness.ports["t1-feeder"].line.devices = [stranger]
    await harness.start()
    with pytest.raises(FeedctlError, match="not a screw feeder"):
        await harness.ask("feed", tank="t1")
    await harness.ask("stop")
    await harness.stop()
    assert stranger.writes == []


@pytest.mark.parametrize("motor", [None, VirtualRelay])
@hurried
async def test_an_adapter_that_echoes_works_and_its_echo_never_confirms_a_stop(tmp_path, motor):
    harness = Harness(tmp_path)
    rig = harness.add_tank(policy="timer", motor=motor and motor())
    for port in harness.ports.values():
        port.line.echoes, port.line.baud = True, 115200
    await harness.start()
    await harness.ask("feed", tank="t1")
    await until(lambda: rig.feeder.grams > 20 and rig.feeder.running)
    assert harness.alarms() == set()
    rig.feeder.silent = True
    with pytest.raises(FeedctlError, match="did not confirm"):
        await harness.ask("stop")
    assert not rig.feeder.running
    assert (await harness.meal_ends()).grams >= rig.feeder.grams


@pytest.mark.parametrize("silent", [False, True])
@hurried
async def test_an_echo_that_begins_with_a_stop_takes_no_grams_off_the_count(tmp_path, silent):
    harness = Harness(tmp_path)
    relay = harness.add_tank(policy="timer", motor=VirtualRelay()).feeder
    line = harness.ports["t1-feeder"].line
    line.baud = 9600
    await harness.start()
    await harness.ask("feed", tank="t1")
    await until(lambda: relay.grams > 2)
    line.echoes, relay.silent = True, silent
    with suppress(FeedctlError):
        await harness.ask("stop")
    meal = await harness.meal_ends()
    await asyncio.sleep(3)
    assert meal.grams >= relay.grams


@pytest.mark.parametrize("seed", range(4))
@hurried
async def test_damaged_lost_and_late_replies_never_put_the_ledger_under_the_truth(tmp_path, seed):
    harness, screw = await feeding(tmp_path)
    line, rng = harness.ports["t1-feeder"].line, random.Random(seed)

    def damage(reply):
        line.late_s = rng.choice([0.08, 0.15, *[0] * 20])
        return rng.choice([b"", reply[:-1], b"\0\xff" + reply, reply[:3] + b"?" + reply[4:], *[reply] * 20])

    line.damage = damage
    meal = await harness.meal_ends()
    await asyncio.sleep(1)
    assert screw.grams <= meal.grams <= screw.grams + 2
    assert not screw.running


@hurried
async def test_a_run_time_that_is_reported_late_lets_no_meal_pass_its_cap(tmp_path):
    harness = Harness(tmp_path)
    screw = harness.add_tank(policy="timer").feeder
    harness.ports["t1-feeder"].line.late_s = 0.03
    await harness.start()
    await harness.ask("feed", tank="t1", grams=9)
    await until(lambda: screw.grams + screw.rate_g_s * (screw.stopped_s - screw.now_s()) > 8.8, every_s=0.01)
    screw.silent = True  # so that the last lease runs to its end
    meal = await harness.meal_ends()
    assert screw.grams <= min(9, meal.grams)


@hurried
async def test_a_relay_is_pulsed_without_overlap_or_chatter_and_within_the_mean_rate(tmp_path):
    harness = Harness(tmp_path)
    relay = harness.add_tank(appetite_g=120, motor=VirtualRelay()).feeder
    harness.ports["t1-feeder"].line.baud = 9600
    await harness.start()
    await harness.ask("feed", tank="t1")
    seen = []
    while harness.daemon.farm.feeding:
        seen.append((relay.running, relay.grams))
        await asyncio.sleep(0.05)
    meal = await harness.meal_ends()
    spells_s = [(on, 0.05 * len(list(spell))) for on, spell in itertools.groupby(on for on, _ in seen)][1:-1]
    assert len(spells_s) > 10
    assert all(seconds >= 0.85 and (seconds <= 3.05 or not on) for on, seconds in spells_s)
    assert max(later[1] - now[1] for now, later in zip(seen, seen[200:], strict=False)) <= 20.1
    assert relay.overlaps == 0
    assert all(value <= 30 if coil == 0x200 else value == 0 for coil, value in relay.writes)
    assert meal.reason is Reason.FULL
    assert relay.grams <= meal.grams <= 1.02 * relay.grams


@hurried
async def test_a_pulse_that_is_answered_late_and_stopped_promptly_is_counted_in_full(tmp_path):
    harness = Harness(tmp_path)
    relay = harness.add_tank(policy="timer", motor=VirtualRelay()).feeder
    line = harness.ports["t1-feeder"].line
    line.baud, line.late_s = 9600, 0.05
    await harness.start()
    await harness.ask("feed", tank="t1")
    await until(lambda: relay.grams > 2)
    line.late_s = 0
    await harness.ask("stop")
    assert relay.grams <= (await harness.meal_ends()).grams < relay.grams + 0.1


@hurried
async def test_a_meal_whose_pulses_were_lost_on_the_way_is_not_passed_off_as_whole(tmp_path):
    harness = Harness(tmp_path)
    relay = harness.add_tank(policy="timer", motor=VirtualRelay(), daily_ration_g=40).feeder
    answer = relay.answer
    relay.answer = lambda frame: b"" if frame[2] == 2 and relay.starts else answer(frame)
    await harness.start()
    await harness.ask("feed", tank="t1")
    meal = await harness.meal_ends()
    assert (relay.grams, meal.reason, harness.alarms()) == (15, Reason.FEEDER_FAULT, {"meal_cut"})
    assert meal.note == "Only 15 g of 40 g is known to have been given."


@hurried
async def test_a_relay_that_does_not_close_is_an_alarm(tmp_path):
    harness, relay = await feeding(tmp_path, motor=VirtualRelay())
    relay.seized = True
    assert (await harness.meal_ends()).reason is Reason.FEEDER_FAULT
    assert "jam" in harness.alarms()


@hurried
async def test_the_hopper_is_low_by_its_input_or_by_counting_down(tmp_path):
    harness, screw = await feeding(tmp_path, hopper_g=200)
    screw.set_input(Flag.HOPPER_LOW, True)
    await asyncio.sleep(2)
    screw.set_input(Flag.HOPPER_LOW, False)
    await harness.ask("refill", tank="t1", grams=70)
    assert (await harness.meal_ends()).reason is Reason.RATION
    await asyncio.sleep(2)
    assert (await harness.status())["hopper_left_g"] == pytest.approx(30, abs=0.2)
    await harness.ask("refill", tank="t1")
    await asyncio.sleep(2)
    assert harness.alarm_events("hopper_low") == ["raised", "cleared"] * 2


@hurried
async def test_a_stop_that_overtakes_a_pulses_read_back_is_no_jam(tmp_path):
    harness = Harness(tmp_path)
    relay = harness.add_tank(policy="timer", motor=VirtualRelay()).feeder
    harness.ports["t1-feeder"].line.baud = 9600
    await harness.start()
    await harness.ask("feed", tank="t1")
    await until(lambda: relay.running, every_s=0.001)
    await harness.ask("stop")
    assert ((await harness.meal_ends()).reason, harness.alarms()) == (Reason.STOPPED, set())
