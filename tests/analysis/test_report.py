"""The report, on ledgers whose right answers can be worked out on paper."""

import csv
import io
import json
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from typer.testing import CliRunner

from analysis.history import CONVERSION, invent_history, opened, write_ledger
from feedctl.cli import build_app
from feedctl.config import load_config
from feedctl.control.quantities import Quantity
from feedctl.control.ration.stock import Change, StockRecord
from feedctl.control.records import Kind, MealRecord, Reason
from feedctl.errors import BadValueError
from feedctl.store.entries import Entry, EntryKind
from feedctl.store.ledger import new_id
from feedctl.store.readings import add_readings
from harness import TANK, toml

DAY_0 = date(2027, 3, 1)
MARCH = ["--from", "2027-03-01", "--to", "2027-03-31"]


class Farm:
    def __init__(self, folder):
        self.path = folder / "feedctl.toml"
        tank = TANK | {"feeder": {"port": "none"}}
        self.path.write_text(f'timezone = "UTC"\nstate_dir = "state"\ntanks.t1 = {toml(tank)}\n')
        self.config = load_config(self.path)

    def write(self, *rows):
        write_ledger(self.config.state_dir, [opened("t1", DAY_0, 100, 100), *rows])

    def run(self, *arguments):
        arguments = ["report", *map(str, arguments), "--config", str(self.path)]
        return CliRunner().invoke(build_app("report"), arguments, catch_exceptions=False).stdout

    def rows(self, by, dates=MARCH):
        return json.loads(self.run("--json", "--by", by, *dates))


@pytest.fixture
def farm(tmp_path):
    return Farm(tmp_path)


def meal(day, grams=100.0, **fields):
    usual = {"reason": Reason.FULL, "ordinary": True, "ration_g": 125, "feed": "grower", "price_per_kg": 2.0}
    record = MealRecord(new_id(), "t1", Kind.SCHEDULED, DAY_0 + timedelta(day), 0, 0, grams, ended_s=1)
    return replace(record, **usual | fields)


def entry(day, kind, note="", tank="t1", **figures):
    return Entry(new_id(), tank, EntryKind(kind), DAY_0 + timedelta(day), 0, 0, "board", figures, note)


def stock(day, change, count=None, weight_g=None, **fields):
    return StockRecord(
        new_id(),
        "t1",
        DAY_0 + timedelta(day),
        change,
        day + (change is Change.RESTOCK),
        count,
        weight_g,
        **fields,
    )


def test_feed_and_cost_add_up_by_tank_feed_and_day(farm):
    farm.write(
        meal(0),
        meal(0, 50, kind=Kind.HAND, reason=Reason.RATION, ordinary=False),
        meal(0, 999, kind=Kind.CALIBRATION),
        meal(1, 200, feed="medicated", price_per_kg=5.0, ordinary=False),
        meal(2, 0, served=False, reason=Reason.WATER),
        meal(3, 0, served=False, reason=Reason.FASTING),
        meal(3, 30, tank="gone"),
        meal(31),
    )
    t1, gone = farm.rows("tank")
    expected = {"feed_g": 350, "by_hand_g": 50, "cost": 1.3, "meals": 3, "missed": 1, "appetite_pct": 80}
    assert expected.items() <= t1.items()
    assert (gone["tank"], gone["feed_g"]) == ("gone", 30)
    assert {row["feed"]: row["cost"] for row in farm.rows("feed")} == {"grower": 0.36, "medicated": 1.0}
    assert [row["feed_g"] for row in farm.rows("day")] == [150, 200, 0, 30]


def test_a_cost_that_lacks_a_price_is_not_passed_off_as_the_whole(farm):
    farm.write(meal(0), meal(1, price_per_kg=None))
    assert farm.rows("tank")[0]["cost"] is None
    farm.path.write_text(farm.path.read_text() + "feeds.grower = {pellet_mm = 5, price_per_kg = 3}\n")
    assert farm.rows("tank")[0]["cost"] == 0.5


@pytest.mark.parametrize(
    ("records", "gain_g"),
    [
        ([], 2000),
        ([stock(10, Change.DEATHS, 10)], 90 * 120 - 10_000),
        ([stock(10, Change.DEATHS, 10, undone=True)], 2000),
        ([stock(10, Change.HARVEST, 50, 110)], 50 * 120 + 50 * 110 - 10_000),
        ([stock(10, Change.MOVED_OUT, 50, 115)], 50 * 120 + 50 * 115 - 10_000),
        ([stock(10, Change.MOVED_IN, 20, 90)], 120 * 120 - 20 * 90 - 10_000),
        ([stock(20, Change.HARVEST, 100, 120)], 2000),
    ],
)
def test_feed_conversion_allows_for_fish_that_came_and_went(farm, records, gain_g):
    farm.write(*map(meal, range(31)), stock(20, Change.WEIGHING, weight_g=120), *records)
    (row,) = farm.rows("tank")
    assert (row["gain_g"], row["fcr"]) == (gain_g, round(2000 / gain_g, 3))
    assert (row["fcr_from"], row["fcr_to"]) == ("2027-03-01", "2027-03-21")


