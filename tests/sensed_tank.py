"""Meal after meal on one simulated tank, through rendered frames and sound, without devices or a daemon."""

from dataclasses import replace
from random import Random

import av
import numpy as np

from feedctl.control.activity.bursts import burst_levels
from feedctl.control.activity.channels import Channel, Source
from feedctl.control.activity.motion import MotionMeter
from feedctl.control.activity.sources import Sources
from feedctl.control.meal_plan import TICK_S
from feedctl.control.signal import INTERVAL_TICKS, summed_um
from feedctl.devices.media import Scaler
from feedctl.meal import Meal
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.look import Look, Voice
from feedctl.sim.scene import scene_of
from feedctl.sim.sound import SoundRenderer
from feedctl.sim.tank import Conditions, FishModel
from feedctl.sim.trials import Kind, draw_trial

BEFORE_TICKS, AFTER_TICKS = 300, 450


class SensedTank:
    def __init__(self, seed, fitted, signals=None, sinks=False):
        self.conditions = Conditions(sinking=sinks)
        self.tank, self.plan = draw_trial(Kind.ORDINARY, seed, list(FishModel)[seed % 2], self.conditions)
        self.plan = replace(self.plan, sinks=sinks)
        self.fitted, self.sources, self.sinks = fitted, Sources(fitted, signals), sinks
        self.camera = FrameRenderer(Look.draw(seed), (128, 96))
        self.microphone = SoundRenderer(Voice.draw(seed))
        self.seen = self.heard = lambda scene: scene  # what the camera and the microphone are shown
        self.noise = None  # samples at the microphone's rate, which are played round and round
        self._rng = Random(seed)
        self._meter, self._scaler = MotionMeter(), Scaler()
        self._ticks, self._blocks, self._held = 0, [], {}

    def serve(self, appetite=None, rain=False):
        """`appetite` is a share of the ration. The meal is timed where no source has a say."""
        appetite_g = self.plan.ration_g * (self._rng.uniform(0.55, 1.15) if appetite is None else appetite)
        self.tank.next_meal(appetite_g, replace(self.conditions, rain=rain), self._rng.getrandbits(32))
        voters = self.sources.voters(self.sinks)
        self.fusion = fusion = self.sources.fusion(voters)
        source = "vibration" if Channel.VIBRATION in voters else "media"
        meal = Meal(replace(self.plan, policy="adaptive" if voters else "timer", source=source))
        meal.fusion = fusion
        meal.add_baseline(fusion.start([self._tick(0.0) for _ in range(BEFORE_TICKS)]))
        rate_g_s = 0.0
        while not meal.finished:
            rate_g_s = meal.advance(fusion.add(self._tick(rate_g_s), rate_g_s))
        for _ in range(AFTER_TICKS):
            fusion.add(self._tick(0.0), 0.0)
        self.sources.learn(fusion, meal.plan, meal.reason)
        self.plan = replace(self.plan, profile=meal.learned)
        for _ in range(600 - AFTER_TICKS):
            self.tank.step()
        return meal

    def _tick(self, rate_g_s):
        self._ticks += 1
        sample = self.tank.step(rate_g_s * TICK_S)
        scene = scene_of(self.tank, self._ticks * TICK_S, rate_g_s * TICK_S)
        if Source.CAMERA in self.fitted:
            frame = av.VideoFrame.from_ndarray(self.camera.render(self.seen(scene)), "bgr24")
            self._meter.add(self._scaler.grey(frame), self._ticks * TICK_S)
        if Source.SOUND in self.fitted:
            block = self.microphone.render(self.heard(scene))
            if self.noise is not None:
                block = block + self.noise.take(np.arange(len(block)) + self._ticks * len(block), mode="wrap")
            self._blocks.append(block)
        if self._ticks % INTERVAL_TICKS == 0:
            blocks, self._blocks = self._blocks, []
            bursts = burst_levels(np.concatenate(blocks), self.microphone.rate_hz) if blocks else {}
            self._held = {**self._meter.take(), **bursts}
        felt = {Channel.VIBRATION: summed_um(sample)} if Source.VIBRATION in self.fitted else {}
        return self._held | felt
