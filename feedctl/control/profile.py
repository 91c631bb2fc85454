"""What a tank's meals have taught so far, and how a person who watched a meal corrects it."""

import math
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from feedctl.control.records import Response, Seen
from feedctl.errors import BadValueError

LEAN_STEPS = {Seen.WANTED_MORE: 0.25, Seen.ABOUT_RIGHT: 0.0, Seen.LEFT_OVER: -0.25}
OVER_SPLASH = 5.0  # fish are first taken to be this many times as loud as a splash that passed for them

_Positive = Annotated[float, Field(ge=1e-15, le=1e15)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Count = Annotated[int, Field(ge=0, le=10**9)]


class _Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Traits(_Data):
    """How feed turns into activity in one tank. They are the constants of the model in `tank_model.py`."""

    gain: _Positive  # the level while keen fish eat a meal in 100 s
    power: _Positive = 1.3  # at 1 the levels from fish and water add, and at 2 their squares do
    loudness: _Positive = 1.0  # the power by which their activity grows with what they eat
    fade: _Positive = 0.76  # fish are half as keen with this share of a meal still to eat
    bend: _Positive = 0.95  # that fade's Hill coefficient: under 1 it ends in a drop, and over 1 in a tail
    vigour: _Positive = 0.22  # the power of keenness by which fuller fish take a pellet more quietly
    search_s: _Positive = 0.9  # for keen fish to clear a few pellets
    handling_s: _Positive = 13.0  # for keen fish to eat a whole meal
    delay_s: _Positive = 1.5  # from the feeder to the fish
    settle_s: _Positive = 1.2  # for the fish's waves to die down
    ripple_s: _Positive = 0.75  # and the pellets'
    scaling: _Share = 0.49  # a poor appetite starts out partly sated at 0, and as keen as any at 1
    splash: Annotated[float, Field(ge=0, le=1e3)] = 0.0  # the pellets' own activity, as a share of the fish's


TRAIT_COUNT = len(Traits.model_fields)
_Row = Annotated[
    tuple[Annotated[float, Field(ge=-100, le=100)], ...],
    Field(min_length=TRAIT_COUNT, max_length=TRAIT_COUNT),
]


class SourceProfile(_Data):
    """A tank as one source of activity hears it, in that source's own units."""

    traits: Traits
    # The Cholesky factor of the traits' covariance. All but the last two are taken as logarithms.
    spread: Annotated[tuple[_Row, ...], Field(min_length=TRAIT_COUNT, max_length=TRAIT_COUNT)]
    baseline: _Positive
    noise: Annotated[float, Field(gt=0, le=10)]  # of an interval's level, as a share of it
    meal_share: (
        _Positive  # of the biomass: the "meal" by which the traits are measured, so that they follow growth
    )
    biomass_g: _Positive
    pellet_mm: _Positive
    meals: _Count
    trusted: bool  # the response has been seen to fade, or a person has seen the feed eaten
    doubts: _Count = 0  # weak meals in a row: illness, or else a sensor that has moved
    early_fades: _Count = 0  # the latest of those, in which the fish did answer


class LastMeal(_Data):
    source: str
    response: Response
    share: Annotated[float, Field(ge=0)] | None  # of its ration; None for a portion


class Profile(_Data):
    version: Literal[1] = 1
    sources: dict[str, SourceProfile] = {}
    # Of the ration, which already follows the fish's size and the water's temperature.
    usual_share: Annotated[float, Field(ge=0.01, le=10)] = 0.85
    lean: Annotated[float, Field(ge=-1, le=1)] = 0.0  # from what people saw; it adds to the tank's setting
    keen_portions: _Count = 0  # in a row
    refused_share: Annotated[float, Field(ge=0)] = 0.0  # of the biomass, in portions refused in a row
    last: LastMeal | None = None

    def but(self, **changes: object) -> "Profile":
        return self.model_copy(update=changes)

    def leaning(self, by: float) -> "Profile":
        return self.but(lean=min(1.0, max(-1.0, self.lean + by)))


def read_profile(data: object) -> Profile:
    """Checks a profile that has come from outside as plain data. None is a tank that has had no meals."""
    try:
        return Profile() if data is None else Profile.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, ("profile", *fault["loc"])))
        raise BadValueError(f"{where}: {fault['msg']}. Pass an earlier meal's profile as it was.") from None


def corrected(profile: Profile, seen: Seen) -> Profile:
    """The profile after a person's word on the last meal."""
    last, sources = profile.last, dict(profile.sources)
    known = sources.get(last.source) if last else None
    if last and last.response in (Response.NONE, Response.CUT_OFF):
        # The lean had no part in such a meal. If the fish did eat, the source no longer hears them as it did.
        if seen is not Seen.LEFT_OVER and last.response is Response.NONE:
            sources.pop(last.source, None)
        return profile.but(sources=sources)
    if last and known and not known.trusted and last.response is Response.KEEN:
        # No meal has then shown the fish themselves.
        splash = {"traits": _as_splash(known.traits), "meals": 0} if seen is Seen.LEFT_OVER else {}
        sources[last.source] = known.model_copy(update={"trusted": True, **splash})
        return profile.but(sources=sources)
    if last and last.share and seen is Seen.ABOUT_RIGHT:
        profile = profile.but(usual_share=math.sqrt(profile.usual_share * min(max(last.share, 0.1), 1.3)))
    return profile.leaning(LEAN_STEPS[seen])


def _as_splash(heard: Traits) -> Traits:
    """The traits of a tank in which all that was heard was the pellets landing."""
    return Traits(
        gain=min(OVER_SPLASH * heard.gain, 1e15),
        power=heard.power,
        ripple_s=heard.delay_s + heard.search_s + heard.settle_s,
        splash=min((1 + heard.splash) / OVER_SPLASH ** min(heard.power, 3), 1e3),
    )
