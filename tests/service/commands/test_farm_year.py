"""A simulated year on twelve trout tanks, kept through the command layer, against the simulator's own books.

The simulator follows single fish, and grows them by a rule of its own. feedctl is told only what a manager would
know. The feeders are left out: each day's meal goes into the ledger as the feeder's count would.
"""

import math
from collections import Counter
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from feedctl.analysis.report.figures import build_report
from feedctl.config import load_config
from feedctl.control.quantities import Quantity
from feedctl.control.records import Kind, Reason
from feedctl.errors import DoubtError
from feedctl.service.commands import Origin, run_command
from feedctl.service.daemon import off_duty
from feedctl.store.readings import add_readings
from harness import Devices, HarnessHost, hurried

FIRST = date(2027, 1, 1)
TANKS = [f"t{number}" for number in range(1, 13)]
PAIRS = list(zip(TANKS[:6], TANKS[6:], strict=True))  # each batch is graded from the first into the second
FEEDS = {"starter": {"pellet_mm": 2, "to_g": 120}, "grower": {"pellet_mm": 4.5, "from_g": 120}}
TABLE = [[100, [[6, 1.0], [16, 1.9]]], [400, [[6, 0.7], [16, 1.3]]], [1000, [[6, 0.5], [16, 1.0]]]]
SAMPLE = 400


def temp_c(day):
    return 11 - 4 * math.cos(2 * math.pi * day / 365)


class Simulator:
    def __init__(self):
        self.rng = np.random.default_rng(7)
        self.fish_g = {tank: np.empty(0) for tank in TANKS}
        self.batch = {}
        self.conversion = {tank: self.rng.uniform(0.85, 1.25) for tank in TANKS}
        # By tank, and by batch:
        self.feed_g, self.gain_g, self.died, self.harvested = Counter(), Counter(), Counter(), Counter()

    def book(self, totals, tank, amount):
        totals.update({tank: amount, self.batch[tank]: amount})

    def live(self, tank, feed_g):
        """Feeds the fish for a day, and returns how many died."""
        fish_g = self.fish_g[tank]
        gain_g = feed_g / (self.conversion[tank] * (fish_g.mean() / 200) ** 0.08)
        fish_g = fish_g + gain_g * fish_g**0.8 / (fish_g**0.8).sum()
        dead = self.rng.random(len(fish_g)) < 5e-5
        self.fish_g[tank] = fish_g[~dead]
        self.book(self.feed_g, tank, feed_g)
        self.book(self.gain_g, tank, gain_g - fish_g[dead].sum())
        self.book(self.died, tank, dead.sum())
        return int(dead.sum())

    def take_largest(self, tank, share):
        fish_g = np.sort(self.fish_g[tank])
        self.fish_g[tank], taken = np.split(fish_g, [round((1 - share) * len(fish_g))])
        return taken


