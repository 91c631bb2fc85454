"""Daily growth, the species tables, and the weights and conversions that follow from a farm's records."""

import itertools
import json
from dataclasses import replace
from datetime import date, timedelta
from random import Random

import pytest
from pydantic import TypeAdapter

from feedctl import project_weight
from feedctl.control.quantities import Quantity
from feedctl.control.ration.batches import Stay, batches_of, stays_of
from feedctl.control.ration.conversion import Balance, Conversion, growth_pct_per_day
from feedctl.control.ration.day_plan import DayPlan, FeedingRules, plan_day
from feedctl.control.ration.intake import Day
from feedctl.control.ration.outlook import Prospects
from feedctl.control.ration.species import SPECIES
from feedctl.control.ration.stock import ARRIVAL, Change, FedDay, Opening, StockHistory, StockRecord
from feedctl.errors import BadValueError

TROUT = SPECIES["rainbow-trout"]
DAY_0 = date(2027, 3, 1)
_numbers = itertools.count()


def on(day):
    return DAY_0 + timedelta(day)


def record(day, change, count=None, weight_g=None, **fields):
    number = next(_numbers)
    return StockRecord(str(number), "", on(day), change, number, count, weight_g, **fields)


def weighing(day, weight_g):
    return record(day, Change.WEIGHING, weight_g=weight_g)


def move(day, count, weight_g=None, mean_g=None):
    out = record(day, Change.MOVED_OUT, count, weight_g)
    into = replace(out, id=out.id + ARRIVAL, change=Change.MOVED_IN)
    return out, replace(into, weight_g=weight_g or mean_g, estimated=not weight_g)


def tank(count, weight_g, feed_g, *records, days=30):
    fed = {on(day): FedDay(feed_g, 12) for day in range(days) if feed_g is not None}
    return StockHistory(Opening(DAY_0, count, weight_g), list(records), TROUT, fed)


def conversions(**histories):
    spans = {name: [one for one in all_ if one.known] for name, all_ in Balance(histories).spans.items()}
    return {name: Conversion.of(dict.fromkeys(known, 1)) for name, known in spans.items()}


@pytest.mark.parametrize("species", SPECIES.values(), ids=SPECIES)
def test_on_its_own_table_a_species_grows_from_fry_to_harvest_at_a_likely_conversion(species):
    weight_g, feed_g, shares = 1.0, 0.0, []
    for _ in range(100):
        shares.append(species.daily_g(1, weight_g) / weight_g)
        feed_g += (ten_days_g := 10 * species.daily_g(1, weight_g))
        if (weight_g := project_weight(species.name, weight_g, ten_days_g, 10, species.best_temp_c)) > 400:
            break
    assert weight_g > 400
    assert 0.9 < feed_g / weight_g < 2
    assert shares == sorted(shares, reverse=True) or max(b - a for a, b in itertools.pairwise(shares)) < 1e-9
    assert shares[0] > 0.04


def test_sea_bass_fry_get_what_farms_feed_them_and_large_fish_no_more():
    bass = SPECIES["european-sea-bass"]
    assert bass.daily_g(100, 7, 17) / 7 == pytest.approx(2.3, rel=0.15)
    assert bass.daily_g(100, 220, 19) / 220 == pytest.approx(0.77, rel=0.15)


def test_a_farmers_table_falls_with_the_water():
    rules = FeedingRules(TROUT, feed_table=[(100, 1.0)])
    assert [rules.ration_g(10_000, 100, temp_c) for temp_c in (None, 15, 12, 5)] == [
        10_000,
        10_000,
        8500,
        5000,
    ]


@pytest.mark.parametrize(("table_was", "lift"), [(1, 1.4), (0.8, 1.12), (0.3, 1)])
def test_a_rise_that_the_first_release_stored_is_kept_unless_the_table_now_gives_it(table_was, lift):
    rules, adapter = FeedingRules(TROUT), TypeAdapter(DayPlan)
    plan = plan_day(rules, [], Day(DAY_0, 100, 100, (), {Quantity.WATER_TEMP: 12}))
    stored = json.loads(adapter.dump_json(replace(plan, lift=1.4, table_g=table_was * plan.table_g)))
    stored["basis"] = stored.pop("rules_basis") + 1
    today = Day(on(1), 100, 100, (), {Quantity.WATER_TEMP: 12})
    assert plan_day(rules, [], today, adapter.validate_python(stored)).lift == pytest.approx(lift)


