"""Feeds farmed fish to their appetite."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from feedctl.control.ration.growth import project_weight
    from feedctl.meal import start_meal

__all__ = ["project_weight", "start_meal"]

# Nothing leaves the board unless its owner sends it. ONNX Runtime reports to its maker unless this is set first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> object:
    # On demand, so that `feedctl stop` does not wait for numpy and onnxruntime to load.
    if name == "start_meal":
        from feedctl.meal import start_meal

        return start_meal
    if name == "project_weight":
        from feedctl.control.ration.growth import project_weight

        return project_weight
    raise AttributeError(f"module 'feedctl' has no attribute {name!r}")
