from dataclasses import replace
from datetime import date, timedelta
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from feedctl.control.models.gate import Mode
from feedctl.control.quantities import Quantity
from feedctl.control.ration.day_plan import DayPlan, FeedingRules, plan_day
from feedctl.control.ration.intake import Day, Served
from feedctl.control.ration.species import SPECIES
from feedctl.control.records import Reason
from feedctl.inference.ration import RationModel
from feedctl.sim.climate import climate
from feedctl.sim.season import Shoal, closed_loop, sensed_meal

BASS = SPECIES["largemouth-bass"]
TABLE = FeedingRules(BASS)  # 132 g a day for 40 fish of 150 g
FARMERS = FeedingRules(BASS, daily_ration_g=100)


def ate(grams):
    return [Served(grams / 2, 0.5, Reason.FULL)] * 2


def keen(grams=130):
    return [Served(grams / 2, 0.5, Reason.CAP, keen_at_cap=True)] * 2


class Farm:
    def __init__(self, rules=TABLE, model=None, mode=Mode.AUTO):
        self.rules, self.model, self.mode = rules, model, mode
        self.today = Day(date(2025, 6, 1), 40, 150)
        self.history, self.last = [], None

    @property
    def plan(self):
        return plan_day(self.rules, self.history, self.today, self.last, self.model, self.mode)

    def live(self, *days):
        """Returns the plan for the day after. Each plan goes through JSON, as it does in the ledger."""
        for meals in days:
            stored = TypeAdapter(DayPlan)
            self.last = stored.validate_json(stored.dump_json(self.plan))
            self.history.append(replace(self.today, meals=meals))
            self.today = replace(self.today, date=self.today.date + timedelta(1), handled=False)
        return self.plan

    def change(self, **changes):
        self.today = replace(self.today, **changes)
        return self.plan


class Oracle:
    """Knows that the fish eat 60 g and 140 g on alternate days."""

    def __init__(self, identity="a", answer=None):
        self.identity, self.answer = identity, answer

    def forecast_g(self, days, today):
        return self.answer() if self.answer else (60, 140)[today.date.toordinal() % 2]


def alternate(farm, days):
    for _ in range(days):
        plan = farm.live(ate((60, 140)[farm.today.date.toordinal() % 2]))
    return plan


@pytest.mark.parametrize(
    ("rules", "ration_g", "cap_g", "source"),
    [
        (TABLE, 132, 264, "the species table"),
        (FARMERS, 100, 150, "your figure"),
        (FeedingRules(BASS, feed_table=[(100, 3), (200, 1)]), 120, 180, "your feed table"),
        (FeedingRules(BASS, max_daily_g=90), 90, 90, "the species table, cut to your max_daily_g"),
    ],
)
def test_the_ration_and_cap_say_where_they_came_from(rules, ration_g, cap_g, source):
    plan = Farm(rules).plan
    assert (plan.ration_g, plan.cap_g, plan.source) == (pytest.approx(ration_g), pytest.approx(cap_g), source)


def test_a_meal_gets_its_share_with_a_cap_and_a_blind_amount():
    plan = Farm(FARMERS).plan
    assert (plan.meal(0.4).ration_g, plan.meal(0.4).cap_g, plan.meal(0.4).blind_g) == (40, 52, 20)
    assert plan.meal(0.4, usual_g=30).blind_g == 15
    assert plan.meal(0.4, usual_g=900).blind_g == 40


def test_only_a_figure_far_over_the_table_is_questioned():
    assert FeedingRules(BASS, 190).doubt(40, 150) is None
    assert "3.0 times" in FeedingRules(BASS, 396).doubt(40, 150)


@pytest.mark.parametrize(
    "reason",
    sorted(set(Reason) - {Reason.FULL, Reason.DECLINED, Reason.SCATTERED, Reason.CAP, Reason.DAY_CAP}),
)
def test_a_meal_that_neither_appetite_nor_a_cap_ended_teaches_nothing(reason):
    assert Farm().live(ate(100), [Served(5, 0.5, reason)] * 2).expectation.grams == 100


def test_a_lowered_cap_neither_teaches_nor_raises_the_ration():
    plan = Farm().live(ate(100), [Served(5, 1, Reason.CAP, keen_at_cap=True, ordinary=False)])
    assert (plan.expectation.grams, plan.lift) == (100, 1)


