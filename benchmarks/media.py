"""What a camera's stream costs in a meal, and how fast `replay` reads a phone's video."""

import asyncio
import io
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from benchmarks.figures import SEED, Effort, heading, show
from benchmarks.shell import Call, cost_of
from feedctl.service.capture.protocol import Setup
from feedctl.service.capture.supervisor import CaptureSupervisor, Pace
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.look import Look
from feedctl.sim.scene import Scene
from footage_files import bursts, serving, write
from harness import in_real_time, until

CLIP_S = 2  # is encoded, and then repeated
PHONES = {"H.264": ("libx264", "17M"), "HEVC": ("libx265", "8M")}  # 1080p at 30 frames a second


def frames(size_px: tuple[int, int], fps: int) -> list[np.ndarray]:
    camera = FrameRenderer(Look.draw(SEED), size_px)
    return [camera.render(Scene(n / fps, 0.7, 0.5, pellets=20)) for n in range(CLIP_S * fps)]


def repeat(clip: Path, target: Path | io.BytesIO, seconds: int, container: str) -> None:
    with av.open(target, "w", container) as file, av.open(clip) as first:
        copies = [file.add_stream_from_template(stream) for stream in first.streams]
        for turn in range(seconds // CLIP_S):
            with av.open(clip) as source:
                for packet in source.demux():
                    if packet.size and (
                        packet.stream.type == "video" or 0 <= packet.pts * packet.time_base < CLIP_S
                    ):
                        shift = round(turn * CLIP_S / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = copies[packet.stream.index]
                        file.mux(packet)


async def sensing_pct(address: str, seconds: int, **more: bool) -> tuple[float, float]:
    """The capture process's share of a core, and its megabytes."""
    supervisor = CaptureSupervisor("t1", Setup(camera=address, **more))
    supervisor.set_pace(Pace.FEEDING)
    task = asyncio.create_task(supervisor.run())
    await until(lambda: supervisor.latest.levels, 60)
    process = psutil.Process(supervisor.pid)
    before_s = sum(process.cpu_times()[:2])
    await asyncio.sleep(seconds)
    assert supervisor.latest.levels and not supervisor.restarts, supervisor.latest
    figures = 100 * (sum(process.cpu_times()[:2]) - before_s) / seconds, process.memory_info().rss / 1e6
    task.cancel()
    await asyncio.wait([task])
    return figures


@in_real_time
async def run(folder: Path, effort: Effort) -> None:
    heading("The capture process in a meal, on a 640×480 stream: decoding, levels and both models")
    seconds, sound = effort.pick(20, 2), bursts(CLIP_S, 20, (2000, 6000), np.random.default_rng(-SEED))
    length_s, pictures = seconds + 20, frames((640, 480), 25)
    jpegs = [cv2.imencode(".jpg", each, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes() for each in pictures]
    part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"
    mjpeg = b"".join(part % (len(jpeg), jpeg) for jpeg in jpegs) * (length_s // CLIP_S)

    def h264(fps: int, bit_rate: str, sound: np.ndarray | None = None) -> bytes:
        options = {"preset": "veryfast", "b": bit_rate, "bf": "0"}
        clip = write(folder / "camera.mp4", frames((640, 480), fps), sound, fps=fps, **options)
        repeat(clip, stream := io.BytesIO(), length_s, "mpegts")
        return stream.getvalue()

    streams = {
        "Motion JPEG, 25 frames a second": ("multipart/x-mixed-replace; boundary=frame", mjpeg, False),
        "H.264, 10 frames a second": ("video/mp2t", h264(10, "400k"), False),
        "H.264, 25 frames a second, with its sound": ("video/mp2t", h264(25, "1M", sound), True),
    }
    for name, (content_type, data, has_sound) in streams.items():
        async with serving(content_type, lambda data=data: data, length_s) as address:
            pct, megabytes = await sensing_pct(address, seconds, camera_sound=has_sound)
        show(name, pct, "%", at_most=3, note=f"of a core; {megabytes:.0f} MB")

    seconds = effort.pick(120, 4)
    heading(f"`feedctl replay` of {seconds} s of rotated 1080p with sound, start-up and picture included")
    pictures = frames(effort.pick((1920, 1080), (320, 180)), 30)
    for name, (codec, bit_rate) in PHONES.items():
        clip = write(
            folder / "clip.mp4",
            pictures,
            sound,
            codec=codec,
            fps=30,
            rotation=-90,
            preset="veryfast",
            b=bit_rate,
        )
        repeat(clip, folder / "meal.mp4", seconds, "mp4")
        cost = await cost_of(Call("replay meal.mp4"), folder)
        mbit_s = 8e-6 * (folder / "meal.mp4").stat().st_size / seconds
        note = f"{seconds / cost.cpu_s:.1f} × by CPU time; {cost.peak_bytes / 1e6:.0f} MB"
        show(
            f"{name} at {mbit_s:.0f} Mbit/s, against real time",
            seconds / cost.wall_s,
            "×",
            at_least=5,
            note=note,
        )
