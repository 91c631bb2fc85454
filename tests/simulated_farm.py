"""A simulated farm that the shipped models have never met, and the recordings that its meals would leave."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from random import Random

from feedctl.control.meal_plan import CAP_OVER_RATION, TICK_S, MealPlan
from feedctl.control.models.scoring import MealNotes
from feedctl.control.records import Kind, MealRecord, Reason
from feedctl.control.signal import Sample
from feedctl.inference.classifier import Classifier
from feedctl.inference.media import Pixels, Sound
from feedctl.inference.motion import Maps
from feedctl.meal import Meal
from feedctl.service.capture.clips import AROUND_S, BETWEEN_EVERY_S, ClipBuffer
from feedctl.service.capture.encoding import clip_files
from feedctl.service.capture.protocol import Setup
from feedctl.service.tank.sensors import RECENT_TICKS
from feedctl.sim.frames import FrameRenderer
from feedctl.sim.look import Look, Voice, colour
from feedctl.sim.moments import CLIP_TICKS, feeding_of, hunger_of
from feedctl.sim.scene import Scene, scene_of
from feedctl.sim.tank import Conditions, FishModel, Stock, Tank
from feedctl.store.recordings import Clip, MealFacts, Trace, save_clips, save_meal, tank_key
from media_models import FRAME_PX, MediaModels

FIRST_DAY = date(2026, 5, 1)
MEAL_TIMES = (time(8), time(16))
TANK = "t1"
GLIMPSES_BETWEEN = 15
BAD_WEATHER = 0.06  # the chance of each of rain, an aerator and knocks
MISHAP = 0.04  # and that a meal loses its float, or is stopped by hand


def strange_look(seed: int) -> Look:
    """Many pale fish in dark water, small and askew in the frame. Each of these is outside `Look.draw`."""
    between = Random(f"strange look {seed}").uniform
    return replace(
        Look.draw(-1 - seed),
        zoom=between(0.72, 0.82),
        slant=between(0.38, 0.48),
        roll_deg=between(20, 40),
        water=colour(between(10, 50), between(0.55, 0.8), between(0.2, 0.4)),
        fish=colour(between(0, 15), between(0.55, 0.7), between(0.75, 0.95)),
        fish_count=round(between(130, 170)),
        fish_length=between(0.085, 0.1),
        crowd=between(0.42, 0.48),
    )


def strange_voice(seed: int) -> Voice:
    """Many low, long strikes under high pellets and a whining motor. Each of these is outside `Voice.draw`."""
    between = Random(f"strange voice {seed}").uniform
    return replace(
        Voice.draw(-1 - seed),
        hum_hz=between(150, 300),
        strikes_per_s=between(40, 60),
        strike_band_hz=(between(300, 600), between(1500, 3000)),
        strike_s=between(0.018, 0.025),
        pellet_hz=between(3000, 6000),
        motor_hz=between(900, 1800),
    )


@dataclass(frozen=True)
class Moment:
    """What the camera and the microphone met, and the simulator's truth about it."""

    time_s: float  # in the meal's trace
    frame: Pixels
    sound: Sound
    motion: Maps | None
    truth: Mapping[str, float]  # by model


@dataclass(frozen=True)
class ServedMeal:
    record: MealRecord
    meal: Meal
    scores: dict  # of the models in shadow
    trace: Trace
    moments: list[Moment]  # every 2 s, from a minute before the meal to a minute after it


