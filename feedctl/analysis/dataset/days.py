"""A tank's ledger and readings as the logs that the ration model is trained from."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from statistics import fmean
from zoneinfo import ZoneInfo

from feedctl.control.quantities import Quantity
from feedctl.control.ration.intake import Day, Served
from feedctl.control.ration.stock import StockHistory, StockRecord
from feedctl.control.records import Kind, MealRecord
from feedctl.inference.ration import CONDITIONS
from feedctl.store.books.stock import UNKNOWN_SPECIES
from feedctl.store.ledger import read_ledger
from feedctl.store.readings import daily_figures, read_series
from feedctl.store.recordings import MealFacts
from feedctl.store.saved_state import read_opening

FEED_LOG, WATER_LOG = "feed.csv", "water.csv"
WHEN = "time"


def write_logs(state_dir: Path, newest: MealFacts, folder: Path, outdated: bool) -> None:
    """Adds to the logs that are there. An `outdated` copy of a board only fills their gaps."""
    tank = newest.meal.tank
    if not (opening := read_opening(state_dir, tank)):
        return
    records = read_ledger(state_dir, StockRecord, "tank = ?", tank)
    history = StockHistory(opening, records, UNKNOWN_SPECIES, {})  # only counts and weighings are wanted
    served: dict[date, list[Served]] = defaultdict(list)
    for meal in read_ledger(state_dir, MealRecord, "tank = ? AND kind != ?", tank, Kind.CALIBRATION):
        if meal.reason:
            served[meal.slot_day or meal.day].append(Served.of(meal))
    logged = daily_figures(state_dir, tank)
    days, weighed = {}, None
    for day in sorted({*served, *logged}):
        stock, figures = history.on(day), logged.get(day, {})
        logged_g = figures.get(Quantity.EATEN, figures.get(Quantity.FEED))
        intake_g = Day(day, stock.fish_count, stock.weighed_g, served[day], logged_g=logged_g).intake_g
        if intake_g is not None:
            weight_g = stock.weighed_g if stock.weighed_on != weighed else None
            row = {Quantity.EATEN: intake_g, Quantity.COUNT: stock.fish_count, Quantity.WEIGHT: weight_g}
            days[day.isoformat()], weighed = row, stock.weighed_on
    folder.mkdir(parents=True, exist_ok=True)
    _add(folder / FEED_LOG, days, outdated)
    _add(folder / WATER_LOG, _hourly(state_dir, tank, ZoneInfo(newest.timezone)), outdated)


def _hourly(state_dir: Path, tank: str, zone: ZoneInfo) -> dict[str, dict[Quantity, float]]:
    """In the farm's own time, so that the trainer can tell what was known by dawn."""
    hours: dict[str, dict[Quantity, float]] = defaultdict(dict)
    for quantity in CONDITIONS:
        readings = defaultdict(list)
        for time_s, value in zip(
            *(each.tolist() for each in read_series(state_dir, tank, quantity)), strict=True
        ):
            readings[f"{datetime.fromtimestamp(time_s, zone):%Y-%m-%d %H}:30"].append(value)
        for hour, values in readings.items():
            hours[hour][quantity] = sum(values) if quantity.adds_up else fmean(values)
    return hours


def _add(path: Path, figures: Mapping[str, Mapping[Quantity, float | None]], outdated: bool) -> None:
    new = {
        when: {WHEN: when} | {name: f"{value:.4f}" for name, value in row.items() if value is not None}
        for when, row in figures.items()
    }
    old = {row[WHEN]: row for row in _rows(path)}
    if rows := [row for _, row in sorted((new | old if outdated else old | new).items())]:
        draft = path.with_suffix(".new")
        with draft.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
            writer.writeheader()
            writer.writerows(rows)
        draft.replace(path)


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def count_days(folder: Path) -> int:
    return len(_rows(folder / FEED_LOG))
