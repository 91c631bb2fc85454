"""A meal's trace, thinned to what a phone can draw."""

import csv
import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from feedctl.config.fields import Json
from feedctl.control.meal_plan import TICK_S
from feedctl.store.recordings import Trace

MAX_POINTS = 400
LEAST_TICKS = 5
AXES = ("x_um", "y_um", "z_um")

Point = tuple[float | None, float]  # the summed vibration in µm, and the screw's rate


def of_running_meal(trace: Trace) -> Json:
    return _thinned(
        [(next((sum(one) for one in samples if one), None), rate or 0.0) for samples, rate in trace]
    )


def of_recording(path: Path) -> Json | None:
    """Returns None if the meal was never recorded, or its recording was deleted or cut by a power failure."""
    try:
        with path.open(newline="") as file:
            rows = [([row[axis] for axis in AXES], row.get("rate_g_s")) for row in csv.DictReader(file)]
        return _thinned(
            [(sum(map(float, xyz)) if all(xyz) else None, float(rate or 0)) for xyz, rate in rows]
        )
    except (OSError, LookupError, ValueError, csv.Error):
        return None


def _thinned(points: Sequence[Point]) -> Json:
    ticks = max(LEAST_TICKS, math.ceil(len(points) / MAX_POINTS))
    groups = [points[start : start + ticks] for start in range(0, len(points), ticks)]
    heard = [[um for um, _ in group if um is not None] for group in groups]
    return {
        "step_s": ticks * TICK_S,
        "vibration_um": [round(fmean(values), 1) if values else None for values in heard],
        "rate_g_s": [round(fmean(rate for _, rate in group), 2) for group in groups],
    }
