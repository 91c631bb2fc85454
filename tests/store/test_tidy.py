"""The ledger as tidy CSV, and as the JSON that SQLite makes of its meals."""

import csv
import json
from dataclasses import replace
from datetime import date, datetime, time

import numpy as np
import pytest
from typer.testing import CliRunner

from analysis.history import opened, write_ledger
from feedctl.cli import build_app
from feedctl.config import load_config
from feedctl.control.quantities import Quantity
from feedctl.control.ration.stock import Change, StockRecord
from feedctl.control.records import Kind, MealRecord, Reason
from feedctl.errors import BadValueError
from feedctl.store.readings import add_readings
from feedctl.store.views import meal_view

CONFIG = """timezone = "Europe/Oslo"
state_dir = "state"
[tanks.t1]
species = "rainbow-trout"
fish_count = 40
fish_weight_g = 150
pellet_mm = 5
meals = []
feeder = {port = "/dev/null", full_speed_g_s = 5.0, max_rate_g_s = 2.0}
"""
DAYS = [date(2027, 3, day) for day in (27, 28, 29)]  # the clocks go forward on the second
NOON_S = [datetime.fromisoformat(f"{day}T11:00Z").timestamp() for day in DAYS]
NOTE = '=HYPERLINK("x"), 鱼\nand more'
FIRST = MealRecord(
    "a", "t1", Kind.SCHEDULED, DAYS[0], NOON_S[0] + 0.1239, 0, 10.004, 60, NOON_S[0] + 60, Reason.FULL
)
FIRST = replace(FIRST, slot_day=DAYS[0], slot=time(12), policy="adaptive", trial_group="+A", ration_g=12.34)
MEALS = [
    FIRST,
    replace(
        FIRST, id="b", kind=Kind.HAND, slot=None, slot_day=None, note=NOTE, medicine="Drug A", ration_g=0
    ),
    replace(FIRST, id="c", day=DAYS[2], started_s=NOON_S[2], served=False, reason=Reason.WATER, grams=0),
    replace(FIRST, id="d", tank="gone", ended_s=None, reason=None, saved_g=1.26),
]
MEALS[2] = replace(MEALS[2], timetable="12:00:00-13:00:00/10", last_slot=time(12, 20))


@pytest.fixture
def config(tmp_path):
    (tmp_path / "feedctl.toml").write_text(CONFIG)
    config = load_config(tmp_path / "feedctl.toml")
    deaths = StockRecord("s", "t1", DAYS[1], Change.DEATHS, 0, 3, note="-otter")
    write_ledger(config.state_dir, [opened("t1", DAYS[0], 40, 150), deaths, *MEALS])
    times = np.array(NOON_S, np.int64)
    water = {
        Quantity.OXYGEN: (times, np.array([7.0, 8, 9])),
        Quantity.WATER_TEMP: (times[1:2], np.array([12.5])),
    }
    add_readings(config.state_dir, "t1", config.timezone, water)
    return config


def run(config, *words):
    words = [*words, "--config", str(config.state_dir.parent / "feedctl.toml")]
    return CliRunner().invoke(build_app(words[0]), words, catch_exceptions=False).stdout


def table(config, columns, *words):
    run(config, "csv", *words, "--out", str(out := config.state_dir / "out.csv"))
    with out.open(encoding="utf-8-sig", newline="") as file:
        return [tuple(row[name] for name in columns.split()) for row in csv.DictReader(file)]


def test_the_history_shows_each_meal_as_its_event_did(config):
    views = [meal_view(meal, config.timezone) for meal in MEALS]
    assert json.loads(run(config, "history", "--json")) == views
    assert json.loads(run(config, "history", "t1", "--last", "2", "--json")) == views[1:3]


def test_meals_have_their_policy_and_group_and_typed_text_stays_text(config):
    assert table(config, "policy trial_group feed_g note", "meals", "t1", "--to", "2027-03-28") == [
        ("adaptive", "'+A", "10.0", ""),
        ("adaptive", "'+A", "10.0", f"'{NOTE}"),
    ]
    assert table(config, "change count fish_after note", "stock") == [("deaths", "3", "37", "'-otter")]
    assert table(config, "id", "meals", "gone") == [("d",)]
    with pytest.raises(BadValueError, match="no tank 't9'"):
        run(config, "csv", "meals", "t9")


def test_water_has_a_row_for_each_time_in_the_farms_zone(config):
    assert table(config, "time do_mg_l water_temp_c", "water", "--to", "2027-03-28") == [
        ("2027-03-27T12:00:00+01:00", "7.0", ""),
        ("2027-03-28T13:00:00+02:00", "8.0", "12.5"),
    ]


def test_daily_totals_have_the_days_without_a_meal_too(config):
    assert table(config, "date feed_g medicated_g meals missed deaths fish_count do_mg_l", "days", "t1") == [
        ("2027-03-27", "20.0", "10.0", "2", "0", "0", "40", "7.0"),
        ("2027-03-28", "", "", "0", "0", "3", "37", "8.0"),
        ("2027-03-29", "0.0", "0.0", "0", "3", "0", "37", "9.0"),
    ]
