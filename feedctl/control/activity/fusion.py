"""Joins a meal's channels into the one level that the policy hears.

Each channel's rise over its own baseline is brought to a common scale, and they are averaged with weights from how
clearly each follows the feed. Rain, a passer-by and the screw only ever add activity, so a channel that stands over
the others loses weight. One that shows far less response than another has been blinded, and is left out.
"""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean, median

from feedctl.control.activity.channels import Channel, Levels, Source
from feedctl.control.activity.evidence import Evidence, Response
from feedctl.control.signal import INTERVAL_S, INTERVAL_TICKS, IntervalMean

BASELINE_INTERVALS = 60
HOLD_TICKS = 10  # a channel's last reading stands for so long, so that the weights do not flicker
# The policy judges a response against the quiet level. A picture is never still, so only this part of its baseline
# is passed on: so many standard deviations, and at least this share.
QUIET_SPREADS, LEAST_QUIET = 5.0, 0.4
LOWEST = 0.4  # of the quiet level: a picture can grow far stiller than it was before the meal
REFIT_INTERVALS, FIT_S = 2, 60.0
SMOOTH_S = 2.0  # of the levels that are compared to find a disturbance
SUDDEN = 0.4  # the share of a sudden jump that counts at once
# A channel has half its weight when it stands over the lowest by this share of that one's level.
TOLERANCE = 0.6
SINKING_S, RECOVERY_S = 5.0, 90.0  # a baseline follows a level that sinks under it, as when a crowd breaks up
BLIND_AFTER_REFITS = 12  # in a row, for a channel that has responded in this meal
PAUSE_S = 6.0  # without feed, after which a channel's lead is no response
RIVAL = 0.25  # of another source's clarity: a channel with less cannot overrule it
BLIND_SHARE = 0.3  # of another channel's response
LEAST_CLARITY = 0.25  # of the best, for weighting, so that a faint source can still outvote rain
STAND_IN_S = 5.0  # with under a quarter of the weight, after which the lead has been replaced
DISPLACEMENT_PREFERENCE = 3.0  # times its clarity, so that acceleration must be clearly better to replace it


@dataclass(frozen=True)
class Calibration:
    scale: float  # from the channel's units to the common ones, which are µm where a float has a say
    clarity: float


