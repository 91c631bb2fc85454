"""Commands that look back over one tank: its timeline and its trends."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from datetime import date, time, timedelta
from typing import Annotated, ClassVar, TypeVar

from pydantic import Field

from feedctl.config.fields import Json, NotBool
from feedctl.control.alarms import BOARD
from feedctl.control.schedule import due_s
from feedctl.service.commands.base import Command
from feedctl.service.farm import Farm
from feedctl.service.ledger_writer import LedgerError
from feedctl.store.history.timeline import Item, timeline
from feedctl.store.history.trends import read_days
from feedctl.store.ledger import Ledger, reading
from feedctl.store.views import rounded

T = TypeVar("T")


async def _read(farm: Farm, query: Callable[[Ledger], T]) -> T:
    """On a connection of its own, so that no reservation waits behind it. It works on a full disk too."""

    def read() -> T:
        with reading(farm.config.state_dir) as ledger:
            return query(ledger)

    with suppress(LedgerError):
        if not farm.context.writer.is_written:
            await farm.context.writer.commit()
    return await asyncio.to_thread(read)


class Timeline(Command):
    changes: ClassVar[bool] = False
    tank: str | None = None  # with none, the farm's own deliveries and alarms
    only: Item | None = None
    through: Annotated[date, Field(ge=date(1971, 1, 1), lt=date(3000, 1, 1))] | None = None
    last: Annotated[int, Field(ge=1, le=1000), NotBool] = 30

    async def run(self, farm: Farm) -> Json:
        name, zone = BOARD if self.tank is None else farm.tank(self.tank).name, farm.config.timezone
        before_s = due_s(self.through + timedelta(1), time(), zone) if self.through else math.inf
        items = [self.only] if self.only else list(Item)
        found = await _read(farm, lambda ledger: timeline(ledger, name, zone, items, before_s, self.last + 1))
        return {"items": found[: self.last], "more": len(found) > self.last}


class Trends(Command):
    """A row for each day through today. A day's ration is after any fast or cut."""

    changes: ClassVar[bool] = False
    tank: str
    days: Annotated[int, Field(ge=2, le=731), NotBool] = 28

    async def run(self, farm: Farm) -> Json:
        tank, today = farm.tank(self.tank), farm.context.now().day
        state, first = tank.state, today - timedelta(self.days - 1)
        found = await _read(farm, lambda db: read_days(db, tank.name, farm.config.timezone, first, today))
        rows, usuals_g = [], tank.ration.usual_intakes_g(farm.context.now())
        for day in (first + timedelta(index) for index in range(self.days)):
            row = {"date": day.isoformat(), **found.get(day.isoformat(), {})}
            if day in usuals_g:  # older days keep what was expected of them at the time
                row["usual_g"] = rounded(usuals_g[day])
            stock = state.stock_history.on(day)
            if stock.fish_count and (row.get("ration_g") or row.get("fed_g") is not None):
                row["fish_weight_g"] = rounded(stock.weight_g)
            if row.get("ration_g"):
                row["ration_g"] = rounded(state.treatments.target_g(day, row["ration_g"]))
            rows.append(row)
        lows = (rows[-1].get("lowest_do_mg_l"), farm.water.lowest_oxygen(tank.name))
        rows[-1]["lowest_do_mg_l"] = rounded(min((low for low in lows if low is not None), default=None), 2)
        return {"days": rows, "min_do_mg_l": tank.config.water_limits.min_do_mg_l}


COMMANDS: dict[str, type[Command]] = {"timeline": Timeline, "trends": Trends}
