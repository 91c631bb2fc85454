"""One tank's part of the ledger, kept in memory so that no decision waits for the disk."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any, Self

import structlog

from feedctl.config.tank import FeedConfig, TankConfig
from feedctl.control.books.treatments import Treatment
from feedctl.control.dosing import FeederCurve
from feedctl.control.meal_plan import RESERVATION_LASTS_S, RESERVE_S
from feedctl.control.profile import LEAN_STEPS, Profile, corrected
from feedctl.control.ration.day_plan import FeedingRules
from feedctl.control.ration.plausibility import Basis, ConfigFigures
from feedctl.control.ration.stock import Opening, Stock, StockHistory, StockRecord
from feedctl.control.records import Kind, MealRecord, Moment, Reason, Seen
from feedctl.control.schedule import Slot
from feedctl.errors import FeedctlError
from feedctl.service.context import Context
from feedctl.service.events import Topic
from feedctl.service.state.recent_meals import RecentMeals
from feedctl.store.books.stock import DAILY_FEED, by_day, fed_days, growth_figures
from feedctl.store.books.treatments import STANDING, Treatments
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.ledger import new_id
from feedctl.store.readings import DailyFigures
from feedctl.store.saved_state import FileRecord, SavedTank
from feedctl.store.settings import FROM_THE_FILE, OF_A_TANK, Settings, settings_of
from feedctl.store.views import meal_view

log = structlog.get_logger()

ROWS_A_COMMIT = 200  # so that no reservation waits long


class TankState:
    """Every change goes through a method here, which also queues it for the ledger."""

    def __init__(
        self, context: Context, tank: str, saved: SavedTank, recent: RecentMeals, stock: list[StockRecord]
    ) -> None:
        self.tank, self.config = tank, context.written.tanks[tank]
        self.recent = recent
        self.settings, self.setting_entries = Settings(self.config, self.config, {}, {}), list[Entry]()
        self.treatments = Treatments([])
        self.stock_records = {record.id: record for record in stock}
        self.edition = 0  # goes up when a meal is added or ends
        self._context, self._saved = context, saved
        self._stock: StockHistory | None = None
        self._fed_g: dict[date, float] = {}  # on every day of the ledger
        self.logged: DailyFigures = {}
        self._changed_days: set[date] = set()  # that the stock has not yet grown by

    @classmethod
    async def load(cls, context: Context, tank: str) -> Self:
        now = context.now()
        state = cls(
            context,
            tank,
            await context.load(tank, SavedTank),
            await context.writer.read(lambda db: RecentMeals.read(db, tank, now)),
            await context.writer.read(lambda db: db.select(StockRecord, "tank = ?", tank)),
        )
        state._fed_g = by_day(await context.writer.read(lambda db: db.query(DAILY_FEED, tank)))
        await state.read_growth_figures()
        treated = await context.writer.read(lambda db: db.select(Entry, f"tank = ? AND {STANDING}", tank))
        state.treatments = Treatments(treated)
        state.setting_entries = await context.writer.read(lambda db: db.select(Entry, OF_A_TANK, tank))
        return state

    # What is saved besides the records.

    @property
    def saved(self) -> SavedTank:
        return self._saved

    def _save(self, **changes: object) -> None:
        if any(getattr(self._saved, name) != value for name, value in changes.items()):
            self._saved = self._saved.model_copy(update=changes)
            self._context.save(self.tank, self._saved)

    def set_paused(self, paused: bool) -> None:
        self._save(paused=paused)

    def set_jammed(self, jammed: bool) -> None:
        self._save(jammed=jammed)

    def set_hopper(self, left_g: float | None) -> None:
        self._save(hopper_left_g=left_g)

    def bind_feeder(self, serial: int | None) -> None:
        self._save(feeder_serial=serial)

    def set_curve(self, curve: FeederCurve | None) -> None:
        """The calibration for the present feed."""
        others = {feed: one for feed, one in self._saved.curves.items() if feed != self.feed_name}
        self._save(curves=others | ({self.feed_name: curve} if curve else {}))

    def set_rated_speed(self, full_speed_g_s: float) -> None:
        """A new figure in the config is taken to be for the present feed."""
        if self._saved.rated_for is None or self._saved.rated_for[1] != full_speed_g_s:
            self._save(rated_for=(self.feed_name, full_speed_g_s))

    def set_timetable(self, timetable: str, owed_from_s: float) -> None:
        self._save(timetable=timetable, owed_from_s=owed_from_s)

    def note_clock_set_back(self, to_s: float) -> None:
        self._save(set_back_to_s=to_s)

    def postpone(self, slot: Slot) -> None:
        self._save(postponed_due_s=slot.due_s)

    def count_as_fed(self, run_s: float) -> None:
        self._save(fed_run_s=run_s)

    def set_sources(self, sources: Mapping[str, object]) -> None:
        self._save(sources=sources)

    @property
    def profile(self) -> Profile:
        saved = self._saved
        return corrected(saved.profile, saved.seen) if saved.seen else saved.profile

    def set_profile(self, profile: Profile, meal_id: str) -> None:
        self._save(profile=profile, profiled_meal=meal_id, seen=None)

    def note_seen(self, meal: MealRecord, was: Seen | None) -> None:
        """Takes a meal with what a person saw of it. Of any but the last, that moves only the lean."""
        self._context.writer.put(meal)
        self.recent.put(meal, self._context.now())
        self.edition += 1
        if meal.policy == "adaptive" and meal.id == self._saved.profiled_meal:
            self._save(seen=meal.saw)
        elif meal.policy == "adaptive":
            now, before = (LEAN_STEPS[seen] if seen else 0.0 for seen in (meal.saw, was))
            self._save(profile=self._saved.profile.leaning(now - before))

    def set_model_records(self, model: str, records: Mapping[str, FileRecord]) -> None:
        """Always saved, because their order matters and dictionaries compare without it."""
        self._saved = self._saved.model_copy(update={"models": {**self._saved.models, model: records}})
        self._context.save(self.tank, self._saved)

    # The config's figures.

    def take_settings(self) -> TankConfig:
        """Puts the newest value of each key in force, and notes any that the file has taken back."""
        self.settings = settings_of(self._context.written, self.tank, self.setting_entries)
        if self.settings.overtaken:
            self.enter(EntryKind.SETTING, FROM_THE_FILE, self.settings.takeover)
        self._context.config.tanks[self.tank] = self.settings.tank
        return self.settings.tank

    def use_config(self, config: TankConfig) -> None:
        if (config.rules.species, config.water_temp_c) != (
            self.config.rules.species,
            self.config.water_temp_c,
        ):
            self._stock = None
        self.config = config

    def accept_figures(self, figures: ConfigFigures) -> None:
        if figures != self._saved.accepted:
            self._save(accepted=figures, confirmed=None)

    def confirm_figures(self, figures: ConfigFigures) -> None:
        self._save(confirmed=figures)

    def take_configured_stock(self, count: int, weight_g: float, edits: list[StockRecord]) -> None:
        """The config's figures start the stock records. Once there are records, `edits` are added as the newest."""
        if (count, weight_g) == self._saved.configured:
            return
        if self._saved.configured and (self.stock_records or self.treatments.courses):
            for edit in edits:
                self.enter_stock(edit, "config")
        else:
            self._stock = None
            self._save(opening=Opening(self._context.now().day, count, weight_g))
        self._save(configured=(count, weight_g))

    @property
    def feed_name(self) -> str:
        return self._context.config.feed_of(self.tank)[0]

    @property
    def feed(self) -> FeedConfig:
        return self._context.config.feed_of(self.tank)[1]

    @property
    def rules(self) -> FeedingRules:
        return self.rules_of(self.config)

    def rules_of(self, config: TankConfig, feed: str | None = None) -> FeedingRules:
        """With the table of `feed`, or of the tank's present one."""
        return replace(config.rules, table_of_feed=self._context.feed_tables.get(feed or self.feed_name))

    @property
    def basis(self) -> Basis:
        """What today's ration is worked out from."""
        return Basis(self.rules, self.stock_history, self._context.now().day, self.config.water_temp_c)

    # Meals.

    @property
    def meals(self) -> list[MealRecord]:
        """The recent ones, oldest first."""
        return self.recent.all

    def new_meal(self, kind: Kind, now: Moment, **fields: Any) -> MealRecord:
        record = MealRecord(new_id(), self.tank, kind, now.day, now.wall_s, now.run_s)
        fields["trial_group"] = self.config.trial_group
        return replace(record, feed=self.feed_name, price_per_kg=self.feed.price_per_kg, **fields)

    def write(self, meal: MealRecord) -> None:
        """Adds a meal or replaces it. One that has ended is announced, in the same commit."""
        self._context.writer.put(meal)
        if meal.ended_s is not None:  # as when a hand feed is undone, it may have ended before
            for old in (one for one in self.meals if one.id == meal.id):
                self.count_feed(old, -1)
        if self.recent.put(meal, self._context.now()):
            self.edition += 1
            if meal.served:
                self._context.running_time.forgo_downtime()
        self.count_feed(meal)
        if meal.ended_s is not None:
            self._on_ended(meal)

    def count_feed(self, meal: MealRecord, sign: int = 1) -> None:
        """Toward the fish's growth. A `sign` of -1 takes it back."""
        if meal.ended_s is not None and meal.kind is not Kind.CALIBRATION:
            self._fed_g[meal.day] = max(0.0, round(self._fed_g.get(meal.day, 0.0) + sign * meal.grams, 6))
            self._changed_days.add(meal.day)

    def _on_ended(self, meal: MealRecord) -> None:
        self.edition += 1
        if meal.was_feeding:
            self.count_as_fed(meal.run_s)
        if self._saved.hopper_left_g is not None and meal.kind not in (Kind.HAND, Kind.WATCHED):
            self.set_hopper(max(0.0, self._saved.hopper_left_g - meal.grams))
        log.info(
            "meal ended", tank=self.tank, id=meal.id, grams=round(meal.grams, 1), reason=str(meal.reason)
        )
        if meal.kind is not Kind.CALIBRATION:
            self._context.events.emit(Topic.MEAL, self.tank, meal_view(meal, self._context.config.timezone))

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

    @property
    def is_feeding(self) -> bool:
        return any(meal.ended_s is None and meal.kind is not Kind.UNASKED for meal in self.recent.last_day)

    def fed_today_g(self, now: Moment) -> float:
        """Returns today's feed, not counting a running meal."""
        today = [meal for meal in self.recent.last_day if meal.day == now.day and meal.ended_s is not None]
        return sum(
            meal.grams for meal in today if meal.kind is not Kind.CALIBRATION and meal.date_is_valid(now)
        )

    def treatment_on(self, day: date) -> Treatment | None:
        return self.treatments.share_on(day)

    def fasting_on(self, day: date) -> bool:
        treatment = self.treatment_on(day)
        return treatment is not None and treatment.percent == 0

    # The stock.

    @property
    def stock_history(self) -> StockHistory:
        """It takes in a day's feed once that day is over, so it stays the same object between records."""
        temp_c = self.config.water_temp_c
        if self._stock is None:
            assert self.saved.opening  # set on loading
            days = fed_days({*self._fed_g, *self.logged}, self._fed_g, self.logged, temp_c)
            records = list(self.stock_records.values())
            self._stock = StockHistory(self.saved.opening, records, self.config.rules.species, days)
        if self._changed_days:
            today = self._context.now().day
            if over := {day for day in self._changed_days if day < today}:
                self._changed_days -= over
                self._stock = self._stock.with_days(fed_days(over, self._fed_g, self.logged, temp_c))
        return self._stock

    @property
    def stock(self) -> Stock:
        """As the last record left it."""
        return (self._stock or self.stock_history).latest

    def fish_weight_g(self, day: date) -> float:
        """Of the fish that the tank holds now."""
        history = self.stock_history
        return history.on(max(day, history.latest.day)).weight_g

    async def read_growth_figures(self) -> None:
        """The water's temperature on each day, and the feed of imported logs."""
        try:
            logged = await asyncio.to_thread(growth_figures, self._context.config.state_dir, self.tank)
        except FeedctlError:
            return  # the ration reports a file that cannot be used
        if self._stock:
            days = logged.keys() | self.logged.keys()
            self._changed_days |= {day for day in days if logged.get(day) != self.logged.get(day)}
        self.logged = logged

    def write_stock(self, record: StockRecord) -> None:
        self._hold_stock([record])
        self._context.writer.put(record)

    async def write_stock_in_parts(self, records: list[StockRecord]) -> None:
        """Adds stock records to memory at once, and commits them to the ledger in batches."""
        self._hold_stock(records)
        for index, record in enumerate(records, 1):
            self._context.writer.put(record)
            if index % ROWS_A_COMMIT == 0:
                await self._context.writer.commit()

    def _hold_stock(self, records: list[StockRecord]) -> None:
        self.stock_records |= {record.id: record for record in records}
        if self._stock:
            self._stock = replace(self._stock, records=list(self.stock_records.values()))

    # Entries, by which a record can be undone. They stay in the ledger, since no meal depends on them.

    def enter(
        self, kind: EntryKind, origin: str, figures: dict[str, Any], note: str = "", **more: Any
    ) -> Entry:
        """It is committed together with whatever else is written before the next `await`."""
        now = self._context.now()
        entry = Entry(new_id(), self.tank, kind, now.day, now.wall_s, now.run_s, origin, figures, note)
        self.write_entry(entry := replace(entry, **more))
        return entry

    def write_entry(self, entry: Entry) -> None:
        self._context.writer.put(entry)
        self.treatments = self.treatments.with_entry(entry)
        if entry.kind is EntryKind.SETTING:
            self.setting_entries = [*{one.id: one for one in [*self.setting_entries, entry]}.values()]

    def enter_stock(self, record: StockRecord, origin: str) -> None:
        figures = {"change": record.change, "count": record.count, "weight_g": record.weight_g}
        figures |= {key: value for key in ("sd_g", "batch", "supplier") if (value := getattr(record, key))}
        self.enter(EntryKind.STOCK, origin, figures, record.note, id=record.id, day=record.day)
        self.write_stock(record)

    async def standing_entries(self, kind: EntryKind, last: int = -1) -> list[Entry]:
        """Returns the entries that have not been undone."""
        where = "tank = ? AND kind = ? AND NOT undone"
        return await self._context.writer.select(Entry, where, self.tank, kind, last=last)
