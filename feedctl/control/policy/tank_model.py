"""How feed becomes activity: the model that `appetite_filter.py` fits.

Feed falls, floats and is eaten at keenness / (search + handling × feed afloat), the form of Alver et al. (2004).
Keenness is a Hill function of what the fish still want. Eating, the pellets' splash, the quiet water and any
disturbance add up to the level. Amounts are in meals, and levels in gains.
"""

import numpy as np
from numpy.typing import NDArray

from feedctl.control.policy.tuning import Tuning
from feedctl.control.profile import TRAIT_COUNT, Traits
from feedctl.control.signal import INTERVAL_S

Floats = NDArray[np.floating]

STEP_INTERVALS = 2
STEP_S = STEP_INTERVALS * INTERVAL_S
GAIN_PACE_S = 100.0  # the gain is the level at a meal in this time
TINY = 1e-12  # keeps decaying values out of the slow subnormal range

# A state is the traits and then three more. Those that may be 0 are linear, and the rest are logarithms.
GAIN, POWER, LOUDNESS, FADE, BEND, VIGOUR, SEARCH, _, DELAY, SETTLE, RIPPLE, SCALING, SPLASH = range(
    TRAIT_COUNT
)
BASELINE, APPETITE, DISTURBANCE = range(TRAIT_COUNT, TRAIT_COUNT + 3)
SIZE = TRAIT_COUNT + 3
_LINEAR = np.isin(np.arange(SIZE), (SCALING, SPLASH, DISTURBANCE))
_DELTA = np.where(_LINEAR, 1e-4, 0.01).astype(np.float32)
_DELTA[SCALING] = 0.01
_NUDGE = (np.eye(SIZE, SIZE + 1, 1) * _DELTA[:, None])[:, :, None].astype(np.float32)  # column 0 has none
_TIMES, _PLUS = np.exp(_NUDGE * ~_LINEAR[:, None, None]), _NUDGE * _LINEAR[:, None, None]


def as_vector(traits: Traits) -> Floats:
    values = np.array(list(traits.model_dump().values()))
    return np.append(np.log(values[:SCALING]), values[SCALING:])


def as_traits(vector: Floats) -> Traits:
    values = [*np.exp(vector[:SCALING]), min(vector[SCALING], 1), vector[SPLASH]]
    return Traits(**{name: float(f"{x:.5g}") for name, x in zip(Traits.model_fields, values, strict=True)})


USUAL_TRAITS = as_vector(Traits(gain=1))


class TankModel:
    """A tank for each of `count` states, and for a nudge to each part of each, which gives the Jacobians."""

    def __init__(self, count: int, usual: float | None, tuning: Tuning) -> None:
        """`usual` is the usual meal. It is None for a portion, which follows others and so has no meal of its own."""
        self._usual, self._tuning = usual, tuning
        self._tanks = np.zeros((5, SIZE + 1, count), np.float32)
        self.keenness = self.activity = np.ones(count, np.float32)

    @property
    def afloat(self) -> Floats:
        return self._tanks[1, 0]  # type: ignore[no-any-return]

    @property
    def eaten(self) -> Floats:
        return self._tanks[4, 0]  # type: ignore[no-any-return]

    def copy(self, source: int, target: int) -> None:
        self._tanks[:, :, target] = self._tanks[:, :, source]

    def step(self, states: Floats, fed: float, dropped: float, flowing: Floats) -> tuple[Floats, Floats]:
        """Returns the log of each state's level, and its Jacobian.

        `fed` leaves the feeder in this step, and splashes. `dropped` is the same feed an interval later, since no fish
        answers sooner. Neither comes where `flowing` is 0.
        """
        tuning, state = self._tuning, states.T
        values = np.where(_LINEAR[:, None], state, np.exp(np.minimum(state, 20)))[:, None] * _TIMES + _PLUS
        gain, power, loudness, fade, bend, vigour, search_s, handling_s = values[:DELAY]
        scaling, splash, baseline, appetite, disturbance = values[SCALING:]
        landing, settling, rippling = STEP_S / (STEP_S + values[DELAY:SCALING])
        falling, afloat, waves, ripples, eaten = self._tanks
        pace = GAIN_PACE_S / STEP_S

        falling += dropped * flowing + TINY
        landed = falling * landing
        falling -= landed
        afloat += landed
        felt = wanted = np.maximum(appetite - eaten, 1e-9)
        if self._usual:
            felt = wanted * (self._usual / np.maximum(appetite[0], 0.1)) ** scaling
        half_keen = fade**bend
        keenness = (1 + half_keen) / (1 + half_keen / felt**bend) + 1e-9
        clearing = STEP_S * keenness / (search_s + handling_s * afloat)
        bite = np.minimum(afloat * clearing / (1 + clearing), 0.7 * wanted)
        afloat -= bite
        eaten += bite
        waves += ((pace * bite + TINY) ** loudness * keenness**vigour + TINY - waves) * settling
        ripples += ((pace * fed) ** tuning.splash_power * flowing + TINY - ripples) * rippling

        activity = (baseline / gain) ** power + waves + splash * ripples + disturbance
        level = np.log(gain * activity ** (1 / power) + tuning.level_floor)
        self.keenness, self.activity = keenness[0], activity[0]
        return level[0], (level[1:] - level[0]).T / _DELTA

    def shift(self, change: Floats) -> None:
        """Moves each tank to where it would have been, had its state always differed by `change`."""
        tanks = self._tanks
        tanks += ((tanks[:, 1:] - tanks[:, :1]) * (change / _DELTA).T).sum(axis=1, keepdims=True)
        np.minimum(np.maximum(tanks, 0, out=tanks), 1e3, out=tanks)
