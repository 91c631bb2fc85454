"""Feed makers' tables, as they print them and as people type them in."""

import pytest

from feedctl.analysis.feed_sheet import read_feed_table
from feedctl.control.ration.species import SPECIES
from feedctl.errors import BadValueError

TROUT = SPECIES["rainbow-trout"]
SHAPES = {
    "plain": "Fish weight (g),8,12,16\n50-100,1.2,1.6,2.1\n100-1000,0.9,1.3,1.7\n",
    "leaflet": (
        "Grower 4.5\n\nFish weight;Pellet;Water temperature (°C);;\n(g);(mm);8;12;16\n"
        "50 – 100;3;1,2;1,6;2,1\n100 – 1.000;4,5;0,9;1,3;1,7\n\nIn kg of feed for 100 kg of fish;;;;\n"
    ),
    "units in cells": ",8 °C,12 °C,16 °C\n100-1000 g,0.9%,1.3%,1.7%\n50-100 g,1.2%,1.6%,2.1%\n",
    "two ends": "From kg,To kg,46.4°F,53.6°F,60.8°F\n0.05,0.1,1.2,1.6,2.1\n0.1,1,0.9,1.3,1.7\n",
    "merged cells": "Weight,°C,,,Pellet\n,8,12,16,\n50-100,1.2,1.6,2.1,3\n100-1000,0.9,1.3,1.7,4.5\n",
    "turned": "Temperature,50-100,100-1000\n8,1.2,0.9\n12,1.6,1.3\n16,2.1,1.7\n",
    "a row a figure": "weight_g,temp_c,% of body weight\n"
    + "".join(
        f"{weight},{temp},{percent}\n"
        for weight, row in {"50-100": (1.2, 1.6, 2.1), "100-1000": (0.9, 1.3, 1.7)}.items()
        for temp, percent in zip((8, 12, 16), row, strict=True)
    ),
}


def read(folder, text):
    (folder / "table.csv").write_text(text)
    return read_feed_table(folder / "table.csv")


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_printed_figures(tmp_path, shape):
    small, large = ((8, 1.2), (12, 1.6), (16, 2.1)), ((8, 0.9), (12, 1.3), (16, 1.7))
    assert read(tmp_path, SHAPES[shape]).rows == ((50, small), (100, small), (100, large), (1000, large))


def test_a_band_holds_its_figure_and_points_are_joined_by_lines(tmp_path):
    table = read(tmp_path, "Weight,8-10,12\n<10,3,4\n20,2,3\n40,1,2\n>500,0.5,to appetite\n")
    cases = {(2, 9): 3, (30, 8): 1.5, (20, 11): 2.5, (900, 12): 0.5}
    assert {case: table.percent(TROUT, *case) for case in cases} == pytest.approx(cases)


def test_past_its_edges_a_table_follows_the_species_and_never_rises_with_the_water(tmp_path):
    table = read(tmp_path, "Weight,10,12\n50,1.5,1.8\n110,1.2,1.5\n")
    assert table.percent(TROUT, 50, 5) == pytest.approx(1.5 * 0.5 / 0.75)
    assert table.percent(TROUT, 50, 18) == 1.8
    assert table.percent(TROUT, 200, 12) == pytest.approx(1.5 * 1.2 / 1.5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Weight,8,12\n50,0.012,0.016\n", "Write 2% as 2"),
        ("Weight,8,12\n50,1.2,160\n", "line 2: '160'"),
        ("Weight,8,12\n50,1.2,1.4-1.6\n", "not one percentage"),
        ("Weight,8,12\n50,1.2,1.6\n2027-05-10,1,1.4\n", "line 3: '2027-05-10' is not a weight"),
        ("Weight,8,12\n50-100,1.2,1.6\n80-200,1,1.4\n", "overlaps"),
        ("Weight,8,12\n50,1.2,1.6\n50,1,1.4\n", "two figures for 50 g"),
        ("Weight,50,60\n50,1.2,1.6\n", "not a temperature"),
        ("Weight,about 8,12,16\n50,1%,1.2%,1.6%\n", "column 'about 8' is no weight"),
        ("x,8,12\n5,1.2,1.6\n", "named like"),
        ("Feed,Price\nGrower,2\n", "no table"),
    ],
)
def test_a_table_that_cannot_be_right_is_refused_with_the_cause(tmp_path, text, words):
    with pytest.raises(BadValueError, match=words):
        read(tmp_path, text)
