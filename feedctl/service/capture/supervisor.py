"""Keeps one tank's capture process alive, and holds its newest reading. Nothing here makes a caller wait."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import Enum

import structlog

from feedctl.control.activity.channels import Channel
from feedctl.control.models.labels import SCALES, Detections, Familiarity, MediaEstimate
from feedctl.devices.stream import InputState
from feedctl.errors import FeedctlError
from feedctl.service.capture.process import CaptureProcess
from feedctl.service.capture.protocol import Question, Reading, Setup
from feedctl.service.tasks import wait_for

log = structlog.get_logger()

STALE_AFTER_S = 1.0  # beyond the time at which the next reading was due
LEVEL_LASTS_S = 1.7  # a camera that gives one picture a second has no new level at every reading
FIRST_RESTART_S, LONGEST_RESTART_S = 1.0, 120.0  # from one restart to the next
RESTART_PATIENCE = 10  # times as long
HEALTHY_S = 60.0
WHOLE_FOR_S = 5.0
_NEEDS_RESTART = {InputState.LOST, InputState.FROZEN}


class Pace(Enum):
    """Seconds from one reading to the next."""

    RESTING = 30.0
    WATCHING = 2.0  # a meal is near, put off or on demand, or someone has the page open
    FEEDING = 0.5


class CaptureSupervisor:
    def __init__(
        self,
        tank: str,
        setup: Setup,
        on_reading: Callable[[Reading], None] = lambda _: None,
        wants_clip: Callable[[], bool] = lambda: False,
    ) -> None:
        self.latest = self._blank(setup, InputState.STARTING)
        self.late = self.restarts = 0
        self.custom_labels: set[str] = set()  # the models that have other labels
        self.detections = {name: Detections() for name in SCALES}
        self._familiarity = {name: Familiarity() for name in SCALES}
        self.pid: int | None = None
        self._setup, self._on_reading, self._log = setup, on_reading, log.bind(tank=tank)
        self._wants_clip = wants_clip
        self._pace = Pace.RESTING
        self._whole_until_s = -math.inf
        self._changed = asyncio.Event()
        self._read_s = -math.inf
        self._restart_s = FIRST_RESTART_S
        self._troubles: dict[str, str] = {}
        self._levels: dict[Channel, tuple[float, float]] = {}  # each with the time of its reading

    @property
    def age_s(self) -> float:
        return asyncio.get_running_loop().time() - self._read_s

    @property
    def troubles(self) -> dict[str, str]:
        """Describes what is wrong with each input or model. A message stays until a restart fixes its cause."""
        return dict(self._troubles)

    def familiar(self, name: str) -> bool | None:
        """Of the scene behind that model's latest answer. None without one, or from a model that cannot tell."""
        return self._familiarity[name].familiar if name in self.latest.familiar else None

    def _believed(self, name: str) -> dict[str, float] | None:
        return None if self.familiar(name) is False else self.latest.probabilities.get(name)

    def estimate(self) -> MediaEstimate:
        """Returns the models' current outputs, active or in shadow. A stale or unfamiliar reading gives none."""
        if self.age_s > self._pace.value + STALE_AFTER_S:
            return MediaEstimate()
        hunger, feeding = (scale.level(self._believed(name)) for name, scale in SCALES.items())
        # A picture shows feeding less reliably than sound, and the model was promoted on both together.
        deaf = self.latest.microphone not in (InputState.OK, InputState.ABSENT)
        return MediaEstimate(hunger, None if deaf else feeding)

    def levels(self) -> dict[Channel, float]:
        """The latest activity levels. There are none at a slower pace than a meal's."""
        oldest_s = asyncio.get_running_loop().time() - LEVEL_LASTS_S
        return {channel: level for channel, (level, read_s) in self._levels.items() if read_s > oldest_s}

    def whole_picture(self) -> bytes | None:
        """The camera's picture without its region. It is sent only when wanted, so ask again until it is there."""
        self._whole_until_s = time.monotonic() + WHOLE_FOR_S
        if self.latest.jpeg and not self.latest.whole_jpeg and self._pace is not Pace.FEEDING:
            self._changed.set()
        return self.latest.whole_jpeg

    def set_pace(self, pace: Pace) -> None:
        if pace.value < self._pace.value:
            self._restart_s = FIRST_RESTART_S  # retry a lost device soon, now that it is needed
            self._changed.set()
        self._pace = pace

    def change(self, setup: Setup) -> None:
        """Starts a new process with other devices or models, or with model files that have been replaced."""
        self._setup, self.custom_labels = setup.model_copy(), set()
        self._familiarity = {name: Familiarity() for name in SCALES}
        self.latest = self._blank(setup, InputState.STARTING)
        self._changed.set()

    async def run(self) -> None:
        """Runs the capture process, and restarts it as needed, until cancelled."""
        loop, thread = asyncio.get_running_loop(), ThreadPoolExecutor(1, "senses")
        try:
            while True:
                setup, started_s = self._setup, time.monotonic()
                process = await loop.run_in_executor(thread, CaptureProcess, setup)
                self.pid = process.pid
                try:
                    await self._follow(process, setup, thread)
                except FeedctlError as error:
                    self._publish(self._blank(setup, InputState.LOST, str(error)))
                finally:
                    process.kill()
                    closed = loop.run_in_executor(thread, process.close)
                await closed
                self.restarts += 1
                if setup is self._setup:
                    self._changed.clear()
                    await wait_for(self._changed, self._restart_s - (time.monotonic() - started_s))
                    self._restart_s = min(2 * self._restart_s, LONGEST_RESTART_S)
        finally:
            thread.shutdown(wait=False)

    async def _follow(self, process: CaptureProcess, setup: Setup, thread: ThreadPoolExecutor) -> None:
        """Returns when a new process is due. Until then the input that still works is read."""
        loop = asyncio.get_running_loop()
        started_s = time.monotonic()  # devices keep real time, whatever the loop's clock does
        while setup is self._setup:
            self._changed.clear()
            asked_s = loop.time()
            wait_s = min(self._pace.value, Pace.WATCHING.value if self.custom_labels else math.inf)
            rests, whole = wait_s == Pace.RESTING.value, time.monotonic() < self._whole_until_s
            question = Question(then_rest=rests, clip=self._wants_clip(), whole=whole)
            reading = await loop.run_in_executor(thread, process.ask, question)
            if setup is not self._setup:  # the old model's output must not pass for the new model's
                return
            states, lived_s = {reading.camera, reading.microphone}, time.monotonic() - started_s
            starting = InputState.STARTING in states
            if not (starting and question.then_rest):
                self._publish(reading)
            if starting:
                wait_s = Pace.FEEDING.value
            elif states & _NEEDS_RESTART:
                # A meal may be running on the input that works, and a restart cuts it off for some seconds.
                patience = RESTART_PATIENCE if InputState.OK in states else 1
                if lived_s >= min(patience * self._restart_s, LONGEST_RESTART_S):
                    return
            elif lived_s > HEALTHY_S:
                self._restart_s = FIRST_RESTART_S
            await wait_for(self._changed, asked_s + wait_s - loop.time())

    def _publish(self, reading: Reading) -> None:
        self.latest, self._read_s = reading, asyncio.get_running_loop().time()
        self.late += reading.late
        for name, familiar in reading.familiar.items():
            self._familiarity[name].add(familiar)
        if self._pace is Pace.FEEDING:
            feeding = self.estimate().feeding
            levels = reading.levels | ({} if feeding is None else {Channel.AUDIOVISUAL: feeding})
            self._levels |= {channel: (level, self._read_s) for channel, level in levels.items()}
        for name, probabilities in reading.probabilities.items():
            if SCALES[name].level(probabilities) is None:
                self.custom_labels.add(name)
                self.detections[name].add(self._believed(name) or {"nothing": 1.0})
        self._note_troubles(reading)
        self._on_reading(reading)

    def _note_troubles(self, reading: Reading) -> None:
        troubles = dict(reading.faults)
        for name, state in (("camera", reading.camera), ("microphone", reading.microphone)):
            if state is InputState.STARTING and name in self._troubles:
                troubles[name] = self._troubles[name]
            elif state in (InputState.DARK, InputState.FROZEN, InputState.SILENT):
                troubles[name] = f"the {name} is {state}"
        for name in troubles.keys() - self._troubles.keys():
            self._log.warning("input unusable", input=name, why=troubles[name])
        for name in self._troubles.keys() - troubles.keys():
            self._log.info("input back", input=name)
        self._troubles = troubles

    @staticmethod
    def _blank(setup: Setup, state: InputState, fault: str | None = None) -> Reading:
        sources = {"camera": setup.camera, "microphone": setup.hears}
        camera, microphone = (state if source else InputState.ABSENT for source in sources.values())
        faults = {name: fault for name, source in sources.items() if source and fault}
        return Reading(camera=camera, microphone=microphone, faults=faults)
