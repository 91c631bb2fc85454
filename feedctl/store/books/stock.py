"""A tank's stock from the ledger: its records, each day's feed and temperature, and its batches as rows."""

from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from feedctl.config import Config
from feedctl.control.quantities import Quantity
from feedctl.control.ration.batches import Batch
from feedctl.control.ration.conversion import Conversion
from feedctl.control.ration.species import other_species
from feedctl.control.ration.stock import FedDay, StockHistory, StockRecord
from feedctl.store.ledger import StateRow, read_ledger
from feedctl.store.queries import query
from feedctl.store.readings import DailyFigures, daily_figures
from feedctl.store.saved_state import IS_A_TANKS_ROW, SavedTank
from feedctl.store.views import rounded

UNKNOWN_SPECIES = other_species("unknown", 5, 5, 30)  # of a tank that has left the config
# Each day of a tank that has a meal which has ended, served or not.
DAILY_FEED = """
SELECT day, sum(grams) FROM meals WHERE tank = ? AND kind != 'calibration' AND ended_s IS NOT NULL GROUP BY day
"""


def by_day(rows: Iterable[Any]) -> dict[date, float]:
    return {date.fromisoformat(day): grams for day, grams in rows}


def growth_figures(state_dir: Path, tank: str) -> DailyFigures:
    return daily_figures(state_dir, tank, only=(Quantity.FEED, Quantity.EATEN, Quantity.WATER_TEMP))


def fed_days(
    days: Iterable[date], fed_g: Mapping[date, float], logged: DailyFigures, usual_temp_c: float | None
) -> dict[date, FedDay]:
    """An imported log fills the days on which feedctl fed nothing."""
    found = {}
    for day in days:
        figures = logged.get(day, {})
        feed_g = fed_g.get(day) or figures.get(Quantity.FEED, figures.get(Quantity.EATEN, fed_g.get(day)))
        found[day] = FedDay(feed_g, figures.get(Quantity.WATER_TEMP, usual_temp_c))
    return found


def read_histories(
    config: Config, known: Mapping[str, StockHistory] | None = None
) -> dict[str, StockHistory]:
    """Of every tank in the ledger, whether or not the daemon is running. The `known` ones are not read again."""
    state_dir, histories = config.state_dir, dict(known or {})
    for row in read_ledger(state_dir, StateRow, IS_A_TANKS_ROW):
        if row.id not in histories and (opening := SavedTank.model_validate_json(row.text).opening):
            tank, logged = config.tanks.get(row.id), growth_figures(state_dir, row.id)
            records = read_ledger(state_dir, StockRecord, "tank = ? AND NOT undone", row.id)
            fed_g = by_day(query(state_dir, DAILY_FEED, row.id))
            days = fed_days({*fed_g, *logged}, fed_g, logged, tank.water_temp_c if tank else None)
            species = tank.rules.species if tank else UNKNOWN_SPECIES
            histories[row.id] = StockHistory(opening, records, species, days)
    return histories


def batch_view(batch: Batch) -> dict[str, Any]:
    stocked, standing, harvested, conversion = (
        batch.stocked,
        batch.standing,
        batch.harvested,
        batch.conversion,
    )
    return {
        "batch": batch.name,
        "supplier": batch.supplier,
        "stocked_on": batch.stocked_on.isoformat(),
        "stocked": round(stocked.number),
        "stocked_weight_g": rounded(stocked.weight_g, 2),
        "tanks": " ".join(batch.tanks),
        "fish_count": round(standing.number),
        "fish_weight_g": rounded(standing.weight_g),
        "deaths": round(batch.died.number),
        "missing": round(batch.missing),
        "harvested": round(harvested.number),
        "harvested_kg": round(harvested.mass_g / 1000, 2),
        "feed_kg": round(batch.feed_g / 1000, 2),
        **growth_view(batch.growth_pct_per_day, conversion),
    }


def growth_view(growth_pct_per_day: float | None, conversion: Conversion | None) -> dict[str, Any]:
    return {
        "growth_pct_per_day": rounded(growth_pct_per_day, 3),
        "gain_g": rounded(conversion.gain_g) if conversion else None,
        "fcr": rounded(conversion.ratio, 3) if conversion else None,
        "fcr_from": conversion.first.isoformat() if conversion else None,
        "fcr_to": conversion.last.isoformat() if conversion else None,
    }