def test_fish_that_left_unweighed_had_grown_by_their_share_of_the_feed(farm):
    farm.write(*map(meal, range(31)), stock(20, Change.WEIGHING, weight_g=120), stock(10, Change.HARVEST, 50))
    assert farm.rows("tank")[0]["gain_g"] == pytest.approx(50 * 20 + 50 * 20 / 3, rel=0.03)
    (batch,) = farm.rows("batch")
    assert (batch["fish_count"], batch["harvested"], batch["fcr"]) == (50, 50, farm.rows("tank")[0]["fcr"])


def test_one_weighing_in_the_report_is_compared_with_the_one_before(farm):
    farm.write(*map(meal, range(31)), stock(20, Change.WEIGHING, weight_g=120))
    (row,) = farm.rows("tank", ["--from", "2027-03-15", "--to", "2027-03-24"])
    assert (row["feed_g"], row["fcr"], row["growth_pct_per_day"]) == (1000, 1.0, 0.912)


def test_a_new_batch_is_not_taken_for_growth(farm):
    change_over = stock(10, Change.HARVEST, 100), stock(10, Change.RESTOCK, 200, 10)
    farm.write(*map(meal, range(31)), *change_over, stock(30, Change.WEIGHING, weight_g=18))
    (row,) = farm.rows("tank")
    assert (row["fcr_from"], row["fcr"]) == ("2027-03-11", 1.25)


def test_conversion_needs_the_feed_of_its_span_which_an_imported_log_can_give(farm):
    farm.write(*map(meal, range(10, 31)), stock(20, Change.WEIGHING, weight_g=120))
    assert farm.rows("tank")[0]["fcr"] is None
    noons = np.datetime64("2027-03-01T12:00:00").astype(np.int64) + 86400 * np.arange(12)
    add_readings(
        farm.config.state_dir, "t1", farm.config.timezone, {Quantity.FEED: (noons, np.full(12, 200.0))}
    )
    assert farm.rows("tank")[0]["fcr"] == 1.5


def test_years_of_history_give_back_the_conversion_that_they_were_made_with(farm):
    invent_history(farm.config, 800)
    (row,) = farm.rows("tank", ["--from", "2000-01-01"])
    assert CONVERSION < row["fcr"] < 1.25 * CONVERSION  # a few fish died


def test_it_has_the_water_the_treatments_every_note_and_the_withdrawal(farm, tmp_path):
    course = {"medicine": "Drug A", "dose_g": None, "lot": "", "withdrawal_degree_days": None}
    farm.write(
        meal(0),
        entry(-3, "treatment", "Salt bath", percent=50, until="2027-03-02"),
        entry(-9, "treatment", "Too early", percent=0, until="2027-02-28"),
        entry(1, "course", **course, until="2027-03-05", withdrawal_days=40),
        entry(2, "delivery", "Wet bags", tank="_board", feed="grower", lot="A", kg=25),
    )
    noon_s = np.array([1_803_902_400, 1_803_988_800])
    add_readings(
        farm.config.state_dir, "t1", farm.config.timezone, {Quantity.OXYGEN: (noon_s, np.array([6.0, 8]))}
    )
    (day,), (tank,) = farm.rows("all"), farm.rows("tank")
    assert (day["do_mg_l"], tank["do_mg_l"], tank["withdrawal_clear_on"]) == (6, 7, "2027-04-15")
    farm.run("--out", tmp_path / "r.html", *MARCH)
    html = (tmp_path / "r.html").read_text()
    assert all(words in html for words in ("Salt bath", "Course of Drug A", "Wet bags", "no harvest before"))
    assert "Too early" not in html


def test_names_and_notes_stay_text(farm, tmp_path):
    feed, note = "=1+1 <i>$鱼$</i>", '@SUM(A1), "<script>alert(1)</script>"\nmore'
    entries = entry(0, "hand feed", note, grams=100), entry(0, "stock", note, change="deaths", count=1)
    farm.write(meal(0, feed=feed, kind=Kind.HAND, note=note), *entries)
    farm.run("--out", tmp_path / "r.csv", *MARCH)
    (row,) = csv.DictReader(io.StringIO((tmp_path / "r.csv").read_bytes().decode("utf-8-sig")))
    assert (row["feed"], row["notes"], row["feed_g"]) == (f"'{feed}", f"'{note}", "100.0")
    farm.run("--out", tmp_path / "r.html", *MARCH)
    html = (tmp_path / "r.html").read_text()
    assert html.count("&lt;script&gt;") == 2
    assert not any(markup in html for markup in ("<script", "<i>", "://"))
    assert 'src="data:image/svg+xml;base64,' in html


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["t2"], "no tank 't2'"),
        (["--from", "2027-04-01", "--to", "2027-03-01"], "is after"),
        (["--out", "report.xlsx"], "must end in .html or .csv"),
        (["--to", "0001-01-02"], "no meal is recorded"),
    ],
)
def test_a_report_that_cannot_be_made_says_why(farm, arguments, named):
    with pytest.raises(BadValueError, match=named):
        farm.run(*arguments)
