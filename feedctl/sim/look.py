"""How a simulated farm looks and sounds. `draw` gives the ranges that the shipped models were trained on.

To make a farm that they have never met, `dataclasses.replace` a field with a value outside its range.
"""

import colorsys
from dataclasses import dataclass
from random import Random

from feedctl.sim.fish import log_uniform

Colour = tuple[float, float, float]  # blue, green, red, 0-255


def colour(hue_deg: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue_deg / 360, saturation, value)
    return 255 * blue, 255 * green, 255 * red


@dataclass(frozen=True)
class Look:
    """Lengths are in tank radii, unless they say otherwise."""

    seed: int  # places the fish and the fittings
    zoom: float  # the tank's width over the frame's
    slant: float  # 0 from straight above
    roll_deg: float
    centre: tuple[float, float]  # the tank's, off the frame's, in frames
    squareness: float  # 2 is a round tank, 8 a square one
    water: Colour
    rim: Colour
    floor: Colour
    fish: Colour
    murk: float  # how much of a deep fish's contrast the water takes
    exposure: float
    shade: float  # uneven light
    glare_spots: int
    hoses: int
    stains: int
    drain: float  # its radius; 0 for none
    caption: bool  # the camera stamps the time on the picture
    blur: float  # in frames
    grain: float  # grey levels
    fish_count: int  # in view
    fish_length: float
    fish_width: float  # over its length
    crowd: float  # the radius of a hungry shoal
    drift: float  # how far fish at rest favour one side

    @classmethod
    def draw(cls, seed: int) -> "Look":
        rng = Random(f"look {seed}")
        between = rng.uniform
        count = round(log_uniform(rng, 20, 120))
        return cls(
            seed=seed,
            zoom=between(0.85, 1.15),
            slant=between(0, 0.35),
            roll_deg=between(-15, 15),
            centre=(between(-0.06, 0.06), between(-0.06, 0.06)),
            squareness=rng.choice([2, 2, between(3, 8)]),
            water=colour(between(60, 220), between(0.05, 0.5), between(0.5, 0.9)),
            rim=colour(between(0, 360), between(0, 0.5), between(0.3, 1)),
            floor=colour(between(0, 360), between(0, 0.4), between(0.1, 0.9)),
            fish=colour(between(20, 220), between(0, 0.5), between(0.04, 0.28)),
            murk=between(0.1, 0.55),
            exposure=log_uniform(rng, 0.4, 1.2),
            shade=between(0, 0.3),
            glare_spots=rng.randint(0, 4),
            hoses=rng.randint(0, 3),
            stains=rng.randint(0, 3),
            drain=rng.choice([0, between(0.04, 0.14)]),
            caption=rng.random() < 0.5,
            blur=between(0.001, 0.006),
            grain=between(1, 6),
            fish_count=count,
            fish_length=between(0.13, 0.2) * (50 / count) ** 0.3,
            fish_width=between(0.22, 0.38),
            crowd=between(0.3, 0.4),
            drift=between(0, 0.25),
        )


@dataclass(frozen=True)
class Voice:
    """Levels are in dB over the steady hiss."""

    seed: int
    hiss_dbfs: float
    hiss_slope_db: float  # an octave
    hum_hz: float
    hum_db: float
    strikes_per_s: float  # heard in a frenzy
    strike_band_hz: tuple[float, float]
    strike_s: float  # to die away
    strike_db: float  # in a frenzy
    sunk_db: float  # change when the fish feed at depth
    pellet_hz: float
    pellet_db: float
    motor_hz: float
    motor_db: float
    rain_db: float
    aerator_db: float
    knocks_per_s: float

    @classmethod
    def draw(cls, seed: int) -> "Voice":
        rng = Random(f"voice {seed}")
        between = rng.uniform
        return cls(
            seed=seed,
            hiss_dbfs=between(-75, -52),
            hiss_slope_db=between(-4, 0),
            hum_hz=between(45, 125),
            hum_db=between(5, 28),
            strikes_per_s=between(27, 33),
            strike_band_hz=(between(1200, 2500), between(8000, 16000)),
            strike_s=log_uniform(rng, 0.005, 0.016),
            strike_db=between(16, 30),
            sunk_db=between(-6, -2),
            pellet_hz=between(500, 1300),
            pellet_db=between(0, 16),
            motor_hz=between(150, 600),
            motor_db=between(-10, 12),
            rain_db=between(2, 12),
            aerator_db=between(2, 14),
            knocks_per_s=rng.choice([0, between(0, 0.3)]),
        )
