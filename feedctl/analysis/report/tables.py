"""The report as rows, for CSV and JSON."""

import io

from feedctl.analysis.report import By
from feedctl.analysis.report.figures import SHOWN_WATER, Amounts, Report, TankFigures, totals_by
from feedctl.store.books.medicine import withdrawal_view
from feedctl.store.books.stock import batch_view, growth_view
from feedctl.store.history.meal_rows import as_text
from feedctl.store.history.tidy import write_csv
from feedctl.store.views import rounded

Row = dict[str, str | float | None]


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
        **{quantity.value: rounded(tank.mean_of(quantity), 2) for quantity in SHOWN_WATER},
        **withdrawal_view(tank.withdrawals),
    }


def rows_by(by: By, report: Report) -> list[Row]:
    if by is By.TANK:
        return [_tank_row(tank) for tank in report.tanks]
    if by is By.BATCH:
        return [batch_view(batch) for batch in report.batches]
    if by is By.ALL:
        water = {tank.name: tank.water for tank in report.tanks}
        return [
            {"date": one.day.isoformat(), "tank": one.tank, "feed": one.feed}
            | amounts_row(one.amounts)
            | {"notes": one.notes}
            | {q.value: rounded(water[one.tank].get(one.day, {}).get(q), 2) for q in SHOWN_WATER}
            for one in report.lines
        ]
    groups = totals_by(lambda line: line.feed if by is By.FEED else line.day.isoformat(), report.lines)
    return [{"feed" if by is By.FEED else "date": key} | amounts_row(one) for key, one in groups.items()]


def as_csv(rows: list[Row]) -> str:
    text = io.StringIO()
    cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row.values()] for row in rows)
    write_csv(text, [*map(list, rows[:1]), *cells])
    return text.getvalue()
