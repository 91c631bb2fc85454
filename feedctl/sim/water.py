"""What a floating sensor reads: the fish, and everything else that moves the water."""

import math
from dataclasses import dataclass
from random import Random

import numpy as np

from feedctl.control.meal_plan import TICK_S
from feedctl.control.signal import Sample
from feedctl.sim.fish import log_uniform

_BLOCK = 600  # ticks of noise drawn at a time


@dataclass(frozen=True)
class Conditions:
    knocks: bool = False
    aerator: bool = False  # starts in mid-meal
    rain: bool = False  # as loud as feeding; starts in mid-meal
    faint: bool = False  # feeding is only 3-6 times the quiet level
    splash: float = 0.0  # quiet levels that the pellets' ripples add, for each g/s
    sinking: bool = False  # the feed sinks out of reach, and eating it barely moves the surface
    wary_s: float = 0.0  # the fish leave feed for this much longer before they rise to it
    gain: float = 1.0
    zero_when_quiet: bool = False  # the sensor reads 0 below a threshold
    sensors: int = 1


class Weather:
    """The level that is not the fish's doing, in units of their feeding level."""

    def __init__(self, conditions: Conditions, rng: Random) -> None:
        self._rng = rng
        self.quiet = 1 / (rng.uniform(2, 5) if conditions.faint else log_uniform(rng, 8, 60))
        self._starts_s = rng.uniform(15, 120)
        self._full_aerator = rng.uniform(0.08, 0.4) * conditions.aerator
        self._full_rain = rng.uniform(0.6, 1.2) * conditions.rain
        self._onset_s = rng.uniform(2, 30) if conditions.rain else 1.5
        self._gust_s = rng.uniform(15, 60)
        self._knock_chance = TICK_S / rng.uniform(10, 40) * conditions.knocks
        self._knock_ringing = math.exp(-TICK_S / rng.uniform(0.1, 0.7))
        self._knock = self._gust = 0.0
        self.aerator = self.rain = 0.0

    def step(self, since_first_feed_s: float) -> float:
        level = self.quiet
        if self._knock_chance:
            self._knock *= self._knock_ringing
            if self._rng.random() < self._knock_chance:
                self._knock += self._rng.uniform(1, 5)
            level += self._knock
        if since_first_feed_s > self._starts_s:
            onset = min(1.0, (since_first_feed_s - self._starts_s) / self._onset_s)
            if self._full_rain:
                pull = TICK_S / self._gust_s
                self._gust += -pull * self._gust + 0.15 * math.sqrt(2 * pull) * self._rng.gauss()
            self.aerator, self.rain = (
                onset * self._full_aerator,
                onset * self._full_rain * math.exp(self._gust),
            )
        return level + self.aerator + self.rain


class Sensor:
    """Whole µm on three correlated axes, with flicker, slow swell, lone spikes and repeated values."""

    def __init__(self, um_per_level: float, zero_under: float, rng: Random) -> None:
        self._noise = np.random.default_rng(rng.getrandbits(64))
        self._axes_um = um_per_level * self._noise.dirichlet([8, 8, 10])
        self._zero_under = zero_under
        self._flicker = rng.uniform(0.2, 0.6)
        self._swell = rng.uniform(0.03, 0.2)
        self._swell_ticks = rng.choice([5, 10, 20, 30])
        self._spike_chance = rng.uniform(0, 0.004)
        self._repeat_chance = rng.choice([0.0, rng.uniform(0, 0.7)])
        self._block: list[list[float]] = []
        self._last: Sample = (0, 0, 0)

    def read(self, level: float) -> Sample:
        if not self._block:
            self._block = self._draw_block()
        repeat, common, x, y, z = self._block.pop()
        if not repeat:
            level *= common
            if level < self._zero_under:
                level = 0.0
            self._last = (round(level * x), round(level * y), round(level * z))
        return self._last

    def _draw_block(self) -> list[list[float]]:
        noise = self._noise
        knots = np.arange(0, _BLOCK + 1, self._swell_ticks)
        swell = np.interp(np.arange(_BLOCK), knots, noise.normal(0, self._swell, len(knots)))
        common = np.exp(swell + noise.normal(-(self._flicker**2) / 2, self._flicker, _BLOCK))
        common *= np.where(noise.random(_BLOCK) < self._spike_chance, noise.uniform(3, 12, _BLOCK), 1)
        axes = self._axes_um * noise.lognormal(0, 0.17, (_BLOCK, 3))
        repeat = noise.random(_BLOCK) < self._repeat_chance
        rows: list[list[float]] = np.column_stack([repeat, common, axes]).tolist()
        return rows
