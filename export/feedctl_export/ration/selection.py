"""The paper's feature optimisation: Spearman ranking, then backward elimination by random forest."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr
from sklearn.ensemble import RandomForestRegressor

from feedctl_export.examples import Array
from feedctl_export.task import Table

LEAST_CORRELATION = 0.02
MOST_ROWS = 40_000
TOLERANCE = 0.001  # a feature must lower the RMSE by this share to be worth a probe
CHECKED_SHARE = 0.3


@dataclass(frozen=True)
class Selection:
    kept: tuple[str, ...]
    tables: tuple[Table, ...]


def select(candidates: Mapping[str, Array], always: Array, target: Array, forest: bool = True) -> Selection:
    """Which `candidates` help to predict `target` beyond the columns `always`.

    A candidate is one or more columns that stay or go together, with NaN where it was not measured. Rows are
    in order of tank and time, and forests are judged on the last of them, which they were not grown on.
    """
    rows = np.unique(np.linspace(0, len(target) - 1, MOST_ROWS).astype(int))
    candidates = {name: columns[rows].reshape(len(rows), -1) for name, columns in candidates.items()}
    # What `always` leaves unexplained, clipped so that a few days of illness do not decide every split.
    target = (
        target[rows] - _forest(len(rows), 5, oob_score=True).fit(always[rows], target[rows]).oob_prediction_
    )
    target = target.clip(*np.quantile(target, [0.03, 0.99]))
    ranked = sorted(
        ((name, *_correlate(each, target)) for name, each in candidates.items()), key=lambda row: -abs(row[1])
    )
    correlations = Table(
        "Spearman's correlation with the intake that feed and weight leave unexplained",
        ["Feature", "Correlation", "Beyond chance"],
        [[name, round(rho, 3), "yes" if strong else "no"] for name, rho, strong in ranked],
    )
    if not forest:
        return Selection(tuple(name for name, _, strong in ranked if strong), (correlations,))

    # A weak correlation alone drops nothing: low oxygen comes with warm water, and the two effects cancel.
    kept = [name for name, rho, _ in reversed(ranked) if rho]
    steps: list[tuple[str, tuple[str, ...], float]] = []
    removed = "nothing"
    while True:
        rmse, importances = _judge({name: candidates[name] for name in kept}, target)
        steps.append((removed, tuple(kept), rmse))
        if not kept:
            break
        # Among features that the forest does not use, the least correlated goes first.
        kept.remove(removed := min(kept, key=lambda name: max(importances[name], rmse * (1 + TOLERANCE / 4))))
    least = min(rmse for _, _, rmse in steps)
    chosen = next(left for _, left, rmse in reversed(steps) if rmse <= (1 + TOLERANCE) * least)
    elimination = Table(
        "Random forest error as the least important feature is removed",
        ["Removed", "RMSE of the log ratio", "Chosen"],
        [
            [name, rmse, ", ".join(left) or "none"] if left == chosen else [name, rmse, ""]
            for name, left, rmse in steps
        ],
    )
    return Selection(chosen, (correlations, elimination))


def _correlate(columns: Array, target: Array) -> tuple[float, bool]:
    """The strongest correlation among the columns, and whether it stands out from chance."""
    best, strong = 0.0, False
    for column in columns.T:
        seen = np.isfinite(column)
        if len(np.unique(column[seen])) > 1 and np.ptp(target[seen]) > 0:
            rho, chance = spearmanr(column[seen], target[seen])
            if abs(rho) > abs(best):
                best, strong = float(rho), abs(rho) >= LEAST_CORRELATION and chance < 0.05
    return best, strong


def _forest(rows: int, leaf: int, **options: bool) -> RandomForestRegressor:
    return RandomForestRegressor(
        40,
        min_samples_leaf=leaf,
        max_features=0.33,
        max_samples=max(1, int(0.3 * rows)),
        random_state=0,
        **options,
    )


def _judge(candidates: Mapping[str, Array], target: Array) -> tuple[float, dict[str, float]]:
    """A forest's error, and how much worse it gets when each candidate is shuffled."""
    cut = int((1 - CHECKED_SHARE) * len(target))
    if not candidates:
        return float(np.sqrt(np.mean(target[cut:] ** 2))), {}
    forest = _forest(cut, max(5, cut // 1000)).fit(
        np.column_stack(list(candidates.values()))[:cut], target[:cut]
    )
    order = np.random.default_rng(0).permutation(len(target) - cut)

    def error(shuffled: str | None) -> float:
        columns = [each[cut:][order] if name == shuffled else each[cut:] for name, each in candidates.items()]
        return float(np.sqrt(np.mean((forest.predict(np.column_stack(columns)) - target[cut:]) ** 2)))

    return error(None), {name: error(name) for name in candidates}
