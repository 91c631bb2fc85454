"""Times the models on this machine, on one thread and with their preprocessing."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from feedctl.inference import ration, vibration
from feedctl.inference.card import BUDGET_MS, MODEL_NAMES
from feedctl.inference.classifier import Classifier
from feedctl.inference.media import Hearing, Sound
from feedctl.inference.motion import MotionHistory
from feedctl.inference.session import Model, load_model, open_session, run_all

TURN_S = 0.03  # cases take turns, so that a busy or warming machine slows them all alike
LEAST_TURNS = 5
# Of the microphone, the camera, and the models in a meal.
RATE_HZ, FRAMES_PER_S, READINGS_PER_S = 48_000, 10, 2


@dataclass(frozen=True)
class Timing:
    median_ms: float
    p99_ms: float
    runs: int


@dataclass(frozen=True)
class Bench:
    models: Mapping[str, Timing]
    yardstick: Timing

    @property
    def total(self) -> Timing:
        return together(self.models.values())

    @property
    def meets_budget(self) -> bool:
        return self.total.p99_ms <= BUDGET_MS

    def of_yardstick(self, timing: Timing) -> float:
        return timing.median_ms / self.yardstick.median_ms


def together(timings: Iterable[Timing]) -> Timing:
    """One after another. The sum of their p99s errs on the slow side."""
    each = list(timings)
    return Timing(sum(t.median_ms for t in each), sum(t.p99_ms for t in each), min(t.runs for t in each))


def bench_case(model: Model) -> Callable[[], object]:
    """What the daemon does each time that it asks this model."""
    cases = {"vibration": vibration.bench_case, "ration": ration.bench_case}
    return cases.get(model.card.model, _reading)(model)


def _reading(model: Model) -> Callable[[], object]:
    """One reading in a meal: a new 640×480 frame, and the half second of motion and sound since the last."""
    classifier, history, rng = Classifier(model), MotionHistory(), np.random.default_rng(0)
    frame = rng.integers(0, 256, (480, 640, 3), np.uint8)
    greys = list(rng.integers(0, 256, (FRAMES_PER_S // READINGS_PER_S, 72, 96), np.uint8))
    samples = 0.01 * rng.standard_normal(
        round((classifier.hearing or Hearing()).clip_s * RATE_HZ), np.float32
    )
    frames, ends = count(), count(len(samples), RATE_HZ // READINGS_PER_S)

    def read() -> object:
        for grey in greys if classifier.sees_motion else ():
            history.add(grey, next(frames) / FRAMES_PER_S)
        sound = Sound(samples, RATE_HZ, next(ends)) if classifier.hearing else None
        return classifier(frame, sound, history.maps() if classifier.sees_motion else None)

    return read


def model_cases(files: Mapping[str, Path | None] | None = None) -> dict[str, Callable[[], object]]:
    """For `files` by model name, where None is the shipped file. By default, all of those."""
    return {
        name: bench_case(load_model(name, path))
        for name, path in (files or dict.fromkeys(MODEL_NAMES)).items()
    }


def bench_cases(files: Mapping[str, Path | None] | None = None) -> dict[str, Callable[[], object]]:
    """The models' cases and the yardstick's, which takes longer to build than all of them."""
    from feedctl.inference.yardstick import INPUT_SHAPE, mobilenet_v2

    cases, session = model_cases(files), open_session(mobilenet_v2())
    image = np.random.default_rng(0).standard_normal(INPUT_SHAPE, np.float32)
    return cases | {"yardstick": lambda: run_all(session, {"image": image})}


def run_bench(
    seconds: float = 3.0, files: Mapping[str, Path | None] | None = None, cpu_time: bool = False
) -> Bench:
    timings = time_in_turns(bench_cases(files), seconds, cpu_time)
    yardstick = timings.pop("yardstick")
    return Bench(timings, yardstick)


def time_in_turns(
    cases: Mapping[str, Callable[[], object]], seconds: float, cpu_time: bool = False
) -> dict[str, Timing]:
    """With `cpu_time`, the time for which other programs held the processor is left out."""
    clock = time.thread_time if cpu_time else time.perf_counter
    for case in cases.values():
        case()  # the first call allocates
    times_ms: dict[str, list[float]] = {name: [] for name in cases}
    end_s, turns = time.perf_counter() + seconds, 0
    while turns < LEAST_TURNS or time.perf_counter() < end_s:
        turns += 1
        for name, case in cases.items():
            now_s = clock()
            turn_end_s = now_s + TURN_S
            while now_s < turn_end_s:
                case()
                before_s, now_s = now_s, clock()
                times_ms[name].append(1000 * (now_s - before_s))
    return {
        name: Timing(float(np.median(each)), float(np.percentile(each, 99)), len(each))
        for name, each in times_ms.items()
    }
