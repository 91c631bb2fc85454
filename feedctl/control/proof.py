"""Whether anything is eating at all, judged on the first few rounds together.

Only the movement after the pellets have landed counts. It is measured in quiet levels, because hungry fish in even
a faint tank feed at several times its quiet level, and the ripples from the pellets do not.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto

from feedctl.control.answer import Round
from feedctl.control.plan import MealPlan

HUNGRY_RATION_S = 40.0  # hungry fish can keep up with a ration given in this time
LAGS_S = (2.0, 5.0)  # for quick fish and slow ones
SURELY_FISH = 1.75  # quiet levels; an answer that is beyond doubt over this settles it at once
FAINTEST_FISH = 1.4  # an answer that is clearly under this is not from fish...
DROWNED_FISH = 0.5  # ...unless it is over this and comes too late for ripples: fish in rough water
LATER_THAN_RIPPLES_S = 2.4
LIKELY_FISH = 0.9  # enough at the last call
LONGEST_GAP_S = 2.0  # a round with more than this missing proves nothing


class Verdict(Enum):
    EATING = auto()
    NOT_EATING = auto()
    UNSURE = auto()


@dataclass
class _Pool:
    """A weighted mean of answers, and its standard error."""

    weight: float = 0.0
    total: float = 0.0
    squares: float = 0.0

    def add(self, answer: float, error: float, weight: float) -> None:
        self.weight += weight
        self.total += weight * answer
        self.squares += (weight * error) ** 2

    def mean(self) -> tuple[float, float]:
        return self.total / self.weight, math.sqrt(self.squares) / self.weight


class Proof:
    def __init__(self, quiet_um: float, plan: MealPlan) -> None:
        self._quiet = quiet_um / min(plan.max_rate_g_s, plan.ration_g / HUNGRY_RATION_S)  # as an answer
        self._pools = [_Pool() for _ in LAGS_S]

    def add(self, this: Round) -> None:
        if this.longest_gap_s > LONGEST_GAP_S:
            return
        for pool, lag_s in zip(self._pools, LAGS_S, strict=True):
            answer = this.answer(lag_s, after_splash=True)
            # A level that rose and stayed up may be rain that began with the round.
            error = answer.error if this.is_down_to(0.6) else math.hypot(answer.error, answer.um_per_g_s)
            pool.add(answer.um_per_g_s, error, sum(this.fed_g) / (error + self._quiet / 20 + 1e-9))

    def verdict(self, lag_s: float, last_call: bool) -> Verdict:
        means = [pool.mean() for pool in self._pools if pool.weight]
        if not means:
            return Verdict.UNSURE
        answer, error = max(means, key=lambda mean: mean[0] / (mean[1] or 1e-9))
        if answer - 3 * error > SURELY_FISH * self._quiet:
            return Verdict.EATING
        drowned = lag_s >= LATER_THAN_RIPPLES_S and answer > max(DROWNED_FISH * self._quiet, 2 * error)
        if last_call and answer > 3.5 * error and (drowned or answer > LIKELY_FISH * self._quiet):
            return Verdict.EATING
        if answer + error <= FAINTEST_FISH * self._quiet and (last_call or not drowned):
            return Verdict.NOT_EATING
        return Verdict.UNSURE
