"""The newest frame of a USB camera, a network camera or a video file."""

import math
import os
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from feedctl.devices.stream import OPEN_S, SILENCE_S, InputState, Stream
from feedctl.errors import FeedctlError
from feedctl.inference.media import Pixels, is_dark

FROZEN_S = 5.0  # longer than from one key frame of a still scene to the next
USB_MODE = {
    # OpenCV would choose uncompressed YUYV, and two cameras that send that do not fit on one USB 2 hub.
    cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*"MJPG"),
    cv2.CAP_PROP_FRAME_WIDTH: 640,
    cv2.CAP_PROP_FRAME_HEIGHT: 480,
    cv2.CAP_PROP_FPS: 10,
}


@dataclass(frozen=True)
class Frame:
    pixels: Pixels  # cut to the region
    taken_s: float  # on the monotonic clock
    first_seen_s: float  # earlier, if the picture has been repeated
    live: bool  # the picture has been seen to change, so the camera did not start out frozen


class Camera(Stream):
    def __init__(self, source: str, region: tuple[float, float, float, float]) -> None:
        """`region` is left, top, right and bottom, as shares of the frame."""
        super().__init__(source)
        self._region = region
        self._usb = source.isdecimal() or source.startswith("/dev/")
        self._file = not self._usb and "://" not in source
        self._wanted = threading.Event()
        self._wanted.set()
        self._newest: Frame | None = None

    def look(self) -> tuple[InputState, Frame | None]:
        """Returns the frame whatever the camera's state, since a person may want to see it."""
        if not self._wanted.is_set():
            self._newest = None
            self._expect_within(OPEN_S)
            self._wanted.set()
        if self.fault:
            return InputState.LOST, None
        if (frame := self._newest) is None:
            return InputState.STARTING, None
        if is_dark(frame.pixels):
            return InputState.DARK, frame
        if frame.taken_s - frame.first_seen_s >= FROZEN_S:
            return InputState.FROZEN, frame
        return (InputState.OK, frame) if frame.live else (InputState.STARTING, None)

    def rest(self) -> None:
        """Stops decoding until the next look. A video stream costs far more than the models do."""
        self._wanted.clear()

    def _read(self) -> None:
        while self._wanted.wait():
            video = self._open()
            try:
                self._follow(video)
            finally:
                video.release()

    def _open(self) -> cv2.VideoCapture:
        if self._usb:
            video = cv2.VideoCapture(
                int(self.source) if self.source.isdecimal() else self.source, cv2.CAP_V4L2
            )
            if not video.isOpened():
                raise FeedctlError(self._why_not_opened())
            for setting, value in USB_MODE.items():
                video.set(setting, value)
        elif self._file and not Path(self.source).exists():
            raise FeedctlError("does not exist")
        else:
            video = cv2.VideoCapture(self.source, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        if not video.isOpened():
            raise FeedctlError("cannot be opened; check its cable, its address and its password")
        return video

    def _why_not_opened(self) -> str:
        """OpenCV gives no cause, so the system is asked."""
        path = f"/dev/video{self.source}" if self.source.isdecimal() else self.source
        try:
            os.close(os.open(path, os.O_RDWR | os.O_NONBLOCK))
        except OSError as error:
            return f"cannot be opened ({error.strerror}); `ls /dev/v4l/by-path` lists the cameras"
        return "is busy, or is not a camera, as a board's video decoder is not; name it by /dev/v4l/by-path"

    def _follow(self, video: cv2.VideoCapture) -> None:
        frame_s = 1 / min(max(video.get(cv2.CAP_PROP_FPS), 1), 60) if self._file else 0
        played = False
        # A USB camera stays open, to keep its exposure. Every frame is taken, or old ones would queue up.
        while self._usb or self._wanted.is_set():
            if not video.grab():
                if self._file and played:
                    return  # the caller opens it again
                if self._usb and not played:
                    raise FeedctlError("opens but sends no picture; it is in use, or its USB hub is too busy")
                raise FeedctlError("stopped sending pictures")
            if self._wanted.is_set() and (decoded := video.retrieve())[0]:
                self._keep(np.asarray(decoded[1], np.uint8))
            played = True
            time.sleep(frame_s)

    def _keep(self, whole: Pixels) -> None:
        (left, top, right, bottom), (height, width, _) = self._region, whole.shape
        rows = slice(math.floor(top * height), math.ceil(bottom * height))
        pixels = whole[rows, math.floor(left * width) : math.ceil(right * width)]
        last, now_s, step = self._newest, time.monotonic(), 1 + len(pixels) // 64
        if last and np.array_equal(last.pixels[::step, ::step], pixels[::step, ::step]):
            self._newest = replace(last, taken_s=now_s)
        else:
            self._newest = Frame(pixels, now_s, now_s, live=last is not None)
        self._expect_within(SILENCE_S)
