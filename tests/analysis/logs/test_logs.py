import contextlib
import json
import random
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from analysis.logs.samples import values
from feedctl.analysis.options import DateOrder, Repeats
from feedctl.control.quantities import Quantity
from feedctl.errors import FeedctlError


@pytest.mark.parametrize(
    ("name", "cell", "quantity", "value"),
    [
        ("feed_g", "120", "feed_g", 120),
        ("Feed given (kg)", "1.5", "feed_g", 1500),
        ("Daily feed, kg/day", "1.5", "feed_g", 1500),
        ("Feed", "1.5 kg", "feed_g", 1500),
        ("Amount (g)", "120", "feed_g", 120),
        ("feed_kg", "300 g", "feed_g", 300),
        ("投喂量(斤)", "3", "feed_g", 1500),
        ("feed_consumed_g", "99.5", "eaten_g", 99.5),
        ("Avg. weight [lb]", "2", "weight_g", 907.185),
        ("Weight (g/fish)", "150", "weight_g", 150),
        ("W", "150", "weight_g", 150),
        ("No. of fish", "40", "fish_count", 40),
        ("Morts", "2", "deaths", 2),
        ("Harvested (pcs)", "7", "harvested", 7),
        ("TEMPERATURE", "20.5", "water_temp_c", 20.5),
        ("Water Temp (°F)", "68", "water_temp_c", 20),
        ("水温(℃)", "20.5", "water_temp_c", 20.5),
        ("DISOLVED OXYGEN", "6.5", "do_mg_l", 6.5),
        ("O₂ (ppm)", "6.5 mg/L", "do_mg_l", 6.5),
        ("DO (%)", "85", "do_pct", 85),
        ("DO (% sat)", "85%", "do_pct", 85),
        ("Salinity (‰)", "0", "salinity_ppt", 0),
        ("NH3-N (mg/L)", "8E-02", "ammonia_mg_l", 0.08),
        ("Air temp", "\N{MINUS SIGN}3", "air_temp_c", -3),
        ("Pressure (kPa)", "101.3", "pressure_hpa", 1013),
        ("Wind speed (km/h)", "36", "wind_m_s", 10),
        ("Rain (in)", "1", "rain_mm", 25.4),
    ],
)
def test_a_column_is_known_by_its_name_and_converted_from_its_unit(read, name, cell, quantity, value):
    assert values(read(f'date,"{name}"\n2024-05-01,{cell}\n')) == {quantity: [value]}


def test_every_quantity_is_known_by_its_own_name(read):
    cells = ",".join(str(round(min(quantity.high, 1000) / 2 + 1)) for quantity in Quantity)
    assert set(read(f"date,{','.join(Quantity)}\n2024-05-01,{cells}\n").series) == set(Quantity)


def test_a_row_of_units_counts_as_part_of_the_header(read):
    log = read("date,feed,DO\n,kg,%\n2024-05-01,2,80\n")
    assert values(log) == {"feed_g": [2000], "do_pct": [80]}


def test_a_plain_temperature_is_the_airs_in_a_weather_log(read):
    assert "air_temp_c" in values(read("date,temp,humidity\n2024-05-01,20,80\n"))
    assert "water_temp_c" in values(read("date,temp,ph,rain\n2024-05-01,20,7,0\n"))


def test_meal_columns_add_up_unless_a_total_is_given(read):
    assert values(read("date,AM (kg),Feed PM (g)\n2024-05-01,1,500\n2024-05-02,,7\n")) == {
        "feed_g": [1500, 7]
    }
    assert values(read("date,AM (g),PM (g),Total feed (g)\n2024-05-01,1,2,3\n")) == {"feed_g": [3]}


def test_a_brand_of_feed_is_not_an_amount(read):
    assert values(read("date,Feed,Quantity (kg)\n2024-05-01,Grower,2\n")) == {"feed_g": [2000]}


@pytest.mark.parametrize(
    "written",
    [
        "2024-05-31 16:05:00",
        "2024-05-31T08:05:00Z",
        "2024-05-31T10:05:00.000+02:00",
        "2024-05-31 08:05 UTC",
        "2024-05-31 16:05:00 CST",
        "2024/5/31 16:05",
        "31/5/24 16:05",
        "5/31/2024 4:05 PM",
        "31.05.2024 16:05",
        "31-May-24 4:05pm",
        "Fri 31 May 2024 16:05",
        "May 31st 2024 16:05",
        "2024年5月31日 16:05",
        "1717142700",
        "1717142700000",
        "45443.670138889",
    ],
)
def test_one_moment_reads_the_same_in_every_spelling(read, written):
    assert read(f"timestamp,ph\n{written},7\n").summary()["first"] == "2024-05-31T16:05:00+08:00"


