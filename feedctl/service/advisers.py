"""A tank's models, each held in shadow or active. They advise, and a meal goes on without any of them."""

import asyncio
from collections.abc import Sequence

import structlog

from feedctl.control.alarms import AlarmKind
from feedctl.control.forecast import FORECAST_TRUST
from feedctl.control.plan import MealPlan
from feedctl.control.records import MealRecord
from feedctl.control.trust import Mode, Trust
from feedctl.errors import FeedctlError
from feedctl.inference.ration import RationModel
from feedctl.inference.session import Model
from feedctl.inference.vibration import Forecaster
from feedctl.meal import Meal
from feedctl.service.book import Book
from feedctl.service.floats import Tick
from feedctl.service.ration import Ration
from feedctl.service.shelf import Shelf

log = structlog.get_logger()


class Advisers:
    def __init__(self, book: Book, ration: Ration) -> None:
        self._book, self._ration, self._config = book, ration, book.config
        self._vibration: Model | None = None
        self.trust = {"vibration": Trust(FORECAST_TRUST, Mode(self._config.models.vibration))}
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

    @property
    def can_sense(self) -> bool:
        """Whether anything can tell how these fish are eating. Sinking feed barely moves the surface."""
        return (
            bool(self._config.vibration) and not self._book.station.config.feed_of(self._book.tank)[1].sinks
        )

    def new_meal(self, plan: MealPlan, before: Sequence[Tick]) -> Meal:
        forecaster = None
        if self._vibration and plan.policy != "timer":
            forecaster = Forecaster(
                fish_count=plan.fish_count,
                fish_weight_g=plan.fish_weight_g,
                pellet_mm=plan.pellet_mm,
                model=self._vibration,
            )
        return Meal(plan, forecaster, self.trust["vibration"], before)

    def learn_from(self, meal: Meal, record: MealRecord) -> None:
        if meal.forecast_fault:
            log.warning("the forecast failed", tank=self._book.tank, cause=meal.forecast_fault)
        self._book.memory.trust = {name: trust.state() for name, trust in self.trust.items()}
        self._book.save()
