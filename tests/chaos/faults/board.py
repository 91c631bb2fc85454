"""Faults of the board: its process, disk, clock, models and network."""

import asyncio
import shutil
from functools import partial

from chaos.faults.registry import at_once, fault
from chaos.launch import LIES
from feedctl.control.records import HOUR_S

ON_THE_DISK = (
    "kill",
    "power cut",
    "full disk",
    "failing sync",
    "slow disk",
    "damaged ledger",
    "deleted ledger",
)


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
