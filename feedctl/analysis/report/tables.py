"""The report as rows, for CSV and JSON."""

import csv
import io

from feedctl.analysis.report import By
from feedctl.analysis.report.figures import Amounts, Report, TankFigures, totals_by
from feedctl.store.stock import batch_view, growth_view
from feedctl.store.views import rounded

Row = dict[str, str | float | None]

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def amounts_row(amounts: Amounts) -> Row:
    return {
        "feed_g": rounded(amounts.feed_g),
        "by_hand_g": rounded(amounts.by_hand_g),
        "cost": rounded(amounts.cost, 4),
        "meals": amounts.meals,
        "missed": amounts.missed,
        "appetite_pct": rounded(amounts.appetite_pct),
    }


def _tank_row(tank: TankFigures) -> Row:
    return {
        "tank": tank.name,
        **amounts_row(tank.amounts),
        "last_week_appetite_pct": rounded(tank.recent.appetite_pct),
        "fish_count": tank.fish_count,
        "deaths": tank.deaths,
        "last_weighed_g": rounded(tank.last_weighed_g),
        **growth_view(tank.growth_pct_per_day, tank.conversion),
    }


def rows_by(by: By, report: Report) -> list[Row]:
    if by is By.TANK:
        return [_tank_row(tank) for tank in report.tanks]
    if by is By.BATCH:
        return [batch_view(batch) for batch in report.batches]
    if by is By.ALL:
        return [
            {"date": one.day.isoformat(), "tank": one.tank, "feed": one.feed}
            | amounts_row(one.amounts)
            | {"notes": " | ".join(one.notes)}
            for one in report.lines
        ]
    groups = totals_by(lambda line: line.feed if by is By.FEED else line.day.isoformat(), report.lines)
    return [{"feed" if by is By.FEED else "date": key} | amounts_row(one) for key, one in groups.items()]


def as_csv(rows: list[Row]) -> str:
    """Text is quoted, and text that a spreadsheet would run as a formula is led by an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(rows[:1])
    for row in rows:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
            for cell in row.values()
        )
    return text.getvalue()
