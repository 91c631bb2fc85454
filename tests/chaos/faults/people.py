"""What people do: commands at awkward moments, and edits of the config."""

import asyncio
import math
from datetime import datetime, timedelta

from chaos.checker.facts import stated_limit_g
from chaos.faults.registry import at_once, fault
from chaos.layout import PORTION_MIN, portions_from
from feedctl.control.records import HOUR_S

TYPOS = ('zone = "UTC"', 'timezone = "Asia/Shanghai', "[tanks.")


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
