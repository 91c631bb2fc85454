"""The only preprocessing of frames and sound. Training, `classify` and the daemon all come through here."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedctl.inference.motion import MAPS, Maps, resized
from feedctl.inference.session import Floats

Pixels = NDArray[np.uint8]
Inputs = dict[str, NDArray[Any]]

RANGE_DB = 70  # kept below a clip's loudest cell
UNIT_DB = 20
LOWEST_HZ = 100
RATES_HZ = (4_000, 768_000)
DARK_LEVEL = 20  # of 255
FLAT_LEVELS = 8
SILENT_SWING = 3 / 2**15
_FAST_SIZES = [2**a * 3**b * 5**c for a in range(21) for b in range(9) for c in range(7)]  # for an FFT


@dataclass(frozen=True)
class Sound:
    samples: Floats  # mono, full scale at 1
    rate_hz: int
    end: int | None = None  # for a piece of a stream: how many samples the stream had given by its end


@dataclass(frozen=True)
class Hearing:
    """The shape of a spectrogram, in seconds and hertz, so that any sample rate gives the same one."""

    clip_s: float = 2.0
    frames: int = 128
    bands: int = 32
    top_hz: float = 16_000
    window_s: float = 0.02


def shrink(frame_bgr: Pixels, side_px: int) -> Pixels:
    """A camera frame of any size as a square RGB picture, [3, side, side]."""
    # Averaging a whole large frame costs more than the network; sampling it down to twice the size does not.
    height, width, _ = frame_bgr.shape
    flat, places = frame_bgr.reshape(-1), _sample_places(height, width, side_px)
    sampled = np.array([flat[channel:].take(places) for channel in (2, 1, 0)])
    return np.asarray((sampled.sum(axis=1, dtype=np.uint16) + 2) >> 2, np.uint8)


@lru_cache(maxsize=8)
def _sample_places(height: int, width: int, side_px: int) -> NDArray[np.intp]:
    """Where in a flat BGR frame the four samples of each output pixel begin, as [4, side, side]."""
    shares = ((np.arange(2 * side_px) + 0.5) / (2 * side_px)).reshape(side_px, 2).T
    rows, columns = (shares * height).astype(np.intp), (shares * width).astype(np.intp)
    pixels = (width * rows[:, None, :, None] + columns[None, :, None, :]).reshape(4, side_px, side_px)
    return np.asarray(3 * pixels, np.intp)


class Preprocessor:
    """Makes one model's inputs. Without `hearing`, the image alone."""

    def __init__(self, side_px: int, hearing: Hearing | None, motion: bool = False) -> None:
        self._side_px, self._motion = side_px, motion
        self._spectrogram = Spectrogram(hearing) if hearing else None

    def __call__(self, frame: Pixels | None, sound: Sound | None, motion: Maps | None = None) -> Inputs:
        """One example, with its picture and its motion still as bytes."""
        square = (self._side_px, self._side_px)
        inputs: Inputs = {
            "image": np.zeros((3, *square), np.uint8) if frame is None else shrink(frame, self._side_px)
        }
        if spectrogram := self._spectrogram:
            inputs["sound"] = np.zeros(spectrogram.shape, np.float32) if sound is None else spectrogram(sound)
            inputs["present"] = np.array([frame is not None, sound is not None], np.float32)
        if self._motion:
            inputs["motion"] = (
                np.zeros((MAPS, *square), np.uint8) if motion is None else resized(motion, self._side_px)
            )
        return inputs


def is_dark(frame: Pixels) -> bool:
    """Night, or a covered lens. A lamp or a time stamp in a corner does not make a picture."""
    grey = np.sort(shrink(frame, 32).max(axis=0), axis=None)
    edge = len(grey) // 25
    return bool(grey[-edge] < DARK_LEVEL or grey[-1] - grey[0] < FLAT_LEVELS)


def is_silent(sound: Sound) -> bool:
    """A muted or dead input. Even a quiet room moves the lowest bits."""
    return float(np.ptp(sound.samples)) < SILENT_SWING


