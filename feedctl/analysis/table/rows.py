"""A CSV file or a workbook as rows of text."""

import csv
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from feedctl.errors import BadValueError

MAX_FILE_MB = 256
MAX_ROWS = 2_000_000
MAX_UNPACKED_MB = 400  # a workbook is held in memory whole, and its file size says little about that
WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252"]


@dataclass(frozen=True)
class Sheet:
    name: str  # empty for a CSV file
    rows: Iterator[list[str]]
    separator: str = ""


def read_sheets(path: Path) -> list[Sheet]:
    """The file's visible sheets. None is read until its rows are asked for."""
    if not path.is_file():
        raise BadValueError(f"{path} is not a file. Give the path of a CSV or xlsx file.")
    if path.stat().st_size > MAX_FILE_MB * 1e6:
        raise BadValueError(f"{path} is over the limit of {MAX_FILE_MB} MB. Split it, say by month.")
    return _workbook(path) if path.suffix.lower() in WORKBOOKS else [_text(path)]


def _text(path: Path) -> Sheet:
    import chardet
    import clevercsv

    with path.open("rb") as file:
        head = file.read(200_000)
        lines = head.count(b"\n") + sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))
    if lines > MAX_ROWS + 100:  # with room for a title and a header
        raise BadValueError(f"{path} is over the limit of {MAX_ROWS:,} rows. Split it, say by month.")
    encoding = chardet.detect(head, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise BadValueError(f"{path} is not a text file. Save it as CSV, or as a workbook named *.xlsx.")

    def text() -> Iterator[str]:
        with path.open(encoding=encoding, errors="replace") as file:
            # A logger that lost power leaves runs of NUL.
            yield from (line.replace("\0", "") for line in file)

    sample = "".join(line[:2000] for _, line in zip(range(60), text(), strict=False))
    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    except clevercsv.Error:
        dialect = None
    if dialect is None:
        raise BadValueError(f"{path}: cannot tell what separates the columns. Save it as CSV or xlsx.")
    separator = dialect.delimiter or ","  # a single column has none

    def rows() -> Iterator[list[str]]:
        reader = csv.reader(text(), delimiter=separator, skipinitialspace=True, strict=True)
        line = 0
        try:
            for row in reader:
                line = reader.line_num
                yield row
        except csv.Error as error:
            raise BadValueError(f'{path}, line {line + 1}: {error}. Look for a stray " there.') from None

    return Sheet("", rows(), separator)


def _workbook(path: Path) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    def unreadable(error: Exception) -> BadValueError:
        return BadValueError(f"{path} is not a readable workbook ({error}). Save it again as xlsx or CSV.")

    def rows(name: str) -> Iterator[list[str]]:
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.start is not None:
                yield from ([_cell_text(cell) for cell in row] for row in sheet.iter_rows())
        except CalamineError as error:
            raise unreadable(error) from None

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MB * 1e6:
                    raise BadValueError(
                        f"{path} unpacks to over the limit of {MAX_UNPACKED_MB} MB. Save it as CSV."
                    )
        book = CalamineWorkbook.from_path(path)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise unreadable(error) from None
    return [
        Sheet(s.name, rows(s.name)) for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible
    ]


def _cell_text(cell: object) -> str:
    text = str(cell)
    if not isinstance(cell, float):
        return text
    # A numeric cell is never in doubt, so 1.234 must not look as if it might mean 1234.
    return text + "0" if text[-4:-3] == "." and "e" not in text else text.removesuffix(".0")
