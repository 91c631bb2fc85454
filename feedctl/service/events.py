"""The one stream of events, which MQTT, the webhook, the page and the demo all listen to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import structlog

log = structlog.get_logger()


class Topic(StrEnum):
    STATE = "state"
    TELEMETRY = "telemetry"
    MEAL = "meal"
    ALARM = "alarm"
    SUMMARY = "summary"  # only for the webhook


@dataclass(frozen=True)
class Event:
    topic: Topic
    tank: str
    data: dict[str, Any]  # flat, with units in the names


Listener = Callable[[Event], None]


class Events:
    """Listeners are called on the control loop, so they only queue."""

    def __init__(self) -> None:
        self._listeners: list[Listener] = []
        self._held: list[Event] | None = None

    @contextmanager
    def listen(self, listener: Listener) -> Iterator[None]:
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def hold(self) -> None:
        """Holds events back while the listeners are being set up, so that they miss none."""
        self._held = self._held or []

    def release(self) -> None:
        held, self._held = self._held or [], None
        for event in held:
            self.emit(event.topic, event.tank, event.data)

    def emit(self, topic: Topic, tank: str, data: dict[str, Any]) -> None:
        event = Event(topic, tank, data)
        if self._held is not None:
            self._held.append(event)
            return
        for listener in tuple(self._listeners):
            try:
                listener(event)
            except Exception:
                log.exception("listener failed")
