"""`feedctl replay`."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from feedctl.cli.common import JsonOption, print_json, print_table, progress_bar
from feedctl.cli.log_options import DecimalOption, SheetOption, pairs
from feedctl.control.policy.base import POLICIES
from feedctl.errors import BadValueError, checked

if TYPE_CHECKING:
    from feedctl.analysis.replay import Replay
    from feedctl.analysis.replay_footage import FootageReplay

_IN_UM = {"baseline": "quiet_um", "peak": "peak_um"}  # the JSON names the unit of a trace's levels
SHORTEST_S = 5
RATION_SHARE = 0.024  # of the fish's weight: a hearty meal, for a log that says nothing of the feed


def replay(
    file: Annotated[
        Path,
        typer.Argument(
            help="A video, a sound file, a recording's folder, or a CSV or xlsx log of displacement."
        ),
    ],
    plot: Annotated[
        Path | None,
        typer.Option(
            help="Draw the meal here. Without --json, the default is NAME-replay.png in this folder."
        ),
    ] = None,
    policy: Annotated[str, typer.Option(help=f"One of {', '.join(POLICIES)}.")] = "adaptive",
    grams: Annotated[float | None, typer.Option(help="What the farm gave, if the log does not say.")] = None,
    rate_g_s: Annotated[float | None, typer.Option(help="How fast the farm gave it.")] = None,
    seconds: Annotated[float | None, typer.Option(help="How long that took, in place of --rate-g-s.")] = None,
    region: Annotated[
        tuple[float, float, float, float],
        typer.Option(metavar="LEFT TOP RIGHT BOTTOM", help="The tank's part of a video, each from 0 to 1."),
    ] = (0, 0, 1, 1),
    ration_g: Annotated[float | None, typer.Option(help="The meal's ration. Default: from the log.")] = None,
    lean: Annotated[float, typer.Option(help="From -1 (thrift) to 1 (growth).")] = 0.0,
    noise_floor_um: Annotated[float | None, typer.Option(help="Read an axis under this as 0.")] = None,
    fish_count: Annotated[int, typer.Option(help="For the forecast.")] = 40,
    fish_weight_g: Annotated[float, typer.Option(help="For the forecast.")] = 150,
    pellet_mm: Annotated[float, typer.Option(help="For the forecast.")] = 5,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=USE", help="What a column holds: time, x, y, z, rate or ignore."),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Show where the controller would have ended a recorded meal."""
    from feedctl.analysis.media_files import medium_of
    from feedctl.analysis.replay import draw_replay, implied_ration_g, replay_trace
    from feedctl.analysis.trace import read_trace
    from feedctl.meal import start_meal

    if rate_g_s is not None and seconds is not None:
        raise BadValueError("Give --rate-g-s or --seconds, not both.")
    if (grams is None) != (rate_g_s is None and seconds is None):
        raise BadValueError("To estimate a saving, give --grams together with --rate-g-s or --seconds.")
    if grams is not None:
        checked("--grams", grams)
        rate_g_s = (
            checked("--rate-g-s", rate_g_s) if seconds is None else grams / checked("--seconds", seconds)
        )
    if medium_of(file):
        if policy != "adaptive":
            raise BadValueError("--policy is for a vibration log. Leave it out for a video or a sound file.")
        _replay_footage(file, region, grams, rate_g_s, plot, json)
        return
    trace = read_trace(
        file / "trace.csv" if file.is_dir() else file,
        sheet=sheet,
        decimal=decimal,
        columns=pairs("--column", column),
    )
    if trace.duration_s < SHORTEST_S:
        raise BadValueError(
            f"{file} covers {trace.duration_s:.1f} s. A replay needs at least {SHORTEST_S} s."
        )
    if ration_g is None:
        ration_g = grams or implied_ration_g(trace) or RATION_SHARE * max(1.0, fish_count * fish_weight_g)
    stock = (fish_count, fish_weight_g, pellet_mm)
    plan = start_meal(
        ration_g, rate_g_s or 2, *stock, policy, lean=lean, noise_floor_um=noise_floor_um, forecast=False
    ).plan
    result = replay_trace(trace, plan, grams, rate_g_s)
    if json:
        watched = [{_IN_UM.get(key, key): x for key, x in asdict(each).items()} for each in result.watched]
        _print_json(result, trace.duration_s, trace.notes, policy=policy, how=result.how, watched=watched)
    else:
        _print_words(result, f"{file}: {trace.duration_s:.0f} s of vibration.", trace.notes)
    _draw(partial(draw_replay, result), file, plot, json)


def _replay_footage(
    file: Path,
    region: tuple[float, float, float, float],
    grams: float | None,
    rate_g_s: float | None,
    plot: Path | None,
    json: bool,
) -> None:
    from feedctl.analysis.footage import read_footage
    from feedctl.analysis.replay import How
    from feedctl.analysis.replay_footage import draw_footage, replay_footage

    left, top, right, bottom = region
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise BadValueError(
            "--region is LEFT TOP RIGHT BOTTOM, each from 0 to 1 of the frame and not in pixels."
        )
    if plot:
        from feedctl.analysis.charts import check_chart_path

        check_chart_path(plot)
    with progress_bar("Reading", total=1) as show:
        footage = read_footage(file, region, show)
    result = replay_footage(footage, grams, rate_g_s)
    if json:
        _print_json(
            result,
            footage.duration_s,
            result.notes,
            policy="adaptive",
            how=How.WATCHED,
            watched=[asdict(each) for each in result.watched],
            camera_moved=result.camera_moved,
            levels={source: levels.round(5).tolist() for source, levels in result.levels.items()},
        )
    else:
        media = " and ".join("video" if source == "camera" else "sound" for source in result.levels)
        _print_words(result, f"{file}: {footage.duration_s:.0f} s of {media}.", result.notes)
    _draw(partial(draw_footage, footage, result), file, plot, json)


def _print_json(
    result: "Replay | FootageReplay", duration_s: float, notes: Sequence[str], **more: Any
) -> None:
    print_json(
        {
            "duration_s": round(duration_s, 1),
            "reason": next((each.reason for each in reversed(result.decisions) if each.reason), None),
            "verdict": result.verdict,
            "decisions": [asdict(each) for each in result.decisions],
            "notes": notes,
            **more,
        }
    )


def _print_words(result: "Replay | FootageReplay", heading: str, notes: Sequence[str]) -> None:
    print(heading, *notes)
    if result.decisions:
        print_table(["s", "decision"], [(f"{each.time_s:.0f}", each.words) for each in result.decisions])
    print(result.verdict)
    if result.watched and result.watched[0].saved_g is None:
        print("For the saving in grams, add --grams with --rate-g-s or --seconds.")


def _draw(draw: Callable[[Path, str], None], file: Path, plot: Path | None, json: bool) -> None:
    if plot or not json:
        path = plot or Path(f"{file.stem}-replay.png")
        try:
            draw(path, file.name)
        except OSError as error:
            if plot:
                raise
            print(f"Not drawn: {path}: {error.strerror}. Name another place with --plot.")
        else:
            if not json:
                print(f"Drawn to {path}")
