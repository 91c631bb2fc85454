"""Simulated meals that a camera or a microphone runs, through rendered frames and sound.

python -m benchmarks.studies.sensed_meals [--tanks N] [--only TITLE] [--noise FOLDER]

Each tank first has six ordinary meals, in which its sources must earn their say. The next two are scored. With
--noise, a recording from that folder is mixed into each tank's sound, 10 dB over the microphone's hiss.
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np
import soundfile

from feedctl.cli.common import print_table
from feedctl.control.activity.channels import Source
from feedctl.control.meal_plan import TICK_S
from feedctl.sim.look import Voice
from feedctl.sim.scene import Scene
from feedctl.sim.trials import settle
from sensed_tank import SensedTank

FIRST_SEED = -3 * 10**6  # tuning never uses a negative seed
EARLIER, SCORED = 6, 2
NOISE_DB = 10
FLOAT, CAMERA, SOUND = Source


@dataclass(frozen=True)
class Case:
    title: str
    fitted: tuple[Source, ...]
    sinks: bool = False
    rain: bool = False
    no_fish: bool = False  # in sight or in hearing


CASES = [
    Case("No source: timed", ()),
    Case("Float", (FLOAT,)),
    Case("Camera", (CAMERA,)),
    Case("Microphone", (SOUND,)),
    Case("Sinking feed: timed", (), sinks=True),
    Case("Sinking feed: microphone", (SOUND,), sinks=True),
    Case("Rain: float", (FLOAT,), rain=True),
    Case("Rain: float and camera", (FLOAT, CAMERA), rain=True),
    Case("No fish: a camera that sees only glare and grain", (CAMERA,), no_fish=True),
    Case("No fish: a microphone that hears the motor and the pellets", (SOUND,), no_fish=True),
]


def noise_for(seed, files, rate_hz):
    samples, file_hz = soundfile.read(files[seed * 7 % len(files)], dtype="float32", always_2d=True)
    count = len(samples) * rate_hz // file_hz
    samples = np.fft.irfft(np.fft.rfft(samples.mean(axis=1)), count)
    return (samples / samples.std() * 10 ** ((Voice.draw(seed).hiss_dbfs + NOISE_DB) / 20)).astype(np.float32)


def run(case, seed, files):
    """Each scored meal's waste, appetite met and minutes, and whether a camera or a microphone had a say in it."""
    sensed = SensedTank(seed, case.fitted, sinks=case.sinks)
    if case.no_fish:
        sensed.seen, sensed.heard = lambda _: Scene(0, 0), lambda scene: replace(scene, intensity=0)
    if files:
        sensed.noise = noise_for(seed, files, sensed.microphone.rate_hz)
    for _ in range(EARLIER):
        sensed.serve()
    for number in range(SCORED):
        meal, tank = sensed.serve(0.4 + 0.1 * number if case.rain else None, case.rain), sensed.tank
        waste = tank.uneaten_g / (meal.plan.ration_g if case.rain else tank.given_g)
        say = any(each.source is not FLOAT for each in sensed.fusion.voters)
        yield waste, tank.eaten_g / tank.appetite_g, meal.elapsed_s / 60, say


def sinking_floor(seed):
    """What a feeder that knew the appetite would waste, at an even pace over 8 minutes. Pellets sink out of reach."""
    sensed = SensedTank(seed, (), sinks=True)
    tank = sensed.tank
    while tank.eaten_g < 0.92 * tank.appetite_g:
        tank.step(min(sensed.plan.max_rate_g_s, tank.appetite_g / 480) * TICK_S)
    settle(tank)
    return tank.uneaten_g / tank.given_g


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tanks", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--only", default="", help="The start of a case's title.")
    parser.add_argument("--noise", type=Path)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    files, rows = sorted(args.noise.rglob("*.ogg")) if args.noise else [], []
    for case in (case for case in CASES if case.title.startswith(args.only)):
        meals = [meal for n in range(args.tanks) for meal in run(case, args.first_seed + n, files)]
        heard = [meal for meal in meals if meal[3]]
        for title, some in {
            case.title: meals,
            "  those with a say": heard if heard != meals or case.no_fish else [],
        }.items():
            if some:
                waste, met, minutes, _ = map(fmean, zip(*some, strict=True))
                rows.append([title, len(some), f"{waste:.1%}", f"{met:.1%}", f"{minutes:.1f}"])
    print_table(
        ["", "Meals", "Waste", "Appetite met", "Minutes"], rows, "Waste in rain is a share of the ration"
    )
    floor = fmean(sinking_floor(args.first_seed + n) for n in range(args.tanks))
    print(f"On sinking feed, a feeder that knew the appetite would waste {floor:.1%} in meeting 92% of it.")


if __name__ == "__main__":
    main()
