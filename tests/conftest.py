"""The fixtures that several folders share, and the order of the tests."""

import pytest
import structlog

pytest_plugins = ["media_fixtures"]

LONGEST = "test_teaching.py"


def pytest_collection_modifyitems(items):
    """The longest goes first, so that the other worker is not left waiting for it at the end."""
    items.sort(key=lambda item: item.path.name != LONGEST)


@pytest.fixture(autouse=True)
def default_logs():
    """A command that runs in the test's process sends the log to a stream that closes with the test."""
    yield
    structlog.reset_defaults()
