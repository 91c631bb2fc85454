"""Listens to each round until its feed has cleared, and passes the answer on."""

from statistics import median

import numpy as np

from feedctl.control.answer import Round
from feedctl.control.appetite import TYPICAL_OFFER, Appetite
from feedctl.control.policy import Beat
from feedctl.control.signal import BEAT_S

QUIET_BEATS = 30  # heard before the first offer
LAGS_S = (0.7, 1.0, 1.3, 1.8, 2.5, 3.5, 4.8, 6.7)  # from feed to movement; each tank has its own
LISTEN_S = 5.5  # after a round, and longer in a slow or noisy tank
PATIENT_S = 12.0  # at least, while the fish have yet to answer
LONGEST_S = 17.0
CLEARED = 0.1  # the feed has cleared once the level is down to this share of the round's peak
SHORT_ROUND_BEATS = 6
HIDDEN = 0.18  # of a keen answer to a typical offer: what a sensor's threshold may hide
ERROR_FACTOR = 1.7  # neighbouring beats are not independent


class Listener:
    def __init__(self, appetite: Appetite, ration_g: float) -> None:
        self._appetite, self._ration_g = appetite, ration_g
        self._before_um: list[float] = []
        self.round = Round([])
        self.lag_s = 2.5
        self.blur = 0.0  # the water's own noise; at 1 it is a third of a keen answer to a typical offer
        self.reads_zero = False  # on quiet water: the sensor has a threshold, which hides a faint answer
        self.listened_s = 0.0  # in the whole meal
        self._lag_fits = np.zeros(len(LAGS_S))
        self._beats = 0  # since the screw stopped
        self._heard_s = 0.0

    @property
    def knows_quiet(self) -> bool:
        return len(self._before_um) >= QUIET_BEATS

    @property
    def quiet_um(self) -> float:
        """The level before the present round."""
        return median(self._before_um or [0.0])

    def overhear(self, level_um: float) -> None:
        self._before_um = [*self._before_um[1 - 2 * QUIET_BEATS :], level_um]

    def begin_round(self, time_s: float) -> None:
        self.round, self._beats, self._heard_s = Round(self._before_um), 0, time_s

    def hear(self, beat: Beat, patient: bool) -> bool:
        """Whether the round is over, and the appetite has been told of it."""
        self.round.add(beat.level_um, beat.fed_g, round((beat.time_s - self._heard_s) / BEAT_S) - 1)
        self._heard_s = beat.time_s
        self._beats = 0 if beat.feeding or beat.fed_g else self._beats + 1
        if not self._has_cleared(patient):
            return False
        self.listened_s += self._beats * BEAT_S
        self._learn(beat.given_g)
        lead_beats = round((2 + 3.3 * min(self.blur, 1.5)) / BEAT_S)  # the end of this round leads the next
        self._before_um = self.round.levels_um[-min(self._beats, lead_beats) :]
        return True

    def _has_cleared(self, patient: bool) -> bool:
        since_s = self._beats * BEAT_S
        if since_s < max(LISTEN_S + 1.3 * self.lag_s + 4.7 * self.blur, PATIENT_S if patient else 0.0):
            return False
        return since_s >= LONGEST_S or self.round.is_down_to(CLEARED)

    def _learn(self, given_g: float) -> None:
        this, keenness = self.round, self._appetite.keenness
        if not (offer_g := sum(this.fed_g)):
            return
        if given_g - offer_g < 0.3 * self._ration_g:  # later, a longer lag is a sign of filling up
            self._lag_fits += [this.answer(lag_s).correlation for lag_s in LAGS_S]
            self.lag_s = LAGS_S[int(self._lag_fits.argmax())]
        lag_s = 1.6 + 0.9 * self.lag_s  # a little longer than the best fit, to give slow eaters their due
        # The splash alone could pass for fish that are nearly full.
        short = sum(map(bool, this.fed_g)) <= SHORT_ROUND_BEATS
        answer = this.answer(lag_s, after_splash=short and keenness < 0.5)
        error = ERROR_FACTOR * answer.error
        size = offer_g / (TYPICAL_OFFER * self._ration_g)
        noise = 3 * error * answer.resting_share * size
        self.reads_zero = not self.quiet_um
        if self.reads_zero:
            error = max(error, HIDDEN * self._appetite.keen_answer / size)
        self._appetite.add(given_g, offer_g, answer.um_per_g_s, error)
        self.blur += 0.4 * (min(3.0, noise / max(self._appetite.keen_answer, 1e-30)) - self.blur)
