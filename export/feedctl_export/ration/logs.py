"""The paper's cleaning: a farm's feed, weight, water and weather logs merged into one row a day."""

import math
import sys
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from pathlib import Path

from feedctl.analysis.growth_curve import GrowthCurve, fit_growth
from feedctl.analysis.logs import Log, LogOptions, Series, read_log
from feedctl.analysis.logs.timing import farm_dates
from feedctl.analysis.table import named, read_table
from feedctl.control.quantities import Quantity
from feedctl.control.ration.intake import Day
from feedctl.control.ration.species import SPECIES, Species
from feedctl.errors import BadValueError, FeedctlError
from feedctl.inference.ration import CONDITIONS
from feedctl.sim.climate import Conditions
from feedctl.sim.season import LoggedDay
from feedctl_export.manifest import list_files
from feedctl_export.ration.data import Season

DAWN_S = 6 * 3600

Daily = Mapping[Quantity, Mapping[date, float]]


def read_seasons(path: Path, species: str | None, options: LogOptions) -> Iterator[Season]:
    """One season a tank, from a log, a folder of one tank's logs, or a manifest with a tank as each group."""
    if path.is_dir() or not _is_manifest(path):
        files = [row.files["file"] for row in list_files(path)] if path.is_dir() else [path]
        yield season("tank", _species(species), [_read(file, options) for file in files])
        return
    rows = list_files(path)
    shared = [row for row in rows if not row.named_group]
    for tank in dict.fromkeys(row.group for row in rows if row not in shared) or [None]:
        own = [row for row in rows if row.group == tank or row in shared]
        named_species = next((row.label for row in own if row.label), species)
        yield season(
            tank or "tank",
            _species(named_species),
            [_read(row.files["file"], replace(options, tank=tank)) for row in own],
        )


def _is_manifest(path: Path) -> bool:
    try:
        return read_table(path, named("file")).find("file") is not None
    except FeedctlError:
        return False


def _species(name: str | None) -> Species | None:
    if name is not None and name not in SPECIES:
        raise BadValueError(f"There is no species table {name!r}. Leave it out, or use {', '.join(SPECIES)}.")
    return None if name is None else SPECIES[name]


def _read(path: Path, options: LogOptions) -> Log:
    log = read_log(path, options)
    for note in log.notes:
        print(f"{path.name}: {note}", file=sys.stderr)
    return log


def season(name: str, species: Species | None, logs: Sequence[Log]) -> Season:
    daily, water = _merge(logs), conditions(logs)
    eaten_g = {**daily.get(Quantity.FEED, {}), **daily.get(Quantity.EATEN, {})}
    if not eaten_g:
        raise BadValueError(f"No log of {name} has a column of feed given or eaten, such as feed_g.")
    if len({log.day_numbers for log in logs}) > 1:
        raise BadValueError(
            f"Some logs of {name} have dates and some have day numbers. Give all of them dates."
        )
    first = min(eaten_g)
    dates = [first + timedelta(offset) for offset in range((max(eaten_g) - first).days + 1)]
    weighings, counts = daily.get(Quantity.WEIGHT, {}), daily.get(Quantity.COUNT) or {first: 1}
    count = counts[max((when for when in counts if when <= first), default=min(counts))]
    days = []
    for when, weight_g in zip(dates, _weights_g(weighings, dates), strict=True):
        count, known = counts.get(when, count), water.get(when, Conditions({}, {}))
        # Fish are not netted daily, so a weight in every row is a calculation and no sign of handling.
        handled = when in weighings and when - timedelta(1) not in weighings
        morning = Day(when, round(count), weight_g, (), known.dawn, handled)
        days.append(LoggedDay(morning, replace(morning, readings=known.day, logged_g=eaten_g.get(when))))
    return Season(name, species, days)


def conditions(logs: Sequence[Log]) -> dict[date, Conditions]:
    """Each day's water and weather, and the part of it that is known by dawn."""
    whole, dawn = _merge(logs), _merge([_before_dawn(log) for log in logs])

    def on(daily: Daily, when: date) -> dict[Quantity, float]:
        return {each: daily[each][when] for each in CONDITIONS if when in daily.get(each, {})}

    dates = sorted({when for each in CONDITIONS for when in whole.get(each, {})})
    return {when: Conditions(on(dawn, when), on(whole, when)) for when in dates}


def _before_dawn(log: Log) -> Log:
    series: dict[Quantity, Series] = {}
    for quantity, each in log.series.items():
        today, earlier = (farm_dates(each.time_s - back_s, log.timezone) for back_s in (0, DAWN_S))
        if quantity in CONDITIONS and (early := today != earlier).any():
            series[quantity] = replace(each, time_s=each.time_s[early], values=each.values[early])
    return replace(log, series=series)


def _merge(logs: Sequence[Log]) -> Daily:
    """A day that two logs cover counts once."""
    merged: dict[Quantity, dict[date, float]] = {}
    for log in logs:
        for quantity in log.series:
            dates, values = log.daily(quantity)
            known = merged.setdefault(quantity, {})
            for when, value in zip(dates.tolist(), values.tolist(), strict=True):
                if quantity not in CONDITIONS and not math.isclose(
                    known.get(when, value), value, rel_tol=1e-3
                ):
                    raise BadValueError(
                        f"Two logs give different {quantity} for one day, {known[when]:g} and {value:g} on {when}. "
                        "If they are of different tanks, list them in a manifest, with each tank as a group."
                    )
                known[when] = value
    return merged


def _weights_g(weighings: Mapping[date, float], dates: Sequence[date]) -> list[float]:
    """Each day's weight from the last weighing, along a logistic curve fitted to the weighings up to then.

    A later weighing would tell the model how well the fish went on to eat.
    """
    if not weighings:
        return [1.0] * len(dates)
    weighed = sorted(weighings)

    @cache
    def curve(known: int) -> GrowthCurve | None:
        try:
            days = [(each - weighed[0]).days for each in weighed[:known]]
            return fit_growth(days, [weighings[each] for each in weighed[:known]]).curve
        except BadValueError:  # too few weighings, or no growth
            return None

    def weight_g(when: date) -> float:
        known = max(1, bisect_right(weighed, when))
        last = weighed[known - 1]
        fitted = curve(known) if when > last else None
        return fitted.carry(weighings[last], (when - last).days) if fitted else weighings[last]

    return [weight_g(when) for when in dates]
