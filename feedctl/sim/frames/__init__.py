"""What a simulated camera sees."""

from feedctl.sim.frames.renderer import FrameRenderer

__all__ = ["FrameRenderer"]
