"""Logs of feed, weight, stock, water and weather, as timed readings of each quantity."""

from feedctl.analysis.logs.read import Log, Series, read_log
from feedctl.analysis.options import LogOptions, Repeats, Role

__all__ = ["Log", "LogOptions", "Repeats", "Role", "Series", "read_log"]
