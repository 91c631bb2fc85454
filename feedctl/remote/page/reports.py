"""Draws the report and reads an uploaded sheet, each in a process of its own, so that no tick waits for them."""

import asyncio
import json
import os
import secrets
import sys
import time
from contextlib import suppress
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import Base64Bytes, Field

from feedctl.config import Config
from feedctl.config.fields import Json, Section
from feedctl.errors import FeedctlError

NICENESS = 10
PATIENCE_S = 170.0
KEPT_REPORTS, KEPT_S = 3, 3600.0


class ReportRequest(Section):
    tank: str | None = None
    since: date
    until: date


class Sheet(Section):
    name: Annotated[str, Field(pattern=r"^[^/\x00-\x1f]{1,60}\.\w{1,5}$")]
    base64: Base64Bytes


class Reports:
    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()
        self._kept: dict[str, tuple[float, bytes]] = {}

    async def draw(self, config: Config, asked: ReportRequest) -> Json:
        """A browser cannot send the token when it opens a link, so the link is a secret that soon expires."""
        if asked.tank is not None:
            config.require_tank(asked.tank)
        options = [
            "--config",
            config.file,
            "--from",
            asked.since,
            "--to",
            asked.until,
            "--out",
            "report.html",
        ]
        with TemporaryDirectory() as folder:
            await self._run(folder, "feedctl", "report", *options, *filter(None, [asked.tank]))
            html = await asyncio.to_thread(Path(folder, "report.html").read_bytes)
        key = secrets.token_urlsafe(24)
        self._kept = dict([*self._kept.items(), (key, (time.monotonic(), html))][-KEPT_REPORTS:])
        return {"url": f"report/{key}"}

    def drawn(self, key: str) -> bytes | None:
        made_s, html = self._kept.get(key, (0.0, None))
        return html if time.monotonic() - made_s < KEPT_S else None

    async def read(self, sheet: Sheet) -> Json:
        with TemporaryDirectory() as folder:
            await asyncio.to_thread(Path(folder, sheet.name).write_bytes, sheet.base64)
            return {"rows": json.loads(await self._run(folder, "feedctl.analysis.feed_sheet", sheet.name))}

    async def _run(self, folder: str, module: str, *arguments: object) -> bytes:
        async with self._one_at_a_time:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", module, *map(str, arguments)),
                cwd=folder,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
            )
            try:
                os.setpriority(os.PRIO_PROCESS, process.pid, max(NICENESS, os.nice(0)))
                output, errors = await asyncio.wait_for(process.communicate(), PATIENCE_S)
            except TimeoutError:
                raise FeedctlError("that took too long; choose fewer days") from None
            finally:
                with suppress(ProcessLookupError):
                    process.kill()
        if process.returncode:
            last = errors.decode(errors="replace").strip().rpartition("\n")[2]
            raise FeedctlError(last.removeprefix("feedctl: ") or "feedctl failed; see its log")
        return output
