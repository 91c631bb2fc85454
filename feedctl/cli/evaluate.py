"""`feedctl evaluate`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from feedctl.cli.common import JsonOption, print_json, print_table, progress_bar
from feedctl.control.policy.base import POLICIES
from feedctl.errors import BadValueError, checked

if TYPE_CHECKING:
    from feedctl.analysis.evaluate import Estimate, Score

KINDS = (
    "ordinary, big, knocks, faint, poor, off-feed, rain, production, slow-feeder, portion, portion-full, "
    "poor-splash or off-feed-splash"
)


def evaluate(
    meals: Annotated[int, typer.Option(min=2, max=100_000, help="Meals of each kind, for each policy.")] = 10,
    kind: Annotated[list[str] | None, typer.Option(help=f"Only this kind: {KINDS}. May be repeated.")] = None,
    policy: Annotated[
        list[str] | None,
        typer.Option(help=f"Only this policy: {', '.join(POLICIES)}. May be repeated."),
    ] = None,
    earlier: Annotated[
        int,
        typer.Option(
            min=0, max=100, help="Ordinary meals that each tank has had before. 0 scores first meals."
        ),
    ] = 6,
    fish: Annotated[str, typer.Option(help="The fish model: individuals or school.")] = "individuals",
    seed: Annotated[int, typer.Option(min=0, help="The first tank's seed.")] = 1_000_000,
    lean: Annotated[float, typer.Option(help="From -1 (thrift) to 1 (growth).")] = 0.0,
    relay: Annotated[bool, typer.Option("--relay", help="Feed through an on/off relay.")] = False,
    sensors: Annotated[int, typer.Option(min=1, max=16, help="Sensors on each tank.")] = 1,
    gain: Annotated[float, typer.Option(help="Scale the sensor's signal.")] = 1.0,
    zero_when_quiet: Annotated[
        bool, typer.Option("--zero-when-quiet", help="The sensor reads 0 on quiet water.")
    ] = False,
    forecast: Annotated[bool, typer.Option(help="Use the shipped vibration forecast.")] = True,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a constant of the policy. May be repeated."),
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the scores to this PNG, SVG or PDF file.")] = None,
    json: JsonOption = False,
) -> None:
    """Score the feeding policies side by side on simulated tanks."""
    from dataclasses import asdict
    from itertools import count

    from feedctl.analysis.evaluate import Setup, draw_scores, score, tuned
    from feedctl.sim.tank import Conditions, FishModel
    from feedctl.sim.trials import Kind

    kinds = [Kind(name) for name in _chosen("--kind", kind, Kind)]
    policies = _chosen("--policy", policy, POLICIES)
    model = FishModel(_chosen("--fish", [fish], FishModel)[0])
    conditions = Conditions(gain=checked("--gain", gain), zero_when_quiet=zero_when_quiet, sensors=sensors)
    setup = Setup(
        model,
        range(seed, seed + meals),
        conditions,
        checked("--lean", lean, -1, 1),
        relay,
        forecast,
        tuned(changes or ()),
        earlier,
    )
    if plot:
        from feedctl.analysis.charts import check_chart_path

        check_chart_path(plot)
    with progress_bar("Feeding", total=len(kinds) * len(policies) * meals) as show:
        done = count(1)
        scores = [score(each, name, setup, lambda: show(next(done))) for each in kinds for name in policies]

    if json:
        print_json(
            {
                "simulated": True,
                "fish": model,
                "seed": seed,
                "earlier": earlier,
                "scores": [asdict(each) for each in scores],
            }
        )
    else:
        rows = [(each.kind if each.policy == policies[0] else None, *_cells(each)) for each in scores]
        title = f"Simulated: means of {meals} meals (95% intervals), fish model {model}"
        print_table(["kind", "policy", "waste %", "appetite met %", "p10", "min", "starts"], rows, title)
        print("Waste is a share of the feed given, or * of the ration. p10: 10th percentile of appetite met.")
    if plot:
        draw_scores(scores, plot)


def _chosen(option: str, names: list[str] | None, known: Iterable[str]) -> list[str]:
    choices = [str(name) for name in known]
    for name in names or ():
        if name not in choices:
            raise BadValueError(f"{option} {name!r} is not one of {', '.join(choices)}.")
    return list(dict.fromkeys(names or choices))


def _cells(score: "Score") -> list[str | None]:
    waste, met, p10 = score.waste_pct, score.appetite_met_pct, score.appetite_met_p10_pct
    return [
        score.policy,
        _shown(waste, 2 if waste.mean < 10 else 1) + "*" * (score.waste_of == "ration"),
        None if met is None else _shown(met, 0),
        None if p10 is None else f"{p10:.0f}",
        f"{score.minutes:.1f}",
        f"{score.motor_starts:.0f}",
    ]


def _shown(estimate: "Estimate", places: int) -> str:
    return f"{estimate.mean:.{max(1, places)}f} ({estimate.low:.{places}f}-{estimate.high:.{places}f})"
