"""A tank's camera and microphone between meals: their pace, their alarms, and what they report."""

from datetime import datetime
from pathlib import Path
from typing import Any

from feedctl.control.alarms import AlarmKind
from feedctl.control.models.hunger import Gathering, within
from feedctl.control.models.labels import SCALES
from feedctl.control.records import Moment
from feedctl.devices.stream import InputState
from feedctl.service.capture.clips import Glimpses
from feedctl.service.capture.protocol import Reading, Setup
from feedctl.service.capture.supervisor import Pace, Senses
from feedctl.service.state.tank_state import Book
from feedctl.store.recordings import Glimpse
from feedctl.store.views import rounded

AHEAD_S = 120.0  # of a meal, from when the tank is watched
ALARM_AFTER_S = 20.0  # a restart that mends the input within this raises no alarm
_ALARMS = {"camera": AlarmKind.CAMERA, "microphone": AlarmKind.MICROPHONE}


def setup_of(book: Book, hunger: Path | None = None, audiovisual: Path | None = None) -> Setup:
    camera, microphone = book.config.camera, book.config.microphone
    recording = book.station.config.recording
    return Setup(
        camera=camera.source.get_secret_value() if camera else None,
        region=camera.region if camera else None,
        microphone=microphone.device if microphone else None,
        hunger_model=hunger,
        audiovisual_model=audiovisual,
        glimpse_px=recording.frame_px,
        glimpse_audio=recording.sound == "audio",
    )


class Lookout:
    def __init__(self, book: Book) -> None:
        self._book = book
        self.senses = Senses(book.tank, setup_of(book), self._take, self._wants_glimpse)
        self.gathering, self.glimpses = Gathering(), Glimpses()
        self.lingering = False  # a meal has just ended, and is still being recorded
        self._troubled_s: dict[str, float] = {}

    def on_demand(self, now: Moment) -> bool:
        local = datetime.fromtimestamp(now.wall_s, self._book.station.config.timezone)
        return within(self._book.config.on_demand, local.time())

    def keep_watch(self, now: Moment, feeding: bool, next_meal_s: float | None) -> None:
        near = self.lingering or (next_meal_s is not None and next_meal_s - now.wall_s < AHEAD_S)
        self.senses.set_pace(
            Pace.FEEDING if feeding else Pace.WATCHING if near or self.on_demand(now) else Pace.RESTING
        )
        troubles, now_s = self.senses.troubles, self._book.station.steady_s()
        if self.senses.latest.camera is InputState.DARK and not feeding:  # night is no fault
            del troubles["camera"]
        self._troubled_s = {name: self._troubled_s.get(name, now_s) for name in troubles}
        if InputState.STARTING in (self.senses.latest.camera, self.senses.latest.microphone) and not troubles:
            return
        for name in (*_ALARMS, *SCALES):
            if name not in troubles or now_s - self._troubled_s[name] >= ALARM_AFTER_S:
                detail = f"{name.capitalize()}: {troubles[name].rstrip('.')}." if name in troubles else None
                self._book.station.alarms.set(
                    self._book.tank, _ALARMS.get(name, AlarmKind.MODEL), detail, name
                )

    def telemetry(self) -> dict[str, Any]:
        senses, glance = self.senses, self.senses.glance()
        latest = senses.latest
        flat: dict[str, Any] = {
            "camera": latest.camera.value,
            "microphone": latest.microphone.value,
            "hunger_level": rounded(glance.hunger, 2),
            "feeding_level": rounded(glance.feeding, 2),
            "late_results": senses.late,
        }
        for name, sightings in senses.sightings.items():
            answer = latest.probabilities.get(name, {})
            flat[f"{name}_label"] = max(answer, key=answer.__getitem__, default=None)
            flat[f"{name}_probability"] = rounded(max(answer.values(), default=None), 2)
            flat[f"{name}_ms"] = rounded(latest.model_ms.get(name), 2)
            if name in senses.on_watch:
                flat[f"{name}_detected"] = sightings.present
                flat |= {f"{name}_count_{label}": count for label, count in sightings.counts.items()}
        return flat

    def _wants_glimpse(self) -> bool:
        station = self._book.station
        return station.config.recording.enabled and self.glimpses.wanted(station.steady_s())

    def _take(self, reading: Reading) -> None:
        now_s = self._book.station.steady_s()
        if reading.glimpse:
            self.glimpses.add(Glimpse(now_s - reading.age_s, reading.glimpse), now_s)
        if (hunger := self.senses.glance().hunger) is not None:
            self.gathering.add(now_s, hunger)
