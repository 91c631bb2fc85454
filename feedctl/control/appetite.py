"""How much the fish want in all, judged by how their answers fade.

Fish answer less as they fill up, and not at all when full. How soon and how steeply the answer fades differs from
tank to tank, so nothing is assumed: every pairing of an appetite and a way of fading is a guess, and each answer
counts for the guesses that foresaw it.
"""

from itertools import product

import numpy as np

APPETITES = np.geomspace(0.04, 1.9, 144)  # as shares of the ration
# The share of the appetite over which the answer fades, and a bend: under 1 it ends in a drop, over 1 in a tail.
FADES = ((0.08, 0.9), (0.25, 0.9), (0.25, 1.3), (0.75, 0.9), (0.75, 1.3), (2.3, 0.9), (2.3, 1.3))
SPLASHES = (0.01, 0.08)  # the share of the answer that is only pellets landing
CROWDINGS = (0.0, 0.3, 0.6)  # a larger offer gets less answer per gram: the power by which
TYPICAL_OFFER = 0.03  # of the ration
SCATTER = 0.11  # of an answer, from round to round
DRIFT = 0.05  # of the strength of a keen answer, from round to round
MEMORY = 0.98  # how much of its weight the evidence keeps each round
TAILS = 5.0  # degrees of freedom of Student's t: one odd round does not settle the matter
LIKELY = (0.7, 1.0)  # shares of the ration: appetites outside start out less likely, though never ruled out


class Appetite:
    def __init__(self, ration_g: float) -> None:
        self._ration_g = ration_g
        ways = [(*fade, splash, crowding) for fade, splash, crowding in product(FADES, SPLASHES, CROWDINGS)]
        self._width, self._bend, self._splash, self._crowding = np.array(ways).T[:, :, None]
        prior = np.minimum(1, np.minimum(APPETITES / LIKELY[0], (LIKELY[1] / APPETITES) ** 1.5))
        self._log_weight = np.tile(np.log(prior), (len(ways), 1))
        # Under each guess, the answer of keen fish and its variance: a Kalman filter, in units of the first answer.
        self._keen, self._variance = np.ones_like(self._log_weight), np.ones_like(self._log_weight)
        self._unit = 0.0
        self._weight = np.exp(self._log_weight) / np.exp(self._log_weight).sum()
        self.keenness = 1.0  # the last answer without its noise, as a share of that of hungry fish

    @property
    def keen_answer(self) -> float:
        """How hungry fish answer a typical offer in this tank."""
        return float((self._weight * self._keen).sum()) * self._unit

    def add(self, given_g: float, offer_g: float, answer: float, error: float) -> None:
        """One round's answer per gram, on any scale, once `given_g` has been given in all."""
        self._unit = self._unit or max(answer, error, 0.0)
        if not self._unit:
            return
        left = np.maximum(1e-6, 1 - (given_g - offer_g) / (APPETITES * self._ration_g))
        keenness = np.expm1(-((left / self._width) ** self._bend)) / np.expm1(-(self._width**-self._bend))
        share = keenness * (offer_g / (TYPICAL_OFFER * self._ration_g)) ** -self._crowding + self._splash

        self._variance += (DRIFT * self._keen) ** 2
        foreseen = share * self._keen
        miss = answer / self._unit - foreseen
        noise = (error / self._unit) ** 2 + (SCATTER * foreseen) ** 2 + 1e-6
        spread = share**2 * self._variance + noise
        surprise = miss**2 / spread / TAILS
        gain = self._variance * share / (spread + noise * surprise)
        self._keen += gain * miss
        self._variance *= 1 - gain * share

        self._log_weight = (
            MEMORY * self._log_weight - np.log(spread) / 2 - (TAILS + 1) / 2 * np.log1p(surprise)
        )
        self._weight = np.exp(self._log_weight - self._log_weight.max())
        self._weight /= self._weight.sum()
        self.keenness = float((self._weight * keenness).sum())

    def at_least_g(self, chance: float) -> float:
        """The amount that the fish want at least, with this chance."""
        weight = self._weight.sum(axis=0)
        return float(np.interp(1 - chance, np.cumsum(weight) - weight / 2, APPETITES)) * self._ration_g
