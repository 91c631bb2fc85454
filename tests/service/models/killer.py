"""Installs FILE into copies of FOLDER, each by a process that is killed one line of writing later than the last.

python killer.py FOLDER FILE
"""

import os
import shutil
import signal
import sys
from itertools import count

from feedctl import cli
from feedctl.inference import validate
from feedctl.service import commands, daemon  # noqa: F401
from feedctl.service.models import install

WRITERS = {"write_file", "replace_durably", "remove_unlisted"}


def die_at(step):
    lines = count()

    def trace(frame, event, _):
        if event != "call" and next(lines) == step:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    def enter(frame, event, _):
        caller = frame.f_back.f_code.co_name
        return (
            trace
            if frame.f_code.co_name in WRITERS and caller in {*WRITERS, "install", "write_index"}
            else None
        )

    sys.settrace(enter)


folder, file = sys.argv[1:]
with open(file, "rb") as graph:  # noqa: PTH123
    result = validate.validate_model(
        validate.Question(model="vibration", source=file, beside={}, tanks=1), graph.read()
    )
install.validate_model = lambda *_: result  # it writes nothing, so once is enough
for step in count():
    copy = shutil.copytree(folder, f"{folder}-{step}", ignore=shutil.ignore_patterns("t1-*", "*.sock"))
    if not (child := os.fork()):
        sys.argv = ["feedctl", "models", "install", "vibration", file, "--config", f"{copy}/feedctl.toml"]
        die_at(step)
        cli.main()
    if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
        sys.exit(status)
