"""Draws a simulated tank as its camera sees it. Hungry fish crowd under the feeder and rise."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from feedctl.inference.media import Pixels
from feedctl.sim.look import Look, colour
from feedctl.sim.scene import Scene

Points = NDArray[np.complex128]  # places in the tank as x + iy, with the wall at radius 1

PELLET_TURN_PER_S = 0.05  # radians, as they drift round the feeder
_SUBPIXEL_BITS = 4
_OUTLINE = np.array([0.5, 0.3 + 0.4j, 0.05 + 0.5j, -0.35 + 0.12j, -0.5 + 0.35j, -0.44])
_OUTLINE = np.concatenate([_OUTLINE, _OUTLINE[-2:0:-1].conj()])
_CIRCLE: Points = np.exp(2j * np.pi * np.arange(49) / 48)


def gathered(hunger: float) -> float:
    """The share of the fish that wait under the feeder."""
    return min(1.0, 1.25 * hunger / (hunger + 0.25))


class FrameRenderer:
    def __init__(self, look: Look, size_px: tuple[int, int] = (640, 480)) -> None:
        self._look, self._size = look, size_px
        self._rng = rng = np.random.default_rng(look.seed % 2**64)
        count = look.fish_count
        self._feeder, self._side, self._airstone = self._scatter(3, 0.55) * [1, look.drift / 0.55, 1.5]
        self._ring = np.sqrt((rng.permutation(count) + 0.5) / count)
        self._phase = rng.uniform(0, 2 * np.pi, (3, count))
        self._turn_per_s = rng.uniform(0.05, 0.3, count) * rng.choice([-1, 1], count, p=[0.25, 0.75])
        self._reluctance = (np.arange(count) + rng.random(count)) / count
        self._length = look.fish_length * rng.lognormal(0, 0.12, count)
        self._glare = self._scatter(look.glare_spots, 0.9)
        self._behind, self._front, self._cover = self._fittings()
        self._light = look.exposure * (1 + look.shade * self._field(3))[..., None]
        self._grain = look.grain * rng.standard_normal((size_px[1] + 16, size_px[0], 3), np.float32)
        self._pellets = self._scatter(150, 0.45)

    def render(self, scene: Scene) -> Pixels:
        """A BGR frame."""
        look = self._look
        frame = _blend(self._behind, look.fish, self._fish(scene))
        drifted = self._pellets[: round(scene.pellets)] * np.exp(1j * PELLET_TURN_PER_S * scene.time_s)
        for x, y in self._pixels(self._feeder + drifted):
            radius = round(0.005 * self._size[0] * 2**_SUBPIXEL_BITS)
            cv2.circle(frame, (x, y), radius, (30, 60, 90), -1, cv2.LINE_AA, _SUBPIXEL_BITS)
        frame = _blend(frame, (245, 245, 245), self._white_water(scene))
        frame = _blend(frame, self._front, self._cover)
        lit = cv2.GaussianBlur(frame, (0, 0), look.blur * self._size[0]) * self._light
        start = self._rng.integers(16)
        lit += self._grain[start : start + self._size[1]]
        frame = np.clip(lit, 0, 255).astype(np.uint8)
        if look.caption:
            text, (width, height) = f"CAM 1  {scene.time_s:08.1f}", self._size
            cv2.putText(frame, text, (width // 40, height // 14), 0, width / 900, (255, 255, 255))
        return frame

    def _places(self, time_s: float, hunger: float) -> tuple[Points, NDArray[np.float64]]:
        """Where each fish is, and how far it has joined the crowd."""
        look = self._look
        turn = self._phase[0] + self._turn_per_s * time_s
        wander = 0.08 * np.exp(1j * (self._phase[1] - 2.3 * self._turn_per_s * time_s))
        roaming = self._side + (0.85 - look.drift / 2) * self._ring * np.exp(1j * turn) + wander
        roaming /= np.maximum(1, self._wall(roaming) / 0.92)
        share = gathered(hunger)
        milling = np.exp(1j * (self._phase[2] + 5 * self._turn_per_s * time_s))
        waiting = self._feeder + look.crowd * (1.35 - 0.55 * share) * self._ring * milling
        joined = np.clip((1.1 * share - self._reluctance) / 0.1, 0, 1)
        return roaming + (waiting - roaming) * joined, joined

    def _fish(self, scene: Scene) -> Pixels:
        look = self._look
        places, joined = self._places(scene.time_s, scene.hunger)
        heading = np.exp(1j * np.angle(self._places(scene.time_s + 0.1, scene.hunger)[0] - places))
        depth = (0.6 + 0.4 * np.sin(self._phase[1] + 0.2 * scene.time_s)) * (1 - 0.8 * joined)
        darting = 0.06 * scene.intensity * joined * np.exp(1j * (self._phase[0] + 4 * scene.time_s))
        body = _OUTLINE.real + 1j * look.fish_width * _OUTLINE.imag
        outlines = (places + darting)[:, None] + (self._length * (1 - 0.2 * depth) * heading)[:, None] * body
        pixels, mask = self._pixels(outlines), self._blank()
        for fish in np.argsort(-depth):
            opacity = 255 * (1 - look.murk * depth[fish])
            cv2.fillPoly(mask, [pixels[fish]], (opacity,), cv2.LINE_AA, _SUBPIXEL_BITS)
        return mask

    def _white_water(self, scene: Scene) -> Pixels:
        """Ripples where fish strike, rain rings, bubbles and glare."""
        rng, mask = self._rng, self._blank()
        strikes = rng.poisson(min(scene.intensity, 1.5) * (6 if scene.sinking else 24))
        rings = [
            (self._feeder + self._scatter(strikes, self._look.crowd), 0.08, 170),
            (self._scatter(rng.poisson(30 * scene.rain), 0.95), 0.05, 100),
            (self._airstone + self._scatter(25 * scene.aerator, 0.14), 0.04, 220),
            (np.repeat(self._glare, 5) + self._scatter(5 * len(self._glare), 0.06), 0.025, 255),
        ]
        for centres, radius, brightness in rings:
            arcs = _CIRCLE[:36:6] * self._scatter(len(centres), radius)[:, None] + centres[:, None]
            thickness = max(1, self._size[0] // 160)
            cv2.polylines(
                mask, list(self._pixels(arcs)), False, (brightness,), thickness, cv2.LINE_8, _SUBPIXEL_BITS
            )
        return mask

    def _fittings(self) -> tuple[Pixels, Pixels, Pixels]:
        """What lies under the fish, what stands over them, and where that covers the picture."""
        look, rng = self._look, self._rng
        behind = np.clip(
            np.array(look.water, np.float32) * (1 + 0.06 * self._field(6))[..., None], 0, 255
        ).astype(np.uint8)
        for centre in self._scatter(look.stains, 0.8):
            stain = self._blank()
            self._fill(stain, centre + (_CIRCLE.real + 0.3j * _CIRCLE.imag) * self._scatter(1, 0.45), (110,))
            stain = cv2.blur(stain, (self._size[0] // 25,) * 2).astype(np.uint8)
            behind = _blend(behind, colour(rng.uniform(40, 90), 0.6, 0.4), stain)
        front = np.clip(
            np.array(look.floor, np.float32) * (1 + 0.4 * self._field(8))[..., None], 0, 255
        ).astype(np.uint8)
        cover, wall = self._blank() + 255, np.asarray(_CIRCLE / self._wall(_CIRCLE), np.complex128)
        self._fill(front, 1.08 * wall, look.rim)
        self._fill(cover, wall, (0,))
        shapes = []
        if look.drain:
            drain = self._scatter(1, 0.3)
            shapes += [
                (drain + look.drain * _CIRCLE, look.rim),
                (drain + 0.7 * look.drain * _CIRCLE, (25, 25, 25)),
            ]
        for _ in range(look.hoses):
            start = 1.3 * rng.choice(wall)
            along = start * -rng.uniform(0.3, 0.7) * np.exp(1j * rng.uniform(-0.7, 0.7))
            across = 1j * along / abs(along) * rng.uniform(0.015, 0.05)
            paint = colour(rng.uniform(0, 360), rng.random(), rng.uniform(0.1, 0.9))
            shapes.append((start + np.array([0, along, along + across, across]), paint))
        for outline, paint in shapes:
            self._fill(front, outline, paint)
            self._fill(cover, outline, (255,))
        return behind, front, cover

    def _pixels(self, points: Points) -> NDArray[np.int32]:
        look = self._look
        seen = (points.real + 1j * points.imag * (1 - look.slant / 2)) / (1 - look.slant * 0.6 * points.imag)
        seen = seen * (look.zoom / 2) * np.exp(1j * math.radians(look.roll_deg)) + complex(*look.centre)
        frames = np.stack([seen.real + 0.5, seen.imag + 0.5 - look.slant / 5], -1)
        return np.asarray(frames * self._size * 2**_SUBPIXEL_BITS, np.int32)

    def _fill(self, picture: Pixels, outline: Points, paint: tuple[float, ...]) -> None:
        cv2.fillPoly(picture, [self._pixels(outline)], paint, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _wall(self, points: Points) -> NDArray[np.float64]:
        """1 at the wall, less inside."""
        power = self._look.squareness
        reach: NDArray[np.float64] = (abs(points.real) ** power + abs(points.imag) ** power) ** (1 / power)
        return reach

    def _scatter(self, count: int, radius: float) -> Points:
        distance, turn = self._rng.random((2, count))
        points: Points = radius * np.sqrt(distance) * np.exp(2j * np.pi * turn)
        return points

    def _field(self, cells: int) -> NDArray[np.float32]:
        """Smooth blotches between about -1 and 1."""
        coarse = self._rng.uniform(-1, 1, (cells, cells)).astype(np.float32)
        return np.asarray(cv2.resize(coarse, self._size, interpolation=cv2.INTER_CUBIC), np.float32)

    def _blank(self) -> Pixels:
        return np.zeros(self._size[::-1], np.uint8)


def _blend(under: Pixels, over: Pixels | tuple[float, ...], mask: Pixels) -> Pixels:
    if isinstance(over, tuple):
        over = np.asarray(cv2.add(np.zeros_like(under), np.array([*over, 0.0])), np.uint8)
    weight = mask * np.float32(1 / 255)
    return np.asarray(cv2.blendLinear(over, under, weight, 1 - weight), np.uint8)
