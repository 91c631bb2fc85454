"""The order of the tests."""

LONGEST = "test_loop.py"


def pytest_collection_modifyitems(items):
    """The longest goes first, so that the other worker is not left waiting for it at the end."""
    items.sort(key=lambda item: item.path.name != LONGEST)
