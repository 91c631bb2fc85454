"""From the sensors' samples to one level every half second."""

from collections.abc import Sequence

from feedctl.control.plan import TICK_S

Sample = tuple[float, float, float]  # displacement along x, y and z, µm
Samples = Sequence[Sequence[float | None] | None]  # one tick: (x, y, z) in µm, or None, for each sensor

BEAT_TICKS = 5
BEAT_S = BEAT_TICKS * TICK_S
CYCLE_BEATS = 10  # the paper's 5 s cycle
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


class Signal:
    """Merges any number of sensors. It learns their relative gains, so the level holds when one drops out."""

    def __init__(self, floor_um: float | None = None) -> None:
        self._floor_um = floor_um or 0.0
        self._own_um: dict[int, float] = {}  # what each sensor has read in all...
        self._merged_um: dict[int, float] = {}  # ...and the merged level over the same ticks
        self._beat_um: list[float] = []

    def add(self, samples: Samples) -> float | None:
        """Take one tick's samples. Returns their merged sum, or None if no sensor gave one."""
        if len(samples) == 1:
            level_um = summed_um(samples[0], self._floor_um)
        else:
            sums = (summed_um(sample, self._floor_um) for sample in samples)
            level_um = self._merge({sensor: um for sensor, um in enumerate(sums) if um is not None})
        if level_um is not None:
            self._beat_um.append(level_um)
        return level_um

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

    def end_beat(self) -> float | None:
        """The level since the last call. The tallest sample counts as the next tallest: spikes come alone."""
        levels_um, self._beat_um = sorted(self._beat_um), []
        if len(levels_um) > 2:
            levels_um[-1] = levels_um[-2]
        return sum(levels_um) / len(levels_um) if levels_um else None
