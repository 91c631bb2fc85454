"""Tries a model file in a process of its own, where it can hang or crash and harm nothing."""

import os
import resource
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from feedctl.errors import FeedctlError
from feedctl.inference.bench import bench_case, time_in_turns
from feedctl.inference.card import BUDGET_MS, Card
from feedctl.inference.session import Floats, Model, load_model, model_from
from feedctl.inference.vibration import WINDOW, Forecaster

# Time is the processor's, so that a busy board refuses nothing.
OPEN_S, RUN_S, TIMING_LIMIT_S = 20.0, 1.0, 120.0
TIMING_S = 0.3
WAIT_S = 300.0  # by the clock, for all of it
MEMORY_BYTES = 2**30
AS_FAST = 1.25  # times the shipped model's time, which passes even on a board that misses the budget
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


class Question(BaseModel):
    model: str
    source: str
    beside: Mapping[str, Sequence[Path]]  # the files of the other models that it would run with
    tanks: int


class ValidationResult(BaseModel):
    refusal: str | None = None
    card: Card | None = None
    own_ms: float = 0.0
    total_ms: float = 0.0


def validate_model(question: Question, graph: bytes) -> ValidationResult:
    """Raises FeedctlError unless the file is fit to run on this board."""
    source = question.source
    try:
        done = subprocess.run(
            ["nice", sys.executable, "-P", "-m", __name__, question.model_dump_json()],
            input=graph,
            capture_output=True,
            timeout=WAIT_S,
            cwd="/",  # weights that are kept in a file beside it would not be installed with it
            env=os.environ | dict.fromkeys(_THREAD_COUNTS, "1"),
        )
    except subprocess.TimeoutExpired:
        raise FeedctlError(
            f"{source} could not be tried within {WAIT_S:.0f} s. Is the board overloaded?"
        ) from None
    if done.returncode == -signal.SIGPROF:
        raise FeedctlError(f"{source} is too slow for this board: it gave no answer. Train a smaller one.")
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise FeedctlError(
            f"{source} crashed when it was tried ({cause or done.returncode}). Train it again."
        )
    result = ValidationResult.model_validate_json(done.stdout)
    if result.refusal:
        raise FeedctlError(result.refusal)
    return result


@dataclass(frozen=True)
class _Watched(Model):
    """Every answer must come in time, in the right shape, and be a number."""

    def outputs(self, inputs: dict[str, NDArray[Any]]) -> list[Floats]:
        name, shape = self.card.model, (len(self.card.labels) or 1,)
        signal.setitimer(signal.ITIMER_PROF, RUN_S)
        try:
            output, *others = map(np.asarray, super().outputs(inputs))
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise FeedctlError(f"This {name} model fails when it is run. Train it again.") from error
        finally:
            signal.setitimer(signal.ITIMER_PROF, OPEN_S)
        if output.shape != shape or output.dtype.kind != "f":
            raise FeedctlError(
                f"This {name} model answers with {output.dtype} of shape {output.shape}, "
                f"not floats of shape {shape}. Train it again."
            )
        if not np.isfinite(output).all():
            raise FeedctlError(f"This {name} model gives answers that are not numbers. Train it again.")
        return [output, *others]


def _run_on_nothing(model: Model) -> None:
    """Still water, and no picture or sound: where a network is most likely to divide by zero."""
    if model.card.model == "vibration":
        forecaster = Forecaster(1, 1, 1, model)
        for _ in range(WINDOW):
            forecaster.add(0.0, 0.0)
        forecaster.forecast_um()
    elif model.card.model != "ration":
        from feedctl.inference.classifier import Classifier

        Classifier(model)(None)


def _judge(question: Question, graph: bytes) -> ValidationResult:
    name = question.model
    signal.setitimer(signal.ITIMER_PROF, OPEN_S)
    model = model_from(name, graph, question.source)
    watched = _Watched(model.card, model.session)
    bench_case(watched)()
    _run_on_nothing(watched)
    signal.setitimer(signal.ITIMER_PROF, TIMING_LIMIT_S)
    cases = {
        f"{other} {path}": bench_case(load_model(other, path))
        for other, paths in question.beside.items()
        for path in paths
    }
    cases |= {"shipped": bench_case(load_model(name)), "own": bench_case(model)}
    timings = time_in_turns(cases, TIMING_S, cpu_time=True)
    ms = {key: timing.median_ms for key, timing in timings.items()}
    own_ms = ms["own"]
    others_ms = sum(max(ms[f"{other} {path}"] for path in paths) for other, paths in question.beside.items())
    # These two run in the control loop, and all the tanks may want them in the same tick.
    runs = question.tanks if name in ("vibration", "ration") else 1
    if max(own_ms + others_ms, runs * own_ms) > BUDGET_MS and own_ms > AS_FAST * ms["shipped"]:
        each = f" on each of {runs} tanks" if runs > 1 else ""
        raise FeedctlError(
            f"{question.source} is too slow for this board: it takes {own_ms:.1f} ms{each} and the other "
            f"models {others_ms:.1f} ms, of a budget of {BUDGET_MS:.0f} ms. Train a smaller one."
        )
    return ValidationResult(card=model.card, own_ms=own_ms, total_ms=own_ms + others_ms)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    try:
        result = _judge(Question.model_validate_json(sys.argv[1]), sys.stdin.buffer.read())
    except FeedctlError as error:
        result = ValidationResult(refusal=str(error))
    print(result.model_dump_json())


if __name__ == "__main__":
    main()
