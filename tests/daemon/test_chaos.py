"""Seeded days of faults, held against the promises by what the virtual feeders really dispensed.

The checks here share no code with the guard. A failure replays from its seed: set CHAOS_SEEDS=first:last.
"""

import asyncio
import os
import random
import sqlite3
from collections import Counter
from contextlib import suppress

import pytest

from farmyard import Yard, hurried
from feedctl.devices.screw import Flag
from feedctl.errors import FeedctlError
from feedctl.sim.devices import VirtualRelay, VirtualScrew

HOUR = 3600
RATION_G, DAY_CAP_G, MEAL_CAP_G, TOP_G_S = 40, 60, 26, 2


def witness(yard, name, motor, orders):
    """At each command that turns the motor: the promises about the lease, the rate and the reservation."""
    turn = motor.turn

    def turning(rate_g_s, for_s):
        turn(rate_g_s, for_s)
        if for_s and motor.running:
            meals = yard.meals(name)
            open_meals = [meal.id for meal in meals if meal.ended_s is None]
            unwritten_g = motor.grams + rate_g_s * for_s - sum(meal.grams for meal in meals)
            orders.append((motor.now_s(), motor.grams, rate_g_s, for_s, unwritten_g, open_meals))

    motor.turn = turning


async def crash(yard):
    """As a power cut does: from this instant nothing reaches a port or the disk."""
    yard.host.disk_error = OSError("no power")
    farm = yard.daemon.farm
    for tank in farm.tanks.values():
        tank.watch.feeder.bus.close()
        tank.watch.feeder.bus.start_opening = lambda: None
    await yard.stop()
    yard.host.disk_error = None


async def fault(yard, rng):
    name = rng.choice(list(yard.rigs))
    rig, port = yard.rigs[name], yard.ports[f"{name}-feeder"]
    screw = isinstance(rig.feeder, VirtualScrew)
    lasting_s = rng.choice([0.15, 0.7, 2, 8])

    async def set_for_a_while(owner, attribute, value):
        before = getattr(owner, attribute)
        setattr(owner, attribute, value)
        await asyncio.sleep(lasting_s)
        setattr(owner, attribute, before)

    match rng.randrange(14):
        case 0:
            await crash(yard)
            asyncio.get_running_loop().skip(rng.choice([1, 600, 3 * HOUR]))
            await yard.start()
        case 1:
            await yard.restart()
        case 2:
            port.unplug()
            await asyncio.sleep(lasting_s)
            port.plug()
        case 3:
            await set_for_a_while(rng.choice([rig.feeder, rig.sensors[0]]), "silent", True)
        case 4:
            await set_for_a_while(port.line, "late_s", rng.choice([0.07, 0.1, 0.3]))
        case 5:
            await set_for_a_while(port.line, "damage", lambda reply: reply[: rng.randrange(2 * len(reply))])
        case 6:
            await set_for_a_while(
                yard.host, "disk_error", sqlite3.OperationalError("database or disk is full")
            )
        case 7:
            await set_for_a_while(yard.host, "disk_delay_s", lasting_s)
        case 8:
            yard.host.offset_s += rng.choice([-1, 1]) * rng.choice([90, HOUR, 9 * HOUR])
            yard.host.synced = False
        case 9:
            asyncio.get_running_loop().skip(lasting_s)
        case 10 if screw:
            rig.feeder.reset()
        case 11 if screw:
            rig.feeder.set_input(flag := rng.choice([Flag.JAM, Flag.EMERGENCY_STOP]), True)
            await asyncio.sleep(lasting_s)
            rig.feeder.set_input(flag, False)
        case _:
            with suppress(FeedctlError):
                await yard.ask(rng.choice(["stop", "pause", "feed", "feed"]), tank=name)
    with suppress(FeedctlError):
        await yard.ask("resume")


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("CHAOS_SEEDS", "0:4").split(":"))))
@hurried
async def test_two_days_of_faults_break_no_promise(tmp_path, seed):
    rng, yard, loop = random.Random(seed), Yard(tmp_path), asyncio.get_running_loop()
    orders = {"screw": [], "relay": []}
    for name, motor in ("screw", VirtualScrew()), ("relay", VirtualRelay(on_g_s=4)):
        yard.add_tank(name, 20, motor, meals=["08:00", "16:00"], daily_ration_g=RATION_G, policy="timer")
        yard.settings["tanks"][name]["feeder"]["full_speed_g_s"] = 5 if name == "screw" else 4
        line = yard.ports[f"{name}-feeder"].line
        line.echoes, line.baud = rng.random() < 0.3, 115200 if name == "screw" else 9600
        witness(yard, name, motor, orders[name])
    await yard.start()
    while loop.time() < 48 * HOUR:
        await asyncio.sleep(rng.uniform(1.1, 4))
        if rng.random() < (0.8 if yard.daemon.farm.feeding else 0.15):
            await fault(yard, rng)
        for name, rig in yard.rigs.items():
            if rig.feeder.grams and 0 < loop.time() - rig.feeder.stopped_s < 1800:
                with suppress(FeedctlError):
                    await yard.ask("feed", tank=name)  # inside the gap
        if not yard.daemon.farm.feeding:
            loop.skip(rng.uniform(0, 3000))
    await yard.restart()

    for name, seen in orders.items():
        motor, meals = yard.rigs[name].feeder, yard.meals(name)
        assert motor.grams > 5
        assert motor.grams <= sum(meal.grams for meal in meals) + 1e-6
        assert (
            max(Counter((m.slot_day, m.slot) for m in meals if m.slot_day and m.grams).values(), default=1)
            == 1
        )
        began = {}
        for at_s, grams, rate_g_s, for_s, unwritten_g, open_meals in seen:
            assert for_s <= (0.6 if name == "screw" else 3)
            assert rate_g_s <= TOP_G_S or name == "relay"
            assert unwritten_g <= 1e-6
            assert len(open_meals) == 1
            began_s, began_g = began.setdefault(open_meals[0], (at_s, grams))
            assert grams + rate_g_s * for_s - began_g <= MEAL_CAP_G + 1e-6
            earlier = [order for order in seen if order[0] < began_s]
            assert not earlier or began_s - earlier[-1][0] >= 1800
            window_g = next(order[1] for order in seen if at_s - order[0] < 20 * HOUR)
            assert grams + rate_g_s * for_s - window_g <= DAY_CAP_G + 1e-6