def test_more_feed_gives_more_growth_up_to_what_fish_can_eat_and_a_fast_loses_a_little():
    weights_g = [project_weight("tilapia", 100, feed_g, 30, 28) for feed_g in (0, 30, 60, 90, 1e4, 1e5)]
    assert 90 < weights_g[0] < 100 < weights_g[1] < weights_g[2] < weights_g[3] < weights_g[4] == weights_g[5]
    assert project_weight("tilapia", 100, 0, 0, 28) == 100


@pytest.mark.parametrize("species", ["rainbow-trout", "gilthead-sea-bream"])
def test_weighings_teach_that_a_tank_converts_poorly(species):
    span = {"weight_g": 50, "feed_g": 35, "days": 30, "temp_c": 18}
    usual_g = project_weight(species, **span)
    poor = span | {"end_weight_g": 50 + 0.6 * (usual_g - 50)}
    found_g = [project_weight(species, **span, earlier=[poor] * spans) for spans in (0, 1, 3, 10)]
    assert found_g == sorted(set(found_g), reverse=True)
    assert found_g[-1] == pytest.approx(poor["end_weight_g"], rel=0.03)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"species": "cod"}, "no table for 'cod'"),
        ({"weight_g": 0}, "weight_g must be"),
        ({"feed_g": float("nan")}, "feed_g must be"),
        ({"days": 1e9}, "days must be"),
        ({"temp_c": 72}, "temp_c must be"),
        ({"earlier": [{"weight_g": 5, "feed_g": 1, "days": 9}]}, "span 1 of earlier: end_weight_g"),
    ],
)
def test_a_projection_names_the_figure_that_cannot_be_right(change, words):
    with pytest.raises(BadValueError, match=words):
        project_weight(
            **{"species": "tilapia", "weight_g": 50, "feed_g": 30, "days": 30, "temp_c": 25} | change
        )


def test_a_tank_grows_as_project_weight_says():
    history = tank(1000, 100, 1200, weighing(30, 128), days=60)
    span = {"weight_g": 100, "feed_g": 36, "days": 30, "temp_c": 12}
    assert history.on(on(20)).weight_g == pytest.approx(project_weight(TROUT, 100, 24, 20, 12), rel=0.001)
    later_g = project_weight(TROUT, 128, 36, 30, 12, [span | {"end_weight_g": 128}])
    assert history.on(on(60)).weight_g == pytest.approx(later_g, rel=0.001)
    assert history.on(on(90)).weight_g == history.on(on(60)).weight_g  # no feed is recorded


def test_a_weighing_after_an_unweighed_grading_teaches_nothing_about_conversion():
    history = tank(1000, 100, 1200, move(29, 400)[0], weighing(30, 110))
    assert history.latest.efficiency.estimate(TROUT) == 1


def test_a_history_that_is_added_to_in_any_order_is_the_one_made_at_once():
    rng = Random(1)
    records = [weighing(day, 100 + day) for day in range(5, 60, 9)]
    records += [record(rng.randrange(60), Change.DEATHS, 3) for _ in range(20)]
    whole, history = tank(1000, 100, 1200, *records, days=60), tank(1000, 100, None)
    parts = [*records, *whole.days]
    for part in rng.sample(parts, len(parts)):
        history.on(on(rng.randrange(70)))
        is_day = isinstance(part, date)
        history = history.with_days({part: whole.days[part]}) if is_day else history.with_records([part])
    assert (history.steps, history.on(on(65))) == (whole.steps, whole.on(on(65)))


