"""How much a sound rises in sudden bursts, in each of four bands: its spectral flux, less what a steady noise has."""

import numpy as np
from numpy.typing import NDArray

from feedctl.control.activity.channels import BANDS_HZ, Channel, Levels

WINDOW_S = 0.016  # about as long as one strike
# A hiss, waves or a rotor seldom grow by more than these factors within a window. A hum does not grow at all.
STEADY = np.array([1.0 if band is Channel.LOW_BAND else 1.15 for band in BANDS_HZ])
SHORTEST_S = 0.2
FULL_SCALE = 1000.0  # the level of a burst that fills the range of the samples


def burst_levels(samples: NDArray[np.float32], rate_hz: int) -> Levels:
    """For about half a second of sound, each band's mean rise over the sound just before.

    A band above half the sample rate is left out, and so is every band of too short a sound.
    """
    if len(samples) < SHORTEST_S * rate_hz:
        return {}
    length = 2 * round(WINDOW_S * rate_hz / 2)
    pieces = np.lib.stride_tricks.sliding_window_view(samples, length)[:: length // 2]
    pieces = (pieces - samples.mean()) * np.hanning(length).astype(np.float32)
    spectrum = np.fft.rfft(pieces, norm="forward")
    hz = np.fft.rfftfreq(length, 1 / rate_hz)[:, None]
    low_hz, high_hz = np.array(list(BANDS_HZ.values())).T
    amplitude = np.sqrt((spectrum.real**2 + spectrum.imag**2) @ ((low_hz <= hz) & (hz < high_hz)))
    before = np.maximum(amplitude[:-3], amplitude[1:-2])  # the last two windows that do not overlap it
    levels = FULL_SCALE * np.maximum(0, amplitude[3:] - STEADY * before).mean(axis=0)
    bands = zip(BANDS_HZ, levels.tolist(), low_hz, strict=True)
    return {band: level for band, level, from_hz in bands if from_hz < rate_hz / 2}
