"""What goes wrong. Each is given the world, the story's dice, a tank to aim at, and how long to last."""

import asyncio
import math
from contextlib import ExitStack
from functools import partial

from chaos.launch import LIES
from feedctl.devices.screw import Flag

HOUR_S = 3600
FAULTS = {}
ON_THE_DISK = ("kill", "power cut", "full disk", "failing sync", "slow disk", "damaged ledger")


def fault(*names):
    def register(strike):
        FAULTS.update({name: partial(strike, name) for name in names})

    return register


def at_once(world, kind, where=""):
    with world.fault(kind, where):
        world.bites(kind, where)


# The board


@fault("kill", "power cut")
async def _(how, world, rng, tank, for_s):
    world.struck[how] += 1
    world.down_s = max(world.down_s, for_s)
    world.crash = world.steps + rng.choice([1, rng.randint(1, 40)]), how
    if (
        how == "power cut" and rng.random() < 0.4
    ):  # it has no battery clock, and the network is slow to return
        error_s = rng.choice([-world.down_s, 60 - world.wall_s])
        world.while_down.append(lambda: world.start(_wrong_clock(world, error_s, world.down_s + for_s)))


@fault("restart")
async def _(kind, world, rng, tank, for_s):
    if world.up:
        at_once(world, kind)
        world.down_s = for_s
        world.board.daemon.stop()


@fault("damaged ledger")
async def _(kind, world, rng, tank, for_s):
    def damage():
        world.note("ledger lost")
        world.ledger.with_name(f"{world.ledger.name}-wal").unlink(missing_ok=True)
        world.ledger.write_bytes(rng.randbytes(4096))

    # With the ledger goes the knowledge of whose feeder is whose.
    if world.up and rng.random() < 0.3 and not any(kind == "swapped" for kind, _ in world.faults):
        at_once(world, kind)
        world.while_down.append(damage)
        world.board.die("power cut")


@fault("freeze")
async def _(kind, world, rng, tank, for_s):
    at_once(world, kind)
    await world.skip(min(for_s, 600), unless_feeding=False)


@fault("clock jump")
async def _(kind, world, rng, tank, for_s):
    jump_s = rng.choice([-1, 1]) * rng.choice([90, 1800, HOUR_S, 9 * HOUR_S, 24 * HOUR_S, 80 * HOUR_S, 1e8])
    at_once(world, kind)
    await _wrong_clock(world, jump_s, for_s)


async def _wrong_clock(world, error_s, for_s):
    world.set_clock(error_s, synchronised=False)
    await asyncio.sleep(for_s)
    world.set_clock(0.0, synchronised=True)


@fault("full disk", "failing sync", "slow disk", *LIES, "model raises")
async def _(kind, world, rng, tank, for_s):
    with world.fault(kind, size=rng.choice([0.6, 3, 4.8, 8, 15])):
        await asyncio.sleep(for_s)


@fault("broker down", "broker hangs")
async def _(kind, world, rng, tank, for_s):
    if world.layout.broker:
        with world.fault(kind):
            world.bites(kind)
            if kind == "broker hangs":
                await asyncio.sleep(min(for_s, 30))  # until the keep-alive gives up
            world.broker.drop()
            await asyncio.sleep(for_s)


# The wires and the devices


@fault("cut wire", "echo", "late replies", "corrupt frames", "unplugged")
async def _(kind, world, rng, tank, for_s):
    port = rng.choice([tank.feeder_port, tank.feeder_port, tank.sensor_port, *["probe"] * world.layout.probe])
    with world.fault(kind, port, size=rng.choice([0.05, 0.07, 0.1, 0.3, 0.55, 1.2])):
        if kind == "unplugged":
            _unplug(world, port)
        await asyncio.sleep(for_s)


def _unplug(world, port):
    if world.board and port in world.board.ports:
        world.board.ports[port].close()


@fault("swapped")
async def _(kind, world, rng, tank, for_s):
    """Two screws' cables, at the adapters or behind them. Relays cannot be told apart."""
    ports = sorted({one.feeder_port for one in world.layout.tanks if one.driver == "screw"})[:2]
    lost = any(entry.what == "ledger lost" for entry in world.timeline)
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


@fault("feeder reset")
async def _(kind, world, rng, tank, for_s):
    if tank.driver == "screw":
        at_once(world, kind, f"{tank.name} feeder")
        await world.reset(world.motors[tank.name], silent_s=rng.choice([0, 0.5, 1.9]))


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
        with world.fault(kind):
            await asyncio.sleep(for_s)


# People


async def _way(world, rng):
    await world.stay_awake(0 if world.feeding else 2.2)  # after skipped time, a request would seem stale
    return rng.choice(["board", "broker"]) if world.layout.broker else "board"


@fault("stop")
async def _(kind, world, rng, tank, for_s):
    world.ask("stop", tank.name, await _way(world, rng))
    at_once(world, kind)


@fault("pause")
async def _(kind, world, rng, tank, for_s):
    at_once(world, kind)
    world.ask("pause", tank.name, await _way(world, rng))
    forgotten = for_s > HOUR_S and rng.random() < 0.4
    await asyncio.sleep(30 * HOUR_S if forgotten else for_s)
    world.ask("resume", tank.name)


@fault("feed")
async def _(kind, world, rng, tank, for_s):
    at_once(world, kind)
    grams = rng.choice([0.3, 4, 4, 9, 9, 15, 1e7, 0, -5, math.nan])
    arguments = rng.choice([{"grams": grams}, {"grams": grams, "fixed": True}])
    world.ask("feed", tank.name, await _way(world, rng), **arguments, again=rng.random() < 0.4)
    if rng.random() < 0.3:
        await world.stay_awake(rng.uniform(0, 1))
        world.ask(rng.choice(["stop", "feed"]), tank.name)


@fault("feed as it starts")
async def _(kind, world, rng, tank, for_s):
    """And then a change of mind, perhaps while the feeder is still booting."""
    if board := world.up and world.board:
        at_once(world, kind)
        board.daemon.stop()
        while world.board is board or not world.farm:
            await world.stay_awake(0.25)
        for verb in "feed", "stop":
            await world.stay_awake(rng.uniform(0, 1.5))
            world.ask(verb, tank.name, rng.choice(["board", "broker"]) if world.layout.broker else "board")
        world.keep_awake(3)


@fault("retained or repeated request")
async def _(kind, world, rng, tank, for_s):
    if await _way(world, rng) == "broker":
        at_once(world, kind)
        if world.fed_by_the_broker and rng.random() < 0.6:
            world.broker.send(*rng.choice(world.fed_by_the_broker))
        else:
            world.ask("feed", tank.name, "retained")


@fault("hand feed", "prime", "fast")
async def _(kind, world, rng, tank, for_s):
    at_once(world, kind)
    if kind == "hand feed":
        world.ask("hand-feed", tank.name, grams=rng.uniform(0.1, 0.8) * tank.ration_g)
    elif kind == "prime":
        world.ask("dispense", tank.name, seconds=2)
    elif rng.random() < 0.3:
        world.ask("treat", tank.name, percent=0, until=str(world.today))


@fault("meal times edited")
async def _(kind, world, rng, tank, for_s):
    meals = list(tank.meals)
    hour, minute = map(int, meals[index := rng.randrange(len(meals))].split(":"))
    meals[index] = f"{min(23, max(0, hour + rng.choice([-3, 2, 3]))):02}:{minute:02}"
    world.meals[tank.name] = meals
    if world.up:
        at_once(world, kind)
        world.board.daemon.reload(world.config)
