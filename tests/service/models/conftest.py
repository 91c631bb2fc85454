import pytest
import structlog


@pytest.fixture(autouse=True)
def logs():
    """Keeps the daemon's log out of what a command in the same process prints."""
    with structlog.testing.capture_logs() as lines:
        yield lines
