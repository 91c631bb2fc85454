"""What `feedctl demo` shows. It knows only the daemon's commands, and the simulator's truth."""

import asyncio
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from feedctl.cli.logs import set_up_logs
from feedctl.config import load_config
from feedctl.remote.adapters import ADAPTERS
from feedctl.service.commands import Origin, run_command
from feedctl.service.commands.base import RefusedError
from feedctl.service.daemon import Adapter, Daemon
from feedctl.service.farm import Farm
from feedctl.sim.clock import SimulatedHost
from feedctl.sim.demo.farm import DemoFarm, demo_farm
from feedctl.sim.demo.history import DAYS, SICK_TANK
from feedctl.sim.trials import WASTE_AFTER_S

BLOCKS = "▁▂▃▄▅▆▇█"
ROW_S = 15  # a character a second
LISTEN_S = 15  # before the meal, as a daemon that had been running would have


@asynccontextmanager
async def _running(demo: DemoFarm, adapters: Sequence[Adapter]) -> AsyncIterator[Farm]:
    daemon = Daemon(load_config(demo.config), SimulatedHost(), adapters)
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
    return (await run_command(farm, "status", {}, Origin.BOARD))["tanks"]["t1"]


async def show_one_meal(folder: Path, seed: int) -> None:
    async with demo_farm(folder, seed, None) as demo, _running(demo, ()) as farm:
        await asyncio.sleep(LISTEN_S)
        tank, status = demo.rigs["t1"].tank, await _status(farm)
        modes = ", ".join(f"{name} {model['mode']}" for name, model in status["models"].items())
        print(
            f"A simulated tank of {status['fish_count']} bass, fed by the real daemon over virtual serial ports.\n"
            f"The ration is {status['ration_today_g']:.0f} g. The fish want {tank.appetite_g:.0f} g, "
            "which feedctl is not told.\n"
            f"Models: {modes}.\n\n"
            f"time  {'vibration':<{ROW_S}} {'5 s forecast':<{ROW_S}} {'screw':<{ROW_S}}   fed  camera   sound"
        )
        await run_command(farm, "feed", {"tank": "t1"}, Origin.BOARD)
        seconds: list[Any] = []
        doing = None
        while (status := await _status(farm))["meal"]:
            seconds.append(status)
            if len(seconds) % ROW_S == 0:
                print(_row(seconds), flush=True)
                if doing != (doing := status["meal"]["doing"]):
                    print(f"        {doing}")
            await asyncio.sleep(1)
        meal = status["last_meal"]
        await asyncio.sleep(WASTE_AFTER_S)
        print(
            f"\nWhy it stopped: {meal['reason']}. {meal['why']}\n"
            f"Fed {meal['grams']:.1f} g by the ledger. Left uneaten a minute later: {tank.uneaten_g:.1f} g. "
            f"Appetite met: {tank.eaten_g / tank.appetite_g:.0%}. All simulated."
        )


def _row(seconds: list[Any]) -> str:
    """Draws the last seconds, scaled to the highest level so far."""
    row, top_um = seconds[-ROW_S:], max(second["vibration_um"] or 0 for second in seconds) or 1

    def trace(key: str) -> str:
        return "".join(
            " " if one[key] is None else BLOCKS[min(7, round(7 * one[key] / top_um))] for one in row
        )

    grams = [second["meal_g"] for second in seconds[-ROW_S - 1 :]]
    screw = "".join("█" if after > before else "·" for before, after in pairwise(grams)).rjust(ROW_S, "·")
    loudest = max(row, key=lambda second: second.get("feeding_level") or 0)
    return (
        f"{len(seconds) // 60}:{len(seconds) % 60:02}  {trace('vibration_um')} {trace('forecast_um')} {screw} "
        f"{grams[-1]:3.0f} g  {row[-1].get('hunger_label') or '':<8} {loudest.get('audiovisual_label') or ''}"
    )


async def keep_serving(folder: Path, seed: int, port: int) -> None:
    stopping = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with demo_farm(folder, seed, port) as demo:
        set_up_logs("info")  # from here on, so that the past is not logged
        async with _running(demo, ADAPTERS) as farm:
            with suppress(RefusedError):  # a scheduled meal has just begun
                await run_command(farm, "feed", {"tank": "t1"}, Origin.BOARD)
            print(
                f"Three simulated tanks are running. Open http://127.0.0.1:{port}/\n"
                f"or try: feedctl status --config {demo.config}\n"
                f"They have {DAYS // 7} weeks of simulated history, and {SICK_TANK} is going off its feed. "
                "Ctrl-C ends the demo.",
                flush=True,
            )
            await stopping.wait()
