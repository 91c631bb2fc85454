"""A meal's trace, thinned to what a phone can draw."""

import csv
import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from feedctl.config.fields import Json
from feedctl.control.meal_plan import TICK_S
from feedctl.store.recordings import ACTIVITY_FILE, TRACE_FILE, Trace

MAX_POINTS = 400
LEAST_TICKS = 5
COLUMNS = {ACTIVITY_FILE: ("level",), TRACE_FILE: ("x_um", "y_um", "z_um")}  # whose sum is drawn

Point = tuple[float | None, float]  # the fish's activity, and the screw's rate


def of_running_meal(trace: Trace, levels: Sequence[float | None] | None, meal_s: float) -> Json:
    """`levels` are given where no float has a say in the meal."""
    heard = [next((sum(one) for one in samples if one), None) for samples, _ in trace]
    points = [(level, rate or 0.0) for level, (_, rate) in zip(levels or heard, trace, strict=False)]
    return _thinned(points, meal_s, in_um=not levels)


def of_recording(folder: Path, meal_s: float) -> Json | None:
    """Returns None if the meal was never recorded, or its recording was deleted or cut by a power failure."""
    name = ACTIVITY_FILE if (folder / ACTIVITY_FILE).exists() else TRACE_FILE
    try:
        with (folder / name).open(newline="") as file:
            rows = [
                ([row[key] for key in COLUMNS[name]], row.get("rate_g_s")) for row in csv.DictReader(file)
            ]
        points = [(sum(map(float, parts)) if all(parts) else None, float(rate or 0)) for parts, rate in rows]
    except (OSError, LookupError, ValueError, csv.Error):
        return None
    return _thinned(points, meal_s, in_um=name == TRACE_FILE)


def _thinned(points: Sequence[Point], meal_s: float, in_um: bool) -> Json:
    """A trace starts with the quiet water from before the meal."""
    ticks = max(LEAST_TICKS, math.ceil(len(points) / MAX_POINTS))
    groups = [points[start : start + ticks] for start in range(0, len(points), ticks)]
    heard = [[level for level, _ in group if level is not None] for group in groups]
    return {
        "step_s": ticks * TICK_S,
        "before_s": max(0, round(len(points) * TICK_S - meal_s)),
        "in_um": in_um,
        "levels": [float(f"{fmean(values):.4g}") if values else None for values in heard],
        "rate_g_s": [round(fmean(rate for _, rate in group), 2) for group in groups],
    }
