"""The newest frame and the motion of a USB camera, a network camera or a video file, and its sound if it has any."""

import errno
import math
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from feedctl.control.activity.channels import Levels
from feedctl.control.activity.motion import FRAME_GAP_S, MotionMeter
from feedctl.devices.media import Region, Scaler, mono, open_file
from feedctl.devices.stream import OPEN_S, SILENCE_S, InputState, Stream
from feedctl.errors import FeedctlError
from feedctl.inference.media import Pixels, Sound, is_dark
from feedctl.inference.motion import MotionHistory

FROZEN_S = 5.0  # longer than from one key frame of a still scene to the next
LONGEST_PX = 640  # of the frame that the models, the recordings and the page get
STILL_EVERY_S = 0.25  # from one request to the next, for a camera that serves single pictures
USB_MODE = {"video_size": "640x480", "framerate": "10"}
# By default FFmpeg studies a stream for seconds before it gives a frame, and loses pieces of it over UDP.
NETWORK = {"analyzeduration": "300000", "fpsprobesize": "0", "rtsp_flags": "prefer_tcp"}
_LIST_CAMERAS = "`ls /dev/v4l/by-path` lists the cameras"
_USB_FAULTS = {
    errno.EBUSY: "is in use by another program or tank",
    errno.ENOSPC: "opens but sends no picture, as its USB hub is too busy",
    errno.ENOTTY: f"is not a camera; {_LIST_CAMERAS}",
    errno.ENODEV: f"is not a camera, as a board's video decoder is not; {_LIST_CAMERAS}",
}


@dataclass(frozen=True)
class Frame:
    pixels: Pixels  # cut to the region
    taken_s: float  # on the monotonic clock


@dataclass(frozen=True)
class _Decoded:
    frame: av.VideoFrame
    grey: Pixels
    taken_s: float
    first_seen_s: float  # earlier, if the picture has been repeated
    live: bool  # the picture has been seen to change, so the camera did not start out frozen


