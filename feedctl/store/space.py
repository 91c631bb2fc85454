"""The free-space thresholds. Recordings are given up first, so that the ledger is the last to run out of room."""

import shutil
from pathlib import Path

LOW_MB = 500  # under this much free space, an alarm is raised
NO_RECORDING_MB = 200  # meals are no longer recorded
LEDGER_ONLY_MB = 50  # the oldest recordings are deleted


def free_mb(folder: Path) -> float:
    return shutil.disk_usage(folder).free / 1e6
