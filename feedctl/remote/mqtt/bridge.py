"""The daemon's persistent connection to the broker. Nothing in the daemon ever waits for it."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

import structlog

from feedctl.config.fields import Json
from feedctl.control.alarms import BOARD, AlarmKind
from feedctl.remote.mqtt import discovery
from feedctl.remote.mqtt.connect import BrokerError, Cause
from feedctl.remote.mqtt.link import Link, LinkLostError, Message
from feedctl.remote.mqtt.requests import Requests
from feedctl.remote.mqtt.sensors import Sensors
from feedctl.remote.mqtt.topics import AVAILABILITY, BOARD_STATE, BOARD_STATE_S, OFFLINE, ONLINE, topic_of
from feedctl.remote.outbox import Outbox, read_when_able
from feedctl.service.events import Event, Topic
from feedctl.service.farm import Farm
from feedctl.service.status import state_of
from feedctl.service.tasks import Tasks, wait_for
from feedctl.store.ledger import StateRow
from feedctl.store.views import stamp

log = structlog.get_logger()

RETRY_S = (0.5, 1.0, 1.0, 2.0, 2.0, 5.0)  # the last goes on for ever
REFUSED_RETRY_S = 5.0
SETTLED_S = 10.0
DROPS_FOR_AN_ALARM = 3
FAREWELL_S = 0.5
RETAINED_ROW = "_mqtt"


@asynccontextmanager
async def bridge(farm: Farm) -> AsyncIterator[None]:
    tasks = Tasks()
    broker = Bridge(farm, tasks)
    with farm.context.events.listen(broker.on_event):
        tasks.start(broker.outbox.load())
        tasks.keep(broker.stay_connected)
        try:
            yield
        finally:
            await broker.say_farewell()
            await tasks.cancel()


class Bridge:
    def __init__(self, farm: Farm, tasks: Tasks) -> None:
        assert farm.config.mqtt
        self.outbox = Outbox(farm.context.writer, "mqtt")
        self._farm, self._context, self._config = farm, farm.context, farm.config.mqtt
        self._topic = partial(topic_of, self._config.unit)
        self._requests, self._sensors = Requests(farm, tasks), Sensors(farm)
        self._link: Link | None = None
        self._board_changed, self._announce_again = asyncio.Event(), asyncio.Event()
        farm.on_new_config += [self._board_changed.set, self._announce_again.set]
        self._refusals = 0  # of what is being asked for again and again
        self._drops = 0  # connections in a row that did not last

    def on_event(self, event: Event) -> None:
        if event.topic in (Topic.MEAL, Topic.ALARM):
            self.outbox.post(event)
            if event.tank == BOARD:
                self._board_changed.set()
        elif self._link:
            self._link.publish(
                self._topic(event.tank, event.topic), json.dumps(event.data), event.topic is Topic.STATE
            )

    def _on_message(self, message: Message) -> None:
        if readers := self._sensors.topics.get(message.topic):
            for read in readers:
                read(message)
        elif message.topic == self._home_assistant_status:
            if message.payload == b"online" and not message.retained:
                self._announce_again.set()
        elif self._link and message.topic.split("/")[3:-1] == ["request"]:
            self._requests.take(self._link, message)

    @property
    def _home_assistant_status(self) -> str:
        return f"{self._config.discovery_prefix}/status"

    async def stay_connected(self) -> None:
        """The client id is fixed, so that the broker fires an old connection's will before we say `online`."""
        failures = 0
        while True:
            try:
                link = await Link.open(
                    self._config, f"feedctl-{self._config.unit}", self._on_message, self._topic(AVAILABILITY)
                )
            except BrokerError as error:
                self._report(error)
                failures, self._drops = failures + 1, 0
            else:
                await self._use(link)
                failures = self._drops = self._drops + 1
                if self._drops >= DROPS_FOR_AN_ALARM:
                    words = f"keeps dropping us; is another board also called {self._config.unit!r}?"
                    self._report(BrokerError(self._config, Cause.DROPPED, words + " Give each its own unit"))
            await asyncio.sleep(RETRY_S[min(failures, len(RETRY_S)) - 1])

    async def _use(self, link: Link) -> None:
        self._link, work = link, Tasks()
        try:
            work.start(self._until_lost(self._work(link, work)))
            await link.lost.wait()
        finally:
            self._link = None
            link.close()
            await work.cancel()

    async def _until_lost(self, work: Awaitable[None]) -> None:
        with suppress(LinkLostError):
            await work

    async def _work(self, link: Link, work: Tasks) -> None:
        """`online` comes after the subscriptions, so that whoever sees it can send a request at once."""
        await self._farm.ready.wait()
        steps = [partial(link.subscribe, self._requests.filter, only_live=True)]
        steps += [partial(link.subscribe, topic) for topic in self._sensors.topics]
        steps.append(partial(link.publish_acknowledged, self._topic(AVAILABILITY), ONLINE, retain=True))
        opening = [work.start(self._until_lost(self._retry_if_refused(step))) for step in steps]
        work.start(self._keep_publishing_state(link))
        work.start(self._until_lost(self._deliver_outbox(link)))
        work.start(self._until_lost(self._announce(link)))
        await asyncio.wait(opening)
        if self._drops < DROPS_FOR_AN_ALARM and not link.lost.is_set():
            self._report(None)
        await asyncio.sleep(SETTLED_S)
        self._drops = 0
        self._report(None)

    async def _retry_if_refused(self, step: Callable[[], Awaitable[None]]) -> None:
        """Raises an alarm if the broker's ACL refuses something, and retries it on the same connection."""
        refused = False
        try:
            while True:
                try:
                    await step()
                    break
                except BrokerError as error:
                    self._refusals, refused = self._refusals + (not refused), True
                    self._report(error)
                await asyncio.sleep(REFUSED_RETRY_S)
        finally:
            self._refusals -= refused
        if refused:
            self._report(None)

    def _report(self, error: BrokerError | None) -> None:
        """Keeps one broker alarm at a time, and replaces it only when the cause is of another kind."""
        alarms = self._context.alarms
        if error is None and self._refusals:
            return
        for cause in Cause:
            if error is None or cause is not error.cause:
                alarms.set(BOARD, AlarmKind.BROKER, None, cause)
        if error:
            alarms.set(BOARD, AlarmKind.BROKER, str(error), error.cause)

    async def _deliver_outbox(self, link: Link) -> None:
        while True:
            message = await self.outbox.oldest()
            await self._retry_if_refused(
                partial(link.publish_acknowledged, self._topic(message.topic), message.payload)
            )
            self.outbox.delivered(message)

    async def _keep_publishing_state(self, link: Link) -> None:
        for tank in self._farm.tanks.values():
            self.on_event(Event(Topic.STATE, tank.name, state_of(tank, self._context.now())))
        while True:
            self._board_changed.clear()
            link.publish(self._topic(BOARD_STATE), json.dumps(self._board_state()), retain=True)
            await wait_for(self._board_changed, BOARD_STATE_S)

    def _board_state(self) -> Json:
        alarms = self._context.alarms.active(BOARD)
        return {
            "time": stamp(self._context.now().wall_s, self._farm.config.timezone),
            "tank_count": len(self._farm.config.tanks),
            "alarm_count": len(alarms),
            "alarm_kinds": " ".join(sorted({alarm.kind for alarm in alarms})),
        }

    async def _announce(self, link: Link) -> None:
        """Publishes Home Assistant's discovery. A farm may not use that, so a refusal raises no alarm."""
        discovered, subscribed = self._config.discovery, False
        while True:
            self._announce_again.clear()
            devices = discovery.announcements(self._farm.config) if self._config.discovery else {}
            await self._clear_what_is_gone(
                link, [*devices, *(self._topic(t, Topic.STATE) for t in self._farm.config.tanks)]
            )
            try:
                if discovered and not subscribed:
                    await link.subscribe(self._home_assistant_status)
                    subscribed = True
                for topic, payload in devices.items() if discovered else ():
                    await link.publish_acknowledged(topic, payload, retain=True)
            except BrokerError as error:
                discovered = False
                log.warning(
                    "no Home Assistant discovery; allow it, or set discovery = false", cause=str(error)
                )
            await asyncio.sleep(1)
            await self._announce_again.wait()

    async def _clear_what_is_gone(self, link: Link, retained: list[str]) -> None:
        """Clears the retained topics of tanks that have left the config, which the broker would keep for ever."""
        writer = self._context.writer
        rows = await read_when_able(writer, lambda db: db.select(StateRow, "id = ?", RETAINED_ROW))
        retained = sorted([*retained, self._topic(AVAILABILITY), self._topic(BOARD_STATE)])
        before = json.loads(rows[0].text) if rows else []
        for topic in set(before) - set(retained):
            with suppress(BrokerError):
                await link.publish_acknowledged(topic, "", retain=True)
        if before != retained:
            writer.put(StateRow(RETAINED_ROW, json.dumps(retained)))

    async def say_farewell(self) -> None:
        """Sends the last messages at shutdown. Any that do not go out quickly are sent after the next start."""
        if link := self._link:
            await wait_for(self.outbox.empty, FAREWELL_S)
            with suppress(LinkLostError, BrokerError, TimeoutError):
                async with asyncio.timeout(FAREWELL_S):
                    await link.publish_acknowledged(self._topic(AVAILABILITY), OFFLINE, retain=True)
