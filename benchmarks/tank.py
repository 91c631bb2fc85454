"""One tank with a float, a probe, a camera, a microphone, MQTT, the page, recording and 300 days of history."""

import asyncio
from pathlib import Path
from statistics import median

from benchmarks.farm import Farm, equip, hungry, keep_page_open
from benchmarks.figures import Effort, heading, show
from benchmarks.shell import Call, cost_of, show_costs
from benchmarks.wiretap import Wiretap
from harness import in_real_time

MEMORY_MB = 250
STOP = Call("stop", at_most_s=0.3)


@in_real_time
async def run(folder: Path, effort: Effort) -> None:
    farm = Farm(folder)
    equipment = await equip(farm, 1, watched=1, **hungry(effort))
    tap, screw, starts_s = Wiretap(farm), farm.rigs["t1"].feeder, []
    await farm.start_with_history(effort.pick(300, 0))
    for _ in range(effort.pick(5, 1)):
        await farm.stop()
        starts_s.append(await farm.start())
    show("from start to ready", median(starts_s), "s", 1.5, note=f"worst {max(starts_s):.2f}")
    await farm.settle()

    heading("Between meals")
    (await tap.listen(effort.pick(60, 1))).show_load(2, MEMORY_MB)  # the camera is looked at every 30 s

    heading("In a meal, with the page open")
    page = asyncio.create_task(keep_page_open(equipment.url))
    await farm.feed_all()
    spell = await tap.listen(effort.pick(25, 1))
    spell.show_load(at_most_mb=MEMORY_MB)
    spell.show_timing()

    heading("The camera and the microphone hang in mid-meal, and come back")
    equipment.studios[0].hang(True)
    asyncio.get_running_loop().call_later(effort.pick(8, 0.5), equipment.studios[0].hang, False)
    (await tap.listen(effort.pick(15, 1))).show_timing()
    assert await farm.tanks_feeding()
    page.cancel()

    heading("The most resident memory at one moment, summed")
    peak = asyncio.create_task(farm.peak_mb(effort.pick(3, 0.3)))
    await farm.ask("stop")
    await farm.feed_all()  # so that the last meal's frames and sound are written now
    show("as a meal is recorded", await peak, "MB", MEMORY_MB)

    heading("From the shell, until the feeder has confirmed it")
    costs = []
    for again in range(effort.pick(5, 1)):
        if again:
            await farm.feed_all()
        costs.append(await cost_of(STOP, folder))
        assert not screw.running
    show_costs(STOP, costs)
