"""From a file to a table: which sheet, which row is the header, and which rows hold data."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from feedctl.analysis.options import Decimal
from feedctl.analysis.table.cells import Numeral, is_blank, key, listing
from feedctl.analysis.table.columns import BLOCK_ROWS, Column, Table
from feedctl.analysis.table.rows import Sheet, read_sheets
from feedctl.errors import BadValueError

HEAD_ROWS = 100  # the header is looked for among this many
_TOTAL_WORDS = ["total", "totals", "subtotal", "daily total", "sum", "合计", "小计", "总计"]
TOTALS = frozenset(
    case(word) + end
    for word in _TOTAL_WORDS
    for case in (str.lower, str.capitalize, str.title, str.upper)
    for end in ("", ":")
)


def named(*names: str) -> Callable[[str], bool]:
    keys = {key(name) for name in names}
    return lambda name: key(name) in keys


def read_table(
    path: Path,
    known: Callable[[str], bool],
    *,
    keep_unknown: bool = False,
    sheet: str | None = None,
    decimal: Decimal | None = None,
) -> Table:
    """Reads a CSV file or a workbook. The header is the early row with the most names that are `known`."""
    sheets = read_sheets(path)
    if sheet is not None and any(s.name for s in sheets):
        names = [s.name for s in sheets]
        if not (sheets := [s for s in sheets if s.name.casefold() == sheet.casefold()]):
            raise BadValueError(f"{path} has no sheet {sheet!r}. Give --sheet one of: {listing(names)}.")
    heads = [head for s in sheets if (head := _Head.of(s, known))]
    if not heads:
        raise BadValueError(f"{path} is empty.")
    # A cover sheet may hold one known word, such as "Date"; a table has more.
    rivals = [head for head in heads if head.score >= 2] or [max(heads, key=lambda head: head.score)]
    if len(rivals) > 1:
        choices = listing([head.sheet.name for head in rivals])
        raise BadValueError(f"{path} has a table on several sheets. Give --sheet one of: {choices}.")
    return _fill(str(path), rivals[0], (lambda _: True) if keep_unknown else known, decimal)


@dataclass(frozen=True)
class _Head:
    """The start of a sheet, from its header down."""

    sheet: Sheet
    rows: list[list[str]]
    line: int
    score: int

    @staticmethod
    def of(sheet: Sheet, known: Callable[[str], bool]) -> "_Head | None":
        rows = list(islice(sheet.rows, HEAD_ROWS))
        filled = [index for index, row in enumerate(rows) if "".join(row).strip()]
        if not filled:
            return None
        scores = {i: sum(known(c) for c in set(rows[i]) if c and not c[0].isdigit()) for i in filled}
        best = max(filled, key=scores.__getitem__)
        # A name in a cell that is merged down into the header stands in the row above.
        for index, name in enumerate(rows[best - 1][: len(rows[best])] if best else ()):
            if not rows[best][index].strip() and known(name):
                rows[best][index] = name
        return _Head(sheet, rows[best:], best + 1, scores[best])


def _is_units_row(row: list[str], below: list[str]) -> bool:
    if any(re.match(r"\s*[+-]?\d", cell) for cell in row):
        return False
    return any(not is_blank(cell) and Numeral.of(under) for cell, under in zip(row, below, strict=False))


def _fill(source: str, head: _Head, keep: Callable[[str], bool], decimal: Decimal | None) -> Table:
    header, *early = head.rows
    width = len(header)
    units = early[0] if len(early) > 1 and _is_units_row(early[0], early[1]) else []
    numerals = (Numeral.of(cell) for cell in {cell for row in early for cell in row})
    seen = frozenset(n.decimal for n in numerals if n and n.decimal and len(n.unit) < 5)
    table = Table(source, [" ".join(name.split()) for name in header], head.sheet.separator, decimal, seen)
    kept = {
        index: Column(table, name, units[index].strip() if index < len(units) else "")
        for index, name in enumerate(table.header)
        if name and keep(name)
    }
    table.columns = list(kept.values())

    def data_rows() -> Iterator[list[str]]:
        for line, row in enumerate(chain(early, head.sheet.rows), head.line + 1):
            # Files that were joined end to end repeat their header.
            if not any(map(str.strip, row)) or row in (header, units):
                continue
            if len(row) != width:
                if any(map(Numeral.of, row[width:])):
                    raise BadValueError(
                        f"{source}, line {line} has {len(row)} cells under {width} names. Mend that line; "
                        "if its numbers hold commas, save the file with semicolons or as xlsx."
                    )
                row = (row + [""] * width)[:width]
            if not TOTALS.isdisjoint(row):
                table.totals.append(len(table))
            table.lines.append(line)
            table.row_hashes.append(hash(tuple(row)))
            yield row

    rows = data_rows()
    while block := list(islice(rows, BLOCK_ROWS)):
        for index, column in kept.items():
            column.blocks.append("\0".join([row[index] for row in block]))
    if not table.lines:
        raise BadValueError(f"{source} has no rows under its header ({listing(table.header)}).")
    return table
