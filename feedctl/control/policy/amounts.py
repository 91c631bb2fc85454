"""How much the next run or round should be, how fast, and whether it is worth giving at all."""

from dataclasses import dataclass

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.appetite_filter import AppetiteFilter
from feedctl.control.policy.tuning import Tuning
from feedctl.control.records import TASTE_SHARE


@dataclass(frozen=True)
class Offer:
    grams: float
    pace_g_s: float | None = None  # without one, it is given at the top rate
    least_g: float | None = None  # a run may be cut after this much, and a round is given whole


@dataclass(frozen=True)
class Amounts:
    """For a meal that has had `given_g` so far."""

    plan: MealPlan
    tuning: Tuning
    appetite: AppetiteFilter
    given_g: float

    @property
    def usual_g(self) -> float:
        return max(self.plan.usual_g, self.given_g)

    @property
    def margin_g(self) -> float:
        """What a run leaves for the taper."""
        return self.tuning.margin * self._thrift * self.given_g + self._pulse_g / 2

    @property
    def least_g(self) -> float:
        """The smallest round that is worth a start of the motor, and whose response can be heard."""
        tuning, appetite, usual_g = self.tuning, self.appetite, self.usual_g
        return max(
            tuning.least_run * max(self.given_g, tuning.least_run_from * usual_g),
            min(tuning.audible_round_s * appetite.audible_g_s, tuning.largest_round * usual_g),
            tuning.threshold_round * usual_g * appetite.reads_zero,
            self._pulse_g,
        )

    @property
    def is_enough(self) -> bool:
        """Whether what the fish would go without is less than the cost of another round."""
        tuning, appetite, round_g = self.tuning, self.appetite, self.least_g
        risked_g = round_g * appetite.chance_under(tuning.ahead * round_g)
        trouble_g = (tuning.round_cost + tuning.faint_margin * min(appetite.faintness, 0.5)) * self.given_g
        if self.given_g < TASTE_SHARE * self.usual_g:
            return appetite.shortfall_g < trouble_g + tuning.taste_weight * risked_g
        weight = tuning.waste_weight * (1 + tuning.rough_weight * min(1.0, appetite.disturbance))
        # Where the response tails off, the model expects more of that tail than fish eat.
        tail = float(appetite.bend**tuning.tail_power)
        return appetite.shortfall_g < (trouble_g + weight * risked_g) * tail * self._thrift

    def next_offer(self) -> Offer:
        """A run while the fish surely want much more and the water is calm, and otherwise a round."""
        tuning, appetite, usual_g, least_g = self.tuning, self.appetite, self.usual_g, self.least_g
        safe_g = appetite.wanted_g(tuning.safe_chance) - self.margin_g
        if appetite.disturbance > tuning.rough or safe_g < tuning.taper_under * least_g:
            grams = max(least_g, min(tuning.round_share * safe_g, tuning.rough_round * usual_g))
            pace_g_s = max(tuning.round_pace * usual_g, tuning.round_audible * appetite.audible_g_s)
            return Offer(grams, None if appetite.reads_zero else pace_g_s)
        # A slow feeder cannot overshoot by much, so its runs may be longer.
        slowness = min(1.0, usual_g / self.plan.max_rate_g_s / tuning.slow_meal_s)
        grams = min(
            tuning.first_run * usual_g + tuning.run_growth * self.given_g * bool(appetite.known),
            tuning.longest_run * usual_g * (1 + tuning.slow_run * slowness),
        )
        pace_g_s = max(
            safe_g / tuning.run_s,
            least_g / tuning.least_run_s,
            tuning.audible_pace * appetite.audible_g_s,
            tuning.threshold_pace * usual_g * appetite.reads_zero,
        )
        return Offer(grams, pace_g_s, max(least_g, tuning.slow_least * slowness**2 * safe_g))

    @property
    def _pulse_g(self) -> float:
        return self.plan.min_rate_g_s * self.plan.min_run_s

    @property
    def _thrift(self) -> float:
        """The factor by which the lean, feed that sinks and a change of source alter what is left to the fish."""
        tuning, plan = self.tuning, self.plan
        thrift = float(tuning.lean_factor**-plan.whole_lean) * (tuning.sinking_thrift if plan.sinks else 1)
        return thrift * (tuning.stand_in_thrift if self.appetite.stood_in else 1)
