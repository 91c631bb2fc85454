"""`feedctl teach`."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from feedctl.cli.common import JsonOption, print_json, print_table
from feedctl.cli.train import training_extra


def teach(
    dataset: Annotated[Path, typer.Argument(help="A folder that `feedctl dataset` made.")] = Path("dataset"),
    out: Annotated[Path, typer.Option(help="Where to write, in a folder a model.")] = Path("taught"),
    model: Annotated[list[str] | None, typer.Option(help="Only this model. May be repeated.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="The most passes over the data.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Seeds the order of the examples.")] = 0,
    json: JsonOption = False,
) -> None:
    """Fine-tune every model that has enough data, and score it on the farm's later days."""
    from feedctl.inference.card import MODEL_NAMES

    with training_extra():
        from feedctl_export import teach as teaching
        from feedctl_export.report import cell_text

    if not (outcomes := list(teaching.teach(dataset, out, model or MODEL_NAMES, epochs, seed))):
        return
    if json:
        print_json({one.model: asdict(one) | {"file": one.file and str(one.file)} for one in outcomes})
        return
    if scored := [one for one in outcomes if one.file]:
        scores = [[x and cell_text(x) for x in (one.taught, one.current, one.baseline)] for one in scored]
        print_table(
            ["Model", "Score", "Taught", "Current", "Baseline", ""],
            (
                [one.model, one.metric, *row, one.baseline_name]
                for one, row in zip(scored, scores, strict=True)
            ),
            "On the held-out later days",
        )
    for one in outcomes:
        print(f"{one.model}: {one.verdict}")
        if one.install:
            print(f"  feedctl models install {one.model} {shlex.quote(str(one.file))}")
