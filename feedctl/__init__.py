"""Feeds farmed fish to their appetite."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from feedctl.meal import start_meal

__all__ = ["start_meal"]


def __getattr__(name: str) -> object:
    # On demand, so that `feedctl stop` does not wait for numpy and onnxruntime to load.
    if name == "start_meal":
        from feedctl.meal import start_meal

        return start_meal
    raise AttributeError(f"module 'feedctl' has no attribute {name!r}")
