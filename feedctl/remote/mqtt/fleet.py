"""Every board on a broker, from what each has left there as retained messages."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from feedctl.config.remote import MqttConfig
from feedctl.control.alarms import AlarmKind
from feedctl.remote.mqtt.link import Message, short_connection
from feedctl.remote.mqtt.topics import AVAILABILITY, BOARD_STATE, BOARD_STATE_S, OFFLINE, ONLINE, topic_of

SILENT_AFTER_S = 5 * BOARD_STATE_S
AT_ONCE = 25  # boards. A broker drops what it cannot queue for a client, and Mosquitto queues 1,000
QUIET_S = 0.25


class State(BaseModel):
    """A board's or a tank's state. Boards may run other versions, so unknown fields are ignored."""

    model_config = ConfigDict(allow_inf_nan=False)

    time: AwareDatetime | None = None
    state: str = ""
    fed_today_g: float = 0.0
    ration_today_g: float | None = None
    alarm_kinds: str = ""


class Status(StrEnum):
    ONLINE = "online"
    OFFLINE = "offline"
    SILENT = "silent"  # the broker has it as online, but it has said nothing of late


@dataclass(frozen=True)
class Summary:
    unit: str
    status: Status
    silent: bool  # anything but online
    last_heard: str | None
    tanks: dict[str, str]  # the state of each
    fed_today_g: float
    ration_today_g: float
    alarms: list[str]


@dataclass
class Board:
    availability: str = ""
    own: State = field(default_factory=State)
    tanks: dict[str, State] = field(default_factory=dict)

    def summary(self, unit: str, now_s: float) -> Summary:
        tanks = dict(sorted(self.tanks.items()))
        heard = max((one.time for one in (self.own, *tanks.values()) if one.time), default=None)
        status = self._status(heard, now_s)
        alarms = [f"{name}: {kind}" for name, tank in tanks.items() for kind in tank.alarm_kinds.split()]
        return Summary(
            unit=unit,
            status=status,
            silent=status is not Status.ONLINE,
            last_heard=heard.isoformat(timespec="seconds") if heard else None,
            tanks={name: tank.state for name, tank in tanks.items()},
            fed_today_g=round(sum(tank.fed_today_g for tank in tanks.values()), 1),
            ration_today_g=round(sum(tank.ration_today_g or 0 for tank in tanks.values()), 1),
            alarms=self.own.alarm_kinds.split() + alarms,
        )

    def _status(self, heard: datetime | None, now_s: float) -> Status:
        """A broker that was down when a board died never sent its will, so `online` alone is not believed."""
        if self.availability == OFFLINE:
            return Status.OFFLINE
        clock_is_sound = AlarmKind.CLOCK not in self.own.alarm_kinds.split()
        old = heard and clock_is_sound and now_s - heard.timestamp() > SILENT_AFTER_S
        return Status.ONLINE if self.availability == ONLINE and not old else Status.SILENT


async def survey(config: MqttConfig) -> list[Summary]:
    """Lists every board: the silent ones first, then those with alarms."""
    boards: dict[str, Board] = defaultdict(Board)
    heard_s = 0.0

    def take(message: Message) -> None:
        nonlocal heard_s
        heard_s = time.monotonic() if message.retained else heard_s
        _, unit, name, *rest = message.topic.split("/")
        with suppress(ValidationError):
            if rest:
                boards[unit].tanks[name] = State.model_validate_json(message.payload)
            elif name == BOARD_STATE:
                boards[unit].own = State.model_validate_json(message.payload)
            elif message.payload:
                boards[unit].availability = message.payload.decode(errors="replace")

    async def until_quiet() -> None:
        """Waits until messages stop arriving, because MQTT does not mark the last retained message."""
        await asyncio.sleep(QUIET_S)
        while (wait_s := heard_s + QUIET_S - time.monotonic()) > 0:
            await asyncio.sleep(wait_s)

    async with short_connection(config, take) as link:
        await link.subscribe(topic_of("+", AVAILABILITY))
        await link.subscribe(topic_of("+", BOARD_STATE))
        await until_quiet()
        units = sorted(boards)
        for start in range(0, len(units), AT_ONCE):
            batch = units[start : start + AT_ONCE]
            await asyncio.gather(*(link.subscribe(topic_of(unit, "+", "state")) for unit in batch))
        await until_quiet()
    summaries = [board.summary(unit, time.time()) for unit, board in boards.items()]
    return sorted(summaries, key=lambda one: (not one.silent, not one.alarms, one.unit))
