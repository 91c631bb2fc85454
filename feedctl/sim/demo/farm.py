"""A small simulated farm on virtual serial ports, and the config that describes it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from feedctl.config import load_config
from feedctl.config.devices import ProbeConfig
from feedctl.control.quantities import Quantity
from feedctl.sim.demo import history
from feedctl.sim.devices import VirtualDevice, VirtualProbe, VirtualScrew
from feedctl.sim.line import Line, Pty
from feedctl.sim.look import Look, Voice
from feedctl.sim.rig import Rig
from feedctl.sim.scene import Scene, scene_of
from feedctl.sim.tank import Stock, Tank

STOCK = Stock(40, 150, 5, 110)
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
{own}
gap_min = 2
max_daily_g = 2000
hopper_g = 5000
probes = ["loop"]
vibration.port = "{name}-float"
feeder = {{ port = "{name}-feeder", full_speed_g_s = 5.0 }}
"""
ALONE = {
    "t1": f"fish_count = {STOCK.fish_count}\nfish_weight_g = {STOCK.fish_weight_g}\n"
    f"pellet_mm = {STOCK.pellet_mm}\nmeals = []"
}
FEEDS = """\
feeds."Starter 3 mm" = { pellet_mm = 3, price_per_kg = 2.1 }
feeds."Grower 5 mm" = { pellet_mm = 5, price_per_kg = 1.8 }
feeds."Finisher 7 mm" = { pellet_mm = 7, price_per_kg = 1.6 }
"""
WITH_A_PAST = {  # as they were when it began
    name: f'fish_count = {count}\nfish_weight_g = {weight_g}\nfeed = "{feed}"\nmeals = ["08:00", "16:00"]'
    for name, count, weight_g, feed in [
        ("t1", 60, 100, "Grower 5 mm"),
        ("t2", 120, 30, "Starter 3 mm"),
        ("t3", 50, 240, "Finisher 7 mm"),
    ]
}
SENSES = """\
camera.source = "{setup.camera}"
camera.region = [0, 0, 1, 1]
microphone.device = "./microphone.wav"
models = {{ hunger = "active", audiovisual = "active" }}
"""


@dataclass(frozen=True)
class DemoFarm:
    config: Path
    rigs: dict[str, Rig]


def _show(show: Callable[[Scene], None], tank: Tank, now_s: float, dropped_g: float) -> None:
    show(scene_of(tank, now_s, dropped_g))


@asynccontextmanager
async def demo_farm(folder: Path, seed: int, page_port: int | None) -> AsyncIterator[DemoFarm]:
    """One tank, or with a page, three with a past. With the extra `demo`, t1 has a camera and a microphone."""
    async with AsyncExitStack() as stack:

        def plug(name: str, device: VirtualDevice, baud: int) -> None:
            stack.callback(Pty(folder / name, Line(device, baud=baud)).unplug)

        probe = ProbeConfig.model_validate({"preset": "renke-rs-ldo", "port": "probe"})
        plug("probe", VirtualProbe(probe, history.WATER | {Quantity.SATURATION: 86}), probe.baud)
        text = FARM.format(page=str(bool(page_port)).lower(), port=page_port or 1) + FEEDS * bool(page_port)
        media = None
        for name, own in (WITH_A_PAST if page_port else ALONE).items():
            text += TANK.format(name=name, own=own)
            if name == "t1" and find_spec("cv2"):
                from feedctl.sim.media import VirtualMedia

                media = await stack.enter_async_context(
                    VirtualMedia(folder, Look.draw(seed), Voice.draw(seed))
                )
                text += SENSES.format(setup=media.setup)
        config = folder / "feedctl.toml"
        config.write_text(text, "utf-8")
        stocks, rigs = {"t1": STOCK}, {}
        if page_port:
            stocks = await asyncio.to_thread(history.live_through, load_config(config), seed, time.time())
        for index, (name, stock) in enumerate(stocks.items()):
            rig = rigs[name] = Rig(partial(Tank, stock, seed + index), VirtualScrew(), HUNGRY_AFTER_S)
            plug(f"{name}-float", rig.sensors[0], 9600)
            plug(f"{name}-feeder", rig.feeder, 115200)
        if media:
            rigs["t1"].on_step = partial(_show, media.show)
        yield DemoFarm(config, rigs)
