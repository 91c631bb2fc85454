"""What every policy hears, how it answers, and the list of policies.

A policy hears one activity level, which rises when fish feed. The level may come from any sensor and be on any scale.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.tuning import Tuning
from feedctl.control.records import Reason
from feedctl.errors import BadValueError

if TYPE_CHECKING:
    from feedctl.control.policy.appetite_filter import AppetiteFilter

# A policy is imported when a meal needs it, so that reading the config does not load numpy.
POLICIES = {
    "adaptive": "feedctl.control.policy.adaptive:Adaptive",
    "two-declines": "feedctl.control.policy.two_declines:TwoDeclines",
    "timer": "feedctl.control.policy.timer:Timer",
}


@dataclass(frozen=True, slots=True)
class Interval:
    """Half a second of a meal."""

    time_s: float
    level: float
    fed_g: float  # in this interval
    given_g: float  # in the whole meal
    feeding: bool  # whether some of the last offer is still to come
    # Gives the mean level of the next 5 s, or None while the forecast is in shadow. It is worked out only if asked for.
    forecast: Callable[[], float | None] = lambda: None
    followed: Callable[[], bool] = lambda: True  # see `Fusion.followed`


class Step(StrEnum):
    NOTICE = "notice"  # of a meal that the farm gives
    OFFER = "offer"
    CUT = "cut"  # a round ended before all of its offer was given
    BLIND = "blind"
    END = "end"


@dataclass(frozen=True)
class Decision:
    time_s: float
    step: Step
    words: str
    offer_g: float = 0.0  # to give from now on; it replaces what is left of the last offer
    keenness: float | None = None  # the last response of the fish, as a share of that of hungry ones
    reason: Reason | None = None  # with END
    pace_g_s: float | None = None  # the mean rate of the offer, if under the top rate


class Policy:
    """Takes each interval, and now and then decides. `Doser` meters its offers out, under the guard."""

    needs_sensor = True
    reason_at_cap = Reason.CAP

    def __init__(self, plan: MealPlan, tuning: Tuning, appetite: "AppetiteFilter") -> None:
        self.plan, self.tuning = plan, tuning
        self.appetite = appetite  # the meal keeps it up to date

    @property
    def keen(self) -> bool:
        """Whether the fish have been seen to want more."""
        return False

    @property
    def awaits_response(self) -> bool:
        """Whether a meal that is at its cap should listen on, to learn if anything ate it."""
        return False

    def add_baseline(self, level: float) -> None:
        """Take the level of an interval from before the meal."""

    def update(self, interval: Interval) -> Decision | None:
        raise NotImplementedError


def make_policy(plan: MealPlan, tuning: Tuning, appetite: "AppetiteFilter") -> Policy:
    if not isinstance(plan.policy, str) or plan.policy not in POLICIES:
        raise BadValueError(f"policy {plan.policy!r} is not one of {', '.join(POLICIES)}.")
    policy: Policy = resolve_name(POLICIES[plan.policy])(plan, tuning, appetite)
    return policy


def ending(time_s: float, reason: Reason, keenness: float | None = None) -> Decision:
    return Decision(time_s, Step.END, reason.words, keenness=keenness, reason=reason)
