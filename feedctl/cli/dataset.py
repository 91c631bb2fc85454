"""`feedctl dataset`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from feedctl.cli.common import DEFAULT_CONFIG, ConfigOption, JsonOption, print_json, print_table
from feedctl.places import state_dir_of


def dataset(
    boards: Annotated[
        list[Path] | None,
        typer.Argument(help="Files from `backup --recordings`, or state folders. Default: this board."),
    ] = None,
    out: Annotated[Path, typer.Option(help="A new folder, or a data set to add to.")] = Path("dataset"),
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Turn recordings into a data set with sensor-derived labels, and a contact sheet to look it over."""
    from feedctl.analysis.dataset.folder import SHEET_FILE
    from feedctl.analysis.dataset.gather import build_dataset
    from feedctl.analysis.dataset.labels import TAUGHT_BY_MEALS

    made = build_dataset(boards or [state_dir_of(config)], out)
    meals, ration_days = made.index.meals, made.index.ration_days
    whys = {model: Counter(meal.left_out.get(model) for meal in meals) for model in TAUGHT_BY_MEALS}
    kept = {model: counts.pop(None, 0) for model, counts in whys.items()}
    labels = {model: Counter(each.label for each in made.labelled(model)) for model in TAUGHT_BY_MEALS}
    if json:
        models = {
            model: {"meals": kept[model], "left_out": whys[model], "labels": labels[model]}
            for model in TAUGHT_BY_MEALS
        }
        print_json(
            {
                "tanks": list(ration_days),
                "meals": len(meals),
                "label_source": "sensor-derived",
                "corrections": len(made.corrections),
                "models": models | {"ration": {"days": sum(ration_days.values())}},
            }
        )
        return
    rows = [
        [model, _count(kept[model], "meal"), _tally(whys[model]), _tally(labels[model])] for model in kept
    ]
    print_table(
        ["Model", "Learns from", "Left out", "Labels"],
        [*rows, ["ration", _count(sum(ration_days.values()), "day"), "", ""]],
        f"{_count(len(meals), 'meal')} of {_count(len(ration_days), 'tank')}",
    )
    print(f"The labels are sensor-derived, with {_count(len(made.corrections), 'correction')}.")
    print(f"Look them over in {out / SHEET_FILE}, then run `feedctl teach {out}`.")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _tally(counts: Counter[Any]) -> str:
    return ", ".join(f"{count} {what}" for what, count in counts.most_common())
