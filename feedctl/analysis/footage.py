"""The activity levels of a video or a sound file, read in one pass and in bounded memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from feedctl.config.capture import WHOLE_FRAME
from feedctl.control.activity.bursts import burst_levels
from feedctl.control.activity.channels import Channel, Levels
from feedctl.control.activity.motion import FRAME_GAP_S, MotionMeter, shift_px
from feedctl.control.signal import INTERVAL_S
from feedctl.devices.media import Region, Scaler, mono, open_file
from feedctl.errors import BadValueError

MAX_HOURS = 24
LARGE_PX = 1_500_000  # a larger frame is decoded roughly, since it is scaled down twentyfold afterwards
STILLS_KEPT, STILL_PX = 48, 240


@dataclass(frozen=True)
class Footage:
    """Each level has a value for every interval, which is NaN where the file has nothing."""

    duration_s: float
    levels: dict[Channel, NDArray[np.float64]]
    shift_px: NDArray[np.float64]  # of the whole picture; 0 where there is none
    stills: list[tuple[float, NDArray[np.uint8]]]  # evenly spread, with their times
    damaged: bool  # some of the file could not be decoded


class _Video:
    def __init__(self, region: Region) -> None:
        self.levels: dict[int, Levels] = {}
        self.shift_px: dict[int, float] = {}
        self.stills: list[tuple[float, NDArray[np.uint8]]] = []
        self._meter, self._for_meter, self._for_stills = MotionMeter(), Scaler(region), Scaler(region)
        self._interval, self._taken_s, self._still_every_s = 0, -math.inf, INTERVAL_S
        self._anchor: NDArray[np.uint8] | None = None

    def add(self, frame: av.VideoFrame, time_s: float) -> None:
        if time_s - self._taken_s < FRAME_GAP_S:
            return
        self._taken_s, grey, interval = time_s, self._for_meter.grey(frame), int(time_s / INTERVAL_S)
        if self._anchor is None or interval != self._interval:
            self.end_interval()
            if self._anchor is not None and self._anchor.shape == grey.shape:
                self.shift_px[self._interval] = shift_px(self._anchor, grey)
            self._anchor, self._interval = grey, interval
        self._meter.add(grey, time_s)
        if not self.stills or time_s - self.stills[-1][0] >= self._still_every_s:
            self.stills.append((time_s, self._for_stills.bgr(frame, STILL_PX)))
        if len(self.stills) > STILLS_KEPT:
            self.stills, self._still_every_s = self.stills[::2], 2 * self._still_every_s

    def end_interval(self) -> None:
        if self._anchor is not None:  # frames that never change are still water
            self.levels[self._interval] = self._meter.take() or {Channel.MOTION: 0.0}


class _Sound:
    def __init__(self) -> None:
        self.levels: dict[int, Levels] = {}
        self._interval = self._rate_hz = 0
        self._blocks: list[NDArray[np.float32]] = []

    def add(self, frame: av.AudioFrame, time_s: float) -> None:
        samples, rate_hz = mono(frame), frame.sample_rate
        step = max(1, rate_hz // 20)  # one frame of a FLAC or WAV file can span an interval
        for start in range(0, len(samples), step):
            interval = int((time_s + start / rate_hz) / INTERVAL_S)
            if (interval, rate_hz) != (self._interval, self._rate_hz) or len(self._blocks) > rate_hz:
                self.end_interval()
                self._interval, self._rate_hz = interval, rate_hz
            self._blocks.append(samples[start : start + step])

    def end_interval(self) -> None:
        blocks, self._blocks = self._blocks, []
        if blocks and (levels := burst_levels(np.concatenate(blocks), self._rate_hz)):
            self.levels[self._interval] = levels


def read_footage(
    path: Path, region: Region = WHOLE_FRAME, on_progress: Callable[[float], None] = lambda _: None
) -> Footage:
    """`on_progress` is told the share of the file that has been read."""
    if not path.is_file():
        raise BadValueError(f"{path} does not exist.")
    video, sound = _Video(region), _Sound()
    try:
        with open_file(path) as file:
            duration_s, damaged = _decode(file, video, sound, path, on_progress)
    except av.FFmpegError as error:
        raise BadValueError(
            f"{path} cannot be read as video or sound ({error.strerror}). If it is a copy, copy it again."
        ) from error
    video.end_interval()
    sound.end_interval()
    if len(video.levels) < 2:  # a sound file's cover picture
        video = _Video(region)
    intervals = range(max(1, round(duration_s / INTERVAL_S)))
    rows = [{**video.levels.get(n, {}), **sound.levels.get(n, {})} for n in intervals]
    if not any(rows):
        raise BadValueError(f"{path} holds less than a second of video or sound that can be decoded.")
    heard = set().union(*rows)
    levels = {each: np.array([row.get(each, np.nan) for row in rows]) for each in Channel if each in heard}
    shifts_px = np.array([video.shift_px.get(n, 0.0) for n in intervals])
    return Footage(duration_s, levels, shifts_px, video.stills, damaged)


def _decode(
    file: InputContainer, video: _Video, sound: _Sound, path: Path, on_progress: Callable[[float], None]
) -> tuple[float, bool]:
    """Returns the length in seconds, and whether anything was damaged."""
    too_long = BadValueError(f"{path} is longer than the limit of {MAX_HOURS} hours. Keep one meal a file.")
    if (file.duration or 0) / av.time_base > MAX_HOURS * 3600:
        raise too_long
    # A phone adds a second sound track, in a format that only it can decode.
    pictures = [each for each in file.streams.video if each.codec_context][:1]
    tracks = [each for each in file.streams.audio if each.codec_context][:1]
    for stream in pictures:
        stream.codec_context.thread_type = "AUTO"
        if stream.width * stream.height > LARGE_PX:
            stream.codec_context.options = {"skip_loop_filter": "all", "skip_frame": "noref"}
    start_s, damaged = (file.start_time or 0) / av.time_base, False
    ends_s = dict.fromkeys(("video", "audio"), 0.0)
    for packet in file.demux(*pictures, *tracks) if pictures or tracks else ():
        try:
            frames = packet.decode()
        except av.FFmpegError:
            damaged = True
            continue
        for frame in frames:
            assert isinstance(frame, av.VideoFrame | av.AudioFrame)
            kind = packet.stream.type
            # A bare H.264 stream, as some recorders save it, has no time stamps.
            time_s = ends_s[kind] if frame.time is None else max(0.0, frame.time - start_s)
            if time_s > MAX_HOURS * 3600:
                raise too_long
            if isinstance(frame, av.VideoFrame):
                video.add(frame, time_s)
                ends_s[kind] = time_s + 1 / float(pictures[0].guessed_rate or 25)
            else:
                sound.add(frame, time_s)
                ends_s[kind] = time_s + frame.samples / frame.sample_rate
        if packet.pos and file.size:
            on_progress(packet.pos / file.size)
    return max(ends_s.values()), damaged
