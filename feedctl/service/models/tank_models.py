"""A tank's models, each held in shadow or active. They advise, and a meal goes on without any of them."""

from collections.abc import Callable, Mapping
from typing import Any

import structlog

from feedctl.config.tank import TankConfig
from feedctl.control.alarms import AlarmKind
from feedctl.control.guard import Refusal
from feedctl.control.meal_plan import MealPlan
from feedctl.control.models.hunger import HungerTrigger, ScatterRule
from feedctl.control.models.scoring import MealNotes
from feedctl.control.records import Kind, MealRecord, Moment, Reason
from feedctl.inference.vibration import Forecaster
from feedctl.meal import Meal
from feedctl.service.capture.monitor import CaptureMonitor, setup_of
from feedctl.service.capture.supervisor import Pace
from feedctl.service.context import Context
from feedctl.service.models.deployment import Deployment, LoadedModel
from feedctl.service.state.tank_state import TankState
from feedctl.store.models import ModelFile

log = structlog.get_logger()

SETTLE_S = 60.0  # no file is changed this near a meal: a board takes many seconds to start a capture process


class TankModels:
    def __init__(
        self, context: Context, state: TankState, ration: Deployment, on_new_ration_model: Callable[[], None]
    ) -> None:
        self._context = context
        self._state, self._on_new_ration_model = state, on_new_ration_model
        self.capture = (
            CaptureMonitor(context, state) if self._config.camera or self._config.microphone else None
        )
        has_input = {"vibration": True, "hunger": self._config.camera, "audiovisual": self.capture}
        self.deployments = {name: Deployment(context, state, name) for name, has in has_input.items() if has}
        self.deployments["ration"] = ration
        self.waiting: dict[str, LoadedModel] = {}  # for the end of the meal
        self._meal_is_near = False
        self._clear_orphaned_alarms()

    @property
    def _config(self) -> TankConfig:
        return self._state.config

    def _clear_orphaned_alarms(self) -> None:
        """Clears the alarms of any model whose camera or microphone has left the config."""
        alarms = self._context.alarms
        sources = [source for deployment in self.deployments.values() for source in deployment.alarm_sources]
        for alarm in alarms.active(self._state.tank):
            if alarm.kind is AlarmKind.MODEL and alarm.source not in sources:
                alarms.set(alarm.tank, alarm.kind, None, alarm.source)

    def next_deployments(self) -> dict[str, Deployment]:
        """Returns the deployments as they will be once the waiting files are loaded."""
        return {
            name: Deployment(self._context, self._state, name, loaded)
            for name, loaded in self.waiting.items()
        }

    def offer(self, offered: Mapping[str, LoadedModel]) -> None:
        self.waiting = {name: one for name, one in offered.items() if one != self.deployments[name].loaded}
        if not (self._state.is_feeding or self._meal_is_near):
            self._change_files()

    def _change_files(self) -> None:
        captured = self._captured()
        for name, loaded in self.waiting.items():
            self.deployments[name].take(loaded)
        if "ration" in self.waiting:
            self._on_new_ration_model()
        self.waiting = {}
        if self.capture and captured != (captured := self._captured()):
            paths = {name: file.path for name, file in captured.items()}
            self.capture.supervisor.change(setup_of(self._context, self._state, **paths))
            self.capture.hunger_trigger = HungerTrigger()

    def _captured(self) -> dict[str, ModelFile]:
        """The installed files that the capture process runs."""
        files = {
            name: deployment.file
            for name, deployment in self.deployments.items()
            if not deployment.loaded.model
        }
        return {name: file for name, file in files.items() if file and file.entry}

    async def run(self) -> None:
        """Keeps the camera and the microphone going."""
        if self.capture:
            await self.capture.supervisor.run()

    def update(self, now: Moment, feeding: bool, next_meal_s: float | None, needs_levels: bool) -> None:
        self._meal_is_near = next_meal_s is not None and 0 <= next_meal_s - now.wall_s < SETTLE_S
        if self.waiting and not (feeding or self._meal_is_near):
            self._change_files()
        for deployment in self.deployments.values():
            deployment.raise_alarms()
        if self.capture:
            self.capture.update(now, feeding, next_meal_s, needs_levels)
        else:  # they may have been raised before the devices left the config
            self._context.alarms.clear(self._state.tank, AlarmKind.CAMERA, AlarmKind.MICROPHONE)

    def telemetry(self) -> dict[str, Any]:
        return self.capture.telemetry() if self.capture else {}

    def is_active(self, name: str) -> bool:
        return name in self.deployments and self.deployments[name].active

    def delay(self, late_s: float) -> Refusal | None:
        now_s = self._context.steady_s()
        if self.capture and self.is_active("hunger") and self.capture.hunger_trigger.puts_off(now_s, late_s):
            return Refusal(Reason.NOT_GATHERING)
        return None

    def asks_for_feed(self, now: Moment) -> bool:
        if not (self.capture and self.is_active("hunger") and self.capture.on_demand(now)):
            return False
        return self.capture.hunger_trigger.asks_for_feed(self._context.steady_s())

    def scatter_rule(self, plan: MealPlan) -> ScatterRule | None:
        return ScatterRule(plan) if self.is_active("hunger") else None

    def new_meal(self, plan: MealPlan, by_float: bool) -> Meal:
        """The forecast was trained on a float's level, so it neither serves nor is scored without one."""
        forecaster, forecast = None, self.deployments["vibration"]
        if forecast.loaded.model and plan.policy != "timer" and by_float:
            forecaster = Forecaster(
                fish_count=plan.fish_count,
                fish_weight_g=plan.fish_weight_g,
                pellet_mm=plan.pellet_mm,
                model=forecast.loaded.model,
            )
        if self.capture:
            self.capture.supervisor.set_pace(Pace.FEEDING)
        return Meal(plan, forecaster, forecast.gate)

    def learn_from(self, meal: Meal, record: MealRecord, notes: MealNotes) -> None:
        if meal.forecast_fault:
            log.warning("the forecast failed", tank=self._state.tank, cause=meal.forecast_fault)
        if self.capture and record.kind is not Kind.DOSE:
            self.capture.hunger_trigger.meal_ended(eaten=record.reason is not Reason.NO_RESPONSE)
            for name, score in notes.scores(meal.plan, meal.reason).items() if record.ordinary else ():
                self.deployments[name].gate.score(*score)
        for deployment in self.deployments.values():
            deployment.save()
