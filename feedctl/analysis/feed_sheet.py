"""Reads a feed maker's table: weights down and temperatures across, the other way round, or a row a figure."""

import json
import math
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from feedctl.analysis.options import NOBODY, Decimal
from feedctl.analysis.table import Column, Head, Table, Unit, key, listing
from feedctl.analysis.table.cells import Numeral
from feedctl.analysis.table.reader import HEAD_ROWS
from feedctl.analysis.table.rows import read_sheets
from feedctl.control.quantities import Quantity
from feedctl.control.ration.feed_table import MAX_PERCENT, MAX_POINTS, FeedTable
from feedctl.errors import BadValueError, FeedctlError

WEIGHT_UNITS = {"g": Unit(), "gr": Unit(), "克": Unit(), "kg": Unit(1000), "lb": Unit(453.59237)}
TEMP_UNITS = {"c": Unit(), "f": Unit(5 / 9, -160 / 9)}
LIGHTEST_G, MAX_TEMP_C = 0.001, 45
MOST_IN_FRACTIONS = 0.15  # a table with nothing over this is not in percent

_WEIGHT = re.compile(r"weight|fish size|\bbw\b|体重|规格|\bk?g\b")
_TEMP = re.compile(r"temp|水温|°|\b[cf]\b")
_PERCENT = re.compile(r"%|percent|pct|rate|投喂率|投饵率")
_PELLET = re.compile(r"pellet|\bmm\b|\bcm\b|length|fcr|meals|粒径")
_UPPER_END = re.compile(r"\bto\b|\bmax|^-$")
_NUMBER = r"(\d(?:[\d.,' ]*\d)?(?:e[+-]\d\d)?)\s*(°? ?[cf]|°|kg|gr?|lb|克)?"
_BAND = re.compile(rf"([<>≤≥]=?)?\s*{_NUMBER}(?:\s*(?:[-–—~]|to)\s*{_NUMBER})?\s*(\+)?")

Band = tuple[float, float]  # a single figure is both ends


class Figure(NamedTuple):
    weight_g: Band
    temp_c: Band
    percent: float


def read_feed_table(path: Path, sheet: str | None = None, decimal: Decimal | None = None) -> FeedTable:
    table = _table(path, sheet, decimal)
    if len(table) > MAX_POINTS * MAX_POINTS / 4 or len(table.columns) > MAX_POINTS / 2:
        raise BadValueError(
            f"{path} is too large for a feed table. Keep the one table, on a sheet of its own."
        )
    rows: dict[Band, dict[Band, float]] = defaultdict(dict)
    for weight_g, temp_c, percent in _figures(table):
        if rows[weight_g].setdefault(temp_c, percent) != percent:
            raise BadValueError(
                f"{path} has two figures for {weight_g[0]:g} g at {temp_c[0]:g} °C. Keep one table on the sheet."
            )
    if max((max(row.values()) for row in rows.values()), default=0) <= MOST_IN_FRACTIONS:
        raise BadValueError(
            f"{path} has no percentages over {MOST_IN_FRACTIONS}. Write 2% as 2, not as 0.02."
        )
    curves = {
        band: tuple((temp_c, row[one]) for temp_c, one in _points(list(row), "°C", path))
        for band, row in rows.items()
    }
    return FeedTable(tuple((weight_g, curves[band]) for weight_g, band in _points(list(rows), "g", path)))


def _points(bands: list[Band], unit: str, path: Path) -> list[tuple[float, Band]]:
    for one, other in pairwise(bands := sorted(bands)):
        if other[0] < one[1]:
            raise BadValueError(f"{path}: {one[0]:g}-{one[1]:g} {unit} overlaps the next, from {other[0]:g}.")
    return [(end, band) for band in bands for end in sorted(set(band))]


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text.replace("º", "°")).casefold().replace("_", " ").strip(" '")


def _is_figure(cell: str) -> bool:
    return bool(_BAND.fullmatch(_plain(cell)) or Numeral.of(cell))


def _table(path: Path, name: str | None, decimal: Decimal | None) -> Table:
    """The header is the first row with several numbers or, if that is a row of data, the one before it."""
    sheets = read_sheets(path, name)
    chosen = [one for one in sheets if name is None or one.name.casefold() in (name.casefold(), "")]
    tops = [(sheet, rows) for sheet in chosen if (rows := list(islice(sheet.rows, HEAD_ROWS)))]
    tables = [
        (sheet, rows, found[0])
        for sheet, rows in tops
        if (
            found := [
                i for i, row in enumerate(rows) if sum(bool(_BAND.fullmatch(_plain(c))) for c in row) >= 2
            ]
        )
    ]
    if len(tables) != 1:
        hint = f" Give --sheet one of: {listing([one.name for one in sheets])}." if len(sheets) > 1 else ""
        has = "a table on several sheets" if tables else "no table of feed by weight and temperature"
        raise BadValueError(f"{path} has {has}.{hint}")
    ((sheet, rows, at),) = tables
    above = [index for index in range(at) if any(map(str.strip, rows[index]))][-2:]
    for index in above:  # a row of units may lie between
        under = [cell for name, cell in zip(rows[index], rows[at], strict=False) if name.strip()]
        if len(under) >= 3 and all(map(_is_figure, under)):
            return Head(str(path), sheet, rows[index:], index + 1, 0, decimal, NOBODY).table(None)
    upper = rows[above[-1]] if above else []
    # Words above the header name its blank cells, and may give the unit of its numbers.
    header, across = list(rows[at]), ""
    for index, cell in enumerate(header):
        over = upper[index].strip() if index < len(upper) else ""
        if _BAND.fullmatch(_plain(cell)):
            across = across or over
            header[index] = f"{cell} {_unit_in(across)}" if cell.strip()[-1].isdigit() else cell
        elif len([*filter(str.strip, upper)]) > 1 or not cell.strip():
            header[index] = f"{over} {cell}".strip() or "-"
    return Head(str(path), sheet, [header, *rows[at + 1 :]], at + 1, 0, decimal, NOBODY).table(None)


