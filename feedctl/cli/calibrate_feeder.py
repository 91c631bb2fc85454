"""The steps of `feedctl calibrate feeder`. Each run is a command to the daemon, under its guard."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from feedctl.analysis.calibration import AGREE, Run, doubtful, fit_curve, next_run
from feedctl.cli.client import dispense
from feedctl.cli.prompts import number, question, say, wait_for_person
from feedctl.control.dosing import FULL_SPEED, FeederCurve
from feedctl.errors import BadValueError, FeedctlError

WEIGHABLE_G = 15.0  # a kitchen scale reads this to under 1%
LONGEST_S = 45.0
PRIME_S = 3.0
PRIME_SHARE = 0.6  # of the top rate, since the screw's own is still a guess
MAX_RUNS = 30
DOSE_TOLERANCE = 0.03


@dataclass(frozen=True)
class Bench:
    config: Path
    tank: str
    top_g_s: float
    full_g_s: float  # a guess
    seconds: float | None

    def dispense(self, planned: Run, seconds: float) -> float:
        """Returns how long the motor ran."""
        return float(dispense(self.config, self.tank, seconds, planned.speed, planned.rate_g_s)["ran_s"])

    def weigh(self, planned: Run) -> Run:
        seconds = self.seconds or min(LONGEST_S, max(8, round(WEIGHABLE_G / planned.rate_g_s)))
        wait_for_person("Put the empty cup under the outlet")
        ran_s = self.dispense(planned, seconds)
        grams = question(f"Speed {planned.speed} ran {ran_s:.2f} s. Grams in the cup", number)
        return Run(planned.speed, grams / ran_s)

    def prime(self, planned: Run) -> None:
        wait_for_person("To fill the screw, hold a cup under the outlet")
        self.dispense(planned, min(PRIME_S, self.seconds or PRIME_S))

    def measure_speeds(self) -> list[Run]:
        runs: list[Run] = []
        confirmed: set[int] = set()
        fill_g_s = PRIME_SHARE * self.top_g_s
        self.prime(Run(max(1, min(FULL_SPEED, int(FULL_SPEED * fill_g_s / self.full_g_s))), fill_g_s))
        for _ in range(MAX_RUNS):
            doubt = doubtful(runs) or _too_fast(runs, self.top_g_s)
            if doubt and doubt[0].speed not in confirmed:
                run, expected_g_s = doubt
                say(
                    f"Speed {run.speed} came to {run.rate_g_s:.2f} g/s, not about {expected_g_s:.2f}. Once more."
                )
                again = self.weigh(Run(run.speed, min(self.top_g_s, max(expected_g_s, 0.01))))
                runs[runs.index(run)] = again
                confirmed |= {run.speed} if again.agrees_with(run) else set()
            elif planned := next_run(runs, self.top_g_s, self.full_g_s):
                runs.append(self.weigh(planned))
            else:
                return runs
        raise FeedctlError("the weights never settled, so nothing was stored; check the hopper and the scale")

    def measure_on_off(self) -> FeederCurve:
        runs = [Run(FULL_SPEED, self.full_g_s)]
        self.prime(runs[0])
        for _ in range(6):
            runs.append(self.weigh(runs[0]))
            if len(runs) > 2 and runs[-1].rate_g_s and runs[-1].agrees_with(runs[-2]):
                return FeederCurve.on_off(fmean(run.rate_g_s for run in runs[-2:]))
            say("Once more, until two runs agree.")
        raise FeedctlError(f"no two runs agreed within {AGREE:.0%}, so nothing was stored; check the hopper")

    def test_dose(self, curve: FeederCurve) -> float:
        """Returns a test dose's error, at a speed of its own. A dose that misses is tried once more."""
        speed = curve.speed_for(0.7 * min(self.top_g_s, curve.fastest_g_s))
        planned = Run(speed, curve.rate_g_s(speed))
        for _ in range(2):
            say("Now a test dose.")
            miss = self.weigh(planned).rate_g_s / planned.rate_g_s - 1
            if abs(miss) <= DOSE_TOLERANCE:
                return miss
            say(f"That is {miss:+.0%} off the curve.")
        raise FeedctlError(
            "the test dose missed twice, so nothing was stored; check the scale, and calibrate again"
        )


def _too_fast(runs: list[Run], top_g_s: float) -> tuple[Run, float] | None:
    """The runs rise toward the top rate, so a result far above it is probably a mistyped weight."""
    return next(((run, top_g_s / 2) for run in runs if run.rate_g_s > 1.25 * top_g_s), None)


def from_measured(measured: list[str], on_off: bool) -> tuple[FeederCurve, int]:
    """Runs that were made and weighed beforehand, each as SPEED,SECONDS,GRAMS."""
    runs = []
    for text in measured:
        try:
            speed, seconds, grams = map(number, text.split(","))
            runs.append(Run(range(FULL_SPEED + 1)[int(speed)], grams / seconds))
        except (ValueError, ZeroDivisionError, IndexError):
            raise BadValueError(f"--measured {text!r} is not SPEED,SECONDS,GRAMS, like 120,10,14.2") from None
    if on_off:
        if len(runs) < 2 or not all(run.rate_g_s and run.agrees_with(runs[0]) for run in runs):
            raise BadValueError(f"an on/off feeder needs two or more runs that agree within {AGREE:.0%}")
        return FeederCurve.on_off(fmean(run.rate_g_s for run in runs)), 0
    if doubt := doubtful(runs):
        raise BadValueError(
            f"speed {doubt[0].speed} came to {doubt[0].rate_g_s:.2f} g/s, where the others say {doubt[1]:.2f}; "
            "weigh it again. Nothing was stored"
        )
    return fit_curve(runs)
