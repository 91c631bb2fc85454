"""Sets how often a tank's camera and microphone are read between meals, and handles their alarms and results."""

import math
from datetime import datetime
from pathlib import Path
from typing import Any

from feedctl.control.alarms import AlarmKind
from feedctl.control.models.hunger import HungerTrigger, within
from feedctl.control.models.labels import SCALES
from feedctl.control.records import Moment
from feedctl.devices.stream import InputState
from feedctl.service.capture.clips import ClipBuffer
from feedctl.service.capture.protocol import Reading, Setup
from feedctl.service.capture.supervisor import CaptureSupervisor, Pace
from feedctl.service.context import Context
from feedctl.service.state.tank_state import TankState
from feedctl.store.recordings import Clip
from feedctl.store.views import rounded

AHEAD_S = 120.0  # of a meal, from when the tank is watched
BASELINE_S = 35.0  # and from when its levels are read, to know their resting range
ALARM_AFTER_S = 20.0  # a restart that mends the input within this raises no alarm
_ALARMS = {"camera": AlarmKind.CAMERA, "microphone": AlarmKind.MICROPHONE}


def setup_of(
    context: Context, state: TankState, hunger: Path | None = None, audiovisual: Path | None = None
) -> Setup:
    camera, microphone = state.config.camera, state.config.microphone
    recording = context.config.recording
    return Setup(
        camera=camera.source.get_secret_value() if camera else None,
        region=camera.region if camera else None,
        microphone=microphone.device if microphone else None,
        camera_sound=bool(camera and camera.sound),
        hunger_model=hunger,
        audiovisual_model=audiovisual,
        clip_px=recording.frame_px,
        clip_audio=recording.sound == "audio",
    )


class CaptureMonitor:
    def __init__(self, context: Context, state: TankState) -> None:
        self._context = context
        self._state = state
        self.supervisor = CaptureSupervisor(
            state.tank, setup_of(context, state), self._take, self._wants_clip
        )
        self.hunger_trigger, self.clips = HungerTrigger(), ClipBuffer()
        self.lingering = False  # a meal has just ended, and is still being recorded
        self._troubled_s: dict[str, float] = {}

    def on_demand(self, now: Moment) -> bool:
        local = datetime.fromtimestamp(now.wall_s, self._context.config.timezone)
        return within(self._state.config.on_demand, local.time())

    def update(self, now: Moment, feeding: bool, next_meal_s: float | None, needs_levels: bool) -> None:
        ahead_s = math.inf if next_meal_s is None else next_meal_s - now.wall_s
        near, sensing = self.lingering or ahead_s < AHEAD_S, feeding or needs_levels or ahead_s < BASELINE_S
        self.supervisor.set_pace(
            Pace.FEEDING if sensing else Pace.WATCHING if near or self.on_demand(now) else Pace.RESTING
        )
        troubles, now_s = self.supervisor.troubles, self._context.steady_s()
        if self.supervisor.latest.camera is InputState.DARK and not feeding:  # night is no fault
            del troubles["camera"]
        self._troubled_s = {name: self._troubled_s.get(name, now_s) for name in troubles}
        if (
            InputState.STARTING in (self.supervisor.latest.camera, self.supervisor.latest.microphone)
            and not troubles
        ):
            return
        for name in (*_ALARMS, *SCALES):
            if name not in troubles or now_s - self._troubled_s[name] >= ALARM_AFTER_S:
                detail = f"{name.capitalize()}: {troubles[name].rstrip('.')}." if name in troubles else None
                self._context.alarms.set(self._state.tank, _ALARMS.get(name, AlarmKind.MODEL), detail, name)

    def telemetry(self) -> dict[str, Any]:
        supervisor, estimate = self.supervisor, self.supervisor.estimate()
        latest = supervisor.latest
        flat: dict[str, Any] = {
            "camera": latest.camera.value,
            "microphone": latest.microphone.value,
            "hunger_level": rounded(estimate.hunger, 2),
            "feeding_level": rounded(estimate.feeding, 2),
            "late_results": supervisor.late,
        }
        for name, detections in supervisor.detections.items():
            answer = latest.probabilities.get(name, {})
            flat[f"{name}_label"] = max(answer, key=answer.__getitem__, default=None)
            flat[f"{name}_probability"] = rounded(max(answer.values(), default=None), 2)
            flat[f"{name}_familiar"] = supervisor.familiar(name)
            flat[f"{name}_ms"] = rounded(latest.model_ms.get(name), 2)
            if name in supervisor.custom_labels:
                flat[f"{name}_detected"] = detections.present
                flat |= {f"{name}_count_{label}": count for label, count in detections.counts.items()}
        return flat

    def _wants_clip(self) -> bool:
        context = self._context
        return context.config.recording.enabled and self.clips.wanted(context.steady_s())

    def _take(self, reading: Reading) -> None:
        now_s = self._context.steady_s()
        if reading.clip:
            self.clips.add(Clip(now_s - reading.age_s, reading.clip), now_s)
        if (hunger := self.supervisor.estimate().hunger) is not None:
            self.hunger_trigger.add(now_s, hunger)
