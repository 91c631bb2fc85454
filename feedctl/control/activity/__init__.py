"""Levels that rise when fish feed and need no training, and how a tank's sources are joined into one."""
