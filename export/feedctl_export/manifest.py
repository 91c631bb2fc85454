"""The CSV manifest that every trainer takes. A row has files, a label, a group and covariates."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from feedctl.analysis.table import named, read_table
from feedctl.errors import BadValueError
from feedctl_export.splits import PARTS

_SPELLINGS = {"training": "train", "val": "validation", "valid": "validation", "testing": "test"}


@dataclass(frozen=True)
class Row:
    files: Mapping[str, Path]  # by column; a blank cell is left out
    label: str
    group: str
    covariates: Mapping[str, float]  # a blank cell is left out
    part: str | None  # from the `split` column


def read_manifest(path: Path, files: Sequence[str] = ("file",), covariates: Sequence[str] = ()) -> list[Row]:
    """Paths are relative to the manifest. Without a `group`, a row is a group of its own."""
    table = read_table(path, named(*files, "label", "group", "split", *covariates), keep_unknown=True)
    if all(table.find(name) is None for name in files):
        raise BadValueError(
            f"{path} is not a manifest: it has no column {' or '.join(files)}. Give a manifest, or a folder."
        )

    def texts(name: str) -> list[str]:
        column = table.find(name)
        return [""] * len(table) if column is None else [cell.strip() for cell in column.text()]

    paths = {name: texts(name) for name in files}
    numbers = {name: column.numbers() for name in covariates if (column := table.find(name)) is not None}
    labels, groups, parts = texts("label"), texts("group"), [each.lower() for each in texts("split")]
    rows, has_split = [], any(parts)
    for index in range(len(table)):
        own = {
            name: path.parent / cells[index].replace("\\", "/")
            for name, cells in paths.items()
            if cells[index]
        }
        if not own:
            raise BadValueError(f"{table.where(index)} names no file in a column {' or '.join(files)}.")
        part = _SPELLINGS.get(parts[index], parts[index]) if has_split else None
        if part not in (None, *PARTS):
            raise BadValueError(f"{table.where(index)}: split is {part!r}. Use {', '.join(PARTS)}.")
        values = {name: float(each[index]) for name, each in numbers.items() if not math.isnan(each[index])}
        group = groups[index] or str(next(iter(own.values())))
        rows.append(Row(own, labels[index], group, values, part))
    if not rows:
        raise BadValueError(f"{path} has a header and no rows.")
    return rows


def list_files(path: Path, covariates: Sequence[str] = ()) -> list[Row]:
    """The tables under a folder, each a group of its own, or the rows of a manifest."""
    if not path.is_dir():
        return read_manifest(path, covariates=covariates)
    tables = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx") and not file.name.startswith((".", "~$"))
    ]
    if not tables:
        raise BadValueError(f"{path} holds no .csv or .xlsx files.")
    return [Row({"file": file}, "", str(file.relative_to(path)), {}, None) for file in tables]