class StrangeFarm:
    """One tank of several hundred wary fingerlings: more, smaller and slower to rise than any in training."""

    def __init__(self, seed: int) -> None:
        self._seed, rng = seed, Random(f"strange farm {seed}")
        count, weight_g = rng.randint(250, 400), rng.uniform(20, 35)
        stock = Stock(count, weight_g, pellet_mm=2, appetite_g=0)
        ration_g, rate_g_s = stock.hearty_meal_g * rng.uniform(0.9, 1.2), rng.uniform(1.5, 4)
        self.plan = MealPlan(ration_g, CAP_OVER_RATION * ration_g, ration_g / 2, rate_g_s, count, weight_g, 2)
        self._hearty_g = stock.hearty_meal_g
        wary = Conditions(wary_s=rng.uniform(1.5, 2.5))
        self.tank = Tank(stock, rng.getrandbits(48), rng.choice(list(FishModel)), wary)
        self.media = MediaModels(strange_look(seed), strange_voice(seed))

    def serve(
        self, number: int, models: Mapping[str, Classifier] | None = None, spoilt: bool = True
    ) -> ServedMeal:
        """The farm's meal of that number, with `models` in shadow. Unless told not to, it spoils one in four."""
        rng, tank, media = Random(f"meal {self._seed} {number}"), self.tank, self.media
        rain, aerator, knocks = (rng.random() < BAD_WEATHER * spoilt for _ in range(3))
        weather = Conditions(knocks, aerator, rain)
        float_lost_s, stopped_s = (
            rng.uniform(20, 200) if rng.random() < MISHAP * spoilt else 1e9 for _ in range(2)
        )
        tank.next_meal(self._hearty_g * rng.uniform(0.65, 1.15), weather, rng.getrandbits(48))
        media.models = models or {}
        day = FIRST_DAY + timedelta(number // len(MEAL_TIMES))
        started_s = datetime.combine(day, MEAL_TIMES[number % len(MEAL_TIMES)], UTC).timestamp()
        around_ticks = round(AROUND_S / TICK_S)
        scenes: list[Scene] = []
        moments: list[Moment] = []

        def step(rate_g_s: float) -> None:
            tank.step(rate_g_s * TICK_S)
            scenes.append(scene_of(tank, started_s % 1e5 + len(scenes) * TICK_S, rate_g_s * TICK_S))
            media.show(scenes[-1])
            if len(scenes) % CLIP_TICKS == 0:
                time_s = (len(scenes) - around_ticks + RECENT_TICKS) * TICK_S
                moments.append(self._moment(time_s, scenes[-CLIP_TICKS:]))

        trace: list[tuple[Sequence[Sample | None], float]] = []
        for _ in range(around_ticks):
            step(0.0)
            trace.append((tank.samples, 0.0))
        del trace[:-RECENT_TICKS]
        before = [samples for samples, _ in trace]
        meal, notes, rate_g_s = Meal(self.plan, before=before), MealNotes(), 0.0
        while not meal.finished:
            step(rate_g_s)
            trace.append((tank.samples if meal.elapsed_s < float_lost_s else [None], rate_g_s))
            rate_g_s = meal.tick(trace[-1][0])
            notes.add(meal.level, meal.grams, media.estimate())
            if meal.elapsed_s > stopped_s:
                meal.end(Reason.STOPPED)
        for _ in range(around_ticks):
            step(0.0)
        record = MealRecord(f"{number:012x}", TANK, Kind.SCHEDULED, day, started_s, started_s, meal.grams)
        ended = replace(
            record, lasted_s=meal.elapsed_s, ended_s=started_s + meal.elapsed_s, reason=meal.reason
        )
        scores = notes.scores(self.plan, meal.reason)
        return ServedMeal(replace(ended, ration_g=self.plan.ration_g), meal, scores, trace, moments)

    def turn_camera_away(self) -> None:
        """From now on it sees the floor, and a corner of the tank."""
        self.media.camera = FrameRenderer(replace(strange_look(self._seed), centre=(0.75, 0.6)), FRAME_PX)

    def record(self, state_dir: Path, served: ServedMeal) -> None:
        """As the daemon's recorder would."""
        plan, setup, clips = self.plan, Setup(), ClipBuffer()
        facts = MealFacts(
            tank=tank_key(state_dir, TANK),
            meal=served.record,
            timezone="UTC",
            species="largemouth-bass",
            fish_count=plan.fish_count,
            fish_weight_g=plan.fish_weight_g,
            pellet_mm=plan.pellet_mm,
            blind=served.meal.blind,
            simulated=True,
        )
        save_meal(state_dir, facts, served.trace, quota_bytes=1e10)
        for moment in (*self._between(served.record), *served.moments):
            if moment is served.moments[1]:
                clips.hold()
            files = clip_files(moment.frame, moment.sound, moment.motion, setup.clip_px, setup.clip_audio)
            clips.add(Clip(moment.time_s, files), moment.time_s)
        save_clips(state_dir, served.record, clips.take(0.0), quota_bytes=1e10)

    def _between(self, meal: MealRecord) -> Iterator[Moment]:
        """Appetite comes back through the hours before a meal, and now and then it rains."""
        rng = Random(f"between {self._seed} {meal.id}")
        for ago in range(GLIMPSES_BETWEEN, 0, -1):
            time_s, hunger = -ago * BETWEEN_EVERY_S, 0.8 * (1 - ago / GLIMPSES_BETWEEN)
            rain, aerator = (rng.random() < BAD_WEATHER for _ in range(2))
            scene = Scene((meal.started_s + time_s) % 1e5, hunger, rain=rain, aerator=aerator)
            for _ in range(CLIP_TICKS):
                self.media.show(scene := replace(scene, time_s=scene.time_s + TICK_S))
            yield self._moment(time_s, [scene])

    def _moment(self, time_s: float, clip) -> Moment:
        truth = {"hunger": hunger_of(clip), "audiovisual": feeding_of(clip)}
        return Moment(time_s, *self.media.inputs(clip[-1]), truth)
