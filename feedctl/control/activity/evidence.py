"""How each channel followed the feed in one meal, by regression on a lagged copy of the feed rate."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from feedctl.control.activity.channels import Channel, Levels
from feedctl.control.signal import INTERVAL_S

LAGS_S = np.array([1.0, 2.0, 4.0, 8.0, 16.0])  # from feed to activity; each tank has its own
HIGH_PASS_S = 20.0  # slower changes, such as rain setting in or the light going, are taken out of the fit
SURE_Z = 3.5  # standard errors
MOST_CLARITY = 20.0
LEAST_INTERVALS = 12
ONSET_INTERVALS, ONSET_SPREADS = 40, 2.5
FADED = 0.65  # the late response for each gram, as a share of the best earlier one
PARTS = (0.2, 0.4, 0.6, 0.75, 0.9)  # where a meal's feed is cut into parts, for that comparison
# The shares of a meal's feed before which the fish are keen, and after which they are nearly full. A run gets less
# response for each gram than a round does, so the last rounds are also compared with the taste alone.
KEEN_AND_FULL = ((0.5, 0.85), (0.05, 0.95))
OUTLASTING = 0.3  # of the peak, which the level must still be once the motor has stopped...
LATENCY_INTERVALS = 6  # ...for longer than a network stream is delayed

_PULL = -np.expm1(-2 * INTERVAL_S / LAGS_S)
_ORDER = list(Channel)
_MOTOR_INTERVALS = 4  # the screw and its pellets are heard within these
_MOTOR, _LAGGED = slice(_MOTOR_INTERVALS), slice(_MOTOR_INTERVALS, _MOTOR_INTERVALS + len(LAGS_S))
_LEVELS = slice(_LAGGED.stop, None)


@dataclass(frozen=True)
class Response:
    gain: float  # the rise in level for each g/s
    clarity: float  # the variance that follows the feed, over the variance that does not
    z: float  # the gain over its standard error

    @property
    def error(self) -> float:
        return abs(self.gain / self.z) if self.z else math.inf

    @property
    def sure(self) -> bool:
        return self.z >= SURE_Z and self.gain > 0


class Evidence:
    def __init__(self) -> None:
        # A row an interval: the feed rate now and just before, the lagged feed rates, and the levels.
        self._rows: list[NDArray[np.float64]] = []
        self._passed: list[NDArray[np.float64]] = []  # the same after the high-pass filter
        self._slow = np.full(_LAGGED.stop + len(_ORDER), np.nan)
        self._stages = np.zeros((2, len(LAGS_S)))
        self._rates_g_s = [0.0] * _MOTOR_INTERVALS  # the latest first

    def add(self, levels: Levels, rate_g_s: float) -> None:
        # Two first-order lags in a row: the fish finding the feed, and the water settling.
        self._stages[0] += _PULL * (self._rates_g_s[0] - self._stages[0])
        self._stages[1] += _PULL * (self._stages[0] - self._stages[1])
        heard = [levels.get(channel, np.nan) for channel in _ORDER]
        self._rates_g_s = [rate_g_s, *self._rates_g_s[:-1]]
        row = np.array([*self._rates_g_s, *self._stages[1], *heard])
        self._slow = np.where(np.isnan(self._slow), row, self._slow)
        passed = row - self._slow
        self._slow += np.where(np.isnan(passed), 0.0, passed) * (INTERVAL_S / HIGH_PASS_S)
        self._rows.append(row)
        self._passed.append(passed)

    def responses(
        self, channels: Collection[Channel], last_s: float | None = None, *, past_motor: bool
    ) -> dict[Channel, Response]:
        """`past_motor` leaves out what starts and stops with the screw."""
        rows = np.array(self._passed[-round(last_s / INTERVAL_S) :] if last_s else self._passed)
        if len(rows) < LEAST_INTERVALS:
            return {}
        fits = {}
        for channel, levels in zip(_ORDER, rows[:, _LEVELS].T, strict=True):
            if channel in channels and (heard := ~np.isnan(levels)).sum() >= LEAST_INTERVALS:
                fits[channel] = _fit(rows[heard], levels[heard], past_motor)
        # Gains and clarities can only be compared at one lag.
        best = max(
            range(len(LAGS_S)), key=lambda lag: sum(max(0, each[lag].z) ** 2 for each in fits.values())
        )
        return {channel: replace(each[best], z=max(one.z for one in each)) for channel, each in fits.items()}

    def rose(self, channel: Channel) -> bool:
        """Whether the level left its resting range soon after the first feed, which a short meal shows best."""
        rows = np.array(self._rows)
        levels, first = rows[:, _LEVELS][:, _ORDER.index(channel)], int(np.argmax(rows[:, 0] > 0))
        before, after = (each[~np.isnan(each)] for each in (levels[:first], levels[first:][:ONSET_INTERVALS]))
        if min(len(before), len(after)) < LEAST_INTERVALS:
            return False
        return bool(np.median(after) - before.mean() > ONSET_SPREADS * before.std() + channel.resolution)

    def faded(self, channel: Channel, lags: bool) -> bool:
        """Whether the response wore off as fish's does. A motor's noise is steady, and stops when the motor does.

        In a slow meal the last of the feed gets far less response than an earlier part. After a quick one, the fish
        go on eating for a while. `lags` says that the channel has shown a response beyond the motor's.
        """
        rows = np.array(self._rows)
        levels = rows[:, _LEVELS][:, _ORDER.index(channel)]
        heard, running = np.flatnonzero(~np.isnan(levels)), rows[:, 0] > 0
        if len(heard) < len(PARTS) * LEAST_INTERVALS or not running.any():
            return False
        levels = np.interp(np.arange(len(rows)), heard, levels[heard])
        smooth = np.convolve(levels, np.ones(LEAST_INTERVALS) / LEAST_INTERVALS, "valid")
        resting = np.median(np.sort(smooth)[: len(smooth) // 4])
        after = smooth[np.flatnonzero(running)[-1] + LATENCY_INTERVALS :] - resting
        noise = float(np.diff(levels, prepend=levels[0])[running].std()) / math.sqrt(2)
        least = max(OUTLASTING * (smooth.max() - resting), SURE_Z * noise / math.sqrt(LEAST_INTERVALS))
        if len(after) and after[0] > least and after[-1] < after[:LEAST_INTERVALS].max():
            return True
        if lags and any(self._gain_fell(channel, *shares) for shares in KEEN_AND_FULL):
            return True
        end = np.flatnonzero(running)[-1] + LEAST_INTERVALS  # the quiet after that only adds noise
        fed, levels, running = rows[:end, _LAGGED][:, 1], levels[:end], running[:end]
        part = np.searchsorted(PARTS, np.cumsum(fed) / fed.sum())
        totals, errors = np.bincount(part, levels - resting), noise * np.sqrt(np.bincount(part))
        # For each second of running too, since a slow screw is as loud as a fast one.
        for effort in (fed,) if lags else (fed, running):
            efforts = np.bincount(part, effort)
            if not efforts.all():
                return False
            if (totals[-1] + errors[-1]) / efforts[-1] >= FADED * ((totals - errors) / efforts)[:-1].max():
                return False
        return True

    def _gain_fell(self, channel: Channel, keen: float, full: float) -> bool:
        """Whether the end of the meal got clearly less response than its start. Rest may drift."""
        passed, fed = np.array(self._passed), np.cumsum([row[0] for row in self._rows])
        levels = passed[:, _LEVELS][:, _ORDER.index(channel)]
        parts = [part & ~np.isnan(levels) for part in (fed < keen * fed[-1], fed > full * fed[-1])]
        if min(part.sum() for part in parts) < 2 * LEAST_INTERVALS:
            return False
        pairs = zip(*(_fit(passed[part], levels[part], past_motor=False) for part in parts), strict=True)
        early, late = max(pairs, key=lambda pair: pair[0].z)
        return bool(early.sure and late.gain + late.error < FADED * (early.gain - early.error))


def _fit(rows: NDArray[np.float64], levels: NDArray[np.float64], past_motor: bool) -> list[Response]:
    """One for each lag."""
    columns = np.column_stack([rows[:, _LAGGED], levels])
    columns -= columns.mean(axis=0)
    whole = columns.copy()
    if past_motor:
        motor = rows[:, _MOTOR] - rows[:, _MOTOR].mean(axis=0)
        columns -= motor @ np.linalg.lstsq(motor, columns, rcond=1e-6)[0]
    y = columns[:, -1]
    responses = []
    for x, whole_x in zip(columns[:, :-1].T, whole[:, :-1].T, strict=True):
        xx, xy, yy = float(x @ x), float(x @ y), float(y @ y)
        if xx < 1e-12 or yy < 1e-18:
            responses.append(Response(0.0, 0.0, 0.0))
            continue
        # Neighbouring residuals are alike, which leaves fewer independent ones (Bartlett's correction).
        residual = y - xy / xx * x
        spread = float(residual @ residual) + 1e-9 * yy
        alike = max(0.0, float(residual[1:] @ residual[:-1]) / spread) * float(x[1:] @ x[:-1]) / xx
        count = len(y) * (1 - alike) / (1 + alike)
        fitted = max(0.0, xy / xx) * whole_x  # what the motor adds counts as noise
        clarity = float(fitted.var() / ((whole[:, -1] - fitted).var() + fitted.var() / MOST_CLARITY + 1e-30))
        z = xy / math.sqrt(xx * spread / count)
        # A doubtful fit counts for less.
        responses.append(Response(xy / xx, clarity * z**2 / (z**2 + SURE_Z**2), z))
    return responses
