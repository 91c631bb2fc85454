"""From the vibration sensors' samples to a level, and from any level to one value every half second."""

from collections.abc import Iterable, Iterator, Sequence

from feedctl.control.meal_plan import TICK_S

Sample = tuple[float, float, float]  # displacement along x, y and z, µm
Samples = Sequence[Sequence[float | None] | None]  # one tick: (x, y, z) in µm, or None, for each sensor

INTERVAL_TICKS = 5
INTERVAL_S = INTERVAL_TICKS * TICK_S
CYCLE_INTERVALS = 10  # the paper's 5 s cycle
ROUNDING_UM = 2.0  # a sensor that reads whole µm flickers by this much
_IMPOSSIBLE_UM = 1e12


def summed_um(sample: Sequence[float | None] | None, floor_um: float = 0.0) -> float | None:
    """|x| + |y| + |z|, with an axis under `floor_um` read as 0. None for anything that is not a reading."""
    try:
        x, y, z = sample  # type: ignore[misc]
        x, y, z = abs(float(x)), abs(float(y)), abs(float(z))  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    if not x + y + z < _IMPOSSIBLE_UM:  # written so that NaN is refused
        return None
    if floor_um:
        return sum(axis for axis in (x, y, z) if axis >= floor_um)
    return x + y + z


class VibrationLevel:
    """Merges any number of sensors. It learns their relative gains, so the level holds when one drops out."""

    def __init__(self, floor_um: float | None = None) -> None:
        self._floor_um = floor_um or 0.0
        self._own_um: dict[int, float] = {}  # what each sensor has read in all...
        self._merged_um: dict[int, float] = {}  # ...and the merged level over the same ticks

    def add(self, samples: Samples) -> float | None:
        """Take one tick's samples. Returns their merged sum, or None if no sensor gave one."""
        if len(samples) == 1:
            return summed_um(samples[0], self._floor_um)
        sums = (summed_um(sample, self._floor_um) for sample in samples)
        return self._merge({sensor: um for sensor, um in enumerate(sums) if um is not None})

    def _merge(self, live_um: dict[int, float]) -> float | None:
        if not live_um:
            return None
        known = [sensor for sensor in live_um if self._merged_um.get(sensor)]
        gain = sum(self._own_um[sensor] / self._merged_um[sensor] for sensor in known)
        if gain:
            level_um = min(sum(live_um[sensor] for sensor in known) / gain, _IMPOSSIBLE_UM)
        else:
            level_um = sum(live_um.values()) / len(live_um)
        for sensor, um in live_um.items():
            self._own_um[sensor] = self._own_um.get(sensor, 0.0) + um
            self._merged_um[sensor] = self._merged_um.get(sensor, 0.0) + level_um
        return level_um


class IntervalMean:
    """Averages a level, on any scale, over each interval."""

    def __init__(self) -> None:
        self._levels: list[float] = []

    def add(self, level: float | None) -> None:
        if level is not None:
            self._levels.append(level)

    def end_interval(self) -> float | None:
        """Returns the mean since the last call. The highest sample is clipped to the next, to remove lone spikes."""
        levels, self._levels = sorted(self._levels), []
        if len(levels) > 2:
            levels[-1] = levels[-2]
        return sum(levels) / len(levels) if levels else None


def interval_levels(levels: Iterable[float | None]) -> Iterator[float | None]:
    """One value for each whole interval in a run of ticks."""
    mean = IntervalMean()
    for tick, level in enumerate(levels, 1):
        mean.add(level)
        if tick % INTERVAL_TICKS == 0:
            yield mean.end_interval()
