"""How much a day and a meal should be, and how much they may be."""

from dataclasses import dataclass

from feedctl.control.species import Curve, Species, look_up

DAY_CAP_OVER_FARMERS = 1.5
DAY_CAP_OVER_TABLE = 2.0
BLIND_SHARE = 0.5


@dataclass(frozen=True)
class FeedingRules:
    """What the farmer has set for a tank."""

    species: Species
    daily_ration_g: float | None = None
    feed_table: Curve | None = None  # fish weight in g -> % of body weight a day
    max_daily_g: float | None = None
    may_raise_ration: bool = False  # the opt-in that lets appetite raise the farmer's figure


@dataclass(frozen=True)
class DayAmounts:
    ration_g: float
    cap_g: float
    source: str  # where the ration came from, in a farmer's words


def day_amounts(
    rules: FeedingRules, fish_count: int, fish_weight_g: float, temp_c: float | None
) -> DayAmounts:
    if rules.daily_ration_g is not None:
        ration_g, over, source = rules.daily_ration_g, DAY_CAP_OVER_FARMERS, "your figure"
    elif rules.feed_table:
        ration_g = fish_count * fish_weight_g * look_up(rules.feed_table, fish_weight_g) / 100
        over, source = DAY_CAP_OVER_FARMERS, "your feed table"
    else:
        ration_g = rules.species.daily_g(fish_count, fish_weight_g, temp_c)
        over, source = DAY_CAP_OVER_TABLE, "the species table"
    cap_g = over * ration_g if rules.max_daily_g is None else rules.max_daily_g
    return DayAmounts(min(ration_g, cap_g), cap_g, source)


def blind_g(ration_g: float, last_sensed_g: float | None) -> float:
    """What a meal is topped up to when no sensor can tell how the fish are eating."""
    return BLIND_SHARE * (ration_g if last_sensed_g is None else last_sensed_g)
