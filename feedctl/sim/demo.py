"""A small simulated farm on virtual serial ports, and the config that describes it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from feedctl.config.devices import ProbeConfig
from feedctl.control.quantities import Quantity
from feedctl.service.host import Host
from feedctl.sim.devices import VirtualDevice, VirtualProbe, VirtualScrew
from feedctl.sim.line import Line, Pty
from feedctl.sim.look import Look, Voice
from feedctl.sim.rig import Rig
from feedctl.sim.scene import Scene, scene_of
from feedctl.sim.tank import Stock, Tank

STOCKS = {"t1": Stock(40, 150, 5, 110), "t2": Stock(60, 50, 3, 85), "t3": Stock(25, 300, 7, 60)}
HUNGRY_AFTER_S = 90  # so that a newcomer need not wait hours to feed again

FARM = """\
timezone = "UTC"
state_dir = "state"
page = {{ enabled = {page}, port = {port} }}
probes.loop = {{ preset = "renke-rs-ldo", port = "probe" }}
"""
TANK = """
[tanks.{name}]
species = "largemouth-bass"
fish_count = {stock.fish_count}
fish_weight_g = {stock.fish_weight_g}
pellet_mm = {stock.pellet_mm}
meals = []
gap_min = 2
max_daily_g = 2000
hopper_g = 5000
probes = ["loop"]
vibration.port = "{name}-float"
feeder = {{ port = "{name}-feeder", full_speed_g_s = 5.0 }}
"""
SENSES = """\
camera.source = "{setup.camera}"
camera.region = [0, 0, 1, 1]
microphone.device = "./microphone.wav"
models = {{ hunger = "active", audiovisual = "active" }}
"""


class SimulatedHost(Host):
    """Its wall clock keeps pace with the event loop's, however fast that runs."""

    def __init__(self) -> None:
        self._steady_s = asyncio.get_running_loop().time
        self._offset_s = time.time() - self._steady_s()

    def wall_s(self) -> float:
        return self._offset_s + self._steady_s()

    def synchronised(self) -> bool:
        return True


@dataclass(frozen=True)
class DemoFarm:
    config: Path
    rigs: dict[str, Rig]


def _show(show: Callable[[Scene], None], tank: Tank, now_s: float, dropped_g: float) -> None:
    show(scene_of(tank, now_s, dropped_g))


@asynccontextmanager
async def demo_farm(folder: Path, seed: int, page_port: int | None) -> AsyncIterator[DemoFarm]:
    """One tank, or with a page, three. With the extra `demo`, the first has a camera and a microphone."""
    async with AsyncExitStack() as stack:

        def plug(name: str, device: VirtualDevice, baud: int) -> None:
            stack.callback(Pty(folder / name, Line(device, baud=baud)).unplug)

        probe = ProbeConfig.model_validate({"preset": "renke-rs-ldo", "port": "probe"})
        water = {Quantity.OXYGEN: 6.8, Quantity.SATURATION: 86, Quantity.WATER_TEMP: 27.5}
        plug("probe", VirtualProbe(probe, water), probe.baud)
        text = FARM.format(page=str(bool(page_port)).lower(), port=page_port or 1)
        rigs = {}
        for index, (name, stock) in enumerate(list(STOCKS.items())[: None if page_port else 1]):
            rig = rigs[name] = Rig(partial(Tank, stock, seed + index), VirtualScrew(), HUNGRY_AFTER_S)
            plug(f"{name}-float", rig.sensors[0], 9600)
            plug(f"{name}-feeder", rig.feeder, 115200)
            text += TANK.format(name=name, stock=stock)
            if not index and find_spec("cv2"):
                from feedctl.sim.media import VirtualMedia

                media = await stack.enter_async_context(
                    VirtualMedia(folder, Look.draw(seed), Voice.draw(seed))
                )
                text += SENSES.format(setup=media.setup)
                rig.on_step = partial(_show, media.show)
        config = folder / "feedctl.toml"
        config.write_text(text, "utf-8")
        yield DemoFarm(config, rigs)
