"""Turns an order for a meal into its plan, if the guard admits it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median

from feedctl.config.tank import TankConfig
from feedctl.control import guard
from feedctl.control.alarms import BOARD, AlarmKind
from feedctl.control.books.treatments import Course, portion_g
from feedctl.control.capacity import Shortfall, shortfall
from feedctl.control.dose import LONGEST_S, WHOLE_SHARE, dose_within, is_whole, largest_whole_g
from feedctl.control.dosing import FeederCurve
from feedctl.control.guard import Conditions, DayCap, Limits, Refusal
from feedctl.control.meal_plan import MealPlan
from feedctl.control.records import BY_APPETITE, PORTION_OF_DAY, Kind, MealRecord, Moment, Reason
from feedctl.control.schedule import Slot
from feedctl.control.water import Water
from feedctl.errors import BadValueError
from feedctl.service.context import Context
from feedctl.service.state.tank_state import TankState
from feedctl.service.tank.feeder import FeederSupervisor
from feedctl.service.tank.ration import Ration
from feedctl.service.water import WaterMonitor

SENSED = (*BY_APPETITE, Reason.CAP)
USUAL_OF_MEALS = 5
DOSE_CRUMB = 0.005  # of a daily dose: less than this is not worth a meal


@dataclass(frozen=True)
class Order:
    kind: Kind
    slot: Slot | None = None
    grams: float | None = None  # lowers the cap; the amount of a dose
    waive_gap: bool = False


@dataclass(frozen=True)
class Admitted:
    plan: MealPlan
    record: MealRecord
    curve: FeederCurve
    held_by_day_cap: bool = False  # the day's cap, and not the meal's, is the one that it would reach


class Admission:
    def __init__(
        self,
        context: Context,
        state: TankState,
        ration: Ration,
        water: WaterMonitor,
        feeder: FeederSupervisor,
        loop_states: Callable[[], Sequence[TankState]],
    ) -> None:
        self._context = context
        self._state, self._ration, self._water, self._feeder = state, ration, water, feeder
        self._loop_states = loop_states

    @property
    def _config(self) -> TankConfig:
        return self._state.config

    def admit(self, order: Order, now: Moment, sensed: bool) -> Admitted | Refusal:
        """`sensed` is false where nothing can tell how these fish eat, so that their meals are timed."""
        state, curve, conditions = self._state, self._feeder.curve, self.conditions(now)
        if refusal := guard.hold(conditions):
            return refusal
        assert curve  # or the feeder has a fault
        if not state.fed_today_g(now):
            self._ration.reconsider()  # by the night's water
        self._ration.update(now)
        if course := state.treatments.course_on(now.day):
            return self._admit_medicated(order, course, now, curve, conditions)
        policy = self._config.policy if sensed and order.kind is not Kind.DOSE else "timer"
        treatment = state.treatment_on(now.day)
        shares = self._config.timetable.shares
        share = shares[order.slot.at] if order.slot else 1 / max(1, len(shares))
        part = treatment.percent / 100 if treatment else 1.0
        today = self._ration.today
        usual_g = self._usual_g(order.slot, share * part * today.ration_g)
        amounts = today.meal(share * part, usual_g, timed=policy == "timer")
        asked_g = min(amounts.ration_g if treatment else amounts.cap_g, order.grams or amounts.cap_g)
        water = conditions.water
        gap_s = 0 if order.waive_gap else self._config.gap_s
        cap_g = guard.admit(
            Limits(amounts.ration_g, asked_g, self.day_caps(), gap_s, conditions), state.recent.last_day, now
        )
        if isinstance(cap_g, Refusal):
            return cap_g
        stale = water.state is Water.STALE
        plan = replace(
            self._plan(now, curve, amounts.ration_g, cap_g, policy),
            blind_g=min(amounts.blind_g, cap_g),
            expected_g=amounts.expected_g,
            frequent=share < PORTION_OF_DAY,
            least_g=min(part * (self._config.min_meal_g or 0.0), amounts.ration_g, cap_g),
        )
        least_g = plan.min_rate_g_s * plan.min_run_s
        if order.kind is Kind.DOSE and order.grams:
            if order.grams > cap_g or not is_whole(order.grams, plan):
                words = _dose_limit(order.grams, plan)
                if cap_g < asked_g == order.grams:
                    return Refusal(Reason.WATER if stale else Reason.DAY_CAP, words)
                raise BadValueError(f"{state.tank} was not fed. {words}")
            plan = replace(plan, expected_g=order.grams)
        elif asked_g < least_g:
            words = f"Its shortest pulse gives more than the {asked_g:.1f} g allowed."
            if asked_g == order.grams:
                raise BadValueError(f"{state.tank} was not fed. {words}")
            return Refusal(Reason.FEEDER_FAULT, words)
        elif cap_g < least_g:
            return Refusal(Reason.WATER if stale else Reason.DAY_CAP, "Less than its shortest pulse is left.")
        record = self._record(order, now, ration_g=amounts.ration_g, cap_g=cap_g)
        record = replace(record, policy="" if record.is_dose else policy)
        ordinary = not (treatment or stale or asked_g < amounts.cap_g)
        note = water.detail or (treatment.note if treatment else "")
        return Admitted(
            plan, replace(record, ordinary=ordinary, note=note), curve, cap_g < asked_g and not stale
        )

    def _admit_medicated(
        self, order: Order, course: Course, now: Moment, curve: FeederCurve, conditions: Conditions
    ) -> Admitted | Refusal:
        """While the hopper holds medicated feed, every meal is a part of the day's dose, whatever the appetite."""
        assert course.dose_g
        meals, shares = self._state.recent.last_day, self._config.timetable.shares
        at = order.slot.at if order.slot else None
        amounts = self._ration.today.meal(1 / max(1, len(shares)) if at is None else shares[at])
        plan = self._plan(now, curve, amounts.ration_g, amounts.cap_g, "timer")
        left_g, pulse_g = course.dose_g - course.given_g(meals, now.day), plan.min_rate_g_s * plan.min_run_s
        if self.dose_is_given(now):
            return Refusal(Reason.DOSED)
        asked_g = min(order.grams or max(portion_g(left_g, shares, at), pulse_g), amounts.cap_g)
        gap_s = 0 if order.waive_gap else self._config.gap_s
        limits = Limits(min(asked_g, amounts.ration_g), asked_g, self.day_caps(), gap_s, conditions)
        if isinstance(cap_g := guard.admit(limits, meals, now), Refusal):
            return cap_g
        grams = cap_g if is_whole(cap_g, plan) else largest_whole_g(cap_g, plan)
        if order.kind is Kind.DOSE and order.grams and (grams or 0) < WHOLE_SHARE * order.grams:
            words = _dose_limit(order.grams, replace(plan, cap_g=cap_g))
            raise BadValueError(f"{self._state.tank} was not fed. It is on a course. {words}")
        if grams is None:
            return Refusal(Reason.DAY_CAP, "Less than its shortest pulse is left.")
        record = self._record(order, now, ration_g=grams, cap_g=grams)
        record = replace(record, policy="", medicine=course.medicine, note=conditions.water.detail)
        return Admitted(replace(plan, ration_g=grams, cap_g=grams, expected_g=grams), record, curve)

    def dose_is_given(self, now: Moment) -> bool:
        """Whether the day has a dose, and too little of it is left to give."""
        course, curve = self._state.treatments.course_on(now.day), self._feeder.curve
        if not (course and course.dose_g and curve):
            return False
        left_g = course.dose_g - course.given_g(self._state.recent.last_day, now.day)
        pulse_g = curve.slowest_g_s * self._feeder.config.spec.min_run_s
        return left_g < max(DOSE_CRUMB * course.dose_g, pulse_g) and left_g < course.dose_g

    def admit_calibration(self, curve: FeederCurve, grams: float, now: Moment) -> Admitted | Refusal:
        """A run into a cup, at the top rate that `curve` and the tank allow."""
        if self._feeder.fault:
            return Refusal(Reason.FEEDER_FAULT, self._feeder.fault)
        cap_g = guard.admit_calibration(grams, self._feeder.config.max_rate_g_s, self._state.meals, now)
        if isinstance(cap_g, Refusal):
            return cap_g
        if not self._feeder.can_keep_to_the_rate(curve):
            return Refusal(Reason.FEEDER_FAULT, "That speed would pass max_rate_g_s.")
        record = self._state.new_meal(Kind.CALIBRATION, now, ration_g=cap_g, cap_g=cap_g)
        return Admitted(self._plan(now, curve, cap_g, cap_g, "timer"), record, curve)

    def unserved(self, order: Order, now: Moment, refusal: Refusal) -> MealRecord:
        record = replace(self._record(order, now), served=False, ended_s=now.wall_s)
        return replace(record, reason=refusal.reason, note=refusal.detail.strip())

    def missed(self, slots: Sequence[Slot], now: Moment, refusal: Refusal) -> MealRecord:
        """One record for a slot, or for a run of portions on one date."""
        record = self.unserved(Order(Kind.SCHEDULED, slots[0]), now, refusal)
        if len(slots) == 1:
            return record
        shares = self._config.timetable.shares
        return replace(record, last_slot=slots[-1].at, share=sum(shares[slot.at] for slot in slots))

    def _record(self, order: Order, now: Moment, ration_g: float = 0.0, cap_g: float = 0.0) -> MealRecord:
        shares, slot = self._config.timetable.shares, order.slot
        return self._state.new_meal(
            order.kind,
            now,
            slot_day=slot and slot.day,
            slot=slot and slot.at,
            timetable=self._state.saved.timetable,
            share=shares.get(slot.at, 0.0) if slot else float(not shares),
            ration_g=ration_g,
            cap_g=cap_g,
            policy=self._config.policy,
        )

    def day_caps(self) -> list[DayCap]:
        caps = [DayCap(self._ration.today.cap_g, self._state.recent.last_day)]
        name = self._config.loop
        if name and (cap_g := self._context.config.loops[name].max_daily_g):
            caps.append(
                DayCap(
                    cap_g, [m for state in self._loop_states() for m in state.recent.last_day], f"loop {name}"
                )
            )
        if (course := self._state.treatments.course_on(self._context.now().day)) and course.dose_g:
            caps.append(DayCap(course.dose_g, course.doses(self._state.recent.last_day), course.medicine))
        return caps

    def conditions(self, now: Moment) -> Conditions:
        feeder = self._feeder
        return Conditions(
            water=self._water.verdict(self._state.tank),
            fasting=self._state.fasting_on(now.day),
            paused=self._state.saved.paused,
            ledger_fault=self._context.alarms.is_raised(BOARD, AlarmKind.LEDGER),
            ledger_lost_today=self._context.today_counts_as_fed(now),
            feeder_fault=feeder.fault or (None if feeder.curve else feeder.curve_problem),
        )

    def _usual_g(self, slot: Slot | None, ration_g: float) -> float | None:
        """What this meal of the day has lately taken, scaled down where its ration was then larger."""
        at = slot.at if slot else None
        newest_first = reversed(self._state.meals)
        sensed = (one for one in newest_first if one.slot == at and one.ordinary and one.reason in SENSED)
        taken_g = [one.grams * min(1.0, ration_g / one.ration_g) for one in islice(sensed, USUAL_OF_MEALS)]
        return median(taken_g) if taken_g else None

    def shortfall(self, now: Moment, sensed: bool) -> Shortfall | None:
        """Says what, if anything, will keep the feeder from giving today's ration on this schedule."""
        config, ration_g = self._config, self._ration.today.ration_g
        if not (ration_g and (curve := self._feeder.curve)):
            return None
        plan = self._plan(now, curve, ration_g, ration_g, config.policy)

        def run_s(grams: float) -> float:
            dose = dose_within(grams, plan)
            return dose.seconds if dose else 0.0

        listens = sensed and config.policy == "adaptive"
        return shortfall(ration_g, config.timetable.shares, config.gap_s, run_s, listens)

    def _plan(self, now: Moment, curve: FeederCurve, ration_g: float, cap_g: float, policy: str) -> MealPlan:
        state, top_g_s = self._state, self._feeder.config.max_rate_g_s
        return MealPlan(
            ration_g=ration_g,
            cap_g=cap_g,
            blind_g=0.0,
            max_rate_g_s=min(top_g_s, curve.rate_g_s(curve.speed_for(top_g_s))),
            fish_count=max(1, state.stock.fish_count),
            fish_weight_g=state.fish_weight_g(now.day),
            pellet_mm=state.feed.pellet_mm,
            policy=policy,
            lean=self._config.lean,
            sinks=state.feed.sinks,
            frequent=False,
            profile=state.profile,
            min_rate_g_s=curve.slowest_g_s,
            min_run_s=self._feeder.config.spec.min_run_s,
            max_run_s=self._feeder.config.spec.max_run_s,
            noise_floor_um=self._config.noise_floor_um,
        )


def _dose_limit(grams: float, plan: MealPlan) -> str:
    """Says why a dose cannot be given whole, and names an amount that can."""
    most_g, shortest_g = largest_whole_g(min(grams, plan.cap_g), plan), plan.min_rate_g_s * plan.min_run_s
    if most_g is None:
        if grams > plan.cap_g:
            return "Too little is left under the caps for any dose."
        return (
            f"Its shortest pulse gives {math.ceil(100 * shortest_g) / 100:g} g, so a dose cannot be smaller."
        )
    if grams > plan.cap_g:
        return f"A dose may be {most_g:.10g} g at most."
    if (dose := dose_within(grams, plan)) and dose.seconds > LONGEST_S:
        return (
            f"A dose may be {most_g:.10g} g at most, which is all that the feeder can give in a meal's time."
        )
    return f"The relay's pulses cannot add up to {grams:g} g. The nearest smaller dose is {most_g:.10g} g."
