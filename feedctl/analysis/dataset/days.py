"""A tank's ledger and readings as the logs that the ration model is trained from."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from pathlib import Path
from statistics import fmean
from zoneinfo import ZoneInfo

from feedctl.control.intake import Day, Served
from feedctl.control.quantities import Quantity
from feedctl.control.records import Kind, MealRecord
from feedctl.control.stock import StockHistory, StockRecord
from feedctl.inference.ration import CONDITIONS
from feedctl.store.ledger import read_ledger
from feedctl.store.memory import read_opening
from feedctl.store.readings import daily_figures, read_series
from feedctl.store.recordings import MealFacts

FEED_LOG, WATER_LOG = "feed.csv", "water.csv"


def write_logs(state_dir: Path, newest: MealFacts, folder: Path) -> None:
    """Nothing is written where the ledger was left behind on the board."""
    tank = newest.meal.tank
    if not (opening := read_opening(state_dir, tank)):
        return
    history = StockHistory(opening, read_ledger(state_dir, StockRecord, "tank = ?", tank))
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
    _write(folder / FEED_LOG, "date", days)
    _write(folder / WATER_LOG, "time", _hourly(state_dir, tank, ZoneInfo(newest.timezone)))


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


def _write(path: Path, when: str, rows: Mapping[str, Mapping[Quantity, float | None]]) -> None:
    path.unlink(missing_ok=True)
    if rows:
        columns: Iterable[Quantity] = dict.fromkeys(quantity for row in rows.values() for quantity in row)
        with path.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow([when, *columns])
            for stamp, row in sorted(rows.items()):
                writer.writerow(
                    [stamp, *("" if (x := row.get(one)) is None else f"{x:.4f}" for one in columns)]
                )


def count_days(folder: Path) -> int:
    return len((folder / FEED_LOG).read_bytes().splitlines()) - 1 if (folder / FEED_LOG).exists() else 0
