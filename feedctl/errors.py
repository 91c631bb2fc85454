"""Errors that a user can mend."""

from numbers import Real


class FeedctlError(Exception):
    """Its message is one or two lines that name the cause and the fix. It is shown without a traceback."""


class BadValueError(FeedctlError, ValueError):
    """An argument, a setting or a value in a file that cannot be right."""


class DoubtError(FeedctlError):
    """A figure that may be a slip. Nothing was stored, and the same request with `sure` would store it."""


def checked(name: str, value: object, low: float = 0.001, high: float = 1e9) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or value < low or not value <= high:
        raise BadValueError(f"{name} must be a number from {low:g} to {high:,.0f}, not {value!r}.")
    return float(value)
