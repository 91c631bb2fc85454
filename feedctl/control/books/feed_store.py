"""Where each delivery of feed went: the store, the hoppers and the fish, lot by lot.

The books are replayed from the records, so a record that is late or undone needs no repair. Feed leaves the store
oldest lot first, unless a person named the lot. Meals that no recorded refill covers come straight from the store, so
a farm that records only its deliveries still knows what is left.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date, timedelta

UNKNOWN = ""  # stands for the lot of feed that no delivery explains
CRUMB_G = 1e-6

Lots = dict[str, float]  # grams of each lot, oldest first


@dataclass(frozen=True)
class Delivery:
    day: date
    feed: str
    lot: str
    grams: float


@dataclass(frozen=True)
class Stocktake:
    """What was found in the store: of one lot, or of all together."""

    day: date
    feed: str
    lot: str | None
    grams: float


@dataclass(frozen=True)
class Refill:
    id: str
    day: date
    tank: str
    feed: str
    lot: str | None
    grams: float  # in the hopper afterwards
    fed_before_g: float  # by the feeder, earlier that day


@dataclass(frozen=True)
class HandFeed:
    day: date
    tank: str
    feed: str
    lot: str | None
    grams: float


Movement = Delivery | Stocktake | Refill | HandFeed
FedByFeeder = Mapping[date, Mapping[str, Mapping[str, float]]]  # grams by day, tank and feed


@dataclass
class Balance:
    """Of one feed: delivered + unexplained + corrected = in the store + in the hoppers + fed."""

    delivered_g: float = 0.0
    unexplained_g: float = 0.0  # used beyond what was delivered
    corrected_g: float = 0.0  # by stocktakes, and by hoppers that held less than was thought
    fed_g: float = 0.0
    store: Lots = field(default_factory=dict)

    @property
    def store_g(self) -> float:
        return sum(self.store.values())


class FeedStore:
    def __init__(self, movements: Iterable[Movement], fed: FedByFeeder) -> None:
        """`movements` are in the order in which they were entered. A feed's books open at its first record."""
        self.balances: dict[str, Balance] = {}
        self.sources: dict[str, Lots] = {}  # what each refill took from the store
        # By tank and day, the grams of each feed and lot. A lot that only lay in the hopper is there with 0.
        self.eaten: dict[tuple[str, date], Counter[tuple[str, str]]] = defaultdict(Counter)
        self._hoppers: dict[str, tuple[str, Lots]] = {}
        self._replay(movements, fed)

    def continued(self, movements: Iterable[Movement], fed: FedByFeeder) -> "FeedStore":
        """A copy that has also had these later days. Its `eaten` has only those."""
        store = FeedStore((), {})
        store.balances, store._hoppers = deepcopy((self.balances, self._hoppers))
        store.sources = dict(self.sources)
        store._replay(movements, fed)
        return store

    def _replay(self, movements: Iterable[Movement], fed: FedByFeeder) -> None:
        days: dict[date, list[Movement]] = defaultdict(list)
        for movement in movements:
            days[movement.day].append(movement)
        for day in sorted({*days, *fed}):
            unbooked = {tank: dict(feeds) for tank, feeds in fed.get(day, {}).items()}
            for movement in days[day]:
                self._move(movement, unbooked)
            for tank, feeds in unbooked.items():
                self._dispense(tank, day, feeds, math.inf)

    def hoppers_g(self, feed: str) -> float:
        return sum(sum(lots.values()) for name, lots in self._hoppers.values() if name == feed)

    def _move(self, one: Movement, unbooked: dict[str, dict[str, float]]) -> None:
        if isinstance(one, Refill):
            self._dispense(one.tank, one.day, unbooked.get(one.tank, {}), one.fed_before_g)
            self._refill(one)
        elif isinstance(one, HandFeed):
            self._eat(one.tank, one.day, one.feed, self._draw(one.feed, one.grams, one.lot))
        elif isinstance(one, Delivery):
            balance = self.balances.setdefault(one.feed, Balance())
            balance.delivered_g += one.grams
            _add(balance.store, {one.lot: one.grams})
        else:
            self._count(one, self.balances.setdefault(one.feed, Balance()))

    def _count(self, found: Stocktake, balance: Balance) -> None:
        store = balance.store
        more_g = found.grams - (balance.store_g if found.lot is None else store.get(found.lot, 0.0))
        balance.corrected_g += more_g
        if more_g > 0:
            _add(store, {found.lot or next(reversed(store), UNKNOWN): more_g})
        else:
            _take(store, -more_g, found.lot)

    def _refill(self, refill: Refill) -> None:
        balance = self.balances.setdefault(refill.feed, Balance())
        hopper = self._hopper(refill.tank, refill.feed)
        added_g = refill.grams - sum(hopper.values())
        balance.corrected_g -= sum(_take(hopper, -added_g).values())
        self.sources[refill.id] = self._draw(refill.feed, added_g, refill.lot)
        _add(hopper, self.sources[refill.id])

    def _hopper(self, tank: str, feed: str) -> Lots:
        """What a hopper holds of another feed is written off, which errs toward ordering early."""
        held, lots = self._hoppers.setdefault(tank, (feed, {}))
        if held != feed:
            if lots:
                self.balances[held].corrected_g -= sum(lots.values())
            self._hoppers[tank] = feed, {}
        return self._hoppers[tank][1]

    def _dispense(self, tank: str, day: date, feeds: dict[str, float], most_g: float) -> None:
        for feed, grams in _take(feeds, most_g).items():
            hopper = self._hopper(tank, feed)
            lots = dict.fromkeys(hopper, 0.0) | _take(hopper, grams)
            _add(lots, self._draw(feed, grams - sum(lots.values())))
            self._eat(tank, day, feed, lots)

    def _draw(self, feed: str, grams: float, lot: str | None = None) -> Lots:
        """A lot that a person named is believed, even where the books have too little of it."""
        balance = self.balances.get(feed, Balance())
        lots = _take(balance.store, grams, lot)
        if (short_g := grams - sum(lots.values())) > CRUMB_G:
            balance.unexplained_g += short_g
            _add(lots, {lot or UNKNOWN: short_g})
        return lots

    def _eat(self, tank: str, day: date, feed: str, lots: Lots) -> None:
        self.balances.get(feed, Balance()).fed_g += sum(lots.values())
        self.eaten[tank, day].update({(feed, lot): grams for lot, grams in lots.items()})


