"""Serves the page, and the commands and readings behind it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

import structlog
from aiohttp import web

from feedctl.config.remote import PageConfig, board_name
from feedctl.errors import FeedctlError
from feedctl.remote.api import MAX_AGE_S, URGENT, command_handler
from feedctl.remote.page import traces
from feedctl.remote.page.document import document
from feedctl.remote.page.gate import POLICY, gate, refusal
from feedctl.remote.secret_files import page_token
from feedctl.service.commands import Origin, run_command
from feedctl.service.farm import Farm
from feedctl.service.tank.loop import Tank
from feedctl.service.tasks import Tasks
from feedctl.store.recordings import TRACE_FILE, folder_of

log = structlog.get_logger()

MAX_BYTES = 8192
MAX_CONNECTIONS = 100
KEPT_ANSWERS = 200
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


class Page:
    def __init__(self, farm: Farm) -> None:
        self._farm = farm
        self._run = command_handler(farm, Origin.PAGE)
        self._answers: dict[tuple[str, str, bytes], asyncio.Future[web.Response]] = {}

    def app(self, token: str | None) -> web.Application:
        app = web.Application(client_max_size=MAX_BYTES, middlewares=[gate(token)])
        app.router.add_get("/api/overview", self._overview)
        app.router.add_get("/api/trace", self._trace)
        app.router.add_get("/api/frame", self._frame)
        app.router.add_post("/api/{verb}", self._command)
        app.router.add_get("/", self._document)
        return app

    async def _document(self, request: web.Request) -> web.Response:
        page = document()
        headers = {
            "ETag": page.etag,
            "Cache-Control": "no-cache",
            "Content-Security-Policy": f"{POLICY}; {page.policy}",
        }
        if request.headers.get("If-None-Match") == page.etag:
            return web.Response(status=304, headers=headers)
        return _packed(
            web.Response(body=page.html, content_type="text/html", charset="utf-8", headers=headers)
        )

    async def _overview(self, _: web.Request) -> web.Response:
        status = await run_command(self._farm, "status", {}, Origin.PAGE)
        tanks = [
            status["tanks"][name]
            | {"name": name, "has_camera": bool(tank.config.camera), "frame_age_s": _frame_age_s(tank)}
            for name, tank in self._farm.tanks.items()
        ]
        more = {"tanks": tanks, "unit": board_name(self._farm.config.mqtt), "seen": time.monotonic()}
        return _packed(web.json_response(status | more))

    async def _trace(self, request: web.Request) -> web.Response:
        tank, key = self._farm.tanks.get(request.query.get("tank", "")), request.query.get("meal")
        trace = None
        if tank and tank.meal_run and tank.meal_run.record.id == key:
            trace = await asyncio.to_thread(traces.of_running_meal, list(tank.meal_run.trace))
        elif meal := next((one for one in (tank.state.meals if tank else ()) if one.id == key), None):
            path = folder_of(self._farm.config.state_dir, meal) / TRACE_FILE
            trace = await asyncio.to_thread(traces.of_recording, path)
        return _packed(web.json_response({"trace": trace}))

    async def _frame(self, request: web.Request) -> web.Response:
        tank = self._farm.tanks.get(request.query.get("tank", ""))
        if jpeg := tank and _frame_of(tank):
            return web.Response(body=jpeg, content_type="image/jpeg")
        return refusal(404, "there is no picture")

    async def _command(self, request: web.Request) -> web.Response:
        """On poor Wi-Fi a request may come minutes late, or twice because its answer was lost."""
        verb, seen = request.match_info["verb"], request.headers.get("Feedctl-Seen")
        if verb not in URGENT and seen is not None and not _is_recent(seen):
            return refusal(412, "that took too long to reach the board, so it was not done; try again")
        if (attempt := request.headers.get("Idempotency-Key")) is None:
            return await self._run(request)
        key = verb, attempt, await request.read()
        if key not in self._answers:
            self._answers[key] = asyncio.ensure_future(self._run(request))
            if len(self._answers) > KEPT_ANSWERS:
                del self._answers[next(iter(self._answers))]
        first = await asyncio.shield(self._answers[key])
        return web.json_response(text=first.text, status=first.status)


def _is_recent(seen: str) -> bool:
    try:
        return 0 <= time.monotonic() - float(seen) < MAX_AGE_S
    except ValueError:
        return False


def _frame_of(tank: Tank) -> bytes | None:
    capture = tank.models.capture
    return capture.supervisor.latest.jpeg if capture else None


def _frame_age_s(tank: Tank) -> float | None:
    """Between meals the camera is looked at only now and then."""
    capture = tank.models.capture
    return round(capture.supervisor.age_s) if capture and _frame_of(tank) else None


def _packed(response: web.Response) -> web.Response:
    response.enable_compression()
    return response
