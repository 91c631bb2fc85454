"""Meals to learn from, simulated or recorded, cut into windows."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np

from feedctl.analysis.logs import LogOptions
from feedctl.control.meal_plan import TICK_S
from feedctl.errors import BadValueError, FeedctlError
from feedctl.inference.vibration import WINDOW, MealSignal
from feedctl.sim.fish import log_uniform
from feedctl.sim.tank import Conditions, FishModel, Stock, Tank
from feedctl.sim.water import Sensor, Weather
from feedctl_export.examples import Array, Examples, stack
from feedctl_export.vibration.network import USUAL_STOCK, Config

COVARIATES = ("fish_weight_g", "fish_count", "pellet_mm", "rate_g_s", "start_s")
SIMULATED_WINDOWS = 30  # a meal; more tanks teach more than more windows of one
RECORDED_STRIDE = 10


@dataclass(frozen=True)
class Trace:
    xyz_um: Array  # (samples, 3); NaN where one is missing
    rate_g_s: Array
    stock: tuple[float, ...]  # as in USUAL_STOCK
    group: str
    kind: str = ""  # words by which the report breaks down its scores
    part: str | None = None


def simulate(seed: int, unseen_fish: FishModel | None) -> Trace:
    """One meal in a tank of its own: steady, in pulses or in runs that taper, and too small or too large."""
    rng = Random(f"vibration {seed}")
    count, weight_g = round(log_uniform(rng, 15, 200)), log_uniform(rng, 40, 500)
    big = rng.random() < 0.3
    count = round(log_uniform(rng, 400, 20_000)) if big else count
    ration_g = count * weight_g * (log_uniform(rng, 0.003, 0.02) if big else rng.uniform(0.01, 0.03))
    top_g_s = ration_g / log_uniform(rng, 25, 500 if big else 150)
    appetite = rng.uniform(0.5, 1.25) if rng.random() < 0.85 else rng.uniform(0, 0.4)
    stock = Stock(count, weight_g, rng.choice([3, 5, 7]), ration_g * appetite)
    conditions = Conditions(
        knocks=rng.random() < 0.15,
        aerator=rng.random() < 0.1,
        rain=rng.random() < 0.05,
        faint=rng.random() < 0.2,
        splash=rng.uniform(1, 4) / top_g_s if rng.random() < 0.15 else 0.0,
        zero_when_quiet=rng.random() < 0.25,
    )
    fish, way = rng.choice(list(FishModel)), rng.choices(["steady", "pulsed", "tapered"], [2, 3, 5])[0]
    tank = Tank(stock, rng.getrandbits(48), fish, conditions)
    if way == "tapered":
        rates = list(_runs(rng, max(appetite, 0.1) * ration_g * rng.uniform(0.9, 1.2), top_g_s))
    else:
        rates = list(_rates(rng, ration_g * rng.uniform(0.7, 1.3), top_g_s, way == "pulsed"))
    xyz_um = np.array([tank.step(rate * TICK_S) for rate in rates], float)
    if rng.random() < 0.3:  # as a controller gives it, with the quiet level taken off
        xyz_um = np.maximum(0, xyz_um - xyz_um[:30].mean(axis=0))
    part = None if unseen_fish is None else "test" if fish is unseen_fish else "train"
    kind = f"{way} meals,{fish} fish,{'big' if big else 'small'} tanks"
    return Trace(xyz_um, np.array(rates), (weight_g, count, stock.pellet_mm), str(seed), kind, part)


def _hold(rate_g_s: float, seconds: float) -> list[float]:
    return [rate_g_s] * round(seconds / TICK_S)


def _runs(rng: Random, total_g: float, top_g_s: float) -> Iterator[float]:
    """As a tank with a profile is fed: a taste, steady runs that slow down, and a few small rounds."""
    left_g, round_g = total_g, total_g * rng.uniform(0.015, 0.04)
    yield from _hold(0, rng.uniform(3, 12)) + _hold(top_g_s, round_g / top_g_s) + _hold(0, 9)
    while left_g > 3 * round_g:
        run_g = min(rng.uniform(0.15, 0.4) * total_g, rng.uniform(0.4, 0.8) * left_g)
        rate_g_s = min(top_g_s, left_g / rng.uniform(25, 70))
        yield from _hold(rate_g_s, run_g / rate_g_s) + _hold(0, rng.uniform(7, 15))
        left_g -= run_g
    for _ in range(rng.randint(1, 4)):
        yield from _hold(top_g_s, round_g / top_g_s) + _hold(0, rng.uniform(7, 15))


def _rates(rng: Random, total_g: float, top_g_s: float, pulsed: bool) -> Iterator[float]:
    yield from _hold(0, rng.uniform(3, 12))
    if not pulsed:
        yield from _hold(top_g_s, total_g / top_g_s)
    run_s, rest_s, jitter = log_uniform(rng, 1, 12), log_uniform(rng, 3, 15), rng.uniform(0, 0.4)
    shrink, slow = rng.uniform(0.85, 1), rng.choice([1, rng.uniform(0.8, 1)])
    elapsed_s = 0.0
    while pulsed and total_g > 0 and elapsed_s < 360:
        on_s, off_s = (each * rng.lognormvariate(0, jitter) for each in (run_s, rest_s))
        yield from _hold(top_g_s, on_s) + _hold(0, off_s)
        total_g, elapsed_s = total_g - top_g_s * on_s, elapsed_s + on_s + off_s
        run_s, top_g_s = max(0.5, run_s * shrink), top_g_s * slow
    yield from _hold(0, rng.uniform(5, 20))


def rained_on(trace: Trace, seed: int) -> Trace:
    """With rain from some way in, between half and three times as loud as the meal's loud moments."""
    rng = Random(f"rain {seed}")
    loud_um = float(np.nanquantile(np.abs(trace.xyz_um).sum(axis=1), 0.9))
    weather, sensor = Weather(Conditions(rain=True), rng), Sensor(loud_um * log_uniform(rng, 0.5, 3), 0, rng)
    rain_um = [sensor.read(weather.step(tick * TICK_S) - weather.quiet) for tick in range(len(trace.xyz_um))]
    return replace(trace, xyz_um=np.abs(trace.xyz_um) + rain_um)


