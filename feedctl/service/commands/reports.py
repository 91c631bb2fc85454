"""Commands that hand out the books: a tidy table, and the week in a few lines."""

import asyncio
import io
from datetime import date, timedelta
from typing import ClassVar

from feedctl.config.fields import Json
from feedctl.control.books.withdrawal import words_of
from feedctl.control.ration.outlook import WEEK_DAYS
from feedctl.control.ration.plausibility import mass
from feedctl.control.ration.stock import Change
from feedctl.control.records import NOT_OWED, Kind
from feedctl.control.schedule import slots_of
from feedctl.errors import BadValueError
from feedctl.service.commands.base import Command
from feedctl.service.commands.plan import Plan
from feedctl.service.farm import Farm
from feedctl.service.tank.loop import Tank
from feedctl.store.history.tidy import Selection, Table, rows_of, write_csv

USUAL_DAYS = 30
MOST_CHARS = 20_000_000  # the daemon holds the whole answer in memory


class TidyCsv(Command):
    changes: ClassVar[bool] = False
    table: Table
    tank: str | None = None
    since: date | None = None
    until: date | None = None

    async def run(self, farm: Farm) -> Json:
        last = self.until or farm.context.now().day
        first = self.since or last - timedelta(min(USUAL_DAYS, last.toordinal()) - 1)
        await farm.context.writer.commit()
        text = await asyncio.to_thread(self._text, Selection(farm.config, self.tank, first, last))
        return {"name": f"feedctl-{self.table}-{first}-to-{last}.csv", "text": text}

    def _text(self, chosen: Selection) -> str:
        file = io.StringIO()
        for row in rows_of(self.table, chosen):
            write_csv(file, [row])
            if file.tell() > MOST_CHARS:
                raise BadValueError("that file is too large to send; choose fewer days, or use `feedctl csv`")
        return file.getvalue()


class Summary(Command):
    """The seven days up to yesterday."""

    changes: ClassVar[bool] = False

    async def run(self, farm: Farm) -> Json:
        today = farm.context.now().day
        first, last = today - timedelta(WEEK_DAYS), today - timedelta(1)
        weeks = [_week(tank, first, today) for tank in farm.tanks.values()]
        totals = {key: round(sum(week[key] for week in weeks), 1) for key in ("feed_g", "missed", "deaths")}
        lines = [f"{first} to {last}: {_words(totals)}."]
        lines += [
            _tank_line(week) for week in weeks if week["fish_count"] or week["feed_g"] or week["deaths"]
        ]
        for feed in (await Plan().run(farm))["feeds"]:
            if feed["left_kg"] is not None and feed["order_by"]:
                lines.append(f"Order {feed['order_kg']:,.10g} kg of {feed['feed']} by {feed['order_by']}.")
        if alarms := farm.context.alarms.active():
            lines.append(f"Alarms now: {', '.join(sorted({alarm.kind.value for alarm in alarms}))}.")
        return {"from": str(first), "to": str(last), **totals, "tanks": weeks, "message": "\n".join(lines)}


def _week(tank: Tank, first: date, today: date) -> Json:
    state = tank.state
    meals = [one for one in state.meals if first <= one.day < today and one.kind is not Kind.CALIBRATION]
    missed = [one for one in meals if not one.served and one.reason not in NOT_OWED]
    records = [one for one in state.stock_history.records if first <= one.day < today]
    return {
        "tank": tank.name,
        "feed_g": round(sum(one.grams for one in meals if one.ended_s), 1),
        "missed": sum(max(1, len(slots_of(one))) for one in missed),
        "deaths": sum(one.count or 0 for one in records if one.change is Change.DEATHS),
        "fish_count": state.stock.fish_count,
        "fish_weight_g": round(state.fish_weight_g(today), 1),
        "withdrawal": words_of(tank.context.withdrawals.of(tank.name, today)) or None,
    }


def _words(week: Json) -> str:
    counts = {"missed": "missed meal", "deaths": "death"}
    losses = [f"{week[key]:,} {name}{'s' * (week[key] > 1)}" for key, name in counts.items() if week[key]]
    return ", ".join([f"{mass(week['feed_g'])} fed", *losses])


def _tank_line(week: Json) -> str:
    fish = f"{week['fish_count']:,} fish of {mass(week['fish_weight_g'])}" if week["fish_count"] else "empty"
    withdrawal = f" In withdrawal. {week['withdrawal']}" if week["withdrawal"] else ""
    return f"{week['tank']}: {_words(week)}; {fish}.{withdrawal}"


COMMANDS: dict[str, type[Command]] = {"csv": TidyCsv, "summary": Summary}
