"""What the page's addresses answer: the document, the readings and the commands."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from aiohttp import web
from pydantic import ValidationError

from feedctl.config.fields import Json, Section, first_problem
from feedctl.config.remote import board_name
from feedctl.control.records import MealRecord
from feedctl.errors import FeedctlError
from feedctl.remote.api import MAX_AGE_S, URGENT, command_handler
from feedctl.remote.page import traces
from feedctl.remote.page.document import document, language_for
from feedctl.remote.page.gate import POLICY, gate, refusal
from feedctl.remote.page.reports import ReportRequest, Reports, Sheet
from feedctl.service.commands import COMMANDS, Origin, run_command
from feedctl.service.farm import Farm
from feedctl.store.recordings import folder_of

S = TypeVar("S", bound=Section)

MAX_BYTES = 100_000  # a feed table, or a thousand fish's weights
MAX_SHEET_BYTES = 1_500_000
KEPT_ANSWERS = 200
# It runs no script, and cannot read the token.
REPORT_POLICY = f"{POLICY}; style-src 'unsafe-inline'; sandbox"


class Page:
    def __init__(self, farm: Farm) -> None:
        self._farm, self._reports = farm, Reports()
        self._run = command_handler(farm, Origin.PAGE)
        self._attempts: dict[tuple[str, str], tuple[bytes, asyncio.Future[web.Response]]] = {}

    def app(self, token: str | None) -> web.Application:
        app = web.Application(client_max_size=MAX_BYTES, middlewares=[gate(token)])
        app.router.add_get("/api/overview", self._overview)
        app.router.add_get("/api/trace", self._trace)
        app.router.add_get("/api/frame", self._frame)
        app.router.add_post("/api/report", self._draw_report)
        app.router.add_post("/api/read-sheet", self._read_sheet)
        app.router.add_post("/api/{verb}", self._command)
        app.router.add_get("/report/{key}", self._report)
        app.router.add_get("/", self._document)
        return app

    async def _document(self, request: web.Request) -> web.Response:
        page = await asyncio.to_thread(document, language_for(request.headers.get("Accept-Language", "")))
        headers = {
            "ETag": page.etag,
            "Cache-Control": "no-cache",
            "Vary": "Accept-Language, Accept-Encoding",
            "Content-Security-Policy": f"{POLICY}; {page.policy}",
        }
        if request.headers.get("If-None-Match") == page.etag:
            return web.Response(status=304, headers=headers)
        if "gzip" in request.headers.get("Accept-Encoding", ""):
            return _html(page.gzipped, headers | {"Content-Encoding": "gzip"})
        return _html(page.html, headers)

    async def _overview(self, _: web.Request) -> web.Response:
        farm = self._farm
        status = await run_command(farm, "status", {}, Origin.PAGE)
        tanks = [
            one | {"name": name, "has_camera": bool(farm.config.tanks[name].camera)}
            for name, one in status["tanks"].items()
        ]
        more = {"unit": board_name(farm.config.mqtt), "feeds": list(farm.config.all_feeds)}
        return _packed(web.json_response(status | more | {"tanks": tanks, "seen": time.monotonic()}))

    async def _trace(self, request: web.Request) -> web.Response:
        tank, key = self._farm.tanks.get(request.query.get("tank", "")), request.query.get("meal")
        trace = None
        if tank and (run := tank.meal_run) and run.record.id == key:
            levels = (
                None if run.signals.by_float or not run.signals.fusion.voters else list(run.signals.levels)
            )
            trace = await asyncio.to_thread(
                traces.of_running_meal, list(run.trace), levels, run.meal.elapsed_s
            )
        elif tank:
            for meal in await self._farm.context.writer.select(MealRecord, "id = ?", key):
                folder = folder_of(self._farm.config.state_dir, meal)
                trace = await asyncio.to_thread(traces.of_recording, folder, meal.lasted_s)
        return _packed(web.json_response({"trace": trace}))

    async def _frame(self, request: web.Request) -> web.Response:
        """Between meals the camera is looked at only now and then, so the picture comes with its age."""
        tank = self._farm.tanks.get(request.query.get("tank", ""))
        if tank and tank.models.capture:
            supervisor = tank.models.capture.supervisor
            if jpeg := supervisor.whole_picture() if "whole" in request.query else supervisor.latest.jpeg:
                age = {"Feedctl-Age": f"{supervisor.age_s + supervisor.latest.age_s:.1f}"}
                return web.Response(body=jpeg, content_type="image/jpeg", headers=age)
        return refusal(404, "there is no picture")

    async def _draw_report(self, request: web.Request) -> web.Response:
        return await _answer(
            request, ReportRequest, lambda asked: self._reports.draw(self._farm.config, asked)
        )

    async def _read_sheet(self, request: web.Request) -> web.Response:
        return await _answer(request.clone(client_max_size=MAX_SHEET_BYTES), Sheet, self._reports.read)

    async def _report(self, request: web.Request) -> web.Response:
        if html := self._reports.drawn(request.match_info["key"]):
            return _html(html, {"Content-Security-Policy": REPORT_POLICY})
        return web.Response(status=302, headers={"Location": "../#reports"})

    async def _command(self, request: web.Request) -> web.Response:
        """On poor Wi-Fi a request may come minutes late, or twice because its answer was lost."""
        verb, seen = request.match_info["verb"], request.headers.get("Feedctl-Seen")
        key, body = (verb, request.headers.get("Idempotency-Key", "")), await request.read()
        while attempt := self._attempts.get(key):
            first = await asyncio.shield(attempt[1])
            if first.status == 200 or body == attempt[0]:
                return _repeated(first, edited=body != attempt[0])
            if self._attempts.get(key) is attempt:  # it was refused, and the person has edited the form since
                del self._attempts[key]
        changes = verb not in COMMANDS or COMMANDS[verb].changes
        if changes and verb not in URGENT and seen is not None and not _is_recent(seen):
            return refusal(412, "that took too long to reach the board, so it was not done; try again")
        if not key[1]:
            return _packed(await self._run(request))
        answer = asyncio.ensure_future(self._run(request))
        self._attempts = dict([*self._attempts.items(), (key, (body, answer))][-KEPT_ANSWERS:])
        return _repeated(await asyncio.shield(answer), edited=False)


async def _answer(request: web.Request, kind: type[S], work: Callable[[S], Awaitable[Json]]) -> web.Response:
    try:
        return web.json_response(await work(kind.model_validate_json(await request.read())))
    except ValidationError as error:
        return refusal(409, first_problem(error))
    except FeedctlError as error:
        return refusal(409, str(error))


def _repeated(first: web.Response, edited: bool) -> web.Response:
    headers = {"Feedctl-As-First-Sent": "yes"} if edited else {}
    return web.json_response(text=first.text, status=first.status, headers=headers)


def _is_recent(seen: str) -> bool:
    try:
        return 0 <= time.monotonic() - float(seen) < MAX_AGE_S
    except ValueError:
        return False


def _html(body: bytes, headers: dict[str, str]) -> web.Response:
    return web.Response(body=body, content_type="text/html", charset="utf-8", headers=headers)


def _packed(response: web.Response) -> web.Response:
    response.enable_compression()
    return response
