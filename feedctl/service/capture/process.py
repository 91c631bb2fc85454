"""The daemon's end of a capture process. Its calls block, so the supervisor makes them on a thread."""

import os
import socket
import subprocess
import sys
from contextlib import suppress

from pydantic import ValidationError

from feedctl.errors import FeedctlError
from feedctl.service.capture.protocol import Message, Question, Reading, Setup

START_S = 60.0  # a board takes many seconds over the imports
ANSWER_S = 3.0
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class CaptureProcess:
    def __init__(self, setup: Setup) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "feedctl.service.capture.worker"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # FFmpeg can print a camera's address, password and all
                env=os.environ | _ONE_THREAD,
                process_group=0,  # out of reach of Ctrl-C. In a session of its own, Linux would ignore its niceness
            )
        self.pid = self._child.pid
        self._lines = self._socket.makefile("rb")
        self._unsent: list[Message] = [setup]

    def ask(self, question: Question) -> Reading:
        self._socket.settimeout(START_S if self._unsent else ANSWER_S)
        messages, self._unsent = [*self._unsent, question], []
        try:
            self._socket.sendall(b"".join(each.model_dump_json().encode() + b"\n" for each in messages))
            return Reading.model_validate_json(self._lines.readline())
        except TimeoutError:
            raise FeedctlError("the capture process hung") from None
        except (OSError, ValidationError):
            raise FeedctlError("the capture process ended") from None

    def kill(self) -> None:
        """Safe from any thread. It ends an `ask` that is waiting."""
        self._child.kill()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.kill()
        self._lines.close()
        self._socket.close()
        with suppress(subprocess.TimeoutExpired):  # a stuck USB driver can hold even a killed process
            self._child.wait(ANSWER_S)
