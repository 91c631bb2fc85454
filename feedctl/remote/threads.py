"""Blocking network calls, kept away from the control loop and from the executor that it shares."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Args = TypeVarTuple("Args")


def on_own_thread(work: Callable[[*Args], T], *args: *Args) -> Future[T]:
    """A name look-up cannot be interrupted, so nothing joins this thread, not even a shutdown."""
    outcome: Future[T] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work(*args))
            except Exception as error:
                outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome
