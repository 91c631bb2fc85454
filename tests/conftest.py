"""The fixtures that several folders share, and the order of the tests."""

pytest_plugins = ["media_fixtures"]

LONGEST = "test_teaching.py"


def pytest_collection_modifyitems(items):
    """The longest goes first, so that the other worker is not left waiting for it at the end."""
    items.sort(key=lambda item: item.path.name != LONGEST)
