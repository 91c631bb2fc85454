"""What the water's surface and the camera do to a simulated picture: waves, shake, grain and compression."""

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from feedctl.inference.media import Pixels
from feedctl.inference.session import Floats
from feedctl.sim.look import Look

Size = tuple[int, int]  # width, height
_BLOCK_PX = 8


def blotches(rng: np.random.Generator, cells: Size, size: Size) -> Floats:
    """Smooth, and between about -1 and 1."""
    coarse = rng.uniform(-1, 1, cells[::-1]).astype(np.float32)
    return np.asarray(cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC), np.float32)


def rough(rng: np.random.Generator, size: Size, falloff: float = 0.7) -> Floats:
    """Blotches of every size, as in rock, sand or weed."""
    octaves = [falloff**n * blotches(rng, (4 << n, 3 << n), size) for n in range(5)]
    return np.asarray(sum(octaves), np.float32)


def blend(under: Pixels, over: Pixels | tuple[float, ...], mask: Pixels) -> Pixels:
    left, top, width, height = cv2.boundingRect(mask)
    blended, box = under.copy(), np.s_[top : top + height, left : left + width]
    if width:
        over = _flat(over, under.shape) if isinstance(over, tuple) else over
        weight = mask[box] * np.float32(1 / 255)
        blended[box] = cv2.blendLinear(over[box], under[box], weight, 1 - weight)
    return blended


@lru_cache(maxsize=8)
def _flat(paint: tuple[float, ...], shape: tuple[int, ...]) -> Pixels:
    return np.asarray(cv2.add(np.zeros(shape, np.uint8), np.array([*paint, 0.0])), np.uint8)


class Waves:
    """They bend the view of what lies under them, and catch the light in patches."""

    def __init__(self, look: Look, size: Size, rng: np.random.Generator) -> None:
        self._look, self._size = look, size
        cells = (int(rng.integers(8, 30)), int(rng.integers(12, 50)))
        self._fields = np.array([blotches(rng, cells, size) for _ in range(4)])
        self._turn_per_s = rng.uniform(1.5, 9)
        self._lit = np.clip(1.5 * blotches(rng, (3, 3), size) + rng.uniform(-0.3, 0.6), 0, 1)
        self._glint_from, self._sharpness = rng.uniform(0, 0.6), rng.uniform(1, 6)
        self._places = np.indices(size[::-1], np.float32)

    def over(self, frame: Pixels, time_s: float) -> Pixels:
        turn = self._turn_per_s * time_s
        across, down = math.cos(turn) * self._fields[:2] + math.sin(turn) * self._fields[2:]
        if reach := self._look.ripple * self._size[0]:
            x, y = self._places[1] + reach * across, self._places[0] + reach * down
            frame = np.asarray(cv2.remap(frame, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT), np.uint8)
        if self._look.glints:
            glint = np.clip((down - self._glint_from) * self._sharpness, 0, 1) * self._lit
            frame = blend(frame, (250, 245, 240), (255 * self._look.glints * glint).astype(np.uint8))
        return frame


class Lens:
    def __init__(self, look: Look, size: Size, rng: np.random.Generator) -> None:
        self._look, self._size, self._rng = look, size, rng
        self._light = look.exposure * (1 + look.shade * blotches(rng, (3, 3), size))[..., None]
        self._grain = look.grain * rng.standard_normal((size[1] + 16, size[0], 3), np.float32)
        self._sent: Pixels | None = None

    def take(self, frame: Pixels) -> Pixels:
        look, rng, (width, height) = self._look, self._rng, self._size
        seen: NDArray[np.generic] = frame
        if look.shake:
            moved = np.column_stack([np.eye(2), rng.normal(0, look.shake * width, 2)])
            seen = cv2.warpAffine(frame, moved, self._size, borderMode=cv2.BORDER_REFLECT)
        lit = cv2.GaussianBlur(np.asarray(seen, np.uint8), (0, 0), look.blur * width) * self._light
        if look.flicker:
            lit *= 1 + rng.normal(0, look.flicker)
        start = rng.integers(16)
        lit += self._grain[start : start + height]
        frame = np.clip(lit, 0, 255).astype(np.uint8)
        if look.monochrome:
            frame = frame[..., [1, 1, 1]]
        if look.stream_px and look.stream_px < width:
            small = (look.stream_px, look.stream_px * height // width)
            frame = np.asarray(cv2.resize(frame, small, interpolation=cv2.INTER_AREA), np.uint8)
        if look.quality:
            frame = self._compressed(frame, look.quality)
        return np.asarray(cv2.resize(frame, self._size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)

    def _compressed(self, frame: Pixels, quality: int) -> Pixels:
        """As a video codec does, it sends again only the blocks that have changed enough."""
        jpeg = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        frame, size = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8), frame.shape[1::-1]
        if self._sent is not None:
            change = cv2.blur(cv2.absdiff(frame, self._sent)[..., 1], (_BLOCK_PX, _BLOCK_PX))
            blocks = change[_BLOCK_PX // 2 :: _BLOCK_PX, _BLOCK_PX // 2 :: _BLOCK_PX] < (100 - quality) / 20
            kept = cv2.resize(blocks.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)
            cv2.copyTo(self._sent, kept, frame)
        self._sent = frame
        return frame
