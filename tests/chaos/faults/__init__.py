"""What goes wrong. Each is given the world, the story's dice, a tank to aim at, and how long to last."""

from chaos.faults import board, devices, people  # noqa: F401  each registers its faults
from chaos.faults.board import ON_THE_DISK
from chaos.faults.registry import FAULTS

__all__ = ["FAULTS", "ON_THE_DISK"]
