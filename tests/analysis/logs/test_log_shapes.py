"""Logs as loggers' programs and databases write them. The layouts are the makers'; the rows are invented."""
# ruff: noqa: E501

import pytest

from analysis.logs.samples import values
from feedctl.analysis.options import Repeats
from feedctl.control.quantities import Quantity
from feedctl.errors import FeedctlError

SONDE_NOTES = "".join(f",Setting {n},{n}\n" if n % 4 else f"Section {n}\n" for n in range(70))
# Each holds 6 and 7 mg/L, at 20 and 25 °C, at 08:00 and 08:30 on 31 May 2024 in Shanghai.
LOGGERS = {
    "HOBOware": '''"Plot Title: inlet"
"#","Date Time, GMT-04:00","DO conc, mg/L (LGR S/N: 20000002, SEN S/N: 20000002, LBL: a)","Temp, °F (LGR S/N: 20000002, SEN S/N: 20000002)","Coupler Attached (LGR S/N: 20000002)"
1,05/30/24 08:00:00 PM,6.00,68.00,
2,05/30/24 08:10:31 PM,,,Logged
3,05/30/24 08:20:00 PM,-888.88,-888.88,
4,05/30/24 08:30:00 PM,7.00,77.00,
''',
    "HOBOware, corrected for salinity": '''"#","Date Time, GMT+08:00","DO conc, mg/L (LGR S/N: 20000002)","Temp, °C (LGR S/N: 20000002)","DO Adj Conc, mg/L (LGR S/N: 20000002)","DO Percent Sat, % (LGR S/N: 20000002)"
1,05/31/24 08:00:00 AM,7.2,20,6,80
2,05/31/24 08:30:00 AM,8.4,25,7,90
''',
    "HOBOconnect": """#,Date-Time (China Standard Time),Ch: 1 - Temperature   (°C ),Ch:2 - Measured DO   (mg/L),Host Connected
1,05/31/2024 08:00:00,20,6,
2,05/31/2024 08:30:00,25,7,Logged
""",
    "miniDOT, a day's file": """7450-000001
OS REV: 2.18 Sensor Cal: 1600000000
Time (sec),  BV (Volts),  T (deg C),  DO (mg/l),  Q ()
1717113600,+3.51,+20.000,+6.000,+0.981
1717115400,+3.51,+25.000,+7.000,+0.982
""",
    "miniDOT, joined": """MiniDOT Logger Concatenated Data File
Sensor:   7450-000001
Concatenation Date: 2024Jun01 10:00:00 CST

DO concentration compensated for salinity:  0.0 (ppt)
Saturation computed at elevation:  0.0 (meter)

 Unix Timestamp,   UTC_Date_&_Time,   China Standard Time,  Battery,  Temperature,  Dissolved Oxygen,  Dissolved Oxygen Saturation,  Q
 (Second),  (none),  (none),  (Volt),  (deg C),  (mg/l),  (%),  (none)
 1717113600,  2024-05-31 00:00:00,  2024-05-31 08:00:00,  3.510000,  20.000000,  6.000000,  66.000000,  0.980000
 1717115400,  2024-05-31 00:30:00,  2024-05-31 08:30:00,  3.510000,  25.000000,  7.000000,  85.000000,  0.980000
""",
    "YSI Kor": """sep=,
KOR Export File,,,,,,,,,,
FILE CREATED:,6/1/2024 10:00:00 AM,,,,,,,,,
,,,MEAN VALUE:,75,76,6.5,0.4,7.2,-12,22.5
,,,SENSOR SERIAL NUMBER:,20A100001,20A100001,20A100001,20A100002,20A100003,20A100003,20A100004
Date (MM/DD/YYYY),Time (HH:mm:ss),Time (Fract. Sec),Site Name,ODO % sat,ODO % local,ODO mg/L,Pressure psi a,pH,pH mV,Temp °C
5/31/2024,8:00:00 AM,0,Inlet,66,67,6,0.4,7.2,-12,20
5/31/2024,8:30:00 AM,0,Inlet,85,86,7,0.4,7.2,-12,25
""",
    "YSI handheld": """Date,Time,Site,Unit ID,°C-20A100004,mmHg-20A100005,DO %-20A100001,DO mg/L-20A100001
05/31/2024,08:00:00,,Meter,20,760,66,6
05/31/2024,08:30:00,,Meter,25,760,85,7
""",
    "In-Situ VuSitu": """Location Properties
Location Name = Inlet

"Date Time","RDO Concentration (mg/L) (500001)","RDO Saturation (%Sat) (500001)","Oxygen Partial Pressure (Torr) (500001)","Temperature (°C) (500002)","Barometric Pressure (mm Hg) (500002)","Barometric Pressure (mbar) (500003)","Marked"
"2024-05-31 08:00:00","6","66","100","20","760","1013",""
"2024-05-31 08:30:00","7","85","120","25","760","1013",""
""",
    "In-Situ Win-Situ": SONDE_NOTES
    + """Date and Time,Note
5/30/2024 9:00:00 AM,Log started

Date and Time,Seconds     ,Pressure (PSI)     ,Temperature (C)     ,DO (mg/L)     ,
5/31/2024 8:00:00 AM,    0.000,  0.4,  20.000,  6.000,
5/31/2024 8:30:00 AM, 1800.000,  0.4,  25.000,  7.000,
""",
    "a meter's bare units": "Date;Time;%Sat;mg/l;°C\n31-05-2024;08:00;66;6,0;20,0\n31-05-2024;08:30;85;7,0;25,0\n",
    "Home Assistant's history": """entity_id,state,last_changed
sensor.tank_2_oxygen,6,2024-05-31T00:00:00.000Z
sensor.tank_2_oxygen,7,2024-05-31T00:30:00.000Z
sensor.tank_2_temperature,20,2024-05-31T00:00:00.000Z
sensor.tank_2_temperature,unavailable,2024-05-31T00:10:00.000Z
sensor.tank_2_temperature,25,2024-05-31T00:30:00.000Z
""",
    "Campbell": '''"TOA5","Inlet","CR300"
"TIMESTAMP","RECORD","Temp_Avg","DO_Avg"
"TS","RN","Deg C","mg/L"
"","","Avg","Avg"
"2024-05-31 08:00:00",0,20,6
"2024-05-31 08:30:00",1,25,7
''',
    "a column for each tank": """Date;Time;Tank 1 O2 [mg/l];Tank 1 Temp [°C];Tank 2 O2 [mg/l];Tank 2 Temp [°C]
31-05-2024;08:00;9,5;11,0;6,0;20,0
31-05-2024;08:30;9,6;11,5;7,0;25,0
""",
    "a table typed in later": r"""id,created_at,updated_at,pond_id,taken_at,dissolvedOxygen,temperature_value
1,2024-06-02 10:00:00+00,2024-06-03 10:00:00+00,2,2024-05-31 00:00:00+00,6,20
2,2024-06-02 10:01:00+00,2024-06-03 10:00:00+00,2,2024-05-31 00:10:00+00,\N,NULL
3,2024-06-02 10:02:00+00,2024-06-03 10:00:00+00,2,2024-05-31 00:30:00+00,7,25
""",
    "a reading on each row": """time,tank,sensor_id,parameter,value,unit
1717113600000000000,2,a,dissolved_oxygen,6,mg/L
1717113600000000000,2,b,temperature,68,°F
1717113600000000000,3,c,temperature,50,°F
1717115400000000000,2,a,dissolved_oxygen,7,mg/L
1717115400000000000,2,a,battery,3.3,V
1717115400000000000,2,b,temperature,77,°F
""",
    "a column for each part of the time": "Year,Month,Day,Hour,Minute,DO,Temp\n2024,May,31,8,0,6,20\n,,31,8,30,7,25\n",
    "the day of the year": "year,doy,time,DO,Temp\n2024,152,0800,6,20\n2024,152,0830,7,25\n",
    "a date and a time in another language": "Tanggal,Jam,DO,Temp\n31/05/2024,08:00,6,20\n31/05/2024,08:30,7,25\n",
}  # fmt: skip


