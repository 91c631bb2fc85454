"""Video and sound as a phone or a network camera would make them, of fish that swim faster when they feed."""

import asyncio
import math
from contextlib import asynccontextmanager, suppress

import av
import numpy as np

RATE_HZ = 16_000


class Shoal:
    """Dark fish before a textured background. `speed` is 1 at rest."""

    def __init__(self, size_px=(96, 64), seed=0):
        self.size_px, self.rng = size_px, np.random.default_rng(seed)
        self._background = self.rng.uniform(110, 190, (40, 56)).repeat(2, 0).repeat(2, 1)
        self._places = self.rng.random((30, 2)) * (64, 96)
        self._headings = self.rng.uniform(0, 2 * np.pi, 30)

    def frame(self, speed, gap_s=0.1, pan_px=0):
        self._headings += self.rng.normal(0, 0.2, 30)
        steps = np.column_stack([np.sin(self._headings), np.cos(self._headings)])
        self._places = (self._places + 4 * speed * gap_s * steps) % (64, 96)
        rows, columns = (
            np.exp(-((np.arange(n) - x[:, None]) ** 2) / 8)
            for n, x in zip((64, 96), self._places.T, strict=True)
        )
        grey = np.roll(self._background[:64, :96] * np.exp(-rows.T @ columns), pan_px, axis=1)
        grey = (grey + self.rng.normal(0, 0.7, grey.shape)).clip(0, 255).astype(np.uint8)
        frame = av.VideoFrame.from_ndarray(grey, "gray")
        return frame.reformat(*self.size_px, "bgr24").to_ndarray()


def bursts(seconds, per_s, band_hz, rng, rate_hz=RATE_HZ):
    """A loud hum and a hiss, and so many strikes a second in the band."""
    count = round(seconds * rate_hz)
    time_s, hz = np.arange(count) / rate_hz, np.fft.rfftfreq(count, 1 / rate_hz)
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=count)) * ((band_hz[0] < hz) & (hz < band_hz[1])), count)
    envelope, decay = np.zeros(count + rate_hz), np.exp(-np.arange(rate_hz // 20) / (0.01 * rate_hz))
    for start in rng.integers(count, size=rng.poisson(per_s * seconds)):
        envelope[start : start + len(decay)] += decay
    steady = 0.2 * np.sin(2 * np.pi * 100 * time_s) + rng.normal(0, 0.002, count)
    return (steady + 0.08 * envelope[:count] * noise / noise.std()).astype(np.float32)


def write(target, frames=(), sound=None, *, codec="libx264", fps=10, rotation=0, container=None, **options):
    """`frames` are BGR pictures, and `sound` is samples at `RATE_HZ`. The codec of the sound follows the suffix."""
    frames = iter(frames)
    first = next(frames, None)
    with av.open(target if container else str(target), "w", container) as file:
        if first is not None:
            tuning = {"preset": "ultrafast", "x265-params": "log-level=none"} | options
            video = file.add_stream(codec, fps, tuning)
            video.height, video.width, _ = first.shape
            video.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            if rotation:
                video.set_display_rotation(rotation)
        if sound is not None:
            track = file.add_stream("aac" if container else file.default_audio_codec, RATE_HZ, layout="mono")
            samples = av.AudioFrame.from_ndarray(sound[None], "flt", "mono")
            samples.sample_rate, samples.pts = RATE_HZ, 0
        packets = [*track.encode(samples), *track.encode(None)] if sound is not None else []
        if first is not None:
            for frame in (first, *frames):
                packets += video.encode(av.VideoFrame.from_ndarray(frame, "bgr24"))
            packets += video.encode(None)
        file.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return target


@asynccontextmanager
async def serving(content_type, body, seconds=0.0):
    """An address on loopback that answers each request with `body()`, spread over `seconds`."""

    async def answer(reader, writer):
        with suppress(OSError, EOFError, asyncio.CancelledError):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(f"HTTP/1.0 200 OK\r\nContent-Type: {content_type}\r\n\r\n".encode())
            data, pieces, started_s = body(), max(1, round(20 * seconds)), asyncio.get_running_loop().time()
            size = math.ceil(len(data) / pieces)
            for piece in range(pieces):
                await asyncio.sleep(started_s + piece / 20 - asyncio.get_running_loop().time())
                writer.write(data[piece * size : (piece + 1) * size])
                await writer.drain()
        writer.close()

    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/picture"
    finally:
        server.close()
