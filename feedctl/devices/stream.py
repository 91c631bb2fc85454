"""What the camera and the microphone share: a thread that reads, and that may hang for good."""

import re
import threading
import time
from enum import StrEnum

from feedctl.errors import FeedctlError

OPEN_S = 10.0  # to give the first data
SILENCE_S = 2.0  # between one piece of data and the next


class InputState(StrEnum):
    ABSENT = "absent"  # none is configured
    STARTING = "starting"
    OK = "ok"
    DARK = "dark"
    FROZEN = "frozen"
    SILENT = "silent"
    LOST = "lost"


def without_secrets(source: str) -> str:
    """A camera's address as far as its host. Passwords come before that, and in paths and queries too."""
    scheme, _, rest = source.partition("://")
    if not rest:
        return source
    before, at, after = rest.rpartition("@")
    if at and re.search("[/?#;]", before):  # the @ may be in the path, with a password after it
        return f"{scheme}://…"
    return f"{scheme}://{re.split('[/?#;]', after)[0]}"


class Stream:
    def __init__(self, source: str) -> None:
        self.source = source
        self._failure: str | None = None
        self._expect_within(OPEN_S)

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def fault(self) -> str | None:
        """Says why the device counts as lost. Only a new capture process can recover it."""
        problem = self._failure or ("does not answer" if time.monotonic() > self._due_s else None)
        return problem and f"{without_secrets(self.source)} {problem}"

    def _read(self) -> None:
        """Reads for ever, or raises FeedctlError with the rest of a sentence about the device."""
        raise NotImplementedError

    def _expect_within(self, wait_s: float) -> None:
        self._due_s = time.monotonic() + wait_s

    def _run(self) -> None:
        try:
            self._read()
        except FeedctlError as error:
            self._failure = str(error)
        except Exception as error:  # a library's own words could hold the password
            self._failure = f"failed with {type(error).__name__}"
