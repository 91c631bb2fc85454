"""The camera and sound models on a simulated tank, without devices or a process between them."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from feedctl.control.meal_plan import TICK_S
from feedctl.control.models.labels import SCALES, MediaEstimate
from feedctl.inference.classifier import Classifier
from feedctl.inference.media import Pixels, Sound
from feedctl.inference.motion import Maps, MotionHistory
from feedctl.inference.session import Floats
from feedctl.service.capture.supervisor import Pace
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.look import Look, Voice
from feedctl.sim.moments import CLIP_TICKS, grey_of
from feedctl.sim.scene import Scene
from feedctl.sim.sound import SoundRenderer

FRAME_PX = (160, 120)


class MediaModels:
    def __init__(self, look: Look, voice: Voice, models: Mapping[str, Classifier] | None = None) -> None:
        self.camera, self._microphone = FrameRenderer(look, FRAME_PX), SoundRenderer(voice)
        self.models, self.every_s = models or {}, Pace.FEEDING.value
        self._heard: deque[Floats] = deque(maxlen=CLIP_TICKS)
        self._latest, self._ticks = MediaEstimate(), 0
        self.motion: MotionHistory | None = None  # off unless it is set, since it needs ten frames a clip

    def estimate(self) -> MediaEstimate:
        return self._latest

    def inputs(self, scene: Scene) -> tuple[Pixels, Sound, Maps | None]:
        """Of the scene that was shown last."""
        sound = Sound(np.concatenate(self._heard), self._microphone.rate_hz)
        return self.camera.render(scene), sound, self.motion and self.motion.maps()

    def show(self, scene: Scene) -> None:
        self._heard.append(self._microphone.render(scene))
        self._ticks += 1
        if self.motion and self.motion.wants(self._ticks * TICK_S):
            self.motion.add(grey_of(self.camera.render(scene)), self._ticks * TICK_S)
        if self.models and self._ticks >= CLIP_TICKS and self._ticks % round(self.every_s / TICK_S) == 0:
            inputs = self.inputs(scene)
            answers = {name: model(*inputs) for name, model in self.models.items()}
            said = {name: one.probabilities for name, one in answers.items() if one.familiar is not False}
            self._latest = MediaEstimate(*(scale.level(said.get(name)) for name, scale in SCALES.items()))
