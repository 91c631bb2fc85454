"""How much the fish want in all, judged by how their response fades.

Fish respond less as they fill up, and not at all when full. How soon and how steeply the response fades differs from
tank to tank, so this is a grid posterior: each hypothesis pairs an appetite with a way of fading. Under each, a
scalar Kalman filter tracks the response of hungry fish. Its gain is made robust, and its likelihood is Student's t.
"""

import numpy as np

from feedctl.control.policy.tuning import Tuning


class AppetitePosterior:
    def __init__(self, ration_g: float, tuning: Tuning) -> None:
        self._ration_g, self._tuning = ration_g, tuning
        least, most = tuning.appetite_range
        self._appetites = appetites = np.geomspace(least, most, tuning.appetite_steps)
        # The axes are the fade, the splash, the crowding and the appetite.
        self._width, self._bend = np.reshape([tuning.fade_widths, tuning.fade_bends], (2, -1, 1, 1, 1))
        self._splash = np.reshape(tuning.splashes, (-1, 1, 1))
        self._crowding = np.reshape(tuning.crowdings, (-1, 1))
        low, high = tuning.likely_appetite
        prior = np.minimum(1, np.minimum(appetites / low, (high / appetites) ** tuning.prior_power))
        self._log_weight = np.tile(
            np.log(prior), (self._width.size, self._splash.size, self._crowding.size, 1)
        )
        # The Kalman filters' states and variances, in units of the first response.
        self._keen, self._variance = np.ones_like(self._log_weight), np.ones_like(self._log_weight)
        self._unit = 0.0
        self._weight = np.exp(self._log_weight) / np.exp(self._log_weight).sum()
        self.relative_response = 1.0  # the last response without its noise, as a share of that of hungry fish

    @property
    def keen_gain(self) -> float:
        """How hungry fish respond to a typical offer in this tank."""
        return float((self._weight * self._keen).sum()) * self._unit

    def update(self, given_g: float, offer_g: float, gain: float, stderr: float) -> None:
        """Take one round's response per gram, on any scale, once `given_g` has been given in all."""
        tuning = self._tuning
        self._unit = self._unit or max(gain, stderr, 0.0)
        if not self._unit:
            return
        left = np.maximum(1e-6, 1 - (given_g - offer_g) / (self._appetites * self._ration_g))
        relative = np.expm1(-((left / self._width) ** self._bend)) / np.expm1(-(self._width**-self._bend))
        size = offer_g / (tuning.typical_offer * self._ration_g)
        share = relative * size**-self._crowding + self._splash

        self._variance += (tuning.gain_drift * self._keen) ** 2
        predicted = share * self._keen
        innovation = gain / self._unit - predicted
        noise_var = (stderr / self._unit) ** 2 + (tuning.response_scatter * predicted) ** 2 + 1e-6
        innovation_var = share**2 * self._variance + noise_var
        nis = innovation**2 / innovation_var / tuning.student_dof  # the normalised innovation squared
        kalman_gain = self._variance * share / (innovation_var + noise_var * nis)
        self._keen += kalman_gain * innovation
        self._variance *= 1 - kalman_gain * share

        self._log_weight = (
            tuning.forgetting * self._log_weight
            - np.log(innovation_var) / 2
            - (tuning.student_dof + 1) / 2 * np.log1p(nis)
        )
        self._weight = np.exp(self._log_weight - self._log_weight.max())
        self._weight /= self._weight.sum()
        self.relative_response = float((self._weight * relative).sum())

    def at_least_g(self, chance: float) -> float:
        """The amount that the fish want at least, with this probability."""
        weight = self._weight.sum(axis=(0, 1, 2))
        return float(np.interp(1 - chance, np.cumsum(weight) - weight / 2, self._appetites)) * self._ration_g
