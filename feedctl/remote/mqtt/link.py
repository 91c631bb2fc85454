"""One connection to the broker, as asyncio sees it. The socket is served by a thread, off the control loop."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Self

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from feedctl.config.remote import MqttConfig
from feedctl.remote.mqtt.connect import KEEPALIVE_S, BrokerError, Cause, connect
from feedctl.remote.threads import on_own_thread

ANSWER_S = 3.0 * KEEPALIVE_S  # a dead link is given up sooner, so this is a live broker that ignores us


@dataclass(frozen=True, slots=True)
class Message:
    topic: str
    payload: bytes
    retained: bool


class LinkLostError(Exception):
    pass


class Link:
    def __init__(self, config: MqttConfig, client: Client, on_message: Callable[[Message], None]) -> None:
        self.lost = asyncio.Event()
        self.is_mqtt5 = client.protocol == MQTTv5
        self._config, self._client, self._on_message = config, client, on_message
        self._loop = asyncio.get_running_loop()
        self._unanswered: dict[int | None, asyncio.Future[ReasonCode | None]] = {}
        self._unacknowledged = 0
        client.on_message = lambda _client, _data, message: self._received(message)
        client.on_subscribe = lambda _client, _data, mid, codes, _: self._post(self._answered, mid, codes[0])
        client.on_disconnect = lambda *_: self._post(self._on_lost)
        client.loop_start()

    @classmethod
    async def open(
        cls,
        config: MqttConfig,
        client_id: str,
        on_message: Callable[[Message], None],
        will_topic: str | None = None,
    ) -> Self:
        """Raises BrokerError."""
        dialled = on_own_thread(connect, config, client_id, will_topic)
        try:
            return cls(config, await asyncio.wrap_future(dialled), on_message)
        except asyncio.CancelledError:
            dialled.add_done_callback(
                lambda late: late.cancelled() or late.exception() or late.result().disconnect()
            )
            raise

    def publish(self, topic: str, payload: str, retain: bool = False, qos: int = 0) -> None:
        """Publishes at QoS 0, without waiting. The message is lost if the link is."""
        self._client.publish(topic, payload, qos, retain)

    async def publish_acknowledged(self, topic: str, payload: str, retain: bool = False) -> None:
        """QoS 1. Raises BrokerError if the broker ignores it, or refuses it, which only MQTT 5 can tell us."""
        client = self._client
        client.on_publish = lambda _client, _data, mid, reason, _: self._post(self._answered, mid, reason)
        self._unacknowledged += 1
        try:
            await self._answer(client.publish(topic, payload, 1, retain).mid, f"publish to {topic}")
        finally:
            self._unacknowledged -= 1
            if not self._unacknowledged:
                client.on_publish = None  # it is called at QoS 0 too, and would wake the loop each time

    async def subscribe(self, topic: str, only_live: bool = False) -> None:
        """`retained` marks what was stored before. With `only_live`, it marks what its sender asked to have stored."""
        if only_live and self.is_mqtt5:
            options = SubscribeOptions(
                retainAsPublished=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND
            )
            _, mid = self._client.subscribe(topic, options=options)
        else:
            _, mid = self._client.subscribe(topic)
        await self._answer(mid, f"subscribe to {topic}")

    def close(self) -> None:
        """Disconnects cleanly, so the broker discards the last will."""
        self._client.disconnect()
        self._on_lost()

    async def _answer(self, mid: int | None, what: str) -> None:
        reason = None
        if not self.lost.is_set():
            answer = self._unanswered[mid] = self._loop.create_future()
            try:
                async with asyncio.timeout(ANSWER_S):
                    reason = await answer
            except TimeoutError:
                self._unanswered.pop(mid, None)
                words = f"does not answer when we {what}; check its ACL"
                raise BrokerError(self._config, Cause.ACL, words) from None
        if reason is None:
            raise LinkLostError
        if reason.is_failure:
            raise BrokerError(self._config, Cause.ACL, f"does not let us {what} ({reason}); check its ACL")

    def _answered(self, mid: int | None, reason: ReasonCode | None) -> None:
        answer = self._unanswered.pop(mid, None)
        if answer and not answer.done():
            answer.set_result(reason)

    def _on_lost(self) -> None:
        self.lost.set()
        for mid in list(self._unanswered):
            self._answered(mid, None)

    def _received(self, message: MQTTMessage) -> None:
        self._post(self._on_message, Message(message.topic, bytes(message.payload), bool(message.retain)))

    def _post(self, callback: Callable[..., None], *arguments: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(callback, *arguments)


@asynccontextmanager
async def short_connection(
    config: MqttConfig, on_message: Callable[[Message], None] = lambda _: None
) -> AsyncIterator[Link]:
    """Connects for one command, with its own client id and no will, so a running daemon is not disturbed."""
    link = await Link.open(config, f"feedctl-cli-{secrets.token_hex(4)}", on_message)
    try:
        yield link
    except LinkLostError:
        raise BrokerError(config, Cause.UNREACHABLE, "dropped the connection") from None
    finally:
        link.close()