@pytest.mark.parametrize(
    "content",
    [
        "Date,Time,ph\n20240531,16:05,7\n",
        "Time,Date,ph\n4:05 pm,31/05/2024,7\n",
        "Date,Time,ph\n31/05/2024,16.05,7\n",
        "Day,Time,ph\n2024-05-31,16h05,7\n",
        "Time (UTC),ph\n2024-05-31 08:05,7\n",
        '"Date Time, GMT-04:00",ph\n2024-05-31 04:05,7\n',
        {"a": [["date", "time", "ph"], [date(2024, 5, 31), time(16, 5), 7]]},
        {"a": [[], ["", "date", "ph"], ["", datetime(2024, 5, 31, 16, 5), 7]]},
    ],
)
def test_the_time_of_day_and_the_zone_may_stand_apart_from_the_date(read, content):
    assert read(content).summary()["first"] == "2024-05-31T16:05:00+08:00"


def test_days_are_the_farms(read):
    log = read("time,feed_g\n2024-05-01T15:00Z,1\n2024-05-01T17:00Z,2\n2024-05-02T03:00Z,4\n")
    dates, grams = log.daily(Quantity.FEED)
    assert (dates.astype(str).tolist(), grams.tolist()) == (["2024-05-01", "2024-05-02"], [1, 6])


@pytest.mark.parametrize("step", [1, -1])
def test_the_hour_that_comes_twice_in_autumn_keeps_both_passes(read, step):
    start, zone = int(datetime(2024, 10, 26, 23, tzinfo=UTC).timestamp()), ZoneInfo("Europe/Oslo")
    moments = list(range(start, start + 4 * 3600, 900))
    rows = [f"{datetime.fromtimestamp(s, zone):%F %R},7" for s in moments[::step]]
    log = read("\n".join(["time,ph", *rows]), zone.key)
    assert log.series[Quantity.PH].time_s.tolist() == moments


def test_a_logger_on_another_clock_is_pointed_out_and_can_be_put_right(read):
    text = "Date/Time (IST),ph\n2024-05-31 13:35,7\n"
    assert "--timezone" in read(text).notes[0]
    assert read(text, "Asia/Kolkata").notes == ()
    assert read(text, timezone="Asia/Kolkata").summary()["first"] == "2024-05-31T16:05:00+08:00"


def test_faults_are_dropped_and_counted_and_blanks_are_not_faults(read):
    summary = read(
        "time,temp,F_Temp,do,ph\n"
        "2024-05-01 01:00,20,<0>,6,7\n"
        "2024-05-01 02:00,-127,<0>,inf,15.4\n"
        "2024-05-01 03:00,0,<0>,0,0\n"
        "2024-05-01 04:00,30,<-3> [SSM],0.02,NA\n"
        "2024-05-01 05:00,22,<1>,ERR,\n"
        "1970-01-01 00:00,21,<0>,5,7\n"
    ).summary()
    assert summary["means"] == {"water_temp_c": 21, "do_mg_l": 3.01, "ph": 7}
    assert summary["faults"] == {"water_temp_c": 3, "do_mg_l": 3, "ph": 2}
    assert (summary["rows"], summary["skipped"]) == (3, 3)
    assert any("'1970-01-01 00:00' on line 7" in note for note in summary["notes"])


