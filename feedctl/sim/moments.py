"""Labelled moments from simulated meals, for training and scoring the camera and sound models."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from random import Random
from statistics import fmean

import cv2
import numpy as np

from feedctl.control.activity.motion import SIDE_PX
from feedctl.control.meal_plan import TICK_S
from feedctl.control.models.labels import Scale
from feedctl.inference.media import Pixels, Sound
from feedctl.inference.motion import USUAL_GAP_S, Maps, MotionHistory
from feedctl.sim.fish import log_uniform
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.scene import Scene, scene_of
from feedctl.sim.sound import SoundRenderer
from feedctl.sim.tank import Conditions, FishModel, Stock, Tank

Clip = Sequence[Scene]  # a scene a tick; the frame is taken at the last

CLIP_TICKS = 20
BORDER = 1.25  # a value within this factor of a bound between two labels is borderline
_LONGEST_TICKS = 4000


def hunger_of(clip: Clip) -> float:
    return clip[-1].hunger


def feeding_of(clip: Clip) -> float:
    return fmean(scene.intensity for scene in clip)


def meal_scenes(seed: int) -> list[Scene]:
    """A wait, then a meal that is steady or pulsed and may go on past appetite, then a wait."""
    rng = Random(f"moments {seed}")
    count, weight_g = rng.randint(20, 120), rng.uniform(50, 300)
    hearty_g = 0.02 * count * weight_g
    appetite_g = hearty_g * rng.choices([0, rng.uniform(0.1, 0.6), rng.uniform(0.6, 1.4)], [1, 2, 12])[0]
    conditions = Conditions(sinking=rng.random() < 0.35)
    stock = Stock(count, weight_g, rng.choice([3, 5, 7]), appetite_g)
    tank = Tank(stock, seed, rng.choice(list(FishModel)), conditions)
    total_g = max(appetite_g, 0.2 * hearty_g) * rng.uniform(1, 1.5)
    rate_g_s = hearty_g / log_uniform(rng, 25, 120)
    on_ticks, off_ticks = rng.randint(20, 100), rng.choice([0, rng.randint(40, 140), rng.randint(40, 140)])
    scenes: list[Scene] = []
    start_s, waited = rng.uniform(0, 1e4), 0
    while waited < 150 and len(scenes) < _LONGEST_TICKS:
        tick = len(scenes) - 150
        running = tick >= 0 and tick % (on_ticks + off_ticks) < on_ticks and tank.given_g < total_g
        waited += tank.given_g >= total_g
        tank.step(dropped_g := running * rate_g_s * TICK_S)
        scenes.append(scene_of(tank, start_s + tick * TICK_S, dropped_g))
    return scenes


def moments(seed: int, scale: Scale, measure: Callable[[Clip], float], each: int) -> list[Clip]:
    """Up to `each` clips of every label from one meal, at random, so borderline ones come as they fall."""
    scenes = meal_scenes(seed)
    by_label: list[list[Clip]] = [[] for _ in scale.labels]
    for start in range(0, len(scenes) - CLIP_TICKS, CLIP_TICKS):
        clip = scenes[start : start + CLIP_TICKS]
        by_label[scale.index(measure(clip))].append(clip)
    rng = Random(seed)
    return [_in_weather(clip, rng) for clips in by_label for clip in rng.sample(clips, min(each, len(clips)))]


def _in_weather(clip: Clip, rng: Random) -> Clip:
    """Drawn for each clip: the tank's own rain comes late in a meal, and so would give the label away."""
    rain, aerator = rng.uniform(0.2, 1.5) * (rng.random() < 0.2), rng.random() < 0.25
    return [replace(scene, rain=rain, aerator=aerator) for scene in clip] if rain or aerator else clip


def sound_of(clip: Clip, renderer: SoundRenderer) -> Sound:
    renderer.render(Scene(0, 0))  # lets the last clip's bursts die away
    return Sound(np.concatenate([renderer.render(scene) for scene in clip]), renderer.rate_hz)


def video_of(clip: Clip, renderer: FrameRenderer, gap_s: float = USUAL_GAP_S) -> tuple[Pixels, Maps | None]:
    """The last frame and the motion, from a camera that gives a frame every `gap_s`."""
    return filmed(map(renderer.render, clip[:: -round(gap_s / TICK_S)][::-1]), gap_s)


def filmed(frames: Iterable[Pixels], gap_s: float) -> tuple[Pixels, Maps | None]:
    history = MotionHistory()
    for number, frame in enumerate(frames):
        history.add(grey_of(frame), number * gap_s)
    return frame, history.maps()


def grey_of(frame: Pixels) -> Pixels:
    size = (SIDE_PX, SIDE_PX * frame.shape[0] // frame.shape[1])
    grey = cv2.resize(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), size, interpolation=cv2.INTER_AREA)
    return np.asarray(grey, np.uint8)


def is_clear(value: float, scale: Scale) -> bool:
    """Whether a moment is a plain example of its label, as the ones picked for a data set are."""
    return not any(bound / BORDER < value < bound * BORDER for bound in scale.bounds)
