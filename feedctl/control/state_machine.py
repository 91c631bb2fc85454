"""What a tank is doing. `status`, MQTT and the page show the phase as its `state`.

| Event  | From                                         | To                              |
|--------|----------------------------------------------|---------------------------------|
| update | any phase at rest                            | the first of `HELD`, or IDLE    |
| start  | IDLE, WAITING                                | FEEDING                         |
| start  | any phase at rest but WATCHING               | CALIBRATING                     |
| finish | FEEDING, CALIBRATING                         | the first of `HELD`, or IDLE    |
"""

from collections.abc import Mapping
from enum import StrEnum

from feedctl.control.records import Kind


class Phase(StrEnum):
    FEEDING = "feeding"
    CALIBRATING = "calibrating"
    EMPTY = "empty"
    WATCHING = "watching"
    PAUSED = "paused"
    FASTING = "fasting"
    FAULT = "fault"
    WAITING = "waiting"  # a meal is due, and something puts it off
    IDLE = "idle"


# A tank at rest is in the first of these that holds, and otherwise idle.
HELD = (Phase.EMPTY, Phase.WATCHING, Phase.PAUSED, Phase.FASTING, Phase.FAULT, Phase.WAITING)
# The phases in which the feeder runs, and those from which each can be entered.
STARTS_FROM = {
    Phase.FEEDING: {Phase.IDLE, Phase.WAITING},
    Phase.CALIBRATING: {Phase.IDLE, Phase.WAITING, Phase.EMPTY, Phase.PAUSED, Phase.FASTING, Phase.FAULT},
}


class StateMachine:
    def __init__(self) -> None:
        self.phase = self._at_rest = Phase.IDLE

    def update(self, holds: Mapping[Phase, object]) -> None:
        """Takes what holds now. A running feeder leaves its phase only by `finish`, once it has stopped."""
        self._at_rest = next((phase for phase in HELD if holds.get(phase)), Phase.IDLE)
        if self.phase not in STARTS_FROM:
            self.phase = self._at_rest

    def start(self, kind: Kind) -> None:
        phase = Phase.CALIBRATING if kind is Kind.CALIBRATION else Phase.FEEDING
        if self.phase not in STARTS_FROM[phase]:
            raise RuntimeError(f"a tank cannot go from {self.phase} to {phase}")
        self.phase = phase

    def finish(self) -> None:
        self.phase = self._at_rest
