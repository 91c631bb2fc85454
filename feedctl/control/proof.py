"""Whether anything is eating at all, judged on the first few rounds together.

Only the movement after the pellets have landed counts. It is measured in quiet levels, because a faint tank of
hungry fish still feeds at several times its quiet level.
"""

import math
from enum import Enum, auto

from feedctl.control.answer import Round

PROOF_LAGS_S = (2.0, 5.0)  # for quick fish and slow ones
SURELY_LOUD = 2.4  # quiet levels that settle it at once
FAINTEST = 1.6  # hungry fish are at least this loud, unless the water is rough...
DROWNED = 0.4  # ...when they are at least this loud, and told from splash by coming later
SLOWER_THAN_SPLASH_S = 2.4
LAST_CALL = 1.2


class Verdict(Enum):
    EATING = auto()
    NOT_EATING = auto()
    UNSURE = auto()


class Proof:
    def __init__(self, quiet_um: float, feeding_g_s: float) -> None:
        """`feeding_g_s` is a rate that hungry fish could keep up with."""
        self._quiet = quiet_um / feeding_g_s  # as an answer
        self._sums = [[0.0, 0.0, 0.0] for _ in PROOF_LAGS_S]

    def add(self, this: Round) -> None:
        for sums, lag_s in zip(self._sums, PROOF_LAGS_S, strict=True):
            answer = this.answer(lag_s, after_splash=True)
            weight = sum(this.fed_g) / (answer.error + 0.05 * self._quiet + 1e-9)
            sums[0] += weight
            sums[1] += weight * answer.um_per_g_s
            sums[2] += (weight * answer.error) ** 2

    def verdict(self, lag_s: float, last_call: bool) -> Verdict:
        pooled = [
            (total / weight, math.sqrt(squares) / weight) for weight, total, squares in self._sums if weight
        ]
        if not pooled:
            return Verdict.UNSURE
        answer, error = max(pooled, key=lambda pair: pair[0] / (pair[1] or 1e-9))
        if answer - 2 * error > SURELY_LOUD * self._quiet:
            return Verdict.EATING
        late = lag_s >= SLOWER_THAN_SPLASH_S and answer > DROWNED * self._quiet
        if last_call and (answer - error > LAST_CALL * self._quiet or (late and answer > 4 * error)):
            return Verdict.EATING
        if answer + error <= FAINTEST * self._quiet and (last_call or not (late and answer > 2 * error)):
            return Verdict.NOT_EATING
        return Verdict.UNSURE
