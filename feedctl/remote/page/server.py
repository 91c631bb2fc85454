"""Keeps the page listening."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

import structlog
from aiohttp import web

from feedctl.config.remote import PageConfig
from feedctl.errors import FeedctlError
from feedctl.remote.page.routes import Page
from feedctl.remote.secret_files import page_token
from feedctl.service.farm import Farm
from feedctl.service.tasks import Tasks

log = structlog.get_logger()

MAX_CONNECTIONS = 100
RETRY_S = 10.0


@asynccontextmanager
async def page(farm: Farm) -> AsyncIterator[None]:
    tasks = Tasks()
    if farm.config.page.enabled:
        tasks.keep(lambda: _serve(farm, farm.config.page))
    try:
        yield
    finally:
        await tasks.cancel()


async def _serve(farm: Farm, config: PageConfig) -> None:
    """Serves the page. If the port is taken or the address is not up yet, it logs that once and retries."""
    told = None
    while True:
        try:
            app = Page(farm).app(page_token(config))
            await _listen(app, config)
        except (FeedctlError, OSError) as error:
            if told != (told := str(error)):
                log.warning("the page is not served; see [page] in the config", cause=told)
        await asyncio.sleep(RETRY_S)


async def _listen(app: web.Application, config: PageConfig) -> None:
    # aiohttp would log each request that it cannot parse, and the token with it.
    unheard = logging.Logger("page", logging.CRITICAL)
    runner = web.AppRunner(app, access_log=None, logger=unheard, shutdown_timeout=0.5)
    await runner.setup()

    def connected() -> asyncio.Protocol:
        """Phones that walked out of range must not use up the file descriptors that the ports need."""
        assert runner.server
        for oldest in runner.server.connections[: 1 - MAX_CONNECTIONS]:
            oldest.force_close()
        return runner.server()

    try:
        with closing(await asyncio.get_running_loop().create_server(connected, config.host, config.port)):
            log.info("serving the page", host=config.host, port=config.port)
            await asyncio.Event().wait()
    finally:
        await runner.cleanup()
