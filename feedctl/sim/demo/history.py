"""Gives the demo's farm a past, through the daemon's own commands and day plans, on a clock that skips ahead.

Only the meals are not run: each is written down as what the simulated fish wanted, within its cap.
"""

import asyncio
import math
from dataclasses import replace
from datetime import datetime, time, timedelta
from random import Random

import numpy as np

from feedctl.config import Config
from feedctl.control.alarms import AlarmKind
from feedctl.control.quantities import Quantity
from feedctl.control.records import DAY_S, HOUR_S, Kind, Reason
from feedctl.control.schedule import due_s
from feedctl.service.commands import Origin, run_command
from feedctl.service.daemon import open_context
from feedctl.service.farm import Farm
from feedctl.service.tank.loop import Tank
from feedctl.sim.clock import HurriedLoop, SimulatedHost
from feedctl.sim.fish import Stock
from feedctl.sim.season import Shoal
from feedctl.store.readings import add_readings

DAYS = 42
WATER = {Quantity.OXYGEN: 6.8, Quantity.WATER_TEMP: 27.5}  # the means, and what the probe reads now
MEAL_S, LAST_MEAL_AGO_S = 200, 330  # a meal that was due more lately is left for the daemon to serve
SICK_TANK = "t3"
APPETITE_LEFT = {4: 0.85, 3: 0.7, 2: 0.55, 1: 0.42, 0: 0.35}  # by days ago
LOW_OXYGEN_DAYS_AGO, LOW_OXYGEN_HOURS = 16, {2: 4.6, 3: 3.1, 4: 2.4, 5: 3.9}


def live_through(config: Config, seed: int, until_s: float) -> dict[str, Stock]:
    """Returns each tank's fish as they are at the end, with their appetite for one meal."""
    loop = HurriedLoop()

    async def live() -> dict[str, Stock]:
        today = datetime.fromtimestamp(until_s, config.timezone).date()
        host = SimulatedHost(due_s(today - timedelta(DAYS), time(), config.timezone))
        async with open_context(config, host, on_duty=True) as (context, _):
            await context.open()
            return await _Past(Farm(context), loop, seed, until_s).live()

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        return runner.run(live())


