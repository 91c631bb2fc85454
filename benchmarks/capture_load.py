"""The daemon with a camera and a microphone, in real time: its memory, its CPU, and its ticks under faults.

The camera is 640×480 Motion JPEG over HTTP and the microphone is a pipe. Both are virtual, as are the float and
the feeder, and their work is not counted.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil

from feedctl.cli.common import print_table
from feedctl.sim.devices import VirtualScrew
from feedctl.sim.line import Line, Pty
from feedctl.sim.look import Look, Voice
from feedctl.sim.media import VirtualMedia
from feedctl.sim.rig import Rig
from feedctl.sim.scene import scene_of
from feedctl.sim.tank import Stock, Tank

CONFIG = """
timezone = "UTC"
state_dir = "state"
page.enabled = false
[tanks.t1]
species = "largemouth-bass"
fish_count = 100
fish_weight_g = 300
pellet_mm = 5
meals = []
policy = "timer"
vibration.port = "float"
feeder = {{ port = "feeder", full_speed_g_s = 5.0 }}
camera.source = "{camera}"
microphone.device = "{microphone}"
"""


async def measure(title, seconds, daemon, polls_s):
    def cpu_s():
        times = [each.cpu_times() for each in (daemon, *daemon.children())]
        return sum(t.user + t.system + t.children_user + t.children_system for t in times)

    before_s, first = cpu_s(), len(polls_s)
    await asyncio.sleep(seconds)
    memory = [each.memory_full_info() for each in (daemon, *daemon.children())]
    megabytes = (f"{sum(getattr(each, kind) for each in memory) / 1e6:.0f}" for kind in ("rss", "pss"))
    longest_ms = 1000 * np.diff(polls_s[first:]).max()
    return [title, f"{(cpu_s() - before_s) / seconds:.1%}", *megabytes, f"{longest_ms:.0f}"]


async def main(folder):
    rig, polls_s = Rig(lambda: Tank(Stock(100, 300, 5, 600), 1), VirtualScrew()), []
    ports = [Pty(folder / "float", Line(rig.sensors[0])), Pty(folder / "feeder", Line(rig.feeder))]
    async with VirtualMedia(folder, Look.draw(-1), Voice.draw(-1), (640, 480)) as media:

        def on_step(tank, now_s, dropped_g):
            media.show(scene_of(tank, now_s, dropped_g))

        def sample(read=rig.sensors[0].sample):
            polls_s.append(asyncio.get_running_loop().time())
            return read()

        rig.on_step, rig.sensors[0].sample = on_step, sample
        (config := folder / "feedctl.toml").write_text(CONFIG.format(**media.setup.model_dump()))

        def feedctl(*words):
            return asyncio.create_subprocess_exec(sys.executable, "-m", "feedctl", *words, "--config", config)

        process = await feedctl("run")
        daemon = psutil.Process(process.pid)
        try:
            await asyncio.sleep(15)
            rows = [await measure("between meals", 60, daemon, polls_s)]
            await (await feedctl("feed", "t1")).wait()
            rows.append(await measure("in a meal", 30, daemon, polls_s))
            media.camera.hung = True
            media.microphone.unplug()
            rows.append(await measure("camera hung, microphone gone", 15, daemon, polls_s))
            media.camera.hung = False
            media.microphone.plug_in()
            rows.append(await measure("both coming back", 20, daemon, polls_s))
        finally:
            process.terminate()
            await process.wait()
    for port in ports:
        port.unplug()
    print_table(["", "Of a core", "RSS, MB", "PSS, MB", "Longest tick, ms"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
