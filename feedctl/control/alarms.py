"""What can go wrong, and what a person should do about it. The names are stored, so they never change."""

import shlex
from dataclasses import dataclass
from enum import StrEnum

BOARD = "_board"  # stands for the tank in an alarm about the whole board


class AlarmKind(StrEnum):
    SENSOR = "sensor"
    FEEDER = "feeder"
    WRONG_FEEDER = "wrong_feeder"
    JAM = "jam"
    STUCK_ON = "stuck_on"
    UNASKED_RUN = "unasked_run"
    EMERGENCY_STOP = "emergency_stop"
    HOPPER_LOW = "hopper_low"
    CALIBRATION = "calibration"
    MEAL_MISSED = "meal_missed"
    MEAL_CUT = "meal_cut"
    MEAL_BLIND = "meal_blind"
    NO_RESPONSE = "no_response"
    FEED_STOPPED = "feed_stopped"
    NEEDS_LOOK = "needs_look"
    POOR_APPETITE = "poor_appetite"
    STILL_HUNGRY = "still_hungry"
    NOT_FED = "not_fed"
    DOSE_SHORT = "dose_short"
    WATER = "water"
    WATER_UNKNOWN = "water_unknown"
    PROBE = "probe"
    CAMERA = "camera"
    MICROPHONE = "microphone"
    SIGNAL = "signal"
    MODEL = "model"
    CONTROL = "control"
    LEDGER = "ledger"
    LEDGER_LOST = "ledger_lost"
    DISK = "disk"
    READINGS = "readings"
    CLOCK = "clock"
    BROKER = "broker"
    WEBHOOK = "webhook"
    CONFIG = "config"
    DOUBT = "doubt"
    RENAMED = "renamed"

    @property
    def advice(self) -> str:
        return _ADVICE[self]

    def advice_for(self, tank: str) -> str:
        return self.advice.replace("TANK", shlex.quote(tank))


_ADVICE = {
    AlarmKind.SENSOR: "Check its cable and power. With no sensor left, meals are small and timed.",
    AlarmKind.FEEDER: "Check its cable and power, and feed by hand until it answers.",
    AlarmKind.WRONG_FEEDER: "Put the cables back. If the feeder was replaced, run `feedctl resume TANK --new-feeder`.",
    AlarmKind.JAM: "Cut the motor's power, free the screw, then resume the tank.",
    AlarmKind.STUCK_ON: "Cut the power to the feeder and its relay now. Net out uneaten feed, and watch the oxygen.",
    AlarmKind.UNASKED_RUN: "Look for a failing relay, or a second controller on its bus. This clears in a day.",
    AlarmKind.EMERGENCY_STOP: "Release it when it is safe to feed.",
    AlarmKind.HOPPER_LOW: "Refill the hopper, and record the refill.",
    AlarmKind.CALIBRATION: "Run `feedctl calibrate feeder TANK`.",
    AlarmKind.MEAL_MISSED: "Mend the cause. Missed feed is not carried over, so feed now if the fish need it.",
    AlarmKind.MEAL_CUT: "Look at the tank, and feed again after the gap if the fish are still hungry.",
    AlarmKind.MEAL_BLIND: "Mend the sensor, and top the fish up by hand if they are still hungry.",
    AlarmKind.NO_RESPONSE: "Look for fish off their feed, an empty hopper, a stranded float or a camera turned away.",
    AlarmKind.FEED_STOPPED: "Look for an empty hopper, a blocked chute or fish that took fright.",
    AlarmKind.NEEDS_LOOK: "Watch a meal, and say what you saw on the page or with `feedctl saw TANK`.",
    AlarmKind.POOR_APPETITE: "Look for disease, bad water or a hopper that is running empty.",
    AlarmKind.STILL_HUNGRY: "Weigh the fish, and raise the ration or the day's cap if they need it.",
    AlarmKind.NOT_FED: "Feed the fish, and see `feedctl status` for what is in the way.",
    AlarmKind.DOSE_SHORT: "Give the rest of today's by hand, or ask whoever prescribed it what to do.",
    AlarmKind.WATER: "Check the aeration, the pumps and the probe. Meals wait until the water is fit.",
    AlarmKind.WATER_UNKNOWN: "Check the probe. Meals wait their hour, then get half if the last reading was good.",
    AlarmKind.PROBE: "Check its cable and power, and clean its tip.",
    AlarmKind.CAMERA: "Check its cable, its lens and the light. Meals go on without it.",
    AlarmKind.MICROPHONE: "Check its cable. Meals go on without it.",
    AlarmKind.SIGNAL: "If it has not moved, look for fish off their feed. With no other source, meals are timed.",
    AlarmKind.MODEL: "Meals go on without it. See `feedctl status`.",
    AlarmKind.CONTROL: "It restarts by itself. Report this with the log.",
    AlarmKind.LEDGER: "No feed is given until it can be written down. Free some space, or replace the card.",
    AlarmKind.LEDGER_LOST: "Check pauses, fasts and stock, and take a backup.",
    AlarmKind.DISK: "Free some space, or fit a larger card. Feeding stops if the disk fills.",
    AlarmKind.READINGS: "Feeding goes on, and a new file has been started. Import your logs again.",
    AlarmKind.CLOCK: 'Connect the board to a time server, or fit a battery clock and set clock = "battery".',
    AlarmKind.BROKER: "Feeding goes on, and meals and alarms are kept until it is back. Check the broker.",
    AlarmKind.WEBHOOK: "Alarms are kept until it is back. Try it with `feedctl test-alarm`.",
    AlarmKind.RENAMED: 'If it was renamed, give it renamed_from = "OLD NAME" in the config. If not, resume it.',
    AlarmKind.DOUBT: "Mend the config and reload, or confirm its figures with `feedctl check --sure`.",
    AlarmKind.CONFIG: "The old config is still in use. Mend the file and reload.",
}


@dataclass(frozen=True)
class Alarm:
    id: str
    tank: str
    kind: AlarmKind
    source: str  # which of several devices, where that matters
    detail: str
    raised_s: float
    cleared_s: float | None = None
    acknowledged: bool = False
    severity: int = 0  # of the worst state that was recently sent
    failures: int = 1
    notices: int = 1  # how many times it has been sent
    told_s: float | None = None

    @property
    def message(self) -> str:
        count = f" That makes {self.failures} since this alarm was raised." * (self.failures > 1)
        return f"{self.detail}{count} {self.kind.advice_for(self.tank)}"