class Camera(Stream):
    def __init__(self, source: str, region: Region, sound: SimpleQueue[Sound | str] | None = None) -> None:
        """`sound` is given the stream's sound as it comes, or the words for why there is none."""
        super().__init__(source)
        self._usb = source.isdecimal() or source.startswith("/dev/")
        self._file = not self._usb and "://" not in source
        self._sound = sound
        self._meter, self._for_meter, self._for_look = MotionMeter(), Scaler(region), Scaler(region)
        self.motion = MotionHistory()
        self._wanted = threading.Event()
        self._wanted.set()
        self._newest: _Decoded | None = None

    def look(self) -> tuple[InputState, Frame | None]:
        """Returns the frame whatever the camera's state, since a person may want to see it."""
        if not self._wanted.is_set():
            self._newest = None
            self._expect_within(OPEN_S)
            self._wanted.set()
        if self.fault:
            return InputState.LOST, None
        if (newest := self._newest) is None:
            return InputState.STARTING, None
        frame = Frame(self._for_look.bgr(newest.frame, LONGEST_PX), newest.taken_s)
        if is_dark(frame.pixels):
            return InputState.DARK, frame
        if newest.taken_s - newest.first_seen_s >= FROZEN_S:
            return InputState.FROZEN, frame
        return (InputState.OK, frame) if newest.live else (InputState.STARTING, None)

    def whole_picture(self) -> Pixels | None:
        """For a person to draw the region on."""
        newest = self._newest
        return Scaler().bgr(newest.frame, LONGEST_PX) if newest else None

    def levels(self) -> Levels:
        """The motion since the last call."""
        return self._meter.take()

    def rest(self) -> None:
        """Stops decoding until the next look. A video stream costs far more than the models do."""
        self._wanted.clear()

    def _read(self) -> None:
        while self._sound or self._wanted.wait():
            opened_s = time.monotonic()
            with self._open() as stream:
                if not stream.streams.video:
                    raise FeedctlError("sends no pictures")
                packets = self._follow(stream)
            if packets is None:
                continue
            if not packets or (packets > 1 and not self._file):
                raise FeedctlError("stopped sending pictures")
            # A file is played round and round, and an address that gives one picture is asked again.
            time.sleep(max(0.0, opened_s + STILL_EVERY_S - time.monotonic()))

    def _open(self) -> InputContainer:
        if self._file and not Path(self.source).exists():
            raise FeedctlError("does not exist")
        try:
            if self._usb:
                return self._open_usb()
            if self._file:
                return open_file(Path(self.source))
            return av.open(self.source, "r", options=NETWORK, timeout=OPEN_S, metadata_errors="ignore")
        except av.FFmpegError as error:  # its whole text would hold the address, password and all
            advice = _LIST_CAMERAS if self._usb else "check its cable, its address and its password"
            fault = _USB_FAULTS.get(error.errno or 0) if self._usb else None
            raise FeedctlError(fault or f"cannot be opened ({error.strerror}); {advice}") from None

    def _open_usb(self) -> InputContainer:
        path = f"/dev/video{self.source}" if self.source.isdecimal() else self.source
        try:  # two cameras that send uncompressed frames do not fit on one USB 2 hub
            return av.open(path, "r", "v4l2", options=USB_MODE | {"input_format": "mjpeg"})
        except av.error.ArgumentError:
            return av.open(path, "r", "v4l2", options=USB_MODE)

    def _follow(self, stream: InputContainer) -> int | None:
        """Returns how many pictures came before the stream ended, or None when it was left to rest."""
        video, tracks = stream.streams.video[0], stream.streams.audio[:1] if self._sound else ()
        if self._sound and not tracks:
            self._sound.put(
                "sends no sound; switch its microphone on, or take `sound = true` out of the config"
            )
        video.codec_context.thread_count = 1
        # Where each frame stands alone, as in Motion JPEG, unwanted ones need no decoding, and none has a true time.
        alone = video.codec_context.codec.intra_only
        opened_s, kept_s, packets, broken = time.monotonic(), -math.inf, 0, False
        for packet in self._until_closed(stream.demux(video, *tracks)):
            is_video = packet.stream.type == "video"
            packets += is_video and packet.size > 0
            if self._file and is_video:
                time.sleep(max(0.0, opened_s + packets / float(video.guessed_rate or 25) - time.monotonic()))
            if is_video and not self._wanted.is_set():
                if not (self._usb or tracks):  # a USB camera stays open, to keep its exposure
                    return None
                broken = True
                continue
            if is_video:
                broken = broken and not (alone or packet.is_keyframe)
                if broken or (alone and time.monotonic() - kept_s < FRAME_GAP_S):
                    continue
            try:
                frames = packet.decode()
            except av.FFmpegError:  # one damaged frame; a stream of nothing else falls silent
                continue
            for frame in frames:
                if isinstance(frame, av.AudioFrame) and self._sound:
                    self._sound.put(Sound(mono(frame), frame.sample_rate))
                elif isinstance(frame, av.VideoFrame):
                    time_s = time.monotonic() if alone or frame.time is None else frame.time
                    if abs(time_s - kept_s) >= FRAME_GAP_S:
                        self._keep(frame, kept_s := time_s)
        return packets

    def _until_closed(self, packets: "Iterator[av.Packet[Any]]") -> "Iterator[av.Packet[Any]]":
        """A server that hangs up after a picture, without having given its length, counts as an error too."""
        try:
            yield from packets
        except av.FFmpegError as error:
            if self._usb and error.errno in _USB_FAULTS:
                raise FeedctlError(_USB_FAULTS[error.errno]) from error

    def _keep(self, frame: av.VideoFrame, time_s: float) -> None:
        last, now_s, grey = self._newest, time.monotonic(), self._for_meter.grey(frame)
        self._meter.add(grey, time_s)
        self.motion.add(Scaler.upright(grey, frame), time_s)
        if last and np.array_equal(last.grey, grey):
            self._newest = replace(last, taken_s=now_s)
        else:
            self._newest = _Decoded(frame, grey, now_s, now_s, live=last is not None)
        self._expect_within(SILENCE_S)