class _Past:
    def __init__(self, farm: Farm, loop: HurriedLoop, seed: int, until_s: float) -> None:
        self._farm, self._loop, self._rng, self._until_s = farm, loop, Random(f"demo {seed}"), until_s
        self._shoals: dict[str, Shoal] = {}
        self._wanted_g: dict[str, float] = {}  # today
        for index, (name, tank) in enumerate(farm.config.tanks.items()):
            shoal = self._shoals[name] = Shoal(tank.rules.species, seed + index, over_table=0.95)
            shoal.fish_count, shoal.fish_weight_g = tank.fish_count, tank.fish_weight_g

    async def live(self) -> dict[str, Stock]:
        farm = self._farm
        first_s, water = farm.context.now().wall_s, self._log_the_water()
        await farm.load()
        farm.ready.set()
        for day in range(DAYS + 1):
            self._skip_to(first_s + day * DAY_S)
            await self._live_a_day(
                DAYS - day,
                {quantity: float(np.mean(values[24 * day :][:24])) for quantity, values in water.items()},
            )
        self._skip_to(self._until_s)
        await farm.close()
        return {
            name: Stock(
                shoal.fish_count,
                shoal.fish_weight_g,
                farm.tanks[name].state.feed.pellet_mm,
                self._wanted_g[name] / len(farm.tanks[name].config.timetable.shares),
            )
            for name, shoal in self._shoals.items()
        }

    def _skip_to(self, wall_s: float) -> bool:
        """Returns False, and stays where it is, if that time has yet to come."""
        if wall_s <= self._until_s:
            self._loop.skip(max(0.0, wall_s - self._farm.context.now().wall_s))
        return wall_s <= self._until_s

    def _log_the_water(self) -> dict[Quantity, np.ndarray]:
        config = self._farm.config
        times = np.arange(self._farm.context.now().wall_s, self._until_s + 1, HOUR_S).astype(np.int64)
        hours = np.arange(len(times))
        daily, slow = np.sin((hours - 9) * math.tau / 24), np.sin((hours - hours[-1]) * math.tau / 24 / 17)
        noise = np.random.default_rng(self._rng.randrange(2**32)).normal(0, 0.08, (2, len(times)))
        water = {
            Quantity.OXYGEN: WATER[Quantity.OXYGEN] + 0.5 * daily - 0.3 * slow + noise[0],
            Quantity.WATER_TEMP: WATER[Quantity.WATER_TEMP] + 0.4 * daily + 0.8 * slow + noise[1],
        }
        for hour, mg_l in LOW_OXYGEN_HOURS.items():
            water[Quantity.OXYGEN][24 * (DAYS - LOW_OXYGEN_DAYS_AGO) + hour] = mg_l
        for name in config.tanks:
            series = {quantity: (times, values.round(2)) for quantity, values in water.items()}
            add_readings(config.state_dir, name, config.timezone, series)
        return water

    async def _live_a_day(self, days_ago: int, water: dict[Quantity, float]) -> None:
        farm, midnight = self._farm, self._farm.context.now()
        for name, shoal in self._shoals.items():
            if name == SICK_TANK:
                shoal.upset(APPETITE_LEFT.get(days_ago, 1))
            usual_g, today_g = shoal.wake(water)
            # They are steadier than most fish, so that the slide stands out.
            self._wanted_g[name] = usual_g + (today_g - usual_g) / 2
            farm.tanks[name].update(midnight)
        if days_ago == LOW_OXYGEN_DAYS_AGO:
            for hour, detail in (3, "Oxygen is 3.1 mg/L, under 4."), (6, None):
                self._skip_to(midnight.wall_s + hour * HOUR_S)
                for name in farm.tanks:
                    farm.context.alarms.set(name, AlarmKind.WATER, detail)
        if self._skip_to(midnight.wall_s + 7 * HOUR_S):
            await self._keep_records(days_ago)
        for at, name in sorted(
            (at, name) for name, tank in farm.tanks.items() for at in tank.config.timetable.shares
        ):
            at_s = due_s(midnight.day, at, farm.config.timezone)
            if at_s + LAST_MEAL_AGO_S < self._until_s:
                self._skip_to(at_s + MEAL_S)
                self._serve(farm.tanks[name], at)

    def _serve(self, tank: Tank, at: time) -> None:
        now, timetable = self._farm.context.now(), tank.config.timetable
        share = timetable.shares[at]
        amounts = tank.ration.today.meal(share)
        wanted_g = share * self._wanted_g[tank.name] * self._rng.gauss(1, 0.05)
        keen = wanted_g > amounts.cap_g
        meal = tank.state.new_meal(
            Kind.SCHEDULED, now, slot_day=now.day, slot=at, timetable=timetable.text, share=share
        )
        meal = replace(meal, started_s=now.wall_s - MEAL_S, lasted_s=MEAL_S, ended_s=now.wall_s)
        meal = replace(
            meal, ration_g=amounts.ration_g, cap_g=amounts.cap_g, policy=tank.config.policy, ordinary=True
        )
        grams = round(min(wanted_g, amounts.cap_g), 1)
        tank.conclude(
            replace(meal, grams=grams, reason=Reason.CAP if keen else Reason.FULL, keen_at_cap=keen)
        )
        self._shoals[tank.name].grow(grams, share)

    async def _keep_records(self, days_ago: int) -> None:
        async def record(verb: str, **figures: object) -> None:
            await run_command(self._farm, verb, figures | {"sure": True}, Origin.PAGE)

        if days_ago == DAYS:
            for number, feed in enumerate(self._farm.config.feeds):
                await record("delivery", feed=feed, kg=10, lot=f"A{410 + number}")
        if days_ago == 25:
            await record(
                "set", tank="t2", values={"meals": "08:00, 12:00, 16:00"}, note="Small fish, so a third meal"
            )
        for name, shoal in self._shoals.items():
            if days_ago % 14 == 0:
                await record("refill", tank=name)
            if days_ago % 14 == 10:
                weight_g = round(shoal.fish_weight_g * self._rng.gauss(1, 0.01), 1)
                await record("stock", tank=name, change="weighing", weight_g=weight_g)
            if (name, days_ago) in (("t2", LOW_OXYGEN_DAYS_AGO), (SICK_TANK, 1)):
                shoal.fish_count -= 1
                await record("stock", tank=name, change="deaths", count=1)
