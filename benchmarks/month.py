"""Whether anything grows: one tank with everything on, through a month on a clock that skips idle time.

The daemon shares this process with its virtual devices, so the figures to read are the changes. Each day
there is a meal, a request over MQTT, and a visit to the page on a new connection.
"""

import asyncio
import gc
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from aiohttp import ClientSession

from benchmarks.farm import Usage, tank_in_virtual_time
from benchmarks.figures import Effort, heading, show
from feedctl.control.records import DAY_S
from harness import hurried
from remote.peers import UNIT

DAYS, WEEK = 30, 7
SKIP_S = 1800
# The paper's rule runs the forecast too, and its meals are short enough for a month of them to be quick.
TANK = {"meals": ["08:00"], "policy": "two-declines"}
FLAT_MB = 2.5  # a hundredth of what the tank may take
WATCHED = (
    ("resident memory", "MB", FLAT_MB),
    ("Python's objects", "", None),
    ("threads", "", 0),
    ("descriptors", "", 0),
)


@hurried
async def run(folder: Path, effort: Effort) -> None:
    harness, equipment = await tank_in_virtual_time(folder, **TANK)
    # asyncio's pool has a fixed size, and starts each thread when it is first wanted. That is no leak.
    await asyncio.gather(*(asyncio.to_thread(time.sleep, 0.02) for _ in range(32)))
    peer, evenings = await equipment.broker.listen(), []
    for _ in range(effort.pick(DAYS, 2)):
        await harness.pass_time(effort.pick(DAY_S, 60), SKIP_S)
        async with ClientSession(raise_for_status=True) as web:
            await (await web.get(f"{equipment.url}api/overview")).read()
        peer.send(f"{UNIT}/t1/request/resume")
        await asyncio.sleep(1)
        for kept in (harness.events, harness.host.notices, peer.heard):  # the harness's, and not the daemon's
            kept.clear()
        gc.collect()
        capture = psutil.Process(harness.daemon.farm.tanks["t1"].models.capture.supervisor.pid)
        usage = Usage.of([psutil.Process(), capture])
        evenings.append((usage.resident_mb, sys.getallocatedblocks(), usage.threads, usage.descriptors))
    show("meals served", sum(meal.served for meal in harness.meals()), at_least=effort.pick(DAYS, 0))
    heading("Gained from the second week to the last, as medians")
    early = np.median(effort.pick(evenings[WEEK : 2 * WEEK], evenings[:1]), axis=0)
    for (name, unit, at_most), before, after in zip(
        WATCHED, early, np.median(evenings[-WEEK:], axis=0), strict=True
    ):
        show(name, after - before, unit, at_most, note=f"from {before:,.0f}")
