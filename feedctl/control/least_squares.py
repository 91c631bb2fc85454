"""The one curve fitter: Levenberg-Marquardt least squares within bounds.

It serves growth curves and feeder calibrations. scipy would add 113 MB to a board, and half again to the
daemon's memory.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

MAX_STEPS = 300  # a fit takes about 40

Floats = NDArray[np.float64]
# From the parameters: each point's data less the curve, and the curve's Jacobian (points, parameters).
Model = Callable[[Floats], tuple[Floats, Floats]]


def least_squares(model: Model, start: Floats, low: Floats, high: Floats) -> tuple[float, list[float]]:
    """The least sum of squares, and the parameters that give it. Scale them to be of about one size."""
    p, damping = np.clip(start, low, high), 1e-3
    residuals, jacobian = model(p)
    for _ in range(MAX_STEPS):
        # A parameter that presses on its bound stays there.
        free = jacobian * np.where(residuals @ jacobian > 0, p < high, p > low)
        step = np.linalg.solve(free.T @ free + damping * np.eye(len(p)), residuals @ free)
        trial = np.clip(p + step, low, high)
        if np.abs(trial - p).max() < 1e-10:
            break
        tried = model(trial)
        if (tried[0] ** 2).sum() < (residuals**2).sum():
            p, (residuals, jacobian), damping = trial, tried, max(damping / 5, 1e-12)
        else:
            damping *= 5
    return float((residuals**2).sum()), p.tolist()
