"""A CSV file or a workbook as rows of text."""

import csv
import json
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from feedctl.analysis.table import workbook
from feedctl.errors import BadValueError

MAX_FILE_MB = 256
MAX_ROWS = 2_000_000
MAX_ROW_CHARACTERS = 50_000
MAX_UNPACKED_MB = 400  # a workbook's file size says little about the work of reading it
STREAMED_FROM_MB = 80  # for one sheet of an xlsx file, unpacked. One of that size takes about 150 MB to hold
MAX_WORKBOOK_MEMORY_MB = 1000
SAMPLE_LINES = 120  # for telling the separator: a sonde's notes may take the first 80
WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252"]


@dataclass(frozen=True)
class Sheet:
    place: str  # for a message
    name: str  # empty for a CSV file
    rows: Iterator[list[str]]
    separator: str = ""


def read_sheets(path: Path, wanted: str | None = None) -> list[Sheet]:
    """The file's visible sheets. If one is `wanted`, the others are left empty."""
    if not path.is_file():
        raise BadValueError(f"{path} is not a file. Give the path of a CSV or xlsx file.")
    if path.stat().st_size > MAX_FILE_MB * 1e6:
        raise BadValueError(f"{path} is over the limit of {MAX_FILE_MB} MB. Split it, say by month.")
    return _workbook(path, wanted or "") if path.suffix.lower() in WORKBOOKS else [_text(path)]


def _text(path: Path) -> Sheet:
    import chardet
    import clevercsv

    with path.open("rb") as file:
        head = file.read(200_000)
        blocks = chain([head], iter(lambda: file.read(1 << 20), b""))
        lines = sum(max(block.count(b"\n"), block.count(b"\r")) for block in blocks)
    if lines > MAX_ROWS + 100:  # with room for a title and a header
        raise BadValueError(f"{path} is over the limit of {MAX_ROWS:,} rows. Split it, say by month.")
    encoding = chardet.detect(head, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise BadValueError(f"{path} is not a text file. Save it as CSV, or as a workbook named *.xlsx.")

    def text(row_starts: Callable[[int], bool] = lambda _: True) -> Iterator[str]:
        """The lines. A row may take several, where a quoted cell holds a line break."""
        with path.open(encoding=encoding, errors="replace") as file:
            size = done = 0
            while line := file.readline(MAX_ROW_CHARACTERS + 1):
                # A logger that lost power leaves runs of NUL, of any length.
                kept = line.replace("\0", "")
                size = len(kept) + (0 if row_starts(done) else size)
                if size > MAX_ROW_CHARACTERS:
                    raise BadValueError(
                        f"{path}, line {done + 1}: a row is over the limit of {MAX_ROW_CHARACTERS:,} "
                        'characters. Look for a stray " above it, or save the file again as CSV.'
                    )
                if kept:
                    done += 1
                    yield kept

    sample = "".join(line[:2000] for line in islice(text(), SAMPLE_LINES))
    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    except clevercsv.Error:
        dialect = None
    if dialect is None:
        raise BadValueError(f"{path}: cannot tell what separates the columns. Save it as CSV or xlsx.")
    separator = dialect.delimiter or ","  # a single column has none

    def rows() -> Iterator[list[str]]:
        line = 0
        lines = text(lambda done: done == line)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                line = reader.line_num
                yield row
        except csv.Error as error:
            raise BadValueError(f'{path}, line {line + 1}: {error}. Look for a stray " there.') from None

    return Sheet(str(path), "", rows(), separator)


def _workbook(path: Path, wanted: str) -> list[Sheet]:
    def too_large(limit: str) -> BadValueError:
        return BadValueError(f"{path} unpacks to over the limit of {limit}. Save it as CSV, or split it.")

    parts_mb: dict[str, float] = {}
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:  # an xls file is no archive
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MB * 1e6:
            raise too_large(f"{MAX_UNPACKED_MB} MB")
        parts_mb = {part.filename: part.file_size / 1e6 for part in archive.infolist()}
    large = any(mb > STREAMED_FROM_MB for name, mb in parts_mb.items() if name.startswith("xl/worksheets/"))
    sheets: dict[str, list[bytes]] = {}
    left = MAX_FILE_MB * 10**6
    command = [sys.executable, "-P", workbook.__file__, str(path), wanted, str(MAX_WORKBOOK_MEMORY_MB)]
    command.append("stream" if large else "whole")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        assert reader.stdout and reader.stderr
        while line := reader.stdout.readline(MAX_ROW_CHARACTERS * workbook.ROWS_A_LINE):
            if (left := left - len(line)) < 0 or not line.endswith(b"\n"):
                reader.kill()
                raise too_large(f"{MAX_FILE_MB} MB of text, or {MAX_ROW_CHARACTERS:,} characters a row")
            if line.startswith(b'"'):
                blocks = sheets[json.loads(line)] = []
            else:
                blocks.append(line)
        cause = reader.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
    if reader.returncode < 0 or cause == "MemoryError":  # the library aborts when it is refused memory
        raise too_large(f"{MAX_WORKBOOK_MEMORY_MB} MB of memory")
    if reader.returncode:
        raise BadValueError(f"{path} is not a readable workbook ({cause}). Save it again as xlsx or CSV.")
    return [
        Sheet(f"{path}, sheet {name}", name, (row for block in blocks for row in json.loads(block)))
        for name, blocks in sheets.items()
    ]
