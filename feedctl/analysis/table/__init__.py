"""The one reader of users' tables. It finds the header, and keeps cells as text until their type is known."""

import re
from array import array
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from feedctl.analysis.table.cells import Decimal, Numeral, Unit, is_blank, key, read_cell
from feedctl.analysis.table.rows import Sheet, read_sheets
from feedctl.errors import BadValueError

HEAD_ROWS = 100  # the header is looked for among this many
BLOCK_ROWS = 5000
AS_WRITTEN = Unit()

Floats = NDArray[np.float64]


@dataclass(eq=False)
class Column:
    table: "Table"
    name: str
    unit: str  # from a row of units under the header
    blocks: list[str] = field(default_factory=list)  # cells joined by NUL: a tenth of the memory of a list

    def cells(self) -> Iterator[list[str]]:
        """The raw cells, a block at a time."""
        return (block.split("\0") for block in self.blocks)

    def text(self) -> list[str]:
        return [cell.strip() for cells in self.cells() for cell in cells]

    def cell(self, row: int) -> str:
        return self.blocks[row // BLOCK_ROWS].split("\0")[row % BLOCK_ROWS].strip()

    def sample(self, count: int = 50) -> list[str]:
        """The first cells that are not blank."""
        filled = (cell.strip() for cells in self.cells() for cell in filter(None, cells))
        return list(islice((cell for cell in filled if not is_blank(cell)), count))

    def numbers(self, bare: Unit = AS_WRITTEN, units: Mapping[str, Unit] | None = None) -> Floats:
        """The values, with NaN for a blank. Other text is an error."""
        values = self.readings(bare, units)
        if np.isinf(values).any():
            row = int(np.isinf(values).argmax())
            raise BadValueError(f"{self.table.where(row)}: {self.name} is {self.cell(row)!r}, not a number.")
        return values

    def readings(self, bare: Unit = AS_WRITTEN, units: Mapping[str, Unit] | None = None) -> Floats:
        """The values, with NaN for a blank and infinity for other text, which loggers write for a fault."""
        decimal = self._decimal()

        def read(block: str) -> Floats:
            if decimal is Decimal.POINT or "." not in block:
                plain = (block if decimal is Decimal.POINT else block.replace(",", ".")).split("\0")
                with suppress(ValueError):  # most blocks hold nothing but plain numbers
                    return np.array([cell or "nan" for cell in plain], np.float64) * bare.scale + bare.offset
            cells = block.split("\0")
            values = {cell: read_cell(cell, decimal, bare, units or {}) for cell in set(cells)}
            return np.array([values[cell] for cell in cells], np.float64)

        with np.errstate(over="ignore", invalid="ignore"):
            return np.concatenate([read(block) for block in self.blocks])

    def _decimal(self) -> Decimal:
        """How to read 1,234 or 1.234 here: as the rest of the column does, or else the rest of the table."""
        table = self.table
        if table.decimal:
            return table.decimal
        commas_likely = table.separator == ";" or Decimal.COMMA in table.decimals_seen
        if not commas_likely and not any("," in block for block in self.blocks):
            return Decimal.POINT
        doubt = None
        for start, cells in enumerate(self.cells()):
            marked = dict.fromkeys(cell for cell in cells if "," in cell or "." in cell)
            numerals = {cell: n for cell in marked if (n := Numeral.of(cell))}
            proofs = [n.decimal for n in numerals.values() if n.decimal]
            if proofs:
                return max(Decimal, key=proofs.count)
            if doubt is None and (cell := next((c for c, n in numerals.items() if n.in_doubt), None)):
                doubt = start * BLOCK_ROWS + cells.index(cell)
        if doubt is None:
            return Decimal.POINT
        if len(table.decimals_seen) == 1:
            return next(iter(table.decimals_seen))
        raise BadValueError(
            f"{table.where(doubt)}: {self.name} {self.cell(doubt)!r} may hold a decimal mark or a thousands "
            "mark. Say which is the decimal mark: --decimal point or --decimal comma."
        )


@dataclass(eq=False)
class Table:
    source: str
    header: list[str]
    separator: str
    decimal: Decimal | None  # as the user gave it
    decimals_seen: frozenset[Decimal]
    columns: list[Column] = field(default_factory=list)
    lines: "array[int]" = field(default_factory=lambda: array("i"))
    row_hashes: "array[int]" = field(default_factory=lambda: array("q"))  # of all cells, kept or not

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        return f"{self.source}, line {self.lines[row]}"

    def find(self, name: str) -> Column | None:
        found = [column for column in self.columns if key(column.name) == key(name)]
        if len(found) > 1:
            raise BadValueError(f"{self.source} has {len(found)} columns named {name!r}. Rename all but one.")
        return found[0] if found else None

    def require(self, name: str) -> Column:
        if column := self.find(name):
            return column
        raise BadValueError(f"{self.source} has no column {name!r}. Its columns are: {listing(self.header)}.")


def listing(names: list[str], most: int = 12) -> str:
    """Names from a file, short and printable enough for a message."""
    shown = [re.sub(r"[\x00-\x1f\x7f]", " ", name)[:40] for name in names if name]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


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


__all__ = ["Column", "Decimal", "Floats", "Table", "Unit", "key", "listing", "named", "read_table"]
