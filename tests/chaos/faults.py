"""What goes wrong. Each is given the world, the story's dice, a tank to aim at, and how long to last."""

import asyncio
import math
import shutil
from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import partial

from chaos.checker.facts import stated_limit_g
from chaos.launch import LIES
from chaos.layout import PORTION_MIN, portions_from
from feedctl.devices.screw import Flag
from feedctl.sim.devices import VirtualMotor

HOUR_S = 3600
FAULTS = {}
ON_THE_DISK = (
    "kill",
    "power cut",
    "full disk",
    "failing sync",
    "slow disk",
    "damaged ledger",
    "deleted ledger",
)
TYPOS = ('zone = "UTC"', 'timezone = "Asia/Shanghai', "[tanks.")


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
        world.board.stop()


def _destroy(world, path, garbage=b""):
    """Deletes a file, a folder or a database, and may leave garbage under its name."""
    for one in sorted(path.parent.glob(f"{path.name}*")):
        world.disk.unsynced.pop(str(one), None)
        shutil.rmtree(one) if one.is_dir() else one.unlink()
    if garbage:
        path.write_bytes(garbage)


@fault("damaged ledger", "deleted ledger")
async def _(kind, world, rng, tank, for_s):
    def damage():
        world.note("ledger lost")
        _destroy(world, world.ledger, rng.randbytes(4096 * (kind == "damaged ledger")))

    # With the ledger goes the knowledge of whose feeder is whose.
    if world.up and rng.random() < 0.3 and not any(kind == "swapped" for kind, _ in world.faults):
        at_once(world, kind)
        world.while_down.append(damage)
        world.board.die("power cut")


@fault("ledger deleted while open")
async def _(kind, world, rng, tank, for_s):
    """The daemon still has it all. Only if it dies before it has saved that is the ledger lost."""

    def see_what_is_left():
        if not world.ledger.exists():
            world.note("ledger lost")

    if world.farm and not any(kind == "swapped" for kind, _ in world.faults):
        at_once(world, kind)
        world.note("ledger deleted")
        _destroy(world, world.ledger)
        world.while_down.append(see_what_is_left)
        world.keep_awake(3)


@fault("lost file")
async def _(kind, world, rng, tank, for_s):
    name = rng.choice(["readings.sqlite3", "readings.sqlite3", "board-id", "recordings"])
    garbage = rng.randbytes(rng.choice([0, 4096]) * (name != "recordings"))
    lose = partial(_destroy, world, world.ledger.with_name(name), garbage)
    at_once(world, kind)
    if world.up and rng.random() < 0.5:
        world.while_down.append(lose)
        world.board.stop()
    else:
        lose()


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


@fault("dose")
async def _(kind, world, rng, tank, for_s):
    """Perhaps during a treatment. If it is refused for its size, the farmer asks for the limit that was named."""
    await _way(world, rng)
    at_once(world, kind)
    if rng.random() < 0.4:
        world.ask("treat", tank.name, percent=50, until=str(world.today))
    grams = round(rng.uniform(0.2, 1.6) * min(70, tank.ration_g / len(tank.meals)), 1)
    ticket = world.ask("feed", tank.name, grams=grams, fixed=True, again=True)
    await world.stay_awake(0.05)
    if limit_g := stated_limit_g(world.refusal_of(ticket)):
        world.ask("feed", tank.name, grams=limit_g, fixed=True, again=True)


@fault("feed as it starts")
async def _(kind, world, rng, tank, for_s):
    """And then a change of mind, perhaps while the feeder is still booting."""
    if board := world.up and world.board:
        at_once(world, kind)
        board.stop()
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
        world.ask("hand-feed", tank.name, grams=rng.uniform(0.1, 0.8) * tank.ration_g, sure=True)
    elif kind == "prime":
        world.ask("dispense", tank.name, seconds=2)
    elif rng.random() < 0.3:
        world.ask("treat", tank.name, percent=0, until=str(world.today))


@fault("meal times edited", "meal times set")
async def _(kind, world, rng, tank, for_s):
    meals = list(tank.meals)
    hour, minute = map(int, meals[index := rng.randrange(len(meals))].split(":"))
    meals[index] = f"{min(23, max(0, hour + rng.choice([-3, 2, 3]))):02}:{minute:02}"
    if tank.window:  # all of it moves, within its date
        first = datetime.strptime(tank.meals[0], "%H:%M") + timedelta(minutes=rng.choice([-80, -35, 5, 20]))
        meals = portions_from(f"{first:%H:%M}")
    world.note("meals edited", tank.name, meals=meals)
    at_once(world, kind)
    if kind == "meal times set":
        typed = f"every {PORTION_MIN} min from {meals[0]} to {meals[-1]}" if tank.window else " ".join(meals)
        world.ask("set", tank.name, values={"meals": typed})
    else:
        world.meals[tank.name] = meals
        world.edit_config()


@fault("lower cap set")
async def _(kind, world, rng, tank, for_s):
    at_once(world, kind)
    cap_g = round(rng.uniform(0.3, 0.9) * tank.ration_g)
    world.ask("set", tank.name, values={"daily_ration_g": cap_g, "max_daily_g": cap_g}, sure=True)
    await asyncio.sleep(for_s + 10)
    world.ask(
        "set", tank.name, values={"daily_ration_g": tank.ration_g, "max_daily_g": tank.day_cap_g}, sure=True
    )


@fault("tank restarted by set")
async def _(kind, world, rng, tank, for_s):
    """The tank has no camera, so this only restarts it."""
    at_once(world, kind)
    world.ask("set", tank.name, values={"models.hunger": rng.choice(["auto", "shadow", "active"])})


@fault("renamed")
async def _(kind, world, rng, tank, for_s):
    at_once(world, kind)
    names = world.tank_names[tank.name]
    names.append(rng.choice([tank.name, f"{tank.name}-pen{len(names)}", f"Pen {tank.name} {len(names)}"]))
    world.edit_config(restart=rng.random() < 0.5)


@fault("typo in the config")
async def _(kind, world, rng, tank, for_s):
    """A reload is refused, and the daemon is restarted before anyone has mended the file."""
    if not world.typo:
        with world.fault(kind):
            world.bites(kind)
            world.typo = rng.choice(TYPOS)
            world.edit_config()
            await world.stay_awake(rng.choice([0, 3]))
            world.edit_config(restart=True)
            try:
                await asyncio.sleep(for_s + 10)
            finally:
                world.typo = ""
                world.edit_config()
