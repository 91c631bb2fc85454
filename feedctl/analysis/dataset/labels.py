"""Sensor-derived labels. A level says how hard the fish fed, and what they went on to eat how hungry they were."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path

import numpy as np

from feedctl.analysis.table import Floats
from feedctl.analysis.trace import read_trace
from feedctl.control.meal_plan import TICK_S
from feedctl.control.models.labels import FEEDING, HUNGER
from feedctl.control.models.scoring import still_wanted
from feedctl.control.records import BY_APPETITE, Kind, Reason
from feedctl.errors import BadValueError
from feedctl.inference.media import Hearing
from feedctl.service.capture.clips import AROUND_S
from feedctl.store.recordings import ACTIVITY_FILE, TRACE_FILE, MealFacts

TAUGHT_BY_MEALS = ("vibration", "hunger", "audiovisual")
CLIP_TICKS = round(Hearing().clip_s / TICK_S)
# A level has no scale of its own, and meals are fed too gently to show a frenzy. So this is taken as given.
FRENZY_MEAL_S = 33.0  # in which fish in a frenzy would eat their usual meal
NEAR_MEALS = 14  # set a meal's scale, which moves as the fish grow or the float is changed
SPLASH_TICKS = 5  # after the screw starts, the water moves with the pellets and not yet with the fish
MOST_MISSING = 0.1  # of a meal's samples
# Quiet water that ends louder by this share of the meal's loud moments has rain or an aerator.
RISEN_FLOOR = 0.12
KNOCKED = 0.5  # of them, before any feed
LAST_TICKS = round(120 / TICK_S)


class LeftOut(StrEnum):
    NO_SENSOR = "no vibration sensor"
    SINKS = "sinking feed"
    WATCHED = "fed by the farm"
    BLIND = "blind"
    DISTURBED = "disturbed"
    NO_RESPONSE = "no response"
    CUT_SHORT = "cut short"
    STEERED = "steered by a model"
    SET_AMOUNT = "a set amount"
    DAMAGED = "damaged"


_BY_REASON = {
    Reason.BLIND: LeftOut.BLIND,
    Reason.DISTURBED: LeftOut.DISTURBED,
    Reason.NO_RESPONSE: LeftOut.NO_RESPONSE,
}


class Felt:
    """A meal as it was sensed. `rise` is the mean over the clip that ends at each tick, above quiet water."""

    def __init__(self, facts: MealFacts, levels: Floats, rate_g_s: Floats | None, by_float: bool) -> None:
        heard = np.flatnonzero(np.isfinite(levels))
        if not len(heard):
            raise BadValueError("The recording holds no level.")
        self.facts, self.by_float, self.missing = facts, by_float, 1 - len(heard) / len(levels)
        self.rate_g_s = np.zeros(len(levels)) if rate_g_s is None else np.nan_to_num(rate_g_s)
        self.given_g = np.cumsum(self.rate_g_s) * TICK_S
        self.levels = np.interp(np.arange(len(levels)), heard, levels[heard])
        self._first_feed = int(np.argmax(self.rate_g_s > 0))
        clips = _over_clips(self.levels)
        if self._first_feed >= 5 * CLIP_TICKS:
            self.baseline = float(np.median(clips[: self._first_feed]))
        else:  # the daemon had only just started
            self.baseline = float(np.quantile(clips, 0.1))
        self.rise = clips - self.baseline

    @classmethod
    def read(cls, folder: Path, facts: MealFacts) -> "Felt | None":
        """A float's own trace is preferred, as it owes nothing to the camera and the sound that it labels."""
        has_trace, has_activity = ((folder / name).exists() for name in (TRACE_FILE, ACTIVITY_FILE))
        if has_activity and (facts.sinks or not has_trace):
            try:
                _, levels, rate_g_s = np.genfromtxt(
                    folder / ACTIVITY_FILE, delimiter=",", skip_header=1, ndmin=2
                ).T
            except ValueError as error:
                raise BadValueError(f"{folder / ACTIVITY_FILE} is damaged.") from error
            return cls(facts, levels, rate_g_s, by_float=False)
        if not has_trace:
            return None
        trace = read_trace(folder / TRACE_FILE)
        return cls(facts, np.abs(trace.xyz_um).sum(axis=1), trace.rate_g_s, by_float=True)

    @property
    def disturbed(self) -> bool:
        loud = float(np.quantile(self.rise, 0.95))
        risen = np.quantile(self.rise[-LAST_TICKS:], 0.1) >= RISEN_FLOOR * loud
        steady = np.mean(self.rate_g_s[-LAST_TICKS:] > 0) > 0.5  # leaves no quiet water to judge by
        return bool((risen and not steady) or self.rise[: self._first_feed + 1].max() >= KNOCKED * loud)

    @cached_property
    def splashes(self) -> list[float]:
        """The level for each g/s, at each start of the screw."""
        starts = np.flatnonzero((self.rate_g_s[1:] > 0) & (self.rate_g_s[:-1] == 0)) + 1
        return [
            (self.levels[at : at + SPLASH_TICKS].mean() - self.levels[at - SPLASH_TICKS : at].mean())
            / _splashing(self.rate_g_s[at : at + SPLASH_TICKS]).mean()
            for at in starts[starts >= SPLASH_TICKS]
        ]

    def stirred(self, splash: float) -> Floats:
        """What the fish did."""
        return self.rise - splash * _over_clips(_splashing(self.rate_g_s))

    def keen_answer(self, splash: float) -> float:
        """The level's integral for each gram, over the first half of the meal."""
        half = max(self._first_feed, int(np.searchsorted(self.given_g, self.given_g[-1] / 2)))
        return float(self.stirred(splash)[: half + 1].sum() * TICK_S / self.given_g[half])


