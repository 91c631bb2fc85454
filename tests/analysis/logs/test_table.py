import math
import re
import tracemalloc
import zipfile
from datetime import date, datetime, time

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from feedctl.analysis.options import Decimal
from feedctl.analysis.table import named, read_table
from feedctl.analysis.table.rows import MAX_FILE_MB, MAX_ROWS, MAX_UNPACKED_MB
from feedctl.errors import FeedctlError

KNOWN = named("day", "kg")


def kilograms(path, **options):
    return read_table(path, KNOWN, **options).require("kg").numbers().tolist()


@pytest.mark.parametrize(
    "text",
    [
        "day,kg\n1,1.5\n2,1200.25\n",
        "day;kg\r\n1;1,5\r\n2;1.200,25\r\n",
        "day\tkg\r1\t1,5\r2\t1\N{NO-BREAK SPACE}200,25\r",
        "day|kg\n1|1.5\n2|1'200.25",
        '"DAY ", " Kg"\n"1", "1.5"\n"2", "1,200.25"\n',
        "sep=;\nday;kg\n1;1.5\n2;1.20025E+03\n",
        "Feed, pond 3\nDay:,Monday\n\nday,kg\n1,1.5\n,\n  \n2,1200.25\n,\n",
        "day,kg\n(d),(kg)\n1,1.5\n2,1200.25\n",
        "day,kg\n1,1.5\nday,kg\n2,1200.25\n",
        "day,kg,note\n1,1.5\n2,1200.25,wet, cold,\n",
        "day,kg\n1,1.5\n\0\0\0\0\n2,1200.25" + "\n" * 1000,
        "day,kg\n1,\N{FULLWIDTH DIGIT ONE}.5\n2,'1200.25\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(save, text):
    assert kilograms(save(text)) == [1.5, 1200.25]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("utf-8-sig", "水温"), ("utf-16", "水温"), ("gbk", "池塘水温记录"), ("cp1252", "Temp (°C)")],
)
def test_names_survive_the_encodings_that_spreadsheets_save(save, encoding, name):
    table = read_table(save(f"day,{name}\n1,20\n2,21\n", encoding), named("day", name))
    assert table.require(name).numbers().tolist() == [20, 21]


@pytest.mark.parametrize("text", ["day;kg\n1;900\n2;1.250\n", 'day,kg\n1,900\n2,"1,250"\n'])
def test_a_mark_that_may_be_decimal_or_thousands_is_not_guessed(save, text):
    with pytest.raises(FeedctlError, match=r"line 3.*250.*--decimal"):
        kilograms(save(text))
    assert {kilograms(save(text), decimal=mark)[1] for mark in Decimal} == {1.25, 1250}


def test_another_cell_settles_the_decimal_mark(save):
    assert kilograms(save("day;kg\n1;0,900\n2;1,250\n")) == [0.9, 1.25]
    assert kilograms(save("day;kg;ph\n1;900;7,1\n2;1.250;7,2\n")) == [900, 1250]
    assert kilograms(save("day,kg\n1,900\n2,1.250\n")) == [900, 1.25]


def test_a_numeric_cell_of_a_workbook_keeps_its_value_beside_typed_decimal_commas(save):
    assert kilograms(save({"a": [["day", "kg"], [1, 1.234], [2, "1,5"]]})) == [1.234, 1.5]


@pytest.mark.parametrize("streamed_from_mb", [0, 80])
def test_a_workbook_reads_the_same_whether_it_is_held_whole_or_streamed(save, monkeypatch, streamed_from_mb):
    monkeypatch.setattr("feedctl.analysis.table.rows.STREAMED_FROM_MB", streamed_from_mb)
    rows = [[], [None, "day", "kg"], [None, datetime(2026, 3, 1, 8, 30), 1.234, None, 7], []]
    rows += [[None, date(2026, 3, 2), "#DIV/0!"], [None, time(8, 30)], [None, "池塘 & <3>", 5]]
    path = save({"cover": [["Monday"]], "empty": [], "May": rows})
    book = openpyxl.load_workbook(path)
    book.create_chartsheet("chart").add_chart(openpyxl.chart.LineChart())
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():  # some programs state the size of every sheet as one cell
            archive.writestr(name, re.sub(rb'<dimension ref="[^"]*"', b'<dimension ref="A1"', content))

    table = read_table(path, KNOWN)
    assert list(table.lines) == [3, 5, 6, 7]
    assert [[column.cell(row) for row in range(4)] for column in table.columns] == [
        ["2026-03-01 08:30:00", "2026-03-02", "08:30:00", "池塘 & <3>"],
        ["1.2340", "", "", "5"],
    ]


def test_the_table_is_found_behind_a_cover_sheet_and_two_tables_ask_which(save):
    first, second = ([["day", "kg"], [1, kg]] for kg in (2, 3))
    assert kilograms(save({"cover": [["Day", "Monday"]], "empty": [], "May": first})) == [2]
    path = save({"May": first, "June": second})
    with pytest.raises(FeedctlError, match="--sheet one of: May, June"):
        kilograms(path)
    assert kilograms(path, sheet="june") == [3]