@pytest.mark.parametrize("weighed", [True, False])
@pytest.mark.parametrize("held", [0, 500])
def test_grading_is_not_taken_for_growth(weighed, held):
    """2,000 fish grow from 100 to 138 g. The 800 largest, of 170 g, join `held` others that grew alike."""
    out, into = move(30, 800, 170 if weighed else None, mean_g=141)
    left_g, joined_g = (2000 * 138 - 800 * 170) / 1200, (held * 138 + 800 * 170) / (held + 800)
    source = tank(2000, 100, 2600, out, weighing(30, left_g))
    target = tank(held, 100, 1.3 * held, into, weighing(30, joined_g))
    found = conversions(t1=source, t2=target)
    assert found["t1"].gain_g == pytest.approx(76_000, abs=250)
    assert (found["t2"].gain_g if found["t2"] else 0) == pytest.approx(38 * held, abs=250)
    spans = Balance({"t1": source, "t2": target}).spans["t1"][:1]
    assert growth_pct_per_day(spans) == pytest.approx(1.074, rel=0.05)


def test_a_grading_gives_no_conversion_until_the_other_tank_is_weighed_too():
    out, into = move(30, 800, mean_g=141)
    found = conversions(t1=tank(2000, 100, 2600, out, weighing(30, 80)), t2=tank(0, 1, None, into))
    assert found == {"t1": None, "t2": None}


def test_a_batch_is_followed_through_moves_mixing_and_partial_harvests():
    out, into = move(10, 400, 120)
    restock = record(5, Change.RESTOCK, 600, 50, batch="spring", supplier="Hatchery")
    first = tank(
        1000, 100, 1000, out, record(20, Change.HARVEST, 100, 150), record(30, Change.HARVEST, 500, 130)
    )
    second = tank(0, 1, None, restock, into, record(12, Change.DEATHS, 10), weighing(30, 100))
    histories = {"t1": first, "t2": second.with_days({on(day): FedDay(800, 12) for day in range(5, 30)})}
    opening, spring = batches_of(histories, on(30)).values()
    assert (opening.name, spring.supplier) == ("t1-2027-03-01", "Hatchery")
    assert (opening.died.number, opening.standing.number, opening.harvested) == (4, 396, (600, 80_000))
    assert opening.stays == [Stay("t1", on(0), on(30)), Stay("t2", on(10), on(30))]
    assert opening.feed_g + spring.feed_g == pytest.approx(50_000)
    assert opening.conversion.gain_g + spring.conversion.gain_g == pytest.approx(80_000 + 99_000 - 130_000)
    assert stays_of(histories, "t2", on(30)) == [Stay("t1", on(0), on(10)), Stay("t2", on(5), on(30))]
    assert stays_of(histories, "t1", on(30)) == []


def test_the_outlook_comes_true_for_fish_that_go_on_eating_as_they_have():
    rules, history = FeedingRules(TROUT), tank(1000, 100, None)
    for day in range(120):
        if day == 20:
            outlook = Prospects(history, rules, on(day)).outlook(60, target_g=200, hopper_g=10_000)
        feed_g = 0.8 * rules.ration_g(1000, history.on(on(day)).weight_g, 12)
        history = history.with_days({on(day): FedDay(feed_g, 12)})
    assert outlook.days[-1].weight_g == pytest.approx(history.on(on(80)).weight_g)
    assert (
        history.on(outlook.target_on - timedelta(1)).weight_g < 200 <= history.on(outlook.target_on).weight_g
    )
    whole = int(outlook.hopper_days)
    fed_g = [sum(history.feed_between(on(20), on(20 + days))) for days in (whole, whole + 1)]
    assert fed_g[0] <= 10_000 < fed_g[1]


def test_the_outlook_expects_last_years_winter():
    days = {on(day): FedDay(None, 15 if day % 365 < 30 else 5) for day in range(380)}
    history = StockHistory(Opening(on(380), 1000, 100), [], TROUT, days)
    ahead = Prospects(history, FeedingRules(TROUT), on(380)).outlook(60).days
    assert ahead[-1].feed_g == pytest.approx(TROUT.daily_g(1000, ahead[-1].weight_g, 5))
