"""A virtual network camera and microphone, which the capture process reads as it would real ones."""

import asyncio
import fcntl
import os
import struct
import termios
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import cv2

from feedctl.inference.media import Pixels
from feedctl.inference.session import Floats
from feedctl.service.capture.protocol import Setup
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.look import Look, Voice
from feedctl.sim.scene import Scene
from feedctl.sim.sound import SoundRenderer

TICKS_A_FRAME = 4
_BACKLOG_BYTES = 2**17  # a reader that is further behind misses what comes next


class VirtualCamera:
    """Motion JPEG over HTTP, on loopback."""

    def __init__(self) -> None:
        self.hung = False  # keeps its connections and sends nothing
        self.viewers: set[asyncio.StreamWriter] = set()

    async def start(self) -> str:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/tank.mjpg"

    def show(self, frame: Pixels) -> None:
        jpeg = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
        part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
        for viewer in self.viewers:
            if (
                not (self.hung or viewer.is_closing())
                and viewer.transport.get_write_buffer_size() < _BACKLOG_BYTES
            ):
                viewer.write(part)

    def close(self) -> None:
        self._server.close()
        for viewer in self.viewers:
            viewer.transport.abort()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(
                b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"
            )
            self.viewers.add(writer)
            await reader.read(1)
        self.viewers.discard(writer)
        writer.close()


class VirtualMicrophone:
    """16-bit WAV down a named pipe, as `arecord` or `ffmpeg` would write it."""

    def __init__(self, path: Path, rate_hz: int) -> None:
        self.path = path.absolute()
        layout = struct.pack("<IHHIIHH", 16, 1, 1, rate_hz, 2 * rate_hz, 2, 16)
        self._header = b"RIFF\xff\xff\xff\x7fWAVEfmt " + layout + b"data\x00\x00\xff\x7f"
        self._pipe: int | None = None
        self._unsent = b""
        self.plug_in()

    def plug_in(self) -> None:
        os.mkfifo(self.path, 0o600)

    def unplug(self) -> None:
        self.path.unlink(missing_ok=True)
        self._hang_up()

    def play(self, samples: Floats) -> None:
        try:
            if self._pipe is None:
                self._pipe, self._unsent = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK), self._header
            if len(self._unsent) < _BACKLOG_BYTES:
                self._unsent += (samples * 32767).round().astype("<i2").tobytes()
            self._unsent = self._unsent[os.write(self._pipe, self._unsent) :]
        except BlockingIOError:
            pass
        except OSError:  # nobody is listening
            self._hang_up()

    def wait_until_read(self, limit_s: float = 1.0) -> None:
        """Blocks until the reader has all but the last moment of the sound."""
        end_s = time.monotonic() + limit_s
        while self._pipe is not None and time.monotonic() < end_s:
            if (
                struct.unpack("i", fcntl.ioctl(self._pipe, termios.FIONREAD, bytes(4)))[0]
                < _BACKLOG_BYTES // 8
            ):
                return
            time.sleep(0.001)

    def _hang_up(self) -> None:
        if self._pipe is not None:
            os.close(self._pipe)
        self._pipe = None


class VirtualMedia:
    """Both devices over one simulated tank. Enter it, hand `setup` to the daemon, and `show` every tick."""

    def __init__(self, folder: Path, look: Look, voice: Voice, size_px: tuple[int, int] = (256, 192)) -> None:
        self._frames, self._sound = FrameRenderer(look, size_px), SoundRenderer(voice)
        self.camera = VirtualCamera()
        self.microphone = VirtualMicrophone(folder / "microphone.wav", self._sound.rate_hz)
        self._ticks = 0

    async def __aenter__(self) -> Self:
        self.setup = Setup(camera=await self.camera.start(), microphone=str(self.microphone.path))
        return self

    async def __aexit__(self, *_: object) -> None:
        self.camera.close()
        self.microphone.unplug()

    def show(self, scene: Scene) -> None:
        self._ticks += 1
        self.microphone.play(self._sound.render(scene))
        if self.camera.viewers and self._ticks % TICKS_A_FRAME == 0:
            self.camera.show(self._frames.render(scene))
