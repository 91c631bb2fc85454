import json
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import pytest
from scipy.optimize import least_squares

from feedctl.analysis.growth_curve import GrowthCurve, fit_growth
from feedctl.errors import FeedctlError

BASS = GrowthCurve(limit_g=600, b=40, k_per_day=0.025)


def growth(*arguments):
    command = [sys.executable, "-m", "feedctl", "growth", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def parameters(curve):
    return [curve.limit_g, curve.b, curve.k_per_day]


def test_the_command_recovers_a_curve_from_day_numbers(save):
    rows = "".join(f"{day},{BASS.weight_g(day)}\n" for day in range(20, 300, 30))
    fit = json.loads(growth(save("day,weight\n" + rows), "--json").stdout)
    assert [fit["A"], fit["B"], fit["k_per_day"], fit["r2"]] == pytest.approx(
        [*parameters(BASS), 1], rel=1e-7
    )
    assert fit["limit_known"]


def test_the_command_averages_single_fish_by_date_and_plots(save, tmp_path):
    rows = [
        f"{date(2024, 3, 20) + timedelta(day):%d.%m.%Y};{BASS.weight_g(day) * share / 1000:.6f}".replace(
            ";0.", ";0,"
        )
        for day in range(0, 300, 30)
        for share in (0.8, 1.2)
    ]
    result = growth(save("\n".join(["Date;Weight (kg)", *rows])), "--json", "--plot", tmp_path / "fit.svg")
    fit = json.loads(result.stdout)
    assert [fit["A"], fit["B"], fit["k_per_day"]] == pytest.approx(parameters(BASS), rel=1e-4)
    assert fit["day_0"] == "2024-03-20"
    assert "days from 2024-03-20" in (tmp_path / "fit.svg").read_text()


def test_the_command_refuses_two_weighings_in_a_line(save):
    result = growth(save("day,weight_g\n0,10\n30,20\n"))
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "3 different days" in result.stderr


@pytest.mark.parametrize("weights_g", [(10, 20, 40), (10, 15, 45), (100, 130, 160), (100, 150, 149)])
def test_three_weighings_give_a_bounded_curve_that_admits_its_doubt(weights_g):
    fit = fit_growth([0, 20, 40], weights_g)
    assert 0.95 * max(weights_g) < fit.curve.weight_g(60) < 3 * max(weights_g)
    assert fit.curve.limit_g <= 10 * max(weights_g)
    assert not fit.limit_known


def test_the_species_maximum_bounds_the_limit():
    assert fit_growth([0, 20, 40], [10, 20, 40], max_weight_g=100).curve.limit_g == pytest.approx(100)


@pytest.mark.parametrize(
    ("days", "weights_g", "message"),
    [
        ([0, 0.5, 30, 30], [10, 11, 20, 21], "3 different days"),
        ([0, 1, 2], [10, 11, 12], "over 7 days"),
        ([0, 20, 40], [30, 20, 10], "do not rise"),
        ([0, 20, 40], [10, 10, 10], "do not rise"),
        ([0, 20, 40], [10, 0, 30], "above 0"),
        ([0, 20, 40], [10, np.nan, 30], "above 0"),
        (range(0, 120, 20), [50, 400, 20, 60, 450, 90], "do not follow"),
    ],
)
def test_weighings_that_fit_no_curve_are_refused(days, weights_g, message):
    with pytest.raises(FeedctlError, match=message):
        fit_growth(days, weights_g)


def test_a_fit_to_noisy_weighings_is_never_worse_than_the_true_curve():
    rng = np.random.default_rng(0)
    for _ in range(25):
        truth = GrowthCurve(rng.uniform(200, 5000), rng.uniform(5, 200), rng.uniform(0.015, 0.05))
        days = np.arange(rng.integers(6, 12)) * 30.0
        weights_g = np.array([truth.weight_g(day) for day in days]) * rng.normal(1, 0.04, len(days))
        fitted, true = (
            sum((curve.weight_g(day) - weight_g) ** 2 for day, weight_g in zip(days, weights_g, strict=True))
            for curve in (fit_growth(days, weights_g, 6000).curve, truth)
        )
        assert fitted <= true


def test_a_weighing_is_carried_along_the_curve_and_never_shrinks():
    assert BASS.carry(BASS.weight_g(50), 30) == pytest.approx(BASS.weight_g(80))
    assert BASS.carry(700, 30) == 700
    assert BASS.carry(100, 1e6) == pytest.approx(600)


@pytest.mark.parametrize("seed", range(20))
def test_scipy_cannot_improve_on_the_fit_within_its_bounds(seed):
    rng = np.random.default_rng(seed)
    days = np.sort(rng.choice(rng.choice([60, 150, 400]), rng.integers(4, 20), replace=False))
    weights_g = np.array([BASS.weight_g(day) for day in days]) * rng.normal(1, 0.03, len(days))
    curve = fit_growth(days, weights_g).curve

    def gaps_g(p):
        return p[0] / (1 + np.exp(p[1] - p[2] * days)) - weights_g

    bounds = [0, -50, 0], [10 * weights_g.max(), 50, 1]
    best = least_squares(gaps_g, [1.5 * weights_g.max(), 3, 0.02], bounds=bounds, x_scale="jac")
    assert (gaps_g([curve.limit_g, np.log(curve.b), curve.k_per_day]) ** 2).sum() <= 2.002 * best.cost