def _unit_in(name: str, units: dict[str, Unit] = WEIGHT_UNITS | TEMP_UNITS) -> str:
    return next((word for word in re.findall(r"[^\W\d]+", _plain(name)) if word in units), "")


def _figures(table: Table) -> Iterator[Figure]:
    across = [column for column in table.columns if _BAND.fullmatch(_plain(column.name))]
    named = [one for one in table.columns if one not in across and not _PELLET.search(_plain(one.name))]
    named = [one for one in named if any(map(_is_figure, one.sample()))]
    weights = [one for one in named if _WEIGHT.search(_plain(one.name)) and (across or not _is_percent(one))]
    temps = [one for one in named if _TEMP.search(_plain(one.name)) and one not in weights]
    if not across:
        percents = [one for one in named if _is_percent(one)]
        if not (weights and temps and len(percents) == 1):
            raise BadValueError(f"{table.source} needs weight, temperature and percent. {table.column_names}")
        for row, percent in _percents(percents[0]):
            yield Figure(_down(weights, row, WEIGHT_UNITS), _down(temps, row, TEMP_UNITS), percent)
        return
    units = {_unit_in(column.name) for column in across}
    turned = bool(units & WEIGHT_UNITS.keys() or (temps and not weights and not units & TEMP_UNITS.keys()))
    if not named or len(named) > 2 or not (weights or turned or units & TEMP_UNITS.keys()):
        raise BadValueError(
            f"{table.source} needs one column named like `Fish weight, g`. {table.column_names}"
        )
    if len(named) == 2 and not (len(weights) == 2 or _UPPER_END.search(_plain(named[1].name))):
        raise BadValueError(f"{table.source}: column {named[1].name!r} is no weight and no temperature.")
    for column in across:
        where = f"{table.source}, column {column.name!r}"
        head = _band(column.name, "", WEIGHT_UNITS if turned else TEMP_UNITS, where)
        for row, percent in _percents(column):
            side = _down(named, row, TEMP_UNITS if turned else WEIGHT_UNITS)
            yield Figure(head, side, percent) if turned else Figure(side, head, percent)


def _is_percent(column: Column) -> bool:
    return _PERCENT.search(_plain(column.name)) is not None


def _percents(column: Column) -> Iterator[tuple[int, float]]:
    """A blank, or words such as `to appetite`, give no figure."""
    for row, percent in enumerate(column.readings(units={"pct": Unit()}).tolist()):
        if math.isnan(percent) or not re.search(r"\d", cell := column.cell(row)):
            continue
        if not 0 < percent <= MAX_PERCENT:
            raise BadValueError(
                f"{column.table.where(row)}: {cell[:40]!r} is not one percentage over 0 and up to {MAX_PERCENT}. "
                "Leave a cell blank where the maker gives no figure."
            )
        yield row, percent


def _down(columns: list[Column], row: int, units: dict[str, Unit]) -> Band:
    """From one column, or from two that hold the ends of a band."""
    unit = next(filter(None, (_unit_in(f"{one.name} {one.unit}", units) for one in columns)), "")
    cells = [one.cell(row) for one in columns]
    text = "-".join(cells) if all(cells) else f">{cells[0]}" if cells[0] else f"<{cells[-1]}"
    return _band(text, unit, units, columns[0].table.where(row))


def _band(text: str, unit: str, units: dict[str, Unit], where: str) -> Band:
    is_weight = units is WEIGHT_UNITS
    least, most = (LIGHTEST_G, Quantity.WEIGHT.high) if is_weight else (0, MAX_TEMP_C)
    what = "a weight like 50 or 50-100 g" if is_weight else "a temperature like 12 or 12-14 °C"
    error = BadValueError(f"{where}: {text[:40]!r} is not {what}.")
    if not (match := _BAND.fullmatch(_plain(text))):
        raise error
    sign, first, first_unit, second, second_unit, plus = match.groups("")
    ends = []
    for digits, own in ((first, first_unit or second_unit), (second or first, second_unit or first_unit)):
        scale, numeral = units.get(key(own) or unit or next(iter(units))), Numeral.of(digits)
        # 1.000 and 1,000 are both a thousand grams, and both one kilogram.
        comma = ("," in digits) != (scale == Unit() and is_weight and "e" not in digits)
        value = numeral.value(Decimal.COMMA if comma else Decimal.POINT) if numeral else None
        if scale is None or value is None:
            raise error
        ends.append(round(value * scale.scale + scale.offset, 3))
    low, high = ends
    if not 0 <= low <= high <= most or high < least:
        raise error
    if is_weight and (sign or plus):
        low, high = (0, high) if sign[:1] in ("<", "≤") else (low, most)
    return max(low, least), high


if __name__ == "__main__":  # the page reads an uploaded sheet in a process of its own
    try:
        json.dump(read_feed_table(Path(sys.argv[1])).rows, sys.stdout)
    except FeedctlError as error:
        sys.exit(str(error))
