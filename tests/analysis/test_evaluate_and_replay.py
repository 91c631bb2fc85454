"""`feedctl evaluate`, `feedctl replay`, and the watcher behind a foreign trace."""

import json
import sys

import pytest

from feedctl.cli import main
from feedctl.control.meal_plan import TICK_S
from feedctl.control.policy.observe import MealObserver
from feedctl.control.signal import ROUNDING_UM, interval_levels, summed_um
from feedctl.meal import Meal
from feedctl.sim.tank import Stock, Tank
from feedctl.sim.trials import Kind, draw_trial, serve

PNG = b"\x89PNG"


@pytest.fixture
def feedctl(monkeypatch, capsys, tmp_path):
    """Runs a command in a scratch folder: its output, or else its error."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["feedctl", *map(str, args)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or capsys.readouterr().out

    return run


def save(path, rows, header="time_s,x_um,y_um,z_um"):
    lines = (",".join([f"{tick * TICK_S:.1f}", *map(str, row)]) for tick, row in enumerate(rows))
    path.write_text("\n".join([header, *lines]))
    return path


def timed_meal(appetite_g, grams=200, lead_s=30):
    """The samples of a timer's meal at 1 g/s."""
    tank = Tank(Stock(40, 150, 5, appetite_g), 1)
    return [
        tank.step(0.1 * (0 <= tick * TICK_S - lead_s < grams)) for tick in range((lead_s + grams + 120) * 10)
    ]


def watch(samples):
    observer = MealObserver(200, 1, ROUNDING_UM)
    return [meal for level in interval_levels(map(summed_um, samples)) if (meal := observer.update(level))]


def test_evaluate_sets_the_policies_side_by_side(feedctl, tmp_path):
    options = ["--meals", 3, "--kind", "poor", "--kind", "off-feed"]
    result = json.loads(feedctl("evaluate", *options, "--json", "--plot", "scores.png"))
    waste = {(each["kind"], each["policy"]): each["waste_pct"] for each in result["scores"]}
    assert result["simulated"]
    assert len(waste) == 6
    assert waste["off-feed", "timer"]["mean"] == pytest.approx(100)
    assert (
        waste["poor", "adaptive"]["high"]
        < 10
        < waste["poor", "timer"]["low"]
        < waste["poor", "timer"]["high"]
    )
    assert (tmp_path / "scores.png").read_bytes().startswith(PNG)
    assert "Simulated" in feedctl("evaluate", *options, "--policy", "timer")


def test_evaluate_can_change_a_constant_of_the_policy(feedctl):
    options = ["evaluate", "--meals", 2, "--kind", "poor", "--policy", "adaptive", "--no-forecast", "--json"]
    shipped, sooner = (
        json.loads(feedctl(*options, *more))["scores"][0]["grams"] for more in ([], ["--set", "round_cost=2"])
    )
    assert sooner < 0.9 * shipped


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--kind", "x", "ordinary"),
        ("--lean", "nan", "--lean"),
        ("--plot", "a.txt", ".png"),
        ("--gain", 0, "--gain"),
        ("--set", "stop=1", "tuning.py"),
        ("--set", "stop_fraction=much", "stop_fraction"),
    ],
)
def test_evaluate_refuses_a_bad_option_before_any_work(feedctl, option, value, cause):
    assert cause in feedctl("evaluate", "--meals", 100_000, option, value)


@pytest.mark.parametrize("kind", [Kind.ORDINARY, Kind.OFF_FEED])
def test_replay_of_a_recording_comes_to_the_meals_own_end(feedctl, tmp_path, kind):
    tank, plan = draw_trial(kind, 1)
    before = [[tank.step()] for _ in range(200)]
    meal = Meal(plan, before=before)
    rows = [(*samples[0], 0) for samples in before] + [(*tank.samples[0], rate) for rate in serve(meal, tank)]
    (tmp_path / "meal").mkdir()
    path = save(tmp_path / "meal" / "trace.csv", rows, "time_s,x_um,y_um,z_um,rate_g_s")
    result = json.loads(feedctl("replay", path, "--json"))
    assert (result["how"], result["reason"]) == ("rounds", meal.reason)
    assert [each["time_s"] - 20 for each in result["decisions"]] == pytest.approx(
        [each.time_s for each in meal.decisions], abs=0.6
    )
    assert meal.reason.words in feedctl("replay", path.parent)
    assert (tmp_path / "meal-replay.png").read_bytes().startswith(PNG)


@pytest.mark.parametrize("lead_s", [0, 30])
def test_replay_of_a_foreign_trace_estimates_the_saving(feedctl, tmp_path, lead_s):
    path = save(tmp_path / "farm.csv", timed_meal(100, lead_s=lead_s))
    (meal,) = json.loads(feedctl("replay", path, "--grams", 200, "--seconds", 200, "--json"))["watched"]
    assert meal["started_s"] == pytest.approx(lead_s, abs=4)
    assert meal["saved_g"] == pytest.approx(100, abs=20)
    paper = json.loads(feedctl("replay", path, "--policy", "two-declines", "--json"))
    assert paper["reason"] == "appetite fell"
    assert "--grams together" in feedctl("replay", path, "--grams", 200)


def test_replay_says_so_when_nothing_fed_or_the_trace_is_too_short(feedctl, tmp_path):
    assert "No feeding" in feedctl("replay", save(tmp_path / "calm.csv", [(0, 0, 0)] * 600), "--json")
    assert "at least 5 s" in feedctl("replay", save(tmp_path / "short.csv", [(1, 2, 3)] * 20))


def test_the_watcher_claims_no_saving_from_fish_that_ate_it_all():
    assert [meal.saved_g for meal in watch(timed_meal(400))] == [0]


def test_the_watcher_reports_each_meal_once():
    first, second = watch(timed_meal(100) * 2)
    assert second.started_s - first.started_s == pytest.approx(350, abs=1)


def test_the_watcher_does_not_count_a_lost_sensor_as_a_saving():
    assert [meal.saved_g for meal in watch(timed_meal(400)[:900] + [None] * 900)] == [0]


def test_the_watcher_takes_neither_a_knock_nor_an_aerator_for_a_meal():
    calm = [(5, 5, 5)] * 600
    assert watch(calm + [(900, 900, 900)] * 40 + calm + [(60, 60, 60)] * 20_000 + calm) == []
