from zoneinfo import ZoneInfo

import openpyxl
import pytest

from feedctl.analysis.logs import read_log
from feedctl.cli.log_options import log_options


@pytest.fixture
def save(tmp_path):
    """Writes text as a CSV file, or {sheet: rows} as a workbook."""

    def write(content, encoding="utf-8"):
        if isinstance(content, str):
            path = tmp_path / "log.csv"
            path.write_bytes(content.encode(encoding))
            return path
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in content.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "log.xlsx")
        return tmp_path / "log.xlsx"

    return write


@pytest.fixture
def read(save):
    def read_text(content, zone="Asia/Shanghai", **options):
        return read_log(save(content), log_options(ZoneInfo(zone), **{"tank": "t1", **options}))

    return read_text
