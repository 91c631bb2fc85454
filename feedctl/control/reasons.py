"""Why a meal ended, or was not served. The values are stored in ledgers, so they never change."""

from enum import StrEnum


class Reason(StrEnum):
    FULL = "fish full"
    DECLINED = "appetite fell"
    CAP = "meal cap reached"
    RATION = "ration given"
    NO_RESPONSE = "no response"
    DISTURBED = "water disturbed"
    BLIND = "fed blind"
    TOO_LONG = "time limit"
    STOPPED = "stopped by hand"
    SHUTDOWN = "shut down"
    INTERRUPTED = "interrupted"
    FEEDER_FAULT = "feeder fault"
    LEDGER_FAULT = "ledger fault"
    WATER = "bad water"
    DAY_CAP = "day cap reached"
    TOO_SOON = "too soon"
    PAUSED = "paused"
    MISSED = "missed"
    FASTING = "planned fast"
    WATCHED = "watched"
    SCATTERED = "fish scattered"
    NOT_GATHERING = "not gathering"

    @property
    def words(self) -> str:
        """The reason as a sentence for the farmer."""
        return _WORDS[self]


BY_APPETITE = (Reason.FULL, Reason.DECLINED, Reason.SCATTERED)  # the fish themselves ended the meal
WHOLE = (*BY_APPETITE, Reason.CAP, Reason.RATION, Reason.WATCHED)  # nothing cut the meal short
ASKED_FOR = (Reason.STOPPED, Reason.PAUSED, Reason.FASTING)  # by a person, so they raise no alarm

_WORDS = {
    Reason.FULL: "The fish slowed down and have had enough.",
    Reason.DECLINED: "Feeding fell for two cycles in a row.",
    Reason.CAP: "The fish were still eating when the meal reached its cap.",
    Reason.RATION: "The set amount was given.",
    Reason.NO_RESPONSE: "The fish did not answer the feed.",
    Reason.DISTURBED: "The water was too noisy to tell whether the fish were eating.",
    Reason.BLIND: "The sensor was lost, so a small timed meal was given.",
    Reason.TOO_LONG: "The meal reached its time limit.",
    Reason.STOPPED: "Someone stopped the meal.",
    Reason.SHUTDOWN: "feedctl was shut down during the meal.",
    Reason.INTERRUPTED: "A crash, a freeze or a power cut interrupted the meal.",
    Reason.FEEDER_FAULT: "The feeder could not run.",
    Reason.LEDGER_FAULT: "The feed could not be written down, so it was not given.",
    Reason.WATER: "The water was not fit for feeding.",
    Reason.DAY_CAP: "The tank has had its cap for the day.",
    Reason.TOO_SOON: "The last meal was too recent.",
    Reason.PAUSED: "Feeding was paused.",
    Reason.MISSED: "feedctl was not running at meal time.",
    Reason.FASTING: "The tank is on a planned fast.",
    Reason.WATCHED: "The farm gave this meal, and feedctl only watched.",
    Reason.SCATTERED: "The fish left the feeding spot.",
    Reason.NOT_GATHERING: "The fish are not gathering for feed.",
}
