"""The running daemon, timed from the far end of its serial ports.

python benchmarks/daemon.py [TANKS ...]    # each device on its own pseudo-terminal, the daemon on one core
"""

import asyncio
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from feedctl.cli.client import ask

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from farmyard import LiveYard

IDLE_S, FEEDING_S = 20, 60


def proc(pid, file):
    return Path(f"/proc/{pid}/{file}").read_text()


def figure(text, name):
    return int(text.split(f"{name}:")[1].split()[0])


async def cpu_share(pid, seconds):
    def used_s():
        return sum(map(int, proc(pid, "stat").rsplit(")")[1].split()[11:13])) / os.sysconf("SC_CLK_TCK")

    before_s = used_s()
    await asyncio.sleep(seconds)
    return (used_s() - before_s) / seconds


def tap(rig, polls_s, reactions_s):
    """Notes when the sensor answers, and how long after that each lease arrives."""
    sensor, screw = rig.sensors[0], rig.feeder
    answer, write = sensor.answer, screw.write
    answered_s = [0.0]

    def answering(frame):
        polls_s.append(time.monotonic())
        reply = answer(frame)
        answered_s[0] = time.monotonic()
        return reply

    def writing(function, start, values):
        if len(values) == 2:
            reactions_s.append(time.monotonic() - answered_s[0])
        write(function, start, values)

    sensor.answer, screw.write = answering, writing


def lateness_s(polls_s):
    """Against the tenth-of-a-second grid that the earliest poll sets. A poll that was skipped is 100 ms late."""
    offsets = np.array(polls_s) - 0.1 * np.round((np.array(polls_s) - polls_s[0]) / 0.1)
    skipped = round((polls_s[-1] - polls_s[0]) / 0.1) + 1 - len(polls_s)
    return [*(offsets - offsets.min()), *[0.1] * skipped]


async def timed(work):
    started_s = time.monotonic()
    await work
    return time.monotonic() - started_s


async def measure(folder, tanks):
    yard = LiveYard(folder, page={"enabled": False})
    polls_s, reactions_s = [[] for _ in range(tanks)], []
    for n in range(tanks):
        # Hungry enough for the screw and the forecast to run throughout.
        rig = yard.add_tank(f"t{n}", appetite_g=2000, seed=n, daily_ration_g=2000)
        tap(rig, polls_s[n], reactions_s)
    try:
        await yard.start()
        await yard.stop()  # the first start creates the ledger
        ready_s = await timed(yard.start())
        pid, cores = yard.process.pid, sorted(os.sched_getaffinity(0))
        for thread in Path(f"/proc/{pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), cores[-1:])
        os.sched_setaffinity(0, cores[:1])
        idle = await cpu_share(pid, IDLE_S)
        await asyncio.gather(
            *(asyncio.to_thread(ask, yard.config_path, "feed", tank=name) for name in yard.rigs)
        )
        for each in polls_s:
            each.clear()
        written = figure(proc(pid, "io"), "write_bytes")
        feeding = await cpu_share(pid, FEEDING_S)
        written = figure(proc(pid, "io"), "write_bytes") - written
        late_ms = 1000 * np.percentile([late for each in polls_s for late in lateness_s(each)], 99)
        reaction_ms = 1000 * np.percentile(reactions_s, [50, 99])
        grams = sum(rig.feeder.grams for rig in yard.rigs.values())
        os.sched_setaffinity(0, cores)
        status_s, stop_s = await timed(yard.cli("status")), await timed(yard.cli("stop"))
        peak_mb = figure(proc(pid, "status"), "VmHWM") / 1024
        print(f"{tanks} tanks: ready in {ready_s:.2f} s; peak memory {peak_mb:.0f} MB")
        print(f"  CPU: {idle:.1%} idle, {feeding:.1%} feeding; polls late by {late_ms:.1f} ms at p99")
        print("  sensor reply to lease: median {:.2f} ms, p99 {:.2f} ms".format(*reaction_ms))
        print(f"  from the shell: status {status_s:.2f} s, stop {stop_s:.2f} s")
        print(f"  written: {written / grams / 10:.0f} kB for each 100 g fed")
    finally:
        await yard.close()


for count in map(int, sys.argv[1:] or [1, 16]):
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measure(Path(scratch), count))
