"""`feedctl report`: what was fed, what it cost, and what came of it."""

from enum import StrEnum


class By(StrEnum):
    ALL = "all"  # a row for each day, tank and feed
    TANK = "tank"
    BATCH = "batch"
    FEED = "feed"
    DAY = "day"
