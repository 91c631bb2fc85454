"""From weighed runs of the feeder to its curve: which speed to try next, and which weight to doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from feedctl.control.dosing import FULL_SPEED, FeederCurve
from feedctl.control.least_squares import Floats, least_squares
from feedctl.errors import BadValueError

WANTED_RUNS = 6  # that gave feed
LEAST_RUNS = 4  # with fewer, a mistyped weight cannot be told from a bend
NEAR_TOP = 0.93  # of the tank's top rate: high enough to stop climbing
AIM_AT = 0.97  # of that rate
MAX_STEP = 40  # in speed
DOUBT = 0.1  # a run this far out of line is weighed again
AGREE = 0.05  # two runs this close confirm each other


@dataclass(frozen=True)
class Run:
    speed: int
    rate_g_s: float

    def agrees_with(self, other: "Run") -> bool:
        return abs(self.rate_g_s - other.rate_g_s) <= AGREE * max(self.rate_g_s, other.rate_g_s)


@dataclass(frozen=True)
class PowerLaw:
    gain: float
    dead_band: float
    bend: float

    def __call__(self, speed: int) -> float:
        return float(self.gain * max(0.0, speed - self.dead_band) ** self.bend)


def _turning(runs: Sequence[Run]) -> list[Run]:
    """Those that gave feed, slowest first."""
    return sorted((run for run in runs if run.rate_g_s), key=lambda run: run.speed)


def next_run(runs: Sequence[Run], top_g_s: float, guess_full_g_s: float) -> Run | None:
    """A speed, and what it should give. It climbs from below, so that no run passes the tank's top rate."""
    runs = sorted(runs, key=lambda run: run.speed)
    turning = _turning(runs)
    if not turning:
        tried = runs[-1].speed if runs else 0
        step = min(MAX_STEP, max(5, round(FULL_SPEED * top_g_s / guess_full_g_s / 5)))
        speed = min(FULL_SPEED, tried + step)
        return None if tried == FULL_SPEED else Run(speed, min(top_g_s, guess_full_g_s * step / FULL_SPEED))
    still = max((run.speed for run in runs if run.speed < turning[0].speed), default=0)
    known = [Run(still, 0.0), *turning]
    below, last = known[-2:]
    if last.rate_g_s < NEAR_TOP * top_g_s and runs[-1].speed == last.speed < FULL_SPEED:
        slope = max(
            (last.rate_g_s - below.rate_g_s) / (last.speed - below.speed), last.rate_g_s / last.speed / 4
        )
        gain_g_s = min(top_g_s / 4, AIM_AT * top_g_s - last.rate_g_s)
        widest = MAX_STEP if len(turning) > 1 else last.speed - still  # one run may have barely turned
        if step := min(widest, int(gain_g_s / slope), FULL_SPEED - last.speed):
            return Run(last.speed + step, last.rate_g_s + step * slope)
    gaps = [(high.speed - low.speed, low, high) for low, high in pairwise(known) if low.rate_g_s < top_g_s]
    width, low, high = max(gaps, key=lambda gap: gap[0])
    if len(turning) >= WANTED_RUNS or width < 2:
        return None
    return Run(low.speed + width // 2, min(top_g_s, (low.rate_g_s + high.rate_g_s) / 2))


def doubtful(runs: Sequence[Run]) -> tuple[Run, float] | None:
    """The run that is out of line with the rest, and what they say that it should have given."""
    turning = _turning(runs)
    if len(turning) < LEAST_RUNS:
        return None
    for run in runs:
        if not run.rate_g_s and run.speed > turning[0].speed:
            return run, _fit(turning)[1](run.speed)
    # The one to blame is the one without which the rest fit best.
    fits = [(*_fit([other for other in turning if other is not run]), run) for run in turning]
    _, expect, run = min(fits, key=lambda fit: fit[0])
    expected_g_s = expect(run.speed)
    # Just over the dead band a small shift in speed is a large share of the rate, so allow for the whole range.
    allowed_g_s = DOUBT * max(expected_g_s, 0.15 * float(np.median([one.rate_g_s for one in turning])))
    return (run, expected_g_s) if abs(run.rate_g_s - expected_g_s) > allowed_g_s else None


def _fit(runs: Sequence[Run]) -> tuple[float, PowerLaw]:
    speeds, rates = np.array([[run.speed, run.rate_g_s] for run in runs]).T
    top_speed, top_g_s = speeds.max(), rates.max()
    x, y = speeds / top_speed, rates / top_g_s
    weights = 1 / np.maximum(y, 0.3 * np.median(y))

    def power_law(p: Floats) -> tuple[Floats, Floats]:
        gain, dead_band, bend = p
        over = x - dead_band
        shape = over**bend
        slopes = [shape, -gain * bend * shape / over, gain * shape * np.log(over)]
        return (y - gain * shape) * weights, (np.array(slopes) * weights).T

    low, high = np.array([0, -FULL_SPEED / 4 / top_speed, 0.4]), np.array([np.inf, x.min() - 1e-9, 2.5])
    error, (gain, dead_band, bend) = least_squares(power_law, np.array([1, x.min() / 2, 1]), low, high)
    return error, PowerLaw(gain * top_g_s / top_speed**bend, dead_band * top_speed, bend)


def _interpolate(at: Floats, x: Floats, y: Floats) -> Floats:
    """PCHIP: a piecewise cubic through rising points, which never overshoots them (Fritsch and Butland)."""
    widths = np.diff(x)
    secants = np.diff(y) / widths
    left, right = 2 * widths[1:] + widths[:-1], widths[1:] + 2 * widths[:-1]
    inner = (left + right) / (left / secants[:-1] + right / secants[1:])
    first, last = (
        max(0, secants[end] + (secants[end] - secants[near]) * widths[end] / (widths[end] + widths[near]))
        for end, near in ((0, 1), (-1, -2))
    )
    slopes = np.array([first, *inner, last])
    i = np.searchsorted(x, at, "right").clip(1, len(widths)) - 1
    t = (at - x[i]) / widths[i]
    bulge = (1 - t) * (slopes[i] - secants[i]) - t * (slopes[i + 1] - secants[i])
    return np.asarray(y[i] + widths[i] * t * (secants[i] + (1 - t) * bulge))


def fit_curve(runs: Sequence[Run]) -> tuple[FeederCurve, int]:
    """A smooth curve through the runs that gave feed, and the speed under which the screw does not turn."""
    turning = _turning(runs)
    if len(turning) < LEAST_RUNS:
        raise BadValueError(
            f"a curve needs {LEAST_RUNS} speeds that give feed; check the hopper and the motor"
        )
    for low, high in pairwise(turning):
        if high.speed == low.speed or high.rate_g_s <= low.rate_g_s:
            raise BadValueError(f"speed {high.speed} gave no more feed than {low.speed}; weigh both again")
    law = _fit(turning)[1]
    # Interpolated with the bend taken out, where the points lie nearly on a line.
    tried, rates = np.array([[run.speed, run.rate_g_s] for run in turning], np.float64).T
    speeds = range(turning[0].speed, turning[-1].speed + 1)
    smooth = _interpolate(np.array(speeds, np.float64), tried, rates ** (1 / law.bend)) ** law.bend
    curve = FeederCurve(tuple(zip(speeds, smooth.round(5).tolist(), strict=True)))
    return curve, max(0, round(law.dead_band))
