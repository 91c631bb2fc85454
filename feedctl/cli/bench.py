"""`feedctl bench`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from feedctl.cli.common import (
    DEFAULT_CONFIG,
    ConfigOption,
    InstalledOption,
    InstalledTankOption,
    JsonOption,
    installed_file,
    print_json,
    print_table,
)


def bench(
    models: Annotated[
        list[str] | None,
        typer.Argument(metavar="[MODEL[=FILE]]...", help="Default: the four shipped models."),
    ] = None,
    seconds: Annotated[float, typer.Option(min=0, max=3600, help="How long to measure.")] = 3.0,
    cpu_time: Annotated[
        bool, typer.Option("--cpu-time", help="Leave out waiting, on a busy machine.")
    ] = False,
    installed: InstalledOption = False,
    tank: InstalledTankOption = None,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Time the models on this machine, and say whether they fit in 50 ms."""
    from feedctl.inference.bench import Timing, run_bench
    from feedctl.inference.card import BUDGET_MS, MODEL_NAMES
    from feedctl.service.models.install import require_model

    files: dict[str, Path | None] = {}
    for name, _, file in (each.partition("=") for each in models or MODEL_NAMES):
        require_model(name)
        if file:
            files[name] = Path(file).expanduser()
        else:
            files[name] = installed_file(config, name, tank) if installed or tank else None
    result = run_bench(seconds, files, cpu_time)

    def figures(timing: Timing) -> dict[str, float]:
        named = {**asdict(timing), "of_yardstick": result.of_yardstick(timing)}
        return {name: round(value, 4) for name, value in named.items()}

    if json:
        print_json(
            {
                "models": {name: figures(timing) for name, timing in result.models.items()},
                "total": figures(result.total),
                "yardstick": figures(result.yardstick),
                "budget_ms": BUDGET_MS,
                "meets_budget": result.meets_budget,
            }
        )
        return
    timings = {**result.models, "together": result.total, "MobileNetV2 (yardstick)": result.yardstick}
    print_table(
        ["Model", "Median ms", "p99 ms", "Of the yardstick"],
        (
            [name, f"{each.median_ms:.2f}", f"{each.p99_ms:.2f}", f"{result.of_yardstick(each):.3f}"]
            for name, each in timings.items()
        ),
    )
    verdict = "meets" if result.meets_budget else "does not meet"
    print(
        f"On one thread, preprocessing included, this machine {verdict} the {BUDGET_MS:.0f} ms budget at p99."
    )
