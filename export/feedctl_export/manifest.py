"""The CSV manifest that every trainer takes. A row has files, a label, a group and covariates."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from feedctl.analysis.table import named, read_table
from feedctl.analysis.table.rows import WORKBOOKS
from feedctl.errors import BadValueError
from feedctl_export.splits import PARTS, SPELLINGS


@dataclass(frozen=True)
class Row:
    files: Mapping[str, Path]  # by column; a blank cell is left out
    label: str
    named_group: str
    covariates: Mapping[str, float]  # a blank cell is left out
    part: str | None  # from the `split` column

    @property
    def group(self) -> str:
        """Without a name, a row is a group of its own."""
        return self.named_group or str(next(iter(self.files.values())))


def read_manifest(path: Path, files: Sequence[str] = ("file",), covariates: Sequence[str] = ()) -> list[Row]:
    """Paths are relative to the manifest."""
    table = read_table(path, named(*files, "label", "group", "split", *covariates), keep_unknown=True)
    if all(table.find(name) is None for name in files):
        raise BadValueError(
            f"{path} is not a manifest: it has no column {' or '.join(files)}. Give a manifest, or a folder."
        )

    def names(name: str) -> list[str]:
        column = table.find(name)
        return [""] * len(table) if column is None else column.names()

    paths = {name: column.text() for name in files if (column := table.find(name)) is not None}
    numbers = {name: column.numbers() for name in covariates if (column := table.find(name)) is not None}
    labels, groups, parts = names("label"), names("group"), [each.lower() for each in names("split")]
    rows, has_split = [], any(parts)
    for index in range(len(table)):
        own = {
            name: path.parent / cells[index].replace("\\", "/")
            for name, cells in paths.items()
            if cells[index]
        }
        if not own:
            raise BadValueError(f"{table.where(index)} names no file in a column {' or '.join(files)}.")
        if has_split and parts[index] not in SPELLINGS:
            raise BadValueError(
                f"{table.where(index)}: give split as {', '.join(PARTS)}, on every row or none."
            )
        values = {name: float(each[index]) for name, each in numbers.items() if not math.isnan(each[index])}
        rows.append(Row(own, labels[index], groups[index], values, SPELLINGS.get(parts[index])))
    scored = {row.group for row in rows if row.part == "test"}
    if both := sorted(scored.intersection(row.group for row in rows if row.part != "test")):
        print(
            f"The group {both[0]!r} is in `test` and outside it, which may flatter the score.",
            file=sys.stderr,
        )
    return rows


def list_files(path: Path, covariates: Sequence[str] = ()) -> list[Row]:
    """The tables under a folder, each a group of its own, or the rows of a manifest."""
    if not path.is_dir():
        return read_manifest(path, covariates=covariates)
    tables = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in (".csv", ".tsv", ".txt", *WORKBOOKS)
        and not file.name.lower().startswith((".", "~$", "readme"))
    ]
    if not tables:
        raise BadValueError(f"{path} holds no .csv or .xlsx files.")
    return [Row({"file": file}, "", str(file.relative_to(path)), {}, None) for file in tables]
