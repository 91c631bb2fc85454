"""Days on a farm, from a seed: when each fault strikes, and which idle time is skipped."""

import asyncio
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from hashlib import sha256
from random import Random

from chaos.checker import Breach, check, check_twins
from chaos.faults import FAULTS, ON_THE_DISK
from chaos.launch import LIES, run
from chaos.layout import Layout, draw
from chaos.world import LOOK_S

DAYS = 4
TWIN_EVERY = 10
HOUR_S = 3600


@dataclass(frozen=True)
class Outcome:
    layout: Layout
    timeline: list
    breaches: list[Breach]
    struck: Counter
    fired: Counter

    @property
    def digest(self):
        """Of every start, change of speed and stop of every motor, to the microsecond."""
        lines = (
            f"{entry.at_s:.6f} {entry.where} {entry.data['g_s']:.6f} {entry.data['for_s']:.6f}"
            for entry in self.timeline
            if entry.what == "motor"
        )
        return sha256("\n".join(lines).encode()).hexdigest()[:16]


def simulate(seed, days=DAYS, faults=tuple(FAULTS)):
    """A twin seed is lived twice with every model in shadow: once honest, and once lying."""
    layout, twin = draw(seed), seed % TWIN_EVERY == TWIN_EVERY - 1
    if twin:  # what is stored about a model would shift the card's steps, and so its faults
        tanks = tuple(replace(tank, shadow=True) for tank in layout.tanks)
        layout = replace(layout, tanks=tanks, commit_s=0)
        faults = [kind for kind in faults if kind not in ON_THE_DISK and not kind.startswith("model")]
    world = run(partial(live, days=days, faults=faults), layout, seed)
    breaches = check(layout, world.timeline)
    if twin:
        lie = Random(seed).choice(list(LIES))
        other = run(partial(live, days=days, faults=faults, throughout=lie), layout, seed)
        breaches += check_twins(world.timeline, other.timeline)
    return Outcome(layout, world.timeline, breaches, world.struck, world.fired)


async def live(world, days, faults=(), throughout=None, idle_s=2 * HOUR_S):
    """Each farm has its own mix of the faults, so that rare ones meet."""
    rng, loop, layout = Random(f"story {world.seed}"), world.loop, world.layout
    kinds = rng.sample(faults, min(len(faults), rng.choice([3, 6, 6, 12, 99])))
    lead_s = 17 if any(tank.policy == "adaptive" for tank in layout.tanks) else 3  # it listens beforehand
    end_s, striking, appointments_s = loop.now_s + days * 24 * HOUR_S, [], []

    async def strike(kind, tank, for_s, after_s):
        await world.stay_awake(after_s)
        world.keep_awake(min(for_s, 3) + LOOK_S)
        await FAULTS[kind](world, Random(f"{world.seed} {kind} {for_s}"), tank, for_s)

    def perhaps(chance, long_share, within_s=0.0):
        if kinds and rng.random() < chance:
            brief_s, long_s = rng.choice([0.15, 0.4, 0.7, 2, 6, 14]), rng.choice([0.2, 0.9, 3, 9]) * HOUR_S
            for_s = rng.uniform(0.8, 1.2) * (long_s if rng.random() < long_share else brief_s)
            aim = rng.choice(kinds), rng.choice(layout.tanks), for_s, rng.uniform(0, within_s)
            striking.append(world.start(strike(*aim)))

    async def try_the_gap(tank, at_s):
        """Just before it ends, where a small error in it would show."""
        appointments_s.append(at_s)
        await asyncio.sleep(at_s - loop.now_s)
        world.keep_awake(LOOK_S)
        world.ask("feed", tank.name, grams=5)

    if throughout:
        world.start(_keep(world, throughout))
    await asyncio.sleep(6)  # each screw is bound to its tank
    while loop.now_s < end_s:
        await asyncio.sleep(LOOK_S if world.board else 5)
        if world.feeding:
            heat, since_s = rng.choice([0, 0.1, 0.3, 0.5, 0.9]), loop.now_s
            if any(tank.big for tank in layout.tanks):  # or hardly any long meal would reach its end
                heat /= 20
            while world.feeding:  # most faults strike early, when short meals are still running
                perhaps(heat * min(1, 8 / (loop.now_s - since_s + 1)), 0.15, within_s=1)
                await asyncio.sleep(1)
            if kinds and rng.random() < 0.4:
                world.loop.call_later(2 * LOOK_S, world.ask, "acknowledge", None)
            perhaps(0.5, 0.3, within_s=1)
            for tank in layout.tanks if kinds and rng.random() < 0.5 else ():
                if (at_s := world.motors[tank.name].stopped_s + tank.gap_s - 0.5) > loop.now_s:
                    striking.append(world.start(try_the_gap(tank, at_s)))
        elif world.farm and loop.now_s > world.awake_until_s:
            free_s = _until_something_is_due(world) - lead_s
            step_s = rng.uniform(0.5, 1.5) * (min(idle_s, 900) if _is_waiting(world) else idle_s)
            step_s = min([step_s, *(at_s - 3.5 - loop.now_s for at_s in appointments_s if at_s > loop.now_s)])
            await world.skip(min(free_s, step_s, end_s - loop.now_s))
            if 0 < free_s <= step_s:
                world.keep_awake(lead_s + LOOK_S)
                perhaps(0.5, 0.3, within_s=lead_s + 1)
            elif free_s > 0 and step_s > 0:
                perhaps(0.3, 0.6)
                if rng.random() < 0.4:
                    _free_the_jams(world)
    for task in striking:
        task.cancel()
    world.crash = None
    await calm_down(world)


async def calm_down(world, quiet_s=17):
    """Until the daemon has had the time to write down and tell all that it owes."""
    while True:
        while world.feeding or not world.farm:
            await asyncio.sleep(1)
        await asyncio.sleep(quiet_s)
        if world.farm and not world.feeding and all(e.what != "meal over" for e in world.since(quiet_s)):
            return


async def _keep(world, kind):
    with world.fault(kind):
        await asyncio.Event().wait()


def _is_waiting(world):
    return any(tank.scheduler.waiting for tank in world.farm.tanks.values())


def _free_the_jams(world):
    for tank, state in world.states.items():
        if "jam" in state["alarms"]:
            world.ask("resume", tank)


def _until_something_is_due(world):
    """By the board's clock: a meal time, or the last call of one that is waiting."""
    zone, config = world.farm.config.timezone, world.farm.config
    today, offsets_s = datetime.fromtimestamp(world.wall_s, zone).date(), [0]
    if _is_waiting(world):
        offsets_s.append(HOUR_S - 59)
    times_s = [
        datetime.combine(today + timedelta(day), at, zone).timestamp() + offset_s - world.wall_s
        for tank in config.tanks.values()
        for at in tank.timetable.shares
        for day in (-1, 0, 1)
        for offset_s in offsets_s
    ]
    return min(time_s for time_s in times_s if time_s > -LOOK_S)
