"""Which of a tank's sources run its meals, and what its meals have shown of each.

The float's displacement has a say from the start. Any other channel earns one through the gate that models pass: it
wins a meal in which it follows the feed and fades with it, and loses one in which it does not follow.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum

from feedctl.control.activity.channels import BANDS_HZ, CHANNELS, Channel, Source
from feedctl.control.activity.evidence import Response
from feedctl.control.activity.fusion import Calibration, Fusion
from feedctl.control.meal_plan import MealPlan
from feedctl.control.models.gate import GateRule, PromotionGate
from feedctl.control.records import BY_APPETITE, WHOLE, Reason

SOURCE_GATE = GateRule(window=8, least=3, margin=0.5, min_z=2.0, max_consecutive_losses=3)  # in meals
AFTER_MEAL_S = 45.0  # of listening, before a meal is judged
# Full fish leave a small portion, so unanswered meals count as one loss for each such share of the fish's weight.
UNANSWERED_SHARE = 0.003
LEARNING = 0.35  # the weight of the latest meal in a calibration
FAR_OFF = 3.0  # a scale that is out by this factor is replaced, and not averaged
_SPOILT = (Reason.DISTURBED, Reason.CUT_OFF)  # such a meal can only show that nothing follows the feed
CLEAR = 0.3  # the clarity from which a source is called clear


class Finding(StrEnum):
    """What the last meal that could judge a channel showed, from worst to best."""

    NONE_YET = "not judged yet"
    NOTHING = "does not follow the feed"
    MOTOR = "follows the motor"
    STEADY = "follows the feed"
    FADES = "follows the feed and fades"


FOLLOWS = (Finding.STEADY, Finding.FADES)


@dataclass(frozen=True)
class SourceStatus:
    runs_meals: bool
    clarity: str  # "clear", "faint", "none" or "unknown"
    message: str


class _Record:
    """What is kept of one channel."""

    def __init__(self, state: object) -> None:
        """A damaged state is ignored, which leaves the channel to prove itself again."""
        self.gate = PromotionGate(SOURCE_GATE)
        self.calibration: Calibration | None = None
        self.finding, self.unanswered_g = Finding.NONE_YET, 0.0
        self.held = isinstance(state, dict) and state.get("held") is True  # it has had a say
        match state:
            case {"gate": gate, "finding": str(finding), "unanswered_g": float(grams), "calibration": saved}:
                self.gate.restore(gate)
                self.finding = next((each for each in Finding if each == finding), Finding.NONE_YET)
                self.unanswered_g = grams if grams >= 0 else 0.0
                match saved:
                    case {"scale": float(scale), "clarity": float(clarity)}:
                        if 0 < scale < math.inf and 0 <= clarity < math.inf:
                            self.calibration = Calibration(scale, clarity)

    def state(self) -> dict[str, object]:
        calibration = asdict(self.calibration) if self.calibration else None
        saved = {"finding": self.finding.value, "unanswered_g": self.unanswered_g, "calibration": calibration}
        return {"gate": self.gate.state(), "held": self.held, **saved}

    def calibrate(self, scale: float, clarity: float) -> None:
        if (old := self.calibration) and 1 / FAR_OFF < scale / old.scale < FAR_OFF:
            scale = old.scale * (scale / old.scale) ** LEARNING
            clarity = old.clarity + LEARNING * (clarity - old.clarity)
        self.calibration = Calibration(scale, clarity)


class Sources:
    def __init__(
        self,
        fitted: Collection[Source],
        signals: Collection[Source] | None = None,
        state: Mapping[str, object] | None = None,
    ) -> None:
        """`signals` names the sources that run meals whatever they have proved, and no others do."""
        self._fitted, self._signals = [each for each in Source if each in fitted], signals
        channels = [*(each for source in self._fitted for each in CHANNELS[source]), Channel.AUDIOVISUAL]
        self._records = {each: _Record((state or {}).get(each)) for each in channels}

    def state(self) -> dict[str, object]:
        """What to store as JSON."""
        return {channel.value: record.state() for channel, record in self._records.items()}

    def voters(self, sinks: bool, model_active: bool = False) -> list[Channel]:
        """The channels that the next meal hears. Feed that sinks barely moves a float."""
        voters = []
        for source in self._fitted:
            records = {each: self._records[each] for each in CHANNELS[source]}
            proved = [each for each, record in records.items() if record.gate.earned]
            if proved and source is not Source.VIBRATION:  # another of its channels may turn out clearer
                proved = [
                    each for each, record in records.items() if each in proved or record.finding in FOLLOWS
                ]
            if source is Source.VIBRATION and not (sinks and self._signals is None):
                proved.append(Channel.VIBRATION)
            if self._signals is None:
                voters += proved
            elif source in self._signals:
                voters += CHANNELS[source] if source is Source.VIBRATION or not proved else proved
        if model_active and (self._signals is None or set(self._signals) - {Source.VIBRATION}):
            voters.append(Channel.AUDIOVISUAL)
        return list(dict.fromkeys(voters))

    def fusion(self, voters: Collection[Channel]) -> Fusion:
        known = {each: record.calibration for each, record in self._records.items() if record.calibration}
        return Fusion(voters, known)

    def learn(self, fusion: Fusion, plan: MealPlan, reason: Reason | None) -> None:
        """Takes a finished meal. One that was cut short judges nothing."""
        for channel in fusion.voters if reason is Reason.BLIND else ():  # a lens that is covered, for one
            self._score(self._records[channel], Finding.NOTHING, plan, Reason.BLIND, answered=False)
        if reason not in (*WHOLE, Reason.NO_RESPONSE, *_SPOILT):
            return
        total, lagged = (fusion.evidence.responses(self._records, past_motor=each) for each in (False, True))
        findings = {}
        for channel in total:
            if not (total[channel].sure or lagged[channel].sure or fusion.evidence.rose(channel)):
                findings[channel] = Finding.NOTHING
            elif fusion.evidence.faded(channel, lagged[channel].sure):
                findings[channel] = Finding.FADES
            else:
                findings[channel] = Finding.STEADY if lagged[channel].sure else Finding.MOTOR
        following = [each for each in Channel if findings.get(each) in FOLLOWS]
        if following and reason in _SPOILT:
            return
        responses = lagged if any(lagged[each].sure for each in following) else total
        self._calibrate(fusion, [each for each in following if responses[each].gain > 0], responses)
        # Where two sources with a say both saw nothing, it is the fish that did not answer.
        if not following and len({each.source for each in fusion.voters if each in findings} - {None}) > 1:
            return
        for channel, finding in findings.items():
            if following and channel not in following and (old := self._records[channel].calibration):
                self._records[channel].calibrate(old.scale, 0.0)
            self._score(self._records[channel], finding, plan, reason, answered=bool(following))

    def _calibrate(
        self, fusion: Fusion, following: list[Channel], responses: Mapping[Channel, Response]
    ) -> None:
        """Every scale is tied to one channel's, so that the common level means the same in each meal."""
        if not following:
            return
        if Channel.VIBRATION in following and Channel.VIBRATION in fusion.voters:
            anchor, scale = Channel.VIBRATION, 1.0
        else:
            anchor = max(following, key=lambda each: (fusion.heard_s.get(each, 0.0), responses[each].clarity))
            stored = None if anchor in fusion.voters else self._records[anchor].calibration
            scale = stored.scale if stored else fusion.scale(anchor)
        for channel in following:
            ratio = responses[anchor].gain / responses[channel].gain
            own = 1.0 if channel is Channel.VIBRATION else scale * ratio
            self._records[channel].calibrate(own, responses[channel].clarity)

    def _score(
        self, record: _Record, finding: Finding, plan: MealPlan, reason: Reason, answered: bool
    ) -> None:
        if finding is Finding.NOTHING and not answered:
            record.unanswered_g += plan.ration_g
            if record.unanswered_g < UNANSWERED_SHARE * plan.fish_count * plan.fish_weight_g:
                return
        record.finding, record.unanswered_g = finding, 0.0
        # Fish that were never filled had no cause to fade.
        if finding is not Finding.STEADY or (reason in BY_APPETITE and not record.gate.earned):
            record.gate.score(float(finding is not Finding.FADES), 1.0)
        record.held |= record.gate.earned

    def loss(self, source: Source) -> str | None:
        """Words for an alarm, while a camera or a microphone is without the say that it had earned."""
        records = [self._records[each] for each in CHANNELS[source] if each in self._records]
        lost = any(each.held for each in records) and not any(each.gate.earned for each in records)
        if not lost or source is Source.VIBRATION or self._signals is not None:
            return None
        name = "microphone" if source is Source.SOUND else source
        return f"The {name} has not followed the feed in three meals, and has lost its say. {ADVICE[source]}"

    def status(self, sinks: bool) -> dict[Source, SourceStatus]:
        voters = self.voters(sinks)
        return {source: self._status(source, voters, sinks) for source in self._fitted}

    def _status(self, source: Source, voters: Collection[Channel], sinks: bool) -> SourceStatus:
        def merit(channel: Channel) -> tuple[bool, bool, float]:
            record = self._records[channel]
            follows = record.finding in FOLLOWS
            clarity = record.calibration.clarity if follows and record.calibration else 0.0
            return channel in voters, follows, clarity or float(record.finding is Finding.MOTOR)

        best = max(CHANNELS[source], key=merit)
        record, (runs, follows, clarity) = self._records[best], merit(best)
        if runs:
            role = "Runs the meals."
        elif self._signals is not None:
            role = "Has no say, as `signals` leaves it out."
        elif source is Source.VIBRATION and sinks:
            role = "Has no say, as the feed sinks."
        else:
            role = "Has no say until it has followed and faded with three meals or more."
        band = " It is clearest at {}-{} Hz.".format(*BANDS_HZ[best]) if best in BANDS_HZ else ""
        if record.finding is Finding.NONE_YET:
            return SourceStatus(runs, "unknown", f"{role} No meal has judged it yet.")
        if not follows:
            what = (
                "only started and stopped with the motor"
                if record.finding is Finding.MOTOR
                else "did not follow the feed"
            )
            return SourceStatus(runs, "none", f"{role} In the last meal it {what}. {ADVICE[source]}")
        if clarity < CLEAR:
            return SourceStatus(runs, "faint", f"{role} It follows the feed faintly.{band} {ADVICE[source]}")
        return SourceStatus(runs, "clear", f"{role} It follows the feed clearly.{band}")


ADVICE = {
    Source.VIBRATION: "Move the float nearer to where the feed lands, and away from the aerator.",
    Source.CAMERA: "Aim the camera at where the feed lands, and keep people and sky out of its region.",
    Source.SOUND: "Move the microphone nearer to where the fish eat, and away from the motor and the aerator.",
}