def test_one_sensed_meal_of_two_stands_for_the_day():
    assert Farm().live([Served(45, 0.5, Reason.FULL), Served(9, 0.5, Reason.BLIND)]).expectation.grams == 90


def test_the_expectation_follows_a_harvest_at_once_and_forgets_other_fish():
    farm = Farm()
    farm.live(*[ate(120)] * 5)
    assert farm.change(fish_count=10).expectation.grams == pytest.approx(30)
    assert not farm.live(ate(30)).poor
    assert farm.change(fish_weight_g=20).expectation.grams is None


def test_an_empty_tank_has_no_ration_and_no_alarm_and_its_next_fish_start_afresh():
    farm = Farm(replace(FARMERS, may_raise_ration=True))
    assert farm.live(*[keen()] * 6).held_at_cap
    empty = farm.change(fish_count=0)
    assert (empty.ration_g, empty.held_at_cap, empty.poor) == (0, False, None)
    farm.live([])
    fresh = farm.change(fish_count=40)
    assert (fresh.ration_g, fresh.held_at_cap, fresh.expectation.grams) == (100, False, None)


def test_the_cap_rises_for_keen_fish_and_stays_up_through_illness():
    farm = Farm()
    raised = farm.live(keen(), keen())
    assert raised.meal(0.5).cap_g == pytest.approx(1.3 * 66 * 1.15**2)
    assert "raised 32%" in raised.source
    assert farm.live(*[ate(8)] * 5).meal(0.5).cap_g == raised.meal(0.5).cap_g


def test_a_farmers_figure_stays_and_three_keen_days_raise_the_alarm():
    farm = Farm(FARMERS)
    assert not farm.live(keen(), keen()).held_at_cap
    assert farm.live(keen()).held_at_cap
    assert farm.plan.ration_g == 100
    assert farm.plan.meal(0.5, timed=True).expected_g is None
    assert not farm.live(ate(100)).held_at_cap


def test_a_new_figure_from_the_farmer_drops_the_lift_and_the_alarm():
    farm = Farm(replace(FARMERS, may_raise_ration=True))
    assert farm.live(*[keen()] * 6).ration_g == pytest.approx(150 / 1.3)
    farm.rules = replace(farm.rules, daily_ration_g=200)
    assert (farm.plan.ration_g, farm.plan.held_at_cap) == (200, False)


def test_poor_appetite_alarms_for_as_long_as_the_fish_are_ill():
    farm = Farm()
    assert not farm.live(*map(ate, (100, 120, 85, 110))).poor
    assert [farm.live(ate(30)).poor is not None for _ in range(6)] == [True] * 6
    assert not farm.live(ate(95)).poor


def test_a_slide_of_12_percent_a_day_is_told_on_its_fourth_and_stays_told():
    farm = Farm()
    farm.live(*map(ate, (110, 130, 100, 120, 125, 105, 115)))
    told = [farm.live(ate(115 * 0.88**day)).poor for day in range(1, 21)]
    assert [one is not None for one in told] == [False] * 3 + [True] * 17
    assert told[-1].expected_g == pytest.approx(115, rel=0.05)
    assert farm.live(ate(110)).poor is None


def test_a_weighing_that_corrects_the_weight_is_no_loss_of_appetite():
    farm = Farm()
    farm.live(*[ate(120)] * 8)
    farm.change(fish_weight_g=300, handled=True)
    assert [farm.live(ate(120)).poor for _ in range(14)] == [None] * 14


def test_fish_that_grow_and_eat_no_more_are_noticed():
    farm = Farm()
    for day in range(25):
        farm.change(fish_weight_g=150 * 1.07**day)
        plan = farm.live(ate(120))
    assert plan.poor.by_norm


def test_a_tank_that_never_got_half_its_ration_is_noticed_though_each_meal_ends_full():
    farm = Farm(FARMERS)
    assert farm.live(ate(42), ate(42)).poor is None
    assert "42 g of 100 g" in farm.live(ate(42)).poor.words
    assert farm.live(ate(80)).poor is None


def test_five_days_at_the_cap_raise_no_ration_unless_the_fish_were_keen():
    farm = Farm()
    farm.live(*[ate(120)] * 4)
    uneaten = [Served(86, 0.5, Reason.CAP)] * 2
    assert [farm.live(meals).lift for meals in [uneaten] * 5 + [ate(120)] * 10] == [1] * 15


