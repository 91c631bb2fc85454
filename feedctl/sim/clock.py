"""An event loop whose clock hurries through idle time, so that the real daemon can live a day in seconds."""

import asyncio
import math
import selectors
import time
from collections.abc import Callable
from concurrent.futures import Executor
from typing import TypeVar, TypeVarTuple

from feedctl.service.host import Host

T = TypeVar("T")
Args = TypeVarTuple("Args")


class _HurriedSelector(selectors.PollSelector):
    """poll(2), unlike epoll, sees a byte on a pseudo-terminal as soon as it has been written."""

    def __init__(self, speed: float) -> None:
        super().__init__()
        self.speed = speed
        self.now_s = 0.0
        self.threads_at_work = 0
        self._due_s = time.monotonic()  # the real time that the virtual clock has reached

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if (ready := super().select(0)) or timeout == 0:
            return ready
        if timeout is None or self.threads_at_work:
            return super().select(None)
        if self.speed != math.inf:
            self._due_s = max(self._due_s, time.monotonic() - 0.1) + timeout / self.speed
            time.sleep(max(0.0, self._due_s - time.monotonic()))
        self.now_s += timeout
        return []


class HurriedLoop(asyncio.SelectorEventLoop):
    """Time passes only while nothing is at work, so a slow machine makes nothing late."""

    def __init__(self, speed: float = math.inf) -> None:
        self._hurried = _HurriedSelector(speed)
        super().__init__(self._hurried)
        self._clock_resolution = 1e-7  # coarser than a float's steps after a simulated year

    def time(self) -> float:
        return self._hurried.now_s

    def skip(self, seconds: float) -> None:
        """Lets time pass with nothing running, as if the process had been frozen."""
        self._hurried.now_s += seconds

    def run_in_executor(
        self, executor: Executor | None, func: Callable[[*Args], T], *args: *Args
    ) -> asyncio.Future[T]:
        future = super().run_in_executor(executor, func, *args)
        self._hurried.threads_at_work += 1
        future.add_done_callback(self._thread_done)
        return future

    def _thread_done(self, _: object) -> None:
        self._hurried.threads_at_work -= 1


class SimulatedHost(Host):
    """Its wall clock keeps pace with the event loop's, however fast that runs."""

    def __init__(self, from_s: float | None = None) -> None:
        self._steady_s = asyncio.get_running_loop().time
        self._offset_s = (from_s or time.time()) - self._steady_s()

    def wall_s(self) -> float:
        return self._offset_s + self._steady_s()

    def synchronised(self) -> bool:
        return True
