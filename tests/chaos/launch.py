"""Runs a story with the card, the models, the broker and the random ids under the world's control."""

import asyncio
import gc
import sqlite3
import tempfile
import warnings
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np
import onnxruntime
import structlog

from chaos.board import Connection
from chaos.loop import VirtualLoop
from chaos.world import World
from feedctl.remote.mqtt.link import Link

LIES = {"model gives NaN": np.nan, "model gives 1e30": 1e30, "model gives 0": 0.0}


class Session:
    """The real model, opened once for all runs, which may be made to lie."""

    real = staticmethod(cache(partial(onnxruntime.InferenceSession, providers=["CPUExecutionProvider"])))

    def __init__(self, world, graph, *_, **__):
        self._world, self._session = world, self.real(graph, _one_thread())

    def __getattr__(self, name):
        return getattr(self._session, name)

    def run(self, *arguments):
        if self._world.bites("model raises"):
            raise RuntimeError("the model failed")
        lie = next((value for kind, value in LIES.items() if self._world.bites(kind)), None)
        outputs = self._session.run(*arguments)
        return outputs if lie is None else [np.full_like(output, lie) for output in outputs]


@cache
def _one_thread():
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return options


@cache
def _freeze_once():
    """As `feedctl run` does, or each start of the daemon would collect over all the imported modules."""
    gc.freeze()


def run(story, layout, seed=0):
    """Starts the daemon, awaits `story(world)`, and returns the world."""

    async def lived(folder):
        world, ids, logs = World(loop, folder, layout, seed), Random(f"ids {seed}"), structlog.get_config()
        loop.on_error = lambda context: world.up and world.note("exception", error=repr(context))
        with ExitStack() as stack:
            stack.enter_context(world.disk.mounted())
            stack.enter_context(patch("sqlite3.connect", partial(sqlite3.connect, factory=Connection)))
            stack.enter_context(patch("onnxruntime.InferenceSession", partial(Session, world)))
            stack.enter_context(patch.object(Link, "open", world.broker.open))
            stack.enter_context(patch("secrets.token_hex", lambda size: ids.randbytes(size).hex()))
            stack.enter_context(patch("secrets.randbelow", ids.randrange))
            stack.callback(structlog.configure, **logs)
            structlog.configure(processors=[world.on_log], cache_logger_on_first_use=False)
            world.start(world.supervise())
            try:
                await story(world)
                world.note("end")
            finally:
                if world.board:
                    world.board.die("exit")
                while world.board:
                    await asyncio.sleep(0)
                for task in world.tasks - {asyncio.current_task()}:
                    task.cancel()
                await asyncio.sleep(0.001)
        return world

    _freeze_once()
    loop = VirtualLoop()
    with tempfile.TemporaryDirectory(prefix="chaos-") as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "coroutine .* was never awaited")  # by a daemon that was cut down
        return loop.run_until_complete(lived(Path(folder)))
