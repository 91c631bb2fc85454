"""The daemon, timed from the far end of its serial ports. The virtual devices' own delays count against it."""

import asyncio
import math
import time
from dataclasses import dataclass

import numpy as np

from benchmarks.farm import Farm, Usage
from benchmarks.figures import show
from feedctl.control.meal_plan import TICK_S
from feedctl.sim.rig import Rig

LATE_MS, REACTION_MS = 10, 5  # the targets, at p99


@dataclass(frozen=True)
class Spell:
    """A stretch of the daemon's life."""

    late_ms: np.ndarray  # of each poll
    reaction_ms: np.ndarray  # from a sensor's reply to each lease
    core_pct: float
    devices_pct: float  # of their own core
    usage: Usage  # at its end

    @property
    def copes(self) -> bool:
        return p99(self.late_ms) <= LATE_MS and p99(self.reaction_ms) <= REACTION_MS

    def show_timing(self, judged: bool = True) -> None:
        for name, values, target in (
            ("polls late, p99", self.late_ms, LATE_MS),
            ("sensor reply to feeder command, p99", self.reaction_ms, REACTION_MS),
        ):
            if len(values):
                note = f"median {np.median(values):.2f}, worst {values.max():.1f}, of {len(values):,}"
                show(name, p99(values), "ms", target if judged else None, note=note)

    def show_load(self, at_most_pct: float | None = None, at_most_mb: float | None = None) -> None:
        show(
            "of a core", self.core_pct, "%", at_most_pct, note=f"the virtual devices: {self.devices_pct:.0f}%"
        )
        note = f"{self.usage.proportional_mb:.0f} MB with shared pages counted once"
        show("resident memory, summed", self.usage.resident_mb, "MB", at_most_mb, note=note)


def p99(values: np.ndarray) -> float:
    return float(np.percentile(values, 99)) if len(values) else math.inf


def lateness_s(polls_s: list[float], start_s: float, end_s: float) -> list[float]:
    """Against the ten-a-second grid that they are least late on. One that never came is a whole tick late."""
    missing = [TICK_S] * max(0, int((end_s - start_s) / TICK_S) - 1 - len(polls_s))
    phases_s = np.array(polls_s) % TICK_S
    by_grid = (phases_s - phases_s[:, None]) % TICK_S  # a row for each poll that might have been on time
    return [*min(by_grid, key=lambda late_s: late_s @ late_s, default=()), *missing]


class Wiretap:
    def __init__(self, farm: Farm) -> None:
        self._farm = farm
        self._polls_s: list[list[float]] = []
        self._reactions_s: list[float] = []
        for rig in farm.rigs.values():
            self._tap(rig)

    def _tap(self, rig: Rig) -> None:
        sensor, screw, polls_s = rig.sensors[0], rig.feeder, []
        answer, write, answered_s = sensor.answer, screw.write, 0.0
        self._polls_s.append(polls_s)

        def answering(frame: bytes) -> bytes:
            nonlocal answered_s
            polls_s.append(time.monotonic())
            reply = answer(frame)
            answered_s = time.monotonic()
            return reply

        def writing(function: int, start: int, values: list[int]) -> None:
            if len(values) == 2 and all(values):  # a speed and a lease
                self._reactions_s.append(time.monotonic() - answered_s)
            write(function, start, values)

        sensor.answer, screw.write = answering, writing

    async def listen(self, seconds: float) -> Spell:
        before = self._farm.usage()
        await asyncio.sleep(TICK_S)  # reading that held the devices up
        for each in (*self._polls_s, self._reactions_s):
            each.clear()
        start_s, own_s = time.monotonic(), time.process_time()
        await asyncio.sleep(seconds)
        end_s, own_s = time.monotonic(), time.process_time() - own_s
        after = self._farm.usage()
        return Spell(
            1000 * np.concatenate([lateness_s(each, start_s, end_s) for each in self._polls_s]),
            1000 * np.array(self._reactions_s),
            100 * (after.cpu_s - before.cpu_s) / (end_s - start_s + TICK_S),
            100 * own_s / (end_s - start_s),
            after,
        )
