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
from feedctl.service.context import Context
from feedctl.service.events import Topic
from feedctl.service.state.config_figures import follow_config
from feedctl.store.ledger import new_id
from feedctl.store.saved_state import SavedTank, Treatment
from feedctl.store.views import meal_view

log = structlog.get_logger()

KEPT_DAYS = HISTORY_DAYS + 1  # of running time
KEPT_MEALS = 3000


class TankState:
    def __init__(
        self,
        context: Context,
        tank: str,
        saved: SavedTank,
        meals: list[MealRecord],
        stock: list[StockRecord],
    ) -> None:
        self.context, self.tank, self.saved = context, tank, saved
        self.config = context.config.tanks[tank]
        self.meals = meals  # the recent ones, oldest first
        self.stock_records = {record.id: record for record in stock}
        self.edition = 0  # goes up when a meal is added or ends
        self._stock: StockHistory | None = None

    @classmethod
    async def load(cls, context: Context, tank: str) -> "TankState":
        since_s = context.now().run_s - KEPT_DAYS * DAY_S
        recent = "tank = ? AND (run_s > ? OR ended_s IS NULL)"
        state = cls(
            context,
            tank,
            await context.load(tank, SavedTank),
            await context.writer.read(
                lambda db: db.select(MealRecord, recent, tank, since_s, last=KEPT_MEALS)
            ),
            await context.writer.read(lambda db: db.select(StockRecord, "tank = ?", tank)),
        )
        follow_config(state)
        context.alarms.mute(tank, not state.stock.fish_count)
        return state

    def save(self) -> None:
        self.context.save(self.tank, self.saved)

    def new_meal(self, kind: Kind, now: Moment, **fields: Any) -> MealRecord:
        name, feed = self.context.config.feed_of(self.tank)
        record = MealRecord(new_id(), self.tank, kind, now.day, now.wall_s, now.run_s)
        return replace(record, feed=name, price_per_kg=feed.price_per_kg, **fields)

    def write(self, meal: MealRecord) -> None:
        """Adds a meal or replaces it. One that has ended is announced, in the same commit."""
        self.context.writer.put(meal)
        for index in reversed(range(len(self.meals))):
            if self.meals[index].id == meal.id:
                self.meals[index] = meal
                break
        else:
            kept = [old for old in self.meals if meal.run_s - old.run_s < KEPT_DAYS * DAY_S]
            self.meals = [*kept[-KEPT_MEALS:], meal]
            self.edition += 1
            if meal.served:
                self.context.running_time.forgo_downtime()
        if meal.ended_s is not None:
            self._on_ended(meal)

    def _on_ended(self, meal: MealRecord) -> None:
        self.edition += 1
        if meal.was_feeding:
            self.saved.fed_run_s = meal.run_s
        if self.saved.hopper_left_g is not None and meal.kind not in (Kind.HAND, Kind.WATCHED):
            self.saved.hopper_left_g = max(0.0, self.saved.hopper_left_g - meal.grams)
        self.save()
        log.info(
            "meal ended", tank=self.tank, id=meal.id, grams=round(meal.grams, 1), reason=str(meal.reason)
        )
        if meal.kind is not Kind.CALIBRATION:
            self.context.events.emit(Topic.MEAL, self.tank, meal_view(meal, self.context.config.timezone))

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
        return sum(
            meal.grams for meal in today if meal.kind is not Kind.CALIBRATION and meal.date_is_valid(now)
        )

    def treatment_on(self, day: date) -> Treatment | None:
        treatment = self.saved.treatment
        return treatment if treatment and treatment.since <= day <= treatment.until else None

    def fasting_on(self, day: date) -> bool:
        treatment = self.treatment_on(day)
        return treatment is not None and treatment.percent == 0

    @property
    def stock_history(self) -> StockHistory:
        if self._stock is None:
            assert self.saved.opening  # set on loading
            self._stock = StockHistory(self.saved.opening, self.stock_records.values())
        return self._stock

    @property
    def stock(self) -> Stock:
        return self.stock_history.latest

    @property
    def growth_curve(self) -> GrowthCurve | None:
        growth = self.saved.growth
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
        self.context.writer.put(record)

    def open_stock(self, opening: Opening) -> None:
        self.saved.opening, self._stock = opening, None
