"""A tank's models, each held in shadow or active. They advise, and a meal goes on without any of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import structlog

from feedctl.control.alarms import AlarmKind
from feedctl.control.guard import Refusal
from feedctl.control.meal_plan import MealPlan
from feedctl.control.models.hunger import Gathering
from feedctl.control.records import MealRecord, Moment, Reason
from feedctl.inference.vibration import Forecaster
from feedctl.meal import AudiovisualMeal, Meal
from feedctl.service.capture.monitor import Lookout, setup_of
from feedctl.service.capture.supervisor import Pace
from feedctl.service.models.deployment import Choice, Seat
from feedctl.service.state.tank_state import Book
from feedctl.service.tank.ration import Ration
from feedctl.service.tank.sensors import Tick
from feedctl.store.models import ModelFile

log = structlog.get_logger()

SETTLE_S = 60.0  # no file is changed this near a meal: a board takes many seconds to start a capture process


class Advisers:
    def __init__(self, book: Book, ration: Ration) -> None:
        self._book, self._ration, self._config = book, ration, book.config
        self.lookout = Lookout(book) if self._config.camera or self._config.microphone else None
        has_input = {"vibration": True, "hunger": self._config.camera, "audiovisual": self.lookout}
        self.seats = {name: Seat(book, name) for name, has in has_input.items() if has}
        self.seats["ration"] = ration.seat
        self.waiting: dict[str, Choice] = {}  # for the end of the meal
        self._meal_is_near = False
        self._clear_orphaned_alarms()

    def _clear_orphaned_alarms(self) -> None:
        """Those of a model whose camera or microphone has left the config."""
        alarms = self._book.station.alarms
        sources = [source for seat in self.seats.values() for source in seat.alarm_sources]
        for alarm in alarms.active(self._book.tank):
            if alarm.kind is AlarmKind.MODEL and alarm.source not in sources:
                alarms.set(alarm.tank, alarm.kind, None, alarm.source)

    def next_seats(self) -> dict[str, Seat]:
        """As they will be once the waiting files are in."""
        return {name: Seat(self._book, name, choice) for name, choice in self.waiting.items()}

    def offer(self, choices: Mapping[str, Choice], feeding: bool) -> None:
        self.waiting = {name: one for name, one in choices.items() if one != self.seats[name].choice}
        if not (feeding or self._meal_is_near):
            self._change_files()

    def _change_files(self) -> None:
        captured = self._captured()
        for name, choice in self.waiting.items():
            self.seats[name].take(choice)
        if "ration" in self.waiting:
            self._ration.reconsider()
        self.waiting = {}
        if self.lookout and captured != (captured := self._captured()):
            paths = {name: file.path for name, file in captured.items()}
            self.lookout.senses.change(setup_of(self._book, **paths))
            self.lookout.gathering = Gathering()

    def _captured(self) -> dict[str, ModelFile]:
        """The installed files that the capture process runs."""
        files = {name: seat.file for name, seat in self.seats.items() if not seat.choice.model}
        return {name: file for name, file in files.items() if file and file.entry}

    async def run(self) -> None:
        """Keeps the camera and the microphone going."""
        if self.lookout:
            await self.lookout.senses.run()

    def keep_watch(self, now: Moment, feeding: bool, next_meal_s: float | None) -> None:
        self._meal_is_near = next_meal_s is not None and 0 <= next_meal_s - now.wall_s < SETTLE_S
        if self.waiting and not (feeding or self._meal_is_near):
            self._change_files()
        for seat in self.seats.values():
            seat.raise_alarms()
        if self.lookout:
            self.lookout.keep_watch(now, feeding, next_meal_s)
        else:  # they may have been raised before the devices left the config
            self._book.station.alarms.clear(self._book.tank, AlarmKind.CAMERA, AlarmKind.MICROPHONE)

    def telemetry(self) -> dict[str, Any]:
        return self.lookout.telemetry() if self.lookout else {}

    def _has_a_say(self, name: str) -> bool:
        return name in self.seats and self.seats[name].active

    @property
    def _sinks(self) -> bool:
        return self._book.station.config.feed_of(self._book.tank)[1].sinks

    @property
    def can_sense(self) -> bool:
        """Whether anything can tell how these fish are eating. Sinking feed barely moves the surface."""
        return (bool(self._config.vibration) and not self._sinks) or self._has_a_say("audiovisual")

    def delay(self, late_s: float) -> Refusal | None:
        now_s = self._book.station.steady_s()
        if self.lookout and self._has_a_say("hunger") and self.lookout.gathering.puts_off(now_s, late_s):
            return Refusal(Reason.NOT_GATHERING)
        return None

    def asks_for_feed(self, now: Moment) -> bool:
        if not (self.lookout and self._has_a_say("hunger") and self.lookout.on_demand(now)):
            return False
        return self.lookout.gathering.asks_for_feed(self._book.station.steady_s())

    def new_meal(self, plan: MealPlan, before: Sequence[Tick], exact: bool = False) -> Meal:
        """An `exact` meal, such as a dose or a calibration run, is not for a camera to cut short."""
        forecaster, forecast = None, self.seats["vibration"]
        if forecast.choice.model and plan.policy != "timer":
            forecaster = Forecaster(
                fish_count=plan.fish_count,
                fish_weight_g=plan.fish_weight_g,
                pellet_mm=plan.pellet_mm,
                model=forecast.choice.model,
            )
        if self.lookout is None or exact:
            return Meal(plan, forecaster, forecast.trust, before)
        self.lookout.senses.set_pace(Pace.FEEDING)
        return AudiovisualMeal(
            plan,
            forecaster,
            forecast.trust,
            before,
            look=self.lookout.senses.glance,
            active=set(filter(self._has_a_say, self.seats)),
            sinks=self._sinks,
        )

    def learn_from(self, meal: Meal, record: MealRecord) -> None:
        if meal.forecast_fault:
            log.warning("the forecast failed", tank=self._book.tank, cause=meal.forecast_fault)
        if self.lookout and isinstance(meal, AudiovisualMeal):
            self.lookout.gathering.meal_ended(eaten=record.reason is not Reason.NO_RESPONSE)
            for name, score in meal.scores().items() if record.ordinary else ():
                self.seats[name].trust.score(*score)
        for seat in self.seats.values():
            seat.remember()
