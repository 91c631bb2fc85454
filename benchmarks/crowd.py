"""Many tanks feeding at once on one core, two of them with a camera and a microphone, with the page open."""

import asyncio
import resource
from pathlib import Path

from benchmarks.farm import Farm, equip, hungry, keep_page_open
from benchmarks.figures import Effort, heading, show
from benchmarks.wiretap import Spell, Wiretap
from harness import in_real_time

TARGET_TANKS = 16
MORE_TANKS = (32, 64, 96, 128, 160)


@in_real_time
async def feed(folder: Path, tanks: int, effort: Effort, spells: list[Spell]) -> None:
    judged = tanks <= TARGET_TANKS
    heading(f"{tanks} tanks")
    farm = Farm(folder / str(tanks))
    equipment = await equip(farm, tanks, watched=effort.pick(2, 0), **hungry(effort))
    tap = Wiretap(farm)
    show("from start to ready", await farm.start(), "s")
    await farm.settle()
    if judged:
        show("of a core, between meals", (await tap.listen(effort.pick(10, 0.3))).core_pct, "%")
    page = asyncio.create_task(keep_page_open(equipment.url))
    await farm.feed_all()
    spells.append(spell := await tap.listen(effort.pick(45 if judged else 12, 1)))
    spell.show_timing(judged)
    spell.show_load()
    show("open descriptors", spell.usage.descriptors)
    show("tanks still feeding", await farm.tanks_feeding(), at_least=tanks if judged else None)
    if judged:
        heading(f"{tanks} meals are stopped at once, written down and recorded")
        ending, _ = await asyncio.gather(tap.listen(effort.pick(3, 0.5)), stop_soon(farm))
        show("polls late, at worst", ending.late_ms.max(), "ms")
    page.cancel()


async def stop_soon(farm: Farm) -> None:
    await asyncio.sleep(0.3)
    await farm.ask("stop")


def run(folder: Path, effort: Effort) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    spells: list[Spell] = []
    coped = 0
    for tanks in effort.pick((TARGET_TANKS, *MORE_TANKS), (2,)):
        feed(folder, tanks, effort, spells)
        if not spells[-1].copes:
            break
        coped = tanks
    show("the most tanks tried that met both targets", coped, at_least=TARGET_TANKS)
