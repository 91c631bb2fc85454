"""Grams dispensed, from what the feeder was told and how long it says that it ran."""

STALL_S = 1.0


class Meter:
    """Keeps a running total across meals. Feed that may or may not have been given is counted as given."""

    def __init__(self) -> None:
        self.unanswered_g = 0.0  # counted as fed, though no answer or counter says that it was
        self._settled_g = self._doubted_g = self._doubted_s = 0.0
        self._rate_g_s = self._last_rate_g_s = 0.0
        self._counted_to_s = self._until_s = 0.0
        self._acknowledged = True
        # Since the run-time counter was last read:
        self._ordered_g = self._ordered_s = self._acknowledged_s = 0.0
        self._slowest_g_s = self._fastest_g_s = 0.0
        self._not_turned_s = 0.0

    def grams(self, now_s: float) -> float:
        return self._settled_g + self._doubted_g + self._ordered_g + self._rate_g_s * self._uncounted_s(now_s)

    def running(self, now_s: float) -> bool:
        return now_s < self._until_s

    @property
    def stopped_s(self) -> float:
        """When the feeder stopped, or will."""
        return self._until_s

    def rate_g_s(self, now_s: float) -> float:
        return self._rate_g_s if self.running(now_s) else 0.0

    def sent(self, now_s: float, rate_g_s: float, until_s: float) -> None:
        """A run command is on its way. Until it is acknowledged, either it or the one before may hold."""
        self._order(now_s, max(rate_g_s, self.rate_g_s(now_s)), max(until_s, self._until_s), False)

    def acknowledged(self, now_s: float, rate_g_s: float, until_s: float) -> None:
        self._order(now_s, rate_g_s, until_s, True)

    def stopped(self, now_s: float) -> None:
        self._order(now_s, 0.0, min(now_s, self._until_s), True)

    def settle(self, now_s: float, ran_s: float | None, current: bool = True, running: bool = False) -> None:
        """Replace orders by the run time that the feeder counted; None where its counter was lost.

        A count from a moment ago would be too low, so what it takes off is in doubt until the feeder is at rest.
        """
        self._count(now_s)
        given_g = self._ordered_g
        if ran_s is None:
            self.give_up_doubt()
        else:
            # What the last count left out is still on order, at the rates of then.
            ordered_g, over_s = self._doubted_g + self._ordered_g, ran_s - self._doubted_s - self._ordered_s
            # The counter does not say at which speed time was lost or gained.
            given_g = ordered_g + over_s * (self._fastest_g_s if over_s > 0 else self._slowest_g_s)
            given_g = min(given_g, ran_s * self._fastest_g_s)
            in_doubt = over_s < 0 and (running or not current)
            self._doubted_g, self._doubted_s = (ordered_g - given_g, -over_s) if in_doubt else (0.0, 0.0)
            if ran_s < self._acknowledged_s / 2:
                self.did_not_turn(self._acknowledged_s if current else 0.0)
            elif ran_s:
                self._not_turned_s = 0.0
        self._settled_g += given_g
        self._ordered_g = self._ordered_s = self._acknowledged_s = 0.0
        if not self._doubted_s:
            self._slowest_g_s = self._fastest_g_s = self._last_rate_g_s

    def give_up_doubt(self) -> None:
        """Counts the doubtful feed as given for good, so that it is never taken off a later meal."""
        self._settled_g += self._doubted_g
        self._doubted_g = self._doubted_s = 0.0

    def did_not_turn(self, seconds: float) -> None:
        self._not_turned_s += seconds

    def take_stall(self) -> bool:
        """Whether the feeder has been accepting leases without its motor running. Reported once."""
        stalled = self._not_turned_s >= STALL_S
        if stalled:
            self._not_turned_s = 0.0
        return stalled

    def _uncounted_s(self, now_s: float) -> float:
        return max(0.0, min(now_s, self._until_s) - self._counted_to_s)

    def _count(self, now_s: float) -> None:
        seconds = self._uncounted_s(now_s)
        self._ordered_g += self._rate_g_s * seconds
        self._ordered_s += seconds
        self._acknowledged_s += seconds * self._acknowledged
        self._counted_to_s = now_s

    def _order(self, now_s: float, rate_g_s: float, until_s: float, acknowledged: bool) -> None:
        self._count(now_s)
        self._rate_g_s, self._until_s, self._acknowledged = rate_g_s, until_s, acknowledged
        self._last_rate_g_s = rate_g_s or self._last_rate_g_s
        self._slowest_g_s = min(self._slowest_g_s, self._last_rate_g_s) or rate_g_s
        self._fastest_g_s = max(self._fastest_g_s, rate_g_s)
