"""Commands as JSON over HTTP: on a Unix socket for the CLI, and behind the page."""

import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from feedctl.errors import DoubtError, FeedctlError
from feedctl.places import socket_path
from feedctl.service.commands import Origin, run_command
from feedctl.service.farm import Farm

MAX_LOCAL_BYTES = 20_000_000  # an import's stock records
MAX_AGE_S = 30.0  # of a command from the page or the broker
URGENT = ("stop", "pause")  # these are obeyed however late they come


def command_handler(farm: Farm, origin: Origin) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def handle(request: web.Request) -> web.Response:
        try:
            arguments = json.loads(await request.read() or "{}")
        except (ValueError, RecursionError):
            return web.json_response({"error": "the request is not JSON"}, status=400)
        try:
            return web.json_response(await run_command(farm, request.match_info["verb"], arguments, origin))
        except FeedctlError as error:
            return web.json_response(
                {"error": str(error), "doubt": isinstance(error, DoubtError)}, status=409
            )

    return handle


@asynccontextmanager
async def local_api(farm: Farm) -> AsyncIterator[None]:
    """Open to the daemon's user and group, who count as people on the board."""
    app = web.Application(client_max_size=MAX_LOCAL_BYTES)
    app.router.add_post("/{verb}", command_handler(farm, Origin.BOARD))
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=1)
    await runner.setup()
    try:
        with socket_path(farm.config.state_dir) as path:
            await web.UnixSite(runner, path).start()
            os.chmod(path, 0o660)  # noqa: PTH101
            yield
    finally:
        await runner.cleanup()
