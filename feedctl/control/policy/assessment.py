"""What a finished meal showed of the fish, and what it teaches the tank's profile."""

from dataclasses import dataclass

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.appetite_filter import AppetiteFilter
from feedctl.control.policy.tuning import Tuning
from feedctl.control.profile import LastMeal, Profile, SourceProfile
from feedctl.control.records import BY_APPETITE, Reason, Response


@dataclass(frozen=True)
class Assessment:
    response: Response
    likely_waste_g: float
    needs_look: bool = False  # the response has never been seen to fade here, so it may be only splash


def assess(
    plan: MealPlan, appetite: AppetiteFilter, given_g: float, reason: Reason, tuning: Tuning
) -> Assessment | None:
    """None if the meal was not heard well enough to say."""
    if not appetite.ready or appetite.heard_intervals < tuning.least_heard_intervals:
        return None
    wanted_g = appetite.wanted_g()
    unanswered = appetite.chance_under((tuning.unanswered_share - 1) * given_g)
    waste_g = min(given_g, max(0.0, -wanted_g))
    unproven = plan.policy == "adaptive" and not (appetite.known and appetite.known.trusted)
    if plan.policy == "timer" and 1 - tuning.sure < unanswered <= 0.5:
        return None
    if reason is Reason.NO_RESPONSE:
        return Assessment(Response.NONE, given_g)
    if not plan.is_portion and reason in BY_APPETITE:
        return Assessment(Response.FADED, waste_g)
    if not plan.is_portion and unproven and reason is Reason.CAP and given_g > plan.ration_g:
        return Assessment(Response.KEEN, 0.0, needs_look=True)
    if unanswered > 0.5 or (plan.is_portion and reason is Reason.FULL and wanted_g < 0):
        return Assessment(Response.NONE, given_g)
    if is_cut_off(plan, appetite, given_g, tuning):
        return Assessment(Response.CUT_OFF, 0.0)
    if not is_keen(plan, appetite, given_g, tuning):
        return Assessment(Response.FADED, waste_g)
    return Assessment(Response.KEEN, 0.0, unproven and plan.profile.keen_portions >= tuning.unproven_portions)


def is_keen(plan: MealPlan, appetite: AppetiteFilter, given_g: float, tuning: Tuning) -> bool:
    """Whether the fish clearly want more."""
    wanted_g = appetite.wanted_g()
    if plan.is_portion:
        return wanted_g > given_g
    return wanted_g > tuning.keen_share * given_g or (wanted_g > 0 and appetite.keenness > tuning.keen)


def is_cut_off(plan: MealPlan, appetite: AppetiteFilter, given_g: float, tuning: Tuning) -> bool:
    """Whether the response ended at once, and too early for the fish to be full."""
    eaten_g = given_g + min(0.0, appetite.wanted_g())
    return appetite.chance_cut_off > tuning.cut_off_sure and eaten_g < tuning.cut_off_share * plan.usual_g


def learn(
    plan: MealPlan,
    appetite: AppetiteFilter,
    response: Response,
    given_g: float,
    reason: Reason,
    tuning: Tuning,
) -> Profile:
    """The profile after a meal. Only fish that ate well, in calm water, show what is normal."""
    share = None if plan.is_portion else given_g / plan.ration_g
    profile = plan.profile.but(last=LastMeal(source=plan.source, response=response, share=share))
    held_back = reason is Reason.CAP and plan.cap_g < plan.ration_g
    its_own_end = reason in (*BY_APPETITE, Reason.CAP, Reason.RATION, Reason.NO_RESPONSE, Reason.CUT_OFF)
    known, calm = appetite.known, appetite.disturbance < tuning.disturbed and not appetite.stood_in
    trusted, answered = bool(known and known.trusted), response in (Response.FADED, Response.KEEN)
    if held_back or not its_own_end:
        return profile

    if plan.policy != "adaptive":
        # A meal without pauses teaches enough to judge others like it, but not enough to feed by.
        known = appetite.learned(False) if answered and calm and not trusted else None
    elif share is None:
        keen, refused = response is Response.KEEN, reason in (Reason.FULL, Reason.NO_RESPONSE)
        unanswered_share = profile.refused_share + plan.ration_g / plan.biomass_g
        profile = profile.but(
            keen_portions=profile.keen_portions + 1 if keen and not refused else 0,
            refused_share=unanswered_share if refused else 0.0,
        )
        if reason is Reason.NO_RESPONSE:
            known = _doubted(known)
        elif refused and known:  # splash would not have stopped
            known = known.model_copy(update={"trusted": True})
        elif keen and calm:
            known = appetite.learned(trusted)
    elif appetite.rechecks and (
        response is not Response.FADED or share < tuning.poor_share * profile.usual_share
    ):
        known = profile.sources[plan.source].model_copy(update={"early_fades": 0})
    elif reason in (Reason.NO_RESPONSE, Reason.CUT_OFF) or share < (
        tuning.poor_share * profile.usual_share if known else tuning.least_first_share
    ):
        known = _doubted(known, faded=reason is not Reason.NO_RESPONSE)
    elif calm and answered:
        known = appetite.learned(trusted or response is Response.FADED, filled=reason is Reason.FULL)
        # The usual meal falls far more slowly than it rises, so that it does not follow an illness down.
        gap = share - profile.usual_share
        weight = max(1 / (known.meals + 1), tuning.usual_rise if gap > 0 else tuning.usual_fall)
        profile = profile.but(
            usual_share=round(min(profile.usual_share + known.trusted * weight * gap, 10), 4)
        )
    return profile.but(sources=profile.sources | {plan.source: known}) if known else profile


def _doubted(known: SourceProfile | None, faded: bool = False) -> SourceProfile | None:
    if not known:
        return None
    return known.model_copy(
        update={"doubts": known.doubts + 1, "early_fades": (known.early_fades + 1) * faded}
    )
