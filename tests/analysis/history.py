"""Invents a ledger: years of meals, monthly weighings, a few deaths, and a harvest each year."""

import math
import random
from contextlib import closing
from datetime import datetime, time, timedelta

from feedctl.control.ration.stock import Change, Opening, StockRecord
from feedctl.control.records import Kind, MealRecord, Reason
from feedctl.control.running_time import Checkpoint
from feedctl.store.ledger import LEDGER_FILE, Ledger, StateRow, new_id
from feedctl.store.saved_state import SavedTank

SLOTS = (time(8), time(12), time(16))
CONVERSION = 1.2


def write_ledger(state_dir, rows):
    state_dir.mkdir(exist_ok=True)
    if not (state_dir / LEDGER_FILE).exists():
        Ledger.create(state_dir / LEDGER_FILE)
    with closing(Ledger(state_dir / LEDGER_FILE)) as ledger:
        ledger.write(rows)


def opened(tank, day, count, weight_g):
    memory = SavedTank(opening=Opening(day, count, weight_g), configured=(count, weight_g))
    return StateRow(tank, memory.model_dump_json())


def invent_history(config, days, slots=SLOTS):
    """Up to yesterday."""
    now = datetime.now(config.timezone)
    first = now.date() - timedelta(days)
    zero_s = datetime.combine(first, time(), config.timezone).timestamp()
    rows = [Checkpoint(now.timestamp() - zero_s, now.timestamp(), True)]
    for name in config.tanks:
        rows += _tank(config, name, first, days, zero_s, slots)
    write_ledger(config.state_dir, sorted(rows, key=lambda row: getattr(row, "started_s", 0)))


def _tank(config, name, first, days, zero_s, slots):
    rng, tank = random.Random(name), config.tanks[name]
    count, weight_g, phase = tank.fish_count, tank.fish_weight_g, rng.random() * 6
    rows = [opened(name, first, count, weight_g)]

    def record(change, **fields):
        rows.append(StockRecord(new_id(), name, day, change, len(rows), **fields))

    for index in range(days):
        day = first + timedelta(index)
        if index % 30 == 29:
            record(Change.WEIGHING, weight_g=weight_g)
        if index % 365 == 364 and index < days - 1:
            record(Change.HARVEST, count=count, weight_g=weight_g)
            count, weight_g = tank.fish_count, tank.fish_weight_g
            record(Change.RESTOCK, count=count, weight_g=weight_g)
        elif rng.random() < 0.01:
            count -= 1
            record(Change.DEATHS, count=1)
        for slot in slots:
            at_s = datetime.combine(day, slot, config.timezone).timestamp()
            ration_g, served = 0.12 / len(slots) * count * weight_g**0.6, rng.random() > 0.004
            grams = served * ration_g * (0.9 + 0.1 * math.sin(index / 25 + phase) + rng.gauss(0, 0.08))
            weight_g += grams / count / CONVERSION
            feed, price = ("Grower 3 mm", 1.9) if weight_g < 400 else ("Finisher 5 mm", 1.6)
            meal = {"grams": round(grams, 2), "ended_s": at_s + 200, "served": served, "ordinary": served}
            meal |= {"reason": Reason.FULL if served else Reason.WATER, "slot_day": day, "slot": slot}
            meal |= {"ration_g": ration_g, "share": 1 / len(slots), "feed": feed, "price_per_kg": price}
            rows.append(MealRecord(new_id(), name, Kind.SCHEDULED, day, at_s, at_s - zero_s + 200, **meal))
    return rows