@pytest.mark.parametrize("shape", LOGGERS)
def test_a_log_is_read_as_its_program_wrote_it(read, shape):
    log = read(LOGGERS[shape], tank="tank2")
    assert (values(log)["do_mg_l"], values(log)["water_temp_c"]) == ([6, 7], [20, 25])
    assert log.series[Quantity.OXYGEN].time_s.tolist() == [1717113600, 1717115400]


def test_a_header_that_states_the_order_of_its_dates_settles_it(read):
    assert read("Date (DD/MM/YYYY),ph\n01/02/2024,7\n").summary()["first"] == "2024-02-01"
    assert read("Date,ph\nM/D/Y,pH\n01/02/2024,7\n").summary()["first"] == "2024-01-02"


def test_a_name_in_a_message_is_whole_so_that_an_option_takes_it(read):
    name = "Sauerstoff, mg/L (LGR S/N: 20000002, SEN S/N: 20000002)"
    text = f'date,"{name}"\n2024-05-01,6\n'
    with pytest.raises(FeedctlError) as refusal:
        read(text)
    assert f"'{name}'" in str(refusal.value)
    assert values(read(text, column=[f"{name}=do_mg_l"])) == {"do_mg_l": [6]}


@pytest.mark.parametrize(
    ("name", "use", "value"),
    [
        ("Mass(mg)", None, 0.05),
        ("Masse(mg)", "weight_g", 0.05),
        ("peso_kg_medio", "weight_g", 50_000),
        ("pesoMg", "weight_g", 0.05),
        ("Vand [°F] bund", "water_temp_c", 10),
        ("Ilt (µmol/L)", "do_mg_l", 1.6),
    ],
)
def test_a_unit_in_a_header_holds_however_its_column_was_named(read, name, use, value):
    log = read(f"date,{name}\n2024-05-01,50\n", column=use and [f"{name}={use}"])
    assert list(values(log).values()) == [[value]]


