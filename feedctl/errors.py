"""Errors that a user can mend."""


class FeedctlError(Exception):
    """Its message is one or two lines that name the cause and the fix. It is shown without a traceback."""


class BadValueError(FeedctlError, ValueError):
    """An argument, a setting or a value in a file that cannot be right."""


class DoubtError(FeedctlError):
    """A figure that may be a slip. Nothing was stored, and the same request with `sure` would store it."""