def test_a_stray_cell_in_the_far_corner_of_a_sheet_does_not_exhaust_memory(save):
    path = save({"a": [["day", "kg"], [1, 2]]})
    book = openpyxl.load_workbook(path)
    book.active["XFD1048576"] = "x"
    book.save(path)
    with pytest.raises(FeedctlError, match="Cell limit"):
        kilograms(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("day,kg\n", "no rows"),
        ("day,grams\n1,2\n", "no column 'kg'.*day, grams"),
        ("day,kg,KG\n1,2,3\n", "2 columns named"),
        ("day,kg\n1,2\n2,about 3\n", "line 3: kg is 'about 3'"),
        ("day,kg\n1,2\n2,3,5\n3,4\n", "line 3 has 3 cells"),
        ('day,kg,note\n1,2,"wet\n2,3,dry\n', "line 2.*stray"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(save, text, message):
    with pytest.raises(FeedctlError, match=message):
        kilograms(save(text))


def test_text_columns_keep_their_text_and_blanks_are_nan(save):
    table = read_table(
        save("file,Label,kg\na b.wav,None,NA\n=c.wav,weak,\n"), named("file"), keep_unknown=True
    )
    assert table.require("label").text() == ["None", "weak"]
    assert table.require("file").text() == ["a b.wav", "=c.wav"]
    assert np.isnan(table.require("kg").numbers()).all()


def test_a_name_typed_in_several_ways_is_one_name(save):
    typed = [
        "Étang 1",
        "E\N{COMBINING ACUTE ACCENT}tang 1",
        "ÉTANG  1",
        "Étang\N{NO-BREAK SPACE}1",
        "Étang 11",
    ]
    table = read_table(save("group,kg\n" + "".join(f"{name},1\n" for name in typed)), named("group"))
    assert table.require("group").names() == ["Étang 1"] * 4 + ["Étang 11"]


def test_files_past_the_limits_are_refused(tmp_path):
    heavy, long, packed = tmp_path / "heavy.csv", tmp_path / "long.csv", tmp_path / "packed.xlsx"
    with heavy.open("wb") as file:
        file.truncate(MAX_FILE_MB * 10**6 + 1)
    long.write_text("day,kg\n" + "1,2\n" * (MAX_ROWS + 1000))
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.infolist()[0].file_size = MAX_UNPACKED_MB * 10**6 + 1
    for path in heavy, long, packed:
        with pytest.raises(FeedctlError, match="over the limit"):
            kilograms(path)


@pytest.mark.parametrize(
    ("start", "piece", "times"),
    [
        ("", "1,", 10**7),
        ("day,kg\n1,2\n2,", "9", 10**7),
        ("day,kg\n1,2\n", '"a\nb",', 10**6),
        ("day,kg", ",kg", 5000),
        ("day,kg\r", "1,2\r", MAX_ROWS + 1000),
    ],
    ids=["one line", "one cell", "one row on many lines", "many columns", "many old line ends"],
)
def test_a_file_of_an_outlandish_shape_is_refused_before_it_is_held_in_memory(save, start, piece, times):
    kilograms(save("day,kg\n1,2\n"))  # loads the libraries
    path = save(start + piece * times + "\n1,2\n")
    tracemalloc.start()
    try:
        with pytest.raises(FeedctlError, match="over the limit"):
            kilograms(path)
        assert tracemalloc.get_traced_memory()[1] < 15e6
    finally:
        tracemalloc.stop()


def test_a_small_workbook_that_repeats_a_long_text_is_refused(save, monkeypatch):
    monkeypatch.setattr("feedctl.analysis.table.rows.MAX_WORKBOOK_MEMORY_MB", 100, raising=False)
    path = save({"a": [["day", "kg"]]})
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts["xl/sharedStrings.xml"] = f"<sst><si><t>{'x' * 30_000}</t></si></sst>"
    rows = '<row><c t="s"><v>0</v></c></row>' * 10_000
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    with pytest.raises(FeedctlError, match="over the limit of 100 MB of memory"):
        kilograms(path)


def test_files_that_are_not_tables_are_refused(tmp_path):
    for name in "picture.csv", "picture.xlsx":
        (tmp_path / name).write_bytes(b"\x89PNG\r\n\x1a\n" + np.random.default_rng(0).bytes(5000))
    for path in [*tmp_path.iterdir(), tmp_path, tmp_path / "absent.csv"]:
        with pytest.raises(FeedctlError):
            kilograms(path)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    cents=st.lists(st.integers(-(10**9), 10**9), min_size=2, max_size=8),
    style=st.sampled_from([(".", "", ","), (",", ".", ";"), (",", " ", "\t"), (".", ",", ";")]),
)
def test_any_numbers_come_back_from_any_regional_spelling(save, cents, style):
    decimal, thousands, separator = style
    marks = {ord("."): decimal, ord(","): thousands}
    rows = [f"{day}{separator}" + f"{cent / 100:,.2f}".translate(marks) for day, cent in enumerate(cents)]
    read = kilograms(save("\n".join([f"day{separator}kg", *rows])))
    assert all(math.isclose(value, cent / 100) for value, cent in zip(read, cents, strict=True))
