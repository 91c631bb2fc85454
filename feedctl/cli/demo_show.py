"""What `feedctl demo` shows. It knows only the daemon's commands, and the simulator's truth."""

import asyncio
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from feedctl.config import load_config
from feedctl.remote.fronts import FRONTS
from feedctl.service.commands import Reach, run_command
from feedctl.service.daemon import Daemon, Front
from feedctl.service.farm import Farm
from feedctl.sim.demo import DemoFarm, SimulatedHost, demo_farm

BAR = 24
ROW_S = 4
LISTEN_S = 15  # before the meal, as a daemon that had been running would have
CLEAR_S = 60  # feed that is still there this long after the meal is waste


@asynccontextmanager
async def _running(demo: DemoFarm, fronts: Sequence[Front]) -> AsyncIterator[Farm]:
    daemon = Daemon(load_config(demo.config), SimulatedHost(), fronts)
    running, ready = asyncio.create_task(daemon.run()), asyncio.create_task(daemon.ready.wait())
    try:
        await asyncio.wait([running, ready], return_when=asyncio.FIRST_COMPLETED)
        if running.done():
            running.result()
        assert daemon.farm
        yield daemon.farm
    finally:
        daemon.stop()
        await running


async def _status(farm: Farm) -> Any:
    return (await run_command(farm, "status", {}, Reach.BOARD))["tanks"]["t1"]


async def show_one_meal(folder: Path, seed: int) -> None:
    async with demo_farm(folder, seed, None) as demo, _running(demo, ()) as farm:
        await asyncio.sleep(LISTEN_S)
        tank, status = demo.rigs["t1"].tank, await _status(farm)
        print(
            f"A simulated tank of {status['fish_count']} bass, fed by the real daemon over virtual serial ports.\n"
            f"The ration is {status['ration_today_g']:.0f} g. The fish want {tank.appetite_g:.0f} g, "
            "which feedctl is not told.\n\n"
            f"time  {'vibration (◆ forecast)':<{BAR}}    µm forecast   screw    fed  camera    sound"
        )
        await run_command(farm, "feed", {"tank": "t1"}, Reach.BOARD)
        top_um, doing = 1.0, None
        while (status := await _status(farm))["meal"]:
            top_um = max(top_um, 1.2 * (status["vibration_um"] or 0), 30 * status["fish_count"])
            if doing != (doing := status["meal"]["doing"]):
                print(f"      {doing}")
            print(_row(status, top_um), flush=True)
            await asyncio.sleep(ROW_S)
        meal = status["last_meal"]
        await asyncio.sleep(CLEAR_S)
        print(
            f"\nWhy it stopped: {meal['reason']}. {meal['why']}\n"
            f"Fed {meal['grams']:.1f} g by the ledger. Left uneaten a minute later: {tank.uneaten_g:.1f} g. "
            f"Appetite met: {tank.eaten_g / tank.appetite_g:.0%}. All simulated."
        )


def _row(status: Any, top_um: float) -> str:
    level_um, forecast_um = status["vibration_um"] or 0, status["forecast_um"]
    bar = list(("█" * round(BAR * level_um / top_um)).ljust(BAR))
    forecast = "" if forecast_um is None else f"{forecast_um:.0f}"
    if forecast_um is not None:
        bar[min(BAR - 1, round(BAR * forecast_um / top_um))] = "◆"
    minutes, seconds = divmod(round(status["meal_s"]), 60)
    return (
        f"{minutes}:{seconds:02}  {''.join(bar)} {level_um:5.0f} {forecast:>8} "
        f"{status['rate_g_s']:3.1f} g/s {status['meal_g']:4.0f} g  "
        f"{status.get('hunger_label') or '':<9} {status.get('audiovisual_label') or ''}"
    )


async def keep_serving(folder: Path, seed: int, port: int) -> None:
    stopping = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with demo_farm(folder, seed, port) as demo, _running(demo, FRONTS) as farm:
        await run_command(farm, "feed", {"tank": "t1"}, Reach.BOARD)
        print(
            f"Three simulated tanks are running. Open http://127.0.0.1:{port}/\n"
            f"or try: feedctl status --config {demo.config}\nCtrl-C ends the demo.",
            flush=True,
        )
        await stopping.wait()
