"""The camera and sound models on a simulated tank, without devices or a process between them."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from feedctl.control.meal_plan import TICK_S
from feedctl.control.models.labels import SCALES, MediaEstimate
from feedctl.inference.classifier import Classifier
from feedctl.inference.media import Pixels, Sound
from feedctl.inference.session import Floats
from feedctl.service.capture.supervisor import Pace
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.look import Look, Voice
from feedctl.sim.moments import CLIP_TICKS
from feedctl.sim.scene import Scene
from feedctl.sim.sound import SoundRenderer

FRAME_PX = (160, 120)


class MediaModels:
    def __init__(self, look: Look, voice: Voice, models: Mapping[str, Classifier] | None = None) -> None:
        self.camera, self._microphone = FrameRenderer(look, FRAME_PX), SoundRenderer(voice)
        self.models, self.every_s = models or {}, Pace.FEEDING.value
        self._heard: deque[Floats] = deque(maxlen=CLIP_TICKS)
        self._latest, self._ticks = MediaEstimate(), 0

    def estimate(self) -> MediaEstimate:
        return self._latest

    def frame_and_sound(self, scene: Scene) -> tuple[Pixels, Sound]:
        """Of the scene that was shown last."""
        return self.camera.render(scene), Sound(np.concatenate(self._heard), self._microphone.rate_hz)

    def show(self, scene: Scene) -> None:
        self._heard.append(self._microphone.render(scene))
        self._ticks += 1
        if self.models and self._ticks >= CLIP_TICKS and self._ticks % round(self.every_s / TICK_S) == 0:
            frame, sound = self.frame_and_sound(scene)
            said = {name: model(frame, sound) for name, model in self.models.items()}
            self._latest = MediaEstimate(*(scale.level(said.get(name)) for name, scale in SCALES.items()))
