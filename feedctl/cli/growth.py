"""`feedctl growth`."""

from pathlib import Path
from typing import Annotated

import typer

from feedctl.cli.common import JsonOption, print_json
from feedctl.cli.log_options import (
    ColumnOption,
    CycleOption,
    DatesOption,
    DecimalOption,
    SheetOption,
    SourceTankOption,
    UnitOption,
    log_options,
)


def growth(
    file: Annotated[Path, typer.Argument(help="CSV or xlsx, with a date or day column and a weight column.")],
    plot: Annotated[Path | None, typer.Option(help="Draw the fit to this PNG, SVG or PDF file.")] = None,
    max_weight_g: Annotated[float | None, typer.Option(help="The most that one such fish can weigh.")] = None,
    source_tank: SourceTankOption = None,
    cycle: CycleOption = None,
    dates: DatesOption = None,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    column: ColumnOption = None,
    unit: UnitOption = None,
    json: JsonOption = False,
) -> None:
    """Fit a logistic growth curve to weighings."""
    from dataclasses import replace
    from datetime import UTC, datetime

    from feedctl.analysis.growth import AHEAD_DAYS, draw_growth
    from feedctl.analysis.growth_curve import fit_growth
    from feedctl.analysis.logs import read_log
    from feedctl.analysis.options import AS_WRITTEN
    from feedctl.control.quantities import Quantity
    from feedctl.control.records import DAY_S

    options = log_options(
        AS_WRITTEN.timezone,
        start=str(AS_WRITTEN.start),
        source_tank=source_tank,
        cycle=cycle,
        dates=dates,
        decimal=decimal,
        sheet=sheet,
        column=column,
        unit=unit,
    )
    log = read_log(file, replace(options, wanted=frozenset({Quantity.WEIGHT})))
    weights = log.series[Quantity.WEIGHT]
    first = datetime.fromtimestamp(int(weights.time_s[0]), UTC).date().isoformat()
    day_0 = datetime.fromisoformat(str(options.start) if log.day_numbers else first).replace(tzinfo=UTC)
    fit = fit_growth((weights.time_s - day_0.timestamp()) / DAY_S, weights.values, max_weight_g)
    axis = "day" if log.day_numbers else f"days from {first}"
    if plot:
        draw_growth(fit, plot, file.name, axis)

    curve, ahead = fit.curve, float(fit.days[-1]) + AHEAD_DAYS
    notes = list(log.warnings)
    if not fit.limit_known:
        notes.append("These weighings do not fix the limit A. Use the curve for the next few weeks only.")
    if json:
        print_json(
            {
                "A": curve.limit_g,
                "B": curve.b,
                "k_per_day": curve.k_per_day,
                "r2": fit.r2,
                "day_0": None if log.day_numbers else first,
                "days_weighed": fit.points,
                "limit_known": fit.limit_known,
                "notes": notes,
            }
        )
        return
    print(f"weight = {curve.limit_g:.6g} g / (1 + {curve.b:.6g} exp(-{curve.k_per_day:.6g} t)), t = {axis}")
    print(f"R² {fit.r2:.4f} on {fit.points} days of weighing")
    print(f"{curve.weight_g(ahead):.4g} g expected {AHEAD_DAYS} days after the last", *notes, sep="\n")
