"""A board has no scipy, so feedctl's own fitting is held to it here."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.interpolate import PchipInterpolator
from scipy.optimize import least_squares

from feedctl.analysis.calibration import Run, fit_curve


@pytest.mark.parametrize("seed", range(20))
def test_a_feeders_curve_is_the_one_that_scipy_would_fit(seed):
    rng = np.random.default_rng(seed)
    dead, bend, full_g_s = rng.uniform(0, 60), rng.uniform(0.7, 1.5), 10 ** rng.uniform(0, 2.5)
    speeds = np.arange(70, 250, 30) + rng.integers(0, 10, 6)
    rates = full_g_s * ((speeds - dead) / 255) ** bend * rng.normal(1, 0.02, 6)
    curve, dead_band = fit_curve([Run(int(s), float(r)) for s, r in zip(speeds, rates, strict=True)])

    weights = 1 / np.maximum(rates, 0.3 * np.median(rates))
    _, dead, bend = least_squares(
        lambda p: (p[0] * ((speeds - p[1]) / 255) ** p[2] - rates) * weights,
        [full_g_s, dead, bend],
        bounds=([0, -255 / 4, 0.4], [np.inf, speeds[0], 2.5]),
    ).x
    every_speed, rates_g_s = np.array(curve.points).T
    expected = PchipInterpolator(speeds, rates ** (1 / bend))(every_speed) ** bend
    assert rates_g_s == pytest.approx(expected, rel=1e-4, abs=1e-5)
    assert dead_band == pytest.approx(max(0, dead), abs=0.51)


def test_fitting_needs_no_scipy():
    code = "import sys; sys.modules['scipy'] = None; import feedctl.analysis.calibration, feedctl.analysis.growth_curve"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