def recorded(path: Path, options: LogOptions) -> Iterator[Trace]:
    """The traces in a folder or a manifest. One that cannot be read is named and skipped."""
    from feedctl.analysis.trace import read_trace
    from feedctl_export.manifest import list_files

    unrated = 0
    for row in list_files(path, COVARIATES):
        for name, value in row.covariates.items():
            if not 0 <= value < 1e8:
                raise BadValueError(
                    f"{path}: {name} of {row.files['file'].name} is {value:g}, which cannot be right."
                )
        try:
            trace = read_trace(row.files["file"], sheet=options.sheet, decimal=options.decimal)
        except (FeedctlError, OSError) as error:
            print(f"Skipped: {error}", file=sys.stderr)
            continue
        if trace.rate_g_s is None and "rate_g_s" not in row.covariates:
            unrated += 1
        steady = np.full(len(trace.xyz_um), row.covariates.get("rate_g_s", 0.0))
        stock = tuple(row.covariates.get(*each) for each in zip(COVARIATES, USUAL_STOCK, strict=False))
        rate_g_s = steady if trace.rate_g_s is None else trace.rate_g_s
        # The daemon forecasts from the meal's start.
        start = round(row.covariates.get("start_s", 0.0) / TICK_S)
        yield Trace(trace.xyz_um[start:], rate_g_s[start:], stock, row.group, row.label, row.part)
    if unrated:
        print(f"{unrated} trace(s) give no rate_g_s, and are learnt as if no feed ran.", file=sys.stderr)


def windows(traces: Iterable[Trace], config: Config, simulated: bool) -> Examples:
    """Plays each trace through the daemon's own buffer, and pairs what it holds with what came next."""
    inputs, facts, meals = [], [], 0
    for trace in traces:
        meals += 1
        stride = max(WINDOW // 2, len(trace.xyz_um) // SIMULATED_WINDOWS) if simulated else RECORDED_STRIDE
        size_um = np.abs(trace.xyz_um)
        sums_um = np.where(size_um < config.threshold_um, 0, size_um).sum(axis=1)
        heard = np.isfinite(sums_um)
        level_um = max(1.0, sums_um[heard].sum() / max(1, heard.sum()))
        weight_g, count, pellet_mm = trace.stock
        signal = MealSignal(round(count), weight_g, pellet_mm)
        for tick, sample in enumerate(
            zip(sums_um[:-WINDOW].tolist(), trace.rate_g_s.tolist(), strict=False), 1
        ):
            signal.add(*sample)
            if (tick - WINDOW) % stride or (window := signal.inputs()) is None:
                continue
            ahead_um = sums_um[tick : tick + WINDOW][heard[tick : tick + WINDOW]]
            if 2 * len(ahead_um) > WINDOW:
                inputs.append(window)
                facts.append((ahead_um.mean(), 1 / level_um, trace.group, trace.kind, trace.part))
    if not inputs:
        raise BadValueError("No trace has 10 s of readings, the least that can be learnt from.")
    targets, weights, groups, kinds, parts = map(np.array, zip(*facts, strict=True))
    return Examples(
        stack(inputs),
        targets,
        groups,
        f"{meals} {'simulated meals, each in a tank of its own' if simulated else 'recorded meals'}",
        simulated,
        extras={"kind": kinds},
        parts=None if parts[0] is None else parts,
        weights=weights,  # so that a loud tank counts no more than a quiet one
    )
