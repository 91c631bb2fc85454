"""Draws a simulated tank as its camera sees it. Hungry fish crowd under the feeder, and feeding ones swim faster."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from feedctl.inference.media import Pixels
from feedctl.sim.frames.optics import Lens, Waves, blend, blotches, rough
from feedctl.sim.look import Colour, Look, colour
from feedctl.sim.scene import Scene

Points = NDArray[np.complex128]  # places in the tank as x + iy, with the wall at radius 1

PELLET_TURN_PER_S = 0.05  # radians, as they drift round the feeder
HASTE_POWER = 0.6  # of the feeding intensity, with which the fish's pace grows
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
        self._feeder /= max(1, look.zoom - 0.15)  # a close view is aimed at the feeder
        self._ring = np.sqrt((rng.permutation(count) + 0.5) / count)
        self._phase = rng.uniform(0, 2 * np.pi, (3, count))
        self._turn_per_s = rng.uniform(0.05, 0.3, count) * rng.choice([-1, 1], count, p=[0.25, 0.75])
        self._reluctance = (np.arange(count) + rng.random(count)) / count
        self._length = look.fish_length * rng.lognormal(0, look.size_spread, count)
        self._glare = self._scatter(look.glare_spots, 0.9)
        self._behind, self._front, self._cover = self._reef() if look.side else self._fittings()
        self._lens = Lens(look, size_px, rng)
        self._pellets = self._scatter(150, 0.45)
        self._waves = Waves(look, size_px, rng) if look.ripple or look.glints else None
        self._passers, self._columns = rng.random((4, look.passers)), self._scatter(look.bubble_columns, 0.8)
        self._shown_s, self._gained_s = math.inf, 0.0

    def render(self, scene: Scene) -> Pixels:
        """A BGR frame."""
        look, frame = self._look, self._behind
        # Feeding fish run ahead along their paths, so their speed shows only from one frame to the next.
        gap_s, self._shown_s = min(max(scene.time_s - self._shown_s, 0), 1), scene.time_s
        self._gained_s += gap_s * look.haste * min(scene.intensity, 1.5) ** HASTE_POWER
        for paint, mask in zip((look.fish, *look.other_fish), self._fish(scene), strict=True):
            frame = blend(frame, paint, mask)
        if look.passers:
            frame = blend(frame, look.rim, self._large_fish(scene.time_s))
        drifted = self._pellets[: round(scene.pellets)] * np.exp(1j * PELLET_TURN_PER_S * scene.time_s)
        for x, y in self._pixels(self._feeder + drifted):
            radius = round(0.005 * self._size[0] * 2**_SUBPIXEL_BITS)
            cv2.circle(frame, (x, y), radius, (30, 60, 90), -1, cv2.LINE_AA, _SUBPIXEL_BITS)
        frame = blend(frame, (245, 245, 245), self._white_water(scene))
        if self._waves:
            frame = self._waves.over(frame, scene.time_s)
        frame = self._lens.take(blend(frame, self._front, self._cover))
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
        if look.wander:
            stray = look.wander * np.exp(1j * (self._phase[1] - np.roll(self._turn_per_s, 1) * 1.3 * time_s))
            roaming = roaming * (1 - look.wander / 2) + 0.5 * stray
            waiting += look.crowd * (
                0.3 * stray**3 / look.wander**2 - (waiting - self._feeder) * look.wander / 2
            )
        joined = np.clip((1.1 * share - self._reluctance) / 0.1, 0, 1)
        return roaming + (waiting - roaming) * joined, joined

    def _fish(self, scene: Scene) -> list[Pixels]:
        """A mask for each colour of fish."""
        look = self._look
        swum_s = look.pace * (scene.time_s + self._gained_s)
        places, joined = self._places(swum_s, scene.hunger)
        ahead = self._places(swum_s + 0.1, scene.hunger)[0] - places
        heading = np.exp(1j * np.angle(ahead.real + 0.4j * ahead.imag if look.side else ahead))
        depth = (0.6 + 0.4 * np.sin(self._phase[1] + 0.2 * swum_s)) * (1 - 0.8 * joined)
        depth *= 1 - look.surfacing * min(scene.intensity, 1) ** HASTE_POWER
        darting = 0.06 * scene.intensity * joined * np.exp(1j * (self._phase[0] + 4 * scene.time_s))
        body = _OUTLINE.real + 1j * look.fish_width * _OUTLINE.imag
        outlines = (places + darting)[:, None] + (self._length * (1 - 0.2 * depth) * heading)[:, None] * body
        pixels, masks = self._pixels(outlines), [self._blank() for _ in (look.fish, *look.other_fish)]
        for fish in np.argsort(-depth):
            opacity = 255 * (1 - look.murk * depth[fish])
            cv2.fillPoly(masks[fish % len(masks)], [pixels[fish]], (opacity,), cv2.LINE_AA, _SUBPIXEL_BITS)
        return masks

    def _large_fish(self, time_s: float) -> Pixels:
        """They cross the view close to the camera, which moves much of the picture at once."""
        mask, body = self._blank(), _OUTLINE.real + 0.35j * _OUTLINE.imag
        for length, speed, start, height in self._passers.T:
            lap, along = divmod(start + (0.02 + 0.08 * speed) * time_s, 1)
            way = (-1) ** int(lap)
            place = way * (4 * along - 2) + 0.7j * math.sin(7 * height + 2.4 * lap + along)
            self._fill(mask, place + way * (0.2 + 0.6 * length) * body, (130 + 125 * length,))
        return mask

    def _white_water(self, scene: Scene) -> Pixels:
        """Ripples where fish strike, rain rings, bubbles and glare."""
        rng, mask = self._rng, self._blank()
        strikes = rng.poisson(min(scene.intensity, 1.5) * (6 if scene.sinking else 24) * self._look.splash)
        rings = [
            (self._feeder + self._scatter(strikes, self._look.crowd), 0.08, 170),
            (self._scatter(rng.poisson(30 * scene.rain * (not self._look.side)), 0.95), 0.05, 100),
            (self._airstone + self._scatter(25 * scene.aerator, 0.14), 0.04, 220),
            (np.repeat(self._glare, 5) + self._scatter(5 * len(self._glare), 0.06), 0.025, 255),
        ]
        for foot in self._columns:
            risen = rng.random(60)
            rings.append(
                (
                    foot.real + 0.5j - (1.4j - 0.1) * risen + (1.2 - risen) * self._scatter(60, 0.06),
                    0.015,
                    130,
                )
            )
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
        if look.texture:
            behind = _shaded(behind, look.texture * rough(rng, self._size))
        for centre in self._scatter(look.stains, 0.8):
            stain = self._blank()
            self._fill(stain, centre + (_CIRCLE.real + 0.3j * _CIRCLE.imag) * self._scatter(1, 0.45), (110,))
            stain = cv2.blur(stain, (self._size[0] // 25,) * 2).astype(np.uint8)
            behind = blend(behind, colour(rng.uniform(40, 90), 0.6, 0.4), stain)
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
        if look.standpipe:
            foot = self._scatter(1, 0.3)
            shapes += [(foot - up * 1j + look.standpipe * _CIRCLE, look.rim) for up in np.linspace(0, 0.3, 9)]
            shapes.append((foot - 0.3j + 0.85 * look.standpipe * _CIRCLE, (25, 25, 25)))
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

    def _reef(self) -> tuple[Pixels, Pixels, Pixels]:
        """The same for a view from the side: water that darkens with depth, a floor, rocks and weed."""
        look, rng, (width, height) = self._look, self._rng, self._size
        down = np.linspace(0, 1, height, dtype=np.float32)[:, None]
        streaks = look.texture * blotches(rng, (12, 3), self._size)
        behind = _shaded(look.water, rng.uniform(-0.5, 0.3) * (down - 0.5) + streaks)
        ground = np.clip((down + 0.04 * self._field(5) - rng.uniform(0.6, 1.1)) * 15, 0, 1)
        sand = _shaded(look.floor, 0.12 * rough(rng, self._size, 1))
        behind, cover = blend(behind, sand, (255 * ground).astype(np.uint8)), self._blank()
        for _ in range(rng.integers(6)):
            mask, paint = (
                self._blank(),
                colour(rng.uniform(60, 230), rng.uniform(0.2, 0.7), rng.uniform(0.1, 0.5)),
            )
            outline = _CIRCLE[:48:2] * rng.uniform(0.75, 1.1, 24)
            place = complex(rng.uniform(-1, 1), rng.uniform(0.3, 0.9))
            near = abs(place.real) > 0.7
            wide, tall = rng.uniform(0.08, 0.3), rng.uniform(0.1, 1.2 if near else 0.5)
            opacity = 255 if near else rng.uniform(100, 255)
            self._fill(mask, place + wide * outline.real + 1j * tall * outline.imag, (opacity,))
            behind = blend(behind, _shaded(paint, 0.35 * rough(rng, (width, height), 0.9)), mask)
            cover |= mask * near
        return behind, behind, cover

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
        return blotches(self._rng, (cells, cells), self._size)

    def _blank(self) -> Pixels:
        return np.zeros(self._size[::-1], np.uint8)


def _shaded(paint: Pixels | Colour, change: NDArray[np.float32]) -> Pixels:
    return np.asarray(np.clip(np.array(paint, np.float32) * (1 + change)[..., None], 0, 255), np.uint8)
