"""The limits that hold whatever a model, a sensor or a command says."""

from feedctl.control.plan import TICK_S

MEAL_LIMIT_S = 45 * 60


def allowed_rate_g_s(asked_g_s: float, max_rate_g_s: float, left_g: float) -> float:
    """The rate for the next tick: never over the top rate, nor more than is left under the cap."""
    if not (asked_g_s > 0 and left_g > 0):  # written so that NaN gives no feed
        return 0.0
    return min(asked_g_s, max_rate_g_s, left_g / TICK_S)
