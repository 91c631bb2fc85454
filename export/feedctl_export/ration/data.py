"""Seasons to learn from, cut into one example a day."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from random import Random

import numpy as np

from feedctl.control.quantities import WATER, Quantity
from feedctl.control.ration.intake import HISTORY_DAYS, recent
from feedctl.control.ration.species import SPECIES, Species
from feedctl.errors import BadValueError
from feedctl.inference.ration import CONDITIONS, LEAST_DAYS, ration_inputs
from feedctl.sim.climate import climate
from feedctl.sim.season import LoggedDay, Shoal, fed_to_appetite
from feedctl_export.examples import Examples, stack
from feedctl_export.splits import PARTS

SEASON_DAYS = 120
SIMULATED_STRIDE = 3  # more farms teach more than more days of one
LEAST_EXAMPLES = 20
PART_ENDS = (0.7, 0.8, 1.0)  # the paper's 7:1:2, in order of time


@dataclass(frozen=True)
class Season:
    name: str
    species: Species | None
    days: Sequence[LoggedDay]


def simulate(seed: int) -> Season:
    """A farm with its own fish, climate and set of probes."""
    rng = Random(f"farm {seed}")
    species, indoors = rng.choice(list(SPECIES.values())), rng.random() < 0.25
    usual_c = species.min_temp_c + rng.uniform(0.4, 0.8) * (species.max_temp_c - species.min_temp_c)
    days = list(
        fed_to_appetite(Shoal(species, seed), islice(climate(seed, usual_c, indoors), SEASON_DAYS), seed)
    )
    probed = rng.choice([0, 0.5, 0.8, 1, 1])
    has_weather = not indoors and rng.random() < 0.6
    probes = {each for each in CONDITIONS if (each in WATER or has_weather) and rng.random() < probed}
    return Season(str(seed), species if rng.random() < 0.9 else None, list(_as_probed(days, probes, rng)))


def _as_probed(days: Iterable[LoggedDay], probes: set[Quantity], rng: Random) -> Iterator[LoggedDay]:
    outages = rng.choice([0, 0.02, 0.1])
    for day in days:
        working = set() if rng.random() < outages else probes
        morning, evening = (
            replace(each, readings={name: value for name, value in each.readings.items() if name in working})
            for each in (day.morning, day.evening)
        )
        yield LoggedDay(morning, evening, day.appetite_g)


def examples(seasons: Iterable[Season], simulated: bool, stride: int = 1) -> Examples:
    """Simulated seasons are held out whole. A farm's own logs are held out by their later days."""
    inputs, facts, count = [], [], 0
    for count, season in enumerate(seasons, 1):
        history = [day.evening for day in season.days]
        rows = []
        for index, day in islice(enumerate(season.days), count % stride, None, stride):
            if (intake_g := day.evening.intake_g) is None:
                continue
            before = recent(history[max(0, index - HISTORY_DAYS) : index], day.morning)
            if (example := ration_inputs(before, day.morning, season.species)) is not None:
                inputs.append(example)
                group = season.name if simulated else f"{season.name} {day.morning.date:%Y-%m}"
                rows.append((intake_g, day.appetite_g or np.nan, day.morning.date.toordinal(), group))
        level_g = sum(row[0] for row in rows) / max(1, len(rows))
        facts += [(*row, 1 / level_g) for row in rows]
    if len(inputs) < LEAST_EXAMPLES:
        raise BadValueError(
            f"The data has {len(inputs)} days with a feed figure and {LEAST_DAYS} more before it. "
            f"Training needs {LEAST_EXAMPLES} such days, and gains from hundreds."
        )
    targets, appetite_g, dates, groups, weights = map(np.array, zip(*facts, strict=True))
    # By date across all the tanks, since tanks on one farm share their good and bad days.
    parts = np.array(PARTS)[np.searchsorted(np.quantile(dates, PART_ENDS), dates)]
    return Examples(
        stack(inputs),
        targets,
        groups,
        f"{count} simulated seasons" if simulated else f"{len(targets)} logged days of {count} tank(s)",
        simulated,
        extras={"appetite_g": appetite_g, "level_g": 1 / weights},
        parts=None if simulated else parts,
        weights=weights,  # so that a big tank counts no more than a small one
        ideals=appetite_g if simulated else None,
    )
