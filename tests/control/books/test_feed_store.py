"""Feed is followed from its delivery to the fish, and none is lost on the way."""

import random
from datetime import date, timedelta

import pytest

from feedctl.control.books.feed_store import (
    UNKNOWN,
    Delivery,
    FeedStore,
    HandFeed,
    Purchase,
    Refill,
    Stocktake,
    purchase,
)

DAYS = [date(2027, 3, 1) + timedelta(index) for index in range(40)]
TWO_LOTS = [Delivery(DAYS[0], "grower", "A", 1000), Delivery(DAYS[0], "grower", "B", 5000)]


def test_a_refill_takes_only_what_tops_the_hopper_up_and_the_oldest_lot_first():
    refills = [
        Refill("1", DAYS[0], "t1", "grower", None, 800, 0),
        Refill("2", DAYS[1], "t1", "grower", None, 800, 100),
    ]
    store = FeedStore([*TWO_LOTS, *refills], {day: {"t1": {"grower": 300}} for day in DAYS[:3]})
    assert store.sources == {"1": {"A": 800}, "2": {"A": 200, "B": 200}}
    assert (store.balances["grower"].store, store.hoppers_g("grower")) == ({"B": 4800}, 300)


def test_a_lot_that_lay_in_the_hopper_counts_as_had_before_its_turn_comes():
    refills = [
        Refill("1", DAYS[0], "t1", "grower", "B", 500, 0),
        Refill("2", DAYS[0], "t1", "grower", "A", 900, 0),
    ]
    store = FeedStore([*TWO_LOTS, *refills], {DAYS[0]: {"t1": {"grower": 300}}})
    assert dict(store.eaten["t1", DAYS[0]]) == {("grower", "B"): 300, ("grower", "A"): 0}


def test_meals_empty_the_store_on_a_farm_that_records_no_refills():
    store = FeedStore(TWO_LOTS, {day: {"t1": {"grower": 2500}} for day in DAYS[:3]})
    assert (store.balances["grower"].store_g, store.balances["grower"].unexplained_g) == (0, 1500)
    assert store.eaten["t1", DAYS[2]] == {("grower", "B"): 1000, ("grower", UNKNOWN): 1500}


def test_a_stocktake_of_a_whole_feed_takes_what_is_missing_from_the_oldest_lot():
    balance = FeedStore([*TWO_LOTS, Stocktake(DAYS[1], "grower", None, 4500)], {}).balances["grower"]
    assert (balance.store, balance.corrected_g) == ({"B": 4500}, -1500)


@pytest.mark.parametrize("seed", range(30))
def test_feed_balances_whatever_is_recorded(seed):
    rng, feeds = random.Random(seed), ("starter", "grower")
    movements = [Delivery(DAYS[0], feed, "A", 3000) for feed in feeds]
    for index in range(60):
        day, tank, feed = rng.choice(DAYS), rng.choice("12"), rng.choice(feeds)
        lot, grams = rng.choice([None, "A", "B"]), rng.uniform(0, 3000)
        kinds = [
            Delivery(day, feed, lot or "C", grams),
            Stocktake(day, feed, lot, grams),
            Refill(str(index), day, tank, feed, lot, grams, rng.uniform(0, 400)),
            HandFeed(day, tank, feed, lot, grams / 10),
        ]
        movements.append(rng.choice(kinds))
    fed = {day: {tank: {rng.choice(feeds): rng.uniform(0, 400)} for tank in "12"} for day in DAYS}
    store = FeedStore(movements, fed)
    for feed, one in store.balances.items():
        fed_g = sum(tank.get(feed, 0) for day in fed.values() for tank in day.values())
        fed_g += sum(hand.grams for hand in movements if isinstance(hand, HandFeed) and hand.feed == feed)
        came_g = one.delivered_g + one.unexplained_g + one.corrected_g
        assert one.fed_g == pytest.approx(fed_g)
        assert came_g == pytest.approx(one.store_g + store.hoppers_g(feed) + fed_g)
        assert min(one.store.values(), default=0) >= 0


def test_an_order_is_in_whole_bags_and_arrives_the_day_before_it_is_needed():
    assert purchase(1000, [100] * 30, DAYS[0], 3, 750) == Purchase(2250, DAYS[10], DAYS[6])
    assert purchase(100, [100] * 30, DAYS[0], 3, None) == Purchase(2900, DAYS[1], DAYS[0])
    assert purchase(3000, [100] * 30, DAYS[0], 3, 750) is None
