"""What moved during the last two seconds of a camera, as the audiovisual model takes it."""

from collections import deque
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Maps = NDArray[np.uint8]  # [MAPS, SIDE_PX, SIDE_PX]

MAPS, SIDE_PX = 2, 64
SPAN_S = 1.95
LEAST_GAP_S, USUAL_GAP_S, LONGEST_GAP_S = 0.17, 0.2, 0.7  # between the frames that are compared
LEAST_FRAMES = 3
GAP_POWER = 0.6  # a difference grows with about this power of the gap
STILL = 32  # where nothing moved. A picture with no motion to go with it gets maps of 0
FULL_SCALE = (0.8, 1.6)  # of each map, as a share of the mean brightness


class MotionHistory:
    """The two maps are each pixel's mean change from frame to frame, and its whole range.

    Fish that swim fast raise the first. Ripples and grain raise both alike, and slow fish only the second.
    """

    def __init__(self) -> None:
        self._frames: deque[tuple[float, NDArray[np.uint8]]] = deque(maxlen=int(SPAN_S / LEAST_GAP_S) + 1)

    def wants(self, time_s: float) -> bool:
        return not (self._frames and 0 <= time_s - self._frames[-1][0] < LEAST_GAP_S)

    def add(self, grey: NDArray[np.uint8], time_s: float) -> None:
        """Takes an upright frame that has been averaged down to about a hundred pixels across."""
        if not self.wants(time_s):
            return
        if self._frames and not 0 < time_s - self._frames[-1][0] <= LONGEST_GAP_S:
            self._frames.clear()
        self._frames.append((time_s, grey.take(_places(*grey.shape, SIDE_PX))))

    def maps(self) -> Maps | None:
        """None with too few frames, as from a camera that sends one a second."""
        frames = self._frames.copy()  # a camera's thread goes on adding
        while frames and frames[-1][0] - frames[0][0] > SPAN_S:
            frames.popleft()
        if (steps := len(frames) - 1) < LEAST_FRAMES - 1:
            return None
        greys = np.array([grey for _, grey in frames])
        high, low = np.maximum(greys[1:], greys[:-1]), np.minimum(greys[1:], greys[:-1])
        maps = np.empty((MAPS, SIDE_PX, SIDE_PX), np.float32)
        maps[0], maps[1] = (high - low).sum(axis=0, dtype=np.uint16), high.max(axis=0) - low.min(axis=0)
        gap_s, brightness = (frames[-1][0] - frames[0][0]) / steps, int(greys[-1].sum()) / SIDE_PX**2 + 8
        unit = (255 - STILL) ** 2 / brightness
        maps[0] *= unit / FULL_SCALE[0] * (USUAL_GAP_S / gap_s) ** GAP_POWER / steps
        maps[1] *= unit / FULL_SCALE[1]
        return np.asarray(np.minimum(np.sqrt(maps, out=maps) + STILL, 255, out=maps), np.uint8)


def resized(maps: Maps, side_px: int) -> Maps:
    if maps.shape[1:] == (side_px, side_px):
        return maps
    return maps.reshape(MAPS, -1).take(_places(*maps.shape[1:], side_px), axis=1)


@lru_cache(maxsize=8)
def _places(height: int, width: int, side_px: int) -> NDArray[np.intp]:
    shares = (np.arange(side_px) + 0.5) / side_px
    return width * (shares * height).astype(np.intp)[:, None] + (shares * width).astype(np.intp)
