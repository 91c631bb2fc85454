"""How much of a picture is moving: frame differences that ignore what is not the fish's doing."""

import math
from collections import deque
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedctl.control.activity.channels import Channel, Levels

Picture = NDArray[np.float32]

SIDE_PX = 96  # the longer side. Averaging down to this removes most grain and compression noise.
FRAME_GAP_S = 0.075  # frames closer together than this are skipped
USUAL_GAP_S = 0.1
LONGEST_GAP_S = 1.6  # frames further apart than this are not compared
BLACK = 0.05  # of the mean brightness, added so that black pixels can be divided by
# A pixel's change counts between these shares of the mean brightness. The cap keeps glare from dominating.
MOTION_RANGE = (0.015, 0.1)
SPLASH_RANGE = (0.05, 0.15)
# White water is brighter than its pixel was in the next frame and in so many before. A passing edge is not.
RECENT_FRAMES = 4
CELLS = 4  # along each side
CLEAR_MATCH = 0.15  # of 1 for two pictures that are the same


class MotionMeter:
    """Gives two levels, each in percent of a picture in which every pixel changes.

    `motion` is any change, as when fish swim faster. `splash` is brief white water in one part of the picture.
    """

    def __init__(self) -> None:
        self._pictures: deque[Picture] = deque(maxlen=RECENT_FRAMES + 2)
        self._time_s = -math.inf
        self._motions: list[float] = []
        self._splashes: list[Picture] = []

    def add(self, grey: NDArray[Any], time_s: float) -> None:
        """Takes a frame that is at most `SIDE_PX` long."""
        picture, pictures = grey / np.float32(grey.mean() + 1) + np.float32(BLACK), self._pictures
        if pictures and np.array_equal(picture, pictures[-1]):
            return  # a repeated frame stands for one that was dropped
        gap_s, self._time_s = time_s - self._time_s, time_s
        if pictures and not (0 < gap_s <= LONGEST_GAP_S and pictures[-1].shape == picture.shape):
            pictures.clear()
        pictures.append(picture)
        if len(pictures) < 2 or min(picture.shape) < CELLS:
            return
        middle = pictures[-2]
        after = _lit_like(picture, middle)
        # A difference grows with about the square root of the gap, as it does for a random walk.
        per_gap = math.sqrt(USUAL_GAP_S / max(gap_s, FRAME_GAP_S))
        # The mean of square roots counts many fish all over the picture for more than one that passes close by.
        cells = _cells(np.abs(after - middle), *MOTION_RANGE)
        self._motions.append(per_gap * float(np.sqrt(cells).mean()) ** 2)
        if len(pictures) > 2:
            before = _lit_like(np.max(list(pictures)[:-2], axis=0), middle)
            self._splashes.append(_cells(middle - np.maximum(before, after), *SPLASH_RANGE))

    def take(self) -> Levels:
        """The levels since the last call. Empty without a new frame."""
        motions, splashes, self._motions, self._splashes = self._motions, self._splashes, [], []
        # The median leaves out a key frame's jump.
        levels = {Channel.MOTION: median(motions)} if motions else {}
        if splashes:
            # Rain falls everywhere, so the busiest quarter of the picture is set against the next busiest.
            *_, next_busiest, busiest = np.sort(np.mean(splashes, axis=0)).reshape(4, -1).mean(axis=1)
            levels[Channel.SPLASH] = float(busiest - next_busiest)
        return levels


def _lit_like(picture: Picture, other: Picture) -> Picture:
    """Exposure scales every pixel alike, and the flicker of lamps scales each row alike."""
    middle = picture.shape[1] // 2
    gains: Picture = np.partition(np.divide(picture, other), middle, axis=1)[:, middle, None]
    return np.asarray(picture / gains, np.float32)


def _cells(change: Picture, least: float, most: float) -> Picture:
    """The percentage that has changed in each cell of a grid."""
    rows, columns = change.shape[0] // CELLS, change.shape[1] // CELLS
    counted = (change[: rows * CELLS, : columns * CELLS].clip(least, most) - least) * (100 / (most - least))
    return np.asarray(counted.reshape(CELLS, rows, CELLS, columns).mean(axis=(1, 3)).ravel(), np.float32)


def shift_px(before: NDArray[Any], after: NDArray[Any]) -> float:
    """How far the whole picture has moved, by phase correlation. Fish before a still background give 0."""
    window = np.outer(*map(np.hanning, before.shape))
    first, second = (np.fft.rfft2((each - each.mean()) * window) for each in (before, after))
    cross = second * first.conj()
    match = np.fft.irfft2(cross / (np.abs(cross) + 1e-9), before.shape)
    if match.max() < CLEAR_MATCH:  # rippled water, or a bare wall
        return 0.0
    row, column = np.unravel_index(match.argmax(), match.shape)
    return math.hypot(_peak_px(match[:, column], int(row)), _peak_px(match[row], int(column)))


def _peak_px(match: NDArray[Any], peak: int) -> float:
    """The peak's signed place, between pixels."""
    lower, middle, upper = np.take(match, [peak - 1, peak, peak + 1], mode="wrap").clip(0)
    whole = (peak + len(match) // 2) % len(match) - len(match) // 2
    return float(whole + (upper - lower) / (lower + middle + upper))
