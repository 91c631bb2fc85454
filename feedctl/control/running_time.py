"""A count of seconds that survives restarts, and never runs ahead of real time."""

from dataclasses import dataclass

EARLIEST_S = 1_767_225_600  # 2026-01-01: a clock before this is older than feedctl


@dataclass(frozen=True)
class Checkpoint:
    run_s: float
    wall_s: float
    synchronised: bool
    id: int = 1


class RunningTime:
    def __init__(self, stored: Checkpoint | None, steady_s: float) -> None:
        self._offset_s = (stored.run_s if stored else 0.0) - steady_s
        self._before_downtime = stored if stored and stored.synchronised else None

    def run_s(self, steady_s: float) -> float:
        return steady_s + self._offset_s

    def add_downtime(self, steady_s: float, synchronised_wall_s: float) -> None:
        """Adds the downtime once, and only if the clock was synchronised both before and after it."""
        if stored := self._before_downtime:
            real_s = stored.run_s + synchronised_wall_s - stored.wall_s
            self._offset_s += max(0.0, real_s - self.run_s(steady_s))
        self._before_downtime = None

    def forgo_downtime(self) -> None:
        """Gives up the downtime after a meal, since adding it then would make that meal look older than it is."""
        self._before_downtime = None
