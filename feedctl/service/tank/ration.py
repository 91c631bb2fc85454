"""A tank's figures for today, worked out from its ledger, its stock and its water."""

import asyncio
from collections import defaultdict
from datetime import date, timedelta

import structlog
from pydantic import TypeAdapter

from feedctl.control.alarms import AlarmKind
from feedctl.control.quantities import Quantity
from feedctl.control.ration.day_plan import DayPlan, plan_day
from feedctl.control.ration.intake import HISTORY_DAYS, Day, Served, recent
from feedctl.control.ration.stock import Stock
from feedctl.control.ration.warning import usual_intakes_g
from feedctl.control.records import Kind, MealRecord, Moment
from feedctl.errors import FeedctlError
from feedctl.inference.ration import RationModel
from feedctl.service.context import Context
from feedctl.service.models.deployment import Deployment
from feedctl.service.state.tank_state import TankState
from feedctl.service.water import WaterMonitor
from feedctl.store.ledger import StateRow
from feedctl.store.readings import DailyFigures, daily_figures

log = structlog.get_logger()

PLAN_JSON = TypeAdapter(DayPlan)
KEPT_PLANS = 10


class Ration:
    def __init__(self, context: Context, state: TankState, water: WaterMonitor) -> None:
        self.deployment = Deployment(context, state, "ration")
        self._state, self._water, self._context = state, water, context
        self._logged: DailyFigures = {}
        self._plans: dict[date, DayPlan] = {}
        self._made_from: object = None

    async def load(self) -> None:
        tank = self._state.tank
        rows = await self._context.writer.read(
            lambda ledger: ledger.select(
                StateRow, "id > ? AND id < ?", f"{tank}/", f"{tank}0", last=KEPT_PLANS
            )
        )
        self._plans = {plan.date: plan for plan in (PLAN_JSON.validate_json(row.text) for row in rows)}
        await self.read_logs()

    async def read_logs(self) -> None:
        await self._state.read_growth_figures()
        since = self._context.now().day - timedelta(HISTORY_DAYS)
        try:
            self._logged = await asyncio.to_thread(
                daily_figures, self._context.config.state_dir, self._state.tank, since
            )
        except FeedctlError as error:
            log.warning("logged readings are left out", tank=self._state.tank, cause=str(error))

    def reconsider(self) -> None:
        """Makes the next `update` plan the day again."""
        self._made_from = None

    @property
    def today(self) -> DayPlan:
        """Returns the day's plan as of the last `update`."""
        return next(reversed(self._plans.values()))

    def update(self, now: Moment) -> None:
        """Plans the day if it is new or the stock has changed. That runs the ration model, and sets alarms."""
        made_from = now.day, self._state.stock_history
        if made_from != self._made_from:
            self._made_from = made_from
            self._plan(now)

    def _plan(self, now: Moment) -> None:
        state, alarms = self._state, self._context.alarms
        *history, today = self._days(now)
        earlier = [day for day in self._plans if day < now.day]
        last = self._plans[max(earlier)] if earlier else None
        rules, deployment = state.rules, self.deployment
        model = RationModel(rules.species, deployment.loaded.model) if deployment.loaded.model else None
        plan = plan_day(rules, history, today, last, model, deployment.gate.mode)
        # The day plans carry this model's scores from day to day, and reset them for a new batch of fish.
        deployment.gate.restore({"earned": plan.expectation.earned, "scores": list(plan.expectation.scores)})
        carried_on = last and last.expectation.model == plan.expectation.model
        deployment.save(afresh=not (carried_on and (plan.expectation.scores or plan.expectation.model_g)))
        if plan != self._plans.pop(now.day, None):
            self._context.writer.put(StateRow(f"{state.tank}/{now.day}", PLAN_JSON.dump_json(plan).decode()))
            if plan.expectation.fault:
                log.warning("the ration model gave nothing", tank=state.tank, cause=plan.expectation.fault)
        self._plans = dict([*self._plans.items(), (now.day, plan)][-KEPT_PLANS:])
        held = f"For {plan.held_days} days the fish have still been keen at a cap that may not rise."
        alarms.set(state.tank, AlarmKind.STILL_HUNGRY, held if plan.held_at_cap else None)
        self.judge_appetite(now)

    def judge_appetite(self, now: Moment) -> None:
        """Judges appetite by today's meals once they are over, and until then by the last usable day."""
        poor = self.today.poor
        if sum(meal.share for meal in self._days(now, back=0)[-1].meals) > 0.99:
            *history, today = self._days(now)
            poor = self._state.rules.poor_appetite([*recent(history, today), today])
        words, severity = (poor.words, poor.severity) if poor else (None, 0)
        self._context.alarms.set(self._state.tank, AlarmKind.POOR_APPETITE, words, severity=severity)

    def usual_intakes_g(self, now: Moment) -> dict[date, float]:
        """By day, as the warning of a poor appetite takes them."""
        *history, today = self._days(now)
        return usual_intakes_g([*recent(history, today), today], self._state.rules.species)

    def _days(self, now: Moment, back: int = HISTORY_DAYS) -> list[Day]:
        """Returns the days that have meals or readings, oldest first, and then today."""
        state = self._state
        meals: dict[date, list[MealRecord]] = defaultdict(list)
        for meal in state.meals if back else state.recent.last_day:
            if meal.kind is not Kind.CALIBRATION and meal.date_is_valid(now):
                meals[meal.slot_day or meal.day].append(meal)
        past = sorted(
            day for day in {*meals, *state.recent.totals, *self._logged} if 0 < (now.day - day).days <= back
        )
        live = {q: value for q, value in self._water.levels(state.tank).items() if not q.adds_up}
        days = [self._day(day, state.stock_history.on(day), meals[day], {}) for day in past]
        return [*days, self._day(now.day, state.basis.stock, meals[now.day], live)]

    def _day(self, day: date, stock: Stock, meals: list[MealRecord], live: dict[Quantity, float]) -> Day:
        temp_c = self._state.config.water_temp_c
        readings = (
            ({} if temp_c is None else {Quantity.WATER_TEMP: temp_c}) | live | self._logged.get(day, {})
        )
        return Day(
            day,
            stock.fish_count,
            stock.weight_g,
            [*self._state.recent.totals.get(day, ()), *(Served.of(meal) for meal in meals if meal.reason)],
            readings,
            stock.handled_on == day,
            readings.get(Quantity.EATEN, readings.get(Quantity.FEED)),
        )