def _add(lots: Lots, more: Lots) -> None:
    for lot, grams in more.items():
        lots[lot] = lots.get(lot, 0.0) + grams


def _take(lots: Lots, grams: float, only: str | None = None) -> Lots:
    """Removes as much of `grams` as there is, oldest first."""
    taken = {}
    for lot in list(lots):
        if grams > CRUMB_G and only in (None, lot):
            taken[lot] = min(grams, lots[lot])
            grams -= taken[lot]
            lots[lot] -= taken[lot]
            if lots[lot] <= CRUMB_G:
                del lots[lot]
    return taken


@dataclass(frozen=True)
class Purchase:
    grams: float
    runs_out_on: date
    order_by: date  # today, where that is already late


def purchase(
    left_g: float, needs_g: Sequence[float], today: date, lead_days: int, bag_g: float | None
) -> Purchase | None:
    """What to order so that a feed lasts through `needs_g`, a figure a day. It arrives the day before it is needed."""
    short_g = sum(needs_g) - left_g
    for index, need_g in enumerate(needs_g):
        if (left_g := left_g - need_g) < -CRUMB_G:
            grams = bag_g * math.ceil(short_g / bag_g) if bag_g else short_g
            return Purchase(grams, today + timedelta(index), today + timedelta(max(0, index - 1 - lead_days)))
    return None


def usual_pellet_mm(fish_weight_g: float) -> float:
    """Our estimate, for a farm that has not said which fish its feeds are for: 2 mm at 10 g, and 7 mm at 1 kg."""
    return max(0.5, round(2 * 0.9 * math.pow(fish_weight_g, 0.3)) / 2)
