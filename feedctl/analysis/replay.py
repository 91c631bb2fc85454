"""A recorded trace, run through the controller. Nothing decided here can change what the fish then did."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from feedctl.analysis.table import Floats
from feedctl.analysis.trace import Trace
from feedctl.control.meal_plan import TICK_S, MealPlan
from feedctl.control.policy.appetite_filter import AppetiteFilter
from feedctl.control.policy.base import Decision, Interval, Step, ending
from feedctl.control.policy.first_meal.rounds import Rounds
from feedctl.control.policy.observe import MealObserver, ObservedMeal
from feedctl.control.policy.tuning import TUNING
from feedctl.control.records import Reason
from feedctl.control.signal import INTERVAL_S, INTERVAL_TICKS, ROUNDING_UM, interval_levels, summed_um
from feedctl.meal import Meal, shipped_forecaster

ROUND_GAP_S = 5.0  # a shorter break in the feed is a relay's rest, not the end of a round
SHORTEST_STEADY_S = 20.0  # a lone round that is shorter is a first offer
_QUIET_INTERVALS = 20
_BEFORE_TICKS = 300  # of the water before a meal, as the daemon would have heard it


class How(StrEnum):
    ROUNDS = "rounds"  # the log has feedctl's own rounds, and each is judged again
    WATCHED = "watched"  # the feed was steady, or is not in the log
    STEADY = "steady"  # a policy that holds one rate, from the start of feeding


@dataclass(frozen=True)
class Replay:
    how: How
    levels_um: Floats  # one for each interval; NaN where it is missing
    fed_g: Floats | None  # in each interval, where the log has the feed
    decisions: list[Decision]
    watched: list[ObservedMeal]
    verdict: str


def replay_trace(trace: Trace, plan: MealPlan, meal_g: float | None, rate_g_s: float | None) -> Replay:
    """`meal_g` and `rate_g_s` say how the farm fed, for a log without the feed rate."""
    trace = _in_step_with_feed(trace)
    levels_um, fed_g, start_s = _levels_um(trace, plan.noise_floor_um), None, None
    if trace.rate_g_s is not None:
        rates_g_s = trace.rate_g_s[: len(levels_um) * INTERVAL_TICKS]
        fed_g = rates_g_s.reshape(-1, INTERVAL_TICKS).sum(axis=1) * TICK_S
        if len(running := np.flatnonzero(fed_g)):
            starts = running[np.diff(running, prepend=-np.inf) * INTERVAL_S > ROUND_GAP_S]
            meal_g, start_s = float(fed_g.sum()), float(running[0] * INTERVAL_S)
            rate_g_s = meal_g / float((running[-1] - running[0] + 1) * INTERVAL_S)
            # One short round is a first offer that got no answer; one long round is a steady feed.
            if plan.policy == "adaptive" and (len(starts) > 1 or meal_g < 0.1 * plan.ration_g):
                plan = replace(plan, max_rate_g_s=rates_g_s.max())
                decisions = _judge_rounds(levels_um, fed_g, starts, plan)
                return Replay(How.ROUNDS, levels_um, fed_g, decisions, [], _verdict(decisions))

    watched = _observe(levels_um, MealObserver(meal_g, rate_g_s, ROUNDING_UM))
    if plan.policy != "adaptive":
        if start_s is None:
            start_s = watched[0].started_s if watched else 0.0
        decisions = _hold_rate(trace, start_s, replace(plan, max_rate_g_s=rate_g_s or plan.max_rate_g_s))
        return Replay(How.STEADY, levels_um, fed_g, decisions, [], _verdict(decisions))
    verdict = " ".join(meal.words for meal in watched) or "No feeding was noticed in this trace."
    return Replay(How.WATCHED, levels_um, fed_g, observed_decisions(watched), watched, verdict)


def observed_decisions(meals: list[ObservedMeal]) -> list[Decision]:
    decisions = []
    for meal in meals:
        decisions.append(
            Decision(meal.started_s, Step.NOTICE, "The water starts to move as if fish were feeding.")
        )
        if meal.stop_s is not None:
            decisions.append(ending(meal.started_s + meal.stop_s, Reason.FULL))
    return decisions


def implied_ration_g(trace: Trace) -> float | None:
    """The ration behind a log of the feed: a short first round is a known share of it, a long one all of it."""
    if trace.rate_g_s is None or not len(running := np.flatnonzero(trace.rate_g_s > 0)):
        return None
    fed_g = trace.rate_g_s[running] * TICK_S
    breaks = np.flatnonzero(np.diff(running) * TICK_S > ROUND_GAP_S)
    if not len(breaks) and len(running) * TICK_S > SHORTEST_STEADY_S:
        return float(fed_g.sum())
    first_g = float(fed_g[: breaks[0] + 1 if len(breaks) else None].sum())
    # A relay's shortest pulse can be far more than the share, but no meal is so far under its ration as that.
    return (
        first_g / TUNING.tastes[0]
        if len(breaks) < len(TUNING.tastes)
        else min(first_g / TUNING.tastes[0], 5 * float(fed_g.sum()))
    )


def _in_step_with_feed(trace: Trace) -> Trace:
    """Cut so that an interval starts with the feed, as the meal's did."""
    if trace.rate_g_s is None:
        return trace
    skip = int((trace.rate_g_s > 0).argmax()) % INTERVAL_TICKS
    return replace(trace, xyz_um=trace.xyz_um[skip:], rate_g_s=trace.rate_g_s[skip:])


