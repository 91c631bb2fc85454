"""Seeded properties of a table's cells and times, and of a trace."""

import math
from datetime import datetime

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from feedctl.analysis.options import DateOrder, Decimal
from feedctl.analysis.table import Unit, read_table
from feedctl.analysis.table.cells import read_cell
from feedctl.analysis.table.times import read_stamps
from feedctl.analysis.trace import read_trace
from feedctl.errors import FeedctlError

seeded = settings(derandomize=True, deadline=None, max_examples=100)
SPELLINGS = {
    "%Y-%m-%d %H:%M:%S": None,
    "%Y/%-m/%-dT%H:%M:%S.000": None,
    "%Y年%-m月%-d日 %-H:%M:%S": None,
    "%d.%m.%Y %H:%M:%S": None,
    "%a %d %b %Y %H:%M:%S": None,
    "%-d/%-m/%y %H:%M:%S": DateOrder.DAY_FIRST,
    "%-m/%-d/%Y %-I:%M:%S %p": DateOrder.MONTH_FIRST,
}
jumbles = st.lists(
    st.sampled_from([*"0159.,:/-+' eT", "12", "2027", "999", "kg", "pm", "May", "²", "٣", "年"]), max_size=9
).map("".join)


def saved(folders, header, rows):
    path = folders.getbasetemp() / "cells.tsv"
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in [header, *rows]), "utf-8")
    return path


def stamps_of(folders, cells, order):
    table = read_table(saved(folders, ["time", "do"], [(cell, 7) for cell in cells]), lambda name: True)
    return read_stamps(table.columns[0], order)


@settings(seeded, max_examples=200)
@given(jumbles, st.sampled_from(Decimal))
def test_any_cell_is_a_number_a_blank_or_a_fault_and_a_plain_number_is_itself(cell, decimal):
    value = read_cell(cell, decimal, Unit(), {"kg": Unit(1000)})
    if cell.isascii() and cell.isdigit():
        assert value == float(cell)
    assert any(character.isdigit() for character in cell) or not math.isfinite(value)


@seeded
@given(
    st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)), min_size=2, max_size=5),
    st.sampled_from(list(SPELLINGS)),
)
def test_any_moments_come_back_from_any_spelling(tmp_path_factory, moments, spelling):
    stamps = stamps_of(
        tmp_path_factory, [moment.strftime(spelling) for moment in moments], SPELLINGS[spelling]
    )
    seconds = [(moment.replace(microsecond=0) - datetime(1970, 1, 1)).total_seconds() for moment in moments]
    assert list(86400 * stamps.day + stamps.clock_s) == seconds


@seeded
@given(st.lists(jumbles, min_size=2, max_size=4), st.none() | st.sampled_from(DateOrder))
def test_any_jumble_gives_times_of_day_or_blanks_or_a_refusal(tmp_path_factory, cells, order):
    try:
        stamps = stamps_of(tmp_path_factory, cells, order)
    except FeedctlError:
        return
    assert all(math.isnan(seconds) or 0 <= seconds <= 86400 for seconds in stamps.clock_s)


@seeded
@given(
    st.lists(st.tuples(*3 * [st.integers(0, 65535)]), min_size=2, max_size=20), st.sampled_from([0, 5, 1.8e9])
)
def test_any_samples_come_back_from_a_trace(tmp_path_factory, samples, from_s):
    rows = [(f"{from_s + tick / 10:.1f}", *sample) for tick, sample in enumerate(samples)]
    assert (
        list(read_trace(saved(tmp_path_factory, ["time_s", "x_um", "y_um", "z_um"], rows)).samples())
        == samples
    )


@seeded
@given(st.lists(st.tuples(*5 * [st.integers(-1, 4) | st.floats(0, 3) | st.floats() | jumbles]), max_size=6))
def test_any_jumble_gives_a_trace_of_possible_samples_or_a_refusal(tmp_path_factory, rows):
    try:
        trace = read_trace(saved(tmp_path_factory, ["time_s", "x_um", "y_um", "z_um", "rate_g_s"], rows))
    except FeedctlError:
        return
    assert np.all(np.isnan(trace.xyz_um) | (np.abs(trace.xyz_um) <= 65535))
    assert trace.rate_g_s is None or np.all(np.isfinite(trace.rate_g_s) & (trace.rate_g_s >= 0))
