"""The sections that describe a tank, its feed and its water loop."""

import math
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, ValidationError, model_validator
from pydantic_core import InitErrorDetails

from feedctl.config.capture import CameraConfig, MicrophoneConfig, Window
from feedctl.config.devices import FeederConfig, VibrationConfig
from feedctl.config.fields import (
    MAX_SHOWN,
    Count,
    Keyword,
    NotBool,
    Number,
    OneOrMany,
    Positive,
    Section,
    Topic,
    suggestion,
)
from feedctl.config.meals import MAX_MEALS, Meal
from feedctl.control.activity.channels import Source
from feedctl.control.policy.base import POLICIES
from feedctl.control.ration.day_plan import FeedingRules
from feedctl.control.ration.plausibility import ConfigFigures
from feedctl.control.ration.species import SPECIES, Species, other_species
from feedctl.control.records import DAY_S
from feedctl.control.schedule import (
    USUAL_GAP_S,
    MealWindow,
    Timetable,
    seconds_of,
    times_of_each,
    timetable_of,
)
from feedctl.control.water import WaterLimits
from feedctl.places import MaybeThousands

GAP_OF_SPACING = 1 / 3  # in a window, which leaves the rest for the meal itself

PelletMm = Annotated[float, Field(gt=0, le=50), NotBool]
Mode = Annotated[Literal["auto", "active", "shadow"], Keyword]

if TYPE_CHECKING:
    PolicyName = str
else:
    PolicyName = Literal[*POLICIES]


class FeedConfig(Section):
    pellet_mm: PelletMm
    price_per_kg: Positive | None = None
    sinks: bool = False
    from_g: Annotated[float, Field(ge=0), NotBool] | None = None  # the fish that its maker gives it for
    to_g: Positive | None = None
    species: Annotated[str, Keyword] | None = None
    lead_days: Annotated[int, Field(ge=0, le=365), NotBool] = 14  # from an order to its delivery
    bag_kg: Positive | None = None

    @model_validator(mode="after")
    def _weights_are_in_order(self) -> Self:
        if self.to_g and (self.from_g or 0) >= self.to_g:
            raise ValueError("from_g must be under to_g")
        return self

    def is_for(self, species: str, fish_weight_g: float) -> bool | None:
        """None if the config does not say which fish it is for."""
        if self.from_g is None and self.to_g is None:
            return None
        fits = (self.from_g or 0) <= fish_weight_g < (self.to_g or math.inf)
        return fits and self.species in (None, species)


class LoopConfig(Section):
    """Tanks that share their water."""

    probes: Annotated[tuple[str, ...], OneOrMany] = ()
    max_daily_g: Positive | None = None
    stagger_min: Annotated[float, Field(ge=0, le=30), NotBool] = 5
    inhibit_topic: Topic | None = None
    inhibit_when: Annotated[tuple[str, ...], OneOrMany] = ("on", "1", "true")


class ModelModes(Section):
    vibration: Mode = "auto"
    hunger: Mode = "auto"
    audiovisual: Mode = "auto"
    ration: Mode = "auto"


class WatchConfig(Section):
    """How the farm feeds a tank by its own means during a trial."""

    meal_g: Positive
    rate_g_s: Positive


