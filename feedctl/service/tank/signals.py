"""A tank's activity levels: gathered each tick, joined for the meal, and judged a little after it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from feedctl.control.activity.channels import CHANNELS, Channel, Levels, Source
from feedctl.control.activity.sources import AFTER_MEAL_S, Sources
from feedctl.control.alarms import AlarmKind
from feedctl.control.meal_plan import TICK_S
from feedctl.control.models.scoring import MealNotes
from feedctl.control.records import Reason
from feedctl.control.signal import VibrationLevel, summed_um
from feedctl.meal import Meal
from feedctl.service.context import Context
from feedctl.service.models.tank_models import TankModels
from feedctl.service.state.tank_state import TankState
from feedctl.service.tank.sensors import RECENT_TICKS, Tick, VibrationSensors


class MealSignals:
    """What one meal hears."""

    def __init__(self, signals: "TankSignals", models: TankModels, meal: Meal, exact: bool) -> None:
        """An `exact` meal, such as a dose or a calibration run, is not for a camera to cut short."""
        self.meal, self.notes, self.fusion = meal, MealNotes(), signals.sources.fusion(signals.voters)
        meal.fusion = self.fusion
        self._signals, self._models = signals, models
        self._vibration = VibrationLevel(meal.plan.noise_floor_um)
        self._scatter = None if exact else models.scatter_rule(meal.plan)
        ticks = zip(signals.sensors.recent, signals.recent, strict=True)
        self.levels = self.fusion.start([self._joined(samples, others) for samples, others in ticks])
        meal.add_baseline(self.levels)
        self.levels[:0] = [None] * (len(signals.recent) - len(self.levels))  # one for each tick of the trace

    def hear(self, samples: Tick, rate_g_s: float) -> float | None:
        """The level at this tick, which was read under that feed rate."""
        levels, meal = self._joined(samples, self._signals.recent[-1]), self.meal
        level = self.fusion.add(levels, rate_g_s)
        self.levels.append(level)
        if capture := self._models.capture:
            estimate = capture.supervisor.estimate()
            self.notes.add(levels.get(self.fusion.lead) if self.fusion.lead else None, meal.grams, estimate)
            if self._scatter and self._scatter.ends(estimate.hunger, meal.grams, meal.decisions):
                meal.end(Reason.SCATTERED)
        return level

    def hear_after(self, samples: Tick) -> None:
        self.fusion.add(self._joined(samples, self._signals.recent[-1]), 0.0)

    @property
    def steered_by(self) -> set[str]:
        """The models that changed this meal's course, and so cannot learn from it."""
        heard_s = self.fusion.heard_s
        steered = {
            "audiovisual": heard_s.get(Channel.AUDIOVISUAL, 0.0) > sum(heard_s.values()) / 2,
            "hunger": self.meal.reason is Reason.SCATTERED,
        }
        return {name for name, did in steered.items() if did}

    @property
    def by_float(self) -> bool:
        return Channel.VIBRATION in self.fusion.voters

    def _joined(self, samples: Tick, others: Levels) -> Levels:
        level = self._vibration.add(samples)
        return others if level is None else {**others, Channel.VIBRATION: level}


class TankSignals:
    def __init__(
        self, context: Context, state: TankState, sensors: VibrationSensors, models: TankModels
    ) -> None:
        self._context, self._state, self.sensors, self._models = context, state, sensors, models
        self.sources = Sources(state.config.sources, state.config.signals, state.saved.sources)
        self.recent: deque[Levels] = deque(maxlen=RECENT_TICKS)  # all but the floats' own level
        self._ended: tuple[MealSignals, Reason | None] | None = None
        self._after_ticks = 0

    @property
    def voters(self) -> list[Channel]:
        return self.sources.voters(self._state.feed.sinks, self._models.is_active("audiovisual"))

    @property
    def profile_source(self) -> str:
        """The level is on the float's scale where that has a say, and on one other scale where it has none."""
        return "vibration" if Channel.VIBRATION in self.voters else "media"

    @property
    def can_sense(self) -> bool:
        """Whether anything can tell how these fish are eating. If not, meals are timed."""
        return bool(self.voters)

    @property
    def watched(self) -> Sequence[Channel]:
        """The channels that watch-only mode follows. It knows nothing of the feed, so none can prove itself."""
        config = self._state.config
        media = [each for each in config.sources if each is not Source.VIBRATION]
        by_float = Source.VIBRATION in config.sources and not (self._state.feed.sinks and media)
        sources = config.signals or ([Source.VIBRATION] if by_float else media)
        return [each for source in sources for each in CHANNELS[source] if each is not Channel.ACCELERATION]

    @property
    def needs_capture(self) -> bool:
        """Whether the camera and the microphone are wanted at their full pace, though no meal is running."""
        watching = self._state.config.watch_only and self.watched != [Channel.VIBRATION]
        return bool(self._ended or watching)

    def tick(self, samples: Tick) -> None:
        """Call it once for each of the sensors' ticks."""
        capture = self._models.capture
        levels = capture.supervisor.levels() if capture else {}
        if samples and samples[0] and self._state.config.vibration[0].measure != "acceleration":
            level = summed_um(self.sensors.each[0].sensor.recent[-1].get("acceleration"))
            levels |= {} if level is None else {Channel.ACCELERATION: level}
        self.recent.append(levels)
        if self._ended:
            self._ended[0].hear_after(samples)
            self._after_ticks += 1
            if self._after_ticks * TICK_S >= AFTER_MEAL_S:
                self._judge()

    def start(self, meal: Meal, exact: bool) -> MealSignals:
        self._judge()
        return MealSignals(self, self._models, meal, exact)

    def meal_ended(self, heard: MealSignals, reason: Reason | None) -> None:
        """The fish go on eating after the screw stops, and that tells them from the screw."""
        self._ended, self._after_ticks = (heard, reason), 0

    def _judge(self) -> None:
        if self._ended:
            (heard, reason), self._ended = self._ended, None
            self.sources.learn(heard.fusion, heard.meal.plan, reason)
            self._state.set_sources(self.sources.state())

    def raise_alarms(self) -> None:
        for source in Source:
            self._context.alarms.set(self._state.tank, AlarmKind.SIGNAL, self.sources.loss(source), source)

    def status(self) -> dict[str, Any]:
        statuses = self.sources.status(self._state.feed.sinks)
        return {source.value: asdict(status) for source, status in statuses.items()}
