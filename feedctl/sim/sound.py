"""Makes the sound of a simulated tank: a hum, a hiss, and a short bright burst for each strike at a pellet."""

import numpy as np

from feedctl.control.meal_plan import TICK_S
from feedctl.inference.session import Floats
from feedctl.sim.look import Voice
from feedctl.sim.scene import Scene

_BED_S = 2  # steady noises are loops of this length, entered at a new place each time round
_RING_S = 0.1  # no single event lasts longer


def _gain(db: float) -> float:
    return float(10 ** (db / 20))


class SoundRenderer:
    def __init__(self, voice: Voice, rate_hz: int = 32_000) -> None:
        self.rate_hz, self._voice = rate_hz, voice
        self._rng = np.random.default_rng(voice.seed % 2**64)
        self._tick = round(TICK_S * rate_hz)
        self._hz = np.fft.rfftfreq(_BED_S * rate_hz, 1 / rate_hz).astype(np.float32)
        self._hz[0] = self._hz[1]
        self._time_s = np.arange(round(_RING_S * rate_hz), dtype=np.float32) / rate_hz
        low_hz, high_hz = voice.strike_band_hz
        hiss = self._noise(self._band(100, 20_000) * self._hz ** (voice.hiss_slope_db / 6))
        self._steady = hiss + _gain(voice.hum_db) * self._noise(self._tones(voice.hum_hz, 2))
        self._strike = self._noise(self._band(low_hz, high_hz) * self._hz**-0.4)
        self._rain = self._noise(self._band(400, 14_000) * self._hz**-0.3)
        self._motor = _gain(voice.motor_db) * self._noise(self._tones(voice.motor_hz, 5))
        self._bubbles = _gain(voice.aerator_db) * self._noise(self._band(200, 2500))
        self._pending = np.zeros(self._tick + len(self._time_s), np.float32)
        self._place, self._strikes_due = 0, self._rng.random()

    def render(self, scene: Scene) -> Floats:
        """The next tenth of a second."""
        voice, rng, tick = self._voice, self._rng, self._tick
        if self._place + tick > len(self._steady):
            self._place = int(rng.integers(tick))
        span = slice(self._place, self._place + tick)
        self._place += tick
        now = self._pending[:tick]
        now += self._steady[span]
        if scene.aerator:
            now += self._bubbles[span] * rng.uniform(0.6, 1.4)
        if scene.rain:
            now += self._rain[span] * (_gain(voice.rain_db) * scene.rain**0.5)
            for _ in range(rng.poisson(40 * scene.rain * TICK_S)):
                self._burst(self._rain, 0.001, voice.rain_db + rng.normal(8, 4))
        if scene.landing_per_s:
            now += self._motor[span]
            for _ in range(rng.poisson(min(scene.landing_per_s, 40) * TICK_S)):
                plop = np.sin(self._time_s * np.float32(2 * np.pi * voice.pellet_hz * rng.lognormal(0, 0.2)))
                self._burst(plop, 0.006, voice.pellet_db + rng.normal(0, 3))
        if rng.random() < voice.knocks_per_s * TICK_S:
            self._burst(self._bubbles, 0.02, rng.uniform(10, 25))

        self._strikes_due += voice.strikes_per_s * min(scene.intensity, 2) * TICK_S
        while self._strikes_due >= 1:
            self._strikes_due -= 1
            level_db = voice.strike_db + 8 * np.log10(scene.intensity + 0.05) + voice.sunk_db * scene.sinking
            self._burst(self._strike, voice.strike_s * rng.lognormal(0, 0.25), level_db + rng.normal(0, 3))

        heard: Floats = np.clip(now * _gain(voice.hiss_dbfs), -1, 1)
        self._pending = np.concatenate([self._pending[tick:], np.zeros(tick, np.float32)])
        return heard

    def _burst(self, source: Floats, decay_s: float, level_db: float) -> None:
        length = min(len(self._time_s), round(6 * decay_s * self.rate_hz))
        start, entry = (int(self._rng.random() * room) for room in (self._tick, len(source) - length))
        envelope = _gain(level_db) * np.exp(self._time_s[:length] * np.float32(-1 / decay_s))
        self._pending[start : start + length] += source[entry : entry + length] * envelope

    def _band(self, low_hz: float, high_hz: float) -> Floats:
        """A pass band, coloured by the resonances of the tank and the microphone."""
        ripple = np.interp(np.log(self._hz), np.linspace(4, 10, 14), self._rng.lognormal(0, 0.35, 14))
        edges = (1 + np.square(np.square(low_hz / self._hz))) * (1 + np.square(np.square(self._hz / high_hz)))
        return np.asarray(ripple / edges, np.float32)

    def _tones(self, base_hz: float, count: int) -> Floats:
        shape = np.zeros_like(self._hz)
        harmonics = np.arange(1, count + 1)
        shape[np.round(harmonics * base_hz * _BED_S).astype(int)] = 1 / harmonics
        return shape

    def _noise(self, shape: Floats) -> Floats:
        """Noise of power 1 with that spectrum."""
        turn = self._rng.random(len(shape), np.float32) * np.float32(2 * np.pi)
        noise = np.fft.irfft(shape * (np.cos(turn) + 1j * np.sin(turn)))
        return np.asarray(noise / noise.std(), np.float32)