DOUBTS = [
    ("date,feed\n2024-05-01,2\n", "--unit 'feed=kg'", {"unit": ["feed=kg"]}, "means", {"feed_g": 2000}),
    ("date,w\n2024-05-01,1.2\n", "--unit 'w=kg'", {"unit": ["W=kg"]}, "means", {"weight_g": 1200}),
    ("date,temp\n2024-05-01,77\n", "'temp=f'", {"unit": ["temp=°F"]}, "means", {"water_temp_c": 25}),
    ("date,DO\n2024-05-01,85\n", "'DO=pct'", {"unit": ["DO=%"]}, "means", {"do_pct": 85}),
    ("date,ph\n1/2/2024,7\n", "line 2.*--dates", {"dates": DateOrder.MONTH_FIRST}, "first", "2024-01-02"),
    ("date,ph\n24-05-01,7\n24-05-02,7\n", "--dates", {"dates": DateOrder.YEAR_FIRST}, "last", "2024-05-02"),
    ("days,ph\n3,7\n", "--start", {"start": "2024-05-01"}, "first", "2024-05-04"),
    ("week,ph\n2,7\n", "--start", {"start": "2024-05-01"}, "first", "2024-05-15"),
    ("in,out,ph\n2024-05-01,2024-05-02,7\n", "in=date", {"column": ["out=date"]}, "first", "2024-05-02"),
    ("date,Fôr (kg)\n2024-05-01,2\n", "--column", {"column": ["fôr kg=feed_g"]}, "means", {"feed_g": 2000}),
    ("date,w,weight\n2024-05-01,20,30\n", "--column", {"column": ["w=ignore"]}, "means", {"weight_g": 30}),
    ("date,tank,ph\n2024-05-01,5,7\n2024-05-01,6,8\n", "5, 6", {"source_tank": "6"}, "means", {"ph": 8}),
    ("date,feed_g\n2024-05-01,5\n2024-05-01,5\n", "--repeats", {"repeats": Repeats.ADD}, "rows", 2),
    ("date,feed_g\n2024-05-01,5\n2024-05-01,5\n", "--repeats", {"repeats": Repeats.MERGE}, "rows", 1),
]


@pytest.mark.parametrize(("text", "message", "options", "field", "expected"), DOUBTS)
def test_a_doubt_is_refused_with_the_option_that_settles_it(read, text, message, options, field, expected):
    with pytest.raises(FeedctlError, match=message):
        read(text)
    assert read(text, **options).summary()[field] == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("date,ph\n13/5/2024,7\n5/14/2024,7\n", {}, "line 3.*other way round"),
        ("date,ph\n31 May,7\n", {}, "not a whole date"),
        ("time,ph\n08:00,7\n", {}, "not a whole date"),
        ("date,ph\n2024-02-30,7\n", {}, "line 2.*not a date"),
        ("date,ph\n2024-05-01,0\n", {}, "no good reading"),
        ("date,feed_g\n2024-05-01,-5\n", {}, "no good reading"),
        ("date,ph\n2024-05-01,7\n", {"source_tank": "5"}, "no column of tanks"),
        ("date,ph\n2024-05-01,7\n", {"unit": ["ph=kg"]}, "not a unit"),
        ("date,ph\n2024-05-01,7\n", {"unit": ["feed=kg"]}, "no column 'feed'"),
        ("date,ph\n2024-05-01,7\n", {"column": ["ph"]}, "--column takes"),
        ("date,ph\n2024-05-01,7\n", {"column": ["ph=acid"]}, "does not know 'acid'.*feed_g"),
        ("date,ph\n2024-05-01,7\n", {"timezone": "IST"}, "--timezone 'IST' is not a time zone"),
        ("date,ph\n2024-05-01,7\n", {"start": "May"}, "not a date"),
    ],
)
def test_a_log_that_cannot_be_right_is_refused_with_its_cause(read, text, options, message):
    with pytest.raises(FeedctlError, match=message):
        read(text, **options)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_jumble_of_cells_gives_plausible_ordered_readings_or_a_refusal(read):
    rng = random.Random(0)
    names = ["date", "time", "day", "tank", "feed_kg", "w", "temp", "f_temp", "do", "deaths", "wind dir", ""]
    cells = ["2024-05-01", "31/5/24 8:00", "24:00", "8 am", "1 May 2024 9:00 +02", "45443", "1e999", "-1"]
    cells += [
        "0",
        "",
        "NA",
        "inf",
        "7",
        "21.5",
        "1.2.3",
        "1e9",
        "t1",
        "²",
        "5 kg",
        "9" * 30,
        "1 2",
        "٣",
        "3.",
    ]
    accepted = 0
    for _ in range(600):
        header = [rng.choice(names[:3]), *rng.sample(names, 3)]
        rows = [
            [rng.choice(cells[:6] * 4 + cells), *rng.choices(cells, k=3)] for _ in range(rng.randint(1, 4))
        ]
        with contextlib.suppress(FeedctlError):
            log = read("\n".join(map(",".join, [header, *rows])), start="2024-01-01")
            accepted += 1
            json.dumps(log.summary(), allow_nan=False)
            for quantity, series in log.series.items():
                assert (np.diff(series.time_s) > 0).all()
                assert all(map(quantity.plausible, series.values))
    assert accepted > 30
