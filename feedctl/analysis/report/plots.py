"""The report's charts, as one SVG picture with a shared time axis."""

import tempfile
import warnings
from collections.abc import Callable, Iterable
from datetime import date
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from numpy.typing import NDArray

from feedctl.analysis.charts import BLUE, COLOURS, GREY, chart
from feedctl.analysis.report.figures import RECENT_DAYS, Amounts, Line, Report
from feedctl.control.quantities import Quantity

Values = NDArray[np.float64]
Curve = tuple[Values, Values]  # days since 1970, as matplotlib counts them, and values

EPOCH = date(1970, 1, 1)
LEAST_DAYS_SHOWN = 6
LEGEND_CHARS = 18
WATER_TITLES = {
    Quantity.WATER_TEMP: "Water temperature, daily mean, °C",
    Quantity.OXYGEN: "Oxygen, daily mean, mg/L",
}


def draw(report: Report) -> bytes:
    lines = report.lines
    weighed = [day for tank in report.tanks for day in tank.weights_g]
    first = min([lines[0].day, *weighed])
    days = np.arange((first - EPOCH).days, (max([lines[-1].day, *weighed]) - EPOCH).days + 1.0)

    def daily(some: Iterable[Line], figure: Callable[[Amounts], float]) -> Values:
        sums = np.zeros(len(days))
        for line in some:
            sums[(line.day - first).days] += figure(line.amounts)
        return sums

    def appetite(some: list[Line]) -> Curve:
        eaten, ration = (
            np.convolve(daily(some, figure), np.ones(RECENT_DAYS))[: len(days)]
            for figure in (lambda one: one.sensed_g, lambda one: one.sensed_ration_g)
        )
        return days, 100 * eaten / np.where(ration > 0, ration, np.nan)

    def water(quantity: Quantity) -> dict[str, Curve]:
        curves = {tank.name: (days, np.full(len(days), np.nan)) for tank in report.tanks}
        for tank in report.tanks:
            for day, figures in tank.water.items():
                if 0 <= (index := (day - first).days) < len(days):
                    curves[tank.name][1][index] = figures.get(quantity, np.nan)
        return curves

    measured = [one for one in WATER_TITLES if any(tank.mean_of(one) is not None for tank in report.tanks)]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the letters
        path = Path(folder, "charts.svg")
        heights = [3, 3, *[2] * len(measured), 3]
        size_in = 10, 0.95 * sum(heights)
        with chart(path, rows=len(heights), size_in=size_in, heights=heights, share_x=True) as panels:
            feed, eating, *waters, growth = panels
            mpl.rcParams["svg.fonttype"] = "none"
            _fix_margins(feed)
            feeds = dict.fromkeys(line.feed for line in lines if line.amounts.feed_g)
            fed_g = {
                name: daily((one for one in lines if one.feed == name), lambda a: a.feed_g) for name in feeds
            }
            _stack(feed, days, fed_g)
            eating.set_title(f"Appetite over {RECENT_DAYS} days, % of the ration", loc="left", y=1)
            eating.axhline(100, color=GREY, linewidth=0.8, linestyle=":")
            _tanks(eating, {tank.name: appetite(tank.lines) for tank in report.tanks}, appetite(lines))
            for panel, quantity in zip(waters, measured, strict=True):
                panel.set_title(WATER_TITLES[quantity], loc="left", y=1)
                _tanks(panel, water(quantity))
            growth.set_title("Weight of one fish at each weighing, g", loc="left", y=1)
            _tanks(growth, {tank.name: _weights(tank.weights_g) for tank in report.tanks}, marker="o")
            growth.set_xlim(min(days[0], days[-1] - LEAST_DAYS_SHOWN) - 0.5, days[-1] + 0.5)
            growth.xaxis.set_major_locator(ticks := AutoDateLocator())  # type: ignore[no-untyped-call]
            growth.xaxis.set_major_formatter(ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
        return path.read_bytes()


def _fix_margins(panel: Axes) -> None:
    """Working them out would draw everything twice."""
    figure = panel.figure.figure
    figure.set_layout_engine(None)
    figure.subplots_adjust(left=0.06, right=0.8, bottom=0.06, top=0.96, hspace=0.25)


def _weights(weights_g: dict[date, float]) -> Curve:
    return np.array([(day - EPOCH).days for day in weights_g], float), np.array([*weights_g.values()])


def _stack(panel: Axes, days: Values, fed_g: dict[str, Values]) -> None:
    panel.set_title("Feed each day, kg", loc="left", y=1)
    edges, below = np.append(days, days[-1] + 1) - 0.5, np.zeros(len(days) + 1)
    for name, grams in fed_g.items():
        above = below + np.append(grams, 0) / 1000
        panel.fill_between(edges, below, above, step="post", linewidth=0, label=_label(name))
        below = above
    panel.set_ylim(bottom=0)
    _legend(panel)


def _tanks(panel: Axes, curves: dict[str, Curve], farm: Curve | None = None, marker: str = "") -> None:
    """More tanks than there are colours are drawn alike, and the table tells them apart."""
    few = len(curves) <= len(COLOURS)
    for index, (name, curve) in enumerate(curves.items()):
        if few:
            panel.plot(*curve, label=_label(name), marker=marker, markersize=4)
        else:
            label = None if index else "each tank"
            panel.plot(*curve, label=label, marker=marker, markersize=2, color=GREY, linewidth=0.6, alpha=0.6)
    if farm and not few:
        panel.plot(*farm, label="all tanks", color=BLUE, linewidth=2)
    _legend(panel)


def _label(name: str) -> str:
    """Led by a space, since the legend leaves out a label that starts with an underscore."""
    return f" {name}" if len(name) <= LEGEND_CHARS else f" {name[: LEGEND_CHARS - 1]}…"


def _legend(panel: Axes) -> None:
    if panel.get_legend_handles_labels()[0]:
        panel.legend(loc="upper left", bbox_to_anchor=(1, 1))