def test_the_first_day_after_five_sick_ones_has_the_meals_of_before():
    farm = Farm()
    before, after = farm.live(*[ate(120)] * 5).meal(0.5), farm.live(*[ate(10)] * 5).meal(0.5)
    assert (after.ration_g, after.cap_g) == (before.ration_g, before.cap_g)


@pytest.mark.parametrize("cause", [{"handled": True}, {"readings": {Quantity.WATER_TEMP: 14}}])
def test_handling_or_cold_water_is_not_a_poor_appetite(cause):
    farm = Farm()
    farm.live(*[ate(120)] * 5)
    farm.change(**cause)
    assert not farm.live(ate(40)).poor


def test_days_written_under_a_clock_that_ran_ahead_are_ignored():
    farm = Farm()
    farm.live(ate(100))
    farm.history.append(Day(date(2031, 1, 1), 40, 150, ate(10)))
    assert farm.plan.expectation.grams == 100


def test_a_model_takes_over_only_after_weeks_of_beating_the_average_and_a_new_one_starts_again():
    farm = Farm(model=Oracle())
    early = alternate(farm, 20).expectation
    assert early.model_g in (60, 140)
    assert early.grams == early.average_g
    assert alternate(farm, 3).expectation.source == "the ration model"
    farm.model = Oracle("b")
    assert not farm.plan.expectation.active


def test_a_model_that_turns_bad_goes_back_to_shadow():
    farm = Farm(model=Oracle())
    assert alternate(farm, 25).expectation.active
    farm.model.answer = lambda: 250
    assert not alternate(farm, 20).expectation.active


@pytest.mark.parametrize("answer", [lambda: float("nan"), lambda: 1 / 0])
def test_a_broken_model_leaves_the_average_in_charge(answer):
    expectation = Farm(model=Oracle(answer=answer), mode=Mode.ACTIVE).live(ate(90)).expectation
    assert expectation.grams == 90
    assert expectation.fault


served = st.builds(
    Served, st.floats(0, 1e4), st.sampled_from([0, 0.5, 1]), st.sampled_from(Reason), st.booleans()
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(served, max_size=3), max_size=12), st.floats(), st.sampled_from([TABLE, FARMERS]))
def test_whatever_the_meals_and_the_model_say_the_cap_never_falls_nor_passes_the_days(days, answer, rules):
    farm = Farm(rules, Oracle(answer=lambda: answer), Mode.ACTIVE)
    first = before = farm.plan
    for meals in days:
        plan = farm.live(meals)
        meal = plan.meal(0.5)
        assert before.meal(0.5).cap_g <= meal.cap_g <= plan.cap_g / 2 + 1e-9
        assert plan.cap_g == first.cap_g
        assert meal.expected_g is None or 0 < meal.expected_g <= meal.cap_g
        before = plan


def perfect_meal(amounts, stock, seed):
    grams, capped = min(amounts.cap_g, stock.appetite_g), stock.appetite_g > amounts.cap_g
    return Served(grams, 0.5, Reason.CAP if capped else Reason.FULL, capped), grams


def met(days):
    return sum(day.eaten_g for day in days) / sum(day.wanted_g for day in days)


@pytest.mark.parametrize(
    ("over_table", "server", "length"),
    [
        (1, perfect_meal, 120),
        (1 / 0.7, perfect_meal, 120),
        (0.5, perfect_meal, 120),
        (1 / 0.7, sensed_meal, 24),
    ],
)
def test_a_season_meets_appetite_and_recovers_from_illness_at_once(over_table, server, length):
    ill, days = range(length // 2, length // 2 + 5), islice(climate(1, 26, indoors=True), length)
    season = list(closed_loop(Shoal(BASS, 1, over_table), TABLE, days, ill, server, RationModel(BASS)))
    assert met(season) >= 0.9
    assert met(season[ill.stop : ill.stop + 3]) >= 0.9


def test_feed_by_hand_is_not_lost_appetite():
    def day(meal_g, hand_g):
        meals = [Served(meal_g, 0.5, Reason.FULL, ration_g=50)] * 2
        return [*meals, Served(hand_g, 0, Reason.RATION, ordinary=False, unwatched=True)]

    for meal_g, hand_g in (20, 60), (5, 300):
        plan = Farm().live(*[ate(100)] * 4, *[day(meal_g, hand_g)] * 3)
        assert (plan.expectation.grams, plan.poor) == (pytest.approx(100), None)
    assert Farm().live(*[ate(100)] * 4, day(10, 5)).poor
