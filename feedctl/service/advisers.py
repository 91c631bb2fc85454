"""A tank's models, each held in shadow or active. They advise, and a meal goes on without any of them."""

import asyncio
from collections.abc import Sequence
from typing import Any

import structlog

from feedctl.control.agreement import SIGHT_TRUST, Score
from feedctl.control.alarms import AlarmKind
from feedctl.control.forecast import FORECAST_TRUST
from feedctl.control.guard import Refusal
from feedctl.control.plan import MealPlan
from feedctl.control.reasons import Reason
from feedctl.control.records import MealRecord, Moment
from feedctl.control.trust import Mode, Trust
from feedctl.errors import FeedctlError
from feedctl.inference.ration import RationModel
from feedctl.inference.session import Model
from feedctl.inference.vibration import Forecaster
from feedctl.meal import Meal
from feedctl.service.book import Book
from feedctl.service.floats import Tick
from feedctl.service.ration import Ration
from feedctl.service.senses.lookout import Lookout
from feedctl.service.senses.meal import SightedMeal
from feedctl.service.senses.supervisor import Pace
from feedctl.service.shelf import Shelf

log = structlog.get_logger()


class Advisers:
    def __init__(self, book: Book, ration: Ration) -> None:
        self._book, self._ration, self._config = book, ration, book.config
        self._vibration: Model | None = None
        self.trust = {"vibration": Trust(FORECAST_TRUST, Mode(self._config.models.vibration))}
        self.lookout = Lookout(book) if self._config.camera or self._config.microphone else None
        if self._config.camera:
            self.trust["hunger"] = Trust(SIGHT_TRUST, Mode(self._config.models.hunger))
        if self.lookout:
            self.trust["audiovisual"] = Trust(SIGHT_TRUST, Mode(self._config.models.audiovisual))
        for name, trust in self.trust.items():
            trust.restore(book.memory.trust.get(name))

    async def load(self, shelf: Shelf) -> None:
        self._vibration = await self._open(shelf, "vibration")
        if model := await self._open(shelf, "ration"):
            self._ration.model = RationModel(self._config.rules.species, model)

    async def _open(self, shelf: Shelf, name: str) -> Model | None:
        model, problem = None, None
        try:
            model = await asyncio.to_thread(shelf.open, name)
        except FeedctlError as error:
            problem = str(error)
        self._book.station.alarms.set(self._book.tank, AlarmKind.MODEL, problem, name)
        return model

    async def run(self) -> None:
        """Keeps the camera and the microphone going."""
        if self.lookout:
            await self.lookout.senses.run()

    def keep_watch(self, now: Moment, feeding: bool, next_meal_s: float | None) -> None:
        if self.lookout:
            self.lookout.keep_watch(now, feeding, next_meal_s)
        else:  # they may have been raised before the devices left the config
            self._book.station.alarms.clear(self._book.tank, AlarmKind.CAMERA, AlarmKind.MICROPHONE)

    def telemetry(self) -> dict[str, Any]:
        return self.lookout.telemetry() if self.lookout else {}

    def _has_a_say(self, name: str) -> bool:
        on_watch = self.lookout is None or name in self.lookout.senses.on_watch
        return not on_watch and name in self.trust and self.trust[name].active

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
        forecaster = None
        if self._vibration and plan.policy != "timer":
            forecaster = Forecaster(
                fish_count=plan.fish_count,
                fish_weight_g=plan.fish_weight_g,
                pellet_mm=plan.pellet_mm,
                model=self._vibration,
            )
        if self.lookout is None or exact:
            return Meal(plan, forecaster, self.trust["vibration"], before)
        self.lookout.senses.set_pace(Pace.FEEDING)
        return SightedMeal(
            plan,
            forecaster,
            self.trust["vibration"],
            before,
            look=self.lookout.senses.glance,
            active=set(filter(self._has_a_say, self.trust)),
            sinks=self._sinks,
        )

    def learn_from(self, meal: Meal, record: MealRecord) -> None:
        if meal.forecast_fault:
            log.warning("the forecast failed", tank=self._book.tank, cause=meal.forecast_fault)
        if self.lookout and isinstance(meal, SightedMeal):
            self.lookout.gathering.meal_ended(eaten=record.reason is not Reason.NO_RESPONSE)
            for name, score in meal.scores().items() if record.ordinary else ():
                self._score(name, score)
        self._book.memory.trust |= {name: trust.state() for name, trust in self.trust.items()}
        self._book.save()

    def _score(self, name: str, score: Score) -> None:
        trust = self.trust[name]
        if trust.score(*score):
            log.info(
                "model promoted" if trust.active else "model set aside", tank=self._book.tank, model=name
            )
            problem = None if trust.active else f"The {name} model no longer agrees with the meals."
            self._book.station.alarms.set(self._book.tank, AlarmKind.MODEL, problem, f"{name} trust")
