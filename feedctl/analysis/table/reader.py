"""From a file to a table: which sheet, which row is the header, and which rows hold data."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from feedctl.analysis.options import NOBODY, Asker, Decimal, Doubt
from feedctl.analysis.table.cells import LONGEST_NAME, Numeral, is_blank, key, listing
from feedctl.analysis.table.columns import BLOCK_ROWS, Column, Table
from feedctl.analysis.table.rows import Sheet, read_sheets
from feedctl.errors import BadValueError

HEAD_ROWS = 100  # the header is looked for among this many
MAX_COLUMNS = 1000
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d")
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
    """Reads a CSV file or a workbook, and keeps the columns that are `known`."""
    return read_head(path, known, sheet=sheet, decimal=decimal).table(None if keep_unknown else known)


def read_head(
    path: Path,
    known: Callable[[str], bool],
    *,
    sheet: str | None = None,
    decimal: Decimal | None = None,
    asker: Asker = NOBODY,
) -> "Head":
    """Finds the table. Its header is the early row with the most names that are `known`."""
    sheets = read_sheets(path, sheet)
    if sheet is not None and any(s.name for s in sheets):
        names = [s.name for s in sheets]
        if not (sheets := [s for s in sheets if s.name.casefold() == sheet.casefold()]):
            raise BadValueError(f"{path} has no sheet {sheet!r}. Give --sheet one of: {listing(names)}.")
    heads = [Head(str(path), s, *top, decimal, asker) for s in sheets if (top := _from_header(s, known))]
    if not heads:
        raise BadValueError(f"{path} is empty.")
    # A cover sheet may hold one known word, such as "Date"; a table has more.
    rivals = [head for head in heads if head.score >= 2] or [max(heads, key=lambda head: head.score)]
    if len(rivals) == 1:
        return rivals[0]
    names = [head.sheet.name for head in rivals]
    cause, advice = f"{path} has a table on several sheets.", f"Give --sheet one of: {listing(names)}."
    return rivals[names.index(asker.settle(Doubt(cause, advice, "Which sheet?", names, lasting=False)))]


def _from_header(sheet: Sheet, known: Callable[[str], bool]) -> tuple[list[list[str]], int, int] | None:
    """The first rows from the header down, the header's line, and how many of its names are known."""
    rows = list(islice(sheet.rows, HEAD_ROWS))
    filled = {
        index: cells for index, row in enumerate(rows) if (cells := [c.strip() for c in row if c.strip()])
    }
    if not filled:
        return None
    widest = max(filled, key=lambda index: len(filled[index]))
    if len(filled[widest]) > MAX_COLUMNS:
        raise BadValueError(
            f"{sheet.place}, line {widest + 1} is over the limit of {MAX_COLUMNS:,} columns. Delete those "
            "that feedctl does not need."
        )

    def score(cells: list[str]) -> int:
        """A date counts against a row: rows of data may hold known words too."""
        names = {cell for cell in cells if len(cell) <= LONGEST_NAME and not cell[0].isdigit()}
        return sum(map(known, names)) - any(map(_DATE.match, cells))

    scores = {index: score(cells) for index, cells in filled.items()}
    best = max(scores, key=scores.__getitem__)
    if scores[best] <= 0:  # with no known name, the header is the first row that is more than a title
        best = next(index for index, cells in filled.items() if len(cells) >= min(2, len(filled[widest])))
    # A name in a cell that is merged down into the header stands in the row above.
    for index, name in enumerate(rows[best - 1][: len(rows[best])] if best else ()):
        if not rows[best][index].strip() and known(name[:LONGEST_NAME]):
            rows[best][index] = name
    return rows[best:], best + 1, scores[best]


def _units_row(early: list[list[str]]) -> list[str]:
    """The row under the header, if it has words where the next rows have numbers."""
    if not early or any(re.match(r"\s*[+-]?\d", cell) for cell in early[0]):
        return []
    pairs = (pair for below in early[1:3] for pair in zip(early[0], below, strict=False))
    return early[0] if any(not is_blank(cell) and Numeral.of(under) for cell, under in pairs) else []


@dataclass(frozen=True)
class Head:
    """The start of a sheet, from its header down."""

    source: str
    sheet: Sheet
    rows: list[list[str]]
    line: int
    score: int
    decimal: Decimal | None
    asker: Asker

    def preview(self) -> Table:
        """Every column of the first rows, for deciding which to keep."""
        return self._fill(None, ())

    def table(self, keep: Callable[[str], bool] | None) -> Table:
        """Reads the rest of the sheet, so it can be called once."""
        table = self._fill(keep, self.sheet.rows)
        if not table.lines:
            raise BadValueError(f"{self.source} has no rows under its header ({listing(table.header)}).")
        return table

    def _fill(self, keep: Callable[[str], bool] | None, rest: Iterable[list[str]]) -> Table:
        header, *early = self.rows
        width, units = len(header), _units_row(early)
        numerals = (Numeral.of(cell) for cell in {cell for row in early for cell in row})
        seen = frozenset(n.decimal for n in numerals if n and n.decimal and len(n.unit) < 5)
        names = [" ".join(name.split())[:LONGEST_NAME] for name in header]
        table = Table(self.source, names, self.sheet.separator, self.decimal, seen, self.asker)
        kept = [index for index, name in enumerate(names) if name and (keep is None or keep(name))]
        table.columns = [Column(table, names[i], units[i].strip() if i < len(units) else "") for i in kept]

        def data_rows() -> Iterator[list[str]]:
            for line, row in enumerate(chain(early, rest), self.line + 1):
                # Files that were joined end to end repeat their header.
                if not any(map(str.strip, row)) or row in (header, units):
                    continue
                if len(row) != width:
                    if self.sheet.separator and any(map(Numeral.of, filter(None, row[width:]))):
                        raise BadValueError(
                            f"{self.source}, line {line} has {len(row)} cells under {width} names. Mend that "
                            "line; if its numbers hold commas, save the file with semicolons or as xlsx."
                        )
                    row = (row + [""] * width)[:width]
                if not TOTALS.isdisjoint(row):
                    table.totals.append(len(table))
                table.lines.append(line)
                table.row_hashes.append(hash(tuple(row)))
                yield [row[index] for index in kept]

        rows = data_rows()
        while block := list(islice(rows, BLOCK_ROWS)):
            for column, cells in zip(table.columns, zip(*block, strict=True), strict=True):
                column.blocks.append("\0".join(cells))
        return table
