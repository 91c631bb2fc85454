"""Background tasks that have an owner, which logs their failures and cancels them."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

import structlog

log = structlog.get_logger()

RESTART_S = 5.0


class Tasks:
    """Holds tasks until they end, logs those that fail, and cancels the rest on leaving."""

    def __init__(self) -> None:
        self._running: dict[object, asyncio.Task[Any]] = {}

    def start(self, work: Coroutine[Any, Any, object], key: object = None) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        key = task if key is None else key
        self._running[key] = task
        task.add_done_callback(lambda _: self._ended(key, task))
        return task

    def start_if_idle(self, work: Callable[[], Coroutine[Any, Any, object]]) -> asyncio.Task[Any]:
        """Starts `work` unless its last run is still going."""
        task = self._running.get(work)
        return task if task and not task.done() else self.start(work(), work)

    def keep(self, work: Callable[[], Awaitable[object]]) -> None:
        """Runs `work`, and runs it again whenever it fails."""

        async def again_and_again() -> None:
            while True:
                try:
                    await work()
                    return
                except Exception:
                    log.exception("task failed, and will be restarted")
                await asyncio.sleep(RESTART_S)

        self.start(again_and_again())

    def _ended(self, key: object, task: asyncio.Task[Any]) -> None:
        if self._running.get(key) is task:
            del self._running[key]
        if not task.cancelled() and task.exception():
            log.error("task failed", exc_info=task.exception())

    async def cancel(self) -> None:
        while tasks := [task for task in self._running.values() if not task.done()]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)


async def wait_for(event: asyncio.Event, timeout_s: float) -> bool:
    """Whether the event was set in time."""
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout_s):
            await event.wait()
    return event.is_set()