class Spectrogram:
    """Log-mel levels. Given piece after piece of one stream, it works out only the columns that are new."""

    def __init__(self, hearing: Hearing) -> None:
        self._hearing, self.shape = hearing, (1, hearing.bands, hearing.frames)
        self._levels = np.zeros(self.shape[1:], np.float32)
        self._newest: tuple[int, int] | None = None  # the stream's rate, and the number of the last column

    def __call__(self, sound: Sound) -> Floats:
        """The last `clip_s` as [1, bands, frames], in units of 20 dB about its mean, so that gain does not count.

        A shorter sound is followed by silence.
        """
        frames, length = self._hearing.frames, round(self._hearing.clip_s * sound.rate_hz)
        samples = sound.samples[-length:]
        if len(samples) < length:
            samples = np.pad(samples, (0, length - len(samples)))
        window, size, filters = _analysis(sound.rate_hz, self._hearing)
        # Column n starts at sample n × room / (frames - 1) of the stream, wherever a piece begins.
        end, room = max(sound.end or 0, length), length - len(window)
        newest, fresh = (end - len(window)) * (frames - 1) // room, frames
        if sound.end and self._newest and self._newest[0] == sound.rate_hz and newest >= self._newest[1]:
            fresh = min(newest - self._newest[1], frames)
        self._newest = (sound.rate_hz, newest) if sound.end else None
        if fresh:
            starts = np.arange(newest + 1 - fresh, newest + 1) * room // (frames - 1) - (end - length)
            starts[0] = max(starts[0], 0)
            samples = np.ascontiguousarray(samples, np.float32)
            pieces = np.ndarray((room + 1, len(window)), np.float32, samples, strides=(4, 4))[starts]
            pieces *= window
            # Scaled, numpy keeps the transform in 32 bits. A filter has a row for each real and imaginary part.
            spectrum = np.fft.rfft(pieces, size, norm="ortho").view(np.float32)
            np.square(spectrum, out=spectrum)
            power = np.concatenate([spectrum[:, bins] @ weights for bins, weights in filters], axis=1)
            levels = np.log(power.T + 1e-30) * (10 / UNIT_DB / math.log(10))
            self._levels = np.concatenate([self._levels[:, fresh:], levels], axis=1)
        level: Floats = np.maximum(self._levels, self._levels.max() - RANGE_DB / UNIT_DB)
        level -= level.sum() / level.size
        return level[None]


def log_mel(sound: Sound, hearing: Hearing) -> Floats:
    return Spectrogram(hearing)(sound)


def band_edges_hz(hearing: Hearing) -> NDArray[np.float64]:
    """Band n rises from edge n, peaks at edge n + 1 and ends at edge n + 2."""
    return np.geomspace(LOWEST_HZ + 700, hearing.top_hz + 700, hearing.bands + 2) - 700


@lru_cache(maxsize=16)
def _analysis(rate_hz: int, hearing: Hearing) -> tuple[Floats, int, list[tuple[slice, Floats]]]:
    """The window, the size of the transform, and the filters in two halves, each with the bins that it reads."""
    window = np.hanning(round(hearing.window_s * rate_hz)).astype(np.float32)
    size = min(n for n in _FAST_SIZES if n >= len(window))
    bin_hz = rate_hz / size
    hz = (np.arange(size // 2 + 1).repeat(2) * bin_hz)[:, None]
    hz = hz[hz[:, 0] <= hearing.top_hz]
    edges = band_edges_hz(hearing)
    # No slope is narrower than a bin, or a low band could fall between two.
    below, above = np.maximum(np.diff(edges)[:-1], bin_hz), np.maximum(np.diff(edges)[1:], bin_hz)
    filters = np.maximum(0, 1 - np.maximum((edges[1:-1] - hz) / below, (hz - edges[1:-1]) / above))
    halves = []
    for half in np.array_split((filters / (below + above)).astype(np.float32), 2, axis=1):
        read = np.flatnonzero(half.any(axis=1))
        bins = slice(read[0], read[-1] + 1) if len(read) else slice(0)
        halves.append((bins, half[bins].copy()))
    return window, size, halves
