"""One moment of a simulated tank, as a camera and a microphone would meet it."""

from dataclasses import dataclass

from feedctl.control.meal_plan import TICK_S
from feedctl.sim.tank import Tank


@dataclass(frozen=True)
class Scene:
    time_s: float
    hunger: float  # what the fish still want, as a share of a hearty meal
    intensity: float = 0.0  # how hard they are feeding: about 1 in a frenzy
    pellets: float = 0.0  # in the water
    landing_per_s: float = 0.0  # pellets
    rain: float = 0.0  # about 1 when it shakes the float as much as feeding does
    aerator: bool = False
    sinking: bool = False


def scene_of(tank: Tank, time_s: float, dropped_g: float) -> Scene:
    """The scene after a `tank.step(dropped_g)`."""
    pellet_g = tank.stock.pellet_g
    return Scene(
        time_s,
        tank.hunger,
        tank.intensity,
        pellets=tank.afloat_g / pellet_g,
        landing_per_s=dropped_g / pellet_g / TICK_S,
        rain=tank.weather.rain,
        aerator=tank.weather.aerator > 0,
        sinking=tank.conditions.sinking,
    )
