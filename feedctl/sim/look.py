"""How a simulated farm looks and sounds.

`Look.draw` gives a plain tank, seen from above. The shipped models were trained on `Look.draw_varied`. To make a
farm that they have never met, `dataclasses.replace` a field with a value outside its range.
"""

import colorsys
from dataclasses import dataclass, replace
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
    side: bool = False  # through a window or from under the water, with rocks and a floor
    texture: float = 0.0  # of the bottom
    standpipe: float = 0.0  # its radius; 0 for none
    other_fish: tuple[Colour, ...] = ()
    size_spread: float = 0.12  # of the logarithm of the fish's lengths
    passers: int = 0  # large fish that take no notice of the feed
    pace: float = 1.0  # of fish at rest
    haste: float = 0.0  # how many times that pace a frenzy adds
    wander: float = 0.0  # how far each fish strays from a circle, over the circle's radius
    surfacing: float = 0.0  # the share of the murk that fish leave behind in a frenzy
    splash: float = 1.0  # the share of the strikes that show
    bubble_columns: int = 0
    ripple: float = 0.0  # how far waves bend the view, in frames
    glints: float = 0.0  # the strength of the sky or of lamps on the waves
    shake: float = 0.0  # of the camera, in frames
    flicker: float = 0.0  # of the exposure
    monochrome: bool = False
    stream_px: int | None = None  # the width of a small stream
    quality: int | None = None  # of a compressed one, as JPEG counts it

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

    @classmethod
    def draw_varied(cls, seed: int, broadcast: bool = False) -> "Look":
        """A plain tank, one in any water and light, open water from above, or a view from the side.

        With `broadcast`, the feed is sometimes spread so widely that hungry fish hardly gather.
        """
        rng, look = Random(f"varied {seed}"), cls.draw(seed)
        between = rng.uniform

        def sometimes(share: float, low: float, high: float) -> float:
            return between(low, high) * (rng.random() < share)

        view = rng.choices(["plain", "tank", "open", "side"], [15, 35, 10, 40])[0]
        if view == "plain":
            return look
        dark = rng.random() < 0.3
        hue_deg = between(170, 225) if view == "side" and rng.random() < 0.7 else between(25, 230)
        water = colour(hue_deg, between(0.05, 0.8), between(0.15, 0.4) if dark else between(0.5, 0.9))

        def fish(pale: bool) -> Colour:
            value = between(0.65, 1) if dark else between(0.9, 1)
            return colour(between(0, 230), between(0, 0.6), value if pale else between(0.03, 0.3))

        pale = dark or (view == "side" and max(water) < 180 and rng.random() < 0.4)
        count = round(log_uniform(rng, *((50, 300) if view == "side" else (30, 200))))
        look = replace(
            look,
            slant=between(0, 0.5),
            water=water,
            fish=fish(pale),
            other_fish=tuple(fish(pale or rng.random() < 0.3) for _ in range(rng.choice([0, 0, 1, 2]))),
            murk=between(0.1, 0.75),
            exposure=log_uniform(rng, 0.7 if dark else 0.4, 1.25),
            shade=between(0, 0.4),
            grain=log_uniform(rng, 0.3, 5),
            fish_count=count,
            fish_length=between(0.12, 0.2) * (50 / count) ** 0.3,
            fish_width=between(0.2, 0.45),
            texture=sometimes(0.5, 0.03, 0.2),
            size_spread=between(0.08, 0.25),
            pace=log_uniform(rng, 0.85, 1.2),
            haste=between(4.5, 5.5),
            wander=sometimes(0.8, 0.1, 0.5),
            surfacing=between(0.3, 0.7),
            splash=between(0.6, 1.3),
            ripple=sometimes(0.4, 0.001, 0.008),
            glints=sometimes(0.35, 0.1, 0.8),
            shake=sometimes(0.1, 0.001, 0.006),
            flicker=sometimes(0.2, 0.003, 0.025),
            monochrome=rng.random() < 0.07,
            stream_px=rng.randint(72, 128) if rng.random() < 0.3 else None,
            quality=rng.randint(35, 90) if rng.random() < 0.5 else None,
        )
        if view == "tank":
            return replace(look, standpipe=sometimes(0.25, 0.08, 0.18))
        look = replace(look, zoom=between(1.1, 1.5), drain=0, squareness=8, slant=look.slant / 2)
        if view == "open":
            return look
        look = replace(
            look,
            side=True,
            slant=0,
            roll_deg=between(-4, 4),
            floor=colour(between(30, 200), between(0, 0.4), between(0.3, 1)),
            glare_spots=0,
            hoses=0,
            fish_length=look.fish_length * between(0.45, 0.9),
            size_spread=between(0.15, 0.4),
            crowd=between(0.3, 0.42),
            passers=rng.choice([0, 1, 2, 3]),
            splash=between(0, 0.6),
            bubble_columns=rng.choice([0, 0, 1, 2]),
            ripple=look.ripple / 4,
            glints=look.glints / 3,
            blur=between(0.001, 0.004),
        )
        if not broadcast or rng.random() < 0.4:
            return look
        # Small fish far off in a large tank, which are hardly more than a shimmer.
        faded = between(0.3, 0.75)
        paints = [
            (
                blue + faded * (water[0] - blue),
                green + faded * (water[1] - green),
                red + faded * (water[2] - red),
            )
            for blue, green, red in (look.fish, *look.other_fish, fish(True))
        ]
        return replace(
            look,
            fish=paints[0],
            other_fish=tuple(paints[1:]),
            murk=between(0.6, 0.95),
            crowd=between(0.45, 0.9),
            wander=between(0.3, 0.6),
            splash=between(0, 0.2),
            grain=look.grain / 2,
            shake=0,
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
