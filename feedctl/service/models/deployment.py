"""One model on one tank: the file in use, and that file's promotion gate there."""

from dataclasses import dataclass, replace

import structlog

from feedctl.control.activity.sources import Sources
from feedctl.control.alarms import AlarmKind
from feedctl.control.models.forecast import FORECAST_GATE
from feedctl.control.models.gate import GateRule, Mode, ModelStatus, PromotionGate, Why
from feedctl.control.models.labels import FEEDING, HUNGER
from feedctl.control.models.scoring import MEDIA_GATE
from feedctl.control.ration.intake import RATION_GATE
from feedctl.errors import FeedctlError
from feedctl.inference.session import Model
from feedctl.service.context import Context
from feedctl.service.state.tank_state import TankState
from feedctl.store.models import KEPT, ModelFile
from feedctl.store.saved_state import FileRecord

log = structlog.get_logger()

KEPT_RECORDS = 2 * KEPT + 1  # as many as a rollback can reach


@dataclass(frozen=True)
class ModelSpec:
    rule: GateRule
    cases: str
    error_unit: str = ""
    labels: tuple[str, ...] = ()  # of a camera or sound model


SPECS = {
    "vibration": ModelSpec(FORECAST_GATE, "forecasts", " µm"),
    "hunger": ModelSpec(MEDIA_GATE, "meals", labels=HUNGER.labels),
    "audiovisual": ModelSpec(MEDIA_GATE, "meals", labels=FEEDING.labels),
    "ration": ModelSpec(RATION_GATE, "days", " g"),
}


@dataclass(frozen=True)
class LoadedModel:
    """The model file that a tank is to run."""

    file: ModelFile | None = None  # None if not even the shipped one opens
    model: Model | None = None  # opened, unless the capture process runs it
    problem: str | None = None  # why it is not the first choice


class Deployment:
    def __init__(
        self, context: Context, state: TankState, name: str, loaded: LoadedModel | None = None
    ) -> None:
        self._context = context
        self.name, self._state, self._spec = name, state, SPECS[name]
        self.take(loaded or LoadedModel())

    @property
    def file(self) -> ModelFile | None:
        return self.loaded.file

    def take(self, loaded: LoadedModel) -> None:
        """Switches to a file, and restores only the scores that this file had on this tank."""
        self.loaded = loaded
        records = self._state.saved.models.get(self.name, {})
        self._record = records.get(loaded.file.id if loaded.file else "", FileRecord())
        self.gate = PromotionGate(self._spec.rule, Mode(getattr(self._state.config.models, self.name)))
        self.gate.restore(self._record.trust)
        self._earned = self.gate.earned

    def save(self, afresh: bool = False) -> None:
        """Saves the gate's state after any change. `afresh` forgets that the file was ever active."""
        if self.file is None:
            return
        was, earned = FileRecord() if afresh else self._record, self.gate.earned
        record = FileRecord(self.gate.state(), was.held or earned, was.activated and earned)
        if earned != self._earned:
            log.info(
                "model promoted" if earned else "model set aside", tank=self._state.tank, model=self.name
            )
        self._record, self._earned = record, earned
        records = list(self._state.saved.models.get(self.name, {}).items())
        if records[-1:] != [(self.file.id, record)]:
            others = [pair for pair in records if pair[0] != self.file.id]
            self._state.set_model_records(self.name, dict([*others, (self.file.id, record)][-KEPT_RECORDS:]))

    @property
    def scored_live(self) -> bool:
        """A camera or sound model is scored only on meals that some other source runs."""
        state, config = self._state, self._state.config
        if not self._spec.labels:
            return True
        voters = Sources(config.sources, config.signals, state.saved.sources).voters(state.feed.sinks, False)
        return bool(voters) and config.policy != "timer" and not config.watch_only

    @property
    def why(self) -> Why:
        if self.file is None:
            return Why.MISSING
        if self._spec.labels and self.file.entry and set(self.file.entry.labels) != set(self._spec.labels):
            return Why.CUSTOM_LABELS
        if self.gate.mode is not Mode.AUTO:
            return Why.OVERRIDE
        starts_active = self.gate.rule.starts_active
        if self.gate.earned:
            return Why.ACTIVATED if self._record.activated else Why.DEFAULT if starts_active else Why.EARNED
        if self._record.held or starts_active:
            return Why.DEMOTED
        return Why.UNPROVEN if self.scored_live else Why.UNSCORED

    @property
    def active(self) -> bool:
        return self.gate.active and self.why not in (Why.MISSING, Why.CUSTOM_LABELS)

    @property
    def status(self) -> ModelStatus:
        gate, spec = self.gate, self._spec
        return ModelStatus(
            self.active, self.why, gate.count, spec.rule.least, spec.cases, gate.errors, spec.error_unit
        )

    @property
    def alarm_sources(self) -> list[str]:
        """Lists the model's alarm sources. The capture process reports its faults under the model's bare name."""
        return [f"{self.name} trust", f"{self.name} file", *[self.name] * bool(self._spec.labels)]

    @property
    def demotion(self) -> str | None:
        """Describes a demotion. The shipped forecast's is not reported, since it needs nothing from a person."""
        installed = self.file and self.file.entry
        if self.why is not Why.DEMOTED or (self.gate.rule.starts_active and not installed):
            return None
        look = "Check that the camera and the microphone have not moved. " * bool(self._spec.labels)
        return (
            f"The {self.name} model no longer agrees with the meals, and is back in shadow. {look}"
            'This clears when it agrees again, is replaced, or is set to "shadow" in the config.'
        )

    def raise_alarms(self) -> None:
        alarms, tank = self._context.alarms, self._state.tank
        alarms.set(tank, AlarmKind.MODEL, self.demotion, f"{self.name} trust")
        alarms.set(tank, AlarmKind.MODEL, self.loaded.problem, f"{self.name} file")

    def why_not_activate(self, tank_key: str) -> str | None:
        """Says why the file cannot be activated, and what to do. `tank_key` is this tank's name in a card."""
        tank, name, entry = self._state.tank, self.name, self.file.entry if self.file else None
        if self._state.config.watch_only:
            return f"{tank} is watch_only, so no model moves feed there"
        if self.why is Why.OVERRIDE:
            return f'the config sets models.{name} = "{self.gate.mode}" on {tank}; take that line out first'
        if self.scored_live:
            return f"{tank}'s own meals score the {name} model, so it has to earn its place; see `feedctl status`"
        teach = f"teach one on {tank}'s own labelled recordings with `feedctl teach`"
        if entry is None:
            return f"{tank} runs the shipped {name} model, which has only seen simulated tanks; {teach}"
        if self.why is Why.CUSTOM_LABELS:
            return f"{entry.source} has labels of its own, so it is on watch and never moves feed; {teach}"
        if tank_key not in entry.passed_on:
            passed = f"only on {', '.join(entry.passed_on)}" if entry.passed_on else "on no tank"
            return f"{entry.source} has passed {passed}, and this is {tank_key}; {teach}"
        return None

    def activate(self, tank_key: str) -> None:
        """Activates the file by hand. If the tank's meals later score it, they can demote it like any other."""
        if reason := self.why_not_activate(tank_key):
            raise FeedctlError(reason)
        if not self.gate.earned:
            self.gate.earned, self._record = True, replace(self._record, activated=True)
            self.save()

    def deactivate(self) -> None:
        if not self._record.activated:
            raise FeedctlError(
                f"the {self.name} model was not activated on {self._state.tank}; "
                f'to hold it in shadow, set models.{self.name} = "shadow" in the config'
            )
        self.gate.earned = False
        self.save(afresh=True)
