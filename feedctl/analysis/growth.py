"""The chart of a growth curve."""

from pathlib import Path

import numpy as np

from feedctl.analysis.growth_curve import GrowthFit

AHEAD_DAYS = 30  # as far as a fit is shown past its last weighing


def draw_growth(fit: GrowthFit, path: Path, title: str, axis: str) -> None:
    from feedctl.analysis.charts import BLUE, ORANGE, chart

    first, last = fit.days[0], fit.days[-1]
    with chart(path, title) as (panel,):
        for start, end, style, label in (first, last, "-", "fit"), (last, last + AHEAD_DAYS, ":", "expected"):
            days = np.linspace(start, end, 100)
            panel.plot(days, [fit.curve.weight_g(day) for day in days], style, color=BLUE, label=label)
        panel.plot(fit.days, fit.weights_g, "o", color=ORANGE, label="mean weighed")
        panel.set(xlabel=axis, ylabel="weight (g)", ylim=(0, None))
        panel.legend()
