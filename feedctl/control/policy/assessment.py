"""What a finished meal showed of the fish, and what it teaches the tank's profile."""

from dataclasses import dataclass

from feedctl.control.meal_plan import MealPlan
from feedctl.control.policy.appetite_filter import AppetiteFilter
from feedctl.control.policy.tuning import Tuning
from feedctl.control.profile import LastMeal, Profile, Response
from feedctl.control.records import BY_APPETITE, Reason


@dataclass(frozen=True)
class Assessment:
    response: Response
    likely_waste_g: float
    needs_look: bool  # the response has never been seen to fade here, so it may be only the pellets' splash


def assess(plan: MealPlan, appetite: AppetiteFilter, given_g: float, tuning: Tuning) -> Assessment | None:
    """None if the meal was not heard."""
    if not appetite.ready or appetite.heard_intervals < tuning.least_heard_intervals:
        return None
    wanted_g = appetite.wanted_g()
    waste_g = min(given_g, max(0.0, -wanted_g))
    if appetite.chance_unanswered > 0.5 or given_g + wanted_g < tuning.unanswered_share * given_g:
        return Assessment(Response.NONE, given_g, False)
    if appetite.chance_cut_off > tuning.sure and given_g - waste_g < tuning.cut_off_share * plan.usual_g:
        return Assessment(Response.CUT_OFF, 0.0, False)
    if wanted_g < given_g * (1.0 if plan.is_portion else tuning.keen_share):
        return Assessment(Response.FADED, waste_g, False)
    known = appetite.known
    unproven = not (known and known.trusted)
    asks = not plan.is_portion or plan.profile.keen_portions >= tuning.unproven_portions
    return Assessment(Response.KEEN, 0.0, unproven and asks)


def learn(
    plan: MealPlan,
    appetite: AppetiteFilter,
    heard: Assessment,
    given_g: float,
    reason: Reason,
    tuning: Tuning,
) -> Profile:
    """The profile after a meal. Only fish that ate well, in calm water, show what is normal."""
    profile, known, response = plan.profile, appetite.known, heard.response
    share = given_g / plan.ration_g
    if reason in BY_APPETITE and response is Response.KEEN and not plan.is_portion:
        response = Response.FADED
    profile = profile.but(
        last=LastMeal(source=plan.source, response=response, share=None if plan.is_portion else share)
    )
    if plan.policy == "timer" or reason not in (*BY_APPETITE, Reason.CAP, Reason.RATION, Reason.NO_RESPONSE):
        return profile
    calm = appetite.disturbance < tuning.disturbed

    if plan.is_portion:
        keen, refused = response is Response.KEEN, response is Response.NONE
        profile = profile.but(
            keen_portions=profile.keen_portions + 1 if keen else 0,
            refused_share=profile.refused_share + plan.ration_g / plan.biomass_g if refused else 0.0,
        )
        if keen and calm and appetite.chance_unanswered < 1 - tuning.sure:
            known = appetite.learned(trusted=bool(known and known.trusted))
        elif known and refused and not known.trusted:  # splash would not have stopped
            known = known.model_copy(update={"trusted": True})
        elif known and reason is Reason.NO_RESPONSE:
            known = known.model_copy(update={"doubts": known.doubts + 1})
    elif response in (Response.FADED, Response.KEEN) and calm and reason is not Reason.NO_RESPONSE:
        poor = share < (tuning.poor_share * profile.usual_share if known else tuning.least_first_share)
        if not poor:
            known = appetite.learned(trusted=bool(known) or response is Response.FADED)
        elif known:
            known = known.model_copy(update={"doubts": known.doubts + 1})
        if known and known.trusted and not poor:
            # It falls far more slowly than it rises, so that it does not follow an illness down.
            gap = share - profile.usual_share
            weight = max(1 / (known.meals + 1), tuning.usual_rise if gap > 0 else tuning.usual_fall)
            profile = profile.but(usual_share=round(min(profile.usual_share + weight * gap, 10), 4))
    elif known and response is Response.NONE:
        known = known.model_copy(update={"doubts": known.doubts + 1})
    return profile.but(sources=profile.sources | {plan.source: known}) if known else profile