class _Track:
    """One channel through a meal."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.mean = IntervalMean()
        self.latest, self.age_ticks = 0.0, HOLD_TICKS
        self.baseline, self.quiet = 0.0, channel.resolution
        self.smooth = 0.0  # over the baseline
        self._slow = self._first_baseline = 0.0
        self._resting: deque[float] = deque(maxlen=BASELINE_INTERVALS)

    @property
    def live(self) -> bool:
        return self.age_ticks < HOLD_TICKS and (bool(self._resting) or self.channel is Channel.VIBRATION)

    def end_interval(self, resting: bool) -> float | None:
        if (level := self.mean.end_interval()) is None:
            return None
        if resting:
            self._resting.append(level)
            self.baseline = self._slow = self._first_baseline = median(self._resting)
            spread = 1.48 * median(abs(each - self.baseline) for each in self._resting)
            quiet = min(self.baseline, max(QUIET_SPREADS * spread, LEAST_QUIET * self.baseline))
            self.quiet = max(quiet, self.channel.resolution)
        elif self.channel.source is Source.CAMERA:
            self._slow += (level - self._slow) * INTERVAL_S / SINKING_S
            self.baseline += (self._first_baseline - self.baseline) * INTERVAL_S / RECOVERY_S
            self.baseline = min(self.baseline, self._slow + self.quiet / QUIET_SPREADS / 2)
        self.smooth += (level - self.baseline - self.smooth) * INTERVAL_S / SMOOTH_S
        return level


class Fusion:
    """Only the channels in `voters` are heard by the policy. All are noted in `evidence`."""

    def __init__(self, voters: Collection[Channel], calibrations: Mapping[Channel, Calibration]) -> None:
        self.evidence = Evidence()
        self.voters = [channel for channel in Channel if channel in voters]
        self.calibrations = {each: calibrations[each] for each in self.voters if each in calibrations}
        if Channel.VIBRATION in voters:
            self.calibrations.setdefault(Channel.VIBRATION, Calibration(1.0, 1.0))
        self.weights: dict[Channel, float] = {}  # now; they add up to 1
        self.heard_s = dict.fromkeys(self.voters, 0.0)  # each one's weight, summed over the meal
        self._tracks = {channel: _Track(channel) for channel in self.voters}
        self._stored = set(self.calibrations)
        # The voter that the models are scored against.
        untrained = [each for each in self.calibrations if each is not Channel.AUDIOVISUAL]
        self.lead = max(untrained, key=self._precedence, default=None)
        self._blind: set[Channel] = set()
        self._responded: set[Channel] = set()  # in this meal
        self._disturbed: set[Channel] = set()  # they stood over the others in the last pause
        self._faint_refits: Counter[Channel] = Counter()
        self._paused_s = self._outvoted_s = 0.0
        self._quiet, self._keenest = 1.0, 0.0
        self._ticks, self._rates_g_s, self._fed = 0, list[float](), False

    def start(self, before: Iterable[Levels]) -> list[float | None]:
        """Takes the ticks that led up to the meal, and returns their levels.

        Only those since every voter came in are returned, or the policy would feed before it has a baseline for each.
        """
        ticks = list(before)
        for levels in ticks:
            self.add(levels, 0.0)
        self.heard_s = dict.fromkeys(self.voters, 0.0)
        media = [each for each in self.voters if each.source is not Source.VIBRATION]
        sources = [[each for each in media if each.source is source] for source in {x.source for x in media}]
        first = max(
            (next((n for n, tick in enumerate(ticks) if tick.keys() & each), len(ticks)) for each in sources),
            default=0,
        )
        return [self._level(levels) for levels in ticks[first:]]

    def add(self, levels: Levels, rate_g_s: float) -> float | None:
        """Takes one tick, and the feed rate that it was read under. None if no voter has a reading."""
        self._ticks += 1
        self._rates_g_s.append(rate_g_s)
        self._fed |= rate_g_s > 0
        for channel in levels.keys() - self._tracks.keys():
            self._tracks[channel] = _Track(channel)
        for channel, track in self._tracks.items():
            track.mean.add(level := levels.get(channel))
            track.latest, track.age_ticks = (
                (track.latest, track.age_ticks + 1) if level is None else (level, 0)
            )
        if self._ticks % INTERVAL_TICKS == 0:
            self._end_interval()
        elif len(self.weights) != 1:
            self._weigh()
        if len(self.weights) > 1:
            levels = {each: self._tracks[each].latest for each in self.weights if self._tracks[each].live}
        return self._level(levels)

    @property
    def stands_in(self) -> bool:
        """Whether another source has taken the place of the lead, as a camera does of a float in rain."""
        return self._outvoted_s >= STAND_IN_S

    def followed(self) -> bool:
        """Whether the level has surely followed the feed so far. A float is taken at the policy's word.

        Fish that pass a camera, or a noise, can fall just after a few offers by chance.
        """
        return Channel.VIBRATION in self.voters or any(
            each.sure for each in self.evidence.responses(self.voters, past_motor=False).values()
        )

    def scale(self, channel: Channel) -> float:
        """Until a channel has been seen to respond, its quiet level stands for the common one."""
        known = self.calibrations.get(channel)
        return known.scale if known else self._quiet / self._tracks[channel].quiet

    def _level(self, levels: Levels) -> float | None:
        weights = {channel: weight for channel, weight in self.weights.items() if channel in levels}
        if weights.keys() == {Channel.VIBRATION}:
            return levels[Channel.VIBRATION]
        if not weights:
            return None
        rise = sum(
            weight * self.scale(channel) * (levels[channel] - self._tracks[channel].baseline)
            for channel, weight in weights.items()
        )
        return max(LOWEST * self._quiet, self._quiet + rise / sum(weights.values()))

    def _end_interval(self) -> None:
        levels = {channel: track.end_interval(not self._fed) for channel, track in self._tracks.items()}
        rates_g_s, self._rates_g_s = self._rates_g_s, []
        self.evidence.add(
            {each: level for each, level in levels.items() if level is not None}, fmean(rates_g_s)
        )
        self._paused_s = 0.0 if any(rates_g_s) else self._paused_s + INTERVAL_S
        live = [each for each in self.voters if self._tracks[each].live]
        if not self._fed and (known := [each for each in live if each in self.calibrations]):
            lead = max(known, key=self._precedence)
            track = self._tracks[lead]
            quiet = track.baseline if lead is Channel.VIBRATION else track.quiet
            self._quiet = self.scale(lead) * quiet or self._quiet
        elif self._fed and len(live) > 1 and self._ticks % (REFIT_INTERVALS * INTERVAL_TICKS) == 0:
            self._refit(self.evidence.responses(live, FIT_S, past_motor=True))
        self._weigh()
        for channel, weight in self.weights.items():
            self.heard_s[channel] += weight * INTERVAL_S
        led = sum(
            weight
            for each, weight in self.weights.items()
            if not self.lead or each.source is self.lead.source
        )
        self._outvoted_s = self._outvoted_s + INTERVAL_S if self._fed and self.weights and led < 0.25 else 0.0

    def _refit(self, responses: Mapping[Channel, Response]) -> None:
        sure = sorted((each for each in responses if responses[each].sure), key=lambda x: -responses[x].z)
        for channel in sure:
            if channel not in self._stored:
                self._calibrate(channel, responses, next((x for x in sure if x in self.calibrations), None))
        if new := self.calibrations.keys() - self._stored:  # a minute of the meal can be clear by chance
            for channel, whole in self.evidence.responses(new, past_motor=True).items():
                self.calibrations[channel] = Calibration(self.scale(channel), whole.clarity)
        gains = {
            each: self.scale(each) * responses[each].gain for each in responses if each in self.calibrations
        }
        self._responded.update(sure)
        if not (best := next((each for each in sure if each not in self._disturbed), None)):
            return
        self._keenest = max(self._keenest, gains[best])
        if gains[best] < BLIND_SHARE * self._keenest:  # fish that are nearly full blind nothing
            return
        for each, gain in gains.items():
            faint = gain < BLIND_SHARE * gains[best] and responses[each].z < responses[best].z / 2
            rival = best.source is each.source or self._clarity(best) > RIVAL * self._clarity(each)
            overruled = faint and rival
            self._faint_refits[each] = self._faint_refits[each] + 1 if overruled else 0
        self._blind = {
            each
            for each, count in self._faint_refits.items()
            if count > BLIND_AFTER_REFITS * (each in self._responded)
        }

    def _calibrate(self, channel: Channel, responses: Mapping[Channel, Response], by: Channel | None) -> None:
        scale = self.scale(by) * responses[by].gain / responses[channel].gain if by else self.scale(channel)
        self.calibrations[channel] = Calibration(scale, responses[channel].clarity)

    def _weigh(self) -> None:
        live = [each for each in self.voters if self._tracks[each].live]
        if len(live) == 1:
            self.weights = {live[0]: 1.0}
            return
        known = [each for each in live if each in self.calibrations]
        if not known:  # a first meal: until one is seen to respond, each counts by how far it has risen
            weights = {each: 1 + max(0.0, self._rise(each) / self._quiet) ** 2 for each in live}
        else:
            seeing = [each for each in known if each not in self._blind] or known
            clearest = {each.source: each for each in sorted(seeing, key=self._clarity)}.values()
            excess = self._excess(clearest)
            least = LEAST_CLARITY * max(map(self._clarity, clearest))
            weights = {
                each: max(least, self._clarity(each)) ** 2 / (1 + excess[each] ** 6) for each in clearest
            }
            if self._paused_s >= PAUSE_S:
                self._disturbed = {each for each in clearest if excess[each] > 1}
        self.weights = {each: weight / sum(weights.values()) for each, weight in weights.items()}

    def _excess(self, channels: Collection[Channel]) -> dict[Channel, float]:
        """How far each stands over the lowest of those that have responded, in tolerances."""
        if not (lowest := min((x for x in channels if x in self._responded), key=self._rise, default=None)):
            return dict.fromkeys(channels, 0.0)
        floor = max(0.0, self._rise(lowest))
        tolerance = TOLERANCE * (floor + max(self._quiet, self.scale(lowest) * self._tracks[lowest].quiet))
        return {each: max(0.0, self._rise(each) - floor) / tolerance for each in channels}

    def _rise(self, channel: Channel) -> float:
        """Smoothed, except that a sudden jump, as when the screw starts, counts at once."""
        track = self._tracks[channel]
        return self.scale(channel) * max(track.smooth, SUDDEN * (track.latest - track.baseline))

    def _precedence(self, channel: Channel) -> tuple[bool, float]:
        return channel is Channel.VIBRATION, self._clarity(channel)

    def _clarity(self, channel: Channel) -> float:
        preference = DISPLACEMENT_PREFERENCE if channel is Channel.VIBRATION else 1.0
        return preference * self.calibrations[channel].clarity + 1e-3
