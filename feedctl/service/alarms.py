"""Raises, repeats and clears every alarm, without waiting for the disk.

An alarm always holds the latest message. It is sent when it is raised, when there is a new failure or a worse
state, and when it clears. Only those moments are logged, sent and written to the ledger.
"""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import structlog

from feedctl.control.alarms import Alarm, AlarmKind
from feedctl.control.records import HOUR_S
from feedctl.store.ledger import new_id

log = structlog.get_logger()

FIRST_HOLDOFF_S = 900.0  # before the same failure is sent again; it doubles with each notice
LONGEST_HOLDOFF_S = 6 * HOUR_S
EASED_AFTER_S = HOUR_S  # a state that was milder for this long is sent again when it worsens

Key = tuple[str, AlarmKind, str]


@dataclass
class _Recent:
    """Limits how often an alarm is sent again. Its times are monotonic, so a restart resets it."""

    severe_s: float  # when the state was last as bad as the last notice said
    holdoff_ends_s: float = 0.0
    causes: frozenset[str] = frozenset()  # of the failures that have been sent
    untold: bool = False


class Alarms:
    def __init__(
        self, wall_s: Callable[[], float], save: Callable[[Alarm], None], announce: Callable[[Alarm], None]
    ) -> None:
        self._steady_s = asyncio.get_running_loop().time
        self._wall_s, self._save, self._announce = wall_s, save, announce
        self._active: dict[Key, Alarm] = {}
        self._recent: dict[Key, _Recent] = {}
        self._muted: frozenset[str] = frozenset()

    def restore(self, alarms: Iterable[Alarm]) -> None:
        for alarm in alarms:
            if self._active.setdefault(_key(alarm), alarm) is not alarm:
                self._save(replace(alarm, cleared_s=self._wall_s()))
            elif alarm.failures > alarm.notices and not alarm.acknowledged:
                # A repeat may have been waiting for its holdoff, and one notice too many is the lesser harm.
                holdoff_s, since_s = _holdoff_s(alarm.notices - 1), self._wall_s() - (alarm.told_s or 0)
                recent = self._recent_of(_key(alarm))
                recent.untold, recent.holdoff_ends_s = True, self._steady_s() + holdoff_s - max(0, since_s)

    def active(self, tank: str | None = None) -> list[Alarm]:
        return [alarm for alarm in self._active.values() if tank in (None, alarm.tank)]

    def is_raised(self, tank: str, kind: AlarmKind, source: str = "") -> bool:
        return (tank, kind, source) in self._active

    def set(
        self, tank: str, kind: AlarmKind, detail: str | None, source: str = "", severity: int = 0
    ) -> None:
        """Updates the alarm for a lasting state. No `detail` clears it, and a higher `severity` sends it again."""
        key, now_s = (tank, kind, source), self._steady_s()
        alarm = self._active.get(key)
        if not detail or tank in self._muted:
            if alarm:
                log.info("alarm cleared", tank=tank, kind=kind.value)
                self._recent.pop(key, None)
                self._announce(replace(self._active.pop(key), cleared_s=self._wall_s()))
            return
        recent = self._recent_of(key)
        if alarm is None:
            self._notify(Alarm(new_id(), *key, detail, self._wall_s(), severity=severity, notices=0))
        elif severity > alarm.severity:
            self._notify(replace(alarm, detail=detail, severity=severity))
        elif severity < alarm.severity and now_s - recent.severe_s > EASED_AFTER_S:
            self._keep(replace(alarm, detail=detail, severity=severity))
        elif detail != alarm.detail:
            self._active[key] = replace(alarm, detail=detail)
        if severity == self._active[key].severity:
            recent.severe_s = now_s

    def report(self, tank: str, kind: AlarmKind, detail: str, source: str = "", cause: str = "") -> None:
        """Reports one occurrence of a failure. `cause` defaults to `detail`.

        A repeat of a cause that nobody has acknowledged yet is counted, and sent when the holdoff ends.
        """
        if tank in self._muted:
            return
        key, cause = (tank, kind, source), cause or detail
        alarm, recent = self._active.get(key), self._recent_of(key)
        if alarm is None:
            self.set(tank, kind, detail, source)
        else:
            alarm = replace(alarm, detail=detail, failures=alarm.failures + 1)
            if alarm.acknowledged or cause not in recent.causes:
                self._notify(alarm)
            else:
                self._keep(alarm)
                recent.untold = True
        recent.causes |= {cause}

    def tell_repeats(self) -> None:
        """Sends the repeats whose holdoff has ended. Call it about once a second."""
        for key, recent in self._recent.items():
            if recent.untold and self._steady_s() >= recent.holdoff_ends_s:
                self._notify(self._active[key])

    def clear(self, tank: str, *kinds: AlarmKind) -> None:
        for alarm in self.active(tank):
            if alarm.kind in kinds:
                self.set(tank, alarm.kind, None, alarm.source)

    def rename(self, old: str, new: str) -> None:
        """Moves a tank's alarms to its new name, as the ledger has done with their rows."""
        for alarm in self.active(old):
            self.set(new, alarm.kind, None, alarm.source)
            self._recent.pop(_key(alarm), None)
            moved = replace(self._active.pop(_key(alarm)), tank=new)
            self._active[_key(moved)] = moved

    def mute(self, tank: str, muted: bool) -> None:
        """An empty tank raises no alarms, since its equipment may be out for cleaning."""
        self._muted = self._muted | {tank} if muted else self._muted - {tank}
        if muted:
            self.clear(tank, *AlarmKind)

    def acknowledge(self, alarm: Alarm) -> None:
        self._keep(replace(alarm, acknowledged=True))
        recent = self._recent_of(_key(alarm))
        recent.untold, recent.causes = False, frozenset()

    def _recent_of(self, key: Key) -> _Recent:
        return self._recent.setdefault(key, _Recent(self._steady_s()))

    def _keep(self, alarm: Alarm) -> None:
        self._active[_key(alarm)] = alarm
        self._save(alarm)

    def _notify(self, alarm: Alarm) -> None:
        recent = self._recent_of(_key(alarm))
        recent.untold, recent.holdoff_ends_s = False, self._steady_s() + _holdoff_s(alarm.notices)
        alarm = self._active[_key(alarm)] = replace(
            alarm, acknowledged=False, notices=alarm.notices + 1, told_s=self._wall_s()
        )
        log.warning("alarm", tank=alarm.tank, kind=alarm.kind.value, message=alarm.message)
        self._announce(alarm)


def _holdoff_s(earlier_notices: int) -> float:
    return min(FIRST_HOLDOFF_S * 2.0 ** min(earlier_notices, 10), LONGEST_HOLDOFF_S)


def _key(alarm: Alarm) -> Key:
    return alarm.tank, alarm.kind, alarm.source