def _over_clips(values: Floats) -> Floats:
    padded = np.concatenate([np.full(CLIP_TICKS - 1, values[:CLIP_TICKS].mean()), values])
    return np.asarray(np.convolve(padded, np.full(CLIP_TICKS, 1 / CLIP_TICKS), "valid"), np.float64)


def _splashing(rate_g_s: Floats) -> Floats:
    """Pellets land over the half second after they leave the screw."""
    return np.asarray(np.convolve(rate_g_s, 0.3 * 0.7 ** np.arange(12))[: len(rate_g_s)], np.float64)


def left_out(facts: MealFacts, felt: Felt | None) -> dict[str, LeftOut]:
    """For each model that this meal cannot label, why not."""
    if why := spoilt(facts, felt):
        return dict.fromkeys(TAUGHT_BY_MEALS, why)
    whys = {}
    if felt and not felt.by_float:
        whys["vibration"] = LeftOut.SINKS if facts.sinks else LeftOut.NO_SENSOR
    if facts.meal.reason is Reason.RATION:
        whys["hunger"] = LeftOut.SET_AMOUNT
    # When the audiovisual model runs a meal, what the fish go on to eat is its opinion too.
    steered = {*facts.steered_by, *(["hunger"] if "audiovisual" in facts.steered_by else [])}
    return whys | dict.fromkeys(sorted(steered), LeftOut.STEERED)


def spoilt(facts: MealFacts, felt: Felt | None) -> LeftOut | None:
    meal = facts.meal
    if meal.kind is Kind.WATCHED:
        return LeftOut.WATCHED
    if facts.sinks and (felt is None or felt.by_float):
        return LeftOut.SINKS
    if facts.blind or (felt and felt.missing > MOST_MISSING):
        return LeftOut.BLIND
    if felt is None:
        return LeftOut.NO_SENSOR
    if meal.reason not in (*BY_APPETITE, Reason.CAP, Reason.RATION) or not felt.given_g[-1]:
        return _BY_REASON.get(meal.reason or Reason.INTERRUPTED, LeftOut.CUT_SHORT)
    return LeftOut.DISTURBED if felt.disturbed else None


@dataclass(frozen=True)
class Labeller:
    """Labels the moments of one meal."""

    felt: Felt
    feeding: Floats | None  # at each tick, as a share of a frenzy; None if the level did not follow the fish

    @classmethod
    def each_of(cls, meals: Sequence[Felt]) -> list["Labeller"]:
        """For one tank's unspoilt meals, oldest first."""
        labellers = []
        for place, felt in enumerate(meals):
            first = max(0, min(place - NEAR_MEALS // 2, len(meals) - NEAR_MEALS))
            near = meals[first : first + NEAR_MEALS]
            splash = max(0.0, float(np.median([one for each in near for one in each.splashes] or [0.0])))
            usual_g = np.median([each.given_g[-1] for each in near])
            frenzy = np.median([each.keen_answer(splash) for each in near]) * usual_g / FRENZY_MEAL_S
            labellers.append(cls(felt, felt.stirred(splash) / frenzy if frenzy > 0 else None))
        return labellers

    def audiovisual(self, time_s: float) -> str | None:
        tick = round(time_s / TICK_S) - 1
        if tick < 0:  # before the trace, so at least half a minute before any feed
            return FEEDING.labels[0]
        if self.feeding is None or tick >= len(self.feeding):
            return None
        return FEEDING.labels[FEEDING.index(self.feeding[tick])]

    def hunger(self, time_s: float) -> str | None:
        given_g, meal = self.felt.given_g, self.felt.facts.meal
        if time_s < -AROUND_S:  # nothing says how hungry they were hours earlier
            return None
        # Feed that has only just been given is still afloat.
        eaten_g = np.interp(time_s - Hearing().clip_s, np.arange(len(given_g)) * TICK_S, given_g)
        label = HUNGER.labels[HUNGER.index(still_wanted(float(eaten_g), float(given_g[-1]), meal.ration_g))]
        # Fish that were stopped by the cap wanted at least this much.
        return label if meal.reason in BY_APPETITE or label == HUNGER.labels[-1] else None
