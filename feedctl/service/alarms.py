"""The one alarm mechanism: raised once, cleared once, one log line each. It does not wait for the disk."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import structlog

from feedctl.control.alarms import Alarm, AlarmKind
from feedctl.service.events import Topic
from feedctl.store.ledger import new_id
from feedctl.store.views import alarm_view

if TYPE_CHECKING:
    from feedctl.service.station import Station

log = structlog.get_logger()


class Alarms:
    def __init__(self, station: "Station") -> None:
        self._station = station
        self._active: dict[tuple[str, AlarmKind, str], Alarm] = {}
        self._muted: frozenset[str] = frozenset()

    def restore(self, alarms: Iterable[Alarm]) -> None:
        for alarm in alarms:
            if self._active.setdefault((alarm.tank, alarm.kind, alarm.source), alarm) is not alarm:
                self._station.journal.put(replace(alarm, cleared_s=self._station.host.wall_s()))

    def active(self, tank: str | None = None) -> list[Alarm]:
        return [alarm for alarm in self._active.values() if tank in (None, alarm.tank)]

    def is_raised(self, tank: str, kind: AlarmKind, source: str = "") -> bool:
        return (tank, kind, source) in self._active

    def set(self, tank: str, kind: AlarmKind, detail: str | None, source: str = "") -> None:
        """Raises the alarm if there is a `detail`, and clears it if there is none."""
        key = tank, kind, source
        detail = None if tank in self._muted else detail
        if detail and key not in self._active:
            alarm = self._active[key] = Alarm(
                new_id(), tank, kind, source, detail, self._station.host.wall_s()
            )
            log.warning("alarm", tank=tank, kind=kind.value, message=alarm.message)
            self._announce(alarm)
        elif not detail and key in self._active:
            log.info("alarm cleared", tank=tank, kind=kind.value)
            self._announce(replace(self._active.pop(key), cleared_s=self._station.host.wall_s()))

    def clear(self, tank: str, *kinds: AlarmKind) -> None:
        for alarm in self.active(tank):
            if alarm.kind in kinds:
                self.set(tank, alarm.kind, None, alarm.source)

    def mute(self, tank: str, muted: bool) -> None:
        """An empty tank raises nothing: its gear may well be out for cleaning."""
        self._muted = self._muted | {tank} if muted else self._muted - {tank}
        if muted:
            self.clear(tank, *AlarmKind)

    def acknowledge(self, alarm: Alarm) -> None:
        seen = self._active[alarm.tank, alarm.kind, alarm.source] = replace(alarm, acknowledged=True)
        self._station.journal.put(seen)

    def _announce(self, alarm: Alarm) -> None:
        if not self._station.on_duty:
            return  # the daemon will raise it for itself, when there is someone to tell
        self._station.journal.put(alarm)
        self._station.events.emit(Topic.ALARM, alarm.tank, alarm_view(alarm, self._station.config.timezone))
