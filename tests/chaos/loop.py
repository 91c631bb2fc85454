"""An event loop with no clock, sockets or threads, so that the same calls always run in the same order."""

import asyncio
import itertools
from collections import deque
from contextvars import copy_context
from heapq import heappop, heappush


class Call:
    __slots__ = ("arguments", "callback", "context")

    def __init__(self, callback, arguments, context):
        self.callback, self.arguments = callback, arguments
        self.context = copy_context() if context is None else context

    def cancel(self):
        self.callback = self.arguments = self.context = None


class VirtualLoop(asyncio.AbstractEventLoop):
    def __init__(self):
        self.now_s = 0.0  # add to it, and that time has passed with nothing running
        self.on_error = None
        self._ready, self._timers, self._tickets = deque(), [], itertools.count()

    def run_until_complete(self, work):
        asyncio._set_running_loop(self)
        try:
            task, ready, timers = self.create_task(work), self._ready, self._timers
            while not task.done():
                while not ready:
                    due_s, _, call = heappop(timers)
                    if call.callback:
                        self.now_s = max(self.now_s, due_s)
                        ready.append(call)
                while timers and timers[0][0] <= self.now_s:
                    ready.append(heappop(timers)[2])
                for _ in range(len(ready)):
                    call = ready.popleft()
                    try:
                        if call.callback:
                            call.context.run(call.callback, *call.arguments)
                    except Exception as error:
                        self.on_error({"exception": error})
            return task.result()
        finally:
            asyncio._set_running_loop(None)

    def time(self):
        return self.now_s

    def call_soon(self, callback, *arguments, context=None):
        self._ready.append(call := Call(callback, arguments, context))
        return call

    call_soon_threadsafe = call_soon

    def call_at(self, due_s, callback, *arguments, context=None):
        heappush(self._timers, (due_s, next(self._tickets), call := Call(callback, arguments, context)))
        return call

    def call_later(self, delay_s, callback, *arguments, context=None):
        return self.call_at(self.now_s + delay_s, callback, *arguments, context=context)

    def run_in_executor(self, executor, work, *arguments):
        self.call_soon(settle, outcome := self.create_future(), work, *arguments)
        return outcome

    def create_future(self):
        return asyncio.Future(loop=self)

    def create_task(self, work, **options):
        return asyncio.Task(work, loop=self, **options)

    def call_exception_handler(self, context):
        self.on_error(context)

    def get_debug(self):
        return False

    def is_closed(self):
        return False

    def is_running(self):
        return True


def settle(outcome, work, *arguments):
    """What a worker thread does with a job."""
    if not outcome.cancelled():
        try:
            outcome.set_result(work(*arguments))
        except Exception as error:
            outcome.set_exception(error)
