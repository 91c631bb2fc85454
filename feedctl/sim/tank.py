"""A simulated tank: pellets go in, fish eat them, and the water moves."""

import math
from collections import deque
from dataclasses import replace
from random import Random

from feedctl.control.meal_plan import TICK_S
from feedctl.control.signal import Sample
from feedctl.sim.fish import FISH, FishModel, Stock, log_uniform
from feedctl.sim.water import Conditions, Sensor, Weather

__all__ = ["Conditions", "FishModel", "Stock", "Tank"]

CALM = Conditions()


class Tank:
    """One meal's worth of tank. The seed draws every constant that the arguments leave open."""

    def __init__(
        self, stock: Stock, seed: int, model: FishModel = FishModel.SCHOOL, conditions: Conditions = CALM
    ) -> None:
        self.stock, self.conditions = stock, conditions
        self.appetite_g = stock.appetite_g
        self.given_g = self.eaten_g = self.afloat_g = 0.0
        self.intensity = 0.0  # how hard the fish are feeding: 0 at rest, about 1 in a frenzy
        self.samples: list[Sample] = [(0, 0, 0)] * conditions.sensors

        rng = Random(f"tank {seed}")
        self._model, self._fish_seed = model, rng.random()
        self._fish = FISH[model](stock, Random(self._fish_seed))
        self.weather = Weather(conditions, Random(rng.random()))
        unnoticed_ticks = rng.randint(2, 15) + round(conditions.wary_s / TICK_S)
        self._falling_g = deque([0.0] * unnoticed_ticks)  # in the air, or not yet noticed
        self._settling = math.exp(-TICK_S / log_uniform(rng, 0.4, 3))
        self._splash_per_g = rng.uniform(0, 0.1) * 60 / (stock.hearty_meal_g * TICK_S)
        sink_s, at_surface = rng.uniform(8, 20), rng.uniform(0.02, 0.08)
        self._staying = math.exp(-TICK_S / sink_s) if conditions.sinking else 1.0
        self._at_surface = at_surface if conditions.sinking else 1.0
        self._rippling = math.exp(-TICK_S / Random(f"ripples {seed}").uniform(0.3, 1.5))
        self._splash = self._ripples = self._since_first_feed_s = 0.0

        # Peak displacement against fish weight and count, as fitted in the vibration paper.
        peak_um = (1.7316 * stock.fish_weight_g + 236.41) * (5.425 * min(stock.fish_count, 120) + 47.11) / 264
        um_per_level = conditions.gain * peak_um * log_uniform(rng, 0.7, 2) / _FEEDING_LEVEL
        zero_under = 3 * self.weather.quiet * _FEEDING_LEVEL * conditions.zero_when_quiet
        self._sensors = [
            Sensor(um_per_level * (log_uniform(rng, 0.2, 3) if n else 1), zero_under, Random(rng.random()))
            for n in range(conditions.sensors)
        ]

    def next_meal(self, appetite_g: float, weather: Conditions, seed: int) -> None:
        """Hours later: the same fish and sensors, with a new appetite, and the knocks and rain of `weather`."""
        self.stock, self.appetite_g = replace(self.stock, appetite_g=appetite_g), appetite_g
        self.given_g = self.eaten_g = self.afloat_g = self.intensity = self._since_first_feed_s = 0.0
        self._falling_g = deque([0.0] * len(self._falling_g))
        self._fish = FISH[self._model](self.stock, Random(self._fish_seed))
        quiet, self.weather = self.weather.quiet, Weather(weather, Random(f"weather {seed}"))
        self.weather.quiet = quiet

    @property
    def uneaten_g(self) -> float:
        return max(0.0, self.given_g - self.eaten_g)

    @property
    def hunger(self) -> float:
        """What the fish still want, as a share of a hearty meal: 0 when full or off their feed."""
        return max(0.0, self.appetite_g - self.eaten_g) / self.stock.hearty_meal_g

    def step(self, dropped_g: float = 0.0) -> Sample:
        """Let 0.1 s pass. Returns the first sensor's (x, y, z) in µm; `samples` has every sensor's."""
        self.given_g += dropped_g
        if self.given_g:
            self._since_first_feed_s += TICK_S
        self._falling_g.append(dropped_g)
        self.afloat_g = self.afloat_g * self._staying + self._falling_g.popleft()
        eaten_g, stir = self._fish.eat(self.afloat_g)
        self.afloat_g -= eaten_g
        self.eaten_g += eaten_g
        self.intensity += (stir - self.intensity) * (1 - self._settling)
        self._splash += (min(0.1, dropped_g * self._splash_per_g) - self._splash) * 0.3
        self._ripples += (dropped_g / TICK_S - self._ripples) * (1 - self._rippling)
        splash = self._splash + self._ripples * self.conditions.splash * self.weather.quiet
        level = (
            self.intensity * self._at_surface
            + (splash + self.weather.step(self._since_first_feed_s)) * _FEEDING_LEVEL
        )
        self.samples = [sensor.read(level) for sensor in self._sensors]
        return self.samples[0]


_FEEDING_LEVEL = 0.6  # the intensity of keen fish under a steady feeder, against which noise is sized
