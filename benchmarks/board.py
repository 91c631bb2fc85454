"""Twelve tanks on a slow board: the daemon and its capture processes run under qemu-user, on one core.

Emulation slows Python about eightfold. A Cortex-A53 is estimated to be up to twice as slow again.
"""

import asyncio
import platform
import shlex
import signal
import sys
from pathlib import Path

from benchmarks.farm import Farm, equip, hungry
from benchmarks.figures import Effort, heading, show
from benchmarks.wiretap import LATE_MS, Wiretap, p99
from feedctl.devices.screw import IDENTITY, LEASE, LEASE_MS, Flag
from harness import in_real_time, until

TANKS = 12
FEEDING_PCT = 15


def emulated_feedctl(folder: Path) -> list[str]:
    """The command. Its `sys.executable` is the emulator too, so that it starts no process at full speed."""
    python = folder / "python"
    python.write_text(
        f'#!/bin/sh\nexec qemu-{platform.machine()}-static {shlex.quote(sys.executable)} "$@"\n'
    )
    python.chmod(0o755)
    return [
        str(python),
        "-c",
        f"import sys, feedctl.cli; sys.executable = {str(python)!r}; feedctl.cli.main()",
    ]


def watch_leases(farm: Farm) -> set[tuple[str, float]]:
    """A set that gets the tank and the time whenever a feeder, on being spoken to, has let a whole lease run out."""
    lapses = set()
    for name, rig in farm.rigs.items():

        def answering(frame, name=name, feeder=rig.feeder, answer=rig.feeder.answer):
            registers = feeder.registers()
            # A shorter lease is the end of a portion, and is meant to run out.
            if registers[IDENTITY + 2] & Flag.LEASE_RAN_OUT and registers[LEASE] == LEASE_MS:
                lapses.add((name, feeder.stopped_s))
            return answer(frame)

        rig.feeder.answer = answering
    return lapses


async def keep_feeding(farm: Farm, tanks: list[str]) -> None:
    """The cameras' pictures do not answer the feed, so those tanks' meals end early and are started again."""
    while True:
        await asyncio.sleep(1)
        for name in tanks:
            if farm.meals(name)[-1].ended_s:
                await farm.ask("feed", tank=name, again=True)


async def freeze(farm: Farm) -> None:
    """For longer than a lease, while a screw turns."""
    feeders = [rig.feeder for rig in farm.rigs.values()]
    await until(lambda: any(one.stopped_s - one.now_s() > 0.9 * LEASE_MS / 1000 for one in feeders), 60, 0.01)
    farm.process.send_signal(signal.SIGSTOP)
    await asyncio.sleep(1.5 * LEASE_MS / 1000)
    farm.process.send_signal(signal.SIGCONT)
    await asyncio.sleep(2)


@in_real_time
async def feed(folder: Path, tanks: int, cameras: int, effort: Effort) -> None:
    heading(f"{tanks} tanks, {cameras} of them run by a camera")
    farm = Farm(folder / str(cameras))
    farm.command = emulated_feedctl(farm.folder)
    await equip(farm, tanks, watched=cameras, **hungry(effort))
    for tank in list(farm.settings["tanks"].values())[:cameras]:
        tank["signals"] = ["camera"]
    tap, lapses = Wiretap(farm), watch_leases(farm)
    show("from start to ready", await farm.start(), "s")
    await farm.settle()
    show("of a core, between meals", (await tap.listen(effort.pick(15, 0.3))).core_pct, "%")
    await farm.feed_all()
    feeding = asyncio.create_task(keep_feeding(farm, list(farm.rigs)[:cameras]))
    spell = await tap.listen(effort.pick(45, 1))
    show("of a core, while all feed", spell.core_pct, "%", None if cameras else FEEDING_PCT)
    show("polls late, p99", p99(spell.late_ms), "ms", None if cameras else LATE_MS)
    show("tanks still feeding", await farm.tanks_feeding(), at_least=tanks - cameras)
    show("leases that lapsed", len(lapses), at_most=0, note=f"of {len(spell.reaction_ms):,}")
    feeding.cancel()
    lapses.clear()
    await freeze(farm)
    show("the same count, with the daemon frozen on purpose", len(lapses), at_least=1)


def run(folder: Path, effort: Effort) -> None:
    for cameras in effort.pick((0, 2), (0,)):
        feed(folder, effort.pick(TANKS, 1), cameras, effort)
