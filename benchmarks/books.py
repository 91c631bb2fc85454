"""Invents the books of a busy farm, to go with its years of meals."""

import random
from datetime import datetime, time, timedelta

import numpy as np

from analysis.history import invent_history, write_ledger
from feedctl.config import Config
from feedctl.control.alarms import BOARD
from feedctl.control.quantities import Quantity
from feedctl.control.ration.stock import Change, StockRecord
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.ledger import new_id
from feedctl.store.readings import add_readings

SLOTS = tuple(time(hour) for hour in range(7, 19))
FEEDS = ("Grower 3 mm", "Finisher 5 mm")
WATER = {Quantity.WATER_TEMP: 24.0, Quantity.OXYGEN: 7.4, Quantity.SATURATION: 88.0}


def invent_books(config: Config, days: int) -> None:
    """For each tank, 12 meals and a count of deaths a day, hourly water, a refill a week and a course a year."""
    invent_history(config, days, SLOTS)
    first, rng, rows = datetime.now(config.timezone).date() - timedelta(days), random.Random(1), []
    zero_s = datetime.combine(first, time(), config.timezone).timestamp()

    def enter(tank: str, kind: EntryKind, **figures: object) -> str:
        rows.append(
            Entry(new_id(), tank, kind, day, zero_s + 86_400 * index, 86_400 * index, "page", figures)
        )
        return rows[-1].id

    for index in range(days):
        day = first + timedelta(index)
        for feed in FEEDS if index % 30 == 0 else ():
            enter(BOARD, EntryKind.DELIVERY, feed=feed, lot=f"L{index}", kg=75, best_before=None)
        for tank in config.tanks:
            key = enter(tank, EntryKind.STOCK, change="deaths", count=0, weight_g=None)
            rows.append(StockRecord(key, tank, day, Change.DEATHS, zero_s + 86_400 * index, 0))
            if index % 7 == 0:
                enter(tank, EntryKind.REFILL, grams=2500, feed=rng.choice(FEEDS), lot=None, fed_before_g=0)
            if index % 365 == 200:
                course = {"medicine": "Bath", "dose_g": None, "lot": "", "until": str(day + timedelta(2))}
                enter(tank, EntryKind.COURSE, **course, withdrawal_days=None, withdrawal_degree_days=500)
    write_ledger(config.state_dir, rows)
    times = (zero_s + 1800 + 3600 * np.arange(24 * days)).astype(np.int64)
    noise = np.random.default_rng(1).normal(1, 0.03, len(times))
    for tank in config.tanks:
        water = {quantity: (times, usual * noise) for quantity, usual in WATER.items()}
        add_readings(config.state_dir, tank, config.timezone, water)
