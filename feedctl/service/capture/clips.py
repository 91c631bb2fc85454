"""Chooses which clips are recorded: those in and around a meal, and a few from between meals."""

import math
from collections import deque
from dataclasses import replace

from feedctl.store.recordings import Clip

EVERY_S = 1.8  # just under the length of a clip, so that a reading which comes a little early is taken
AROUND_S = 60.0  # kept before a meal and after it: the hungriest and the fullest that the fish will be
BETWEEN_EVERY_S, BETWEEN_KEPT = 1800.0, 24
MOST_KEPT = 450  # 15 minutes of clips; a longer meal is thinned out


class ClipBuffer:
    def __init__(self) -> None:
        self._recent: deque[Clip] = deque()
        self._between: deque[Clip] = deque(maxlen=BETWEEN_KEPT)
        self._every_s = EVERY_S
        self._added_s = self._spared_s = -math.inf
        self._in_meal = False

    def wanted(self, now_s: float) -> bool:
        return now_s - self._added_s >= self._every_s

    def add(self, clip: Clip, now_s: float) -> None:
        self._added_s = now_s
        self._recent.append(clip)
        while not self._in_meal and self._recent and self._recent[0].time_s < now_s - AROUND_S:
            old = self._recent.popleft()
            if old.time_s - self._spared_s >= BETWEEN_EVERY_S:
                self._spared_s = old.time_s
                self._between.append(old)
        if len(self._recent) > MOST_KEPT:
            self._recent, self._every_s = deque(list(self._recent)[::2]), 2 * self._every_s

    def hold(self) -> None:
        """Keeps every clip from the start of a meal until `take`."""
        self._in_meal = True

    def take(self, trace_began_s: float) -> list[Clip]:
        """Returns the clips since the last meal, timed on this meal's trace."""
        taken = [
            replace(each, time_s=each.time_s - trace_began_s) for each in (*self._between, *self._recent)
        ]
        self._between.clear()
        self._recent.clear()
        self._in_meal, self._every_s = False, EVERY_S
        self._spared_s = self._added_s  # fish still pick at leftovers, so the next clip waits a full interval
        return taken
