"""Watch-only mode: the farm feeds as it always has, and the ledger says what feedctl would have done."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from feedctl.config.tank import WatchConfig
from feedctl.control.activity.channels import Channel, Levels
from feedctl.control.activity.observe import ChannelsObserver
from feedctl.control.guard import MEAL_LIMIT_S
from feedctl.control.meal_plan import TICK_S
from feedctl.control.records import Kind, MealRecord, Reason
from feedctl.control.schedule import GRACE_S, due_s
from feedctl.control.signal import INTERVAL_TICKS, IntervalMean, VibrationLevel
from feedctl.service.context import Context
from feedctl.service.state.tank_state import TankState
from feedctl.service.tank.sensors import RECENT_TICKS, Tick
from feedctl.store.recordings import Trace


class ObserveMode:
    def __init__(
        self, context: Context, state: TankState, watch_only: WatchConfig, channels: Sequence[Channel]
    ) -> None:
        self._context = context
        self._state, self._watch_only = state, watch_only
        self._observer = ChannelsObserver(channels, watch_only.meal_g, watch_only.rate_g_s)
        self._vibration, self._mean = VibrationLevel(state.config.noise_floor_um), IntervalMean()
        self._ticks: deque[Tick] = deque(maxlen=RECENT_TICKS + round(MEAL_LIMIT_S / TICK_S))
        self._count = 0

    def tick(self, samples: Tick, others: Levels) -> tuple[MealRecord, Trace] | None:
        """A meal and its trace, once one is over. Its grams are the config's: nothing here measures them."""
        self._ticks.append(samples)
        self._count += 1
        self._mean.add(self._vibration.add(samples))
        if self._count % INTERVAL_TICKS:
            return None
        level = self._mean.end_interval()
        if not (
            seen := self._observer.update(others if level is None else {**others, Channel.VIBRATION: level})
        ):
            return None
        _, watched = seen
        now, ago_s = self._context.now(), self._count * TICK_S - watched.started_s
        started_s = now.wall_s - ago_s
        if not self._near_a_meal_time(started_s):
            return None
        meal = replace(
            self._state.new_meal(Kind.WATCHED, now, grams=self._watch_only.meal_g, reason=Reason.WATCHED),
            started_s=started_s,
            lasted_s=watched.lasted_s,
            ended_s=started_s + watched.lasted_s,
            saved_g=watched.saved_g,
            note=watched.words,
        )
        ticks = list(self._ticks)[-RECENT_TICKS - round(ago_s / TICK_S) :]
        return meal, [(tick, None) for tick in ticks]

    def _near_a_meal_time(self, wall_s: float) -> bool:
        """An aerator that runs for a minute looks like a meal, so the tank's meal times help to tell."""
        context, times = self._context, self._state.config.timetable.shares
        days = [context.now().day + timedelta(offset) for offset in (-1, 0, 1)]
        dues_s = [due_s(day, at, context.config.timezone) for day in days for at in times]
        return not times or any(abs(wall_s - one_s) <= GRACE_S for one_s in dues_s)
