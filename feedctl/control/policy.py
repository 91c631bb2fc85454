"""What every policy hears, and how it answers."""

from dataclasses import dataclass
from enum import StrEnum

from feedctl.control.plan import MealPlan
from feedctl.control.reasons import Reason


@dataclass(frozen=True, slots=True)
class Beat:
    """Half a second of a meal."""

    time_s: float
    level_um: float
    fed_g: float  # in this beat
    given_g: float  # in the whole meal
    feeding: bool  # whether some of the last offer is still to come
    forecast_um: float | None = None  # the mean of the next 5 s; None while the forecast is in shadow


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
    keenness: float | None = None  # the last answer of the fish, as a share of their best
    reason: Reason | None = None  # with END


class Policy:
    """Hears each beat and now and then decides. Its offers are metered out by `Doser`, under the guard."""

    needs_sensor = True
    reason_at_cap = Reason.CAP

    def __init__(self, plan: MealPlan) -> None:
        self.plan = plan

    @property
    def keen(self) -> bool:
        """Whether the fish have been seen to want more."""
        return False

    @property
    def awaits_answer(self) -> bool:
        """Whether a meal that is at its cap should listen on, to learn if anything ate it."""
        return False

    def overhear(self, level_um: float) -> None:
        """A beat from before the meal."""

    def hear(self, beat: Beat) -> Decision | None:
        raise NotImplementedError


def ending(time_s: float, reason: Reason, keenness: float | None = None) -> Decision:
    return Decision(time_s, Step.END, reason.words, keenness=keenness, reason=reason)
