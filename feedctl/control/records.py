"""A meal as the ledger keeps it: when it was, what it gave, and why it ended. Stored values never change."""

from dataclasses import dataclass
from datetime import date, time
from enum import StrEnum


class Reason(StrEnum):
    FULL = "fish full"
    DECLINED = "appetite fell"
    CAP = "meal cap reached"
    RATION = "ration given"
    NO_RESPONSE = "no response"
    CUT_OFF = "response cut off"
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
    DOSED = "dose given"
    WATCHED = "watched"
    SCATTERED = "fish scattered"
    NOT_GATHERING = "not gathering"

    @property
    def words(self) -> str:
        """The reason as a sentence for the farmer."""
        return _WORDS[self]


BY_APPETITE = (Reason.FULL, Reason.DECLINED, Reason.SCATTERED)  # the fish themselves ended the meal
WHOLE = (*BY_APPETITE, Reason.CAP, Reason.RATION, Reason.WATCHED)  # nothing cut the meal short
NOT_OWED = (Reason.FASTING, Reason.DOSED)  # a meal that was not served for these was not missed
ASKED_FOR = (Reason.STOPPED, Reason.PAUSED, *NOT_OWED)  # by a person, so they raise no alarm

_WORDS = {
    Reason.FULL: "The fish slowed down and have had enough.",
    Reason.DECLINED: "Feeding fell for two cycles in a row.",
    Reason.CAP: "The fish were still eating when the meal reached its cap.",
    Reason.RATION: "The set amount was given.",
    Reason.NO_RESPONSE: "The fish did not answer the feed.",
    Reason.CUT_OFF: "The response of the fish ended at once, as it does when feed stops falling.",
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
    Reason.DOSED: "The day's dose of medicated feed has been given, and the feeder gives no more.",
    Reason.WATCHED: "The farm gave this meal, and feedctl only watched.",
    Reason.SCATTERED: "The fish left the feeding spot.",
    Reason.NOT_GATHERING: "The fish are not gathering for feed.",
}


HOUR_S = 3600.0
DAY_S = 24 * HOUR_S
CAP_WINDOW_S = 20 * HOUR_S
PORTION_OF_DAY = 0.1  # a scheduled meal with a smaller share is a portion, and is judged together with others
TASTE_SHARE = 0.15  # of a meal's ration: no more is offered before the fish are known to be eating


@dataclass(frozen=True)
class Moment:
    wall_s: float  # Unix time, which may jump
    run_s: float  # stored running time, which never jumps and never runs ahead of real time
    day: date  # the farm's


class Kind(StrEnum):
    SCHEDULED = "scheduled"
    COMMAND = "command"
    ON_DEMAND = "on demand"
    DOSE = "dose"
    HAND = "by hand"
    WATCHED = "watched"
    UNASKED = "unasked"  # the feeder ran without being told to
    CALIBRATION = "calibration"  # caught in a cup, so not eaten


class Response(StrEnum):
    """How the fish took a meal."""

    FADED = "faded"
    KEEN = "keen to the end"
    NONE = "none"
    CUT_OFF = "ended at once"


class Seen(StrEnum):
    """What a person who watched a meal says of it."""

    WANTED_MORE = "wanted-more"
    ABOUT_RIGHT = "about-right"
    LEFT_OVER = "left-over"


@dataclass(frozen=True, slots=True)
class MealRecord:
    id: str
    tank: str
    kind: Kind
    day: date
    started_s: float
    run_s: float  # when it ended, or last reserved feed
    grams: float = 0.0  # while it runs, what is reserved: never less than was dispensed
    lasted_s: float = 0.0
    ended_s: float | None = None
    reason: Reason | None = None
    served: bool = True  # false for a meal that was missed or refused
    slot_day: date | None = None
    slot: time | None = None
    timetable: str = ""  # the day's meal times when it was served
    ration_g: float = 0.0
    cap_g: float = 0.0
    share: float = 0.0  # of the day's ration; 0 for a meal beside the schedule
    ordinary: bool = False  # not blind, medicated, or under a cap that was lowered for it
    keen_at_cap: bool = False
    feed: str = ""
    price_per_kg: float | None = None
    saved_g: float | None = None  # what feedctl would have saved on a watched meal
    note: str = ""
    last_slot: time | None = None  # of a run of portions that were missed together
    policy: str = ""  # that sized it; empty for a dose, and for feed that feedctl did not give
    trial_group: str = ""
    medicine: str = ""  # of the course whose daily dose it is part of
    response: Response | None = None  # None if no sensor heard the meal
    likely_waste_g: float | None = None
    saw: Seen | None = None

    @property
    def is_dose(self) -> bool:
        return self.kind is Kind.DOSE or bool(self.medicine)

    @property
    def is_portion(self) -> bool:
        return self.kind is Kind.SCHEDULED and 0 < self.share < PORTION_OF_DAY

    @property
    def was_answered(self) -> bool:
        """Whether the fish were seen to eat."""
        if self.response is Response.NONE:
            return False
        if self.reason is Reason.RATION:
            return self.response in (Response.FADED, Response.KEEN)
        if self.reason is Reason.CAP:
            return self.keen_at_cap or self.grams > TASTE_SHARE * self.ration_g
        return self.reason in (*BY_APPETITE, Reason.WATCHED)

    @property
    def was_feeding(self) -> bool:
        """Whether the fish count as fed by this meal. Tastes do not count, unless the fish responded to them."""
        if not self.grams or self.kind is Kind.CALIBRATION or self.reason is Reason.NO_RESPONSE:
            return False
        if self.response is Response.NONE:
            return False
        timed = self.reason in (Reason.RATION, Reason.BLIND)
        return timed or self.was_answered or self.grams > TASTE_SHARE * self.ration_g

    def date_is_valid(self, now: Moment) -> bool:
        """Whether it belongs to the date that it carries. It does not if the clock has since been set back."""
        set_back_s = (now.run_s - self.run_s) - (now.wall_s - (self.ended_s or self.started_s))
        return set_back_s < HOUR_S or (self.served and now.run_s - self.run_s < CAP_WINDOW_S)
