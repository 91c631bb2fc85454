"""What moved during the last two seconds of a camera, as the audiovisual model takes it."""

from collections import deque
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Maps = NDArray[np.uint8]  # [MAPS, SIDE_PX, SIDE_PX]

MAPS, SIDE_PX = 4, 64
SPAN_S = 1.95
LEAST_GAP_S, USUAL_GAP_S, LONGEST_GAP_S = 0.17, 0.2, 0.7  # between the frames that are compared
LEAST_FRAMES = 3
GAP_POWER = 0.6  # a difference grows with about this power of the gap
STILL = 32  # where nothing moved. A picture with no motion to go with it gets maps of 0
FULL_SCALE = (0.8, 1.6, 1.6, 1.6)  # of each map, as a share of the mean brightness
_BUSY = 0.25  # the mean of the first map, where much of the picture moves
_HIGHEST, _SPREAD = 0.7, 0.3  # of an answer by motion, from 0 for the lowest label to 1 for the highest


class MotionHistory:
    """The maps are each pixel's mean change from frame to frame, the mean change in that, its range and its edges.

    Change over edges is a speed, as in optical flow, whatever the fish's contrast. Splashes and grain last one
    frame, and so raise the second map most. Slow fish raise only the range.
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
        greys = np.array([grey for _, grey in frames], np.int16).reshape(steps + 1, -1)
        changes, some = greys[1:] - greys[:-1], greys[::-2]
        maps = np.zeros((MAPS, SIDE_PX**2), np.float32)
        maps[1] = _total(changes[1:] - changes[:-1])
        maps[0], maps[2] = _total(changes), greys.max(axis=0) - greys.min(axis=0)
        maps[3, 1:] = _total(some[:, 1:] - some[:, :-1])
        maps[3, ::SIDE_PX] = 0  # a row's first pixel has no neighbour on its left
        maps[3, SIDE_PX:] += _total(some[:, SIDE_PX:] - some[:, :-SIDE_PX])
        per_gap = (USUAL_GAP_S * steps / (frames[-1][0] - frames[0][0])) ** GAP_POWER
        unit = (255 - STILL) ** 2 / (int(greys[-1].sum()) / SIDE_PX**2 + 8)
        shares = (per_gap / steps, per_gap / (steps - 1), 1, 1 / len(some))
        for one, share, full in zip(maps, shares, FULL_SCALE, strict=True):
            one *= unit * share / full
        np.sqrt(maps, out=maps)
        maps += STILL
        return maps.clip(0, 255, out=maps).astype(np.uint8).reshape(MAPS, SIDE_PX, SIDE_PX)


def _total(differences: NDArray[np.int16]) -> NDArray[np.int16]:
    """The sum of their sizes over the frames. It overwrites them."""
    total: NDArray[np.int16] = np.abs(differences, out=differences).sum(axis=0, dtype=np.int16)
    return total


def by_motion(maps: NDArray[np.float32], labels: int) -> NDArray[np.float32]:
    """Logits for a scene that a network cannot read: the more of it moves, the higher the label, but never surely.

    `maps` run from 0 to 1, and may be a batch.
    """
    moving = np.maximum(maps[..., :1, :, :].mean((-2, -1)) - STILL / 255, 0) / _BUSY
    off = np.linspace(0, 1, labels, dtype=np.float32) - _HIGHEST * np.tanh(moving)
    return np.asarray(-((off / _SPREAD) ** 2) / 2, np.float32)


def resized(maps: Maps, side_px: int) -> Maps:
    if maps.shape[1:] == (side_px, side_px):
        return maps
    return maps.reshape(MAPS, -1).take(_places(*maps.shape[1:], side_px), axis=1)


@lru_cache(maxsize=8)
def _places(height: int, width: int, side_px: int) -> NDArray[np.intp]:
    shares = (np.arange(side_px) + 0.5) / side_px
    return width * (shares * height).astype(np.intp)[:, None] + (shares * width).astype(np.intp)
