"""One tank's part of the ledger, kept in memory so that no decision waits for the disk."""

from dataclasses import replace
from datetime import date
from typing import Any

import structlog

from feedctl.control.meal_plan import RESERVATION_LASTS_S, RESERVE_S
from feedctl.control.ration.growth import GrowthCurve
from feedctl.control.ration.intake import HISTORY_DAYS
from feedctl.control.ration.stock import Opening, Stock, StockHistory, StockRecord
from feedctl.control.records import DAY_S, Kind, MealRecord, Moment, Reason
from feedctl.service.context import Station
from feedctl.service.events import Topic
from feedctl.service.state.config_figures import follow_config
from feedctl.store.ledger import new_id
from feedctl.store.saved_state import TankMemory, Treatment
from feedctl.store.views import meal_view

log = structlog.get_logger()

KEPT_DAYS = HISTORY_DAYS + 1  # of running time
KEPT_MEALS = 3000


class Book:
    def __init__(
        self,
        station: Station,
        tank: str,
        memory: TankMemory,
        meals: list[MealRecord],
        stock: list[StockRecord],
    ) -> None:
        self.station, self.tank, self.memory = station, tank, memory
        self.config = station.config.tanks[tank]
        self.meals = meals  # the recent ones, oldest first
        self.stock_records = {record.id: record for record in stock}
        self.edition = 0  # goes up when a meal is added or ends
        self._stock: StockHistory | None = None

    @classmethod
    async def load(cls, station: Station, tank: str) -> "Book":
        since_s = station.now().run_s - KEPT_DAYS * DAY_S
        recent = "tank = ? AND (run_s > ? OR ended_s IS NULL)"
        book = cls(
            station,
            tank,
            await station.recall(tank, TankMemory),
            await station.journal.read(
                lambda db: db.select(MealRecord, recent, tank, since_s, last=KEPT_MEALS)
            ),
            await station.journal.read(lambda db: db.select(StockRecord, "tank = ?", tank)),
        )
        follow_config(book)
        station.alarms.mute(tank, not book.stock.fish_count)
        return book

    def save(self) -> None:
        self.station.remember(self.tank, self.memory)

    def new_meal(self, kind: Kind, now: Moment, **fields: Any) -> MealRecord:
        name, feed = self.station.config.feed_of(self.tank)
        record = MealRecord(new_id(), self.tank, kind, now.day, now.wall_s, now.run_s)
        return replace(record, feed=name, price_per_kg=feed.price_per_kg, **fields)

    def write(self, meal: MealRecord) -> None:
        """Adds a meal or replaces it. One that has ended is announced, in the same commit."""
        self.station.journal.put(meal)
        for index in reversed(range(len(self.meals))):
            if self.meals[index].id == meal.id:
                self.meals[index] = meal
                break
        else:
            kept = [old for old in self.meals if meal.run_s - old.run_s < KEPT_DAYS * DAY_S]
            self.meals = [*kept[-KEPT_MEALS:], meal]
            self.edition += 1
            if meal.served:
                self.station.running_time.forgo_downtime()
        if meal.ended_s is not None:
            self._on_ended(meal)

    def _on_ended(self, meal: MealRecord) -> None:
        self.edition += 1
        if meal.was_feeding:
            self.memory.fed_run_s = meal.run_s
        if self.memory.hopper_left_g is not None and meal.kind not in (Kind.HAND, Kind.WATCHED):
            self.memory.hopper_left_g = max(0.0, self.memory.hopper_left_g - meal.grams)
        self.save()
        log.info(
            "meal ended", tank=self.tank, id=meal.id, grams=round(meal.grams, 1), reason=str(meal.reason)
        )
        if meal.kind is not Kind.CALIBRATION:
            self.station.events.emit(Topic.MEAL, self.tank, meal_view(meal, self.station.config.timezone))

    def interrupted(self) -> list[MealRecord]:
        """The meals that a crash left open, ended where their last reservation did. All of it counts as fed."""
        return [
            replace(
                meal,
                ended_s=meal.started_s + meal.lasted_s + RESERVE_S,
                run_s=meal.run_s + RESERVATION_LASTS_S,
                reason=Reason.INTERRUPTED,
            )
            for meal in self.meals
            if meal.ended_s is None
        ]

    def fed_today_g(self, now: Moment) -> float:
        """Without the meal that is running."""
        today = [meal for meal in self.meals if meal.day == now.day and meal.ended_s is not None]
        return sum(meal.grams for meal in today if meal.kind is not Kind.CALIBRATION and meal.stands(now))

    def treatment_on(self, day: date) -> Treatment | None:
        treatment = self.memory.treatment
        return treatment if treatment and treatment.since <= day <= treatment.until else None

    def fasting_on(self, day: date) -> bool:
        treatment = self.treatment_on(day)
        return treatment is not None and treatment.percent == 0

    @property
    def stock_history(self) -> StockHistory:
        if self._stock is None:
            assert self.memory.opening  # set on loading
            self._stock = StockHistory(self.memory.opening, self.stock_records.values())
        return self._stock

    @property
    def stock(self) -> Stock:
        return self.stock_history.latest

    @property
    def growth_curve(self) -> GrowthCurve | None:
        growth = self.memory.growth
        return growth.curve if growth and growth.weighings == self.stock.weighings else None

    def fish_weight_g(self, day: date) -> float:
        """Of the fish that the tank holds now."""
        return self.stock.weight_g(day, self.growth_curve)

    def hold_stock(self, records: list[StockRecord]) -> None:
        """In memory only."""
        self.stock_records |= {record.id: record for record in records}
        self._stock = None

    def write_stock(self, record: StockRecord) -> None:
        self.hold_stock([record])
        self.station.journal.put(record)

    def open_stock(self, opening: Opening) -> None:
        self.memory.opening, self._stock = opening, None
