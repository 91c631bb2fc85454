"""Moving pictures with no fish in them, from which a model learns what a tank does not look like."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from feedctl.inference.media import Pixels
from feedctl.sim.frames.optics import Lens, Size, Waves, blend, blotches, rough
from feedctl.sim.frames.renderer import FrameRenderer
from feedctl.sim.look import Look, colour
from feedctl.sim.scene import Scene


def clutter(seed: int, size: Size, gap_s: float) -> Iterator[Pixels]:
    """Frames without end: shapes and textures, or a tank with only such things in it, still or churning."""
    rng, look = np.random.default_rng(seed % 2**64), Look.draw_varied(seed)
    if rng.random() < 0.6:
        look = replace(look, ripple=0.04 * rng.random() ** 2, glints=rng.random() * rng.integers(2))
    look = replace(look, shake=0.02 * rng.random() ** 3, monochrome=rng.random() < 0.15)
    picture = _shapes(rng, size)
    if rng.random() < 0.4:
        empty = replace(look, fish_count=0, passers=0, ripple=0, glints=0, shake=0, quality=None)
        tank = FrameRenderer(empty, size).render(Scene(0, 0, aerator=rng.random() < 0.3))
        patch = np.clip(3 * blotches(rng, (4, 4), size) + rng.uniform(-2, 1), 0, 1) * rng.random()
        picture = blend(tank, picture, (255 * patch).astype(np.uint8))
        look = replace(look, exposure=1)
    waves, lens = Waves(look, size, rng), Lens(look, size, rng)
    moving = (255 * np.clip(4 * blotches(rng, (3, 3), size) + rng.uniform(-1, 4), 0, 1)).astype(np.uint8)
    flow = rng.normal(0, 0.08 * size[0], 2) * (rng.random() < 0.3)
    time_s = 0.0
    while True:
        time_s += gap_s
        carried = np.roll(picture, (flow * time_s).astype(int).tolist(), (0, 1))
        yield lens.take(blend(picture, waves.over(carried, time_s), moving))


def _shapes(rng: np.random.Generator, size: Size) -> Pixels:
    """Shaded shapes of all sizes that cover each other, which gives the statistics of photographs."""
    hue_deg, hue_spread, vivid, bright = (
        rng.uniform(0, 360),
        150 * rng.random() ** 2,
        rng.random(),
        rng.random(),
    )
    contrast, grain, largest = rng.uniform(0.05, 0.4), 0.5 * rng.random() ** 2, rng.uniform(0.2, 0.8)
    textures = [rough(rng, size, rng.uniform(0.4, 1.2))[..., None] for _ in range(2)]
    textures.append(blotches(rng, (int(rng.integers(2, 50)), int(rng.integers(2, 50))), size)[..., None])

    def paint() -> Pixels:
        value = float(np.clip(rng.normal(0.15 + 0.65 * bright, contrast), 0.02, 1))
        flat = np.array(
            colour(rng.normal(hue_deg, hue_spread) % 360, vivid * rng.uniform(0.4, 1), value), np.float32
        )
        return np.asarray(np.clip(flat * (1 + grain * textures[rng.integers(3)]), 0, 255), np.uint8)

    picture = paint()
    for reach in np.sort(largest * size[0] * rng.uniform(0.2, 1, int(2 ** rng.uniform(0, 5.5))) ** 2)[::-1]:
        mask, centre, kind = np.zeros(size[::-1], np.uint8), rng.random(2) * size, rng.random()
        if kind < 0.4:
            axes = (2 * reach, 2 * reach * rng.uniform(0.3, 1))
            cv2.ellipse(
                mask, (centre.tolist(), axes, rng.uniform(0, 180)), (255,), rng.choice([-1, -1, 2]).item()
            )
        elif kind < 0.7:
            corners = centre + rng.normal(0, reach, (rng.integers(3, 7), 2))
            cv2.fillPoly(mask, [corners.astype(np.int32)], (255,), cv2.LINE_AA)
        elif kind < 0.85:
            box = cv2.boxPoints(
                (centre.tolist(), (3 * reach, reach * rng.random()), rng.choice([0, 90, 30]).item())
            )
            cv2.fillPoly(mask, [box.astype(np.int32)], (255,), cv2.LINE_AA)
        else:
            mask = np.clip(800 * (rough(rng, size) - rng.uniform(0.2, 0.9)), 0, 255).astype(np.uint8)
        soft = cv2.GaussianBlur(mask, (0, 0), 0.3 + 0.15 * reach * rng.random() ** 4)
        picture = blend(picture, paint(), np.asarray(soft, np.uint8))
    return picture
