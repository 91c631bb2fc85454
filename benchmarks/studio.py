"""A virtual camera and microphone in a process of their own, which gives way to every other.

They play two seconds of a simulated meal round and round: 640×480 Motion JPEG at the ten frames a second that
feedctl asks of a USB camera, and sound at 48 kHz.
"""

import asyncio
import itertools
import os
import signal
import sys
from pathlib import Path
from typing import Self

from benchmarks import ROOT
from benchmarks.figures import SEED
from feedctl.control.meal_plan import TICK_S

LOOP_TICKS = 20
RATE_HZ = 48_000


class Studio:
    async def start(self, pipe: Path) -> Self:
        self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", __name__, pipe), cwd=ROOT, stdout=asyncio.subprocess.PIPE
        )
        url = (await self._process.stdout.readline()).decode().strip()
        self.keys = {
            "camera": {"source": url, "region": [0, 0, 1, 1]},
            "microphone": {"device": str(pipe)},
        }  # of a tank's config
        return self

    def hang(self, hung: bool) -> None:
        self._process.send_signal(signal.SIGSTOP if hung else signal.SIGCONT)

    async def close(self) -> None:
        self._process.kill()
        await self._process.wait()


async def play(pipe: Path) -> None:
    from feedctl.sim.frames import FrameRenderer
    from feedctl.sim.look import Look, Voice
    from feedctl.sim.media import VirtualCamera, VirtualMicrophone
    from feedctl.sim.scene import Scene
    from feedctl.sim.sound import SoundRenderer

    frames, sound = FrameRenderer(Look.draw(SEED)), SoundRenderer(Voice.draw(SEED), RATE_HZ)
    scenes = [Scene(tick * TICK_S, 0.7, 0.5, pellets=20, landing_per_s=10) for tick in range(LOOP_TICKS)]
    moments = [(frames.render(scene), sound.render(scene)) for scene in scenes]
    camera, microphone = VirtualCamera(), VirtualMicrophone(pipe, RATE_HZ)
    print(await camera.start(), flush=True)
    os.nice(10)
    loop, parent = asyncio.get_running_loop(), os.getppid()
    for frame, samples in itertools.cycle(moments):
        await asyncio.sleep(TICK_S - loop.time() % TICK_S)
        microphone.play(samples)
        if camera.viewers:
            camera.show(frame)
        if os.getppid() != parent:
            return


if __name__ == "__main__":
    asyncio.run(play(Path(sys.argv[1])))