class TankConfig(Section):
    species: Annotated[str, Keyword]
    renamed_from: str | None = None
    fish_count: Count
    fish_weight_g: Annotated[float, Field(gt=0, le=100_000), NotBool]
    pellet_mm: PelletMm | None = None
    feed: str | None = None
    meals: Annotated[tuple[Meal, ...], Field(max_length=MAX_MEALS), OneOrMany]
    shares: tuple[Positive, ...] | None = None
    gap_min: Annotated[float, Field(ge=1, le=720), NotBool] | None = None
    min_meal_g: Positive | None = None

    daily_ration_g: Positive | None = None
    feed_table: tuple[tuple[Positive, Annotated[float, Field(gt=0, le=30)]], ...] | None = None
    max_daily_g: Positive | None = None
    may_raise_ration: bool = False

    policy: Annotated[PolicyName, Keyword] = "adaptive"
    trial_group: Annotated[str, Field(max_length=100)] = ""
    lean: Annotated[float, Field(ge=-1, le=1), NotBool] = 0
    noise_floor_um: Annotated[float, Field(ge=0), NotBool] | None = None
    models: ModelModes = Field(default_factory=ModelModes)
    watch_only: WatchConfig | None = None

    loop: str | None = None
    probes: Annotated[tuple[str, ...], OneOrMany] = ()
    water_temp_c: Annotated[float, Field(ge=0, le=45), NotBool] | None = None
    min_do_mg_l: Number | None = None
    min_temp_c: Number | None = None
    max_temp_c: Number | None = None
    hopper_g: Positive | None = None
    volume_m3: Positive | None = None
    target_weight_g: Annotated[float, Field(gt=0, le=100_000), NotBool] | None = None

    vibration: Annotated[tuple[VibrationConfig, ...], OneOrMany] = ()
    feeder: FeederConfig | None = None
    camera: CameraConfig | None = None
    microphone: MicrophoneConfig | None = None
    signals: Annotated[tuple[Annotated[Source, Keyword], ...], Field(min_length=1), OneOrMany] | None = None
    on_demand: Annotated[tuple[Window, ...], OneOrMany] = ()

    _count_has_decimals: bool = False

    @model_validator(mode="wrap")
    @classmethod
    def _note_how_the_count_is_written(cls, data: object, validate: ModelWrapValidatorHandler[Self]) -> Self:
        tank = validate(data)
        if isinstance(data, dict):
            tank._count_has_decimals = isinstance(data["fish_count"], MaybeThousands)
        return tank

    @model_validator(mode="after")
    def _species_has_limits(self) -> Self:
        if self.species not in SPECIES and None in (self.min_do_mg_l, self.min_temp_c, self.max_temp_c):
            hint = suggestion(self.species, SPECIES)
            error = ValueError(
                f"no table for {self.species[:MAX_SHOWN]!r}; {hint}{'' if hint[-1] == '?' else '.'} "
                "Any other species needs min_do_mg_l, min_temp_c and max_temp_c"
            )
            fault = InitErrorDetails(
                type="value_error", loc=("species",), input=self.species, ctx={"error": error}
            )
            raise ValidationError.from_exception_data("TankConfig", [fault])
        return self

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        if (self.pellet_mm is None) == (self.feed is None):
            raise ValueError("give one of pellet_mm and feed (the name of a [feeds] section)")
        if self.daily_ration_g and self.feed_table:
            raise ValueError("give daily_ration_g or feed_table, not both")
        if self.daily_ration_g and self.max_daily_g and self.max_daily_g < self.daily_ration_g:
            raise ValueError("max_daily_g is under daily_ration_g; raise it, or lower the ration")
        if self.shares is not None and len(self.shares) != len(self.meals):
            what = "times and windows in meals" if self._windows else "meals"
            raise ValueError(f"shares needs one number for each of the {len(self.meals)} {what}")
        if self.watch_only and not self.sources:
            raise ValueError("watch_only needs a vibration sensor, a camera or a microphone; add its section")
        if self.microphone and self.camera and self.camera.sound:
            raise ValueError("give a microphone section or the camera's sound = true, not both")
        for source in set(self.signals or ()) - set(self.sources):
            section = "microphone" if source is Source.SOUND else source
            raise ValueError(f'signals has "{source}", but the tank has no {section} section; add it')
        if self.on_demand and not self.camera:
            raise ValueError("on_demand needs a camera; add its section")
        if not (self.feeder or self.watch_only):
            raise ValueError("feeder is missing: add its section, with the port")
        if self.water_limits.min_temp_c >= self.water_limits.max_temp_c:
            raise ValueError("min_temp_c must be under max_temp_c")
        self._check_meals()
        return self

    def _check_meals(self) -> None:
        meals = sorted(at for times in times_of_each(self.meals) for at in times)
        if len(meals) > MAX_MEALS:
            raise ValueError(
                f"meals makes {len(meals)} meals a day, and {MAX_MEALS} is the most; space them out"
            )
        if self.daily_ration_g and (least_g := (self.min_meal_g or 0) * len(meals)) > self.daily_ration_g:
            raise ValueError(f"min_meal_g adds up to {least_g:,.0f} g a day, over daily_ration_g; lower it")
        seconds = [seconds_of(meal) for meal in meals]
        for index in range(len(meals) if len(meals) > 1 else 0):
            if (seconds[index] - seconds[index - 1]) % DAY_S < self.gap_s:
                raise ValueError(
                    f"meals at {meals[index - 1]:%H:%M} and {meals[index]:%H:%M} are under "
                    f"{self.gap_s / 60:g} minutes apart; move one, or lower gap_min"
                )

    @property
    def sources(self) -> list[Source]:
        """Those that the tank is fitted with."""
        hears = self.microphone or (self.camera and self.camera.sound)
        fitted = {Source.VIBRATION: self.vibration, Source.CAMERA: self.camera, Source.SOUND: hears}
        return [source for source, has in fitted.items() if has]

    @property
    def _windows(self) -> list[MealWindow]:
        return [one for one in self.meals if isinstance(one, MealWindow)]

    @property
    def gap_s(self) -> float:
        if self.gap_min:
            return 60 * self.gap_min
        return min(
            [USUAL_GAP_S, *(60 * max(1, int(GAP_OF_SPACING * one.every_min)) for one in self._windows)]
        )

    @property
    def timetable(self) -> Timetable:
        return timetable_of(self.meals, self.shares)

    @property
    def figures(self) -> ConfigFigures:
        own = self.daily_ration_g, self.feed_table, self.max_daily_g
        return ConfigFigures(self.fish_count, self.fish_weight_g, *own, self._count_has_decimals)

    @property
    def _species(self) -> Species:
        return SPECIES.get(self.species) or other_species(
            self.species, self.min_do_mg_l or 0, self.min_temp_c or 0, self.max_temp_c or 0
        )

    @property
    def rules(self) -> FeedingRules:
        table = sorted(dict(self.feed_table).items()) if self.feed_table else None
        return FeedingRules(
            self._species, self.daily_ration_g, table, self.max_daily_g, self.may_raise_ration
        )

    @property
    def water_limits(self) -> WaterLimits:
        species = self._species
        return WaterLimits(
            species.min_do_mg_l if self.min_do_mg_l is None else self.min_do_mg_l,
            species.min_temp_c if self.min_temp_c is None else self.min_temp_c,
            species.max_temp_c if self.max_temp_c is None else self.max_temp_c,
        )
