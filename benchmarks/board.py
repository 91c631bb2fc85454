"""Twelve tanks on a slow board: the daemon and its capture processes run under qemu-user, on one core.

Emulation slows Python about eightfold. A Cortex-A53 is estimated to be up to twice as slow again.
"""

import platform
import shlex
import sys
from pathlib import Path

from benchmarks.farm import Farm, equip, hungry
from benchmarks.figures import Effort, heading, show
from benchmarks.wiretap import LATE_MS, Wiretap, p99
from harness import in_real_time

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


def count_lapses(farm: Farm) -> list[str]:
    """A list that gets a tank's name whenever its feeder is written to after a lease has run out by itself."""
    lapses = []
    for name, rig in farm.rigs.items():

        def writing(*request, name=name, screw=rig.feeder, write=rig.feeder.write):
            last_s = screw.writes[-2][2] / 1000 if len(screw.writes) > 1 and len(screw.writes[-2]) == 3 else 0
            if last_s >= 0.5 and not screw.running:  # a shorter lease is meant to run out
                lapses.append(name)
            write(*request)

        rig.feeder.write = writing
    return lapses


@in_real_time
async def feed(folder: Path, tanks: int, cameras: int, effort: Effort) -> None:
    heading(f"{tanks} tanks, {cameras} of them run by a camera")
    farm = Farm(folder / str(cameras))
    farm.command = emulated_feedctl(farm.folder)
    await equip(farm, tanks, watched=cameras, **hungry(effort))
    for tank in list(farm.settings["tanks"].values())[:cameras]:
        tank["signals"] = ["camera"]
    tap, lapses = Wiretap(farm), count_lapses(farm)
    show("from start to ready", await farm.start(), "s")
    await farm.settle()
    show("of a core, between meals", (await tap.listen(effort.pick(15, 0.3))).core_pct, "%")
    await farm.feed_all()
    spell = await tap.listen(effort.pick(45, 1))
    show("of a core, while all feed", spell.core_pct, "%", None if cameras else FEEDING_PCT)
    show("polls late, p99", p99(spell.late_ms), "ms", None if cameras else LATE_MS)
    show("tanks still feeding", await farm.tanks_feeding(), at_least=None if cameras else tanks)
    show("leases that lapsed", len(lapses), at_most=0)


def run(folder: Path, effort: Effort) -> None:
    for cameras in effort.pick((0, 2), (0,)):
        feed(folder, effort.pick(TANKS, 1), cameras, effort)
