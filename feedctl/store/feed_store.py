"""The feed store, replayed from the ledger."""

from collections import defaultdict
from datetime import date
from pathlib import Path

from feedctl.control.books.feed_store import Delivery, FeedStore, HandFeed, Movement, Refill, Stocktake
from feedctl.control.records import Kind
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.ledger import read_ledger
from feedctl.store.queries import query

KINDS = (EntryKind.DELIVERY, EntryKind.STOCKTAKE, EntryKind.REFILL, EntryKind.HAND_FEED)
FED = """
SELECT day, tank, feed, sum(grams) FROM meals INDEXED BY ended_meals
WHERE day >= ? AND grams > 0 AND ended_s IS NOT NULL AND kind != ? GROUP BY tank, day, feed ORDER BY min(rowid)
"""


def read_feed_store(state_dir: Path, since: date = date.max) -> FeedStore:
    """From the first delivery or stocktake, or from `since` if that is earlier."""
    fed: dict[date, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    entries = read_ledger(state_dir, Entry, "kind IN (?, ?, ?, ?) AND NOT undone", *KINDS)
    since = min([since, *(entry.day for entry in entries if entry.kind in KINDS[:2])])
    for day, tank, feed, grams in query(state_dir, FED, since.isoformat(), Kind.HAND):
        fed[date.fromisoformat(day)][tank][feed] = grams
    named = (entry for entry in entries if entry.day >= since and "feed" in entry.figures)
    return FeedStore(map(_movement, named), fed)


def _movement(entry: Entry) -> Movement:
    figures = entry.figures
    feed, lot = figures["feed"], figures["lot"]
    if entry.kind is EntryKind.REFILL:
        return Refill(entry.id, entry.day, entry.tank, feed, lot, figures["grams"], figures["fed_before_g"])
    if entry.kind is EntryKind.HAND_FEED:
        return HandFeed(entry.day, entry.tank, feed, lot, figures["grams"])
    kind = Delivery if entry.kind is EntryKind.DELIVERY else Stocktake
    return kind(entry.day, feed, lot, 1000 * figures["kg"])
