"""`feedctl train` and `feedctl export`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from feedctl.cli.common import JsonOption, print_json, print_table
from feedctl.cli.log_options import (
    ColumnOption,
    CycleOption,
    DatesOption,
    DecimalOption,
    RepeatsOption,
    SheetOption,
    SourceTankOption,
    UnitOption,
    log_options,
)
from feedctl.errors import BadValueError, FeedctlError

if TYPE_CHECKING:
    from feedctl_export.task import Table

RUNS = Path("runs")


class RecipeName(StrEnum):
    EDGE = "edge"
    PAPER = "paper"


@contextmanager
def training_extra() -> Iterator[None]:
    """Around imports of feedctl_export, whose libraries a board does not have."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise FeedctlError(
            f"This command needs {error.name}. In feedctl's folder, run "
            "`.venv/bin/pip install -c constraints.txt -e '.[train]'`."
        ) from error


def train(
    model: Annotated[str, typer.Argument(help="vibration, hunger, audiovisual or ration.")],
    data: Annotated[
        Path | None, typer.Argument(help="A data set, a folder or a CSV manifest. Default: simulate.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Where to write. Default: runs/MODEL.")] = None,
    recipe: Annotated[
        RecipeName, typer.Option(help="The board's size, or all as published.")
    ] = RecipeName.EDGE,
    set_: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change one of the network's settings."),
    ] = None,
    count: Annotated[int | None, typer.Option(min=1, help="How much data to simulate.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="The most passes over the data.")] = None,
    batch: Annotated[int | None, typer.Option(min=2, help="Examples a step, over all processes.")] = None,
    learning_rate: Annotated[float | None, typer.Option(min=1e-8, max=1, help="The peak rate.")] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Cross-validate over this many folds.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Seeds the data, split and weights.")] = 0,
    start: Annotated[str | None, typer.Option(help="Fine-tune: `shipped`, or a .safetensors file.")] = None,
    teacher: Annotated[Path | None, typer.Option(help="A .safetensors file to distil from.")] = None,
    compare: Annotated[bool, typer.Option("--compare", help="Also train the paper's rivals.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an interrupted run.")] = False,
    source_tank: SourceTankOption = None,
    cycle: CycleOption = None,
    dates: DatesOption = None,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    repeats: RepeatsOption = None,
    column: ColumnOption = None,
    unit: UnitOption = None,
    json: JsonOption = False,
) -> None:
    """Train a model, convert it to int8 and score it on held-out data."""
    from feedctl.analysis.options import AS_WRITTEN
    from feedctl.inference.session import shipped

    with training_extra():
        from feedctl_export import run
        from feedctl_export.request import Request

    settings = {}
    for setting in set_ or []:
        key, equals, value = setting.partition("=")
        if not equals:
            raise BadValueError(f"--set takes KEY=VALUE, not {setting!r}.")
        settings[key.strip().replace("-", "_")] = value.strip()
    reading = log_options(
        AS_WRITTEN.timezone,
        start=str(AS_WRITTEN.start),
        source_tank=source_tank,
        cycle=cycle,
        dates=dates,
        decimal=decimal,
        sheet=sheet,
        repeats=repeats,
        column=column,
        unit=unit,
    )
    if start == "shipped":
        start = str(shipped(model, ".safetensors"))
    request = Request(
        model=model,
        out=out or RUNS / model,
        data=data,
        count=count,
        paper=recipe is RecipeName.PAPER,
        settings=settings,
        epochs=epochs,
        batch=batch,
        learning_rate=learning_rate,
        folds=folds,
        seed=seed,
        start=Path(start) if start else None,
        teacher=teacher,
        compare=compare,
        resume=resume,
        reading=reading,
    )
    if (report := run.train(request)) is None:
        return
    if json:
        print_json(report.as_json())
    else:
        _print_tables(report.tables())
        print(f"Trained on {report.card.trained_on}. Wrote {model}.onnx and report.md in {request.out}.")


def export(
    run: Annotated[
        Path, typer.Argument(help="A folder that `train` wrote, a folder of them, or a model's name.")
    ] = RUNS,
    to: Annotated[Path | None, typer.Option(help="Also copy the model and its weights here.")] = None,
    json: JsonOption = False,
) -> None:
    """Convert trained weights to int8 ONNX with a card, unless that loses accuracy."""
    from feedctl.inference.card import MODEL_NAMES

    with training_extra():
        from feedctl_export.convert import export_run
        from feedctl_export.report import score_table

    if str(run) in MODEL_NAMES and not run.exists():
        run = RUNS / run
    found = [
        (folder, name)
        for name in MODEL_NAMES
        for folder in (run, run / name)
        if (folder / f"{name}.safetensors").exists()
    ]
    if not found:
        raise BadValueError(f"{run} holds no trained weights. Run `feedctl train MODEL` first.")
    cards = {name: export_run(folder, name, to) for folder, name in found}
    if json:
        print_json({name: card.model_dump(mode="json") for name, card in cards.items()})
        return
    for folder, name in found:
        _print_tables([score_table(str((to or folder) / f"{name}.onnx"), cards[name].scores)])


def _print_tables(tables: Iterable["Table"]) -> None:
    from feedctl_export.report import cell_text

    for table in tables:
        print_table(table.header, ([cell_text(cell) for cell in row] for row in table.rows), table.title)
