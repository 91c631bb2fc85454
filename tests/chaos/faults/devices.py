"""Faults of the wires, the devices and the water."""

import asyncio
import math
from contextlib import ExitStack

from chaos.faults.registry import at_once, fault
from feedctl.control.records import HOUR_S
from feedctl.devices.screw import Flag
from feedctl.sim.devices import VirtualMotor


@fault("cut wire", "echo", "late replies", "corrupt frames", "unplugged")
async def _(kind, world, rng, tank, for_s):
    port = rng.choice([tank.feeder_port, tank.feeder_port, tank.sensor_port, *["probe"] * world.layout.probe])
    with world.fault(kind, port, size=rng.choice([0.05, 0.07, 0.1, 0.3, 0.55, 1.2])):
        if kind == "unplugged":
            _unplug(world, port)
        await asyncio.sleep(for_s)


@fault("port held")
async def _(kind, world, rng, tank, for_s):
    """Another program takes it while the daemon restarts, or as the adapter is plugged in again."""
    port = rng.choice([tank.feeder_port, tank.feeder_port, tank.sensor_port])
    with world.fault(kind, port):
        world.bites(kind, port)
        world.board.stop() if world.up and rng.random() < 0.6 else _unplug(world, port)
        await asyncio.sleep(for_s + 6)


def _unplug(world, port):
    if world.board and port in world.board.ports:
        world.board.ports[port].close()


@fault("swapped")
async def _(kind, world, rng, tank, for_s):
    """Two screws' cables, at the adapters or behind them. Relays cannot be told apart."""
    ports = sorted({one.feeder_port for one in world.layout.tanks if one.driver == "screw"})[:2]
    lost = any(entry.what in ("ledger lost", "ledger deleted") for entry in world.timeline)
    if len(ports) < 2 or lost or (kind, ports[0]) in world.faults:
        return

    async def swap(how):
        with world.fault(how, ports[0]), world.fault(how, ports[1]):
            for port in ports if how == "unplugged" else ():
                _unplug(world, port)
            await world.stay_awake(3)
            world.lines[ports[0]], world.lines[ports[1]] = world.lines[ports[1]], world.lines[ports[0]]

    with world.fault(kind, ports[0]), world.fault(kind, ports[1]):
        world.bites(kind, ports[0])
        await swap(rng.choice(["unplugged", "cut wire"]))
        await asyncio.sleep(for_s)
        await swap(rng.choice(["unplugged", "cut wire"]))


@fault("dead device")
async def _(kind, world, rng, tank, for_s):
    with world.fault(kind, f"{tank.name} {rng.choice(['feeder', 'sensor'])}"):
        await asyncio.sleep(for_s)


@fault("sensor's clock stops", "stranded float", "seized motor")
async def _(kind, world, rng, tank, for_s):
    sensor, motor = world.sensors[tank.name], world.motors[tank.name]
    device, name, value = {
        "sensor's clock stops": (sensor, "clock_stopped", True),
        "stranded float": (sensor, "sample", world.new_fish(tank).step),
        "seized motor": (motor, "seized", True),
    }[kind]
    where = world.names[device]
    if (kind, where) not in world.faults:
        with world.fault(kind, where), ExitStack() as undo:
            undo.callback(setattr, device, name, getattr(device, name))
            setattr(device, name, value)
            await asyncio.sleep(for_s)


@fault("empty hopper")
async def _(kind, world, rng, tank, for_s):
    """The motor turns and nothing falls, perhaps for days."""
    if (kind, where := f"{tank.name} feeder") not in world.faults:
        with world.fault(kind, where):
            world.hoppers[tank.name].empty()
            await asyncio.sleep(rng.choice([for_s, 60 * HOUR_S]))
            world.hoppers[tank.name].refill()


@fault("relay stuck on", "relay comes on")
async def _(kind, world, rng, tank, for_s):
    """One that is stuck obeys nothing until the farmer cuts its power. The other stops when it is told to."""
    await world.stay_awake(0 if world.feeding else 2.2)  # or skipped time would count as its run
    motor, stuck = world.motors[tank.name], kind == "relay stuck on"
    if tank.driver != "relay" or motor.stopped_s == math.inf or (motor.running and not stuck):
        return
    with world.fault(kind, where := f"{tank.name} feeder"):
        world.bites(kind, where)
        motor.turn(0, 0)  # what follows is no run of the daemon's
        VirtualMotor.turn(motor, tank.full_speed_g_s, math.inf)
        world.stuck |= {tank.name} if stuck else set()
        until_s = world.loop.now_s + rng.choice([2, 12, 30])
        while motor.stopped_s == math.inf and world.loop.now_s < until_s:
            world.keep_awake(8)
            await asyncio.sleep(0.05)
        world.stuck -= {tank.name}
        if motor.stopped_s == math.inf:
            motor.turn(0, 0)


@fault("feeder reset")
async def _(kind, world, rng, tank, for_s):
    if tank.driver == "screw":
        at_once(world, kind, f"{tank.name} feeder")
        world.reset(world.motors[tank.name], silent_s=rng.choice([0, 0.5, 1.9]))


@fault("jam", "emergency stop")
async def _(kind, world, rng, tank, for_s):
    if tank.driver == "screw":
        flag = Flag.JAM if kind == "jam" else Flag.EMERGENCY_STOP
        with world.fault(kind, where := f"{tank.name} feeder"):
            world.bites(kind, where)
            world.motors[tank.name].set_input(flag, True)
            await asyncio.sleep(for_s)
            world.motors[tank.name].set_input(flag, False)


@fault("bad water")
async def _(kind, world, rng, tank, for_s):
    if world.layout.probe:
        with world.fault(kind, size=3.9):
            strike = world.faults[kind, ""]
            await asyncio.sleep(for_s / 2)
            strike.size = 1.2  # mg/L of oxygen
            await asyncio.sleep(for_s / 2)