def _levels_um(trace: Trace, noise_floor_um: float | None) -> Floats:
    levels_um = (summed_um(sample, noise_floor_um or 0.0) for sample in trace.samples())
    return np.array(list(interval_levels(levels_um)), float)


def _verdict(decisions: list[Decision]) -> str:
    if decisions and decisions[-1].reason:
        return f"feedctl would have stopped at {decisions[-1].time_s:.0f} s. {decisions[-1].words}"
    return "feedctl would still have been feeding when the trace ends."


def _quietest(levels: Floats) -> list[float]:
    """The quietest 10 s, to stand in for the water before the meal where the log does not have it."""
    heard = levels[~np.isnan(levels)]
    if len(heard) <= _QUIET_INTERVALS:
        return [float(level) for level in heard]
    start = int(np.convolve(heard, np.ones(_QUIET_INTERVALS), "valid").argmin())
    return [float(level) for level in heard[start : start + _QUIET_INTERVALS]]


def _observe(levels_um: Floats, observer: MealObserver) -> list[ObservedMeal]:
    observer.set_baseline(float(np.median(_quietest(levels_um) or [0.0])))
    meals = [meal for um in levels_um.tolist() if (meal := observer.update(None if np.isnan(um) else um))]
    return [*meals, last] if (last := observer.finish()) else meals


def _hold_rate(trace: Trace, start_s: float, plan: MealPlan) -> list[Decision]:
    ticks = [(sample,) for sample in trace.samples()]
    start = round(start_s / TICK_S)
    meal = Meal(plan, shipped_forecaster(plan), before=ticks[max(0, start - _BEFORE_TICKS) : start])
    for samples in ticks[start:]:
        meal.tick(samples)
    return [replace(decision, time_s=decision.time_s + start_s) for decision in meal.decisions]


def _judge_rounds(levels_um: Floats, fed_g: Floats, starts: np.ndarray, plan: MealPlan) -> list[Decision]:
    """The policy hears the feed that was really given, whatever it would itself have offered."""
    policy = Rounds(plan, TUNING, AppetiteFilter(plan, TUNING))
    before_um = [float(um) for um in levels_um[: starts[0]] if not np.isnan(um)]
    for level_um in before_um if len(before_um) >= _QUIET_INTERVALS else 2 * _quietest(levels_um):
        policy.add_baseline(level_um)
    decisions = [policy.first_offer(starts[0] * INTERVAL_S)]
    running, given_g = np.flatnonzero(fed_g), np.cumsum(fed_g)
    heard_g, awaited = 0.0, True
    for interval in range(starts[0], len(levels_um)):
        awaited = awaited and not fed_g[interval]
        if np.isnan(levels_um[interval]):
            continue
        more = running[np.searchsorted(running, interval, "right") :][:1]
        feeding = awaited or bool(len(more) and more[0] not in starts)
        total_g = float(given_g[interval])
        decision = policy.update(
            Interval(
                (interval + 1) * INTERVAL_S, float(levels_um[interval]), total_g - heard_g, total_g, feeding
            )
        )
        heard_g = total_g
        if decision:
            decisions.append(decision)
            awaited = decision.step is Step.OFFER
            if decision.reason:
                break
    return decisions


def draw_replay(replay: Replay, path: Path, title: str) -> None:
    """The level, with each decision marked; under it, the feed and how keen the fish were."""
    from feedctl.analysis.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, chart

    marks = {
        Step.NOTICE: ("feeding noticed", GREEN),
        Step.OFFER: ("offer", GREEN),
        Step.CUT: ("round cut short", PURPLE),
        Step.BLIND: ("sensor lost", GREY),
        Step.END: ("stop", RED),
    }
    time_s = (np.arange(len(replay.levels_um)) + 0.5) * INTERVAL_S
    rows = 1 if replay.fed_g is None else 2
    with chart(path, title, rows, size_in=(11, 5), heights=(3, 1.2)[:rows], share_x=True) as panels:
        top = panels[0]
        top.plot(time_s, replay.levels_um, color=BLUE, linewidth=0.8, label="vibration")
        for step, (label, colour) in marks.items():
            if times_s := [decision.time_s for decision in replay.decisions if decision.step is step]:
                width = 2 if step is Step.END else 0.7
                top.vlines(
                    times_s, 0, 1, colour, transform=top.get_xaxis_transform(), label=label, linewidth=width
                )
        top.set(ylabel="summed displacement (µm)", ylim=(0, None))
        top.set_title(replay.verdict[:130], size=10)
        top.legend(loc="upper left", bbox_to_anchor=(1, 1))
        if replay.fed_g is not None:
            share = 100 * np.cumsum(replay.fed_g) / (replay.fed_g.sum() or 1)
            panels[1].plot(time_s, share, color=ORANGE, label=f"fed, of {replay.fed_g.sum():.0f} g")
            if keen := [(each.time_s, 100 * each.keenness) for each in replay.decisions if each.keenness]:
                panels[1].plot(*zip(*keen, strict=True), ".-", color=SKY, label="keenness")
            panels[1].set(ylabel="%", ylim=(0, 105))
            panels[1].legend(loc="upper left", bbox_to_anchor=(1, 1))
        panels[-1].set_xlabel("seconds")
