"""Simulated seasons of 120 days, with the daemon's amounts and its adaptive meals, and five days of illness.

python benchmarks/studies/ration_closed_loop.py
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from feedctl.cli.common import print_table
from feedctl.control.ration.day_plan import FeedingRules
from feedctl.control.ration.species import SPECIES
from feedctl.inference.ration import RationModel
from feedctl.sim.climate import climate
from feedctl.sim.season import FedDay, Shoal, closed_loop

SEASONS = 3
ILL = range(60, 65)
TABLES = {"right": 1.0, "30% too low": 1 / 0.7, "double the truth": 0.5}  # the truth over the table


def met(days: Sequence[FedDay]) -> float:
    return sum(day.eaten_g for day in days) / sum(day.wanted_g for day in days)


def season(seed: int, over_table: float) -> list[FedDay]:
    bass = SPECIES["largemouth-bass"]
    days = islice(climate(seed, 26, indoors=True), 120)
    shoal = Shoal(bass, seed, over_table)
    return list(closed_loop(shoal, FeedingRules(bass), days, ILL, model=RationModel(bass), seed=seed))


def main() -> None:
    rows = []
    for name, over_table in TABLES.items():
        seasons = [season(-1 - seed, over_table) for seed in range(SEASONS)]
        shares = [met(days) for days in seasons]
        waste = [1 - sum(day.eaten_g for day in days) / sum(day.given_g for day in days) for days in seasons]
        after = [met(days[ILL.stop : ILL.stop + 3]) for days in seasons]
        back = [
            next((n + 1 for n, day in enumerate(days[ILL.stop :]) if met([day]) >= 0.9), 99)
            for days in seasons
        ]
        rows.append(
            [
                name,
                f"{np.mean(shares):.1%} ({min(shares):.1%})",
                f"{np.mean(waste):.1%}",
                f"{np.mean(after):.1%}",
                max(back),
            ]
        )
    header = [
        "Species table",
        "Appetite met (worst season)",
        "Waste",
        "Met, 3 days after",
        "Back to 90% by day",
    ]
    print_table(header, rows, f"{SEASONS} simulated seasons a row")


if __name__ == "__main__":
    main()
