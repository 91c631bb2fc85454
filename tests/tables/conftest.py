import openpyxl
import pytest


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
