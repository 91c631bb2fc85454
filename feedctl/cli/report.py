"""`feedctl report`. It reads the ledger itself, so it works with the daemon down."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from feedctl.analysis.report import By
from feedctl.cli.common import DEFAULT_CONFIG, AnyTank, ConfigOption, JsonOption, print_json, spare_cpu
from feedctl.errors import BadValueError

DEFAULT_DAYS = 30
DATES = ["%Y-%m-%d", "%Y/%m/%d"]


def report(
    tank: AnyTank = None,
    first: Annotated[
        datetime | None,
        typer.Option("--from", formats=DATES, help=f"The first day; {DEFAULT_DAYS} days by default."),
    ] = None,
    last: Annotated[
        datetime | None, typer.Option("--to", formats=DATES, help="The last day; today by default.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A name that ends in .html or .csv.")
    ] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    by: Annotated[
        By, typer.Option(help="What a row of CSV or JSON stands for; `all` is a day, tank and feed.")
    ] = By.ALL,
    config: ConfigOption = DEFAULT_CONFIG,
    json: JsonOption = False,
) -> None:
    """Report feed, cost, appetite, growth, feed conversion and missed meals, as one HTML file or as CSV."""
    spare_cpu()

    from feedctl.analysis.report.figures import build_report
    from feedctl.analysis.report.tables import as_csv, rows_by
    from feedctl.store.settings import load_in_force

    kind = out.suffix.lower() if out else ".csv" if csv else ".json" if json else ".html"
    if out and kind not in (".html", ".htm", ".csv"):
        raise BadValueError(f"{out}: a report's name must end in .html or .csv")
    if (csv and kind != ".csv") or (json and kind != ".json"):
        raise BadValueError("choose one of --out FILE, --csv and --json")
    farm = load_in_force(config)
    end = (last or datetime.now(farm.timezone)).date()
    start = first.date() if first else end - timedelta(min(DEFAULT_DAYS, end.toordinal()) - 1)
    figures = build_report(farm, start, end, tank)
    if json:
        print_json(rows_by(by, figures))
        return
    if not any(one.lines for one in figures.tanks):
        raise BadValueError(
            f"no meal is recorded from {start} to {end}; choose other days with --from and --to"
        )
    if kind == ".csv":
        text = as_csv(rows_by(by, figures))
    else:
        from feedctl.analysis.report.document import as_html

        text, out = as_html(figures), out or Path(f"feedctl-{start}-to-{end}.html")
    if out is None:
        print(text, end="")
    else:
        # Excel takes a CSV file for UTF-8 only by its byte order mark.
        out.write_text(text, "utf-8-sig" if kind == ".csv" else "utf-8", newline="")
        print(f"Wrote {out}")
