"""How soon a slide in appetite is told, and how often healthy fish raise the alarm.

python benchmarks/studies/early_warning.py [--first-seed 0] [--log FEED_LOG WEIGHINGS SPECIES TANK...]

Settings are chosen on seeds under 2000. A slide is laid over a healthy log, from each of many days. A real log has
no record of health, so each alarm in it counts as false.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import islice, pairwise
from pathlib import Path

from feedctl.analysis.logs import Role, read_log
from feedctl.cli.common import print_table
from feedctl.control.quantities import Quantity
from feedctl.control.ration.intake import Day, average_g, recent
from feedctl.control.ration.species import SPECIES, Species
from feedctl.control.ration.warning import poor_appetite
from feedctl.sim.climate import climate
from feedctl.sim.season import FIRST_DAY, Shoal
from feedctl_export.examples import AS_WRITTEN
from feedctl_export.ration.logs import season

DAYS, FIRST_SLIDE, SLIDE_EVERY = 100, 14, 17
Rule = Callable[[Species, Sequence[Day]], bool]  # whether the alarm stands after the last of these days


def table_g(species: Species, day: Day) -> float:
    return species.daily_g(day.fish_count, day.fish_weight_g, day.readings.get(Quantity.WATER_TEMP))


def against_the_norm(species: Species, days: Sequence[Day], ration: float = 0.0) -> bool:
    batch = [*recent(days, days[-1]), days[-1]]
    return poor_appetite(batch, species, lambda day: ration * table_g(species, day)) is not None


def against_the_average(species: Species, days: Sequence[Day]) -> bool:
    """Under 60% of the running average; while that lasts, the threshold falls by 5% a day at most."""
    poor, under_g = False, 0.0
    for index in range(max(3, len(days) - 12), len(days)):
        day, before = days[index], days[max(0, index - 14) : index]
        cooling = min(1.0, table_g(species, day) / table_g(species, before[-1]))
        under_g = cooling * max(0.6 * (average_g(before, day) or 0), 0.95 * under_g * poor)
        if day.intake_g and (poor or not any(one.handled for one in days[index - 2 : index + 1])):
            poor = day.intake_g < under_g
    return poor


RULES: dict[str, Rule] = {
    "60% of the running average": against_the_average,
    "the tank's norm": against_the_norm,
    "the norm, and half of the table": lambda species, days: against_the_norm(species, days, ration=1),
}


def simulated(seed: int) -> tuple[Species, list[Day]]:
    """Healthy fish, half of them out of doors, with a daily scatter of 7 to 18% and moods that last for weeks."""
    species = SPECIES[("largemouth-bass", "tilapia", "rainbow-trout")[seed % 3]]
    shoal, days = Shoal(species, seed), []
    usual_c = max(species.factor_by_temp_c, key=lambda point: point[1])[0] - 3
    for number, water in enumerate(islice(climate(seed, usual_c, indoors=seed % 2 == 0), DAYS)):
        eaten_g = shoal.wake(water.day)[1]
        when = FIRST_DAY + timedelta(number)
        days.append(Day(when, shoal.fish_count, shoal.fish_weight_g, (), water.day, logged_g=eaten_g))
        shoal.grow(eaten_g)
    return species, days


def real(feed_log: Path, weighings: Path, species: Species, tank: str) -> tuple[Species, list[Day]]:
    feed = read_log(
        feed_log, replace(AS_WRITTEN, tank=tank, wanted=frozenset({Quantity.EATEN, Quantity.COUNT}))
    )
    like_feed = {"date": Role.IGNORE} if feed.day_numbers else {}
    options = replace(AS_WRITTEN, tank=tank, wanted=frozenset({Quantity.WEIGHT}), columns=like_feed)
    return species, [day.evening for day in season(tank, None, [feed, read_log(weighings, options)]).days]


def day_told(
    rule: Rule, species: Species, days: list[Day], start: int, fall: float, within: int
) -> int | None:
    slid = days[:start]
    for number, day in enumerate(days[start : start + within], 1):
        slid.append(replace(day, logged_g=day.logged_g and day.logged_g * (1 - fall) ** number))
        if rule(species, slid):
            return number
    return None


def score(rule: Rule, tanks: list[tuple[Species, list[Day]]], every: int) -> list[str]:
    raised = standing = judged = 0
    fast, slow = [], []
    for species, days in tanks:
        poor = [False, *(rule(species, days[:end]) for end in range(1, len(days) + 1))]
        raised += sum(now and not before for before, now in pairwise(poor))
        standing, judged = standing + sum(poor), judged + sum(day.intake_g is not None for day in days)
        for start in range(FIRST_SLIDE, len(days) - 14, every):
            if not poor[start]:
                fast.append(day_told(rule, species, days, start, 0.12, 6) or 99)
                slow.append(day_told(rule, species, days, start, 0.04, 14) or 99)
    told = [(fast, 4), (fast, 5), (fast, 6), (slow, 14)]
    return [
        f"{100 * raised / judged:.2f} ({raised} in {judged})",
        f"{100 * standing / judged:.1f}",
        *(f"{sum(day <= by for day in days) / len(days):.0%}" for days, by in told),
        str(len(fast)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--tanks", type=int, default=120)
    parser.add_argument("--log", nargs="+")
    given = parser.parse_args()
    if given.log:
        feed_log, weighings, species, *names = given.log
        tanks = [real(Path(feed_log), Path(weighings), SPECIES[species], name) for name in names]
    else:
        tanks = [simulated(given.first_seed + number) for number in range(given.tanks)]
    columns = [
        "Alarms in 100 days",
        "Days in alarm",
        "12% a day: by day 4",
        "5",
        "6",
        "4%: by day 14",
        "Slides",
    ]
    rows = [[name, *score(rule, tanks, 3 if given.log else SLIDE_EVERY)] for name, rule in RULES.items()]
    print_table(["Rule", *columns], rows, "A real log" if given.log else "Simulated tanks")


if __name__ == "__main__":
    main()
