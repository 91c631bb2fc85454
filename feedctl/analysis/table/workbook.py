"""Unpacks a workbook. It is run as a program of its own, so that its memory can be limited.

A few kilobytes of workbook can ask for gigabytes, and the library that reads it then aborts the process.
Each line of output is JSON: a sheet's name, or a list of that sheet's next rows.
"""

import json
import resource
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

ROWS_A_LINE = 200
ERRORS = frozenset({"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"})

Rows = Iterable[Sequence[object]]


def _cell_text(cell: object) -> str:
    if isinstance(cell, str):
        return "" if cell in ERRORS else cell.replace("\0", "")
    text = "" if cell is None else str(cell)
    if not isinstance(cell, float):
        return text.removesuffix(" 00:00:00")  # a workbook stores a date as its midnight
    # A numeric cell is never in doubt, so 1.234 must not look as if it might mean 1234.
    return text + "0" if text[-4:-3] == "." and "e" not in text else text.removesuffix(".0")


def _streamed(path: str, name: str) -> Rows:
    """calamine knows more formats, but holds a whole sheet at about 70 bytes a cell."""
    import wolfxl

    sheet = wolfxl.load_workbook(path, read_only=True, data_only=True)[name]
    sheet.reset_dimensions()  # some programs state too small a size, and the rest would be left out
    rows: Rows = sheet.iter_rows(values_only=True)
    return rows


def _unpack(path: str, wanted: str, stream: bool) -> Iterator[str | list[list[str]]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    def whole(name: str) -> Rows:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        return () if sheet.start is None else sheet.iter_rows()

    book = CalamineWorkbook.from_path(path)
    for one in (one for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible):
        yield one.name
        if one.typ == SheetTypeEnum.WorkSheet and wanted.casefold() in ("", one.name.casefold()):
            rows = iter(_streamed(path, one.name) if stream else whole(one.name))
            while block := [[_cell_text(cell) for cell in row] for row in islice(rows, ROWS_A_LINE)]:
                yield block


def main(path: str, wanted: str, memory_mb: str, how: str) -> None:
    from python_calamine import CalamineError

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    most, hard = int(memory_mb) * 10**6, resource.getrlimit(resource.RLIMIT_DATA)[1]
    if not 0 <= hard < most:
        resource.setrlimit(resource.RLIMIT_DATA, (most, hard))
    try:
        for part in _unpack(path, wanted, stream=how == "stream"):
            sys.stdout.buffer.write(
                json.dumps(part, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
            )
    except (CalamineError, OSError) as error:
        sys.exit(str(error)[:200])


if __name__ == "__main__":
    main(*sys.argv[1:])