def test_a_unit_that_is_not_known_is_not_taken_for_grams(read):
    with pytest.raises(FeedctlError, match="--unit"):
        read("date,Masse (µg)\n2024-05-01,500\n", column=["Masse (µg)=weight_g"])


@pytest.mark.parametrize("options", [{}, {"column": ["day=day"], "start": "2024-01-01"}])
def test_a_year_a_month_and_a_day_make_a_date(read, options):
    log = read("year,month,day,feed_g\n2024,3,30,1\n2024,4,30,2\n2024,4,31,4\n2025,4,30,8\n", **options)
    dates, grams = log.daily(Quantity.FEED)
    assert dates.astype(str).tolist() == ["2024-03-30", "2024-04-30", "2025-04-30"]
    assert (grams.tolist(), log.skipped) == ([1, 2, 8], 1)


def test_a_forgotten_month_is_not_taken_from_above(read):
    log = read("year,month,day,ph\n2024,3,30,6\n2024,3,31,7\n2024,,1,8\n")
    assert (values(log), log.skipped) == ({"ph": [6, 7]}, 1)


def test_a_total_row_names_no_tank(read):
    assert values(read("date,tank,feed_g\n2024-05-01,7,1\n2024-05-02,7,2\nTotal,14,3\n")) == {
        "feed_g": [1, 2]
    }


@pytest.mark.parametrize("text", ["month,day,ph\n3,30,7\n4,30,8\n", "year,month,ph\n2023,3,7\n2024,3,8\n"])
def test_part_of_a_date_is_not_taken_for_a_day_number(read, text):
    with pytest.raises(FeedctlError, match="only part of each date"):
        read(text, start="2024-01-01")


def test_two_crops_are_not_averaged(read):
    text = "batch_no,date,abw (g)\nA,2024-05-01,3\nB,2024-05-01,30\nA,2024-05-08,5\nB,2024-05-08,34\n"
    for cycle in None, "C":
        with pytest.raises(FeedctlError, match=r"cycles A, B.*--cycle"):
            read(text, cycle=cycle)
    assert [values(read(text, cycle=c))["weight_g"] for c in ("a", "B", "all")] == [
        [3, 5],
        [30, 34],
        [16.5, 19.5],
    ]


def test_the_water_of_crops_that_follow_one_another_is_one_log(read):
    assert values(read("cycle,date,ph\n1,2024-05-01,7\n2,2024-09-01,8\n")) == {"ph": [7, 8]}


def test_two_sites_are_not_averaged(read):
    text = "Site,date,ph\nInlet,2024-05-01,7\nOutlet,2024-05-01,8\n"
    with pytest.raises(FeedctlError, match="Inlet, Outlet"):
        read(text)
    assert values(read(text, source_tank="outlet")) == {"ph": [8]}


VISITS = """Date of visit,Time of visit,DO,Morts,Feed (kg)
2024-05-01,06:30,4,3,1
2024-05-01,17:00,9,3,1
2024-05-02,06:30,5,2,1
"""


def test_deaths_that_each_visit_repeats_are_in_doubt_and_the_rest_is_read(read):
    log = read(VISITS)
    assert values(log) == {"feed_g": [1000] * 3, "deaths": [2], "do_mg_l": [4, 9, 5]}
    assert "is 3 or 6 is in doubt" in log.notes[0]
    for repeats, deaths in (Repeats.MERGE, [3, 2]), (Repeats.ADD, [6, 2]):
        assert read(VISITS, repeats=repeats).daily(Quantity.DEATHS)[1].tolist() == deaths


def test_a_day_with_two_different_counts_shows_that_each_visit_counts_afresh(read):
    assert read(VISITS + "2024-05-02,17:00,8,1,1\n").daily(Quantity.DEATHS)[1].tolist() == [6, 3]


@pytest.mark.parametrize(
    "names",
    [
        "morning_do,evening_do,morning_morts,evening_morts",
        "DO AM (ppm),DO PM (ppm),Deaths (am),Deaths (pm)",
        "DO 06:00,DO 4 pm,deathsMorning,deathsAfternoon",
    ],
)
def test_morning_and_evening_columns_make_the_days_mean_or_its_sum(read, names):
    log = read(f"date,{names}\n2024-05-01,4,8,1,2\n2024-05-02,5,,,4\n")
    assert values(log) == {"deaths": [3, 4], "do_mg_l": [6, 5]}


def test_water_reads_zero_between_icy_readings_and_nowhere_else(read):
    def temperatures(*cells):
        rows = [f"2024-01-{day + 1:02},{cell}" for day, cell in enumerate(cells)]
        return values(read("\n".join(["date,temp", *rows])))["water_temp_c"]

    assert temperatures(0, 0.4, 0, 0, -0.1, 0) == [0, 0.4, 0, 0, -0.1, 0]
    assert temperatures(12, 0, 0, 11, 0) == [12, 11]
