"""Tests the broker, the webhook and the heartbeat, for `feedctl check` and `feedctl test-alarm`."""

import asyncio
import json
import time
from collections.abc import Callable
from dataclasses import replace

from feedctl.config import Config
from feedctl.config.remote import MqttConfig
from feedctl.control.alarms import BOARD, Alarm, AlarmKind
from feedctl.control.findings import Finding, Result
from feedctl.errors import FeedctlError
from feedctl.remote.mqtt.connect import BrokerError, Cause
from feedctl.remote.mqtt.link import short_connection
from feedctl.remote.mqtt.topics import topic_of
from feedctl.remote.secret_files import broker_password, page_token
from feedctl.remote.webhook import call, post_alarm
from feedctl.store.ledger import new_id
from feedctl.store.views import alarm_view

NOBODY = "Set webhook_url under [alarms], and try it with `feedctl test-alarm`."


def remote_findings(config: Config) -> list[Finding]:
    """Tries the broker, and sends no alarm. Call it outside an event loop."""
    findings = _broker(config.mqtt, next(iter(config.tanks))) if config.mqtt else []
    if config.alarms.webhook_url:
        findings.append(
            Finding("alarms", Result.PASS, "They go to the webhook; `feedctl test-alarm` tries it.")
        )
    elif config.mqtt:
        findings.append(
            Finding("alarms", Result.PASS, "They go to the broker, from where something must pass them on.")
        )
    else:
        findings.append(Finding("alarms", Result.WARN, "Alarms reach nobody.", NOBODY))
    if config.alarms.webhook_url and not (config.alarms.heartbeat_url or config.mqtt):
        fix = "Set heartbeat_url under [alarms]."
        findings.append(Finding("heartbeat", Result.WARN, "Nobody would be told if this board died.", fix))
    if config.page.enabled and config.page.token_file:
        findings.append(_tried("page", "Its token can be read.", lambda: page_token(config.page)))
    return findings


def send_test_alarm(config: Config) -> list[Finding]:
    """Sends a test alarm by every configured route. It skips the outbox, so that a failure shows at once."""
    alarm = Alarm(new_id(), BOARD, AlarmKind.WEBHOOK, "", "", time.time())
    words = "This is a test. Alarms from this board reach you."
    view = alarm_view(alarm, config.timezone) | {"kind": "test", "message": words}
    findings = []
    if config.alarms.webhook_url:
        findings.append(_tried("webhook", "It took the test alarm.", lambda: post_alarm(config, view)))
    if mqtt := config.mqtt:
        topic = topic_of(mqtt.unit, BOARD, "alarm")
        findings.append(
            _tried(
                "broker", f"It took the test alarm on {topic}.", lambda: _send(mqtt, topic, json.dumps(view))
            )
        )
    if not findings:
        findings.append(Finding("alarms", Result.FAIL, "Alarms reach nobody.", NOBODY))
    if url := config.alarms.heartbeat_url:
        findings.append(_tried("heartbeat", "It took a beat.", lambda: call("heartbeat", url)))
    return findings


def _tried(what: str, success: str, attempt: Callable[[], object]) -> Finding:
    try:
        attempt()
    except FeedctlError as error:
        return Finding(what, Result.FAIL, str(error))
    return Finding(what, Result.PASS, success)


def _send(mqtt: MqttConfig, topic: str, payload: str = "{}") -> None:
    async def send() -> None:
        async with short_connection(mqtt) as link:
            await link.publish_acknowledged(topic, payload)

    asyncio.run(send())


def _broker(mqtt: MqttConfig, tank: str) -> list[Finding]:
    found = Finding(
        "broker", Result.PASS, f"{mqtt.host}:{mqtt.port} takes messages under {topic_of(mqtt.unit)}."
    )
    try:
        _send(mqtt, topic_of(mqtt.unit, "check"))
    except BrokerError as error:
        found = Finding("broker", Result.FAIL, str(error))
        if (
            error.cause is Cause.PASSWORD
            and mqtt.username
            and not (mqtt.password_file or broker_password(mqtt))
        ):
            fix = "If it is a systemd credential, run this with sudo while the service is up."
            found = replace(found, result=Result.WARN, fix=fix)
    if mqtt.allow_commands and _is_open_to_anyone(mqtt, tank, reached=found.result is Result.PASS):
        words = "Commands are on and the broker is anonymous, so anyone who can reach it can feed the fish."
        return [found, Finding("commands", Result.WARN, words, "Give the broker passwords and an ACL.")]
    return [found]


def _is_open_to_anyone(mqtt: MqttConfig, tank: str, reached: bool) -> bool:
    """Whether the broker takes a request with no password. The test uses `check`, which is not a real verb."""
    if not (mqtt.username or mqtt.cert_file):
        return True
    nameless = mqtt.model_copy(update={"username": None, "cert_file": None})
    topic = topic_of(mqtt.unit, tank, "request", "check")
    return reached and _tried("", "", lambda: _send(nameless, topic)).result is Result.PASS
