"""A tank's days ahead, if its fish go on eating as they have. Deaths and harvests are not foreseen."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import fmean
from typing import NamedTuple

from feedctl.control.ration.day_plan import FeedingRules
from feedctl.control.ration.growth import grow
from feedctl.control.ration.stock import FedDay, StockHistory

MAX_DAYS = 1095
RECENT_DAYS = 14
LEAST_RECENT_DAYS = 3
WEEK_DAYS = 7
YEAR_DAYS = 365
EATEN_SHARES = 0.5, 2.0  # of the ration. A spell of illness is not carried ahead in full


class DayAhead(NamedTuple):
    day: date
    weight_g: float  # of one fish, that morning
    feed_g: float  # of the tank; for today, what is still to come


@dataclass(frozen=True)
class Outlook:
    fish_count: int
    days: list[DayAhead]  # from today through the last day asked for
    temp_c: float | None  # of the water lately
    eaten_share: float
    target_on: date | None  # None with no target, or one that is out of reach
    hopper_days: float | None


@dataclass(frozen=True)
class Prospects:
    """What a tank's outlook is worked out from."""

    history: StockHistory
    rules: FeedingRules
    today: date
    fed_today_g: float = 0.0
    temp_c: float | None = None  # now, for a tank with no days of readings
    share_on: Callable[[date], float] = lambda _: 1.0  # under 1 in a fast or a treatment
    rules_at: Callable[[float], FeedingRules] | None = None  # with the table of the feed for a weight

    def outlook(self, days: int, target_g: float | None = None, hopper_g: float | None = None) -> Outlook:
        count, eaten_share = self.history.on(self.today).fish_count, self._eaten_share()
        temp_c = _mean_temp_c(self.history.days, self.today)
        temp_c = self.temp_c if temp_c is None else temp_c
        if not count:
            return Outlook(0, [], temp_c, eaten_share, None, None)
        ahead, target_on, hopper_days = [], None, None
        for number, one in enumerate(self._days(temp_c, eaten_share)):
            if number <= days:
                ahead.append(one)
            if target_g and one.weight_g >= target_g:
                target_on, target_g = one.day, None
            if hopper_g is not None and (hopper_g := hopper_g - one.feed_g) < 0:
                hopper_days, hopper_g = number + 1 + hopper_g / one.feed_g, None
            if number >= days and not target_g and hopper_g is None:
                break
        return Outlook(count, ahead, temp_c, eaten_share, target_on, hopper_days)

    def _eaten_share(self) -> float:
        """What they were fed lately, over their ration, on the days that they were fed in full."""
        fed_g = ration_g = 0.0
        counted = 0
        for day in (self.today - timedelta(back) for back in range(RECENT_DAYS, 0, -1)):
            (feed_g, temp_c), stock = self.history.days.get(day, FedDay()), self.history.on(day)
            if not stock.fish_count:
                fed_g, ration_g, counted = 0.0, 0.0, 0
            elif feed_g and self.share_on(day) == 1:
                fed_g, counted = fed_g + feed_g, counted + 1
                ration_g += self.rules.ration_g(stock.fish_count, stock.weight_g, temp_c)
        if counted < LEAST_RECENT_DAYS:
            return 1.0
        return min(max(fed_g / ration_g, EATEN_SHARES[0]), EATEN_SHARES[1])

    def _days(self, lately_c: float | None, eaten_share: float) -> Iterator[DayAhead]:
        """The water follows last year's changes from here on, where last year was recorded."""
        stock, species, days = self.history.on(self.today), self.rules.species, self.history.days
        weight_g, efficiency = stock.weight_g, stock.efficiency.estimate(species)
        year_ago, temp_c = self.today - timedelta(YEAR_DAYS), lately_c
        year_ago_c = _mean_temp_c(days, year_ago)
        for number in range(MAX_DAYS + 1):
            day = self.today + timedelta(number)
            if lately_c is not None and year_ago_c is not None and number % WEEK_DAYS == 0:
                then_c = _mean_temp_c(days, year_ago + timedelta(number % YEAR_DAYS + WEEK_DAYS))
                temp_c = temp_c if then_c is None else lately_c + then_c - year_ago_c
            rules = self.rules_at(weight_g) if self.rules_at else self.rules
            feed_g = eaten_share * rules.ration_g(stock.fish_count, weight_g, temp_c)
            feed_g = self.share_on(day) * min(feed_g, self.rules.max_daily_g or feed_g)
            yield DayAhead(day, weight_g, feed_g if number else max(0.0, feed_g - self.fed_today_g))
            weight_g, _ = grow(species, efficiency, weight_g, feed_g / stock.fish_count, temp_c)


def _mean_temp_c(days: Mapping[date, FedDay], end: date) -> float | None:
    """Of the week before `end`."""
    week = (days.get(end - timedelta(back), FedDay()).temp_c for back in range(1, WEEK_DAYS + 1))
    known = [temp_c for temp_c in week if temp_c is not None]
    return fmean(known) if known else None
