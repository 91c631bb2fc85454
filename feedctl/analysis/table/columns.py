"""A table in memory. Its cells stay text until a caller says what they are."""

import unicodedata
from array import array
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from feedctl.analysis.options import Asker, Decimal, Doubt
from feedctl.analysis.table.cells import Numeral, Unit, is_blank, key, listing, read_cell
from feedctl.errors import BadValueError

BLOCK_ROWS = 5000
UNSCALED = Unit()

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

    def names(self) -> list[str]:
        """Labels or groups. Cells that differ only in case, spacing or Unicode form take the first's spelling."""
        first: dict[str, str] = {}
        tidy = (" ".join(unicodedata.normalize("NFC", cell).split()) for cell in self.text())
        return [first.setdefault(unicodedata.normalize("NFKC", name).casefold(), name) for name in tidy]

    def cell(self, row: int) -> str:
        return self.blocks[row // BLOCK_ROWS].split("\0")[row % BLOCK_ROWS].strip()

    def sample(self, count: int = 50) -> list[str]:
        """The first cells that are not blank."""
        filled = (cell.strip() for cells in self.cells() for cell in filter(None, cells))
        return list(islice((cell for cell in filled if not is_blank(cell)), count))

    def numbers(self, bare: Unit = UNSCALED, units: Mapping[str, Unit] | None = None) -> Floats:
        """The values, with NaN for a blank. Other text is an error."""
        values = self.readings(bare, units)
        if np.isinf(values).any():
            row = int(np.isinf(values).argmax())
            raise BadValueError(f"{self.table.where(row)}: {self.name} is {self.cell(row)!r}, not a number.")
        return values

    def readings(self, bare: Unit = UNSCALED, units: Mapping[str, Unit] | None = None) -> Floats:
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
        cause = (
            f"{table.where(doubt)}: {self.name} {self.cell(doubt)!r} may hold a decimal mark or a thousands "
            "mark."
        )
        advice = "Say which is the decimal mark: --decimal point or --decimal comma."
        table.decimal = Decimal(
            table.asker.settle(Doubt(cause, advice, "Which is the decimal mark?", list(Decimal)))
        )
        return table.decimal


@dataclass(eq=False)
class Table:
    source: str
    header: list[str]
    separator: str
    decimal: Decimal | None  # as the user gave it
    decimals_seen: frozenset[Decimal]
    asker: Asker
    columns: list[Column] = field(default_factory=list)
    lines: "array[int]" = field(default_factory=lambda: array("i"))
    row_hashes: "array[int]" = field(default_factory=lambda: array("q"))  # of all cells, kept or not
    totals: list[int] = field(default_factory=list)  # the rows that call themselves a total

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def column_names(self) -> str:
        return f"Its columns are: {listing(self.header, 30)}."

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
        raise BadValueError(f"{self.source} has no column {name!r}. {self.column_names}")
