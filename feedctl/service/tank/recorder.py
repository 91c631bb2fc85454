"""Records one tank's meals. It writes on a thread, and a failed write does not affect feeding."""

import asyncio
from collections.abc import Callable

import structlog

from feedctl.control.meal_plan import TICK_S
from feedctl.control.records import Kind, MealRecord
from feedctl.service.capture.clips import AROUND_S
from feedctl.service.capture.monitor import CaptureMonitor
from feedctl.service.context import Context
from feedctl.service.state.tank_state import TankState
from feedctl.service.tank.signals import MealSignals
from feedctl.service.tasks import Tasks
from feedctl.store.recordings import MealFacts, Trace, save_clips, save_meal, tank_key

log = structlog.get_logger()

CLOSING_S = 2.0  # the most that a shutdown waits for the disk


class Recorder:
    def __init__(
        self, context: Context, state: TankState, capture: CaptureMonitor | None, tasks: Tasks
    ) -> None:
        self._context = context
        self._state, self._capture, self._tasks = state, capture, tasks
        self._config = context.config
        self._quota_bytes = 1e6 * self._config.recording.quota_mb
        self._lingering: tuple[asyncio.TimerHandle, MealRecord, float] | None = None
        self._writing: set[asyncio.Task[None]] = set()

    def meal_began(self, record: MealRecord) -> None:
        self._stop_lingering()
        if self._capture and record.kind is not Kind.CALIBRATION:
            self._capture.clips.hold()

    def meal_ended(self, record: MealRecord, trace: Trace, heard: MealSignals | None = None) -> None:
        """Without `heard`, it is one that the farm gave."""
        if not self._config.recording.enabled:
            return
        state, state_dir = self._state, self._config.state_dir
        feed, steered_by = self._config.feed_of(state.tank)[1], _steered_by(record, heard)
        fish_count, fish_weight_g = state.stock.fish_count, state.fish_weight_g(record.day)
        levels = heard.levels if heard and heard.fusion.voters and not heard.by_float else []

        def save() -> None:
            facts = MealFacts(
                tank=tank_key(state_dir, state.tank),
                meal=record,
                timezone=self._config.timezone.key,
                species=state.config.species,
                fish_count=fish_count,
                fish_weight_g=fish_weight_g,
                pellet_mm=feed.pellet_mm,
                sinks=feed.sinks,
                blind=bool(heard and heard.meal.blind),
                steered_by=steered_by,
            )
            save_meal(state_dir, facts, trace, self._quota_bytes, levels)

        self._write(save)
        if self._capture and heard:
            self._capture.lingering = True
            timer = asyncio.get_running_loop().call_later(AROUND_S, self._stop_lingering)
            self._lingering = timer, record, self._context.steady_s() - len(trace) * TICK_S

    def _stop_lingering(self) -> None:
        if self._capture and self._lingering:
            timer, record, trace_began_s = self._lingering
            timer.cancel()
            self._lingering, self._capture.lingering = None, False
            if clips := self._capture.clips.take(trace_began_s):
                self._write(lambda: save_clips(self._config.state_dir, record, clips, self._quota_bytes))

    def _write(self, save: Callable[[], None]) -> None:
        async def write() -> None:
            try:
                await asyncio.to_thread(save)
            except OSError as error:
                log.warning("the meal was not recorded", tank=self._state.tank, cause=error.strerror)

        task = self._tasks.start(write())
        self._writing.add(task)
        task.add_done_callback(self._writing.discard)

    async def close(self) -> None:
        self._stop_lingering()
        if self._writing:
            await asyncio.wait(self._writing, timeout=CLOSING_S)


def _steered_by(record: MealRecord, heard: MealSignals | None) -> tuple[str, ...]:
    steered = heard.steered_by if heard else set()
    return tuple(sorted(steered | ({"hunger"} if record.kind is Kind.ON_DEMAND else set())))
