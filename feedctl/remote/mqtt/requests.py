"""Handles requests from the broker. One is acted on only if it is recent, well-formed and not a repeat."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

import structlog
from pydantic import TypeAdapter, ValidationError

from feedctl.config.fields import Json
from feedctl.errors import BadValueError, FeedctlError
from feedctl.remote.api import MAX_AGE_S, URGENT
from feedctl.remote.mqtt.link import Link, LinkLostError, Message
from feedctl.remote.mqtt.topics import topic_of
from feedctl.remote.mqtt.transactions import Transactions
from feedctl.service.commands import COMMANDS, Origin, run_command
from feedctl.service.farm import Farm
from feedctl.service.tasks import Tasks, wait_for
from feedctl.store.views import stamp

log = structlog.get_logger()

MAX_BYTES = 4096
MAX_TRANSACTION_CHARS = 128
MAX_TOPIC_CHARS = 500
BURST, RATE_PER_S = 20, 2.0  # for each tank and verb
URGENT_EVERY_S = 0.1  # in a flood of stops or pauses, the latest stands for the rest
FROZEN_S = 5.0  # after so long without running, what lies in the socket is of unknown age
THAW_S = 2.0
WAIT_S = 5.0
UNFINISHED = "this request was taken, but feedctl stopped before it could answer; see the tank's meals"
_TIME = TypeAdapter(datetime)


@dataclass
class Lane:
    """The rate limit for one tank and verb."""

    tokens: float = BURST
    filled_s: float = 0.0
    latest: Callable[[], Awaitable[None]] | None = None
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    waiting: int = 0

    def admits(self, now_s: float) -> bool:
        self.tokens = min(BURST, self.tokens + (now_s - self.filled_s) * RATE_PER_S)
        self.filled_s = now_s
        admitted = self.tokens >= 1 and self.waiting < BURST
        self.tokens -= admitted
        return admitted

    async def serve_latest(self) -> None:
        while serve := self.latest:
            self.latest = None
            await serve()
            await asyncio.sleep(URGENT_EVERY_S)


class Requests:
    def __init__(self, farm: Farm, tasks: Tasks) -> None:
        assert farm.config.mqtt
        self._farm, self._config, self._tasks = farm, farm.config.mqtt, tasks
        self._now_s = farm.context.steady_s
        self._transactions = Transactions(farm.context.writer)
        self._lanes: dict[tuple[str, str] | None, Lane] = defaultdict(Lane)
        self._stored: set[Message] = set()  # what an MQTT 3.1.1 broker has retained
        self._awake_s, self._thawed_s, self._flooded_s = self._now_s(), -THAW_S, -60.0
        self.filter = topic_of(self._config.unit, "+", "request", "+")
        tasks.start(self._transactions.load())
        tasks.start(self._notice_freezes())

    async def _notice_freezes(self) -> None:
        while True:
            await asyncio.sleep(1)
            if self._now_s() - self._awake_s > FROZEN_S:
                self._thawed_s = self._now_s()
            self._awake_s = self._now_s()

    def take(self, link: Link, message: Message) -> None:
        """Runs for every message of a flood, so it reads no payload."""
        *_, tank, _, verb = message.topic.split("/")
        now_s, known = self._now_s(), tank in self._farm.config.tanks and verb in COMMANDS
        if len(message.topic) > MAX_TOPIC_CHARS:
            return
        if message.retained and not link.is_mqtt5:
            if known and len(message.payload) <= MAX_BYTES and len(self._stored) < 1000:
                self._stored.add(message)
            return
        lane = self._lanes[(tank, verb) if known else None]
        frozen = now_s - self._awake_s > FROZEN_S or now_s - self._thawed_s < THAW_S

        async def serve() -> None:
            with suppress(LinkLostError):
                await self._serve(link, message, lane, now_s - MAX_AGE_S * frozen)

        if lane.admits(now_s):
            self._tasks.start(serve())
        elif known and verb in URGENT and not message.retained:
            lane.latest = serve
            self._tasks.start_if_idle(lane.serve_latest)
        else:
            if now_s - self._flooded_s > 60:
                log.warning("too many requests; the excess goes unanswered", topic=message.topic)
            self._flooded_s = now_s

    async def _serve(self, link: Link, message: Message, lane: Lane, sent_s: float) -> None:
        *_, tank, _, verb = message.topic.split("/")
        transaction, stops = None, self._farm.stops[tank]
        lane.waiting += 1
        try:
            try:
                arguments = _arguments(message.payload)
                transaction = _transaction(arguments.pop("transaction", None))
            except BadValueError:
                if verb not in URGENT:
                    raise
            if not self._config.allow_commands:
                raise FeedctlError("commands are off; set allow_commands = true under [mqtt] on the board")
            if message.retained or (verb not in URGENT and await self._hides_retention(link, message)):
                raise FeedctlError("a retained request is never acted on; send it with retain off")
            if verb in URGENT:  # nothing in its payload may keep it from working
                if tank in self._farm.config.tanks:
                    self._farm.stops[tank] += 1
                response = await self._once(tank, verb, transaction, {})
            else:
                async with lane.turn:  # so that a repeat waits for the first answer
                    await wait_for(self._farm.ready, WAIT_S)
                    if transaction is not None and not await wait_for(self._transactions.loaded, WAIT_S):
                        raise FeedctlError("the ledger cannot be read, so a repeat could not be told")
                    if stops != self._farm.stops[tank]:
                        raise FeedctlError("a stop or a pause came while this request was waiting")
                    response = await self._once(tank, verb, transaction, arguments, sent_s)
        except FeedctlError as error:
            response = self._response(transaction, str(error))
        finally:
            lane.waiting -= 1
        link.publish(topic_of(self._config.unit, tank, "response", verb), json.dumps(response), qos=1)

    async def _hides_retention(self, link: Link, message: Message) -> bool:
        """MQTT 3.1.1 passes a retained message on unflagged. Subscribing again shows whether it was kept."""
        if link.is_mqtt5:
            return False
        if not message.payload:
            raise FeedctlError("under MQTT 3.1.1 an empty payload may be clearing a retained one; send {}")
        stored = Message(message.topic, message.payload, retained=True)
        self._stored.discard(stored)
        for _ in range(2):  # what the first brings has arrived by the time the second is answered
            await link.subscribe(self.filter)
        return stored in self._stored

    async def _once(
        self, tank: str, verb: str, transaction: object, arguments: Json, sent_s: float | None = None
    ) -> Json:
        key = json.dumps([tank[:60], verb[:60], transaction])
        if transaction is not None:
            first = self._transactions.answer_to(key)
            if first and not (verb in URGENT and first["error"]):  # a stop that failed is tried again
                return first
            self._transactions.record(key, self._response(transaction, UNFINISHED))
        try:
            if sent_s is not None:
                self._check_age(sent_s, arguments.pop("time", None))
            if arguments.setdefault("tank", tank) != tank:
                raise BadValueError("the topic names the tank; leave `tank` out of the payload")
            result = await run_command(self._farm, verb, arguments, Origin.BROKER)
            flat = {name: value for name, value in result.items() if not isinstance(value, list | dict)}
            response = self._response(transaction) | flat
        except FeedctlError as error:
            response = self._response(transaction, str(error))
        if transaction is not None:
            self._transactions.record(key, response)
        return response

    def _check_age(self, sent_s: float, given: object) -> None:
        if self._now_s() - sent_s >= MAX_AGE_S or not self._farm.ready.is_set():
            raise FeedctlError("the request is stale: it waited while feedctl was held up; send a new one")
        if given is None:
            return
        try:
            sent = _TIME.validate_python(given)
            sent_wall_s = (
                sent if sent.tzinfo else sent.replace(tzinfo=self._farm.config.timezone)
            ).timestamp()
        except (ValidationError, OverflowError):
            raise BadValueError("give `time` as ISO 8601, or as Unix seconds") from None
        if abs(age_s := self._farm.context.now().wall_s - sent_wall_s) > MAX_AGE_S:
            side = "behind" if age_s > 0 else "ahead of"
            raise FeedctlError(f"the request is stale: its time is {abs(age_s):.0f} s {side} the board's")

    def _response(self, transaction: object, error: str | None = None) -> Json:
        return {
            "time": stamp(self._farm.context.now().wall_s, self._farm.config.timezone),
            "status": "error" if error else "ok",
            "error": error,
            "transaction": transaction,
        }


def _arguments(payload: bytes) -> Json:
    if len(payload) > MAX_BYTES:
        raise BadValueError(f"the request is over the limit of {MAX_BYTES} bytes")
    if payload.strip() in (b"", b"PRESS"):  # as Home Assistant's buttons send
        return {}
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(payload), dict):
            return arguments
    raise BadValueError('the request is not a JSON object; send one like {"grams": 20}, or nothing')


def _transaction(given: object) -> object:
    if given is None or (type(given) in (str, int) and len(str(given)) <= MAX_TRANSACTION_CHARS):
        return None if given == "" else given
    raise BadValueError(f"give `transaction` as text of up to {MAX_TRANSACTION_CHARS} characters")
