"""Which rows of a log count, and for which day."""

import pytest

from analysis.logs.samples import values
from feedctl.control.quantities import Quantity


def test_a_day_sheet_gives_date_and_tank_once_and_its_total_is_no_meal(read):
    log = read("tank,date,time,feed_g\nT1,2024-05-01,8:00,10\n,,16:00,10\n,2024-05-02,8:00,5\n,Total,,25\n")
    assert log.daily(Quantity.FEED)[1].tolist() == [20, 5]
    assert log.skipped == 1


@pytest.mark.parametrize("last", ["", ",,440\n", ",Total,440\n", "Total,,440\n"])
def test_meals_under_a_date_that_is_given_once_are_that_days(read, last):
    log = read("date,meal,feed_g\n2024-05-01,am,100\n,pm,120\n2024-05-02,am,90\n,pm,130\n" + last)
    assert values(log) == {"feed_g": [220, 220]}
    assert "2 blanks were read as the date above" in log.notes[0]


def test_fish_under_a_date_that_is_given_once_are_averaged(read):
    log = read("date,weight_g\n2024-05-01,100\n,120\n2024-06-01,200\n,210\n,250\n")
    assert values(log) == {"weight_g": [110, 220]}


def test_a_date_that_was_merely_forgotten_is_not_taken_from_above(read):
    log = read("date,feed_g\n2024-05-01,1\n2024-05-02,2\n,3\n2024-05-04,4\n2024-05-05,5\n")
    assert (values(log), log.skipped) == ({"feed_g": [1, 2, 4, 5]}, 1)


@pytest.mark.parametrize("again", ["", "2024-05-01"])
def test_a_days_total_is_not_fed_on_top_of_its_meals(read, again):
    rows = f"2024-05-01,am,100\n{again},pm,120\n{again},Total,220\n2024-05-02,Total,50\n"
    assert values(read("date,meal,feed_g\n" + rows)) == {"feed_g": [220, 50]}


def test_a_name_merged_down_into_the_header_is_its_columns(read):
    log = read("Date,Feed,,Water\n,AM (kg),PM (kg),Temp (C)\n2024-05-01,1,2,25\n")
    assert values(log) == {"feed_g": [3000], "water_temp_c": [25]}


def test_a_copied_line_is_not_fed_twice(read):
    timed = read("time,feed_g\n2024-05-01 8:00,10\n2024-05-01 8:00,10\n2024-05-01 16:00,10\n")
    daily = read("date,feed_g\n2024-05-02,12\n2024-05-01,10\n2024-05-03,9\n2024-05-01,10\n")
    assert (values(timed), timed.repeats) == ({"feed_g": [10, 10]}, 1)
    assert (values(daily), daily.repeats) == ({"feed_g": [10, 12, 9]}, 1)


def test_like_meals_and_like_fish_are_not_taken_for_copies(read):
    assert values(read("date,meal,feed_g\n2024-05-01,am,10\n2024-05-01,pm,10\n")) == {"feed_g": [20]}
    assert values(read("date,w\n2024-05-01,100\n2024-05-01,100\n2024-05-01,130\n")) == {"weight_g": [110]}


def test_readings_of_one_moment_merge_by_their_kind(read):
    log = read("date,wind dir,fish count,deaths\n2024-05-01,350,40,1\n2024-05-01,30,38,2\n")
    assert values(log) == {"fish_count": [38], "deaths": [3], "wind_deg": [10]}


def test_a_tank_picks_its_own_rows(read):
    text = "pond,date,feed_g\n1-11,2024-05-01,1\n11-1,2024-05-01,2\nPond 05,2024-05-01,4\n5,2024-05-02,8\n"
    assert values(read(text, tank="tank5")) == {"feed_g": [4, 8]}
    assert values(read(text, tank="11-1")) == {"feed_g": [2]}
