"""The report as one HTML file that needs nothing beside it."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

from feedctl.analysis.report.figures import SHOWN_WATER, Amounts, Report, TankFigures, total, totals_by
from feedctl.analysis.report.plots import draw
from feedctl.control.books.withdrawal import words_of
from feedctl.control.ration.batches import Batch

MAX_LISTED = 500
STYLE = """
body { max-width: 1000px; margin: 40px auto; padding: 0 20px; color: #12292c }
html { font: 16px/1.45 Inter, system-ui, sans-serif }
h1 { margin: 0; letter-spacing: -0.02em } h2, summary { margin: 36px 0 8px; font-size: 1.2em; font-weight: 700 }
p, th, dt { color: #4f676a } p { margin: 6px 0 } img { width: 100%; margin-top: 16px }
dl { display: flex; flex-wrap: wrap; gap: 12px; margin: 24px 0 0 }
dl div { flex: 1 0 140px; padding: 14px 18px; border-radius: 14px; background: #eef3f2 }
dd { margin: 0; font-size: 1.6em; font-weight: 700 }
section { overflow-x: auto } table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 6px 14px 6px 0; border-bottom: 1px solid #dbe5e4; text-align: right; vertical-align: top }
th { font-size: 0.85em; vertical-align: bottom } .words * , tr > :first-child { text-align: left }
td:first-child { white-space: nowrap }
"""
AMOUNTS = ["Feed, kg", "By hand, kg", "Cost", "Meals", "Missed", "Appetite, %"]
CONVERSION = ["Growth, % a day", "Gain, kg", "Feed conversion", "Over"]
GROWTH = ["Tank", "Fish", "Deaths", "Last weighed, g", *CONVERSION]
BATCHES = ["Batch", "Stocked", "Fish", "Deaths", "Harvested, kg", "Feed, kg", *CONVERSION]


def _figure(value: float | None, digits: int = 0) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"


def _amounts(one: Amounts) -> list[str]:
    fed = [_figure(value, 2) for value in (one.feed_g / 1000, one.by_hand_g / 1000, one.cost)]
    return [*fed, *map(_figure, (one.meals, one.missed, one.appetite_pct))]


def _table(header: Sequence[str], rows: Iterable[Sequence[object]], style: str = "figures") -> str:
    """All text goes into the file through here, or through `escape`."""

    def row(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>\n"

    body = "".join(row("td", cells) for cells in rows)
    return f'<section><table class="{style}">{row("th", header)}{body}</table></section>'


def _listing(title: str, header: Sequence[str], rows: list[tuple[str, str, str]]) -> list[str]:
    if not rows:
        return []
    cut = [f"<p>The latest {MAX_LISTED} of {len(rows):,}.</p>"] if len(rows) > MAX_LISTED else []
    return [f"<h2>{title}</h2>", *cut, _table(header, sorted(rows)[-MAX_LISTED:], "words")]


def _headline(report: Report, whole: Amounts) -> str:
    known = [tank.conversion for tank in report.tanks if tank.conversion]
    gain_g = sum(one.gain_g for one in known)
    tiles = {
        "Feed, kg": _figure(whole.feed_g / 1000, 1),
        "Cost": _figure(whole.cost, 2),
        "Feed conversion": _figure(sum(one.feed_g for one in known) / gain_g if gain_g > 0 else None, 2),
        "Meals": _figure(whole.meals),
        "Missed": _figure(whole.missed),
    }
    return (
        "<dl>" + "".join(f"<div><dt>{name}</dt><dd>{one}</dd></div>" for name, one in tiles.items()) + "</dl>"
    )


def _feeding(tank: TankFigures) -> list[str]:
    water = (_figure(tank.mean_of(quantity), 1) for quantity in SHOWN_WATER)
    return [tank.name, *_amounts(tank.amounts), _figure(tank.recent.appetite_pct), *water]


def _growth(tank: TankFigures) -> list[str]:
    return [tank.name, *map(_figure, (tank.fish_count, tank.deaths, tank.last_weighed_g)), *_conversion(tank)]


def _batch(batch: Batch) -> list[str]:
    counts = (fish.number for fish in (batch.stocked, batch.standing, batch.died))
    masses = (_figure(grams / 1000, 1) for grams in (batch.harvested.mass_g, batch.feed_g))
    return [batch.name, *map(_figure, counts), *masses, *_conversion(batch)]


def _conversion(fish: TankFigures | Batch) -> list[str]:
    span = fish.conversion
    return [
        _figure(fish.growth_pct_per_day, 2),
        _figure(span.gain_g / 1000 if span else None, 1),
        _figure(span.ratio if span else None, 2),
        f"{span.first} to {span.last}" if span else "–",
    ]


def as_html(report: Report) -> str:
    lines, tanks = report.lines, report.tanks
    whole = total(lines)
    title = escape(f"Feeding at {report.unit}")
    missed = [
        (
            f"{meal.slot_day or meal.day} {str(meal.slot or '')[:5]}",
            tank.name,
            f"{meal.reason.words} {meal.note}",
        )
        for tank in tanks
        for meal in tank.missed
        if meal.reason
    ]
    notes = [(str(day), tank.name, note) for tank in tanks for day, note in tank.notes]
    notes += [(str(day), "The farm", note) for day, note in report.notes]
    withheld = [
        (str(report.last), tank.name, words_of(tank.withdrawals)) for tank in tanks if tank.withdrawals
    ]
    by_feed, by_day = totals_by(lambda line: line.feed, lines), totals_by(lambda line: line.day, lines)
    unpriced = (
        f"{(whole.feed_g - whole.priced_g) / 1000:,.2f} kg has no price, so a cost that needs it is left out."
    )
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{STYLE}</style>",
        f"<h1>{title}</h1><p>{report.first} to {report.last}</p>",
        _headline(report, whole),
        f"<p>{unpriced} Give each [feeds] section its price_per_kg.</p>" if whole.cost is None else "",
        *_listing("In withdrawal", ["On", "Tank", "Medicine"], withheld),
        '<img alt="Feed each day, appetite, water and weight" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(draw(report)).decode()}">',
        "<h2>By tank</h2><p>Appetite is what the fish took, as a share of the ration, in meals that they ended.</p>",
        _table(
            ["Tank", *AMOUNTS, "In the last week, %", "Mean water, °C", "Mean oxygen, mg/L"],
            map(_feeding, tanks),
        ),
        "<h2>Growth and feed conversion</h2><p>Feed given over weight gained, between weighings. "
        "Fish that were harvested or moved count as gain, and those that died do not.</p>",
        _table(GROWTH, map(_growth, tanks)),
        "<h2>By batch</h2><p>From its stocking, in every tank that it has been in.</p>",
        _table(BATCHES, map(_batch, report.batches)),
        "<h2>By feed</h2>",
        _table(["Feed", *AMOUNTS], ([name, *_amounts(one)] for name, one in by_feed.items())),
        *_listing("Missed meals", ["Due", "Tank", "Why"], missed),
        *_listing("Notes and treatments", ["Date", "Tank", "Note"], notes),
        f"<details{' open' * (len(by_day) <= 31)}><summary>By day</summary>",
        _table(["Date", *AMOUNTS], ([day, *_amounts(one)] for day, one in by_day.items())),
        "</details></html>\n",
    ]
    return "\n".join(parts)
