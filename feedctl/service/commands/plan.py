"""The look ahead: each tank's fish and hopper, and each feed's need."""

import asyncio
import math
from collections.abc import Mapping
from typing import Annotated, ClassVar

from pydantic import Field

from feedctl.config.fields import Json, NotBool
from feedctl.control.books.feed_store import purchase
from feedctl.control.quantities import Quantity
from feedctl.control.ration.outlook import WEEK_DAYS, Outlook, Prospects
from feedctl.service.commands.base import Command, ForAnyTanks
from feedctl.service.commands.feeds import kg
from feedctl.service.commands.stock import FishWeight
from feedctl.service.farm import Farm
from feedctl.service.tank.loop import Tank
from feedctl.store.books.medicine import withdrawal_view
from feedctl.store.views import rounded

Days = Annotated[int, Field(ge=1, le=730), NotBool]


def _prospects(farm: Farm, tank: Tank) -> Prospects:
    state, now = tank.state, farm.context.now()
    rules = {feed: state.rules_of(state.config, feed) for feed in farm.config.all_feeds}
    return Prospects(
        state.stock_history,
        state.rules,
        now.day,
        state.fed_today_g(now),
        tank.water.levels(tank.name).get(Quantity.WATER_TEMP, tank.config.water_temp_c),
        lambda day: treatment.percent / 100 if (treatment := state.treatment_on(day)) else 1.0,
        lambda weight_g: rules[farm.config.feed_due(tank.name, weight_g)],
    )


async def outlooks(farm: Farm, days: int, target_g: float | None = None) -> dict[str, Outlook]:
    """Each is worked out in a thread, so that no tick waits for it."""
    return {
        tank.name: await asyncio.to_thread(
            _prospects(farm, tank).outlook,
            days,
            target_g or tank.config.target_weight_g,
            tank.state.saved.hopper_left_g,
        )
        for tank in list(farm.tanks.values())
    }


def feed_needs(farm: Farm, ahead: Mapping[str, Outlook]) -> dict[str, list[float]]:
    """Each feed's grams for each day from today."""
    needs: dict[str, list[float]] = {}
    for name, outlook in ahead.items():
        for number, day in enumerate(outlook.days[:-1]):
            feed = farm.config.feed_due(name, day.weight_g)
            needs.setdefault(feed, [0.0] * (len(outlook.days) - 1))[number] += day.feed_g
    return needs


class Plan(ForAnyTanks):
    """The feeds are always those of the whole farm."""

    changes: ClassVar[bool] = False
    days: Days = 30
    target_g: FishWeight | None = None  # in place of each tank's target_weight_g

    async def run(self, farm: Farm) -> Json:
        tanks, ahead = self.tanks(farm), await outlooks(farm, self.days, self.target_g)
        return {
            "days": self.days,
            "tanks": [self._tank_view(tank, ahead[tank.name]) for tank in tanks],
            "feeds": await self._feed_views(farm),
        }

    async def _feed_views(self, farm: Farm) -> list[Json]:
        """They look past the plan's end, since feed that runs out soon after it must be ordered within it."""
        feeds, today, store = farm.config.all_feeds, farm.context.now().day, await farm.feed_store()
        ahead = await outlooks(farm, self.days + 1 + max(feed.lead_days for feed in feeds.values()))
        views = []
        for name, need in feed_needs(farm, ahead).items():
            feed, balance = feeds[name], store.balances.get(name)
            left_g = balance.store_g + store.hoppers_g(name) if balance else None
            needs_g, bag_g = need[: self.days + 1 + feed.lead_days], feed.bag_kg and 1000 * feed.bag_kg
            order = None if left_g is None else purchase(left_g, needs_g, today, feed.lead_days, bag_g)
            views.append(
                {
                    "feed": name,
                    "need_kg": rounded(sum(need[: self.days]) / 1000, 2),
                    "left_kg": None if left_g is None else kg(left_g),
                    "runs_out_on": order and order.runs_out_on.isoformat(),
                    "order_kg": order and math.ceil(order.grams / 100) / 10,
                    "order_by": order and order.order_by.isoformat(),
                }
            )
        return views

    def _tank_view(self, tank: Tank, outlook: Outlook) -> Json:
        volume_m3, weeks = tank.config.volume_m3, []
        for day, weight_g, _ in [*outlook.days[:-1:WEEK_DAYS], *outlook.days[-1:]]:
            biomass_kg = outlook.fish_count * weight_g / 1000
            weeks.append(
                {
                    "date": day.isoformat(),
                    "fish_weight_g": rounded(weight_g),
                    "biomass_kg": rounded(biomass_kg),
                    "density_kg_m3": rounded(biomass_kg / volume_m3 if volume_m3 else None),
                }
            )
        return {
            "tank": tank.name,
            "fish_count": outlook.fish_count,
            "feed": tank.state.feed_name,
            "need_kg": rounded(sum(day.feed_g for day in outlook.days[:-1]) / 1000, 2),
            "target_g": self.target_g or tank.config.target_weight_g,
            "target_on": outlook.target_on and outlook.target_on.isoformat(),
            "hopper_days": rounded(outlook.hopper_days),
            "water_temp_c": rounded(outlook.temp_c),
            "eaten_pct": round(100 * outlook.eaten_share),
            **withdrawal_view(tank.context.withdrawals.of(tank.name, tank.context.now().day)),
            "ahead": weeks,
        }


COMMANDS: dict[str, type[Command]] = {"plan": Plan}
