"""Commands for the feed store: deliveries, stocktakes, and what is left."""

from datetime import date
from typing import Annotated, ClassVar

from pydantic import Field

from feedctl.config.fields import Json, NotBool, suggestion
from feedctl.control.books import doubts
from feedctl.control.books.feed_store import Balance, FeedStore
from feedctl.errors import BadValueError
from feedctl.service.commands.base import Command, FarmRecord, Label, Note
from feedctl.service.farm import Farm
from feedctl.store.entries import Entry, EntryKind

MAX_KG = 1e6


def kg(grams: float) -> float:
    return round(grams / 1000, 3) + 0.0


async def deliveries(farm: Farm) -> list[Json]:
    entries = await farm.context.writer.select(Entry, "kind = ? AND NOT undone", EntryKind.DELIVERY)
    return [entry.figures | {"date": entry.day.isoformat()} for entry in entries]


async def delivered_lot(farm: Farm, feed: str, lot: str | None) -> str | None:
    """The lot as its delivery spelt it."""
    if lot is None:
        return None
    lots = {one["lot"].casefold(): one["lot"] for one in await deliveries(farm) if one["feed"] == feed}
    if lot.casefold() not in lots:
        newest = [*lots.values()][-10:]
        raise BadValueError(f"no delivery of {feed} has the lot {lot!r}; {suggestion(lot, newest)}")
    return str(lots[lot.casefold()])


def feed_named(farm: Farm, name: str) -> str:
    """The feed as the config spells it."""
    feeds = {feed.casefold(): feed for feed in farm.config.all_feeds}
    if name.casefold() not in feeds:
        raise BadValueError(f"there is no feed {name!r}; {suggestion(name, feeds.values())}")
    return feeds[name.casefold()]


class StoreRecord(FarmRecord):
    feed: Label
    day: date | None = None
    note: Note = ""

    def checked(self, farm: Farm) -> tuple[str, date]:
        """The feed as the config spells it, and the record's day."""
        today, feed = farm.context.now().day, feed_named(farm, self.feed)
        if self.day and self.day > today:
            raise BadValueError(f"{self.day} is in the future; today is {today}")
        return feed, self.day or today

    async def store(self, farm: Farm, kind: EntryKind, figures: Json, day: date) -> Json:
        entry = self.enter_for_farm(farm, kind, figures, self.note, day)
        balance = (await farm.feed_store()).balances[figures["feed"]]
        return {"id": entry.id, **figures, "store_kg": kg(balance.store_g)}


class Deliver(StoreRecord):
    kg: Annotated[float, Field(gt=0, le=MAX_KG), NotBool]
    lot: Label | None = None  # as on the bags; without one, the lot is named after the day
    best_before: date | None = None

    async def run(self, farm: Farm) -> Json:
        (feed, day), earlier = self.checked(farm), await deliveries(farm)
        lot = self.lot or f"of {day}"
        spelt = (
            one["lot"] for one in earlier if (one["feed"], one["lot"].casefold()) == (feed, lot.casefold())
        )
        figures = {"feed": feed, "lot": next(spelt, lot), "kg": self.kg}
        repeat = any(one | figures | {"date": day.isoformat()} == one for one in earlier)
        self.stop_unless_sure(
            doubts.delivery_question(
                1000 * self.kg,
                1000 * max((one["kg"] for one in earlier), default=0),
                sum(tank.ration.today.ration_g for tank in farm.tanks.values()),
            ),
            f"The same delivery is already recorded for {day}." if repeat else None,
        )
        figures["best_before"] = self.best_before and self.best_before.isoformat()
        return await self.store(farm, EntryKind.DELIVERY, figures, day)


class TakeStock(StoreRecord):
    """What the store holds of a feed or of one lot, without what is in the hoppers."""

    kg: Annotated[float, Field(ge=0, le=MAX_KG), NotBool]
    lot: Label | None = None

    async def run(self, farm: Farm) -> Json:
        feed, day = self.checked(farm)
        lot = await delivered_lot(farm, feed, self.lot)
        balance = (await farm.feed_store()).balances.get(feed, Balance())
        booked_g = balance.store.get(lot, 0.0) if lot else balance.store_g
        largest_kg = max((one["kg"] for one in await deliveries(farm) if one["feed"] == feed), default=0)
        self.stop_unless_sure(doubts.stocktake_question(1000 * self.kg, booked_g, 1000 * largest_kg))
        return await self.store(farm, EntryKind.STOCKTAKE, {"feed": feed, "lot": lot, "kg": self.kg}, day)


class ListFeeds(Command):
    """Each feed's balance and lots, and the lots that the latest refills came from."""

    changes: ClassVar[bool] = False
    refills: Annotated[int, Field(ge=0, le=10_000)] = 20

    async def run(self, farm: Farm) -> Json:
        store, feeds = await farm.feed_store(), farm.config.all_feeds
        lots = {(one["feed"], one["lot"]): one for one in await deliveries(farm)}
        refills = await farm.context.writer.select(
            Entry, "kind = ? AND NOT undone", EntryKind.REFILL, last=self.refills
        )
        return {
            "feeds": [
                {
                    "feed": name,
                    "pellet_mm": feeds[name].pellet_mm if name in feeds else None,
                    "tanks": [tank.name for tank in farm.tanks.values() if tank.state.feed_name == name],
                    **_balance_view(store, name, lots),
                }
                for name in dict.fromkeys([*feeds, *store.balances])
            ],
            "refills": [
                {
                    "id": one.id,
                    "date": one.day.isoformat(),
                    "tank": one.tank,
                    "feed": one.figures["feed"],
                    "lots": [{"lot": lot or None, "kg": kg(g)} for lot, g in store.sources[one.id].items()],
                }
                for one in refills
                if one.id in store.sources
            ],
        }


def _balance_view(store: FeedStore, feed: str, delivered: dict[tuple[str, str], Json]) -> Json:
    balance = store.balances.get(feed, Balance())
    grams = {
        "delivered": balance.delivered_g,
        "unexplained": balance.unexplained_g,
        "corrected": balance.corrected_g,
        "fed": balance.fed_g,
        "hoppers": store.hoppers_g(feed),
        "store": balance.store_g,
    }
    lots = [
        {"lot": lot or None, "kg": kg(left_g)}
        | {key: delivered.get((feed, lot), {}).get(key) for key in ("date", "best_before")}
        for lot, left_g in balance.store.items()
    ]
    return {f"{name}_kg": kg(g) if feed in store.balances else None for name, g in grams.items()} | {
        "lots": lots
    }


COMMANDS: dict[str, type[Command]] = {"delivery": Deliver, "stocktake": TakeStock, "list-feeds": ListFeeds}
