"""The feed store, replayed from the ledger."""

from collections import defaultdict
from datetime import date, timedelta
from functools import lru_cache
from pathlib import Path

from feedctl.control.books.feed_store import (
    Delivery,
    FedByFeeder,
    FeedStore,
    HandFeed,
    Movement,
    Refill,
    Stocktake,
)
from feedctl.control.records import Kind
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.ledger import read_ledger
from feedctl.store.queries import query

KINDS = (EntryKind.DELIVERY, EntryKind.STOCKTAKE, EntryKind.REFILL, EntryKind.HAND_FEED)
STANDING = f"kind IN ({', '.join(repr(kind.value) for kind in KINDS)}) AND NOT undone"
FED = """
SELECT day, tank, feed, sum(grams) FROM meals INDEXED BY ended_meals WHERE day >= ? AND day < ? AND grams > 0
AND ended_s IS NOT NULL AND kind != ? GROUP BY tank, day, feed ORDER BY min(rowid)
"""
# It changes when a record or a meal from before the given day is added, undone or renamed.
FINGERPRINT = f"""
SELECT count(*), total(rowid), group_concat(DISTINCT tank), (SELECT max(rowid) FROM meals WHERE day < ?1)
FROM entries WHERE {STANDING} AND day < ?1
"""


def read_feed_store(state_dir: Path, since: date = date.max) -> FeedStore:
    """From the first delivery or stocktake, or from `since` if that is earlier."""
    return FeedStore(*_between(state_dir, min(since, _opened_on(state_dir)), date.max))


def current_feed_store(state_dir: Path, today: date) -> FeedStore:
    """The same, for what is left now. The years before last month are replayed only when they change."""
    first, cut = _opened_on(state_dir), (today.replace(day=1) - timedelta(1)).replace(day=1)
    settled = _settled(state_dir, first, cut, tuple(query(state_dir, FINGERPRINT, cut.isoformat())))
    return settled.continued(*_between(state_dir, max(first, cut), date.max))


@lru_cache(maxsize=1)
def _settled(state_dir: Path, first: date, end: date, _fingerprint: object) -> FeedStore:
    store = FeedStore(*_between(state_dir, first, end))
    store.eaten.clear()  # most of its memory, and only a trace reads it
    return store


def _opened_on(state_dir: Path) -> date:
    days = query(state_dir, "SELECT min(day) FROM entries WHERE kind IN (?, ?) AND NOT undone", *KINDS[:2])
    return min((date.fromisoformat(day) for (day,) in days if day), default=date.max)


def _between(state_dir: Path, first: date, end: date) -> tuple[list[Movement], FedByFeeder]:
    fed: dict[date, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    days = first.isoformat(), end.isoformat()
    for day, tank, feed, grams in query(state_dir, FED, *days, Kind.HAND):
        fed[date.fromisoformat(day)][tank][feed] = grams
    entries = read_ledger(state_dir, Entry, f"{STANDING} AND day >= ? AND day < ?", *days)
    return [_movement(entry) for entry in entries if "feed" in entry.figures], fed


def _movement(entry: Entry) -> Movement:
    figures = entry.figures
    feed, lot = figures["feed"], figures["lot"]
    if entry.kind is EntryKind.REFILL:
        return Refill(entry.id, entry.day, entry.tank, feed, lot, figures["grams"], figures["fed_before_g"])
    if entry.kind is EntryKind.HAND_FEED:
        return HandFeed(entry.day, entry.tank, feed, lot, figures["grams"])
    kind = Delivery if entry.kind is EntryKind.DELIVERY else Stocktake
    return kind(entry.day, feed, lot, 1000 * figures["kg"])