class Manager:
    def __init__(self, farm, simulator):
        self.farm, self.sim = farm, simulator

    async def ask(self, verb, **arguments):
        return await run_command(self.farm, verb, arguments, Origin.PAGE)

    async def stock(self, tank, change, **figures):
        await self.ask("stock", tank=tank, change=change, **figures)

    async def weigh(self, tank, way):
        sample_g = self.sim.rng.choice(self.sim.fish_g[tank], SAMPLE, replace=False)
        ways = [
            {"weight_g": sample_g.mean()},
            {"total_kg": sample_g.sum() / 1000, "count": SAMPLE},
            {"weights_g": sample_g.tolist()},
        ]
        await self.stock(tank, "weighing", **ways[way % 3])

    async def harvest(self, tank, share, **more):
        taken = self.sim.take_largest(tank, share)
        self.sim.book(self.sim.harvested, tank, len(taken))
        await self.stock(tank, "harvest", count=len(taken), total_kg=taken.sum() / 1000, **more)

    async def tend(self, day):
        sim = self.sim
        for number, (first, second) in enumerate(PAIRS):
            if day == 3 * number:
                sim.fish_g[first] = fish_g = sim.rng.lognormal(math.log(30 + 4 * number), 0.15, 4000)
                sim.batch[first] = sim.batch[second] = f"B{number}"
                await self.stock(first, "restock", count=4000, weight_g=fish_g.mean(), batch=f"B{number}")
            if day == 150 + number:  # half of the gradings are weighed only afterwards, by samples
                sim.fish_g[second] = taken = sim.take_largest(first, 0.45)
                weight = {"total_kg": taken.sum() / 1000} if number % 2 else {}
                await self.stock(first, "move", to=second, count=len(taken), **weight)
            for tank in (first, second):
                if len(sim.fish_g[tank]) and (day % 30 == 29 or day == 150 + number):
                    await self.weigh(tank, day // 30 + number)
            if day == 300 + number:
                await self.harvest(second, 0.4)
            if day == 358 + number:
                await self.harvest(first, 1)
                await self.harvest(second, 1)
        if day == 140:  # the withdrawal outlasts the grading
            course = {"medicine": "Medicine A", "days": 8, "dose_g": 3000, "withdrawal_degree_days": 500}
            await self.ask("course", tank="t1", sure=True, **course)
        if day == 170:
            with pytest.raises(DoubtError, match="inside a withdrawal"):
                await self.stock("t7", "harvest", count=10)

    async def feed(self, tank):
        """Gives the day's ration, or the course's dose, and returns the grams."""
        state, now = self.farm.tanks[tank].state, self.farm.context.now()
        course = state.treatments.course_on(now.day)
        grams = replace(state.basis, temp_c=temp_c((now.day - FIRST).days)).plan.ration_g
        grams = course.dose_g if course else grams * self.sim.rng.uniform(0.8, 1.1)
        meal = {"grams": grams, "ended_s": now.wall_s, "medicine": course.medicine if course else ""}
        state.write(state.new_meal(Kind.SCHEDULED, now, reason=Reason.FULL, **meal))
        if dead := self.sim.live(tank, grams):
            await self.stock(tank, "deaths", count=dead)
        return grams


@hurried
async def test_a_year_on_twelve_tanks_balances_and_gives_the_true_conversion(tmp_path):
    devices, host, sim = (
        Devices(tmp_path, timezone="UTC", feeds=FEEDS),
        HarnessHost(f"{FIRST}T09:00Z"),
        Simulator(),
    )
    empty = {"species": "rainbow-trout", "fish_count": 0, "fish_weight_g": 30, "feed": "starter", "meals": []}
    tanks = {tank: empty | {"feeder": {"port": f"/no/{tank}"}} for tank in TANKS}
    devices.settings["tanks"] = tanks
    config = load_config(devices.write_config())
    noons = np.datetime64(f"{FIRST}T12:00:00").astype(np.int64) + 86400 * np.arange(365)
    water = {Quantity.WATER_TEMP: (noons, np.array([*map(temp_c, range(365))]))}
    for tank in TANKS:
        add_readings(config.state_dir, tank, config.timezone, water)

    fed_g, errors = Counter(), []
    for month in range(0, 365, 61):  # feeds are changed in the config, and the daemon starts again
        async with off_duty(config := load_config(devices.write_config()), host, devices=False) as farm:
            manager = Manager(farm, sim)
            if not month:
                await manager.ask("feed-table", feed="grower", rows=TABLE)
            for feed in FEEDS:
                await manager.ask("delivery", feed=feed, kg=8000, lot=f"L{month}", sure=True)
            for day in range(month, min(month + 61, 365)):
                host.set_clock(f"{FIRST + timedelta(day)}T09:00Z")
                stocked = [tank for tank in TANKS if len(sim.fish_g[tank])]
                for tank in stocked if day % 30 == 29 else ():
                    projected_g = farm.tanks[tank].state.fish_weight_g(FIRST + timedelta(day))
                    errors.append(abs(projected_g / sim.fish_g[tank].mean() - 1))
                await manager.tend(day)
                for tank in (tank for tank in TANKS if len(sim.fish_g[tank])):
                    fed_g[tanks[tank]["feed"]] += await manager.feed(tank)
            for name, tank in farm.tanks.items():
                assert tank.state.stock.fish_count == len(sim.fish_g[name])
                tanks[name]["feed"] = config.feed_due(name, tank.state.basis.stock.weight_g)
            batches, feeds = (await manager.ask("list-batches"))["batches"], await manager.ask("list-feeds")
            if month == 305:
                traces = [await manager.ask("trace", batch=batch) for batch in ("B0", "B1")]

    assert [[one["medicine"] for one in trace["medicines"]] for trace in traces] == [["Medicine A"], []]
    assert not any(one["in_withdrawal"] for trace in traces for one in trace["harvests"])
    assert {("starter", "L0"), ("grower", "L0")} <= {(one["feed"], one["lot"]) for one in traces[0]["lots"]}
    assert min(fed_g["starter"], fed_g["grower"]) > 1e6
    for feed in feeds["feeds"]:
        assert feed["fed_kg"] == pytest.approx(fed_g[feed["feed"]] / 1000, abs=0.01)
        assert feed["store_kg"] + feed["hoppers_kg"] == pytest.approx(48_000 - feed["fed_kg"], abs=0.01)
    assert [batch["batch"] for batch in batches] == [f"B{number}" for number in range(6)]
    found = {
        tank.name: tank.conversion.ratio for tank in build_report(config, FIRST, date(2027, 12, 31)).tanks
    }
    for batch in batches:
        name = batch["batch"]
        found[name] = batch["fcr"]
        assert (batch["stocked"], batch["fish_count"], batch["missing"]) == (4000, 0, 0)
        assert (batch["deaths"], batch["harvested"]) == (sim.died[name], sim.harvested[name])
        assert batch["feed_kg"] == pytest.approx(sim.feed_g[name] / 1000, abs=0.01)
    misses = {name: abs(ratio * sim.gain_g[name] / sim.feed_g[name] - 1) for name, ratio in found.items()}
    print(f"worst conversion {max(misses.values()):.2%}, median weight after a month {np.median(errors):.2%}")
    assert len(misses) == 18
    assert max(misses.values()) < 0.03
    assert np.median(errors) < 0.03
