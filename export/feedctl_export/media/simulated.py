"""Examples for the camera and sound models from the simulator."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from multiprocessing import get_context
from random import Random

import cv2
import numpy as np
from scipy.special import expit
from tqdm import tqdm

from feedctl.control.models.labels import Scale
from feedctl.inference.media import Inputs
from feedctl.inference.motion import SPAN_S, USUAL_GAP_S
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.frames.clutter import clutter
from feedctl.sim.look import Look, Voice
from feedctl.sim.moments import Clip, filmed, is_clear, moments, sound_of, video_of
from feedctl.sim.sound import SoundRenderer
from feedctl_export.examples import Array, Examples, Source, stack
from feedctl_export.media.dataset import Form

CLIPS_A_LABEL, STILLS_A_LABEL = 2, 4  # from each simulated tank
GAPS_S = (*[USUAL_GAP_S] * 7, 0.3, 0.4, 0.5)  # between the frames of the simulated cameras
BORDER_WIDTH = 0.07  # in the logarithm of a value: over about this much, one label gives way to the next
_EDGE_PX = 64  # larger pictures come from fewer tanks, so that they fit in the same memory
_TANKS_A_SEED = 10**6
_TANKS_A_PROCESS = 500  # fewer are done before a process could start


def simulate(
    source: Source, tanks: int, scale: Scale, measure: Callable[[Clip], float], form: Form
) -> Examples:
    """A few moments from each of many tanks, every one with its own look and sound, and as many outliers."""
    tanks = source.count or round(tanks * min(1, _EDGE_PX / form.side_px) ** 2)
    seeds = range(source.seed * _TANKS_A_SEED, source.seed * _TANKS_A_SEED + tanks)
    film = partial(_film, scale, measure, form)
    processes = min(len(os.sched_getaffinity(0)), tanks // _TANKS_A_PROCESS)
    with ProcessPoolExecutor(max(processes, 1), get_context("spawn"), cv2.setNumThreads, (1,)) as pool:
        each = pool.map(film, seeds, chunksize=20) if processes > 1 else map(film, seeds)
        inputs, measured, outliers = zip(
            *tqdm(each, "simulating", tanks, unit="tank", disable=None), strict=True
        )
    values, groups = np.concatenate(measured), np.repeat(seeds, [len(each) for each in measured])
    plain = [seed for seed in seeds if Look.draw_varied(seed) == Look.draw(seed)]
    return Examples(
        {name: np.concatenate([tank[name] for tank in inputs]) for name in inputs[0]},
        np.array([scale.index(value) for value in values]),
        groups,
        f"{len(values)} moments of meals in {tanks} simulated tanks",
        simulated=True,
        labels=scale.labels,
        extras={
            "clear": np.array([is_clear(value, scale) for value in values]),
            "plain": np.isin(groups, plain),
        },
        ideals=_soft_labels(values, scale),
        places=_places(values, scale),
        outliers=stack(outliers),
    )


def _film(
    scale: Scale, measure: Callable[[Clip], float], form: Form, seed: int
) -> tuple[Inputs, list[float], Inputs]:
    """One tank's examples and their values, and one outlier."""
    rng = Random(f"camera {seed}")
    # A still can afford a finer frame than ten of them can.
    width = form.side_px * rng.choice([4, 5, 5, 6] if form.motion else [4, 5, 8, 10]) // 2
    size, gap_s = (width, width * 3 // 4), rng.choice(GAPS_S) if form.motion else 2
    camera = FrameRenderer(Look.draw_varied(seed, broadcast=form.hearing is not None), size)
    microphone = SoundRenderer(Voice.draw(seed)) if form.hearing else None
    rows, clips = [], moments(seed, scale, measure, CLIPS_A_LABEL if form.motion else STILLS_A_LABEL)
    for clip in clips:
        frame, motion = video_of(clip[rng.choice([0] * 7 + [9]) :], camera, gap_s)
        rows.append(form.example(frame, sound_of(clip, microphone) if microphone else None, motion))
    frame, motion = filmed(islice(clutter(seed, size, gap_s), int(SPAN_S / gap_s) + 1), gap_s)
    return stack(rows), [measure(clip) for clip in clips], form.example(frame, None, motion)


def _soft_labels(values: Array, scale: Scale) -> Array:
    """A moment on the border of two labels teaches both, and so the network learns their order."""
    above = expit(np.log((values[:, None] + 1e-9) / scale.bounds) / BORDER_WIDTH)
    return np.asarray(-np.diff(above, prepend=1, append=0), np.float32)


def _places(values: Array, scale: Scale) -> Array:
    knots = np.sqrt([0, *scale.bounds, 1])
    return np.asarray(np.interp(np.sqrt(values), knots, np.arange(len(knots)) - len(scale.labels) / 2))


def subsets(test: Examples) -> dict[str, Examples]:
    """Simulated examples without the borderline ones, which a person would not label; and the plain tanks'."""
    titles = {"clear": "clear cases", "plain": "plain tanks"}
    return {
        title: test.take(test.extras[key]) for key, title in titles.items() if np.any(test.extras.get(key))
    }
