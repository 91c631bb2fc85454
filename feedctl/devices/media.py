"""Decoded video and sound as arrays. Files, network streams and USB cameras all come through FFmpeg, by PyAV."""

import math
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from feedctl.control.activity.motion import SIDE_PX

Region = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the upright frame


def open_file(path: Path) -> InputContainer:
    # A playlist that is named like a video must not make FFmpeg fetch anything.
    return av.open(f"file:{path}", "r", options={"protocol_whitelist": "file"}, metadata_errors="ignore")


class Scaler:
    """Scales frames, turns them upright and cuts them to a region. Use one for each purpose, as it caches."""

    def __init__(self, region: Region = (0, 0, 1, 1)) -> None:
        self._region = region
        self._reformatter = VideoReformatter()

    def grey(self, frame: av.VideoFrame) -> NDArray[np.uint8]:
        """For `MotionMeter`. It is left as the sensor read it, since lamps flicker along the sensor's rows."""
        return np.rot90(self._scaled(frame, SIDE_PX, "gray"), -_turns(frame))

    @staticmethod
    def upright(grey: NDArray[np.uint8], frame: av.VideoFrame) -> NDArray[np.uint8]:
        """What `grey` gave, turned as `bgr` turns it."""
        return np.rot90(grey, _turns(frame))

    def bgr(self, frame: av.VideoFrame, longest_px: float = math.inf) -> NDArray[np.uint8]:
        return np.ascontiguousarray(self._scaled(frame, longest_px, "bgr24"))

    def _region_size(self, frame: av.VideoFrame) -> tuple[float, float]:
        left, top, right, bottom = self._region
        width, height = (frame.height, frame.width) if _turns(frame) % 2 else (frame.width, frame.height)
        return (right - left) * width, (bottom - top) * height

    def _scaled(self, frame: av.VideoFrame, longest_px: float, layout: str) -> NDArray[np.uint8]:
        scale = min(1.0, longest_px / max(self._region_size(frame)))
        width, height = (math.ceil(scale * side) for side in (frame.width, frame.height))
        scaled = self._reformatter.reformat(frame, width, height, layout, interpolation="AREA", threads=1)
        upright = np.rot90(np.asarray(scaled.to_ndarray(), np.uint8), _turns(frame))
        (left, top, right, bottom), (height, width) = self._region, upright.shape[:2]
        rows = slice(math.floor(top * height), math.ceil(bottom * height))
        return upright[rows, math.floor(left * width) : math.ceil(right * width)]


def _turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90)


def mono(frame: av.AudioFrame) -> NDArray[np.float32]:
    """The mean of the channels, with full scale at 1."""
    samples = frame.to_ndarray()
    channels = samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T
    mean = channels.mean(axis=0, dtype=np.float32)
    if samples.dtype.kind != "f":
        half = 2.0 ** (frame.format.bits - 1)
        mean = mean / half - (samples.dtype.kind == "u")
    return np.asarray(np.nan_to_num(mean).clip(-1, 1), np.float32)
