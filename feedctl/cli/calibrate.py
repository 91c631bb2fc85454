"""`feedctl calibrate` and `feedctl prime`."""

from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Annotated

import typer

from feedctl.cli.client import ask, dispense
from feedctl.cli.common import DEFAULT_CONFIG, ConfigOption, JsonOption, Tank, answer
from feedctl.cli.prompts import say, wait_for_person
from feedctl.control.dosing import FULL_SPEED
from feedctl.errors import FeedctlError

if TYPE_CHECKING:
    from feedctl.config.devices import FeederConfig

calibrate = typer.Typer(help="Calibrate a feeder, or test a sensor.")

GUESS_FULL_G_S = 5.0  # the screw of the vibration paper
TAP_OVER_QUIET = 2
TAP_LEAST = 5  # µm, or thousandths of g

FromAddress = Annotated[
    int | None, typer.Option(help="Give the config's address to the device that has this one.")
]


def _feeder_of(config: Path, tank: str) -> "FeederConfig":
    from feedctl.store.settings import load_in_force

    if feeder := load_in_force(config).require_tank(tank).feeder:
        return feeder
    raise FeedctlError(f"{tank} has no feeder in the config; add its section")


@calibrate.command()
def feeder(
    tank: Tank,
    measured: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEED,SECONDS,GRAMS", help="A run weighed beforehand. Repeat it, and nothing is asked."
        ),
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(help="The length of each run; else long enough to weigh.")
    ] = None,
    forget: Annotated[bool, typer.Option("--forget", help="Go back to full_speed_g_s.")] = False,
    from_address: FromAddress = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Run the feeder into a cup at several speeds, fit its curve, test it, and store it for this feed."""
    from feedctl.analysis.calibration import fit_curve
    from feedctl.cli.calibrate_feeder import Bench, from_measured

    if from_address is not None:
        reply = ask(config, "set-feeder", "devices", tank=tank, from_address=from_address)
        return answer(reply, json, f"The feeder is now address {reply['address']}.")
    if forget:
        reply = ask(config, "set-curve", "ledger", tank=tank, points=[])
        return answer(reply, json, f"The calibration for {reply['feed']} is gone. {reply['problem'] or ''}")
    device, miss = _feeder_of(config, tank), None
    on_off = device.spec.on_off
    if measured:
        curve, dead_band = from_measured(measured, on_off)
    else:
        bench = Bench(config, tank, device.max_rate_g_s, device.full_speed_g_s or GUESS_FULL_G_S, seconds)
        curve, dead_band = (bench.measure_on_off(), 0) if on_off else fit_curve(bench.measure_speeds())
        miss = bench.test_dose(curve)
    reply = ask(config, "set-curve", "ledger", tank=tank, points=curve.points)
    words = f"Stored for {reply['feed']} feed: {curve.slowest_g_s:.2f} to {curve.fastest_g_s:.2f} g/s."
    words += f" The screw turns from speed {dead_band}." if dead_band else ""
    words += "" if miss is None else f" The test dose was {miss:+.1%} off."
    figures = {"points": curve.points, "dead_band": dead_band, "test_dose_miss": miss}
    return answer(reply | figures, json, f"{words} {reply['problem'] or ''}".strip())


@calibrate.command()
def sensor(
    tank: Tank,
    number: Annotated[int, typer.Option("--sensor", help="Which of the tank's sensors.")] = 1,
    seconds: Annotated[float, typer.Option(help="The length of each listen.")] = 8,
    taps: Annotated[bool, typer.Option(help="Do the tap and wave tests, after the quiet level.")] = True,
    new: Annotated[
        bool, typer.Option("--new", help="Give the config's address and baud to a new sensor.")
    ] = False,
    from_address: FromAddress = None,
    from_baud: Annotated[
        int | None, typer.Option(help="Give the config's baud to the sensor that has this one.")
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Measure the quiet level, and test each axis and slow waves; or set the sensor's address and baud."""
    which = {"tank": tank, "sensor": number}
    if new or from_address or from_baud:
        reply = ask(
            config, "set-sensor", "devices", 30, **which, from_address=from_address, from_baud=from_baud
        )
        words = f"The sensor is saved as address {reply['address']} at {reply['baud']} baud."
        return answer(reply, json, f"{words} Cycle its power if `feedctl check` does not find it.")

    def listen(words: str) -> dict[str, list[list[int]]]:
        wait_for_person(words)
        say(f"{words}: listening for {seconds:g} s.")
        return dict(ask(config, "listen", "devices", 60, **which, seconds=seconds))

    quiet = listen("Leave the float alone, with the aeration as it is at meals")
    main = next(iter(quiet))  # the driver's default measure
    quiet_um, axes, waves = median(map(sum, quiet[main])), {}, {}
    for axis, name in enumerate("XYZ" if taps else ""):
        tapped = listen(f"Keep tapping the float along its {name} axis")
        axes[name] = _stands_out(tapped[main], quiet[main], axis)
    verdicts = [f"{name}: {'answers' if answers else 'NO ANSWER'}" for name, answers in axes.items()]
    if taps:
        rocked = listen(
            "Make slow waves beside the float, about one a second, without splashing or touching it"
        )
        for measure in quiet:
            waves[measure] = any(_stands_out(rocked[measure], quiet[measure], axis) for axis in range(3))
        verdicts.append(f"Slow waves: {_wave_verdict(waves, main)}")
    answer(
        {"quiet_um": quiet_um, "axes": axes, "slow_waves": waves},
        json,
        "\n".join([f"The quiet level is {quiet_um:g} µm.", *verdicts]),
    )
    if dead := [name for name, answers in axes.items() if not answers]:
        raise FeedctlError(
            f"axis {' and '.join(dead)} did not answer the taps; tap harder, or replace the sensor"
        )
    return None


def _stands_out(moved: list[list[int]], quiet: list[list[int]], axis: int) -> bool:
    """Compares 90th percentiles, since quiet water has tall, isolated spikes."""
    high, usual = (sorted(one[axis] for one in samples)[9 * len(samples) // 10] for samples in (moved, quiet))
    return high >= TAP_OVER_QUIET * usual + TAP_LEAST


def _wave_verdict(felt: dict[str, bool], main: str) -> str:
    if felt[main]:
        return "felt"
    if other := next(filter(felt.get, felt), None):
        return f'felt only as {other}. If your fish feed without splashing, set measure = "{other}"'
    return "NOT FELT. This float may notice only fish that splash, so watch its first meals"


def prime(
    tank: Tank,
    seconds: Annotated[float, typer.Option(help="How long to run.")] = 5,
    speed: Annotated[int | None, typer.Option(help="1 to 255; else the tank's top rate.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Run the feeder into a cup. That feed is not counted as eaten."""
    full_g_s = _feeder_of(config, tank).full_speed_g_s or GUESS_FULL_G_S
    rate_g_s = speed and full_g_s * speed / FULL_SPEED
    reply = dispense(config, tank, seconds, speed, rate_g_s)
    words = f"Speed {reply['speed']} ran {reply['ran_s']:.2f} s"
    answer(reply, json, f"{words}." if speed else f"{words}, which should be {reply['expected_g']:.1f} g.")
