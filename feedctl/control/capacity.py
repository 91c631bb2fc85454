"""Whether a day's ration fits the feeder's rate, a meal's time limit and the gaps in the schedule."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import time
from itertools import pairwise

from feedctl.control.guard import MEAL_LIMIT_S
from feedctl.control.meal_plan import CAP_OVER_RATION
from feedctl.control.records import DAY_S, PORTION_OF_DAY
from feedctl.control.schedule import GRACE_S, seconds_of

# What a meal that appetite ends takes beyond the feeder's running time, in simulated tanks.
LISTENING_S, LONG_LISTENING_S = 4 * 60.0, 8 * 60.0
PORTION_LISTENING = 1 / 8  # of those
DAYS = 30  # of a schedule are played through, since lateness can carry over from day to day
SUGGESTED_RUN_S, PORTION_RUN_S = 4 * 60.0, 30.0
LEAST_SUGGESTED_G_S = 2.0


@dataclass(frozen=True)
class Shortfall:
    certain: bool  # false where only hungry fish bring it about
    words: str
    fix: str


def suggested_rate_g_s(ration_g: float, shares: Mapping[time, float]) -> float:
    rates_g_s = (
        ration_g * share / (PORTION_RUN_S if share < PORTION_OF_DAY else SUGGESTED_RUN_S)
        for share in shares.values() or [1.0]
    )
    return float(f"{max(LEAST_SUGGESTED_G_S, *rates_g_s):.2g}")


def shortfall(
    ration_g: float,
    shares: Mapping[time, float],
    gap_s: float,
    run_s: Callable[[float], float],
    listens: bool,
) -> Shortfall | None:
    """`run_s` is how long the feeder takes over so many grams, and `listens` is false for timed meals."""
    cases = (
        [(True, 1.0, LISTENING_S), (False, CAP_OVER_RATION, LONG_LISTENING_S)] if listens else [(True, 1, 0)]
    )
    for certain, size, listening_s in cases:
        meal_g = size * ration_g * max(shares.values(), default=1.0)
        by_share_s = {
            share: run_s(size * share * ration_g)
            + listening_s * (PORTION_LISTENING if share < PORTION_OF_DAY else 1)
            for share in set(shares.values()) or [1.0]
        }
        if (longest_s := max(by_share_s.values())) > MEAL_LIMIT_S:
            words = (
                f"A meal of {meal_g:,.0f} g takes about {longest_s / 60:.0f} min, and meals are cut at "
                f"{MEAL_LIMIT_S / 60:.0f} min."
            )
            rate_g_s = suggested_rate_g_s(ration_g, shares)
            fix = (
                f"Raise max_rate_g_s toward {rate_g_s:g} if the feeder can run that fast, or give more meals."
            )
            return Shortfall(certain, words, fix)
        lasts_s = {at: by_share_s[share] for at, share in shares.items()}
        if (at := _first_missed(lasts_s, gap_s)) is not None:
            words = (
                f"Meals take up to {longest_s / 60:.1f} min, and the gap of {gap_s / 60:g} min counts from the "
                f"end of each, so they fall behind and the one at {at:%H:%M} {'is' if certain else 'may be'} missed."
            )
            return Shortfall(
                certain, words, "Lower gap_min, space the meals further apart, or raise max_rate_g_s."
            )
    return None


def _first_missed(lasts_s: Mapping[time, float], gap_s: float) -> time | None:
    slots = [(day * DAY_S + seconds_of(at), at) for day in range(DAYS) for at in sorted(lasts_s)]
    free_s = 0.0
    for (due_s, at), (next_due_s, _) in pairwise(slots):
        if free_s >= min(due_s + GRACE_S, next_due_s):
            return at
        free_s = max(due_s, free_s) + lasts_s[at] + gap_s
    return None
