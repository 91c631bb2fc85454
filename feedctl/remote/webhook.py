"""Posts alarms to the webhook, and calls the heartbeat address so that a monitor notices a dead board."""

import asyncio
import base64
import http.client
import json
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from datetime import date, datetime, timedelta
from typing import get_args
from urllib.parse import quote, unquote, urlsplit

from pydantic import BaseModel, SecretStr

from feedctl.config import Config
from feedctl.config.fields import Json
from feedctl.config.remote import Weekday, board_name
from feedctl.control.alarms import BOARD, AlarmKind
from feedctl.errors import FeedctlError
from feedctl.remote.outbox import Outbox
from feedctl.remote.threads import on_own_thread
from feedctl.service.commands import Origin, run_command
from feedctl.service.events import Event, Topic
from feedctl.service.farm import Farm
from feedctl.service.tasks import Tasks, wait_for
from feedctl.store.views import stamp

TIMEOUT_S = 10.0
RETRY_S = (2.0, 5.0, 15.0, 30.0, 60.0)  # the last goes on for ever
FAILURES_FOR_AN_ALARM = 3
FAREWELL_S = 0.5
SUMMARY_HOUR = 7
SUMMARY_LOOK_S = 300.0
SUMMARY_KEY = "_summary"


class SentSummary(BaseModel):
    due_on: date | None = None


class WebhookError(FeedctlError):
    pass


def call(what: str, url: SecretStr, body: bytes | None = None, headers: dict[str, str] | None = None) -> None:
    """A POST if there is a body, else a GET. Blocks. An error names the host, and never the rest of the address."""
    parts, headers = urlsplit(url.get_secret_value()), {"User-Agent": "feedctl", **(headers or {})}
    if parts.username is not None:
        login = unquote(f"{parts.username}:{parts.password or ''}")
        headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    target = quote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""), safe="%/?&=:@!$'()*+,;")
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    try:
        with closing(kind(str(parts.hostname), parts.port or kind.default_port, timeout=TIMEOUT_S)) as server:
            server.request("GET" if body is None else "POST", target, body, headers)
            status = server.getresponse().status
    except ssl.SSLCertVerificationError as error:
        problem = f"has a certificate that is not trusted ({error.verify_message})"
    except OSError as error:
        problem = f"cannot be reached ({error.strerror or 'no answer'})"
    except http.client.HTTPException:
        problem = "does not answer in HTTP"
    else:
        if 200 <= status < 300:
            return
        problem = f"answered {status} {http.client.responses.get(status, '')}".strip()
    raise WebhookError(f"The {what} at {parts.hostname} {problem}.")


def post_alarm(config: Config, alarm: Json) -> None:
    assert config.alarms.webhook_url
    unit = board_name(config.mqtt)
    where = unit if alarm["tank"] == BOARD else f"{unit}, tank {alarm['tank']}"
    text = f"{where}, {alarm['time'][:16].replace('T', ' ')}: {alarm['message']}"
    if config.alarms.webhook_format == "json":
        body, headers = json.dumps(alarm | {"unit": unit, "text": text}), {"Content-Type": "application/json"}
    else:
        body = text
        headers = {  # ntfy shows these, and other services ignore them
            "Content-Type": "text/plain; charset=utf-8",
            "Title": f"feedctl: {alarm['kind'].replace('_', ' ')}"
            + " cleared" * (alarm["state"] == "cleared"),
            "Priority": "high" if alarm["active"] else "low",
        }
    call("webhook", config.alarms.webhook_url, body.encode(), headers)


@asynccontextmanager
async def webhook(farm: Farm) -> AsyncIterator[None]:
    config, tasks, outbox = farm.config.alarms, Tasks(), Outbox(farm.context.writer, "webhook")

    def on_event(event: Event) -> None:
        # The webhook's own alarm is out of date by the time that the webhook could deliver it.
        if config.webhook_url and event.topic is Topic.ALARM and event.data["kind"] != AlarmKind.WEBHOOK:
            outbox.post(event)

    for source, url in ("webhook", config.webhook_url), ("heartbeat", config.heartbeat_url):
        if not url:
            farm.context.alarms.set(BOARD, AlarmKind.WEBHOOK, None, source)
    if config.webhook_url:
        tasks.start(outbox.load())
        tasks.keep(lambda: _deliver(farm, outbox))
    if weekday := config.weekly_summary:
        tasks.keep(lambda: _sum_up(farm, outbox, get_args(Weekday).index(weekday)))
    if heartbeat_url := config.heartbeat_url:
        tasks.keep(lambda: _beat(farm, heartbeat_url))
    with farm.context.events.listen(on_event):
        try:
            yield
        finally:
            if config.webhook_url and not farm.context.alarms.is_raised(BOARD, AlarmKind.WEBHOOK, "webhook"):
                await wait_for(outbox.empty, FAREWELL_S)
            await tasks.cancel()


async def _after_failure(farm: Farm, source: str, error: WebhookError, failures: int) -> None:
    if failures >= FAILURES_FOR_AN_ALARM:
        farm.context.alarms.set(BOARD, AlarmKind.WEBHOOK, str(error), source)
    await asyncio.sleep(RETRY_S[min(failures, len(RETRY_S)) - 1])


async def _deliver(farm: Farm, outbox: Outbox) -> None:
    failures = 0
    while True:
        message = await outbox.oldest()
        try:
            await asyncio.wrap_future(on_own_thread(post_alarm, farm.config, json.loads(message.payload)))
        except WebhookError as error:
            await _after_failure(farm, "webhook", error, failures := failures + 1)
        else:
            failures = 0
            outbox.delivered(message)
            farm.context.alarms.set(BOARD, AlarmKind.WEBHOOK, None, "webhook")


async def _sum_up(farm: Farm, outbox: Outbox, weekday: int) -> None:
    """Once a week, or as soon after as the daemon runs. The first waits for its day."""
    await farm.ready.wait()
    context, zone = farm.context, farm.config.timezone
    sent = await context.load(SUMMARY_KEY, SentSummary) if farm.tanks else None
    while sent:
        day = (datetime.fromtimestamp(context.now().wall_s, zone) - timedelta(hours=SUMMARY_HOUR)).date()
        due_on = day - timedelta((day.weekday() - weekday) % 7)
        if due_on != sent.due_on and not context.clock_surely_wrong:
            if due_on > sent.due_on if sent.due_on else due_on == context.now().day:
                summary = await run_command(farm, "summary", {}, Origin.BOARD)
                summary |= {
                    "id": f"summary-{due_on}",
                    "tank": BOARD,
                    "time": stamp(context.now().wall_s, zone),
                }
                summary |= {"kind": "weekly_summary", "state": "summary", "active": False}
                outbox.post(Event(Topic.SUMMARY, BOARD, summary))
            context.save(SUMMARY_KEY, sent := SentSummary(due_on=due_on))
        await asyncio.sleep(SUMMARY_LOOK_S)


async def _beat(farm: Farm, url: SecretStr) -> None:
    """Calls the heartbeat only while tanks are being controlled, since a daemon that runs none feeds no fish."""
    failures = 0
    await farm.ready.wait()
    while True:
        try:
            if farm.tanks and farm.ticking:
                await asyncio.wrap_future(on_own_thread(call, "heartbeat", url))
                farm.context.alarms.set(BOARD, AlarmKind.WEBHOOK, None, "heartbeat")
        except WebhookError as error:
            await _after_failure(farm, "heartbeat", error, failures := failures + 1)
        else:
            failures = 0
            await asyncio.sleep(60 * farm.config.alarms.heartbeat_min)
